//! The reductions of a row closure.

use isobit_core::job::Fold;
use isobit_core::trace::{self, Wide, Word};
use isobit_core::{DType, Error, Kind, Width};

use super::convert::cast;
use super::order::{End, from_key, key, key_type};
use super::value::Expr;
use crate::element::{Ordered, Summable};

/// The length of the row, less `ddof`.
fn count_less(ddof: usize) -> Wide {
    Wide::param(trace::row_len().unwrap_or(0).saturating_sub(ddof) as u64, Width::Pair)
}

/// The sum of the row. That of floats is exact, and is divided by `divisor`.
pub fn row_sum(x: Wide, dtype: DType, divisor: Wide) -> Wide {
    let of_f32 = |part: Word| Wide::from(part).fold(Fold::SumF32, Width::Word, divisor).low;
    match dtype.kind() {
        Kind::F32 => of_f32(x.low).into(),
        Kind::Complex32 => Wide::new(of_f32(x.low), of_f32(x.high)),
        Kind::F64 => x.fold(Fold::SumF64, Width::Pair, divisor),
        Kind::Signed => cast(x, dtype, DType::I64).fold(Fold::Add, Width::Pair, divisor),
        Kind::Bool | Kind::Unsigned => x.fold(Fold::Add, Width::Pair, divisor),
    }
}

impl<T: Summable> Expr<T> {
    /// In a [row closure](crate::map_rows), the [`sum`](crate::Array::sum) of this over the row.
    #[doc = example!(
        "let a = device.array(&[1.0f32, 3.0])?;",
        "assert_eq!(map_rows(&a, -1, |a| a / a.sum())?.to_vec()?, [0.25, 0.75]);"
    )]
    pub fn sum(self) -> Expr<T::Sum> {
        Expr::new(row_sum(self.value, T::DTYPE, 1.into()))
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
        Self::new(row_sum(self.value, T::DTYPE, count_less(0)))
    }
}

impl<T: Ordered> Expr<T> {
    /// The element of the row that is nearest `end`. An empty row gives any value.
    pub(crate) fn extreme(self, end: End) -> Self {
        let width = key_type(T::DTYPE).width();
        let largest = key(self.value, T::DTYPE, end).fold(Fold::Max, width, 1.into());
        Self::new(from_key(largest, T::DTYPE, end).truncated(T::DTYPE.width()))
    }

    fn extreme_of_some(self, op: &'static str, end: End) -> Self {
        if trace::row_len() == Some(0) {
            trace::fail(Error::Empty { op });
        }
        self.extreme(end)
    }

    /// In a row closure, the [`max`](crate::Array::max) of this over the row. For the larger of two
    /// values, there is [`maximum`](Self::maximum).
    #[doc = example!("assert_eq!(map_rows(&device.array(&[1, 3])?, -1, |a| a - a.max())?.to_vec()?, [-2, 0]);")]
    pub fn max(self) -> Self {
        self.extreme_of_some("max", End::High)
    }

    /// In a row closure, the [`min`](crate::Array::min) of this over the row.
    #[doc = example!("assert_eq!(map_rows(&device.array(&[1, 3])?, -1, |a| a - a.min())?.to_vec()?, [0, 2]);")]
    pub fn min(self) -> Self {
        self.extreme_of_some("min", End::Low)
    }
}

impl Expr<f32> {
    /// In a row closure, the exact [`dot`](crate::Array::dot) of this and `other` over the row.
    #[doc = example!(
        "let a = device.array(&[3.0f32, 4.0])?;",
        "assert_eq!(map_rows(&a, -1, |a| a / a.dot(a).sqrt())?.to_vec()?, [0.6, 0.8]);"
    )]
    pub fn dot(self, other: impl Into<Self>) -> Self {
        let pair = Wide::new(self.value.low, other.into().value.low);
        Self::new(pair.fold(Fold::Dot, Width::Word, 1.into()))
    }

    /// The exact sum of the row's squares over its length less `ddof`, rounded once.
    pub(crate) fn mean_square(self, ddof: usize) -> Self {
        let pair = Wide::new(self.value.low, self.value.low);
        Self::new(pair.fold(Fold::Dot, Width::Word, count_less(ddof)))
    }
}
