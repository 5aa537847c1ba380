//! Reductions.

use isobit::DType::{Bf16, Complex32, Complex64, F16, F32, F64, I32, U8, U32};
use isobit::{AnyArray, ArgAlgorithm, Array, Ddof, Ladder, LadderKernel, Ordered, PartialSums};

use super::Call;
use super::stream::{self, Fold};
use crate::report::{Failure, Result};
use crate::types::{FLOAT, NUMBER, ORDERED, SUMMABLE};

fn reduce(call: &Call<'_>, fold: Fold) -> Result<AnyArray> {
    let gives_scalar = call.flags.axis.is_empty() && !call.flags.keepdims;
    let is_read_once = call.number(0).is_none() && call.kept.is_none();
    if gives_scalar && is_read_once {
        return stream::reduce(call, fold);
    }
    fold.apply(call, &call.data(0)?)
}

fn whole_only(call: &Call<'_>) -> Result<()> {
    if !call.flags.axis.is_empty() {
        return Err(Failure::usage("a classic reduction takes the whole array: drop --axis"));
    }
    if call.flags.keepdims {
        return Err(Failure::usage("a classic reduction gives a scalar: drop --keepdims"));
    }
    Ok(())
}

fn sum(call: &Call<'_>) -> Result<AnyArray> {
    let names: Vec<&str> = LadderKernel::ALL.iter().map(|kernel| kernel.name()).collect();
    let Some(rung) = call.algorithm(&names)? else { return reduce(call, Fold::Sum) };
    whole_only(call)?;
    let a = call.data_or(0, I32)?;
    if a.dtype() != I32 {
        return Err(Failure::usage(format!(
            "the ladder sums i32, not {}: pass --dtype i32",
            a.dtype()
        )));
    }
    let ladder = Ladder::new(LadderKernel::ALL[rung]);
    Ok(a.downcast::<i32>()?.sum_ladder(ladder)?.into())
}

fn by_tree<T: Ordered>(a: &AnyArray, fold: Fold) -> Result<AnyArray> {
    let search = if fold == Fold::ArgMax { Array::<T>::argmax_with } else { Array::argmin_with };
    Ok(search(&a.downcast()?, ArgAlgorithm::Tree)?.into())
}

fn arg_extreme(call: &Call<'_>, fold: Fold) -> Result<AnyArray> {
    if call.algorithm(&["tree"])?.is_none() {
        return reduce(call, fold);
    }
    whole_only(call)?;
    let a = call.data(0)?;
    call.must_take(a.dtype(), &[U8, I32, U32, F32])?;
    // Only typed arrays have the classic tree.
    match a.dtype() {
        U8 => by_tree::<u8>(&a, fold),
        I32 => by_tree::<i32>(&a, fold),
        U32 => by_tree::<u32>(&a, fold),
        F32 => by_tree::<f32>(&a, fold),
        other => unreachable!("{other} was refused above"),
    }
}

fn ddof(call: &Call<'_>) -> Ddof {
    Ddof(call.flags.k.unwrap_or(0))
}

/// The sums of all operands together. Only one of the later ones is held at a time.
fn merged_sum(call: &Call<'_>, first: &AnyArray) -> Result<AnyArray> {
    let mut sums = PartialSums::along(first, call.axes())?;
    for operand in 1..call.operands.len() {
        sums = sums.merge(&PartialSums::along(&call.like(operand, first)?, call.axes())?)?;
    }
    Ok(sums.round()?)
}

ops! {
    "A [--axis LIST] [--keepdims] [--algorithm NAME]" {
        "sum" => |call| sum(call);
        "argmin" => |call| arg_extreme(call, Fold::ArgMin);
        "argmax" => |call| arg_extreme(call, Fold::ArgMax);
    }
    "A [--axis LIST] [--keepdims]" {
        "mean" => |call| reduce(call, Fold::Mean);
        "min amin" => |call| reduce(call, Fold::Min);
        "max amax" => |call| reduce(call, Fold::Max);
        "any" => |call| reduce(call, Fold::Any);
        "all" => |call| reduce(call, Fold::All);
        "count_nonzero" => |call| reduce(call, Fold::Count);
        "prod": NUMBER => |call, a| a.prod(call.axes());
        "nansum": SUMMABLE => |call, a| a.nansum(call.axes());
        "nanmean": SUMMABLE => |call, a| a.nanmean(call.axes());
        "nanmin": ORDERED => |call, a| a.nanmin(call.axes());
        "nanmax": ORDERED => |call, a| a.nanmax(call.axes());
        "norm": FLOAT => |call, a| a.norm(call.axes());
        "logsumexp": FLOAT => |call, a| a.logsumexp(call.axes());
    }
    "A... [--axis LIST] [--keepdims]" {
        "merged_sum": &[F16, Bf16, F32, F64, Complex32, Complex64] => |call, a| merged_sum(call, a);
    }
    "A [--axis LIST] [--keepdims] [-k DDOF]" {
        "var": FLOAT => |call, a| a.var(ddof(call), call.axes());
        "std": FLOAT => |call, a| a.std(ddof(call), call.axes());
    }
}
