//! Launches of pivot.cu, triangle.cu and update.cu.

use isobit_core::job::{Factor, PANEL, Substitute};
use isobit_core::{Backend, Buffer, Result};
use isobit_gpu::Kernel;
use isobit_gpu::factor::{self, Steps, Triangle, Update, View};

use super::Operand;
use super::tiling::Tiling;
use crate::CudaBackend;
use crate::codegen::arguments::{Address, arguments};
use crate::runtime::launch::{CLUSTER, Grid, LAUNCHED_EARLY};

/// The words of the `Scratch` of pivot.cu.
const SCRATCH_WORDS: usize = PANEL * PANEL + PANEL;
/// For each multiprocessor, the elements of the right-hand sides that one launch of triangle.cu takes.
/// With more, its blocks wait for their own arithmetic, which update.cu does faster.
const TRIANGLE_ELEMENTS: usize = 24_576;

arguments! {
    struct PivotArguments {
        matrix: Address,
        order: Address,
        panel: Address,
        scratch: Address,
        n: u32,
        first: u32,
    }
}

/// The `View` of triangle.cu.
#[derive(Clone, Copy)]
#[repr(C)]
struct DeviceView {
    data: Address,
    row: i64,
    col: i64,
}

impl DeviceView {
    fn new(buffer: Address, view: View) -> Self {
        Self { data: buffer + 4 * view.offset as u64, row: view.row as i64, col: view.col as i64 }
    }

    fn operand(self, rows: usize) -> Operand {
        let Self { data, row, col } = self;
        Operand {
            data,
            batch_stride: 0,
            row_stride: row as u64,
            col_stride: col as u64,
            rows: rows as u64,
        }
    }
}

arguments! {
    struct TriangleArguments {
        t: DeviceView,
        x: DeviceView,
        tickets: Address,
        progress: Address,
        epoch: u32,
        rows: u32,
        cols: u32,
    }
}

arguments! {
    struct UpdateArguments {
        a: Operand,
        b: Operand,
        c: Address,
        row_stride: u64,
        depth: u32,
        lower: u32,
    }
}

/// The launches of one checked job, whose plan keeps every view inside the job's matrices.
struct Launches<'a> {
    gpu: &'a CudaBackend,
    factors: Address,
    target: Address,
    /// The columns of the target.
    cols: usize,
    /// The buffers of an LU.
    pivoting: Option<PivotArguments>,
    /// The ticket counter of triangle.cu, and then the progress of each strip, once a launch has needed them.
    counters: Option<Buffer>,
    /// The panels that triangle.cu has solved so far, which no progress exceeds.
    epoch: u32,
}

impl<'a> Launches<'a> {
    fn new(gpu: &'a CudaBackend, factors: &Buffer, target: &Buffer, cols: usize) -> Result<Self> {
        let (factors, target) = (gpu.address(factors)?, gpu.address(target)?);
        Ok(Self { gpu, factors, target, cols, pivoting: None, counters: None, epoch: 0 })
    }

    fn solve_tiles(&mut self, step: Triangle, is_cholesky: bool) -> Result<()> {
        const THREADS: u32 = 128;
        let (panels, strips) = (step.rows.div_ceil(PANEL), step.cols.div_ceil(PANEL));
        let blocks_wait = panels > 1 || (is_cholesky && strips > 1);
        if blocks_wait && self.counters.is_none() {
            self.counters = Some(self.gpu.zeros(4 * (1 + self.cols.div_ceil(PANEL)))?);
        }
        let tickets = self.gpu.address_or_null(self.counters.as_ref().filter(|_| blocks_wait))?;
        let arguments = TriangleArguments {
            t: DeviceView::new(self.factors, step.t),
            x: DeviceView::new(self.target, step.x),
            tickets,
            progress: if blocks_wait { tickets + 4 } else { 0 },
            epoch: self.epoch,
            rows: step.rows as u32,
            cols: step.cols as u32,
        };
        self.epoch += panels as u32;
        let kernel = Kernel::new("linalg/triangle", "triangle")
            .with("THREADS", THREADS)
            .with("UNIT", step.unit)
            .with("CHOLESKY", is_cholesky)
            .with(LAUNCHED_EARLY, true);
        // SAFETY: the views are the plan's, and no step has more strips than the target.
        unsafe { self.gpu.launch(&kernel, Grid::new(panels * strips, THREADS), None, &arguments) }
    }
}

impl Steps for Launches<'_> {
    fn elements_per_term(&self) -> usize {
        1 << 14
    }

    fn largest_triangle(&self, cols: usize) -> usize {
        let rows = TRIANGLE_ELEMENTS * self.gpu.hardware.multiprocessors / cols.max(PANEL);
        1 << rows.max(4 * PANEL).ilog2()
    }

    fn pivot(&mut self, first: usize) -> Result<()> {
        const THREADS: u32 = 256;
        let pivoting = self.pivoting.expect("only an LU has pivots");
        let arguments = PivotArguments { first: first as u32, ..pivoting };
        let rows = self.cols - first;
        let moving = PanelShape { threads: THREADS, blocks: 1, rows_each: 1, strip: 1 };
        let pivoting = PanelShape::new(rows, self.gpu.hardware.clusters);
        let tiles = rows.div_ceil(PANEL);
        let launches = [
            (moving, "copy_panel", tiles),
            (pivoting, "pivot_panel", pivoting.blocks as usize),
            (moving, "swap_rows", self.cols / PANEL + 1 + tiles),
        ];
        launches.into_iter().try_for_each(|(shape, entry, blocks)| {
            let grid = Grid::new(blocks, shape.threads);
            // SAFETY: the panel is inside the matrix, and `factor` sized the other buffers for its order.
            unsafe { self.gpu.launch(&shape.kernel(entry), grid, None, &arguments) }
        })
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
        let Update { a, c, rows, cols, .. } = step;
        let b = step.b.transposed();
        let (a_access, b_access) = (Access::new(a, rows), Access::new(b, cols));
        let tiling = Tiling::for_update(&step, self.gpu.hardware.multiprocessors);
        let kernel = tiling
            .kernel("linalg/update", "update")
            .with("A_ALONG_K", a_access.along_k)
            .with("A_RUN", a_access.run)
            .with("A_BACKWARDS", a_access.is_backwards)
            .with("B_ALONG_K", b_access.along_k)
            .with("B_RUN", b_access.run)
            .with("OUT_RUN", if (c.offset | c.row | cols as isize) % 4 == 0 { 4u32 } else { 1 })
            .with("COMPLEX", false)
            .with(LAUNCHED_EARLY, true);
        let arguments = UpdateArguments {
            a: DeviceView::new(self.factors, a).operand(rows),
            b: DeviceView::new(self.target, b).operand(cols),
            c: DeviceView::new(self.target, c).data,
            row_stride: c.row as u64,
            depth: step.depth as u32,
            lower: step.lower.into(),
        };
        let grid = Grid::new(tiling.covering(rows, cols), tiling.threads());
        // SAFETY: the views are the plan's, and `Access` allows only runs that are whole and aligned.
        unsafe { self.gpu.launch(&kernel, grid, None, &arguments) }
    }
}

/// How tile.cuh reads an operand of an update, which has the inner dimension as its columns.
struct Access {
    along_k: bool,
    run: u32,
    is_backwards: bool,
}

impl Access {
    fn new(view: View, rows: usize) -> Self {
        let View { offset, row, col } = view;
        let along_k = col.abs() <= row.abs() && row != 1;
        let in_fours = match (along_k, col) {
            (true, 1) => (offset | row) % 4 == 0,
            (true, -1) => ((offset + 1) | row) % 4 == 0,
            (true, _) => false,
            (false, _) => row == 1 && (offset | col | rows as isize) % 4 == 0,
        };
        Self { along_k, run: if in_fours { 4 } else { 1 }, is_backwards: in_fours && col == -1 }
    }
}

/// The constants of pivot.cu.
#[derive(Clone, Copy)]
struct PanelShape {
    threads: u32,
    blocks: u32,
    rows_each: u32,
    strip: u32,
}

impl PanelShape {
    /// The shape of `pivot_panel` for a panel of `rows` rows.
    fn new(rows: usize, has_clusters: bool) -> Self {
        /// The largest cluster that every GPU with clusters runs.
        const BLOCKS: u32 = 8;
        let rows = rows as u32;
        let blocks = if has_clusters && rows > 512 { BLOCKS } else { 1 };
        let threads = if rows <= 512 * blocks { 256 } else { 512 };
        // A thread has registers for three whole rows. With more rows, it has more places to track too.
        let (rows_each, strip) = match rows.div_ceil(blocks * threads) {
            few @ ..=3 => (few, PANEL as u32),
            many => (many.next_power_of_two(), (64 / many.next_power_of_two()).max(1)),
        };
        Self { threads, blocks, rows_each, strip }
    }

    fn kernel(self, entry: &'static str) -> Kernel {
        Kernel::new("linalg/pivot", entry)
            .with("THREADS", self.threads)
            .with(CLUSTER, self.blocks)
            .with("ROWS_EACH", self.rows_each)
            .with("STRIP", self.strip)
            .with(LAUNCHED_EARLY, true)
    }
}

pub fn factor(gpu: &CudaBackend, job: &Factor, matrix: &mut Buffer) -> Result<Buffer> {
    matrix.must_hold(job.n * job.n, 4)?;
    let (scratch, order) = (gpu.alloc(4 * (SCRATCH_WORDS + PANEL * job.n))?, gpu.alloc(4 * job.n)?);
    let mut launches = Launches::new(gpu, matrix, matrix, job.n)?;
    launches.pivoting = Some(PivotArguments {
        matrix: gpu.address(matrix)?,
        order: gpu.address(&order)?,
        panel: gpu.address(&scratch)? + 4 * SCRATCH_WORDS as u64,
        scratch: gpu.address(&scratch)?,
        n: job.n as u32,
        first: 0,
    });
    factor::factor(job, &mut launches)?;
    Ok(order)
}

pub fn substitute(gpu: &CudaBackend, job: &Substitute<'_>, sides: &mut Buffer) -> Result<()> {
    sides.must_hold(job.n * job.cols, 4)?;
    factor::substitute(job, &mut Launches::new(gpu, job.triangle.buffer, sides, job.cols)?)
}
