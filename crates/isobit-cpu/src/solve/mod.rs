//! Factorisations and triangular solves, one panel at a time as their recipes describe.

mod bands;
mod eliminate;
mod factor;
mod field;
mod group;
mod panel;
mod reflect;
mod small;
mod substitute;

use std::sync::Arc;

use isobit_core::job::{Factor, Reflect, Substitute};
use isobit_core::{Buffer, DType, Result};

use crate::memory::Heap;

pub fn factor(
    heap: &Arc<Heap>,
    job: &Factor,
    batch: usize,
    dtype: DType,
    matrices: &mut Buffer,
) -> Result<Buffer> {
    let run = match dtype {
        DType::F32 => factor::each::<f32>,
        DType::F64 => factor::each::<f64>,
        DType::Complex32 => factor::each::<[f32; 2]>,
        _ => factor::each::<[f64; 2]>,
    };
    run(heap, job, batch, matrices)
}

pub fn substitute(
    job: &Substitute<'_>,
    batch: usize,
    dtype: DType,
    sides: &mut Buffer,
) -> Result<()> {
    let run = match dtype {
        DType::F32 => substitute::each::<f32>,
        DType::F64 => substitute::each::<f64>,
        DType::Complex32 => substitute::each::<[f32; 2]>,
        _ => substitute::each::<[f64; 2]>,
    };
    run(job, batch, sides)
}

pub fn reflect(heap: &Arc<Heap>, job: &Reflect, panels: &mut Buffer) -> Result<Buffer> {
    let run = match job.dtype {
        DType::F32 => reflect::each::<f32>,
        DType::F64 => reflect::each::<f64>,
        DType::Complex32 => reflect::each::<[f32; 2]>,
        _ => reflect::each::<[f64; 2]>,
    };
    run(heap, job, panels)
}
