//! Sorts, and what follows from sorted order.

use super::Table;

pub static SORTS: Table = operations! { |draw|
    sort[T: Ordered](a: T = draw.operand(T)?) => a.sort();
    sort_with[T: Ordered](a: T = draw.operand(T)?, options = draw.sort(&a.shape))
        => a.sort_with(options);
    argsort[T: Ordered](a: T = draw.operand(T)?) => a.argsort();
    argsort_with[T: Ordered](a: T = draw.operand(T)?, options = draw.sort(&a.shape))
        => a.argsort_with(options);
    sort_by_key[T: Ordered, V: f32](
        keys: T = draw.operand(T)?,
        values: V = draw.matching(V, &keys.shape)?,
    ) => keys.sort_by_key(values);
    sort_by_key_with[T: Ordered, V: Element](
        keys: T = draw.operand(T)?,
        values: V = draw.matching(V, &keys.shape)?,
        options = draw.sort(&keys.shape),
    ) => keys.sort_by_key_with(values, options);
    top_k[T: Ordered](a: T = draw.operand(T)?, k = draw.count_along(&a.shape, -1)) => a.top_k(k);
    top_k_axis[T: Ordered](
        a: T = draw.operand(T)?,
        axis = draw.axis(&a.shape),
        k = draw.count_along(&a.shape, axis),
    ) => a.top_k_axis(k, axis);
};

pub static SEARCHES: Table = operations! { |draw|
    unique[T: Ordered](a: T = draw.operand(T)?) => a.unique();
    searchsorted[T: Ordered](
        values: T = draw.operand(T)?,
        sorted: T = draw.sorted_near(&values)?,
        side = draw.side(),
    ) => sorted.searchsorted(values, side);
    histogram[T: Ordered](a: T = draw.operand(T)?, edges: T = draw.sorted_near(&a)?)
        => a.histogram(edges);
    bincount[T: Integer](
        a: T = draw.bin_numbers(T)?,
        min_len = draw.length_or_zero(draw.scale.order),
    ) => a.bincount(min_len);
};
