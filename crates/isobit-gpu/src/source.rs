//! What a source's layout means for the choice of kernel.

use isobit_core::{Buffer, Source, Width};

use crate::Kernel;

/// Whether every operand is contiguous and starts on a multiple of four elements. Such a source
/// has a kernel of its own, with no index arithmetic.
pub fn is_dense(source: &Source<'_>) -> bool {
    let mut layouts = source.operands().iter().map(|operand| &operand.layout);
    layouts.all(|layout| layout.strides() == [1] && layout.offset().is_multiple_of(4))
}

/// An entry point that reads `source`.
pub fn reading(file: &'static str, entry: &'static str, source: &Source<'_>) -> Kernel {
    with_source(Kernel::new(file, entry), source)
}

/// `kernel` with the program of `source`, and the constant that says how to read it.
pub fn with_source(kernel: Kernel, source: &Source<'_>) -> Kernel {
    Kernel { program: Some(source.program().clone()), ..kernel.with("DENSE", is_dense(source)) }
}

/// A copy in which `out[b, row, col]` is `input[offset + b * batch_stride + row + col * col_stride]`.
#[derive(Clone, Copy, Debug)]
pub struct Transpose<'a> {
    /// The input.
    pub buffer: &'a Buffer,
    /// The position of its first element.
    pub offset: usize,
    /// The number of matrices, rows and columns of the result.
    pub shape: [usize; 3],
    /// The input's step from one matrix to the next.
    pub batch_stride: isize,
    /// The input's step from one column of the result to the next.
    pub col_stride: isize,
}

impl<'a> Transpose<'a> {
    /// Recognises a map that only transposes matrices large enough to fill tiles.
    pub fn of(source: &Source<'a>, width: Width) -> Option<Self> {
        let (buffer, layout) = source.as_copy(width)?;
        let (shape, batch_stride, col_stride) = match (layout.shape(), layout.strides()) {
            (&[rows, cols], &[1, col_stride]) => ([1, rows, cols], 0, col_stride),
            (&[batch, rows, cols], &[batch_stride, 1, col_stride]) => {
                ([batch, rows, cols], batch_stride, col_stride)
            }
            _ => return None,
        };
        let worthwhile = shape[1].min(shape[2]) >= 32 && col_stride.unsigned_abs() > 1;
        worthwhile.then_some(Self {
            buffer,
            offset: layout.offset(),
            shape,
            batch_stride,
            col_stride,
        })
    }

    /// The number of square tiles that cover the result.
    pub fn tiles(&self, side: usize) -> usize {
        self.shape[0] * self.shape[1].div_ceil(side) * self.shape[2].div_ceil(side)
    }
}
