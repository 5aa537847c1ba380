//! Sorts, and what follows from sorted order.

use super::Table;

pub static SORTS: Table = operations! { |draw|
    sort[T: Ordered](a = draw.operand(T)?, options = draw.sort(a.shape())) => a.sort(options);
    argsort[T: Ordered](a = draw.operand(T)?, options = draw.sort(a.shape())) => a.argsort(options);
    sort_by_key[T: Ordered, V: Element](
        keys = draw.operand(T)?,
        values = draw.matching(V, keys.shape())?,
        options = draw.sort(keys.shape()),
    ) => keys.sort_by_key(&values, options);
    top_k[T: Ordered](
        a = draw.operand(T)?,
        axis = draw.row_axis(a.shape()),
        k = draw.count_along(a.shape(), axis),
    ) => a.top_k(k, axis);
    kth[T: Ordered](a = draw.operand(T)?, axis = draw.row_axis(a.shape()), k = draw.count_along(a.shape(), axis))
        => a.kth(k.saturating_sub(1), axis);
    median[T: Ordered](a = draw.operand(T)?, axes = draw.folded_axes(a.shape())) => a.median(axes);
    quantile[T: Ordered](a = draw.operand(T)?, q = draw.share(), axes = draw.folded_axes(a.shape()))
        => a.quantile(q, axes);
};

pub static SEARCHES: Table = operations! { |draw|
    unique[T: Ordered](a = draw.operand(T)?) => a.unique();
    unique_all[T: Ordered](a = draw.operand(T)?)
        => a.unique_all().map(|found| vec![found.values, found.indices, found.inverse, found.counts]);
    isin[T: Ordered](a = draw.operand(T)?, set = draw.sorted_near(&a)?) => a.isin(&set);
    searchsorted[T: Ordered](values = draw.operand(T)?, sorted = draw.sorted_near(&values)?, side = draw.side())
        => sorted.searchsorted(&values, side);
    histogram[T: Ordered](a = draw.operand(T)?, edges = draw.sorted_near(&a)?) => a.histogram(&edges);
    bincount[T: Integer](a = draw.bin_numbers(T)?, min_len = draw.length_or_zero(draw.scale.order))
        => a.bincount(min_len);
    bincount_with[T: Integer](
        len = draw.length_or_zero(draw.scale.elements),
        mode = draw.mode(),
        a = draw.bins_below(T, len, mode)?,
    ) => a.bincount_with(len, mode);
};
