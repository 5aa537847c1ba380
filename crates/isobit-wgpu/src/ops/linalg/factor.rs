//! Dispatches of factor.wgsl, pivot_column.wgsl, triangle.wgsl and update.wgsl.

use isobit_core::job::{Factor, PANEL, Substitute};
use isobit_core::{Backend, Buffer, Result};
use isobit_gpu::Kernel;
use isobit_gpu::factor::{self, Steps, Triangle, Update, View};

use super::INTEGER_TERM;
use crate::WgpuBackend;
use crate::runtime::launch::Launch;

const THREADS: u32 = 256;
/// The rows of a workgroup of `pivot_column`.
const COLUMN_ROWS: usize = 32;
/// The side of a tile of `update`. On an H100, more than 4 x 4 items for each thread are slower.
const UPDATE_SIDE: usize = 64;
/// The largest order of a triangle that one dispatch solves.
const LARGEST_TRIANGLE: usize = 4 * PANEL;
/// The tallest panel that one workgroup factors.
const SHORT_PANEL: usize = 1024;

/// The `Step` of step.wgsl. The shaders say what each entry point does with its fields.
#[derive(Clone, Copy, Default)]
struct Step {
    a: View,
    b: View,
    c: View,
    rows: usize,
    cols: usize,
    first: usize,
    flag: bool,
    depth: usize,
}

impl Step {
    /// Negative strides wrap around.
    fn words(&self) -> Vec<u32> {
        let view = |view: View| [view.offset, view.row, view.col, 0].map(|n| n as u32);
        let numbers = [self.rows, self.cols, self.first, self.flag.into(), self.depth, 0, 0, 0];
        [&view(self.a)[..], &view(self.b), &view(self.c), &numbers.map(|n| n as u32)].concat()
    }
}

/// The dispatches of one job.
struct Dispatches<'a> {
    gpu: &'a WgpuBackend,
    /// The order of the matrix.
    n: usize,
    is_lu: bool,
    /// The factors, unless they are in the target; the target; scratch memory; the row order.
    buffers: [Option<&'a Buffer>; 4],
}

impl Dispatches<'_> {
    /// Runs a kernel that subtracts at most `terms` terms from each element of `step.c`.
    fn run(&self, kernel: Kernel, step: &Step, groups: usize, terms: usize) -> Result<()> {
        let kernel = kernel.with("IN_PLACE", self.buffers[0].is_none());
        Launch::new(&kernel, &[&step.words()], &self.buffers)
            .costing(step.rows * step.cols, terms * INTEGER_TERM)
            .run(self.gpu, groups)
    }

    /// An entry point of factor.wgsl.
    fn panel_kernel(&self, entry: &'static str, threads: u32) -> Kernel {
        let opaque = if self.gpu.dx12 { u32::MAX } else { 0 };
        Kernel::new("linalg/factor", entry).with("THREADS", threads).with("OPAQUE", opaque)
    }

    fn run_on_panel(&self, entry: &'static str, step: &Step, groups: usize) -> Result<()> {
        self.run(self.panel_kernel(entry, THREADS), step, groups, PANEL)
    }

    /// Runs an entry point of triangle.wgsl.
    fn run_on_squares(&self, entry: &'static str, step: &Step, groups: usize) -> Result<()> {
        let kernel = Kernel::new("linalg/triangle", entry)
            .with("THREADS", THREADS)
            .with("PANELS", (LARGEST_TRIANGLE / PANEL) as u32);
        self.run(kernel, step, groups, LARGEST_TRIANGLE)
    }

    fn pivot_in_one_group(&self, panel: &Step) -> Result<()> {
        /// One workgroup has only a small part of the device to itself.
        const CROWDING: usize = 32;
        let widest = 1 << self.gpu.limits.max_compute_invocations_per_workgroup.min(1024).ilog2();
        let threads = if self.gpu.is_software() { THREADS } else { widest };
        self.run(self.panel_kernel("pivot_panel", threads), panel, 1, PANEL * CROWDING)
    }

    fn pivot_by_columns(&self, panel: &Step) -> Result<()> {
        let kernel = Kernel::new("linalg/pivot_column", "pivot_column")
            .with("THREADS", THREADS)
            .with("ROWS", COLUMN_ROWS as u32);
        let groups = panel.rows.div_ceil(COLUMN_ROWS);
        (0..=panel.cols)
            .try_for_each(|depth| self.run(kernel.clone(), &Step { depth, ..*panel }, groups, 1))
    }
}

impl Steps for Dispatches<'_> {
    fn elements_per_term(&self) -> usize {
        // In an LU, a deeper update also needs more dispatches to solve for its rows.
        if self.is_lu { 1 << 14 } else { 1 << 12 }
    }

    fn largest_triangle(&self, _cols: usize) -> usize {
        LARGEST_TRIANGLE
    }

    fn widest_cholesky(&self, _rows: usize) -> usize {
        PANEL
    }

    fn pivot(&mut self, first: usize) -> Result<()> {
        let (matrix, rows) = (View::row_major(self.n), self.n - first);
        let c = matrix.from(first, first);
        let panel = Step { c, rows, cols: rows.min(PANEL), first, ..Step::default() };
        let is_short = rows <= SHORT_PANEL;
        self.run_on_panel("copy_panel", &panel, rows.div_ceil(PANEL))?;
        if is_short { self.pivot_in_one_group(&panel) } else { self.pivot_by_columns(&panel) }?;
        let back = Step { flag: true, depth: if is_short { 0 } else { panel.cols }, ..panel };
        self.run_on_panel("copy_panel", &back, rows.div_ceil(PANEL))?;
        self.run_on_panel("swap_rows", &Step { c: matrix, ..panel }, self.n / PANEL + 1)
    }

    fn cholesky(&mut self, corner: View, rows: usize, cols: usize) -> Result<()> {
        let step = Step { c: corner, rows, cols, first: self.n - rows, ..Step::default() };
        self.run_on_squares("cholesky", &step, (rows - cols).div_ceil(PANEL).max(1))
    }

    fn triangle(&mut self, step: Triangle) -> Result<()> {
        let Triangle { t, x, rows, cols, unit } = step;
        let step = Step { a: t, c: x, rows, cols, flag: unit, ..Step::default() };
        self.run_on_squares("triangle", &step, cols.div_ceil(PANEL))
    }

    fn update(&mut self, step: Update) -> Result<()> {
        let Update { a, b, c, rows, cols, depth, lower } = step;
        let tiles = rows.div_ceil(UPDATE_SIDE) * cols.div_ceil(UPDATE_SIDE);
        let kernel = Kernel::new("linalg/update", "update")
            .with("THREADS", THREADS)
            .with("TILE_M", UPDATE_SIDE as u32)
            .with("TILE_N", UPDATE_SIDE as u32)
            .with("ITEMS_M", 4u32)
            .with("ITEMS_N", 4u32);
        self.run(kernel, &Step { a, b, c, rows, cols, first: 0, flag: lower, depth }, tiles, depth)
    }
}

pub fn factor(gpu: &WgpuBackend, job: &Factor, matrix: &mut Buffer) -> Result<Buffer> {
    matrix.must_hold(job.n * job.n, 4)?;
    // Scratch memory holds a panel, its pivot rows, the place of each row, and two bids for each workgroup.
    let words = PANEL * job.n + PANEL + job.n + 4 * job.n.div_ceil(COLUMN_ROWS);
    let (scratch, order) = (gpu.alloc(4 * words)?, gpu.alloc(4 * job.n)?);
    let buffers = [None, Some(&*matrix), Some(&scratch), Some(&order)];
    let mut dispatches = Dispatches { gpu, n: job.n, is_lu: !job.cholesky, buffers };
    factor::factor(job, &mut dispatches)?;
    if job.cholesky {
        let corners =
            Step { c: View::row_major(job.n), rows: job.n, cols: PANEL, ..Step::default() };
        dispatches.run_on_squares("place_corners", &corners, job.n.div_ceil(PANEL))?;
    }
    Ok(order)
}

pub fn substitute(gpu: &WgpuBackend, job: &Substitute<'_>, sides: &mut Buffer) -> Result<()> {
    sides.must_hold(job.n * job.cols, 4)?;
    let buffers = [Some(job.triangle.buffer), Some(&*sides), None, None];
    factor::substitute(job, &mut Dispatches { gpu, n: job.n, is_lu: false, buffers })
}
