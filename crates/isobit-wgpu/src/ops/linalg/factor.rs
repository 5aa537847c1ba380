//! Dispatches of the shaders that include step.wgsl.

use isobit_core::job::{Factor, FactorAny, PANEL, Substitute, SubstituteAny};
use isobit_core::{Backend, Buffer, Result};
use isobit_gpu::factor::{self, Steps, Triangle, Update, View};
use isobit_gpu::{Element, Kernel, small};

use super::INTEGER_TERM;
use super::stages::Stages;
use crate::WgpuBackend;
use crate::runtime::launch::Launch;

const THREADS: u32 = 256;
/// The rows of a workgroup of `pivot_column`.
const COLUMN_ROWS: usize = 32;
/// The side of a tile of `update`. On an H100, more than 4 x 4 items for each thread are slower.
const UPDATE_SIDE: usize = 64;
/// The largest order of a triangle of `f32`s that one dispatch solves.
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
    fn words(&self, groups: usize, n: usize) -> Vec<u32> {
        let view = |view: View| [view.offset, view.row, view.col, view.batch].map(|n| n as u32);
        let numbers = [
            self.rows,
            self.cols,
            self.first,
            self.flag.into(),
            self.depth,
            groups,
            n,
            notes_each(n),
        ];
        [&view(self.a)[..], &view(self.b), &view(self.c), &numbers.map(|n| n as u32)].concat()
    }
}

/// The words of an LU's notes: a panel's pivot rows, the place of each row, and two bids for each workgroup.
fn notes_each(n: usize) -> usize {
    PANEL + n + 6 * n.div_ceil(COLUMN_ROWS)
}

/// The dispatches of one job.
struct Dispatches<'a> {
    gpu: &'a WgpuBackend,
    element: Element,
    batch: usize,
    /// The order of a matrix.
    n: usize,
    is_lu: bool,
    /// The factors, unless they are in the target; the target; scratch memory; the notes; the row order.
    buffers: [Option<&'a Buffer>; 5],
}

impl Dispatches<'_> {
    /// Runs a kernel that subtracts at most `terms` terms from each element of `step.c`, with `groups` for each matrix.
    fn run(&self, kernel: Kernel, step: &Step, groups: usize, terms: usize) -> Result<()> {
        let kernel = kernel
            .with("ELEMENT", self.element)
            .with("IN_PLACE", self.buffers[0].is_none())
            .with("BATCHED", self.batch > 1)
            .with("OPAQUE", if self.gpu.dx12 { u32::MAX } else { 0 });
        let term_work =
            INTEGER_TERM * self.element.words() * if self.element.is_complex() { 2 } else { 1 };
        Launch::new(&kernel, &[&step.words(groups, self.n)], &self.buffers)
            .costing(self.batch * step.rows * step.cols, terms * term_work)
            .run(self.gpu, self.batch * groups)
    }

    /// An entry point of factor.wgsl.
    fn panel_kernel(&self, entry: &'static str, threads: u32) -> Kernel {
        Kernel::new("linalg/factor", entry).with("THREADS", threads)
    }

    fn run_on_panel(&self, entry: &'static str, step: &Step, groups: usize) -> Result<()> {
        self.run(self.panel_kernel(entry, THREADS), step, groups, PANEL)
    }

    /// Runs an entry point of triangle.wgsl or triangle_any.wgsl.
    fn run_on_squares(&self, entry: &'static str, step: &Step, groups: usize) -> Result<()> {
        let kernel = match self.element {
            Element::F32 => Kernel::new("linalg/triangle", entry)
                .with("PANELS", (LARGEST_TRIANGLE / PANEL) as u32),
            _ => Kernel::new("linalg/triangle_any", entry),
        };
        self.run(kernel.with("THREADS", THREADS), step, groups, self.largest_triangle(step.cols))
    }

    fn pivot_in_one_group(&self, panel: &Step) -> Result<()> {
        /// One workgroup has only a small part of the device to itself.
        const CROWDING: usize = 32;
        let widest = 1 << self.gpu.limits.max_compute_invocations_per_workgroup.min(1024).ilog2();
        let threads =
            if self.gpu.is_software() || panel.rows <= THREADS as usize { THREADS } else { widest };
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
        (if self.is_lu { 1usize << 14 } else { 1 << 12 }).div_ceil(self.batch)
    }

    fn largest_triangle(&self, _cols: usize) -> usize {
        if self.element == Element::F32 { LARGEST_TRIANGLE } else { PANEL }
    }

    fn widest_cholesky(&self, _rows: usize) -> usize {
        PANEL
    }

    fn pivot(&mut self, first: usize) -> Result<()> {
        let (matrix, rows) = (View::row_major(self.n, self.n), self.n - first);
        let c = matrix.from(first, first);
        let panel = Step { c, rows, cols: rows.min(PANEL), first, ..Step::default() };
        let is_short = rows <= SHORT_PANEL;
        self.run_on_panel("copy_panel", &panel, rows.div_ceil(PANEL))?;
        if is_short { self.pivot_in_one_group(&panel) } else { self.pivot_by_columns(&panel) }?;
        let back = Step { flag: true, depth: if is_short { 0 } else { panel.cols }, ..panel };
        self.run_on_panel("copy_panel", &back, rows.div_ceil(PANEL))?;
        self.run_on_panel("swap_rows", &Step { c: matrix, ..panel }, self.n.div_ceil(PANEL))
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
        let step = Step { a, b, c, rows, cols, first: 0, flag: lower, depth };
        if self.element != Element::F32 {
            let stages = Stages::new(self.gpu, self.element, [rows, cols], self.batch, 2);
            let kernel = stages.kernel("linalg/update_any", "update_any", [a, b.transposed()]);
            return self.run(
                kernel.with("CONJUGATE", lower),
                &step,
                stages.covering([rows, cols]),
                depth,
            );
        }
        let tiles = rows.div_ceil(UPDATE_SIDE) * cols.div_ceil(UPDATE_SIDE);
        let kernel = Kernel::new("linalg/update", "update")
            .with("THREADS", THREADS)
            .with("TILE_M", UPDATE_SIDE as u32)
            .with("TILE_N", UPDATE_SIDE as u32)
            .with("ITEMS_M", 4u32)
            .with("ITEMS_N", 4u32);
        self.run(kernel, &step, tiles, depth)
    }
}

fn in_panels(
    gpu: &WgpuBackend,
    job: &Factor,
    element: Element,
    batch: usize,
    matrices: &Buffer,
) -> Result<Buffer> {
    let n = job.n;
    matrices.must_hold(batch * n * n, element.bytes())?;
    let scratch = gpu.alloc(element.bytes() * batch * PANEL * n)?;
    let (notes, order) = (gpu.alloc(4 * batch * notes_each(n))?, gpu.alloc(4 * batch * n)?);
    let buffers = [None, Some(matrices), Some(&scratch), Some(&notes), Some(&order)];
    let mut dispatches = Dispatches { gpu, element, batch, n, is_lu: !job.cholesky, buffers };
    factor::factor(job, &mut dispatches)?;
    if job.cholesky {
        let corners = Step { c: View::row_major(n, n), rows: n, cols: PANEL, ..Step::default() };
        dispatches.run_on_panel("place_corners", &corners, n.div_ceil(PANEL))?;
    }
    Ok(order)
}

fn solve_in_panels(
    gpu: &WgpuBackend,
    job: &Substitute<'_>,
    element: Element,
    batch: usize,
    sides: &Buffer,
) -> Result<()> {
    sides.must_hold(batch * job.n * job.cols, element.bytes())?;
    let buffers = [Some(job.triangle.buffer), Some(sides), None, None, None];
    factor::substitute(
        job,
        &mut Dispatches { gpu, element, batch, n: job.n, is_lu: false, buffers },
    )
}

pub fn factor(gpu: &WgpuBackend, job: &Factor, matrix: &mut Buffer) -> Result<Buffer> {
    in_panels(gpu, job, Element::F32, 1, matrix)
}

pub fn factor_any(gpu: &WgpuBackend, job: &FactorAny, matrices: &mut Buffer) -> Result<Buffer> {
    if job.each.n <= small::LARGEST {
        return small::factor(gpu, job, matrices);
    }
    in_panels(gpu, &job.each, Element::of_float(job.dtype), job.batch, matrices)
}

pub fn substitute(gpu: &WgpuBackend, job: &Substitute<'_>, sides: &mut Buffer) -> Result<()> {
    solve_in_panels(gpu, job, Element::F32, 1, sides)
}

pub fn substitute_any(
    gpu: &WgpuBackend,
    job: &SubstituteAny<'_>,
    sides: &mut Buffer,
) -> Result<()> {
    if job.each.n <= small::LARGEST {
        return small::substitute(gpu, job, sides);
    }
    solve_in_panels(gpu, &job.each, Element::of_float(job.dtype), job.batch, sides)
}
