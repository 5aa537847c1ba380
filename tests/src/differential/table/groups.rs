//! Folds at computed places, by segment and by key, and sparse products.

use isobit::{AnyArray, AnyCsr, DType, Segments, lexsort};

use super::Table;
use crate::differential::draw::{length_along, taken_shape};

pub static AT_PLACES: Table = operations! { |draw|
    add_at[T: Number, I: Integer](
        a = draw.target(T)?,
        axis = draw.axis_or_all(a.shape()),
        mode = draw.mode_or_none(),
        indices = draw.indices_into(I, &a, axis, mode)?,
        values = draw.broadcastable(T, &taken_shape(a.shape(), axis, indices.shape()))?,
    ) => a.array.add_at(&indices, &values.array, axis, mode).and(Ok(a.array));
    min_at[T: Ordered, I: Integer](
        a = draw.target(T)?,
        axis = draw.axis_or_all(a.shape()),
        mode = draw.mode_or_none(),
        indices = draw.indices_into(I, &a, axis, mode)?,
        values = draw.broadcastable(T, &taken_shape(a.shape(), axis, indices.shape()))?,
    ) => a.array.min_at(&indices, &values.array, axis, mode).and(Ok(a.array));
    max_at[T: Ordered, I: Integer](
        a = draw.target(T)?,
        axis = draw.axis_or_all(a.shape()),
        mode = draw.mode_or_none(),
        indices = draw.indices_into(I, &a, axis, mode)?,
        values = draw.broadcastable(T, &taken_shape(a.shape(), axis, indices.shape()))?,
    ) => a.array.max_at(&indices, &values.array, axis, mode).and(Ok(a.array));
    bincount_weighted[I: Integer, T: Summable](
        keys = draw.bin_numbers(I)?,
        weights = draw.matching(T, keys.shape())?,
        min_len = draw.length_or_zero(draw.scale.order),
    ) => keys.bincount_weighted(&weights, min_len);
    bincount_weighted_with[I: Integer, T: Summable](
        len = draw.length_or_zero(draw.scale.elements),
        mode = draw.mode(),
        keys = draw.bins_below(I, len, mode)?,
        weights = draw.matching(T, keys.shape())?,
    ) => keys.bincount_weighted_with(&weights, len, mode);
    histogram_weighted[T: Ordered, W: Summable](
        a = draw.operand(T)?,
        edges = draw.sorted_near(&a)?,
        weights = draw.matching(W, a.shape())?,
    ) => a.histogram_weighted(&edges, &weights);
};

pub static GROUPS: Table = operations! { |draw|
    segment_sum[T: Summable](a = draw.operand(T)?, offsets = draw.offsets(a.shape())?)
        => a.segment_sum(&Segments::from_any(&offsets)?);
    segment_mean[T: Summable](a = draw.operand(T)?, offsets = draw.offsets(a.shape())?)
        => a.segment_mean(&Segments::from_any(&offsets)?);
    segment_min[T: Ordered](a = draw.operand(T)?, offsets = draw.offsets(a.shape())?, start = draw.matching(T, &[])?)
        => a.segment_min(&Segments::from_any(&offsets)?, Some(&start));
    segment_max[T: Ordered](a = draw.operand(T)?, offsets = draw.offsets(a.shape())?)
        => a.segment_max(&Segments::from_any(&offsets)?, None);
    segment_argmin[T: Ordered](a = draw.operand(T)?, offsets = draw.offsets(a.shape())?)
        => a.segment_argmin(&Segments::from_any(&offsets)?);
    segment_argmax[T: Ordered](a = draw.operand(T)?, offsets = draw.offsets(a.shape())?)
        => a.segment_argmax(&Segments::from_any(&offsets)?);
    segment_cumsum[T: Number](a = draw.operand(T)?, offsets = draw.offsets(a.shape())?)
        => a.segment_cumsum(&Segments::from_any(&offsets)?);
    segment_sort[T: Ordered](
        a = draw.operand(T)?,
        offsets = draw.offsets(a.shape())?,
        options = draw.sort(a.shape()).axis(0)
    )
        => a.segment_sort(&Segments::from_any(&offsets)?, options);
    segment_argsort[T: Ordered](
        a = draw.operand(T)?,
        offsets = draw.offsets(a.shape())?,
        options = draw.sort(a.shape()).axis(0)
    )
        => a.segment_argsort(&Segments::from_any(&offsets)?, options);
    group_totals[T: Summable, K: Ordered](a = draw.operand(T)?, keys = draw.matching(K, &[length_along(a.shape(), 0)])?)
        => keys.group_by().and_then(|(keys, groups)| Ok(vec![keys, a.group_sum(&groups)?, a.group_mean(&groups)?]));
    group_extremes[T: Ordered, K: Ordered](a = draw.operand(T)?, keys = draw.matching(K, &[length_along(a.shape(), 0)])?)
        => keys.group_by().and_then(|(_, groups)| Ok((a.group_min(&groups)?, a.group_max(&groups)?)));
    lexsort[T: Ordered, K: Ordered](a = draw.operand(T)?, b = draw.matching(K, a.shape())?)
        => lexsort([&a.array, &b.array]).map(AnyArray::from);
    sparse_matmul[T: Number](
        shape = [(); 2].map(|()| 1 + draw.length_or_zero(draw.scale.order)),
        entries = draw.length_or_zero(draw.scale.elements / 4),
        rows = draw.indices_below(DType::U32, entries, shape[0])?,
        columns = draw.indices_below(DType::U32, entries, shape[1])?,
        values = draw.matching(T, &[entries])?,
        inner = draw.few(),
        dense = draw.matching(T, &[shape[0], inner])?,
    ) => AnyCsr::from_triplets(shape, &rows, &columns, &values)?.transpose()?.matmul(&dense);
};
