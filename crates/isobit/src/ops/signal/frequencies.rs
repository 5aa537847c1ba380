//! The frequencies of a transform's terms, and their order.

use isobit_core::trace::Wide;
use isobit_core::{DType, Error, Result, float_mode};

use crate::array::{AnyArray, Array};
use crate::device::Device;
use crate::element::{Class, Element, Float, float_value};
use crate::engine::{Axes, Operands, param};
use crate::expr::Value;
use crate::ops::create::computed;

/// The frequencies of a transform of `len` samples, or with `is_half` those of the first half of its terms.
fn frequencies(
    device: &Device,
    len: usize,
    spacing: f64,
    dtype: DType,
    is_half: bool,
) -> Result<AnyArray> {
    let op = if is_half { "rfftfreq" } else { "fftfreq" };
    Class::FLOAT.require(op, dtype)?;
    let step = float_mode::with_default(|| 1.0 / (len as f64 * spacing));
    if !step.is_finite() || !spacing.is_finite() {
        return Err(Error::InvalidArgument(format!(
            "{op} needs a length of 1 or more and a finite spacing other than 0, not {len} and {spacing}"
        )));
    }
    let (count, first_negative) = if is_half { (len / 2 + 1, len) } else { (len, len.div_ceil(2)) };
    let frequency = |index: &[Wide]| {
        let cycles =
            Wide::select(index[0].less(param(first_negative)), index[0], index[0] - param(len));
        let cycles = Value::new(cycles, DType::I64).cast(DType::F64);
        cycles * cycles.scalar(step)
    };
    computed(Operands::over(device, &[count]).flat_index()?, dtype, &frequency)?.copy()
}

impl AnyArray {
    /// As [`Device::fftfreq`].
    pub fn fftfreq(device: &Device, len: usize, spacing: f64, dtype: DType) -> Result<Self> {
        frequencies(device, len, spacing, dtype, false)
    }

    /// As [`Device::rfftfreq`].
    pub fn rfftfreq(device: &Device, len: usize, spacing: f64, dtype: DType) -> Result<Self> {
        frequencies(device, len, spacing, dtype, true)
    }

    /// Rolls each axis by half of its length, rounded down, in the direction of `sign`.
    fn rolled_by_half(&self, axes: &Axes, sign: isize) -> Result<Self> {
        axes.resolve(self.rank())?.into_iter().try_fold(self.clone(), |x, axis| {
            x.roll(sign * (x.shape()[axis] / 2) as isize, Some(axis as isize))
        })
    }

    /// As [`Array::fftshift`].
    pub fn fftshift(&self, axes: impl Into<Axes>) -> Result<Self> {
        self.rolled_by_half(&axes.into(), 1)
    }

    /// As [`Array::ifftshift`].
    pub fn ifftshift(&self, axes: impl Into<Axes>) -> Result<Self> {
        self.rolled_by_half(&axes.into(), -1)
    }
}

impl Device {
    /// The frequency of each term of the [`fft`](Array::fft) of `len` samples that are `spacing` apart, in cycles for
    /// each unit of the spacing. The negative ones come last.
    #[doc = example!("assert_eq!(device.fftfreq(4, 0.25f32)?.to_vec()?, [0.0, 1.0, -2.0, -1.0]);")]
    pub fn fftfreq<F: Float>(&self, len: usize, spacing: F) -> Result<Array<F>> {
        AnyArray::fftfreq(self, len, float_value(spacing), F::DTYPE).map(Array::new)
    }

    /// The same for the terms of [`rfft`](Array::rfft).
    #[doc = example!("assert_eq!(device.rfftfreq(4, 0.25f32)?.to_vec()?, [0.0, 1.0, 2.0]);")]
    pub fn rfftfreq<F: Float>(&self, len: usize, spacing: F) -> Result<Array<F>> {
        AnyArray::rfftfreq(self, len, float_value(spacing), F::DTYPE).map(Array::new)
    }
}

impl<T: Element> Array<T> {
    /// Moves the term of frequency 0 to the middle of these axes, so that the frequencies ascend.
    #[doc = example!("assert_eq!(device.array(&[0, 1, 2, -2, -1])?.fftshift(..)?.to_vec()?, [-2, -1, 0, 1, 2]);")]
    pub fn fftshift(&self, axes: impl Into<Axes>) -> Result<Self> {
        self.any.fftshift(axes).map(Self::new)
    }

    /// The inverse of [`fftshift`](Self::fftshift).
    #[doc = example!("assert_eq!(device.array(&[-2, -1, 0, 1, 2])?.ifftshift(..)?.to_vec()?, [0, 1, 2, -2, -1]);")]
    pub fn ifftshift(&self, axes: impl Into<Axes>) -> Result<Self> {
        self.any.ifftshift(axes).map(Self::new)
    }
}
