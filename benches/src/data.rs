//! Seeded inputs, made on the device.

use std::f32::consts::TAU;

use isobit::{Array, Device, Element, Expr, Result, map};

/// A word that looks random, for each `i` and `seed`.
pub fn hash(i: Expr<u32>, seed: u32) -> Expr<u32> {
    let x = (i ^ (i >> 15) ^ seed.wrapping_mul(0x9E37_79B9)) * 0x7FEB_352D;
    let x = (x ^ (x >> 15)) * 0x846C_A68B;
    x ^ (x >> 16)
}

fn unit(bits: Expr<u32>) -> Expr<f32> {
    (bits >> 8).cast::<f32>() / 16_777_216.0
}

/// The number of elements in a shape, or `usize::MAX` if there are more.
pub fn len_of(shape: &[usize]) -> usize {
    shape.iter().fold(1, |len, &side| len.saturating_mul(side))
}

/// What `shape` makes of random words.
pub fn random<T: Element>(
    device: &Device,
    len: usize,
    seed: u32,
    shape: impl Fn(Expr<u32>) -> Expr<T>,
) -> Result<Array<T>> {
    map(&device.indices::<u32>([len])?, |i| shape(hash(i, seed)))
}

/// Uniform in [-1, 1).
pub fn uniform(device: &Device, shape: &[usize], seed: u32) -> Result<Array<f32>> {
    random(device, len_of(shape), seed, |bits| unit(bits) * 2.0 - 1.0)?.reshape(shape)
}

/// A normal value with mean 0 and variance 1, by the method of Box and Muller.
pub fn standard_normal(bits: Expr<u32>) -> Expr<f32> {
    let radius = ((1.0 - unit(bits)).log() * -2.0).sqrt();
    let angle = unit(hash(bits, 2)) * TAU;
    radius * angle.cos()
}

/// An `f64` that starts as `single` does, and goes on with random bits. A zero stays one, since it would
/// otherwise become a subnormal, which no peer's data has.
pub fn with_further_bits(single: Expr<f32>, bits: Expr<u32>) -> Expr<f64> {
    let further = single.equal(0.0).select(0, hash(bits, 4) >> 3);
    Expr::<f64>::from_bits(single.cast::<f64>().to_bits() | further.cast::<u64>())
}

/// An array of [`standard_normal`] values.
pub fn normal(device: &Device, shape: &[usize], seed: u32) -> Result<Array<f32>> {
    random(device, len_of(shape), seed, standard_normal)?.reshape(shape)
}

/// Random indices below `limit`.
pub fn indices(device: &Device, len: usize, limit: usize) -> Result<Array<u32>> {
    let limit = u32::try_from(limit).unwrap_or(u32::MAX);
    random(device, len, 3, |bits| bits % limit)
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
        Some("normal") => normal(device, &[len], 1)?,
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
