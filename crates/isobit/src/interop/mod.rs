//! Ways in from, and out to, other libraries.

#[cfg(feature = "cuda-unpinned")]
mod cuda;
#[cfg(feature = "dlpack")]
pub mod dlpack;
#[cfg(feature = "npy")]
pub mod file;
#[cfg(feature = "matrix-market")]
pub mod matrix_market;
#[cfg(any(feature = "npz", feature = "safetensors"))]
mod named;
#[cfg(feature = "ndarray")]
mod ndarray;
#[cfg(feature = "npy")]
pub mod npy;
#[cfg(feature = "npz")]
pub mod npz;
#[cfg(feature = "safetensors")]
pub mod safetensors;
#[cfg(feature = "npy")]
mod stored;
#[cfg(feature = "wgpu")]
mod wgpu;

#[cfg(any(feature = "cuda-unpinned", feature = "dlpack", feature = "wgpu"))]
impl crate::Device {
    /// The backend, which must be the one called `name`.
    fn backend_as<B: std::any::Any>(&self, name: &str) -> crate::Result<&B> {
        let other = || crate::Error::InvalidArgument(format!("{self} is no {name} device"));
        (self.backend() as &dyn std::any::Any).downcast_ref().ok_or_else(other)
    }
}

#[cfg(any(feature = "cuda-unpinned", feature = "wgpu"))]
impl crate::AnyArray {
    /// The elements, row-major from the start of a buffer.
    fn packed(&self) -> crate::Result<crate::engine::Strided> {
        self.elements.interleaved()?.packed()
    }

    /// Lends the same, in a buffer that no other array sees. The parts of `Complex64`s are always copied.
    fn with_writable<R>(
        &mut self,
        body: impl FnOnce(&mut crate::engine::Strided) -> crate::Result<R>,
    ) -> crate::Result<R> {
        if self.dtype() != crate::DType::Complex64 {
            let array = self.elements.stored_mut()?;
            *array = array.packed()?;
            array.unshare()?;
            return body(array);
        }
        let mut array = self.packed()?;
        array.unshare()?;
        let result = body(&mut array)?;
        *self = Self::of_packed(array.reinterpret(self.dtype(), self.shape())?)?;
        Ok(result)
    }
}
