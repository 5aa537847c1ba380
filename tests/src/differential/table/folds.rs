//! Reductions and scans, of arrays and of closures.

use super::Table;

/// The reductions of what `draw.$input` gives.
macro_rules! reductions {
    ($input:ident) => {
        operations! { |draw|
            sum[T: Summable](a: T = draw.$input(T)?) => a.sum();
            mean[T: Summable](a: T = draw.$input(T)?) => a.mean();
            min[T: Ordered](a: T = draw.$input(T)?) => a.min();
            max[T: Ordered](a: T = draw.$input(T)?) => a.max();
            argmin[T: Ordered](a: T = draw.$input(T)?) => a.argmin();
            argmax[T: Ordered](a: T = draw.$input(T)?) => a.argmax();
            any[T: Element](a: T = draw.$input(T)?) => a.any();
            all[T: Element](a: T = draw.$input(T)?) => a.all();
            count_nonzero[T: Element](a: T = draw.$input(T)?) => a.count_nonzero();
            nonzero[T: Element](a: T = draw.$input(T)?) => a.nonzero();
            nonzero_as[T: Element](a: T = draw.$input(T)?) => a.nonzero_as::<u64>();
            sum_axis[T: Summable](a: T = draw.$input(T)?, axis = draw.axis(&a.shape))
                => a.sum_axis(axis);
            mean_axis[T: Summable](a: T = draw.$input(T)?, axis = draw.axis(&a.shape))
                => a.mean_axis(axis);
            min_axis[T: Ordered](a: T = draw.$input(T)?, axis = draw.axis(&a.shape))
                => a.min_axis(axis);
            max_axis[T: Ordered](a: T = draw.$input(T)?, axis = draw.axis(&a.shape))
                => a.max_axis(axis);
            argmin_axis[T: Ordered](a: T = draw.$input(T)?, axis = draw.axis(&a.shape))
                => a.argmin_axis(axis);
            argmax_axis[T: Ordered](a: T = draw.$input(T)?, axis = draw.axis(&a.shape))
                => a.argmax_axis(axis);
            argmin_axis_as[T: Ordered](a: T = draw.$input(T)?, axis = draw.axis(&a.shape))
                => a.argmin_axis_as::<u64>(axis);
            argmax_axis_as[T: Ordered](a: T = draw.$input(T)?, axis = draw.axis(&a.shape))
                => a.argmax_axis_as::<u64>(axis);
            any_axis[T: Element](a: T = draw.$input(T)?, axis = draw.axis(&a.shape))
                => a.any_axis(axis);
            all_axis[T: Element](a: T = draw.$input(T)?, axis = draw.axis(&a.shape))
                => a.all_axis(axis);
            count_nonzero_axis[T: Element](a: T = draw.$input(T)?, axis = draw.axis(&a.shape))
                => a.count_nonzero_axis(axis);
        }
    };
}

pub static REDUCTIONS: Table = reductions!(operand);
pub static FUSED_REDUCTIONS: Table = reductions!(fused);

/// The scans of what `draw.$input` gives, and any further entries.
macro_rules! scans {
    ($input:ident, |$draw:ident| $($further:tt)*) => {
        operations! { |$draw|
            cumsum[T: Real](a: T = $draw.$input(T)?) => a.cumsum();
            cummax[T: Ordered](a: T = $draw.$input(T)?) => a.cummax();
            cummin[T: Ordered](a: T = $draw.$input(T)?) => a.cummin();
            cumsum_axis[T: Real](a: T = $draw.$input(T)?, axis = $draw.axis(&a.shape))
                => a.cumsum_axis(axis);
            cummax_axis[T: Ordered](a: T = $draw.$input(T)?, axis = $draw.axis(&a.shape))
                => a.cummax_axis(axis);
            cummin_axis[T: Ordered](a: T = $draw.$input(T)?, axis = $draw.axis(&a.shape))
                => a.cummin_axis(axis);
            $($further)*
        }
    };
}

pub static FUSED_SCANS: Table = scans! { fused, |draw| };
pub static SCANS: Table = scans! { operand, |draw|
    cumsum_exclusive[T: Real](a: T = draw.operand(T)?) => a.cumsum_exclusive();
    cumsum_exclusive_axis[T: Real](a: T = draw.operand(T)?, axis = draw.axis(&a.shape))
        => a.cumsum_exclusive_axis(axis);
};

pub static STATISTICS: Table = operations! { |draw|
    dot[T: f32](a: T = draw.operand(T)?, b: T = draw.matching(T, &a.shape)?) => a.dot(b);
    norm[T: f32](a: T = draw.operand(T)?) => a.norm();
    norm_axis[T: f32](a: T = draw.operand(T)?, axis = draw.axis(&a.shape)) => a.norm_axis(axis);
    var[T: f32](a: T = draw.operand(T)?, ddof = draw.ddof()) => a.var(ddof);
    std[T: f32](a: T = draw.operand(T)?, ddof = draw.ddof()) => a.std(ddof);
    var_axis[T: f32](a: T = draw.operand(T)?, ddof = draw.ddof(), axis = draw.axis(&a.shape))
        => a.var_axis(ddof, axis);
    std_axis[T: f32](a: T = draw.operand(T)?, ddof = draw.ddof(), axis = draw.axis(&a.shape))
        => a.std_axis(ddof, axis);
    exact_sum[T: f32](a: T = draw.operand(T)?) => a.exact_sum();
    exact_sum_f64[T: f64](a: T = draw.operand(T)?) => a.exact_sum();
};

pub static CLASSIC: Table = operations! { |draw|
    sum_ladder[T: i32](a: T = draw.operand(T)?, ladder = draw.ladder()) => a.sum_ladder(ladder);
    argmin_with[T: Ordered](a: T = draw.operand(T)?, algorithm = draw.arg_algorithm())
        => a.argmin_with(algorithm);
    argmax_with[T: Ordered](a: T = draw.operand(T)?, algorithm = draw.arg_algorithm())
        => a.argmax_with(algorithm);
};
