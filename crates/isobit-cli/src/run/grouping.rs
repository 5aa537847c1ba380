//! Folds and sorts by segment and by key.

use isobit::{AnyArray, Groups, Segments};

use super::Call;
use super::ordering::sort_options;
use crate::report::Result;
use crate::types::{NUMBER, ORDERED, SUMMABLE};

fn segments(call: &Call<'_>) -> Result<Segments> {
    Ok(Segments::from_any(&call.integers(1)?)?)
}

/// Operand 2, if there is one.
fn start(call: &Call<'_>, a: &AnyArray) -> Result<Option<AnyArray>> {
    (call.operands.len() == 3).then(|| call.like(2, a)).transpose()
}

fn groups(call: &Call<'_>) -> Result<Groups> {
    Ok(call.keys(1)?.group_by()?.1)
}

ops! {
    "VALUES OFFSETS" {
        "segment_sum": SUMMABLE => |call, a| a.segment_sum(&segments(call)?);
        "segment_mean": SUMMABLE => |call, a| a.segment_mean(&segments(call)?);
        "segment_argmin": ORDERED => |call, a| a.segment_argmin(&segments(call)?);
        "segment_argmax": ORDERED => |call, a| a.segment_argmax(&segments(call)?);
        "segment_cumsum": NUMBER => |call, a| a.segment_cumsum(&segments(call)?);
    }
    "VALUES OFFSETS [START]" {
        "segment_min": ORDERED => |call, a| a.segment_min(&segments(call)?, start(call, a)?.as_ref());
        "segment_max": ORDERED => |call, a| a.segment_max(&segments(call)?, start(call, a)?.as_ref());
    }
    "VALUES OFFSETS [--descending]" {
        "segment_sort": ORDERED => |call, a| a.segment_sort(&segments(call)?, sort_options(call)?);
        "segment_argsort": ORDERED => |call, a| a.segment_argsort(&segments(call)?, sort_options(call)?);
    }
    "KEYS" {
        "group_keys" => |call| call.keys(0)?.group_by().map(|(keys, _)| keys);
        "group_counts" => |call| call.keys(0)?.group_by()?.1.counts().map(AnyArray::from);
    }
    "VALUES KEYS" {
        "group_sum": SUMMABLE => |call, a| a.group_sum(&groups(call)?);
        "group_mean": SUMMABLE => |call, a| a.group_mean(&groups(call)?);
        "group_min": ORDERED => |call, a| a.group_min(&groups(call)?);
        "group_max": ORDERED => |call, a| a.group_max(&groups(call)?);
    }
}
