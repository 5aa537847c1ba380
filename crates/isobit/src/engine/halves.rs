//! Elements of two bytes. A program computes each as a word, and only a map stores it at its own size.

use isobit_core::job::{MapMany, Output};
use isobit_core::{Buffer, DType, Layout, Result, Size};

use super::lazy::Lazy;
use super::operands::Operands;
use super::shape::Rearrange;
use super::strided::Strided;
use crate::device::Device;

/// The place among a buffer's bytes of byte 0 or 1 of each element of `layout`.
pub fn byte_of_each(layout: &Layout, byte: usize) -> Result<Layout> {
    Layout::strided(
        layout.axes().map(|(len, stride)| (len, 2 * stride)),
        2 * layout.offset() + byte,
    )
}

impl Lazy {
    /// Stores elements of two bytes in one pass, if that is their size and the backend does so.
    pub(super) fn store_halves(&self) -> Result<Option<Strided>> {
        let device = self.device();
        if self.dtype.size() != Size::Half || !device.backend().has_halves() {
            return Ok(None);
        }
        let (source, outputs) = (self.source()?, Output::in_turn([Size::Half]));
        let job = MapMany::new(&source, &outputs)?;
        let buffers = device.run("map_many", self.len(), |on| on.map_many(&job))?;
        buffers
            .map(|mut all| Strided::new(device, all.remove(0), self.shape(), self.dtype))
            .transpose()
    }
}

impl Strided {
    /// As [`new`](Self::new), for results that a backend has stored at the type's [width](DType::width).
    pub fn of_results(
        device: &Device,
        buffer: Buffer,
        shape: &[usize],
        dtype: DType,
    ) -> Result<Self> {
        if dtype.size() != Size::Half {
            return Self::new(device, buffer, shape, dtype);
        }
        let words = Self::new(device, buffer, shape, DType::U32)?.flatten()?;
        if let Some(halves) = (Lazy { dtype, ..words.lazy()? }).store_halves()? {
            return halves.reshape(shape);
        }
        let operands = Operands::over(device, &[words.len(), 2]).input(&words.insert_axis(1)?)?;
        let bytes = operands
            .coordinate(1)?
            .compute(DType::U8, |x, _| (x[0].low >> (x[1].low << 3) & 0xFF).into())?;
        bytes.store()?.reinterpret(dtype, shape)
    }
}
