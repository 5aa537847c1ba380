//! The launches that take Householder's reflections inside panels.
//!
//! A block has one chunk of a panel's rows. Step `s` applies reflection `s - 1`, and sums the chunk's terms of the dots
//! for reflection `s`. A panel of one chunk takes all steps in one launch, and a taller one a launch for each.

use std::ops::Range;

use isobit_core::job::Reflect;
use isobit_core::{Buffer, Result};

use crate::launcher::{Argument, Launch, Launcher};
use crate::{Element, Kernel};

/// The most instructions that a step spends on each word of an element, where its arithmetic is done in integers.
const STEP_WORK: usize = 800;

/// Sums in the notes, of which each column has `count`.
#[derive(Clone, Copy)]
struct Sums {
    start: usize,
    count: usize,
}

struct Plan<'a, G> {
    gpu: &'a G,
    job: &'a Reflect,
    element: Element,
    panels: &'a Buffer,
    notes: &'a Buffer,
    squares: &'a Buffer,
}

impl<G: Launcher> Plan<'_, G> {
    /// A block runs for each sum of a column that it makes. `heads` are where the last row of the dots is read and noted.
    ///
    /// # Safety
    ///
    /// The notes must have room for the sums, and for an element of each column at both `heads`.
    unsafe fn launch(
        &self,
        entry: &'static str,
        steps: Range<usize>,
        [from, to]: [Sums; 2],
        heads: [usize; 2],
    ) -> Result<()> {
        let Reflect { batch, width, rows, .. } = *self.job;
        let threads = Reflect::LANES * if width <= 8 { 2 } else { 8 };
        let launch = Launch {
            kernel: Kernel::new("linalg/reflect", entry)
                .with("THREADS", threads as u32)
                .with("ELEMENT", self.element)
                .with("NEGLIGIBLE", Reflect::negligible(self.job.dtype).unsigned_abs())
                .with("LAUNCHED_EARLY", true),
            source: None,
            arguments: &[
                ("width", Argument::Number(width)),
                ("rows", Argument::Number(rows)),
                ("first_step", Argument::Number(steps.start)),
                ("end_step", Argument::Number(steps.end)),
                ("sums_from", Argument::Number(from.start)),
                ("count_from", Argument::Number(from.count)),
                ("sums_to", Argument::Number(to.start)),
                ("count_to", Argument::Number(to.count)),
                ("heads_from", Argument::Number(heads[0])),
                ("heads_to", Argument::Number(heads[1])),
                ("panels", Argument::Buffer(Some(self.panels))),
                ("notes", Argument::Buffer(Some(self.notes))),
                ("squares", Argument::Buffer(Some(self.squares))),
            ],
            blocks: batch * to.count,
            work: Some(
                (batch * width * rows * steps.len()) as u64
                    * (STEP_WORK * self.element.words()) as u64,
            ),
        };
        // SAFETY: the panels and the squares have room for the batch, and the caller vouches for the notes.
        unsafe { self.gpu.queue(launch) }
    }
}

/// [`Backend::reflect`](isobit_core::Backend::reflect).
pub fn run(gpu: &impl Launcher, job: &Reflect, panels: &Buffer) -> Result<Buffer> {
    let (element, columns) = (Element::of_float(job.dtype), job.batch * job.width);
    panels.must_hold(columns * job.rows, element.bytes())?;
    // The notes have the heads of even and of odd steps, the sums of their chunks, and then any further levels of sums.
    let chunks = job.rows.div_ceil(Reflect::CHUNK);
    let of_step = |step: usize| Sums { start: (2 + step % 2 * chunks) * columns, count: chunks };
    let after = |level: &Sums| {
        let start = level.start + level.count * columns;
        (level.count > Reflect::CHUNK)
            .then_some(Sums { start, count: level.count.div_ceil(Reflect::CHUNK) })
    };
    let levels = Vec::from_iter(std::iter::successors(after(&of_step(1)), after));
    let last = levels.last().copied().unwrap_or(of_step(1));
    let notes = &gpu.alloc(element.bytes() * (last.start + last.count * columns))?;
    let squares = gpu.alloc(element.bytes() * columns)?;
    let plan = Plan { gpu, job, element, panels, notes, squares: &squares };

    if chunks == 1 {
        // SAFETY: the notes were sized for these sums and heads.
        unsafe { plan.launch("reflect_panels", 0..job.width + 1, [of_step(0); 2], [0; 2]) }?;
        return Ok(squares);
    }
    let mut sums = of_step(1);
    for step in 0..=job.width {
        let heads = [step + 1, step].map(|step| step % 2 * columns);
        // SAFETY: as above.
        unsafe { plan.launch("reflect_panels", step..step + 1, [sums, of_step(step)], heads) }?;
        sums = of_step(step);
        for &level in levels.iter().filter(|_| step < job.width) {
            // SAFETY: as above.
            unsafe { plan.launch("add_chunks", step..step + 1, [sums, level], heads) }?;
            sums = level;
        }
    }
    Ok(squares)
}
