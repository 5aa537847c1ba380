//! Seeded inputs, made on the device.

use std::f32::consts::TAU;

use isobit::{Array, Device, Element, Expr, Result, map};

fn hash(i: Expr<u32>, seed: u32) -> Expr<u32> {
    let x = (i ^ (i >> 15) ^ seed.wrapping_mul(0x9E37_79B9)) * 0x7FEB_352D;
    let x = (x ^ (x >> 15)) * 0x846C_A68B;
    x ^ (x >> 16)
}

fn unit(bits: Expr<u32>) -> Expr<f32> {
    (bits >> 8).cast::<f32>() / 16_777_216.0
}

/// What `shape` makes of random words.
pub fn random<T: Element>(
    device: &Device,
    len: usize,
    seed: u32,
    shape: impl Fn(Expr<u32>) -> Expr<T>,
) -> Result<Array<T>> {
    map(&device.arange::<u32>(len)?, |i| shape(hash(i, seed)))
}

/// Uniform in [-1, 1).
pub fn uniform(device: &Device, shape: &[usize], seed: u32) -> Result<Array<f32>> {
    let len = shape.iter().fold(1usize, |len, &side| len.saturating_mul(side));
    random(device, len, seed, |bits| unit(bits) * 2.0 - 1.0)?.reshape(shape)
}

/// Random bytes, made in four parts so that no larger array is needed.
pub fn bytes(device: &Device, len: usize) -> Result<Array<u8>> {
    let part = |i: usize| random(device, (len + i) / 4, i as u32, Expr::cast);
    isobit::concatenate(&(0..4).map(part).collect::<Result<Vec<_>>>()?, 0)
}

/// Floats of the named distribution, or `None` if there is no such.
pub fn floats(device: &Device, len: usize, variant: Option<&str>) -> Result<Option<Array<f32>>> {
    Ok(Some(match variant {
        None => uniform(device, &[len], 1)?,
        Some("normal") => random(device, len, 1, |x| {
            ((1.0 - unit(x)).log() * -2.0).sqrt() * (unit(hash(x, 2)) * TAU).cos()
        })?,
        Some("constant") => device.full([len], 0.3)?,
        Some("sorted") => uniform(device, &[len], 1)?.sort()?,
        Some("few") => random(device, len, 1, |bits| (bits >> 29).cast::<f32>() * 0.37)?,
        Some("bits") => {
            let words = random(device, len, 1, |bits| bits)?.to_vec()?;
            device.array(&words.into_iter().map(f32::from_bits).collect::<Vec<_>>())?
        }
        Some(_) => return Ok(None),
    }))
}
