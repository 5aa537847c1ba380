//! The choice of tile for stages.cuh. No choice here can change a result.

use isobit_core::job::{MATMUL_BLOCK, Matmul};
use isobit_gpu::factor::Update;
use isobit_gpu::product::PARTIAL_BYTES;
use isobit_gpu::{Element, Kernel};

use super::operand::Operand;
use crate::runtime::driver::Hardware;
use crate::runtime::launch::Grid;

/// The sizes of stages.cuh, and the time of one term beside that in the other shapes of its list.
#[derive(Clone, Copy)]
struct Shape {
    tile: [usize; 2],
    warp: [usize; 2],
    depth: usize,
    stages: usize,
    resident: usize,
    slowness: f64,
}

const fn shape(
    tile: [usize; 2],
    warp: [usize; 2],
    ring: [usize; 2],
    resident: usize,
    slowness: f64,
) -> Shape {
    Shape { tile, warp, depth: ring[0], stages: ring[1], resident, slowness }
}

/// Each list ends with this, which fits every GPU.
const SMALLEST: Shape = shape([32, 32], [16, 16], [16, 3], 4, 1.6);
const DOUBLES: &[Shape] = &[
    shape([128, 128], [64, 32], [16, 3], 1, 1.0),
    shape([128, 64], [64, 32], [16, 3], 2, 1.05),
    shape([64, 64], [32, 32], [16, 3], 3, 1.15),
    SMALLEST,
];
const WIDENED: &[Shape] = &[
    shape([128, 128], [64, 32], [16, 4], 1, 1.0),
    shape([128, 64], [64, 32], [16, 4], 2, 1.03),
    shape([64, 64], [32, 32], [32, 3], 3, 1.08),
    SMALLEST,
];
const BYTES: &[Shape] = &[
    shape([256, 128], [64, 64], [32, 3], 1, 1.0),
    shape([128, 128], [64, 64], [32, 3], 2, 1.06),
    shape([64, 64], [32, 32], [32, 3], 3, 1.8),
    Shape { slowness: 3.5, ..SMALLEST },
];
/// These run without tensor cores.
const PLAIN_WORDS: &[Shape] = &[
    shape([128, 128], [64, 32], [16, 2], 2, 1.0),
    shape([64, 64], [32, 32], [16, 2], 4, 1.2),
    SMALLEST,
];
const PLAIN_PAIRS: &[Shape] = &[shape([64, 64], [32, 32], [8, 3], 3, 1.0), SMALLEST];
/// A lane of these has two sets of sums.
const UPDATES: &[Shape] = &[shape([64, 64], [32, 32], [16, 3], 2, 1.0), SMALLEST];
const COMPLEX_UPDATES: &[Shape] = &[shape([32, 32], [16, 16], [8, 3], 3, 1.0)];
const REFINING: &[Shape] =
    &[shape([64, 64], [32, 32], [16, 4], 2, 1.0), Shape { resident: 3, ..SMALLEST }];

/// The terms that one multiprocessor adds in the time that adding up blocks takes: to start, and for each of their sums.
const ADDING: [f64; 2] = [1e6, 1.0];

/// Up to this many terms, the chains of a tile take less time than its other work does.
const SHORT_CHAIN: usize = 256;

/// How a kernel reads one operand.
#[derive(Clone, Copy)]
struct Access {
    along_k: bool,
    run: usize,
}

/// The constants of stages.cuh.
#[derive(Clone, Copy)]
pub struct Ring {
    element: Element,
    on_cores: bool,
    is_async: bool,
    shape: Shape,
    accesses: [Access; 2],
    /// The rows and the columns of a result.
    sides: [usize; 2],
    /// The shared memory after the ring, in which matmul_any.cu keeps totals between blocks.
    kept_bytes: usize,
}

impl Ring {
    /// The smallest tiles, on the tensor cores if `on_cores`.
    pub fn new(
        hardware: &Hardware,
        element: Element,
        on_cores: bool,
        operands: [Operand; 2],
        k: usize,
    ) -> Self {
        let access = |operand: Operand| {
            // The tensor cores take words only along the inner dimension.
            let along_k = (on_cores && element.bytes() == 4)
                || (operand.col_stride.abs() <= operand.row_stride.abs()
                    && operand.row_stride != 1)
                || operand.col_stride == 1;
            let [step, other, len] = if along_k {
                [operand.col_stride, operand.row_stride, k as i64]
            } else {
                [operand.row_stride, operand.col_stride, operand.rows as i64]
            };
            let is_aligned = step == 1 && operand.is_aligned(other | len, element);
            Access { along_k, run: if is_aligned { 16 / element.bytes() } else { 1 } }
        };
        Self {
            element,
            on_cores,
            is_async: hardware.ampere,
            shape: SMALLEST,
            accesses: operands.map(access),
            sides: operands.map(|operand| operand.rows as usize),
            kept_bytes: 0,
        }
    }

    fn shapes_of_product(&self) -> &'static [Shape] {
        match (self.on_cores, self.element) {
            (true, Element::F64) => DOUBLES,
            (true, Element::F32InF64) => WIDENED,
            (true, _) => BYTES,
            (false, element) if element.sum().bytes() == 4 => PLAIN_WORDS,
            (false, _) => PLAIN_PAIRS,
        }
    }

    /// The tiles of so many results, in which each takes one chain of `depth` terms.
    pub fn for_whole_chains(self, hardware: &Hardware, results: usize, depth: usize) -> Self {
        let shapes = self.shapes_of_product();
        // With short chains, a block mostly loads and stores. Others must then use the multiprocessor meanwhile.
        let first = if depth <= SHORT_CHAIN { shapes.len() - 2 } else { 0 };
        self.soonest(hardware, &shapes[first..], results).0
    }

    /// The tiles of a product, and whether the blocks of its inner dimension run side by side.
    pub fn for_product(self, hardware: &Hardware, job: &Matmul<'_>) -> (Self, bool) {
        let shapes = self.shapes_of_product();
        let (blocks, len) = (job.k.div_ceil(MATMUL_BLOCK), job.batch * job.m * job.n);
        let (whole, terms) = self.soonest(hardware, shapes, job.batch);
        let (split, split_terms) = self.soonest(hardware, shapes, job.batch.saturating_mul(blocks));
        let adding = ADDING[0] + ADDING[1] * len as f64 * blocks as f64;
        let splits = split_terms * MATMUL_BLOCK as f64 + adding < terms * job.k as f64
            && 2 * len * self.element.sum().bytes() <= PARTIAL_BYTES;
        (if splits { split } else { whole.keeping_totals(hardware, blocks) }, splits)
    }

    /// This with as many quarters of its totals in shared memory as fit, if it has a multiprocessor to itself.
    fn keeping_totals(self, hardware: &Hardware, blocks: usize) -> Self {
        if blocks == 1 || !self.element.is_float() || self.shape.resident > 1 {
            return self;
        }
        let quarter = self.shape.tile[0] * self.shape.tile[1] * self.element.sum().bytes() / 4;
        let quarters = ((hardware.shared_bytes - self.shared_bytes()) / quarter).min(4);
        Self { kept_bytes: quarters * quarter, ..self }
    }

    /// The tiles of an update of `batch` matrices.
    pub fn for_update(self, hardware: &Hardware, step: &Update, batch: usize) -> Self {
        let shapes = if self.element == Element::Complex64 { COMPLEX_UPDATES } else { UPDATES };
        self.soonest(hardware, shapes, if step.lower { batch.div_ceil(2) } else { batch }).0
    }

    /// The tiles of `refine`.
    pub fn for_refining(self, hardware: &Hardware, batch: usize) -> Self {
        self.soonest(hardware, REFINING, batch).0
    }

    /// The shape in which the busiest multiprocessor ends first, and its time for each column of the inner dimension.
    fn soonest(self, hardware: &Hardware, shapes: &[Shape], results: usize) -> (Self, f64) {
        let timed = |ring: Self| {
            let turns = ring.tiles().saturating_mul(results).div_ceil(hardware.multiprocessors);
            (
                ring,
                turns as f64
                    * (ring.shape.tile[0] * ring.shape.tile[1]) as f64
                    * ring.shape.slowness,
            )
        };
        let rings = shapes.iter().map(|&shape| Self { shape, ..self });
        let fitting = rings.filter(|ring| ring.shared_bytes() <= hardware.shared_bytes);
        fitting.map(timed).min_by(|a, b| a.1.total_cmp(&b.1)).expect("the smallest fits")
    }

    fn tiles(&self) -> usize {
        self.sides[0].div_ceil(self.shape.tile[0]) * self.sides[1].div_ceil(self.shape.tile[1])
    }

    fn shared_bytes(&self) -> usize {
        let (Shape { tile, depth, stages, .. }, bytes) = (self.shape, self.element.bytes());
        let padding = if self.on_cores { 4 } else { 16 / bytes };
        let slice = |side: usize| match self.accesses[side].along_k {
            true => tile[side] * (depth + padding),
            false => depth * (tile[side] + padding),
        };
        stages * (slice(0) + slice(1)) * bytes + self.kept_bytes
    }

    /// An entry point that includes stages.cuh.
    pub fn kernel(&self, file: &'static str, entry: &'static str) -> Kernel {
        let (Shape { tile, warp, depth, stages, resident, .. }, [a, b]) =
            (self.shape, self.accesses);
        let sizes = [
            ("TILE_M", tile[0]),
            ("TILE_N", tile[1]),
            ("WARP_M", warp[0]),
            ("WARP_N", warp[1]),
            ("DEPTH", depth),
            ("STAGES", stages),
            ("RESIDENT", resident),
            ("SHARED_BYTES", self.shared_bytes()),
            ("A_RUN", a.run),
            ("B_RUN", b.run),
        ];
        let mut kernel = Kernel::new(file, entry)
            .with("ELEMENT", self.element)
            .with("TENSOR", self.on_cores)
            .with("ASYNC", self.is_async)
            .with("A_ALONG_K", a.along_k)
            .with("B_ALONG_K", b.along_k);
        kernel.constants.extend(sizes.map(|(name, size)| (name, size as u32)));
        kernel
    }

    /// The grid that covers this many results.
    pub fn grid(&self, results: usize) -> Grid {
        let Shape { tile, warp, .. } = self.shape;
        let threads = 32 * (tile[0] / warp[0]) * (tile[1] / warp[1]);
        Grid {
            shared_bytes: self.shared_bytes() as u32,
            ..Grid::new(self.tiles() * results, threads as u32)
        }
    }
}
