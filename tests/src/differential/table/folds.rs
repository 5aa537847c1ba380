//! Reductions and scans.

use isobit::{AnyArray, PartialSums};

use super::Table;

pub static REDUCTIONS: Table = operations! { |draw|
    sum[T: Summable](a = draw.operand(T)?, axes = draw.folded_axes(a.shape())) => a.sum(axes);
    mean[T: Summable](a = draw.operand(T)?, axes = draw.folded_axes(a.shape())) => a.mean(axes);
    min[T: Ordered](a = draw.operand(T)?, axes = draw.folded_axes(a.shape())) => a.min(axes);
    max[T: Ordered](a = draw.operand(T)?, axes = draw.folded_axes(a.shape())) => a.max(axes);
    argmin[T: Ordered, I: Index](a = draw.operand(T)?, axes = draw.folded_axes(a.shape())) => a.argmin(axes, I);
    argmax[T: Ordered, I: Index](a = draw.operand(T)?, axes = draw.folded_axes(a.shape())) => a.argmax(axes, I);
    any[T: Element](a = draw.operand(T)?, axes = draw.folded_axes(a.shape())) => a.any(axes);
    all[T: Element](a = draw.operand(T)?, axes = draw.folded_axes(a.shape())) => a.all(axes);
    count_nonzero[T: Element](a = draw.operand(T)?, axes = draw.folded_axes(a.shape())) => a.count_nonzero(axes);
    prod[T: Number](a = draw.operand(T)?, axes = draw.folded_axes(a.shape())) => a.prod(axes);
    nansum[T: Summable](a = draw.operand(T)?, axes = draw.folded_axes(a.shape())) => a.nansum(axes);
    nanmean[T: Summable](a = draw.operand(T)?, axes = draw.folded_axes(a.shape())) => a.nanmean(axes);
    nanmin[T: Ordered](a = draw.operand(T)?, axes = draw.folded_axes(a.shape())) => a.nanmin(axes);
    nanmax[T: Ordered](a = draw.operand(T)?, axes = draw.folded_axes(a.shape())) => a.nanmax(axes);
    nonzero_by_axis[T: Element](a = draw.operand(T)?) => a.nonzero_by_axis();
    nonzero[T: Element, I: Index](a = draw.operand(T)?) => a.nonzero(I);
};

pub static SCANS: Table = operations! { |draw|
    cumsum[T: Number](a = draw.operand(T)?, axis = draw.axis_or_all(a.shape())) => a.cumsum(axis);
    cumsum_exclusive[T: Number](a = draw.operand(T)?, axis = draw.axis_or_all(a.shape()))
        => a.cumsum_exclusive(axis);
    cumprod[T: Number](a = draw.operand(T)?, axis = draw.axis_or_all(a.shape())) => a.cumprod(axis);
    cummax[T: Ordered](a = draw.operand(T)?, axis = draw.axis_or_all(a.shape())) => a.cummax(axis);
    cummin[T: Ordered](a = draw.operand(T)?, axis = draw.axis_or_all(a.shape())) => a.cummin(axis);
};

pub static STATISTICS: Table = operations! { |draw|
    dot[T: Inexact](a = draw.operand(T)?, b = draw.matching(T, a.shape())?) => a.dot(&b);
    vecdot[T: Number](a = draw.operand(T)?, b = draw.matching(T, a.shape())?, axes = draw.folded_axes(a.shape()))
        => a.vecdot(&b, axes);
    norm[T: Float](a = draw.operand(T)?, axes = draw.folded_axes(a.shape())) => a.norm(axes);
    var[T: Float](a = draw.operand(T)?, ddof = draw.ddof(), axes = draw.folded_axes(a.shape())) => a.var(ddof, axes);
    std[T: Float](a = draw.operand(T)?, ddof = draw.ddof(), axes = draw.folded_axes(a.shape())) => a.std(ddof, axes);
    exact_sum[T: Float](a = draw.operand(T)?) => a.exact_sum();
    partial_sums[T: Summable](a = draw.operand(T)?, axes = draw.folded_axes(a.shape()), ddof = draw.ddof())
        => PartialSums::along(&a, axes).and_then(|sums| sums.merge(&sums)?.round_over(ddof.0 + 1));
    partial_products[T: Inexact](a = draw.operand(T)?, b = draw.matching(T, a.shape())?, axes = draw.folded_axes(a.shape()))
        => PartialSums::of_products(&a, &b, axes)?.round();
    partial_cumsum[T: Inexact](a = draw.operand(T)?) => PartialSums::along(&a, 0)?.cumsum(&a);
    partial_by_index[T: Summable, I: Integer](keys = draw.bin_numbers(I)?, a = draw.matching(T, keys.shape())?)
        => PartialSums::by_index(&a.flatten()?, &keys.flatten()?, 1000)?.round();
    partial_matmul[T: UpToSingle](a = draw.left_factor(T)?, b = draw.right_factor(&a)?)
        => PartialSums::of_matmul(&a, &b)?.round();
};

pub static NORMALISATIONS: Table = operations! { |draw|
    softmax[T: Float](a = draw.operand(T)?, axis = draw.row_axis(a.shape())) => a.softmax(axis);
    log_softmax[T: Float](a = draw.operand(T)?, axis = draw.row_axis(a.shape())) => a.log_softmax(axis);
    logsumexp[T: Float](a = draw.operand(T)?, axes = draw.folded_axes(a.shape())) => a.logsumexp(axes);
    layer_norm[T: Float](
        a = draw.operand(T)?,
        weight = draw.weights(&a)?,
        bias = draw.weights(&a)?,
        epsilon = draw.epsilon(),
    ) => a.layer_norm(&weight.array, &bias.array, epsilon);
    rms_norm[T: Float](a = draw.operand(T)?, weight = draw.weights(&a)?, epsilon = draw.epsilon())
        => a.rms_norm(&weight.array, epsilon);
    rms_norm_scalar[T: f32](a = draw.operand(T)?, weight = draw.scalar(T), epsilon = draw.epsilon())
        => a.rms_norm(weight.of::<f32>(), epsilon);
};

pub static CLASSIC: Table = operations! { |draw|
    sum_ladder[T: i32](a = draw.operand(T)?, ladder = draw.ladder())
        => a.of::<i32>().sum_ladder(ladder).map(AnyArray::from);
    argmin_with[T: TypedOrdered](a = draw.operand(T)?, algorithm = draw.arg_algorithm())
        => typed!(T: Ordered = T, a.of::<T>().argmin_with(algorithm)).map(AnyArray::from);
    argmax_with[T: TypedOrdered](a = draw.operand(T)?, algorithm = draw.arg_algorithm())
        => typed!(T: Ordered = T, a.of::<T>().argmax_with(algorithm)).map(AnyArray::from);
};
