//! An array whose type is a run-time value. Operations are written once on this, and
//! [`Array`](crate::Array) only adds the type.

use std::sync::Arc;

use isobit_core::trace::Wide;
use isobit_core::{Buffer, DType, Error, Layout, Result};

use crate::Device;
use crate::lazy::{Lazy, Operands};

#[derive(Clone)]
pub struct Raw {
    pub device: Device,
    pub buffer: Arc<Buffer>,
    pub layout: Layout,
    pub dtype: DType,
}

/// Axis `axis` of `rank`, where a negative one counts from the end.
pub fn resolve_axis(axis: isize, rank: usize) -> Result<usize> {
    let resolved = if axis < 0 { rank.checked_add_signed(axis) } else { Some(axis as usize) };
    resolved.filter(|&resolved| resolved < rank).ok_or(Error::AxisOutOfRange { axis, rank })
}

pub fn mismatch(op: &'static str, left: &[usize], right: &[usize]) -> Error {
    Error::ShapeMismatch { op, left: left.to_vec(), right: right.to_vec() }
}

/// The shape that both broadcast to.
pub fn broadcast(op: &'static str, left: &[usize], right: &[usize]) -> Result<Vec<usize>> {
    let (long, short) = if left.len() >= right.len() { (left, right) } else { (right, left) };
    let mut shape = long.to_vec();
    for (len, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        match (*len, other) {
            (1, _) => *len = other,
            (_, 1) => {}
            _ if *len == other => {}
            _ => return Err(mismatch(op, left, right)),
        }
    }
    Ok(shape)
}

/// Fails unless indices below `len` fit `index`.
pub fn must_index(len: usize, index: DType) -> Result<()> {
    let limit = if index == DType::U32 { u32::MAX.into() } else { u64::MAX };
    Error::limit(
        "the length to index with u32",
        len,
        limit,
        "use pieces, or an `_as::<u64>` form where there is one",
    )
}

impl Raw {
    /// A row-major array on the whole of `buffer`.
    pub fn new(device: &Device, buffer: Buffer, shape: &[usize], dtype: DType) -> Result<Self> {
        let layout = Layout::contiguous(shape)?;
        buffer.must_hold(layout.len(), dtype.width().bytes())?;
        Ok(Self { device: device.clone(), buffer: Arc::new(buffer), layout, dtype })
    }

    /// An array with any contents.
    pub fn alloc(device: &Device, shape: &[usize], dtype: DType) -> Result<Self> {
        let len = Layout::contiguous(shape)?.len();
        let buffer = device.run("alloc", len, |on| on.alloc(len * dtype.width().bytes()))?;
        Self::new(device, buffer, shape, dtype)
    }

    pub fn upload(device: &Device, bytes: &[u8], dtype: DType) -> Result<Self> {
        let len = bytes.len() / dtype.width().bytes();
        Self::new(device, device.run("upload", len, |on| on.upload(bytes))?, &[len], dtype)
    }

    pub fn full(device: &Device, shape: &[usize], dtype: DType, bits: u64) -> Result<Self> {
        let value = |_: &[Wide], _: &[_]| Wide::param(bits, dtype.width());
        Operands::over(device, shape).flat_index()?.compute(dtype, value)?.store()
    }

    /// Fills `out`, which has room for exactly the elements, in row-major order.
    pub fn download(&self, out: &mut [u8]) -> Result<()> {
        if out.is_empty() {
            return Ok(());
        }
        let dense = if self.layout.is_contiguous() { self.clone() } else { self.copy()? };
        let offset = dense.layout.offset() * self.dtype.width().bytes();
        self.device.run("download", self.len(), |on| on.download(&dense.buffer, offset, out))
    }

    /// The bits of the element with row-major index `index`.
    pub fn read(&self, index: usize) -> Result<u64> {
        let mut bytes = [0; 8];
        let one = self.with_axes([], self.layout.position(index))?;
        one.download(&mut bytes[..self.dtype.width().bytes()])?;
        Ok(u64::from_le_bytes(bytes))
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

    pub fn lazy(&self) -> Result<Lazy> {
        Operands::of(self)?.compute(self.dtype, |x, _| x[0])
    }

    /// Applies `body` to each element.
    pub fn map(&self, dtype: DType, body: impl FnOnce(Wide) -> Wide) -> Result<Self> {
        Operands::of(self)?.compute(dtype, |x, _| body(x[0]))?.store()
    }

    /// The elements in a new row-major buffer.
    pub fn copy(&self) -> Result<Self> {
        self.lazy()?.store()
    }

    /// The elements row-major from the start of a buffer, copied only if they are not.
    pub fn packed(&self) -> Result<Self> {
        let packed = self.layout.is_contiguous() && self.layout.offset() == 0;
        if packed { self.with_layout(Layout::contiguous(self.shape())?) } else { self.copy() }
    }

    /// The buffer, for writing. No other array may share it.
    pub fn exclusive(&mut self) -> Result<&mut Buffer> {
        let shared = || Error::InvalidArgument("the array's memory is shared".into());
        Arc::get_mut(&mut self.buffer).ok_or_else(shared)
    }

    /// Copies the elements unless each has a place of its own that no other array sees.
    pub fn unshare(&mut self) -> Result<()> {
        let repeats = self.layout.axes().any(|(len, stride)| len > 1 && stride == 0);
        if repeats || Arc::get_mut(&mut self.buffer).is_none() {
            *self = self.copy()?;
        }
        Ok(())
    }

    fn with_layout(&self, layout: Layout) -> Result<Self> {
        Ok(Self { layout, ..self.clone() })
    }

    /// Another view of the same buffer.
    pub fn with_axes(
        &self,
        axes: impl IntoIterator<Item = (usize, isize)>,
        offset: usize,
    ) -> Result<Self> {
        self.with_layout(Layout::strided(axes, offset)?)
    }

    /// A view whose list of lengths and strides `edit` has changed.
    pub fn edit_axes(&self, edit: impl FnOnce(&mut Vec<(usize, isize)>)) -> Result<Self> {
        let mut axes: Vec<_> = self.layout.axes().collect();
        edit(&mut axes);
        self.with_axes(axes, self.layout.offset())
    }

    pub fn broadcast_to(&self, shape: &[usize]) -> Result<Self> {
        self.with_layout(self.layout.broadcast_to(shape)?)
    }

    pub fn move_axis(&self, from: usize, to: usize) -> Result<Self> {
        self.edit_axes(|axes| {
            let moved = axes.remove(from);
            axes.insert(to, moved);
        })
    }

    pub fn insert_axis(&self, axis: usize) -> Result<Self> {
        self.edit_axes(|axes| axes.insert(axis, (1, 0)))
    }

    /// `len` places of an axis from `start` on, all of which exist.
    pub fn narrow(&self, axis: usize, start: usize, len: usize) -> Result<Self> {
        let mut axes: Vec<_> = self.layout.axes().collect();
        let skipped = if len == 0 { 0 } else { start as isize * axes[axis].1 };
        axes[axis].0 = len;
        self.with_axes(axes, self.layout.offset().wrapping_add_signed(skipped))
    }

    /// A view where strides can express the new shape, else a copy.
    pub fn reshape(&self, shape: &[usize]) -> Result<Self> {
        let target = Layout::contiguous(shape)?;
        if target.len() != self.len() {
            return Err(mismatch("reshape", self.shape(), shape));
        }
        if self.layout.is_contiguous() || self.len() == 0 {
            return self.with_axes(target.axes(), self.layout.offset());
        }
        match self.strides_for(shape) {
            Some(strides) => {
                self.with_axes(shape.iter().copied().zip(strides), self.layout.offset())
            }
            None => self.copy()?.with_layout(target),
        }
    }

    /// Cuts each new axis, innermost first, from a run of old axes that walk as one.
    pub fn strides_for(&self, shape: &[usize]) -> Option<Vec<isize>> {
        let mut old = self.layout.axes().rev().filter(|&(len, _)| len != 1);
        let (mut left, mut stride) = (1usize, 1);
        let mut strides = vec![0; shape.len()];
        for (slot, &len) in strides.iter_mut().zip(shape).rev() {
            while !left.is_multiple_of(len) {
                let (next_len, next_stride) = old.next()?;
                if left == 1 {
                    stride = next_stride;
                } else if next_stride != stride * left as isize {
                    return None;
                }
                left *= next_len;
            }
            *slot = stride;
            (left, stride) = (left / len, stride * len as isize);
        }
        Some(strides)
    }

    pub fn flatten(&self) -> Result<Self> {
        self.reshape(&[self.len()])
    }

    /// The same bytes, which must be packed, as another type and shape.
    pub fn reinterpret(&self, dtype: DType, shape: &[usize]) -> Result<Self> {
        Ok(Self { dtype, ..self.with_layout(Layout::contiguous(shape)?)? })
    }
}
