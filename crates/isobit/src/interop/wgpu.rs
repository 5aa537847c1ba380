//! Sharing a queue and memory with the caller's own wgpu code. See examples/wgpu_interop.rs.

use isobit_wgpu::{WgpuBackend, wgpu};

use crate::engine::Strided;
use crate::{AnyArray, Array, Device, Element, Result};

impl Device {
    fn wgpu(&self) -> Result<&WgpuBackend> {
        self.backend_as("wgpu")
    }

    /// A device that submits its work to your queue. Request the adapter's limits for `device`,
    /// and where they are offered `SHADER_F64`, `SHADER_INT64`, `SUBGROUP` and `SUBGROUP_BARRIER`, which speed up
    /// `sin`, `cos`, `exp`, `log` and sorts.
    pub fn from_wgpu(
        adapter: &wgpu::Adapter,
        device: wgpu::Device,
        queue: wgpu::Queue,
    ) -> Result<Self> {
        WgpuBackend::on_device(adapter, device, queue, crate::device::forced()?)
            .map(Self::from_backend)
    }

    /// The device and queue of a wgpu device.
    pub fn wgpu_device(&self) -> Result<(&wgpu::Device, &wgpu::Queue)> {
        Ok(self.wgpu()?.device())
    }

    /// Takes the first `len` elements of a buffer as a vector, with no copy.
    ///
    /// The buffer must come from this device's `wgpu::Device`, with `STORAGE` and `COPY_SRC` usage
    /// and its size rounded up to a multiple of 32 bytes. From now on, write to it only through
    /// [`Array::with_wgpu_mut`], and do not wrap it again. Each `bool` must be a byte of 0 or 1.
    pub fn wrap_wgpu<T: Element>(&self, buffer: wgpu::Buffer, len: usize) -> Result<Array<T>> {
        let buffer = self.wgpu()?.adopt(buffer, len.saturating_mul(size_of::<T>()))?;
        Strided::new(self, buffer, &[len], T::DTYPE).and_then(AnyArray::of_packed).map(Array::new)
    }
}

impl<T: Element> Array<T> {
    /// Lends a buffer that starts with the elements, in row-major order, for work that `body`
    /// submits. They are copied only if this is a view that does not have that order.
    pub fn with_wgpu<R>(&self, body: impl FnOnce(&wgpu::Buffer) -> R) -> Result<R> {
        self.device().wgpu()?.lend(&self.any.packed()?.buffer).map(body)
    }

    /// As [`with_wgpu`](Self::with_wgpu), for writing. Memory that another array shares is copied first,
    /// and so are `Complex64`s.
    pub fn with_wgpu_mut<R>(&mut self, body: impl FnOnce(&wgpu::Buffer) -> R) -> Result<R> {
        let device = self.device().clone();
        let wgpu = device.wgpu()?;
        self.any.with_writable(|array| wgpu.lend(&array.buffer).map(body))
    }
}
