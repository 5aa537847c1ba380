//! Matrices as kernels are given them.

use isobit_core::job::{Matmul, Matrix};
use isobit_core::{Buffer, Result};
use isobit_gpu::Element;
use isobit_gpu::factor::View;

use crate::CudaBackend;
use crate::codegen::arguments::{Address, arguments};

/// The `Operand` of operand.cuh.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Operand {
    pub data: Address,
    pub batch_stride: i64,
    pub row_stride: i64,
    pub col_stride: i64,
    pub rows: u64,
}

impl Operand {
    /// A view of the buffer at `start`, which has `rows` rows.
    pub fn of_view(start: Address, view: View, rows: usize, element: Element) -> Self {
        Self {
            data: start + (element.bytes() * view.offset as usize) as u64,
            batch_stride: view.batch as i64,
            row_stride: view.row as i64,
            col_stride: view.col as i64,
            rows: rows as u64,
        }
    }

    pub fn new(
        gpu: &CudaBackend,
        matrix: Matrix<'_>,
        rows: usize,
        element: Element,
    ) -> Result<Self> {
        Ok(Self::of_view(gpu.address(matrix.buffer)?, View::of(matrix), rows, element))
    }

    /// Those of a product.
    pub fn both(gpu: &CudaBackend, job: &Matmul<'_>, element: Element) -> Result<[Self; 2]> {
        Ok([
            Self::new(gpu, job.a, job.m, element)?,
            Self::new(gpu, job.b.transposed(), job.n, element)?,
        ])
    }

    /// The stack of this matrix of `f64`s and another, if they have the same strides.
    pub fn above(self, other: Self) -> Option<Self> {
        let batch_stride = other.data.wrapping_sub(self.data) as i64 / size_of::<f64>() as i64;
        let is_alike = (self.row_stride, self.col_stride) == (other.row_stride, other.col_stride);
        is_alike.then_some(Self { batch_stride, ..self })
    }

    /// Whether its first element and all that are these steps away lie at multiples of 16 bytes.
    pub fn is_aligned(&self, step: i64, element: Element) -> bool {
        self.data.is_multiple_of(16)
            && (self.batch_stride | step) * element.bytes() as i64 % 16 == 0
    }
}

arguments! {
    /// Those of matmul.cu and matmul_any.cu.
    pub struct MatmulArguments {
        a: Operand,
        b: Operand,
        out: Address,
        k: u64,
        batches: u64,
        first_block: u64,
        blocks_each: u64,
    }
}

impl MatmulArguments {
    pub fn new(
        gpu: &CudaBackend,
        job: &Matmul<'_>,
        [a, b]: [Operand; 2],
        out: &Buffer,
        first_block: usize,
        blocks_each: usize,
    ) -> Result<Self> {
        Ok(Self {
            a,
            b,
            out: gpu.address(out)?,
            k: job.k as u64,
            batches: job.batch as u64,
            first_block: first_block as u64,
            blocks_each: blocks_each as u64,
        })
    }
}
