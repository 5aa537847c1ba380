//! Making an operand of the sweep on a device.

use isobit::{AnyArray, DType, Device, Element, Error, Expr, Result, Slice, map};

use super::case::{Data, Operand, View};
use crate::data::{self, hash, len_of, standard_normal};

/// The share of `bool`s that differ from the rest, where few do, is 1 over this.
const RARE: u32 = 1024;

fn float(bits: Expr<u32>, data: Data) -> Expr<f32> {
    match data {
        Data::Wide => standard_normal(bits) * (standard_normal(hash(bits, 3)) * 5.0).exp(),
        Data::Few => (bits >> 29).cast::<f32>() * 0.37,
        _ => standard_normal(bits),
    }
}

/// A [`float`] whose further bits are random, unless it has few values.
fn double(bits: Expr<u32>, data: Data) -> Expr<f64> {
    let single = float(bits, data);
    if data == Data::Few { single.cast() } else { data::with_further_bits(single, bits) }
}

/// An integer to be cast to `dtype`.
fn integer(bits: Expr<u32>, data: Data, dtype: DType) -> Expr<i64> {
    match data {
        Data::Wide => bits.cast::<i64>() << 32 | hash(bits, 3).cast::<i64>(),
        Data::Few => (bits >> 29).cast(),
        Data::Below(limit) => (bits % u32::try_from(limit).unwrap_or(u32::MAX)).cast(),
        _ if dtype == DType::U8 => (standard_normal(bits) * 32.0 + 128.0).cast(),
        _ => (standard_normal(bits) * 1000.0).cast(),
    }
}

fn flag(bits: Expr<u32>, data: Data) -> Expr<bool> {
    match data {
        Data::Wide => (bits % RARE).equal(0),
        Data::Few => (bits % RARE).not_equal(0),
        _ => (bits >> 31).equal(0),
    }
}

fn ascending(device: &Device, len: usize) -> Result<AnyArray> {
    let step = 8.0 / (len - 1) as f32;
    Ok(map(&device.indices::<f32>([len])?, |i| i * step - 4.0)?.into())
}

fn definite(device: &Device, side: usize, seed: u32) -> Result<AnyArray> {
    let (a, eye) = (data::uniform(device, &[side, side], seed)?, device.eye::<f32>(side)?);
    Ok(map((&a, &a.t(), &eye), |a, t, eye| a + t + eye * (2 * side) as f32)?.into())
}

/// A vector of `len` random values of the operand's type and data.
fn random(device: &Device, operand: &Operand, len: usize, seed: u32) -> Result<AnyArray> {
    fn of<T: Element>(
        (device, len, seed): (&Device, usize, u32),
        value: &dyn Fn(Expr<u32>) -> Expr<T>,
    ) -> Result<AnyArray> {
        data::random(device, len, seed, value).map(AnyArray::from)
    }
    let &Operand { dtype, data, .. } = operand;
    let stream = (device, len, seed);
    match dtype {
        DType::Bool => of(stream, &|bits| flag(bits, data)),
        DType::U8 => of::<u8>(stream, &|bits| integer(bits, data, dtype).cast()),
        DType::I32 => of::<i32>(stream, &|bits| integer(bits, data, dtype).cast()),
        DType::I64 => of(stream, &|bits| integer(bits, data, dtype)),
        DType::F32 if operand.is_positive => of(stream, &|bits| float(bits, data).abs()),
        DType::F32 => of(stream, &|bits| float(bits, data)),
        DType::F64 if operand.is_positive => of(stream, &|bits| double(bits, data))?.abs(),
        DType::F64 => of(stream, &|bits| double(bits, data)),
        DType::I8 | DType::I16 => of(stream, &|bits| integer(bits, data, dtype))?.cast(dtype),
        DType::F16 | DType::Bf16 => of(stream, &|bits| float(bits, data))?.cast(dtype),
        DType::Complex64 => of(stream, &|bits| double(bits, data))?
            .complex(of(stream, &|bits| double(hash(bits, 5), data))?),
        DType::Complex32 => {
            of(stream, &|bits| float(bits, data).complex(float(hash(bits, 5), data)))
        }
        _ => Err(Error::InvalidArgument(format!("the sweep has no {dtype}, which PyTorch lacks"))),
    }
}

/// The operand, in its view.
pub fn array(device: &Device, operand: &Operand, seed: u32) -> Result<AnyArray> {
    let shape = &operand.shape[..];
    let values = |shape: &[usize]| {
        let flat = match operand.data {
            Data::Ascending => ascending(device, shape[0])?,
            Data::Offsets(end) => {
                let (steps, end) = (shape[0] as i64 - 1, end as i64);
                map(&device.indices::<i64>(shape)?, |i| i * end / steps)?.into()
            }
            Data::Definite => definite(device, operand.shape[0], seed)?.cast(operand.dtype)?,
            _ => random(device, operand, len_of(shape), seed)?,
        };
        flat.reshape(shape)
    };
    match operand.view {
        View::Plain => values(shape),
        View::Transposed => Ok(values(&Vec::from_iter(shape.iter().rev().copied()))?.t()),
        View::Broadcast => values(&shape[1..])?.broadcast_to(shape),
        View::Stepped => {
            let elements = values(shape)?;
            AnyArray::stack([&elements, &elements], -1)?.slice_axis(0, -1)
        }
        View::Offset => {
            let elements = values(shape)?.flatten()?;
            let first = elements.slice([Slice::from(..1)])?;
            AnyArray::concatenate([&first, &elements], 0)?.slice([Slice::from(1..)])?.reshape(shape)
        }
    }
}
