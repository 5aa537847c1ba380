//! Scans and normalisations: operations along an axis that keep its length.

use isobit::DType::F32;
use isobit::{AnyArray, Array, Float};

use super::Call;
use super::flags::Epsilon;
use crate::report::Result;
use crate::types::{FLOAT, NUMBER, ORDERED};

/// That of PyTorch's `layer_norm`.
const DEFAULT_EPSILON: Epsilon = Epsilon(1e-5, 1e-5);

/// Operand `i` with the type of `a`, or `default` if it was left out.
fn optional<F: Float>(call: &Call<'_>, i: usize, a: &AnyArray, default: f64) -> Result<Array<F>> {
    if i < call.operands.len() {
        return Ok(call.like(i, a)?.downcast()?);
    }
    Ok(call.device.full([], F::from_f64(default))?)
}

fn normalise_as<F: Float>(
    call: &Call<'_>,
    a: &AnyArray,
    is_centred: bool,
    epsilon: F,
) -> Result<AnyArray> {
    let (x, weight) = (a.downcast::<F>()?, optional::<F>(call, 1, a, 1.0)?);
    if !is_centred {
        return Ok(x.rms_norm(weight, epsilon)?.into());
    }
    Ok(x.layer_norm(weight, optional::<F>(call, 2, a, 0.0)?, epsilon)?.into())
}

/// `layer_norm` if it `is_centred`, and otherwise `rms_norm`.
fn normalise(call: &Call<'_>, a: &AnyArray, is_centred: bool) -> Result<AnyArray> {
    let Epsilon(narrow, wide) = call.flags.epsilon.unwrap_or(DEFAULT_EPSILON);
    if a.dtype() == F32 {
        normalise_as(call, a, is_centred, narrow)
    } else {
        normalise_as(call, a, is_centred, wide)
    }
}

ops! {
    "A [--axis N]" {
        "cumsum cumulative_sum": NUMBER => |call, a| a.cumsum(call.axis());
        "cumsum_exclusive": NUMBER => |call, a| a.cumsum_exclusive(call.axis());
        "cumprod cumulative_prod": NUMBER => |call, a| a.cumprod(call.axis());
        "cummax maximum.accumulate": ORDERED => |call, a| a.cummax(call.axis());
        "cummin minimum.accumulate": ORDERED => |call, a| a.cummin(call.axis());
        "softmax": FLOAT => |call, a| a.softmax(call.axis_or(-1));
        "log_softmax": FLOAT => |call, a| a.log_softmax(call.axis_or(-1));
    }
    "A [WEIGHT [BIAS]] [--epsilon E]" {
        "layer_norm": FLOAT => |call, a| normalise(call, a, true);
    }
    "A [WEIGHT] [--epsilon E]" {
        "rms_norm": FLOAT => |call, a| normalise(call, a, false);
    }
}
