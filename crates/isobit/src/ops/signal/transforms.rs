//! `fft`, `ifft`, `rfft` and `irfft`.

use isobit_core::job::Finish;
use isobit_core::{Error, Layout, Result};
use num_complex::Complex;

use super::composed::packed;
use super::lines::{completed, resized};
use super::options::{Fft, Scaling};
use super::stages::Partial;
use super::tables::complex_of;
use crate::array::{AnyArray, Array};
use crate::element::Class;

/// A transform along one axis.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Transform {
    Forward,
    Inverse,
    /// From real lines to the first halves of their spectra.
    ToHalf,
    /// From those back.
    FromHalf,
}

impl Transform {
    /// The transforms along an axis that have `len` terms.
    fn along(
        self,
        x: &AnyArray,
        (along, len): (usize, usize),
        scaling: Scaling,
    ) -> Result<AnyArray> {
        let (part, is_real) = (x.dtype().part(), self == Self::FromHalf);
        let kept = if self == Self::ToHalf { len / 2 + 1 } else { len };
        let mut shape = x.shape().to_vec();
        shape[along] = kept;
        if Layout::contiguous(&shape)?.is_empty() || x.is_empty() {
            return AnyArray::zeros(
                x.device(),
                shape,
                if is_real { part } else { complex_of(part) },
            );
        }
        // An inverse transform is the conjugate of the transform of the conjugates.
        let conjugates = matches!(self, Self::Inverse | Self::FromHalf);
        let scale = scaling.factor(len, conjugates, part);
        let x = x.in_memory()?;
        let lines = if is_real { completed(&x, along, len) } else { resized(&x, along, len) }?;
        let lines = Partial::new(lines, along, conjugates).through_large_factors()?;
        lines.through_stages(Finish { scale, conjugates, kept, is_real })?.reshape(shape)
    }

    /// The same along several axes, the last first.
    fn along_each(
        self,
        x: &AnyArray,
        axes: &[(usize, usize)],
        scaling: Scaling,
    ) -> Result<AnyArray> {
        axes.iter().rev().try_fold(x.clone(), |x, &axis| self.along(&x, axis, scaling))
    }
}

fn no_axis(op: &str) -> Error {
    Error::InvalidArgument(format!("{op} needs at least one axis"))
}

impl AnyArray {
    fn complex_transform(&self, op: &str, transform: Transform, options: &Fft) -> Result<Self> {
        let shape = self.of_class(op, Class::FLOAT_OR_COMPLEX)?.shape();
        match &options.resolve(op, shape, false)?[..] {
            [] => packed(self, false),
            axes => transform.along_each(self, axes, options.scaling),
        }
    }

    /// As [`Array::fft_with`]. It takes real floats too.
    pub fn fft(&self, options: Fft) -> Result<Self> {
        self.complex_transform("fft", Transform::Forward, &options)
    }

    /// As [`Array::ifft_with`]. It takes real floats too.
    pub fn ifft(&self, options: Fft) -> Result<Self> {
        self.complex_transform("ifft", Transform::Inverse, &options)
    }

    /// As [`Array::rfft_with`].
    pub fn rfft(&self, options: Fft) -> Result<Self> {
        let axes = options.resolve("rfft", self.of_class("rfft", Class::FLOAT)?.shape(), false)?;
        let (&halved, others) = axes.split_last().ok_or_else(|| no_axis("rfft"))?;
        let half = Transform::ToHalf.along(self, halved, options.scaling)?;
        Transform::Forward.along_each(&half, others, options.scaling)
    }

    /// As [`Array::irfft_with`].
    pub fn irfft(&self, options: Fft) -> Result<Self> {
        let axes =
            options.resolve("irfft", self.of_class("irfft", Class::COMPLEX)?.shape(), true)?;
        let (&halved, others) = axes.split_last().ok_or_else(|| no_axis("irfft"))?;
        let half = Transform::Inverse.along_each(self, others, options.scaling)?;
        Transform::FromHalf.along(&half, halved, options.scaling)
    }
}

for_floats! {
    impl [Array<Complex<F>>] {
        /// The discrete Fourier transform along the last axis. Every length takes `n log n` steps, and those whose
        /// prime factors are 13 or less are the fastest. A line has the same bits alone and in a batch.
        #[doc = example!(
            "let signal = device.array(&[Complex32::new(1.0, 2.0), Complex32::new(3.0, 0.0)])?;",
            "assert_eq!(signal.fft()?.to_vec()?, [Complex32::new(4.0, 2.0), Complex32::new(-2.0, 2.0)]);"
        )]
        pub fn fft(&self) -> Result<Self> {
            self.fft_with(Fft::default())
        }

        /// [`fft`](Self::fft) along other axes, or with other lengths or scaling.
        #[doc = example!(
            "let spectrum = device.ones::<Complex32>([2, 3])?.fft_with(Fft::along(..))?;",
            "assert_eq!(spectrum.real()?.to_vec()?, [6.0, 0.0, 0.0, 0.0, 0.0, 0.0]);"
        )]
        pub fn fft_with(&self, options: Fft) -> Result<Self> {
            self.any.fft(options).map(Self::new)
        }

        /// The inverse of [`fft`](Self::fft), which divides by the length.
        #[doc = example!("assert_eq!(device.ones::<Complex32>([4])?.ifft()?.real()?.to_vec()?, [1.0, 0.0, 0.0, 0.0]);")]
        pub fn ifft(&self) -> Result<Self> {
            self.ifft_with(Fft::default())
        }

        /// The inverse of [`fft_with`](Self::fft_with).
        #[doc = example!(
            "let signal = device.ones::<Complex32>([4])?.ifft_with(Fft::default().scaling(Scaling::Ortho))?;",
            "assert_eq!(signal.real()?.to_vec()?, [2.0, 0.0, 0.0, 0.0]);"
        )]
        pub fn ifft_with(&self, options: Fft) -> Result<Self> {
            self.any.ifft(options).map(Self::new)
        }

        /// The inverse of [`rfft`](Array::rfft) for an even length: `m` terms give `2 (m - 1)` reals. The imaginary
        /// parts of the first term and the last are ignored.
        #[doc = example!(
            "let signal = device.array(&[1.0f32, 2.0, 3.0, 4.0])?;",
            "assert_eq!(signal.rfft()?.irfft()?.to_vec()?, [1.0, 2.0, 3.0, 4.0]);"
        )]
        pub fn irfft(&self) -> Result<Array<F>> {
            self.irfft_with(Fft::default())
        }

        /// The inverse of [`rfft_with`](Array::rfft_with). The lengths are those of the result, and an odd one must be
        /// given.
        #[doc = example!(
            "let half = device.ones::<f32>([3])?.rfft()?;",
            "assert_eq!(half.irfft_with(Fft::default().lengths([3]))?.to_vec()?, [1.0; 3]);"
        )]
        pub fn irfft_with(&self, options: Fft) -> Result<Array<F>> {
            self.any.irfft(options).map(Array::new)
        }
    }

    impl [Array<F>] {
        /// The first `n / 2 + 1` terms of the [`fft`](Array::fft) of real lines, with the same bits. The other terms
        /// mirror them; for all, [cast](Self::cast) to a complex type first.
        #[doc = example!(
            "let half = device.array(&[0.0f32, 1.0, 0.0, -1.0])?.rfft()?;",
            "assert_eq!(half.imag()?.to_vec()?, [0.0, -2.0, 0.0]);"
        )]
        pub fn rfft(&self) -> Result<Array<Complex<F>>> {
            self.rfft_with(Fft::default())
        }

        /// [`rfft`](Self::rfft) along the last of the axes, and then `fft` along the others.
        #[doc = example!("assert_eq!(device.ones::<f32>([6, 6])?.rfft_with(Fft::along([0, 1]))?.shape(), [6, 4]);")]
        pub fn rfft_with(&self, options: Fft) -> Result<Array<Complex<F>>> {
            self.any.rfft(options).map(Array::new)
        }
    }
}
