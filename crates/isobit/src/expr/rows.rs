//! The reductions of a row closure.

use isobit_core::job::Fold;
use isobit_core::trace::{self, Wide};
use isobit_core::{DType, Error, Kind, Width};

use super::order::{End, from_key, key, key_type};
use super::typed::Expr;
use super::value::Value;
use crate::element::{Ordered, Summable};

/// The length of the row, less `ddof`.
fn count_less(ddof: usize) -> Wide {
    Wide::param(trace::row_len().unwrap_or(0).saturating_sub(ddof) as u64, Width::Pair)
}

impl Value {
    /// The sum of the row. That of floats is exact, and is divided by `divisor`.
    pub fn row_sum_over(self, divisor: Wide) -> Self {
        let folded = |x: Self, fold: Fold| x.with(x.bits.fold(fold, x.dtype.width(), divisor));
        match self.dtype.kind() {
            Kind::Half | Kind::F32 | Kind::Complex32 => {
                self.widened_float().each(|part| folded(part, Fold::SumF32))
            }
            Kind::F64 | Kind::Complex64 => self.each(|part| folded(part, Fold::SumF64)),
            Kind::Signed => folded(self.cast(DType::I64), Fold::Add),
            Kind::Bool | Kind::Unsigned => folded(Self::new(self.bits, DType::U64), Fold::Add),
        }
    }

    pub fn row_sum(self) -> Self {
        self.row_sum_over(1.into())
    }

    pub fn row_mean(self) -> Self {
        self.row_sum_over(count_less(0))
    }

    /// The element of the row that is nearest `end`. An empty row gives any value.
    pub fn row_extreme(self, end: End) -> Self {
        let largest =
            key(self.bits, self.dtype, end).fold(Fold::Max, key_type(self.dtype).width(), 1.into());
        self.with(from_key(largest, self.dtype, end).truncated(self.dtype.width()))
    }

    /// The same, where an empty row is an error.
    pub fn row_extreme_of_some(self, end: End) -> Self {
        if trace::row_len() == Some(0) {
            trace::fail(Error::Empty { op: if end == End::High { "max" } else { "min" } });
        }
        self.row_extreme(end)
    }

    /// The exact sum of the row's exact products.
    pub fn row_dot(self, other: Self) -> Self {
        self.with(match self.dtype {
            DType::F64 => self.bits.fold(Fold::Dot, Width::Pair, other.bits),
            _ => Wide::new(self.bits.low, other.bits.low).fold(Fold::Dot, Width::Word, 1.into()),
        })
    }

    /// The exact sum of the row's squares over `divisor`. The squares of `f32`s are exact, and those of `f64`s rounded.
    pub fn row_squares_over(self, divisor: Wide) -> Self {
        if self.dtype == DType::F64 {
            return (self * self).row_sum_over(divisor);
        }
        self.with(Wide::new(self.bits.low, self.bits.low).fold(Fold::Dot, Width::Word, divisor))
    }

    /// The same over the row's length less `ddof`.
    pub fn row_mean_square(self, ddof: usize) -> Self {
        self.row_squares_over(count_less(ddof))
    }
}

impl<T: Summable> Expr<T> {
    /// In a [row closure](crate::map_rows), the [`sum`](crate::Array::sum) of this over the row.
    #[doc = example!(
        "let a = device.array(&[1.0f32, 3.0])?;",
        "assert_eq!(map_rows(&a, -1, |a| a / a.sum())?.to_vec()?, [0.25, 0.75]);"
    )]
    pub fn sum(self) -> Expr<T::Sum> {
        Expr::new(self.value.row_sum())
    }
}

impl<T: Summable<Mean = T>> Expr<T> {
    /// In a row closure, the [`mean`](crate::Array::mean) of this over the row. Cast integers to a
    /// float type first.
    #[doc = example!(
        "let a = device.array(&[1.0f32, 3.0])?;",
        "assert_eq!(map_rows(&a, -1, |a| a - a.mean())?.to_vec()?, [-1.0, 1.0]);"
    )]
    pub fn mean(self) -> Self {
        Self::new(self.value.row_mean())
    }
}

impl<T: Ordered> Expr<T> {
    /// In a row closure, the [`max`](crate::Array::max) of this over the row. For the larger of two
    /// values, there is [`maximum`](Self::maximum).
    #[doc = example!("assert_eq!(map_rows(&device.array(&[1, 3])?, -1, |a| a - a.max())?.to_vec()?, [-2, 0]);")]
    pub fn max(self) -> Self {
        Self::new(self.value.row_extreme_of_some(End::High))
    }

    /// In a row closure, the [`min`](crate::Array::min) of this over the row.
    #[doc = example!("assert_eq!(map_rows(&device.array(&[1, 3])?, -1, |a| a - a.min())?.to_vec()?, [0, 2]);")]
    pub fn min(self) -> Self {
        Self::new(self.value.row_extreme_of_some(End::Low))
    }
}

for_floats! {
    impl [Expr<F>] {
        /// In a row closure, the exact [`dot`](crate::Array::dot) of this and `other` over the row. With one of
        /// `f64`s, the closure runs as a kernel for each reduction.
        #[doc = example!(
            "let a = device.array(&[3.0f32, 4.0])?;",
            "assert_eq!(map_rows(&a, -1, |a| a / a.dot(a).sqrt())?.to_vec()?, [0.6, 0.8]);"
        )]
        pub fn dot(self, other: impl Into<Self>) -> Self {
            Self::new(self.value.row_dot(other.into().value))
        }
    }
}
