//! The choice of tile for stages.wgsl. No choice here can change a result.

use isobit_gpu::factor::View;
use isobit_gpu::{Element, Kernel};

use super::INTEGER_TERM;
use crate::WgpuBackend;

/// The workgroups that fill a GPU. wgpu does not say how many processors one has.
pub const FILLING: usize = 256;

/// The constants of stages.wgsl.
pub struct Stages {
    element: Element,
    tile: [usize; 2],
    items: [usize; 2],
    depth: usize,
    /// Whether a term is a few instructions, of which a shader can hold many.
    is_quick: bool,
}

impl Stages {
    /// The tiles of `count` results with these sides. A thread keeps `sets` of sums.
    pub fn new(
        gpu: &WgpuBackend,
        element: Element,
        sides: [usize; 2],
        count: usize,
        sets: usize,
    ) -> Self {
        let is_quick = !gpu.is_software()
            && if element.is_float() { element.uses_f64() && gpu.tiers.exact_f64 } else { true };
        let words = sets * element.sum().words() * if element == Element::U64 { 2 } else { 1 };
        let fills = |tile: [usize; 2]| count.saturating_mul(covering(sides, tile)) >= FILLING;
        let (tile, items, depth) = match sides {
            [_, ..=4] => ([64, 4], [1, 1], 32),
            [..=4, _] => ([4, 64], [1, 1], 32),
            _ if gpu.compiles_slowly() && element.is_float() => ([16, 16], [1, 1], 16),
            [_, ..=16] => ([64, 16], [2, 2], 16),
            [..=16, _] => ([16, 64], [2, 2], 16),
            [(65..), (33..)] if is_quick && words <= 2 && fills([128, 64]) => {
                ([128, 64], [8, 8], 16 / words)
            }
            [(33..), (33..)] if is_quick && words <= 4 && fills([64, 64]) => ([64, 64], [4, 4], 16),
            _ => ([32, 32], [2, 2], 16),
        };
        let depth = depth.min(256 / element.sum().bytes());
        Self { element, tile, items, depth, is_quick }
    }

    /// The tiles of one result with these sides.
    pub fn covering(&self, sides: [usize; 2]) -> usize {
        covering(sides, self.tile)
    }

    /// The most work of one term.
    pub fn term_work(&self) -> usize {
        let parts = if self.element.is_complex() { 4 } else { 1 };
        let is_plain = self.is_quick || !self.element.is_float();
        // Many GPUs take 64 times as long over an `f64` as over an `f32`.
        parts * self.element.sum().words() * if is_plain { 32 } else { INTEGER_TERM }
    }

    /// An entry point that includes stages.wgsl. Both operands have the inner dimension as their columns.
    pub fn kernel(&self, file: &'static str, entry: &'static str, operands: [View; 2]) -> Kernel {
        let Self { element, tile, items, depth, .. } = *self;
        let [a, b] = operands.map(|view| view.col.abs() <= view.row.abs() || view.col == 1);
        let sizes = [
            ("THREADS", tile[0] * tile[1] / (items[0] * items[1])),
            ("TILE_M", tile[0]),
            ("TILE_N", tile[1]),
            ("ITEMS_M", items[0]),
            ("ITEMS_N", items[1]),
            ("RUN", (16 / element.sum().bytes()).min(items[0]).min(items[1])),
            ("DEPTH", depth),
        ];
        let mut kernel = Kernel::new(file, entry)
            .with("UNROLL", self.is_quick)
            .with("A_ALONG_K", a)
            .with("B_ALONG_K", b);
        kernel.constants.extend(sizes.map(|(name, size)| (name, size as u32)));
        kernel
    }
}

fn covering(sides: [usize; 2], tile: [usize; 2]) -> usize {
    sides[0].div_ceil(tile[0]) * sides[1].div_ceil(tile[1])
}
