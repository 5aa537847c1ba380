//! The launches of the exact dot product and running sum of `f64`s. Each thread keeps a sum of its own, in digits.

use isobit_core::job::{Axis, Fold, LongSum, Scan};
use isobit_core::trace::{Traced, Wide, trace};
use isobit_core::{Buffer, Layout, Operand, Result, Source, Width};

use crate::Kernel;
use crate::launcher::{Argument, Launch, Launcher, zeros};

const THREADS: usize = 128;
const WARP: usize = 32;
/// The digits of a sum of `f64`s, and of a sum of their products. Two counts of infinities follow the digits.
const DIGITS: [usize; 2] = [80, 156];
const COUNTS: usize = 2;
/// The elements that a thread of a running sum takes. The most is no power of two, so that threads spread over
/// the memory's channels.
const SPANS: [usize; 2] = [64, 528];
/// An array of up to `SMALL` elements takes as long as one of its threads does, so they take
/// this few. One of up to `MIDDLING` elements takes twice as many.
const SHORT_SPAN: usize = 16;
const SMALL: usize = 1 << 16;
const MIDDLING: usize = 1 << 19;
/// The most blocks that add to one line's totals, and the elements that make a thread of theirs worth starting.
const MOST_BLOCKS: usize = 2000;
const LEAST: usize = 32;
/// The same for threads that add to those totals themselves. With more, they would queue for them.
const MOST_THREADS: usize = 8192;

/// What a device offers.
#[derive(Clone, Copy)]
pub struct Capacity {
    /// The threads that fill it.
    pub threads: usize,
    /// The most elements that one thread should take.
    pub longest_walk: usize,
    /// Whether a sum is kept in `f64`s for as long as they hold it.
    pub has_fast_f64: bool,
}

/// One job's launches.
struct Plan<'a, G> {
    gpu: &'a G,
    job: &'a LongSum<'a>,
    capacity: Capacity,
    /// The parts of a line, and the length of each but the last.
    parts: usize,
    span: usize,
    /// For a running sum by warps, what each keeps of its own lanes.
    within: Option<Buffer>,
}

impl<G: Launcher> Plan<'_, G> {
    /// The words of one sum's digits and counts.
    fn words(&self) -> usize {
        DIGITS[usize::from(self.job.has_products())] + COUNTS
    }

    /// # Safety
    ///
    /// `sums` and `out` must be as long_sum.cu says for `entry`.
    unsafe fn launch(
        &self,
        entry: &'static str,
        blocks: usize,
        sums: Option<&Buffer>,
        out: Option<&Buffer>,
    ) -> Result<()> {
        let Axis { outer, len, inner } = self.job.axis;
        let kernel = Kernel::new("fold/long_sum", entry)
            .with("THREADS", THREADS as u32)
            .with("PRODUCTS", self.job.has_products())
            .with("DIGITS", (self.words() - COUNTS) as u32)
            .with("EXPANDS", self.capacity.has_fast_f64)
            .with("IN_STRIPS", inner == 1 && len >= 8)
            .with("IN_WARPS", self.within.is_some())
            .with("BY_FOURS", inner == 1 && (outer == 1 || len.is_multiple_of(4)));
        let launch = Launch {
            kernel,
            source: Some(self.job.source),
            arguments: &[
                ("len", Argument::Number(len)),
                ("inner", Argument::Number(inner)),
                ("lines", Argument::Number(outer * inner)),
                ("parts", Argument::Number(self.parts)),
                ("span", Argument::Number(self.span)),
                ("sums", Argument::Buffer(sums)),
                ("out", Argument::Buffer(out)),
                ("within", Argument::Buffer(self.within.as_ref())),
            ],
            blocks,
            work: None,
        };
        // SAFETY: the parts cover exactly the source, and the caller vouches for the buffers.
        unsafe { self.gpu.queue(launch) }
    }

    /// The running sums of the signed `words` of this width, as pairs.
    fn scanned(&self, words: &Buffer, width: Width, axis: Axis) -> Result<Buffer> {
        let shape = [axis.lines() * axis.len];
        let extended = |x: &[Wide], _: &[_]| {
            if width == Width::Pair { x[0] } else { Wide::signed(x[0].low) }.words(Width::Pair)
        };
        let (program, _) = trace(vec![Some(width)], Vec::new(), extended)?;
        let operand = Operand { buffer: Some(words), layout: Layout::contiguous(&shape)? };
        let source = &Source::new(&program, &[], &shape, vec![operand], Vec::new())?;
        let finish = &Traced::copy(Width::Pair).program;
        self.gpu.scan(&Scan { source, axis, fold: Fold::Add, finish, width: Width::Pair }.check()?)
    }

    /// As `running_sums`, for long contiguous lines. Only each warp's sum takes part in the scan.
    fn running_sums_by_warps(mut self) -> Result<Buffer> {
        /// The size of the `Lanes` of long_sum.cu.
        const LANES_BYTES: usize = 16;
        self.parts = self.parts.next_multiple_of(WARP);
        let (lines, warps) = (self.job.axis.outer, self.job.axis.outer * self.parts / WARP);
        let blocks = (warps * WARP).div_ceil(THREADS);
        self.within = Some(self.gpu.alloc(warps * (LANES_BYTES + 8 * DIGITS[0] * WARP))?);
        let totals = self.gpu.alloc(8 * self.words() * warps)?;
        // SAFETY: each warp has a pair for each digit and count, and its room within.
        unsafe { self.launch("sum_warps", blocks, Some(&totals), None) }?;
        let axis = Axis { outer: lines, len: warps / lines, inner: self.words() };
        let starts = self.scanned(&totals, Width::Pair, axis)?;
        let out = self.gpu.alloc(8 * self.job.source.len())?;
        // SAFETY: the starts have the size of the totals, and `out` a pair for each element.
        unsafe { self.launch("scan_parts", blocks, Some(&starts), Some(&out)) }?;
        Ok(out)
    }

    /// Each thread sums one part. An integer scan of those sums' digits then gives each part its start.
    fn running_sums(&self) -> Result<Buffer> {
        let Axis { outer, inner, .. } = self.job.axis;
        let threads = outer * self.parts * inner;
        let blocks = threads.div_ceil(THREADS);
        let starts = || {
            let digits = self.gpu.alloc(4 * self.words() * threads)?;
            // SAFETY: there is a word for each digit and count of each thread.
            unsafe { self.launch("sum_parts", blocks, Some(&digits), None) }?;
            let axis = Axis { outer: self.words() * outer, len: self.parts, inner };
            self.scanned(&digits, Width::Word, axis)
        };
        let starts = (self.parts > 1).then(starts).transpose()?;
        let out = self.gpu.alloc(8 * self.job.source.len())?;
        // SAFETY: the starts have a pair for each word of `digits`, and `out` one for each element.
        unsafe { self.launch("scan_parts", blocks, starts.as_ref(), Some(&out)) }?;
        Ok(out)
    }

    /// Each block sums one part, or with `by_threads` each thread. Where a line has several, they add up in memory and a
    /// second launch rounds them. Threads need several.
    fn dots_in_parts(&self, by_threads: bool) -> Result<Buffer> {
        let lines = self.job.axis.lines();
        let totals =
            (self.parts > 1).then(|| zeros(self.gpu, 2 * self.words() * lines)).transpose()?;
        let out = self.gpu.alloc(8 * lines)?;
        assert!(totals.is_some() || !by_threads);
        let (entry, parts_each) =
            if by_threads { ("dot_columns", THREADS) } else { ("dot_parts", 1) };
        // SAFETY: the totals have two words for each digit and count of each line, and `out` a pair for each line.
        unsafe {
            self.launch(
                entry,
                (lines * self.parts).div_ceil(parts_each),
                totals.as_ref(),
                Some(&out),
            )
        }?;
        if totals.is_some() {
            // SAFETY: as above.
            unsafe { self.launch("round_totals", lines, totals.as_ref(), Some(&out)) }?;
        }
        Ok(out)
    }

    /// Each thread sums one line, or with `by_warps` each warp.
    fn whole_dots(&self, by_warps: bool) -> Result<Buffer> {
        let (entry, lanes) = if by_warps { ("dot_warps", WARP) } else { ("dot_lines", 1) };
        let lines = self.job.axis.lines();
        let out = self.gpu.alloc(8 * lines)?;
        // SAFETY: `out` has a pair for each line.
        unsafe { self.launch(entry, (lines * lanes).div_ceil(THREADS), None, Some(&out)) }?;
        Ok(out)
    }
}

/// [`Backend::long_sum`](isobit_core::Backend::long_sum).
pub fn run(gpu: &impl Launcher, job: &LongSum<'_>, capacity: Capacity) -> Result<Buffer> {
    let (len, lines) = (job.axis.len, job.axis.lines());
    let plan =
        |span: usize| Plan { gpu, job, capacity, parts: len.div_ceil(span), span, within: None };
    if !job.has_products() {
        let span = match job.source.len() {
            ..=SMALL if len >= 2 * SPANS[0] => SHORT_SPAN,
            ..=MIDDLING if len >= 2 * SPANS[0] => 2 * SHORT_SPAN,
            elements => (elements / capacity.threads).clamp(SPANS[0], SPANS[1]),
        };
        // A line is cut only into parts that are long enough to repay their digits.
        let parts = (len / span).max(1);
        let plan = plan(len.div_ceil(parts).next_multiple_of(16));
        let suits_warps = capacity.has_fast_f64 && job.axis.inner == 1 && parts >= 4 * WARP;
        return if suits_warps { plan.running_sums_by_warps() } else { plan.running_sums() };
    }
    let is_short = len <= if job.axis.inner == 1 { 512 } else { capacity.longest_walk };
    if len <= 2 * LEAST || (is_short && 8 * lines >= capacity.threads) {
        return plan(len).whole_dots(false);
    }
    let suits_warps = len <= lines.max(LEAST * WARP).min(capacity.longest_walk);
    if capacity.has_fast_f64 && job.axis.inner == 1 && suits_warps {
        return plan(len).whole_dots(true);
    }
    // Long columns that stand side by side are read a row at a time.
    let span = (job.source.len() / (2 * capacity.threads)).clamp(2 * LEAST, capacity.longest_walk);
    if job.axis.inner >= 8 && len >= 16 * span && len <= MOST_THREADS * span {
        return plan(span).dots_in_parts(true);
    }
    let to_fill = (capacity.threads / THREADS / lines).min(len / (LEAST * THREADS));
    let parts = to_fill.max(len.div_ceil(capacity.longest_walk * THREADS)).min(MOST_BLOCKS);
    plan(len.div_ceil(parts).next_multiple_of(4 * THREADS)).dots_in_parts(false)
}
