//! Sharing a stream and memory with the caller's own CUDA code. See examples/cuda_interop.rs.

use std::sync::Arc;

use isobit_cuda::CudaBackend;
use isobit_cuda::cudarc::driver::{CudaSlice, CudaStream, CudaView, CudaViewMut};

use crate::engine::Strided;
use crate::{AnyArray, Array, Device, Element, Result};

impl Device {
    fn cuda(&self) -> Result<&CudaBackend> {
        self.backend_as("CUDA")
    }

    /// A device that queues its work on your stream, in order with your own. The per-thread
    /// stream is refused, as threads may share a device.
    pub fn from_cuda(stream: Arc<CudaStream>) -> Result<Self> {
        CudaBackend::on_stream(stream, crate::device::forced()?).map(Self::from_backend)
    }

    /// The stream of a CUDA device.
    pub fn cuda_stream(&self) -> Result<&Arc<CudaStream>> {
        self.cuda()?.stream()
    }

    /// Takes a slice that was allocated on this device's stream as a vector, with no copy.
    ///
    /// Here and in [`Array::with_cuda_mut`], each `bool` must be a byte of 0 or 1.
    pub fn wrap_cuda<T: Element>(&self, slice: CudaSlice<T>) -> Result<Array<T>> {
        let len = slice.len();
        Strided::new(self, self.cuda()?.adopt(slice)?, &[len], T::DTYPE)
            .and_then(AnyArray::of_packed)
            .map(Array::new)
    }
}

impl<T: Element> Array<T> {
    /// Lends the elements, in row-major order, for work that `body` queues on the device's stream.
    /// They are copied only if this is a view that does not have that order from its buffer's start.
    pub fn with_cuda<R>(&self, body: impl FnOnce(CudaView<'_, T>) -> R) -> Result<R> {
        self.device().cuda()?.lend(&self.any.packed()?.buffer, self.len(), body)
    }

    /// As [`with_cuda`](Self::with_cuda), for writing. Memory that another array shares is copied first,
    /// and so are `Complex64`s.
    pub fn with_cuda_mut<R>(&mut self, body: impl FnOnce(CudaViewMut<'_, T>) -> R) -> Result<R> {
        let (device, len) = (self.device().clone(), self.len());
        let cuda = device.cuda()?;
        self.any.with_writable(|array| cuda.lend_mut(array.exclusive()?, len, body))
    }
}
