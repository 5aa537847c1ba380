//! Fourier transforms.

use isobit::DType::{self, Complex32, Complex64, F32};
use isobit::{AnyArray, Device, Fft, Scaling};

use super::Call;
use super::flags::Norm;
use crate::report::Result;
use crate::types::{ELEMENT, FLOAT, INEXACT};

/// `fftfreq` or `rfftfreq`.
type Frequencies = fn(&Device, usize, f64, DType) -> isobit::Result<AnyArray>;

/// The options of the flags. Without `--axis`, the transform is along the last `count` axes.
fn options(call: &Call<'_>, count: usize) -> Fft {
    let (listed, lengths) = (&call.flags.axis, &call.flags.length);
    let axes =
        if listed.is_empty() { Vec::from_iter(-(count as isize)..0) } else { listed.clone() };
    let options = Fft::along(axes).scaling(match call.flags.norm {
        None | Some(Norm::Backward) => Scaling::Backward,
        Some(Norm::Ortho) => Scaling::Ortho,
        Some(Norm::Forward) => Scaling::Forward,
    });
    if lengths.is_empty() { options } else { options.lengths(lengths) }
}

fn frequencies(call: &Call<'_>, make: Frequencies) -> Result<AnyArray> {
    let len = call.word(0)?;
    let spacing = call.words(1)?.first().copied().unwrap_or(1.0);
    Ok(make(&call.device, len, spacing, call.made_type(FLOAT, F32)?)?)
}

ops! {
    "A [--axis LIST] [--length LIST] [--norm NAME]" {
        "fft": INEXACT => |call, a| a.fft(options(call, 1));
        "ifft": INEXACT => |call, a| a.ifft(options(call, 1));
        "rfft": FLOAT => |call, a| a.rfft(options(call, 1));
        "irfft": &[Complex32, Complex64] => |call, a| a.irfft(options(call, 1));
        "fft2": INEXACT => |call, a| a.fft(options(call, 2));
        "ifft2": INEXACT => |call, a| a.ifft(options(call, 2));
        "rfft2": FLOAT => |call, a| a.rfft(options(call, 2));
        "irfft2": &[Complex32, Complex64] => |call, a| a.irfft(options(call, 2));
        "fftn": INEXACT => |call, a| a.fft(options(call, a.rank()));
        "ifftn": INEXACT => |call, a| a.ifft(options(call, a.rank()));
        "rfftn": FLOAT => |call, a| a.rfft(options(call, a.rank()));
        "irfftn": &[Complex32, Complex64] => |call, a| a.irfft(options(call, a.rank()));
    }
    "A [--axis LIST]" {
        "fftshift": ELEMENT => |call, a| a.fftshift(call.axes());
        "ifftshift": ELEMENT => |call, a| a.ifftshift(call.axes());
    }
    "LENGTH [SPACING]" {
        "fftfreq" => |call| frequencies(call, AnyArray::fftfreq);
        "rfftfreq" => |call| frequencies(call, AnyArray::rfftfreq);
    }
}
