//! The launches of a Fourier transform. A pass takes several stages.
//!
//! With `rows` as the product of those stages' radices, each `len x inner` block is a matrix of that many rows. The stages
//! combine only the elements of one column, and a block of threads has a tile of columns. It takes them in rounds, in each
//! of which a thread holds a few elements in registers for a few stages. The recipe is fixed, so no choice here can
//! change a result.

use arrayvec::ArrayVec;
use isobit_core::job::{Fourier, Stage, Transformed};
use isobit_core::{DType, Result};

use crate::launcher::{Argument, Launch, Launcher};
use crate::{Element, Kernel};

/// The most elements that a thread holds. A larger radix has a pass and a kernel of its own.
const HELD: usize = 16;
/// Threads run along a column only where fewer than this many columns are neighbours in memory.
const SHORT_RUN: usize = 4;
/// The fewest columns of a tile that does not hold whole lines, so that each row fills a few sectors of memory.
const FEWEST_COLUMNS: usize = 8;
/// The most columns of a tile, and of one with a large radix.
const MOST_COLUMNS: usize = 256;
const MOST_PRIME_COLUMNS: usize = 128;
/// The size of a tile, unless its rows need more, and of one whose threads load along its columns.
const USUAL_BYTES: usize = 16 << 10;
const ALONG_BYTES: usize = 8 << 10;
/// The threads of the kernels that take any radices.
const GENERAL_THREADS: usize = 256;
/// The workgroups that share the tiles which were doubted.
const REDOING_GROUPS: usize = 256;
/// The most instructions of an `fma`, for each word of an element, where it is done in integers.
const FMA_WORK: usize = 100;
/// The bits that a round takes in a kernel's constant.
const ROUND_BITS: u32 = 5;

/// How far a device's float unit can take the stages.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    /// It is exact.
    Full,
    /// It is exact unless a value is tiny. `guarded` then takes the tile again.
    Checked,
    /// Only `guarded` is right.
    None,
}

/// What a device offers a transform.
#[derive(Clone, Copy)]
pub struct Capacity {
    /// The most shared memory for a tile's elements. Padding may take another eighth.
    pub tile_bytes: usize,
    /// Which kernels are right.
    pub trust: Trust,
    /// Whether all threads must take as many rounds of a loop that stands between barriers.
    pub needs_even_rounds: bool,
}

/// How a tile lies in shared memory, and the rounds that it takes.
pub struct Rounds {
    /// The elements that a thread holds in each round. A round of 1 only moves them.
    pub held: ArrayVec<usize, 6>,
}

impl Rounds {
    /// `along` says whether threads load along the columns, and whether they store so.
    fn new(stages: &[Stage], along: [bool; 2]) -> Self {
        let rows = Stage::product(stages);
        let mut held: ArrayVec<usize, 6> =
            Stage::runs(stages, HELD).into_iter().map(Stage::product).collect();
        // Where a column has few threads, they would touch scattered addresses.
        if along[1] && rows / held[held.len() - 1] < SHORT_RUN {
            held.push(1);
        }
        if along[0] && rows / held[0] < SHORT_RUN {
            held.insert(0, 1);
        }
        Self { held }
    }

    /// The constant `ROUNDS`, in which the first is the lowest.
    fn constant(&self) -> u32 {
        self.held.iter().rev().fold(0, |list, &held| list << ROUND_BITS | held as u32)
    }

    /// The rounds that a kernel's constant names.
    pub fn of_constant(list: u32) -> Self {
        let held = |round: u32| (list >> (round * ROUND_BITS)) as usize % (1 << ROUND_BITS);
        Self { held: (0..u32::BITS / ROUND_BITS).map(held).take_while(|&held| held > 0).collect() }
    }

    /// The rows in each part that the first round which computes cuts a column into.
    fn part_rows(&self) -> usize {
        self.held.iter().filter(|&&held| held > 1).skip(1).product()
    }

    /// The distance between two columns. It is odd, as is that between two parts, so that neighbouring threads meet
    /// different banks.
    fn pitch(&self) -> usize {
        let rows: usize = self.held.iter().product();
        (rows / self.part_rows() * (self.part_rows() | 1)) | 1
    }
}

/// The kernel that has the stages written out, and the columns of its tile.
fn unrolled(job: &Fourier<'_>, stages: &[Stage], element: Element, most: usize) -> (Kernel, usize) {
    let (rows, span, inner) = (Stage::product(stages), stages[0].span, job.axis.inner);
    let along = [job.axis.len / rows * inner, span * inner].map(|run| run < SHORT_RUN);
    let rounds = Rounds::new(stages, along);
    let wanted = match along[0] {
        true => ALONG_BYTES / element.bytes() / rows,
        false => (USUAL_BYTES / element.bytes() / rows).max(2 * FEWEST_COLUMNS),
    };
    let room = (most / rows).min((most + most / 8) / rounds.pitch());
    let columns: usize = 1 << wanted.min(room).clamp(1, MOST_COLUMNS).ilog2();
    let most_held = rounds.held.iter().copied().max().unwrap_or(1);
    let threads = (columns * rows / most_held).next_multiple_of(columns.max(32)).min(256);
    let kernel = Kernel::new("signal/rounds", "run_rounds")
        .with("THREADS", threads as u32)
        .with("COLUMNS", columns as u32)
        .with("ROUNDS", rounds.constant())
        .with("PITCH", rounds.pitch() as u32)
        .with("SPAN", span as u32)
        .with("IS_LAST", stages.len() == job.stages.len())
        .with("IS_CONTIGUOUS", inner == 1)
        .with("LOADS_ALONG", along[0])
        .with("STORES_ALONG", along[1]);
    (kernel, columns)
}

/// The stages of the next pass, for a tile of at most `most` elements.
fn next_stages<'a>(job: &Fourier<'a>, most: usize) -> &'a [Stage] {
    let has_whole_lines = job.stages[0].span * job.axis.inner < SHORT_RUN && job.axis.len <= most;
    match job.stages {
        [first, ..] if first.radix > HELD => &job.stages[..1],
        all if has_whole_lines => all,
        all => Stage::runs(all, most / FEWEST_COLUMNS)[0],
    }
}

/// [`Backend::fourier`](isobit_core::Backend::fourier).
pub fn run(gpu: &impl Launcher, job: &Fourier<'_>, capacity: Capacity) -> Result<Transformed> {
    let is_wide = job.part == DType::F64;
    let element = if is_wide { Element::Complex64 } else { Element::Complex32 };
    let most = capacity.tile_bytes / element.bytes();
    let stages = next_stages(job, most);
    let (rows, finish) = (Stage::product(stages), job.finish_after(stages.len()));
    let general = |file, entry, tile: usize| {
        Kernel::new(file, entry).with("THREADS", GENERAL_THREADS as u32).with("TILE", tile as u32)
    };
    let (quick, tile_columns) = if stages[0].radix > HELD {
        let tile = USUAL_BYTES / element.bytes();
        let columns = (tile / (rows + 1)).min(MOST_PRIME_COLUMNS) / 4 * 4;
        (general("signal/prime", "run_prime", tile), columns)
    } else {
        unrolled(job, stages, element, most)
    };
    let columns = job.source.len() / rows;
    let tiles = columns.div_ceil(tile_columns);
    let tiles_each = if capacity.trust == Trust::Checked {
        (tiles / REDOING_GROUPS).clamp(1, GENERAL_THREADS)
    } else {
        1
    };

    let buffers = job.buffer_bytes(stages.len()).map(|bytes| gpu.alloc(bytes));
    let buffers = buffers.collect::<Result<Vec<_>>>()?;
    let doubts = (capacity.trust == Trust::Checked).then(|| gpu.alloc(4 * tiles)).transpose()?;
    let scale = isobit_core::float_mode::with_default(|| {
        if is_wide { finish.scale.to_bits() } else { (finish.scale as f32).to_bits().into() }
    });
    let arguments = [
        ("columns", Argument::Number(columns)),
        ("tile_columns", Argument::Number(tile_columns)),
        ("tiles_each", Argument::Number(tiles_each)),
        ("rows", Argument::Number(rows)),
        ("span", Argument::Number(stages[0].span)),
        ("stride", Argument::Number(job.axis.len / rows * job.axis.inner)),
        ("inner", Argument::Number(job.axis.inner)),
        ("kept", Argument::Number(finish.kept)),
        ("table_start", Argument::Number(stages[0].start)),
        ("scale_low", Argument::Number(scale as u32 as usize)),
        ("scale_high", Argument::Number((scale >> 32) as usize)),
        ("conjugates_input", Argument::Number(job.conjugates.into())),
        ("conjugates_result", Argument::Number(finish.conjugates.into())),
        ("table", Argument::Buffer(Some(job.table))),
        ("out", Argument::Buffer(buffers.first())),
        ("second", Argument::Buffer(buffers.get(1).or(doubts.as_ref()))),
    ];
    let fmas: usize = stages.iter().map(|stage| 2 * stage.radix + 8).sum();
    let launch = |kernel: Kernel, blocks: usize, fma_work: usize| {
        let launch = Launch {
            kernel: kernel.with("ELEMENT", element).with("IS_REAL", finish.is_real),
            source: Some(job.source),
            arguments: &arguments,
            blocks,
            work: Some(
                job.source.len() as u64 * ((fmas + 100) * fma_work * element.words()) as u64,
            ),
        };
        // SAFETY: the job is checked, the buffers have room for what is kept of each line and for a word of each tile,
        // and the tiles fit the kernel's shared memory.
        unsafe { gpu.queue(launch) }
    };
    if capacity.trust != Trust::None {
        launch(quick, tiles, 4)?;
    }
    if capacity.trust != Trust::Full {
        let guarded =
            general("signal/guarded", "run_guarded", most).with("REDOES", doubts.is_some());
        let guarded = guarded.with("EVEN_ROUNDS", capacity.needs_even_rounds);
        launch(guarded, tiles.div_ceil(tiles_each), FMA_WORK)?;
    }
    Ok(Transformed { stages: stages.len(), buffers })
}
