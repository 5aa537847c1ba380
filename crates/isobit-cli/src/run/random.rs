//! Random arrays.

use isobit::{AnyArray, DType, Device, Generator};

use super::Call;
use crate::report::Result;
use crate::types::{FLOAT, INTEGER};

/// A draw that needs only a shape and a type.
type Draw = fn(&Device, &mut Generator, Vec<usize>, DType) -> isobit::Result<AnyArray>;

fn generator(call: &Call<'_>) -> Generator {
    let [seed, stream, position] =
        [call.flags.seed, call.flags.stream, call.flags.position].map(Option::unwrap_or_default);
    Generator { seed, stream, position }
}

fn drawn(call: &Call<'_>, draw: Draw, takes: &[DType], usual: DType) -> Result<AnyArray> {
    let dtype = call.made_type(takes, usual)?;
    Ok(draw(&call.device, &mut generator(call), call.words(0)?, dtype)?)
}

fn integers(call: &Call<'_>) -> Result<AnyArray> {
    let (ends, shape) = (call.words::<i128>(0)?, call.words::<usize>(2)?);
    let (range, dtype) = (ends[0]..ends[1], call.made_type(INTEGER, DType::I64)?);
    Ok(AnyArray::random_integers(&call.device, &mut generator(call), shape, range, dtype)?)
}

fn permutation(call: &Call<'_>) -> Result<AnyArray> {
    call.made_type(&[DType::U32], DType::U32)?;
    Ok(AnyArray::random_permutation(&call.device, &mut generator(call), call.words(0)?[0])?)
}

ops! {
    "LENGTH... --seed N [--stream N] [--position N]" {
        "random_bits" => |call| drawn(call, AnyArray::random_bits, INTEGER, DType::U32);
        "uniform" => |call| drawn(call, AnyArray::random_uniform, FLOAT, DType::F32);
        "normal" => |call| drawn(call, AnyArray::random_normal, FLOAT, DType::F32);
    }
    "LOW HIGH LENGTH... --seed N [--stream N] [--position N]" {
        "integers" => |call| integers(call);
    }
    "LENGTH --seed N [--stream N] [--position N]" {
        "permutation" => |call| permutation(call);
    }
}
