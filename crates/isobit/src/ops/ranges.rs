//! Evenly spaced numbers.

use isobit_core::trace::Wide;
use isobit_core::{DType, Error, Kind, Result, float_mode};

use super::create::computed;
use crate::array::{AnyArray, Array};
use crate::device::Device;
use crate::element::{Class, Element, Float, Ordered, Real, bits, float_value};
use crate::engine::Operands;
use crate::expr::Value;

/// The vector of what `body` makes of each index, cast to `dtype`.
fn sequence(
    device: &Device,
    len: usize,
    dtype: DType,
    body: &dyn Fn(Value) -> Value,
) -> Result<AnyArray> {
    let operands = Operands::over(device, &[len]).flat_index()?;
    computed(operands, dtype, &|index: &[Wide]| body(Value::new(index[0], DType::U64)))?.copy()
}

/// NumPy's `index * step + start` in `f64`, for `len` indices. Element 0 is `start` itself.
fn stepped(index: Value, start: f64, step: f64, len: usize) -> Value {
    let place = index.cast(DType::F64);
    let may_overflow = float_mode::with_default(|| (len as f64 * step).is_infinite());
    let (start, step) = (place.scalar(start), place.scalar(step));
    if may_overflow { place.fma(step, start) } else { place * step + start }
        .except(index.is_zero(), start)
}

/// `(stop - start) / divisor`, even where the difference overflows.
fn span_over(start: f64, stop: f64, divisor: f64) -> f64 {
    if (stop - start).is_finite() {
        (stop - start) / divisor
    } else {
        stop / divisor - start / divisor
    }
}

fn integer_value<T: Element>(value: T) -> i128 {
    let ([bits, _], spare) = (bits(value), 128 - 8 * size_of::<T>());
    if T::DTYPE.kind() == Kind::Signed { i128::from(bits) << spare >> spare } else { bits.into() }
}

fn invalid_range(why: &str, [start, stop, step]: [impl std::fmt::Debug; 3]) -> Error {
    Error::InvalidArgument(format!("arange_by: {why}, in {start:?} to {stop:?} by {step:?}"))
}

impl AnyArray {
    /// As [`Device::arange_by`], with each element then cast to `dtype`.
    pub fn arange_by<T: Ordered>(
        device: &Device,
        start: T,
        stop: T,
        step: T,
        dtype: DType,
    ) -> Result<Self> {
        let given = [start, stop, step];
        Class::Real.require("arange_by", T::DTYPE)?;
        Class::Summable.require("arange_by", dtype)?;
        if Class::Integer.has(T::DTYPE) {
            let [first, end, stride] = given.map(integer_value);
            if stride == 0 {
                return Err(invalid_range("the step must not be 0", given));
            }
            let len = ((end - first) * stride.signum())
                .max(0)
                .unsigned_abs()
                .div_ceil(stride.unsigned_abs());
            let scalar = |value: T| Value::param(bits(value), T::DTYPE);
            let len = usize::try_from(len).unwrap_or(usize::MAX);
            return sequence(device, len, dtype, &|index| {
                index.cast(T::DTYPE) * scalar(step) + scalar(start)
            });
        }
        let [first, end, stride] = given.map(float_value);
        let len = float_mode::with_default(|| {
            let is_valid =
                stride != 0.0 && [first, end, stride].iter().all(|value| value.is_finite());
            let has_first = first != end && (first < end) == (stride > 0.0);
            is_valid.then(|| (span_over(first, end, stride).ceil() as usize).max(has_first.into()))
        });
        let len = len.ok_or_else(|| {
            invalid_range("all must be finite, and the step must not be 0", given)
        })?;
        sequence(device, len, dtype, &|index| stepped(index, first, stride, len).cast(T::DTYPE))
    }

    /// As [`Device::linspace`], or without `has_stop` as [`Device::linspace_exclusive`].
    pub fn linspace(
        device: &Device,
        start: f64,
        stop: f64,
        len: usize,
        has_stop: bool,
        dtype: DType,
    ) -> Result<Self> {
        Class::Summable.require("linspace", dtype)?;
        if !start.is_finite() || !stop.is_finite() {
            return Err(Error::InvalidArgument(format!(
                "linspace needs finite ends, not {start} and {stop}"
            )));
        }
        let steps = len.saturating_sub(has_stop.into()).max(1);
        let step = float_mode::with_default(|| span_over(start, stop, steps as f64));
        sequence(device, len, dtype, &|index| {
            let value = stepped(index, start, step, len);
            value.except(
                index.equal(Value::param([steps as u64, 0], DType::U64)),
                value.scalar(stop),
            )
        })
    }
}

impl Device {
    /// The numbers from `start` on, `step` apart, that lie before `stop`: NumPy's `arange`.
    ///
    /// There are `ceil((stop - start) / step)` floats, and each is `start + i * step`, computed in `f64`.
    /// As in NumPy, rounding can make the last reach `stop`; [`linspace`](Self::linspace) has no such doubt.
    #[doc = example!("assert_eq!(device.arange_by(10, 0, -4)?.to_vec()?, [10, 6, 2]);")]
    pub fn arange_by<T: Real>(&self, start: T, stop: T, step: T) -> Result<Array<T>> {
        AnyArray::arange_by(self, start, stop, step, T::DTYPE).map(Array::new)
    }

    /// `len` evenly spaced numbers, of which the first is `start` and the last is `stop`.
    #[doc = example!("assert_eq!(device.linspace(0.0f32, 1.0, 3)?.to_vec()?, [0.0, 0.5, 1.0]);")]
    pub fn linspace<F: Float>(&self, start: F, stop: F, len: usize) -> Result<Array<F>> {
        AnyArray::linspace(self, float_value(start), float_value(stop), len, true, F::DTYPE)
            .map(Array::new)
    }

    /// As [`linspace`](Self::linspace), where `stop` is one step past the last.
    #[doc = example!("assert_eq!(device.linspace_exclusive(0.0f32, 1.0, 2)?.to_vec()?, [0.0, 0.5]);")]
    pub fn linspace_exclusive<F: Float>(&self, start: F, stop: F, len: usize) -> Result<Array<F>> {
        AnyArray::linspace(self, float_value(start), float_value(stop), len, false, F::DTYPE)
            .map(Array::new)
    }
}
