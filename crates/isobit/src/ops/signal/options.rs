//! The options of a Fourier transform.

use isobit_core::job::Fourier;
use isobit_core::{DType, Error, Result, float_mode};

use crate::engine::Axes;

/// Which direction of a transform is divided by the length: NumPy's `norm`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scaling {
    /// The inverse one.
    #[default]
    Backward,
    /// Both, by the root of the length.
    Ortho,
    /// The forward one.
    Forward,
}

impl Scaling {
    /// What the results along an axis are multiplied by, rounded to the float type `part`.
    pub(super) fn factor(self, len: usize, is_inverse: bool, part: DType) -> f64 {
        float_mode::with_default(|| {
            let factor = match (self, is_inverse) {
                (Self::Ortho, _) => (1.0 / len as f64).sqrt(),
                (Self::Backward, true) | (Self::Forward, false) => 1.0 / len as f64,
                (Self::Backward, false) | (Self::Forward, true) => 1.0,
            };
            if part == DType::F64 { factor } else { f64::from(factor as f32) }
        })
    }
}

/// The options of a Fourier transform. The default is along the last axis, with NumPy's default scaling.
#[doc = example!(
    "let image = device.ones::<f32>([2, 3])?;",
    "let spectrum = image.rfft_with(Fft::along([0, 1]).lengths([4, 4]).scaling(Scaling::Ortho))?;",
    "assert_eq!(spectrum.shape(), [4, 3]);",
    "assert_eq!(spectrum.to_vec()?[0], Complex32::new(1.5, 0.0));"
)]
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Fft {
    axes: Axes,
    lengths: Option<Vec<usize>>,
    pub(super) scaling: Scaling,
}

impl Default for Fft {
    fn default() -> Self {
        Self::along(-1)
    }
}

impl Fft {
    /// Transforms along one axis, a list, or `..` for all. `rfft` and `irfft` halve the last that is listed.
    pub fn along(axes: impl Into<Axes>) -> Self {
        Self { axes: axes.into(), lengths: None, scaling: Scaling::Backward }
    }

    /// The length of the transform along each of the axes: NumPy's `n` or `s`. The input is cut short, or padded with
    /// zeros, at its end.
    pub fn lengths(self, lengths: impl AsRef<[usize]>) -> Self {
        Self { lengths: Some(lengths.as_ref().to_vec()), ..self }
    }

    /// Scales the results in this way.
    pub fn scaling(self, scaling: Scaling) -> Self {
        Self { scaling, ..self }
    }

    /// Each axis with the length of its transform, as they were listed. With `is_half`, the input has only half of a
    /// spectrum along the last.
    pub(super) fn resolve(
        &self,
        op: &str,
        shape: &[usize],
        is_half: bool,
    ) -> Result<Vec<(usize, usize)>> {
        let invalid = |why: String| Err(Error::InvalidArgument(format!("{op} {why}")));
        let axes = self.axes.as_listed(shape.len())?;
        let mut own_lengths: Vec<usize> = axes.iter().map(|&axis| shape[axis]).collect();
        if let Some(last) = own_lengths.last_mut().filter(|_| is_half) {
            *last = 2 * last.saturating_sub(1);
        }
        let lengths = self.lengths.clone().unwrap_or(own_lengths);
        if lengths.len() != axes.len() {
            return invalid(format!(
                "needs a length for each of the axes {axes:?}, not {lengths:?}"
            ));
        }
        for (&axis, &len) in axes.iter().zip(&lengths) {
            if len == 0 {
                return invalid(format!(
                    "would have a length of 0 along axis {axis} of shape {shape:?}: give a length of 1 or more"
                ));
            }
            // Bluestein's method takes a transform of twice the length.
            let longest = Fourier::LONGEST as u64 / 2;
            Error::limit("the length of a transform", len, longest, "transform shorter pieces")?;
        }
        Ok(axes.into_iter().zip(lengths).collect())
    }
}
