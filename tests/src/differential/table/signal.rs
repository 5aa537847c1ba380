//! Fourier transforms.

use isobit::AnyArray;

use super::Table;

pub static TRANSFORMS: Table = operations! { |draw|
    fft[T: Inexact](a = draw.operand(T)?, options = draw.transform(a.shape())) => a.fft(options);
    ifft[T: Inexact](a = draw.operand(T)?, options = draw.transform(a.shape())) => a.ifft(options);
    rfft[T: Float](a = draw.operand(T)?, options = draw.transform(a.shape())) => a.rfft(options);
    irfft[T: Complex](a = draw.operand(T)?, options = draw.transform(a.shape())) => a.irfft(options);
    fftshift[T: Element](a = draw.operand(T)?, axes = draw.folded_axes(a.shape())) => a.fftshift(axes);
    ifftshift[T: Element](a = draw.operand(T)?, axes = draw.folded_axes(a.shape())) => a.ifftshift(axes);
    fftfreq[T: Float](len = draw.length_or_zero(draw.scale.elements), spacing = draw.share())
        => AnyArray::fftfreq(&draw.device, len, spacing, T);
    rfftfreq[T: Float](len = draw.length_or_zero(draw.scale.elements), spacing = draw.share())
        => AnyArray::rfftfreq(&draw.device, len, spacing, T);
};
