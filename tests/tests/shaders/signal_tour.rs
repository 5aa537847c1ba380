//! Calls that reach every kernel of a Fourier transform or a random draw, on a backend that runs nothing.

use isobit::{AnyArray, DType, Device, Fft, Generator, Result};

pub fn signals(device: &Device) -> Result<()> {
    for dtype in [DType::Complex32, DType::Complex64] {
        let zeros = |shape: &[usize]| AnyArray::zeros(device, shape, dtype);
        zeros(&[9, 2])?.fft(Fft::default())?;
        zeros(&[9, 60])?.irfft(Fft::default().lengths([60]))?;
        zeros(&[17 * 12, 9])?.fft(Fft::along(0))?;
        zeros(&[1 << 14])?.fft(Fft::default())?;
    }
    device.zeros::<f32>([257])?.rfft()?;
    Generator::new(1).normal::<f32>(device, [100])?;
    Generator::new(1).uniform::<f32>(device, [100])?;
    Generator::new(1).integers::<i64>(device, [100], 0..9)?;
    Ok(())
}
