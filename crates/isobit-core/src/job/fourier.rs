//! The stages of a Fourier transform. A backend may decline them, and they have no stable interface.

use arrayvec::ArrayVec;

use super::{Axis, Checked, require};
use crate::recipe::root_of_unity;
use crate::{Buffer, DType, Result, Source};

/// A list with an item for each prime factor of a length, or fewer.
type Factors<T> = ArrayVec<T, 32>;

/// One stage of Stockham's decimation in time.
///
/// Before it, a line is a row-major `radix x groups x span` block `x`, whose rows are transforms. After it, the line is a
/// `groups x radix x span` block `y`. For each group and each `k` below the span, the `y[j]` are the transform of the
/// `x[j] w(j, k)`, where `w(j, k)` is `exp(-2 pi i j k / (radix span))`.
///
/// Below, `a b + c` on complex numbers is two `fma`s for each part: `a.re` meets `b`, and then `a.im` meets `i b`.
///
/// - The twiddle `w(j, k)` is `coarse fine + 0`, from [the table](Self::table).
/// - With a radix of 2, the results are `x[1] w + x[0]` and `x[1] (-w) + x[0]`.
/// - With an odd one, each `x[j]` but the first becomes `x[j] w + 0`. For `j` from 1 to `radix / 2`, `s[j]` and `d[j]` are
///   the sum and the difference of `x[j]` and `x[radix - j]`. Output `m` sums `s[j] root(j m).re` as `even`, and
///   `d[j] root(j m).im` as `odd`, in `fma` chains of [`CHAIN`](Self::CHAIN) terms that are added in order. The first
///   chain of `even` starts from `x[0]`, and all others from 0. Then `y[m]` is `even + i odd`, and `y[radix - m]` is
///   `even - i odd`, but `y[0]` is `even`.
/// - With a span of 1, nothing is multiplied by a twiddle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stage {
    /// A prime.
    pub radix: usize,
    /// The length of the transforms that it joins.
    pub span: usize,
    /// Where its entries start in the table.
    pub start: usize,
}

impl Stage {
    /// The largest radix.
    pub const LARGEST: usize = 251;
    /// The values of `k` that share a coarse twiddle.
    pub const FINE: usize = 2048;
    /// The terms in a chain.
    pub const CHAIN: usize = 8;

    /// The stages of a length, by falling radix. The span of the first is the product of the prime factors that are too
    /// large to be a radix.
    pub fn all(len: usize) -> Factors<Self> {
        let mut radices = Factors::new();
        let mut rough = len;
        for candidate in 2..=Self::LARGEST {
            while rough > 1 && rough.is_multiple_of(candidate) {
                radices.push(candidate);
                rough /= candidate;
            }
            if rough == 1 {
                break;
            }
        }
        let (mut span, mut start) = (rough, 0);
        let next = |radix: usize| {
            let stage = Self { radix, span, start };
            (span, start) = (span * radix, stage.end());
            stage
        };
        radices.into_iter().rev().map(next).collect()
    }

    /// The table of these stages, in floats of type `part`. Each stage has its `root(j)`, its fine twiddles and then
    /// its coarse ones.
    pub fn table(stages: &[Self], part: DType) -> Vec<[f64; 2]> {
        let mut table = Vec::new();
        for &Self { radix, span, .. } in stages {
            let root = |power: usize| root_of_unity(power as u64, (radix * span) as u64, part);
            table.extend((0..radix).map(|j| root(j * span)));
            for j in 1..radix {
                table.extend((0..span.min(Self::FINE)).map(|k| root(j * k)));
            }
            for j in 1..radix {
                table.extend((0..span).step_by(Self::FINE).map(|k| root(j * k)));
            }
        }
        table
    }

    /// Where the fine twiddles of `j` start. That of `k` is `k % FINE` places on.
    #[inline]
    pub fn fine(&self, j: usize) -> usize {
        self.start + self.radix + (j - 1) * self.span.min(Self::FINE)
    }

    /// Where the coarse twiddles of `j` start. That of `k` is `k / FINE` places on.
    #[inline]
    pub fn coarse(&self, j: usize) -> usize {
        self.fine(self.radix) + (j - 1) * self.span.div_ceil(Self::FINE)
    }

    /// Where the next stage's entries start.
    pub fn end(&self) -> usize {
        self.coarse(self.radix)
    }

    /// Cuts `stages` into as few runs as can be, and then evenly, so that the radices of a run multiply to no more
    /// than `most`. A larger radix is a run alone.
    pub fn runs(stages: &[Self], most: usize) -> Factors<&[Self]> {
        let cut = |limit: usize| {
            let mut runs = Factors::new();
            let mut rest = stages;
            while let [first, later @ ..] = rest {
                let fits = |stage: &Self| stage.span * stage.radix <= first.span * limit;
                let run;
                (run, rest) = rest.split_at(1 + later.partition_point(fits));
                runs.push(run);
            }
            runs
        };
        let fewest = cut(most).len();
        let (mut too_low, mut enough) = (0, most);
        while too_low + 1 < enough {
            let limit = too_low.midpoint(enough);
            if cut(limit).len() == fewest { enough = limit } else { too_low = limit }
        }
        cut(enough)
    }

    /// The product of the radices of a run.
    pub fn product(run: &[Self]) -> usize {
        run.iter().map(|stage| stage.radix).product()
    }
}

/// What is stored after the last stage. Each part is `fma(part, scale, +0)`, so no result shows the sign of a zero.
#[derive(Clone, Copy, Debug)]
pub struct Finish {
    /// A value of the type of the parts.
    pub scale: f64,
    /// Whether the imaginary parts take the negated scale.
    pub conjugates: bool,
    /// How many elements of each line are stored, from its start.
    pub kept: usize,
    /// Whether only the real parts are stored.
    pub is_real: bool,
}

/// Takes one or more of the stages that lines still need. The backend chooses how many.
#[derive(Clone, Copy, Debug)]
pub struct Fourier<'a> {
    /// The elements, whose words are those of the real part and then those of the imaginary one.
    pub source: &'a Source<'a>,
    /// Whether their conjugates are taken.
    pub conjugates: bool,
    /// The lines.
    pub axis: Axis,
    /// `f32` or `f64`.
    pub part: DType,
    /// The last of the stages of the length.
    pub stages: &'a [Stage],
    /// The table of all stages of the length, with the two parts of each entry side by side.
    pub table: &'a Buffer,
    /// It applies if all stages are taken.
    pub finish: Finish,
}

/// What a backend has made of a [`Fourier`].
#[derive(Debug)]
pub struct Transformed {
    /// The number of stages that it took.
    pub stages: usize,
    /// The row-major elements. `Complex64`s have a buffer for each part.
    pub buffers: Vec<Buffer>,
}

impl Fourier<'_> {
    /// The longest line.
    pub const LONGEST: usize = 1 << 31;

    /// Checks the job.
    pub fn check(self) -> Result<Checked<Self>> {
        let Self { source, axis, part, stages, table, finish, .. } = self;
        axis.covers(source)?;
        require(matches!(part, DType::F32 | DType::F64), "the parts must be `f32` or `f64`")?;
        let words = 2 * part.width().words();
        require(source.program().result_words() == words, "an element must have two parts")?;
        require(axis.len <= Self::LONGEST && finish.kept <= axis.len, "the lines are too long")?;
        let are_last = !stages.is_empty() && Stage::all(axis.len).ends_with(stages);
        require(are_last, "the stages must be the last of the length")?;
        table.must_hold(stages[stages.len() - 1].end(), 2 * part.bytes())?;
        Ok(Checked(self))
    }

    /// How the results of the first `taken` stages are stored. Before the last stage that changes no value.
    pub fn finish_after(&self, taken: usize) -> Finish {
        let unchanged =
            Finish { scale: 1.0, conjugates: false, kept: self.axis.len, is_real: false };
        if taken == self.stages.len() { self.finish } else { unchanged }
    }

    /// The size of each buffer that the first `taken` stages fill.
    pub fn buffer_bytes(&self, taken: usize) -> impl Iterator<Item = usize> + use<> {
        let Finish { kept, is_real, .. } = self.finish_after(taken);
        let part_bytes = self.axis.lines() * kept * self.part.bytes();
        match self.part {
            _ if is_real => std::iter::repeat_n(part_bytes, 1),
            DType::F64 => std::iter::repeat_n(part_bytes, 2),
            _ => std::iter::repeat_n(2 * part_bytes, 1),
        }
    }
}
