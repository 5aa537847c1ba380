//! Launches of pivot.cu.

use isobit_core::job::PANEL;
use isobit_core::{Backend, Buffer, Result};
use isobit_gpu::{Element, Kernel};

use crate::CudaBackend;
use crate::codegen::arguments::{Address, arguments};
use crate::runtime::launch::{CLUSTER, Grid, LAUNCHED_EARLY};

/// The largest cluster that every GPU with clusters runs.
const CLUSTER_BLOCKS: usize = 8;

arguments! {
    struct PivotArguments {
        matrices: Address,
        orders: Address,
        panels: Address,
        scratches: Address,
        n: u32,
        first: u32,
    }
}

/// The constants of pivot.cu.
#[derive(Clone, Copy)]
struct PanelShape {
    threads: usize,
    blocks: usize,
    rows_each: usize,
    strip: usize,
}

impl PanelShape {
    /// The shape of `pivot_panel` for a panel of `rows` rows, whose elements have this many words.
    fn new(rows: usize, words: usize, has_clusters: bool) -> Self {
        let blocks = if has_clusters && rows > 512 { CLUSTER_BLOCKS } else { 1 };
        let threads = if rows <= 512 * blocks { 256 } else { 512 };
        // A warp sends a row of the strip in one message, which bounds its words.
        let widest = PANEL.min(64 / words);
        // A thread of the larger block has registers for 96 words. With more rows, it has more places to track too.
        let (rows_each, strip) = match rows.div_ceil(blocks * threads) {
            few if threads == 256 || few * words <= 3 => (few, widest),
            many => (many.next_power_of_two(), (64 / (words * many.next_power_of_two())).max(1)),
        };
        Self { threads, blocks, rows_each, strip }
    }
}

/// The panels of the LUs of a batch.
pub struct Pivoting {
    element: Element,
    batch: usize,
    arguments: PivotArguments,
    _scratch: Buffer,
}

impl Pivoting {
    /// `orders` has `n` words for each matrix.
    pub fn new(
        gpu: &CudaBackend,
        element: Element,
        [batch, n]: [usize; 2],
        matrices: Address,
        orders: Address,
    ) -> Result<Self> {
        let scratch_bytes = batch * (element.bytes() * PANEL * PANEL + 4 * PANEL);
        let scratch = gpu.alloc(scratch_bytes + batch * element.bytes() * PANEL * n)?;
        let scratches = gpu.address(&scratch)?;
        let panels = scratches + scratch_bytes as u64;
        let arguments =
            PivotArguments { matrices, orders, panels, scratches, n: n as u32, first: 0 };
        Ok(Self { element, batch, arguments, _scratch: scratch })
    }

    /// Factors the panels whose corner is `[first, first]`.
    ///
    /// # Safety
    ///
    /// The matrices and the orders must still be allocated, and `first` must be less than their order.
    pub unsafe fn factor(&self, gpu: &CudaBackend, first: usize) -> Result<()> {
        let arguments = PivotArguments { first: first as u32, ..self.arguments };
        let n = arguments.n as usize;
        let has_clusters = gpu.hardware.clusters
            && self.batch * CLUSTER_BLOCKS <= 2 * gpu.hardware.multiprocessors;
        let moving = PanelShape { threads: 256, blocks: 1, rows_each: 1, strip: 1 };
        let pivoting = PanelShape::new(n - first, self.element.words(), has_clusters);
        let tiles = (n - first).div_ceil(PANEL);
        let launches = [
            (moving, "copy_panel", tiles),
            (pivoting, "pivot_panel", pivoting.blocks),
            (moving, "swap_rows", n.div_ceil(PANEL) + tiles),
        ];
        launches.into_iter().try_for_each(|(shape, entry, blocks)| {
            let kernel = Kernel::new("linalg/pivot", entry)
                .with("THREADS", shape.threads as u32)
                .with("ELEMENT", self.element)
                .with("BATCHED", self.batch > 1)
                .with(CLUSTER, shape.blocks as u32)
                .with("ROWS_EACH", shape.rows_each as u32)
                .with("STRIP", shape.strip as u32)
                .with(LAUNCHED_EARLY, true);
            let grid = Grid { batch: self.batch, ..Grid::new(blocks, shape.threads as u32) };
            // SAFETY: the panels are inside the matrices, and `new` sized the scratch memory for their order.
            unsafe { gpu.launch(&kernel, grid, None, &arguments) }
        })
    }
}
