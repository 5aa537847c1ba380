//! The steps of factorisations and triangular solves, and the launches of triangle.cu.

use isobit_core::job::{Factor, FactorAny, PANEL, Substitute, SubstituteAny};
use isobit_core::{Backend, Buffer, Result};
use isobit_gpu::factor::{self, Steps, Triangle, Update, View};
use isobit_gpu::{Element, Kernel, small};

use super::pivot::Pivoting;
use super::update::update;
use crate::CudaBackend;
use crate::codegen::arguments::{Address, arguments};
use crate::runtime::launch::{Grid, LAUNCHED_EARLY};

/// For each multiprocessor, the real elements of the right-hand sides that one launch of triangle.cu takes.
/// With more, its blocks wait for their own arithmetic, which an update does faster.
const TRIANGLE_ELEMENTS: usize = 24_576;

/// The `View` of triangle.cu.
#[derive(Clone, Copy)]
#[repr(C)]
struct DeviceView {
    data: Address,
    batch: i64,
    row: i64,
    col: i64,
}

arguments! {
    struct TriangleArguments {
        t: DeviceView,
        x: DeviceView,
        counters: Address,
        counters_each: u32,
        epoch: u32,
        rows: u32,
        cols: u32,
    }
}

/// The launches of one checked job, whose plan keeps every view inside the job's matrices.
struct Launches<'a> {
    gpu: &'a CudaBackend,
    element: Element,
    batch: usize,
    factors: Address,
    target: Address,
    /// The columns of the target.
    cols: usize,
    pivoting: Option<Pivoting>,
    /// Those of triangle.cu, once a launch has needed them.
    counters: Option<Buffer>,
    /// The panels that triangle.cu has solved so far, which no progress exceeds.
    epoch: u32,
}

impl<'a> Launches<'a> {
    fn new(
        gpu: &'a CudaBackend,
        element: Element,
        batch: usize,
        [factors, target]: [Address; 2],
        cols: usize,
    ) -> Self {
        Self {
            gpu,
            element,
            batch,
            factors,
            target,
            cols,
            pivoting: None,
            counters: None,
            epoch: 0,
        }
    }

    fn on_device(&self, start: Address, view: View) -> DeviceView {
        let [batch, row, col] = [view.batch, view.row, view.col].map(|step| step as i64);
        DeviceView {
            data: start + (self.element.bytes() * view.offset as usize) as u64,
            batch,
            row,
            col,
        }
    }

    fn solve_tiles(&mut self, step: Triangle, is_cholesky: bool) -> Result<()> {
        const THREADS: u32 = 128;
        let (panels, strips) = (step.rows.div_ceil(PANEL), step.cols.div_ceil(PANEL));
        let blocks_wait = panels > 1 || (is_cholesky && strips > 1);
        let counters_each = 1 + self.cols.div_ceil(PANEL);
        if blocks_wait && self.counters.is_none() {
            self.counters = Some(self.gpu.zeros(4 * self.batch * counters_each)?);
        }
        let arguments = TriangleArguments {
            t: self.on_device(self.factors, step.t),
            x: self.on_device(self.target, step.x),
            counters: self.gpu.address_or_null(self.counters.as_ref().filter(|_| blocks_wait))?,
            counters_each: counters_each as u32,
            epoch: self.epoch,
            rows: step.rows as u32,
            cols: step.cols as u32,
        };
        self.epoch += panels as u32;
        let kernel = Kernel::new("linalg/triangle", "triangle")
            .with("THREADS", THREADS)
            .with("ELEMENT", self.element)
            .with("UNIT", step.unit)
            .with("CHOLESKY", is_cholesky)
            .with(LAUNCHED_EARLY, true);
        let tiles = if is_cholesky || self.element == Element::Complex64 { 3 } else { 4 };
        let shared_bytes = (tiles * PANEL * (PANEL * self.element.bytes() + 16)) as u32;
        let grid =
            Grid { blocks: panels * strips, batch: self.batch, threads: THREADS, shared_bytes };
        // SAFETY: the views are the plan's, and no step has more strips than the target.
        unsafe { self.gpu.launch(&kernel, grid, None, &arguments) }
    }
}

impl Steps for Launches<'_> {
    fn elements_per_term(&self) -> usize {
        (1usize << 14).div_ceil(self.batch)
    }

    fn largest_triangle(&self, cols: usize) -> usize {
        let in_row = self.batch * cols.max(PANEL) * if self.element.is_complex() { 4 } else { 1 };
        let rows = TRIANGLE_ELEMENTS * self.gpu.hardware.multiprocessors / in_row;
        1 << rows.max(4 * PANEL).ilog2()
    }

    fn pivot(&mut self, first: usize) -> Result<()> {
        // SAFETY: the job's buffers outlive its launches, and the plan's panels lie inside them.
        unsafe { self.pivoting.as_ref().expect("only an LU has pivots").factor(self.gpu, first) }
    }

    fn cholesky(&mut self, corner: View, rows: usize, cols: usize) -> Result<()> {
        let step =
            Triangle { t: corner, x: corner.transposed(), rows: cols, cols: rows, unit: false };
        self.solve_tiles(step, true)
    }

    fn triangle(&mut self, step: Triangle) -> Result<()> {
        self.solve_tiles(step, false)
    }

    fn update(&mut self, step: Update) -> Result<()> {
        // SAFETY: the views are the plan's.
        unsafe { update(self.gpu, &step, self.element, self.batch, [self.factors, self.target]) }
    }
}

/// The first matrix and the number of matrices of each part of a batch that one grid holds.
fn parts(batch: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..batch)
        .step_by(Grid::LARGEST_BATCH)
        .map(move |first| (first, Grid::LARGEST_BATCH.min(batch - first)))
}

fn in_panels(
    gpu: &CudaBackend,
    job: &Factor,
    element: Element,
    batch: usize,
    matrices: &Buffer,
) -> Result<Buffer> {
    let n = job.n;
    matrices.must_hold(batch * n * n, element.bytes())?;
    let orders = gpu.alloc(4 * batch * n)?;
    for (first, count) in parts(batch) {
        let start = gpu.address(matrices)? + (first * n * n * element.bytes()) as u64;
        let order = gpu.address(&orders)? + (4 * first * n) as u64;
        let mut launches = Launches::new(gpu, element, count, [start; 2], n);
        if !job.cholesky {
            launches.pivoting = Some(Pivoting::new(gpu, element, [count, n], start, order)?);
        }
        factor::factor(job, &mut launches)?;
    }
    Ok(orders)
}

fn solve_in_panels(
    gpu: &CudaBackend,
    job: &Substitute<'_>,
    element: Element,
    batch: usize,
    sides: &Buffer,
) -> Result<()> {
    sides.must_hold(batch * job.n * job.cols, element.bytes())?;
    for (first, count) in parts(batch) {
        let start = |buffer, step: usize| {
            gpu.address(buffer).map(|start| start + (first * step * element.bytes()) as u64)
        };
        let starts = [
            start(job.triangle.buffer, job.triangle.batch_stride)?,
            start(sides, job.n * job.cols)?,
        ];
        factor::substitute(job, &mut Launches::new(gpu, element, count, starts, job.cols))?;
    }
    Ok(())
}

pub fn factor(gpu: &CudaBackend, job: &Factor, matrix: &mut Buffer) -> Result<Buffer> {
    in_panels(gpu, job, Element::F32, 1, matrix)
}

pub fn factor_any(gpu: &CudaBackend, job: &FactorAny, matrices: &mut Buffer) -> Result<Buffer> {
    if job.each.n <= small::LARGEST {
        return small::factor(gpu, job, matrices);
    }
    in_panels(gpu, &job.each, Element::of_float(job.dtype), job.batch, matrices)
}

pub fn substitute(gpu: &CudaBackend, job: &Substitute<'_>, sides: &mut Buffer) -> Result<()> {
    solve_in_panels(gpu, job, Element::F32, 1, sides)
}

pub fn substitute_any(
    gpu: &CudaBackend,
    job: &SubstituteAny<'_>,
    sides: &mut Buffer,
) -> Result<()> {
    if job.each.n <= small::LARGEST {
        return small::substitute(gpu, job, sides);
    }
    solve_in_panels(gpu, &job.each, Element::of_float(job.dtype), job.batch, sides)
}
