//! Elements in a buffer.

use std::sync::Arc;

use isobit_core::job::Stored;
use isobit_core::{Buffer, DType, Error, Layout, Result};

use super::shape::{Rearrange, resolve_axis};
use crate::device::Device;

/// A view of a buffer, whose type is a run-time value.
#[derive(Clone)]
pub struct Strided {
    pub device: Device,
    pub buffer: Arc<Buffer>,
    pub layout: Layout,
    pub dtype: DType,
}

impl Strided {
    /// A row-major array on the whole of `buffer`.
    pub fn new(device: &Device, buffer: Buffer, shape: &[usize], dtype: DType) -> Result<Self> {
        let layout = Layout::contiguous(shape)?;
        buffer.must_hold(layout.len(), dtype.bytes())?;
        Ok(Self { device: device.clone(), buffer: Arc::new(buffer), layout, dtype })
    }

    /// An array with any contents.
    pub fn alloc(device: &Device, shape: &[usize], dtype: DType) -> Result<Self> {
        let len = Layout::contiguous(shape)?.len();
        let buffer = device.run("alloc", len, |on| on.alloc(len * dtype.bytes()))?;
        Self::new(device, buffer, shape, dtype)
    }

    pub fn upload(device: &Device, bytes: &[u8], dtype: DType) -> Result<Self> {
        let len = bytes.len() / dtype.bytes();
        Self::new(device, device.run("upload", len, |on| on.upload(bytes))?, &[len], dtype)
    }

    pub fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    pub fn rank(&self) -> usize {
        self.shape().len()
    }

    pub fn len(&self) -> usize {
        self.layout.len()
    }

    pub fn axis(&self, axis: isize) -> Result<usize> {
        resolve_axis(axis, self.rank())
    }

    pub fn must_have_rank(&self, op: &str, rank: usize) -> Result<()> {
        if self.rank() == rank {
            return Ok(());
        }
        let shape = self.shape();
        Err(Error::InvalidArgument(format!(
            "{op} needs an array of rank {rank}, not shape {shape:?}"
        )))
    }

    pub fn as_stored(&self) -> Stored<'_> {
        Stored { buffer: &self.buffer, layout: &self.layout, dtype: self.dtype }
    }

    /// The buffer, for writing. No other array or library may share it.
    pub fn exclusive(&mut self) -> Result<&mut Buffer> {
        let shared = || Error::InvalidArgument("the array's memory is shared".into());
        Arc::get_mut(&mut self.buffer).filter(|buffer| !buffer.is_borrowed()).ok_or_else(shared)
    }

    /// Whether each element has a place of its own that no other array or library sees.
    pub fn is_exclusive(&mut self) -> bool {
        let repeats = self.layout.axes().any(|(len, stride)| len > 1 && stride == 0);
        !repeats && !self.buffer.is_borrowed() && Arc::get_mut(&mut self.buffer).is_some()
    }

    /// Whether it is exclusive, and fills half of its memory or more. A new buffer lets go of the rest.
    pub fn is_worth_overwriting(&mut self) -> bool {
        self.is_exclusive() && 2 * self.len() * self.dtype.bytes() >= self.buffer.bytes()
    }

    pub fn with_layout(&self, layout: Layout) -> Result<Self> {
        Ok(Self {
            device: self.device.clone(),
            buffer: self.buffer.clone(),
            layout,
            dtype: self.dtype,
        })
    }

    /// Another view of the same buffer.
    pub fn with_axes(
        &self,
        axes: impl IntoIterator<Item = (usize, isize)>,
        offset: usize,
    ) -> Result<Self> {
        self.with_layout(Layout::strided(axes, offset)?)
    }

    /// The same bytes, which must be packed, as another type and shape.
    pub fn reinterpret(&self, dtype: DType, shape: &[usize]) -> Result<Self> {
        Ok(Self { dtype, ..self.with_layout(Layout::contiguous(shape)?)? })
    }
}

impl Rearrange for Strided {
    fn rearranged(&self, change: &dyn Fn(&Layout) -> Result<Layout>) -> Result<Self> {
        self.with_layout(change(&self.layout)?)
    }
}
