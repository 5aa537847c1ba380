//! The families of Fourier transforms. All of it is the public API.

use isobit::{AnyArray, DType, Device, Fft, Result};

use crate::Prepared;
use crate::Work::Bytes;
use crate::data::{self, len_of};
use crate::families::case;

/// The case, or `None` if there is no such family.
pub fn prepare(device: &Device, family: &str, sides: &[usize]) -> Result<Option<Prepared>> {
    let (shape, options) = match (family, sides) {
        ("fft" | "fft-f64" | "rfft" | "irfft", _) => (sides.to_vec(), Fft::default()),
        ("fft-axis0", _) => (sides.to_vec(), Fft::along(0)),
        ("fft2", &[side]) => (vec![side; 2], Fft::along(..)),
        _ => return Ok(None),
    };
    let (real, imag) = (data::normal(device, &shape, 1)?, data::normal(device, &shape, 2)?);
    let (input, bytes): (AnyArray, usize) = match family {
        "rfft" => (real.clone().into(), 8),
        "irfft" => (real.rfft()?.into(), 8),
        "fft-f64" => (real.complex(&imag)?.as_any().cast(DType::Complex64)?, 32),
        _ => (real.complex(&imag)?.into(), 16),
    };
    let transform = match family {
        "rfft" => AnyArray::rfft,
        "irfft" => AnyArray::irfft,
        _ => AnyArray::fft,
    };
    let call = move |_: &_| transform(&input, options.clone());
    Ok(case(device.zeros::<f32>([1])?, Bytes(bytes * len_of(&shape)), call))
}
