//! The sequence of launches that factors a matrix or solves a triangular system.

use isobit_core::Result;
use isobit_core::job::{Factor, PANEL, Substitute};

/// A strided matrix in a buffer. Strides may be negative.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct View {
    /// The position of the first element.
    pub offset: isize,
    /// The step from one row to the next.
    pub row: isize,
    /// The step from one column to the next.
    pub col: isize,
}

impl View {
    fn row_major(cols: usize) -> Self {
        Self { offset: 0, row: cols as isize, col: 1 }
    }

    fn from(self, row: usize, col: usize) -> Self {
        Self { offset: self.offset + row as isize * self.row + col as isize * self.col, ..self }
    }

    fn transposed(self) -> Self {
        Self { row: self.col, col: self.row, ..self }
    }

    fn upside_down(self, rows: usize) -> Self {
        Self { row: -self.row, ..self.from(rows - 1, 0) }
    }
}

/// One launch. The kernel files say what each entry point does with these fields.
#[derive(Clone, Copy, Debug, Default)]
pub struct Step {
    /// The entry point.
    pub entry: &'static str,
    /// The number of blocks.
    pub blocks: usize,
    /// A view of the factors.
    pub a: View,
    /// A view of the target that is read.
    pub b: View,
    /// A view of the target that is written.
    pub c: View,
    /// The rows of `c`.
    pub rows: usize,
    /// The columns of `c`.
    pub cols: usize,
    /// The panel's first row.
    pub first: usize,
    /// The entry point's switch.
    pub flag: bool,
}

impl Step {
    /// The fields that a shader reads, in its order.
    pub fn arguments(&self) -> [isize; 16] {
        let Self { a, b, c, .. } = self;
        let [rows, cols, first] = [self.rows, self.cols, self.first].map(|n| n as isize);
        let flag = self.flag.into();
        [
            a.offset, a.row, a.col, 0, b.offset, b.row, b.col, 0, c.offset, c.row, c.col, 0, rows,
            cols, first, flag,
        ]
    }

    /// Solves the lower triangle `t` into the `rows x cols` matrix `x`.
    fn triangle(t: View, x: View, rows: usize, cols: usize, unit: bool) -> Self {
        let blocks = cols.div_ceil(TRIANGLE_COLS);
        Self { entry: "triangle", blocks, a: t, c: x, rows, cols, flag: unit, ..Self::default() }
    }

    /// Subtracts `a` times `b` from `c`; with `lower`, tiles above the diagonal are skipped.
    fn update(a: View, b: View, c: View, rows: usize, cols: usize, lower: bool) -> Self {
        let blocks = rows.div_ceil(UPDATE_TILE) * cols.div_ceil(UPDATE_TILE);
        Self { entry: "update", blocks, a, b, c, rows, cols, first: 0, flag: lower }
    }
}

/// Threads in a block of every entry point but `pivot_panel`.
pub const THREADS: u32 = 256;
const TRIANGLE_COLS: usize = 32;
const UPDATE_TILE: usize = 64;

/// Words of scratch memory that a factorisation needs: a panel by columns, then its pivot rows.
pub fn scratch_words(job: &Factor) -> usize {
    PANEL * (job.n + 1)
}

/// Passes the launches of a factorisation to `launch`, in order.
pub fn factor(job: &Factor, mut launch: impl FnMut(&Step) -> Result<()>) -> Result<()> {
    let (n, matrix) = (job.n, View::row_major(job.n));
    for first in (0..n).step_by(PANEL) {
        let end = n.min(first + PANEL);
        let (width, rest, corner) = (end - first, n - end, matrix.from(first, first));
        let panel = Step { c: corner, rows: n - first, cols: width, first, ..Step::default() };
        let (below, right) = (matrix.from(end, first), matrix.from(first, end));
        if job.cholesky {
            launch(&Step { entry: "root_corner", blocks: 1, ..panel })?;
        } else {
            let blocks = panel.rows.div_ceil(PANEL);
            launch(&Step { entry: "copy_panel", blocks, ..panel })?;
            launch(&Step { entry: "pivot_panel", blocks: 1, ..panel })?;
            launch(&Step { entry: "copy_panel", blocks, flag: true, ..panel })?;
            launch(&Step {
                entry: "swap_rows",
                blocks: (n + 1).div_ceil(PANEL),
                c: matrix,
                ..panel
            })?;
        }
        if rest > 0 {
            let u = if job.cholesky { below.transposed() } else { right };
            launch(&Step::triangle(corner, u, width, rest, !job.cholesky))?;
            launch(&Step::update(below, u, matrix.from(end, end), rest, rest, job.cholesky))?;
        }
    }
    Ok(())
}

/// Passes the launches of a triangular solve to `launch`, in order.
pub fn substitute(job: &Substitute<'_>, mut launch: impl FnMut(&Step) -> Result<()>) -> Result<()> {
    let Substitute { triangle, n, cols, upper, unit } = *job;
    let [offset, row, col] =
        [triangle.offset, triangle.row_stride, triangle.col_stride].map(|n| n as isize);
    let (mut t, mut x) = (View { offset, row, col }, View::row_major(cols));
    if upper {
        (t, x) = (t.upside_down(n).transposed().upside_down(n).transposed(), x.upside_down(n));
    }
    for first in (0..n).step_by(PANEL) {
        let end = n.min(first + PANEL);
        launch(&Step::triangle(t.from(first, first), x.from(first, 0), end - first, cols, unit))?;
        if end < n {
            launch(&Step::update(
                t.from(end, first),
                x.from(first, 0),
                x.from(end, 0),
                n - end,
                cols,
                false,
            ))?;
        }
    }
    Ok(())
}
