//! Reductions, scans, sorts and linear algebra.

use isobit::{
    ArgAlgorithm, Array, DType, Ddof, Ladder, LadderKernel, Ordered, Side, Sort, SortAlgorithm,
    Triangle,
};

use super::Call;
use super::stream::{self, Fold};
use crate::any::Any;
use crate::report::{Failure, Result};

/// A method, or its `_axis` twin under `--axis`.
macro_rules! along {
    ($call:ident, $a:ident.$whole:ident | $axis:ident ($($arg:expr),*)) => {
        match $call.options.axis {
            Some(axis) => $a.$axis($($arg,)* axis),
            None => $a.$whole($($arg),*),
        }
    };
}

/// A reduction that reads its file in pieces when it takes the whole array.
macro_rules! streamed {
    ($call:ident, $fold:ident, $class:tt, $axis:ident) => {
        match $call.options.axis {
            Some(axis) => on!($class, $call, $call.data(0)?, |a| a.$axis(axis)),
            None => stream::reduce($call, Fold::$fold),
        }
    };
}

fn whole_only(call: &Call<'_>) -> Result<()> {
    call.options.axis.map_or(Ok(()), |_| {
        Err(Failure::usage("a classic reduction takes the whole array: drop --axis"))
    })
}

fn sum(call: &Call<'_>) -> Result<Any> {
    let names: Vec<&str> = LadderKernel::ALL.iter().map(|kernel| kernel.name()).collect();
    let Some(rung) = call.algorithm(&names)? else {
        return streamed!(call, Sum, Summable, sum_axis);
    };
    whole_only(call)?;
    match call.data_or(0, DType::I32)? {
        Any::I32(a) => Ok(a.sum_ladder(Ladder::new(LadderKernel::ALL[rung]))?.into()),
        other => Err(Failure::usage(format!(
            "the ladder sums i32, not {}: pass --dtype i32",
            other.dtype()
        ))),
    }
}

fn arg_extreme(call: &Call<'_>, highest: bool) -> Result<Any> {
    match (call.algorithm(&["tree"])?, highest) {
        (None, true) => streamed!(call, ArgMax, Ordered, argmax_axis),
        (None, false) => streamed!(call, ArgMin, Ordered, argmin_axis),
        _ => whole_only(call).and_then(|()| {
            on!([U8 I32 U32 F32], call, call.data(0)?, |a| [Array::argmin_with, Array::argmax_with][usize::from(highest)](a, ArgAlgorithm::Tree))
        }),
    }
}

fn sort_options(call: &Call<'_>) -> Result<Sort> {
    let algorithm =
        call.algorithm(&["heap"])?.map_or(SortAlgorithm::Tuned, |_| SortAlgorithm::Heap);
    Ok(if call.options.descending { Sort::descending() } else { Sort::ascending() }
        .axis(call.axis_or(-1))
        .algorithm(algorithm))
}

/// `-k` equal bins from the least element to the greatest, or the edges in a second file.
fn histogram<T: Ordered>(call: &Call<'_>, a: &Array<T>) -> Result<Array<u64>> {
    if call.options.operands.len() == 2 {
        return Ok(a.histogram(&call.like(1, a)?)?);
    }
    let (wide, bins) = (a.cast::<f64>()?, call.options.k.unwrap_or(10));
    let (low, high) =
        if a.is_empty() { (0.0, 1.0) } else { (wide.min()?.item()?, wide.max()?.item()?) };
    if !(high - low).is_finite() || bins > 1 << 24 {
        return Err(Failure::usage(format!(
            "cannot cut {low} to {high} into {bins} bins: give a file of edges"
        )));
    }
    let (low, high) = if low == high { (low - 0.5, high + 0.5) } else { (low, high) };
    let step = (high - low) / bins as f64;
    // As in NumPy, the edges of `f32` data are `f32`.
    let round = |edge: f64| if T::DTYPE == DType::F32 { f64::from(edge as f32) } else { edge };
    let edges: Vec<f64> =
        (0..bins).map(|i| i as f64 * step + low).chain([high]).map(round).collect();
    if bins > 1 && edges.windows(2).any(|pair| pair[0] >= pair[1]) {
        return Err(Failure::usage(format!(
            "{bins} bins from {low} to {high} are too many: some would have no width; pass a \
             smaller -k, or give a file of edges"
        )));
    }
    Ok(wide.histogram(&call.device.array(&edges)?)?)
}

fn dot(a: &Array<f32>, b: &Array<f32>) -> isobit::Result<Array<f32>> {
    match b.rank() {
        // NumPy's `dot` would pair every matrix of one with every matrix of the other.
        3.. if a.rank() > 1 => Err(isobit::Error::InvalidArgument(format!(
            "dot takes no second operand of rank {}: use matmul for a batch",
            b.rank()
        ))),
        rank if rank.max(a.rank()) <= 1 => a.dot(b),
        _ => a.matmul(b),
    }
}

ops! {
    "A [--axis N] [--algorithm NAME]" {
        "sum" => |call| sum(call);
        "argmin" => |call| arg_extreme(call, false);
        "argmax" => |call| arg_extreme(call, true);
    }
    "A [--axis N]" {
        "mean" => |call| streamed!(call, Mean, Summable, mean_axis);
        "min amin" => |call| streamed!(call, Min, Ordered, min_axis);
        "max amax" => |call| streamed!(call, Max, Ordered, max_axis);
        "any" => |call| streamed!(call, Any, Element, any_axis);
        "all" => |call| streamed!(call, All, Element, all_axis);
        "count_nonzero" => |call| streamed!(call, Count, Element, count_nonzero_axis);
        "norm": [F32] => |call, a| along!(call, a.norm | norm_axis());
        "cumsum": Real => |call, a| along!(call, a.cumsum | cumsum_axis());
        "cumsum_exclusive": Real => |call, a| along!(call, a.cumsum_exclusive | cumsum_exclusive_axis());
        "cummax maximum.accumulate": Ordered => |call, a| along!(call, a.cummax | cummax_axis());
        "cummin minimum.accumulate": Ordered => |call, a| along!(call, a.cummin | cummin_axis());
    }
    "A [--axis N] [-k DDOF]" {
        "var": [F32] => |call, a| along!(call, a.var | var_axis(Ddof(call.options.k.unwrap_or(0))));
        "std": [F32] => |call, a| along!(call, a.std | std_axis(Ddof(call.options.k.unwrap_or(0))));
    }
    "A [--axis N] [--descending] [--algorithm heap]" {
        "sort": Ordered => |call, a| a.sort_with(sort_options(call)?);
        "argsort": Ordered => |call, a| a.argsort_with(sort_options(call)?);
    }
    "KEYS VALUES [--axis N] [--descending] [--algorithm heap]" {
        "sort_by_key": Ordered => |call, a| {
            typed!(call.payload(1)?, |values| a.sort_by_key_with(&values, sort_options(call)?).map(|both| Any::from(both.1)))
        };
    }
    "A -k N [--axis N]" {
        "topk top_k": Ordered => |call, a| a.top_k_axis(call.options.k.unwrap_or(0), call.axis_or(-1)).map(|both| both.1);
    }
    "SORTED VALUES" {
        "searchsorted": Ordered => |call, a| a.searchsorted(&call.like(1, a)?, Side::Left);
        "searchsorted_right": Ordered => |call, a| a.searchsorted(&call.like(1, a)?, Side::Right);
    }
    "A [-k LENGTH]" {
        "bincount" => |call| on!(Integer, call, call.data_or(0, DType::I64)?, |a| a.bincount(call.options.k.unwrap_or(0)));
    }
    "A [EDGES] [-k BINS]" {
        "histogram": Ordered => |call, a| histogram(call, a);
    }
    "A" {
        "unique": Ordered => |a| a.unique().map(|both| both.0);
        "unique_counts": Ordered => |a| a.unique().map(|both| both.1);
        "nonzero flatnonzero": Element => |a| a.nonzero();
        "nonzero_map": Element => |a| a.nonzero_map();
        "inv": [F32] => |a| a.inv();
        "cholesky": [F32] => |a| a.cholesky();
        "lu_l": [F32] => |a| a.lu()?.l();
        "lu_u": [F32] => |a| a.lu()?.u();
        "lu_rows": [F32] => |a| a.lu().map(|lu| lu.rows().clone());
    }
    "A B" {
        "dot": [F32] => |call, a| dot(a, &call.like(1, a)?);
        "matmul": [F32 Complex32] => |call, a| a.matmul(&call.like(1, a)?);
        "solve": [F32] => |call, a| a.solve(&call.like(1, a)?);
        "solve_lower": [F32] => |call, a| a.solve_triangular(&call.like(1, a)?, Triangle::Lower);
        "solve_upper": [F32] => |call, a| a.solve_triangular(&call.like(1, a)?, Triangle::Upper);
    }
}
