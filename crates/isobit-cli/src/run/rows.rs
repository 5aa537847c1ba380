//! Scans and normalisations: operations along an axis that keep its length.

use isobit::AnyArray;
use isobit::DType::F32;

use super::Call;
use crate::report::Result;
use crate::types::{ORDERED, REAL};

/// That of PyTorch's `layer_norm`.
const DEFAULT_EPSILON: f32 = 1e-5;

/// Operand `i` with the type of `a`, or `default` if it was left out.
fn optional(call: &Call<'_>, i: usize, a: &AnyArray, default: f32) -> Result<AnyArray> {
    if i < call.operands.len() {
        return call.like(i, a);
    }
    Ok(call.device.full([], default)?.into())
}

fn layer_norm(call: &Call<'_>, a: &AnyArray) -> Result<AnyArray> {
    let weight = optional(call, 1, a, 1.0)?;
    let bias = optional(call, 2, a, 0.0)?;
    Ok(a.layer_norm(weight, bias, call.flags.epsilon.unwrap_or(DEFAULT_EPSILON))?)
}

fn rms_norm(call: &Call<'_>, a: &AnyArray) -> Result<AnyArray> {
    let weight = optional(call, 1, a, 1.0)?;
    Ok(a.rms_norm(weight, call.flags.epsilon.unwrap_or(DEFAULT_EPSILON))?)
}

ops! {
    "A [--axis N]" {
        "cumsum": REAL => |call, a| a.cumsum(call.axis());
        "cumsum_exclusive": REAL => |call, a| a.cumsum_exclusive(call.axis());
        "cummax maximum.accumulate": ORDERED => |call, a| a.cummax(call.axis());
        "cummin minimum.accumulate": ORDERED => |call, a| a.cummin(call.axis());
        "softmax": &[F32] => |call, a| a.softmax(call.axis_or(-1));
        "log_softmax": &[F32] => |call, a| a.log_softmax(call.axis_or(-1));
    }
    "A [WEIGHT [BIAS]] [--epsilon E]" {
        "layer_norm": &[F32] => |call, a| layer_norm(call, a);
    }
    "A [WEIGHT] [--epsilon E]" {
        "rms_norm": &[F32] => |call, a| rms_norm(call, a);
    }
}
