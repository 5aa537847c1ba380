//! Ways in from, and out to, other libraries.

#[cfg(feature = "cuda-unpinned")]
mod cuda;
#[cfg(feature = "npy")]
pub mod file;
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

#[cfg(any(feature = "cuda-unpinned", feature = "wgpu"))]
impl crate::Device {
    /// The backend, which must be the one called `name`.
    fn backend_as<B: std::any::Any>(&self, name: &str) -> crate::Result<&B> {
        let other = || crate::Error::InvalidArgument(format!("{self} is no {name} device"));
        (self.backend() as &dyn std::any::Any).downcast_ref().ok_or_else(other)
    }
}

#[cfg(any(feature = "cuda-unpinned", feature = "wgpu"))]
impl crate::AnyArray {
    /// Makes the elements row-major from the start of a buffer that no other array sees.
    fn make_writable(&mut self) -> crate::Result<&mut crate::engine::Strided> {
        let array = self.elements.stored_mut()?;
        *array = array.packed()?;
        array.unshare()?;
        Ok(array)
    }
}
