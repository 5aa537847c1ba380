//! The reductions that leave NaNs out.

use isobit_core::job::Fold;
use isobit_core::trace::{self, Wide};
use isobit_core::{DType, Error, Result};

use crate::array::{AnyArray, Array};
use crate::element::{Class, Ordered, Summable};
use crate::engine::{Axes, Elements, Lines, Operands, Reduction};
use crate::expr::Value;
use crate::expr::order::{End, from_key, key, key_type};

fn zero_for_nan(x: Value) -> Value {
    x.except(x.is_nan(), x.zero())
}

/// The mean of a row's numbers. It is their sum over their count, unless the row has no NaN or the sum overflows.
/// It is then the mean with zeros for NaNs, times the share that makes up for those.
fn mean_of_numbers(x: Value) -> Value {
    let len = Value::param([trace::row_len().unwrap_or(0) as u64, 0], DType::U64);
    let count = Value::from(x.is_nan() ^ 1).row_sum();
    let (sum, mean) = (zero_for_nan(x).row_sum(), zero_for_nan(x).row_mean());
    let takes_mean = count.equal(len) | sum.is_infinite();
    let [len, count] = [len, count].map(|number| number.cast(DType::F64));
    let divisor = count.except(takes_mean, count / len);
    sum.except(takes_mean, mean).each(|part| {
        // Rounding must not take the mean of the largest numbers past them.
        let (quotient, largest) = (
            (part.cast(DType::F64) / divisor).cast(part.dtype),
            part.by_type(f32::MAX.into(), f64::MAX),
        );
        quotient.except(part.is_finite(), quotient.maximum(-largest).minimum(largest))
    })
}

impl AnyArray {
    fn has_nans(&self) -> bool {
        !Class::Integer.has(self.dtype())
    }

    /// As [`Array::nansum_axes`].
    pub fn nansum(&self, axes: impl Into<Axes>) -> Result<Self> {
        self.of_class("nansum", Class::Summable)?.then(self.dtype(), &zero_for_nan)?.sum(axes)
    }

    /// As [`Array::nanmean_axes`].
    pub fn nanmean(&self, axes: impl Into<Axes>) -> Result<Self> {
        if !self.of_class("nanmean", Class::Summable)?.has_nans() {
            return self.mean(axes);
        }
        let dtype = self.dtype().widened();
        let mean = |x: &[Wide]| {
            mean_of_numbers(Value::next(&mut x.iter().copied(), self.dtype())).stored_parts()
        };
        let operands = Operands::broadcasting("nanmean", &[&self.elements])?;
        let parts =
            operands.reduce_rows(&axes.into(), &Elements::stored_types(dtype), Box::new(mean))?;
        Ok(Self::of(Elements::of_stored(&mut parts.into_iter(), dtype)))
    }

    /// A NaN gets the key 0, which no number of a float type has.
    fn extreme_of_numbers(&self, op: &'static str, axes: &Axes, end: End) -> Result<Self> {
        let (dtype, lines) =
            (self.of_class(op, Class::Ordered)?.dtype(), Lines::new(self.shape(), axes)?);
        if lines.axis.len == 0 {
            return Err(Error::Empty { op });
        }
        let of_number =
            |x: Wide| Wide::select(Value::new(x, dtype).is_nan(), 0, key(x, dtype, end));
        let value = |key: Wide| {
            let is_nan = if self.has_nans() { key.is_zero() } else { 0.into() };
            from_key(Wide::select(is_nan, u64::MAX, key), dtype, end)
        };
        let keys = self.lazy()?.then(key_type(dtype), of_number)?;
        Reduction::new(Fold::Max, dtype).finishing(&keys, &lines, &value).map(Self::new)
    }

    /// As [`Array::nanmin_axes`].
    pub fn nanmin(&self, axes: impl Into<Axes>) -> Result<Self> {
        self.extreme_of_numbers("nanmin", &axes.into(), End::Low)
    }

    /// As [`Array::nanmax_axes`].
    pub fn nanmax(&self, axes: impl Into<Axes>) -> Result<Self> {
        self.extreme_of_numbers("nanmax", &axes.into(), End::High)
    }
}

/// The three forms of a reduction, with the result that its examples show for 1, NaN and 3.
macro_rules! forms {
    ($($(#[$doc:meta])* $bound:ident $name:ident $along:ident $over:ident -> $out:ty, $result:literal;)*) => {$(
        impl<T: $bound> Array<T> {
            $(#[$doc])*
            #[doc = forms!(@example $name "()" $result)]
            pub fn $name(&self) -> Result<Array<$out>> {
                self.$over(..)
            }

            #[doc = concat!("[`", stringify!($name), "`](Self::", stringify!($name), ") along an axis.")]
            #[doc = forms!(@example $along "(1)" $result)]
            pub fn $along(&self, axis: isize) -> Result<Array<$out>> {
                self.$over(axis)
            }

            #[doc = concat!("[`", stringify!($name), "`](Self::", stringify!($name), ")")]
            /// over several [`Axes`] at once, which may be kept.
            #[doc = forms!(@example $over "([0, 1])" $result)]
            pub fn $over(&self, axes: impl Into<Axes>) -> Result<Array<$out>> {
                self.any.$name(axes).map(Array::new)
            }
        }
    )*};
    (@example $name:ident $call:literal $result:literal) => {
        example!(
            "let a = device.array(&[1.0, f32::NAN, 3.0])?.reshape([1, 3])?;",
            concat!("assert_eq!(a.", stringify!($name), $call, "?.item()?, ", $result, ");")
        )
    };
}

forms! {
    /// The [`sum`](Self::sum) of the elements that are not NaN.
    Summable nansum nansum_axis nansum_axes -> T::Sum, "4.0";
    /// The mean of the elements that are not NaN, or NaN if there are none. With no NaN it is [`mean`](Self::mean),
    /// and otherwise their [`sum`](Self::sum) over their count.
    Summable nanmean nanmean_axis nanmean_axes -> T::Mean, "2.0";
    /// The [`min`](Self::min) of the elements that are not NaN, or NaN if all are.
    Ordered nanmin nanmin_axis nanmin_axes -> T, "1.0";
    /// The [`max`](Self::max) of the elements that are not NaN, or NaN if all are.
    Ordered nanmax nanmax_axis nanmax_axes -> T, "3.0";
}
