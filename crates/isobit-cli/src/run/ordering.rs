//! Sorts, and the operations that rest on order.

use isobit::{AnyArray, DType, Side, Sort, SortAlgorithm};

use super::Call;
use crate::report::{Failure, Result};
use crate::types::{ORDERED, converted_to};

pub fn sort_options(call: &Call<'_>) -> Result<Sort> {
    let algorithm =
        call.algorithm(&["heap"])?.map_or(SortAlgorithm::Tuned, |_| SortAlgorithm::Heap);
    let order = if call.flags.descending { Sort::descending() } else { Sort::ascending() };
    Ok(order.axis(call.axis_or(-1)).algorithm(algorithm))
}

/// `-k` equal bins from the least element to the greatest, or the edges in a second file and any weights in a third.
fn histogram(call: &Call<'_>, a: &AnyArray) -> Result<AnyArray> {
    if call.operands.len() == 3 {
        return Ok(a.histogram_weighted(&call.like(1, a)?, &call.weights(2)?)?);
    }
    if call.operands.len() == 2 {
        return Ok(a.histogram(&call.like(1, a)?)?);
    }
    let (wide, bins) = (converted_to::<f64>(a)?, call.flags.k.unwrap_or(10));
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
    let round = |edge: f64| if a.dtype() == DType::F32 { f64::from(edge as f32) } else { edge };
    let edges: Vec<f64> =
        (0..bins).map(|i| i as f64 * step + low).chain([high]).map(round).collect();
    if bins > 1 && edges.windows(2).any(|pair| pair[0] >= pair[1]) {
        return Err(Failure::usage(format!(
            "{bins} bins from {low} to {high} are too many: some would have no width; pass a \
             smaller -k, or give a file of edges"
        )));
    }
    Ok(wide.histogram(&call.device.array(&edges)?)?.into())
}

/// As in NumPy, the keys are the operands, or else the rows of the only one.
fn lexsort(call: &Call<'_>) -> Result<AnyArray> {
    let mut keys = (0..call.operands.len()).map(|i| call.data(i)).collect::<Result<Vec<_>>>()?;
    if let [only] = &keys[..]
        && only.rank() > 1
    {
        keys = (0..only.shape()[0])
            .map(|row| only.slice_axis(row, 0))
            .collect::<isobit::Result<_>>()?;
    }
    Ok(isobit::lexsort(&keys)?.into())
}

ops! {
    "A [--axis N] [--descending] [--algorithm heap]" {
        "sort": ORDERED => |call, a| a.sort(sort_options(call)?);
        "argsort": ORDERED => |call, a| a.argsort(sort_options(call)?);
    }
    "KEYS VALUES [--axis N] [--descending] [--algorithm heap]" {
        "sort_by_key": ORDERED => |call, a| a.sort_by_key(&call.payload(1)?, sort_options(call)?).map(|both| both.1);
    }
    "A -k N [--axis N]" {
        "topk top_k": ORDERED => |call, a| a.top_k(call.flags.k.unwrap_or(0), call.axis_or(-1)).map(|both| both.1);
    }
    "A -k N [--axis LIST] [--keepdims]" {
        "kth": ORDERED => |call, a| a.kth(call.flags.k.unwrap_or(0), call.axes());
    }
    "A [--axis LIST] [--keepdims]" {
        "median": ORDERED => |call, a| a.median(call.axes());
    }
    "A Q [--axis LIST] [--keepdims]" {
        "quantile": ORDERED => |call, a| a.quantile(call.words(1)?[0], call.axes());
    }
    "KEYS..." {
        "lexsort" => |call| lexsort(call);
    }
    "SORTED VALUES" {
        "searchsorted": ORDERED => |call, a| a.searchsorted(&call.like(1, a)?, Side::Left);
        "searchsorted_right": ORDERED => |call, a| a.searchsorted(&call.like(1, a)?, Side::Right);
    }
    "A [EDGES] [WEIGHTS] [-k BINS]" {
        "histogram": ORDERED => |call, a| histogram(call, a);
    }
    "A" {
        "unique": ORDERED => |a| a.unique().map(|both| both.0);
        "unique_counts": ORDERED => |a| a.unique().map(|both| both.1);
        "unique_indices": ORDERED => |a| a.unique_all().map(|found| found.indices);
        "unique_inverse": ORDERED => |a| a.unique_all().map(|found| found.inverse);
    }
    "A SET" {
        "isin": ORDERED => |call, a| a.isin(&call.like(1, a)?);
    }
}
