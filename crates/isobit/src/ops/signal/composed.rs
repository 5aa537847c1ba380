//! The steps of a transform as maps, for a backend that has no kernel for them. [`Stage`] defines each.

use isobit_core::Result;
use isobit_core::job::{Finish, Stage};
use isobit_core::trace::{Wide, Word};

use super::tables::{complex_of, root, times};
use crate::array::AnyArray;
use crate::engine::{Operands, Rearrange};
use crate::expr::Value;
use crate::ops::create::computed;
use crate::ops::linalg::composed::elimination::{conj, with_term};
use crate::ops::linalg::composed::{by_place, each, in_steps, sides};
use crate::ops::map::look_up;

/// A real or complex float as a complex one, or as the conjugate of that.
pub fn as_complex(x: Value, conjugates: bool) -> Value {
    let z = x.cast(complex_of(x.dtype.part()));
    if conjugates { conj(z) } else { z }
}

/// [`as_complex`] of each element, in a new row-major buffer.
pub fn packed(x: &AnyArray, conjugates: bool) -> Result<AnyArray> {
    each(&[x], complex_of(x.dtype().part()), &|x| as_complex(x[0], conjugates))?.copy()
}

/// The results of the transforms in an `outer x len x inner` block, or of their conjugates.
pub fn finish(lines: &AnyArray, conjugates: bool, finish: Finish) -> Result<AnyArray> {
    let (lines, part) = (lines.narrow(1, 0, finish.kept)?, lines.dtype().part());
    let conjugates = conjugates != finish.conjugates;
    let scaled = |stored: &[Wide]| {
        let z = as_complex(Value::next(&mut stored.iter().copied(), lines.dtype()), conjugates);
        let result = z.each(|part| part.fma(part.scalar(finish.scale), 0.0));
        if finish.is_real { result.parts()[0] } else { result }
    };
    let [low, high] = [0, 32].map(|shift| (finish.scale.to_bits() >> shift) as u32 as usize);
    let form = [lines.dtype() as usize, conjugates.into(), finish.is_real.into(), low, high];
    let operands = Operands::broadcasting("fft", &[&lines.elements])?.recurring("finish", &form);
    computed(operands, if finish.is_real { part } else { complex_of(part) }, &scaled)?.copy()
}

fn number(value: usize) -> Word {
    Word::param(value as u32)
}

/// A stage, and its input as an `outer x groups x radix x span x inner` view. That is also the shape of its results.
struct Butterflies<'a> {
    stage: Stage,
    table: &'a AnyArray,
    input: AnyArray,
}

/// The element of such an array that is in the same butterfly as `place`, and is its number `j`.
fn member(array: &AnyArray, place: &[Wide], j: Word) -> Value {
    look_up(array, &[place[0], place[1], j.into(), place[3], place[4]])
}

impl Butterflies<'_> {
    /// The twiddle of input `j` of the butterfly at `place`. It is of no use for a `j` of 0.
    fn twiddle(&self, place: &[Wide], j: Word) -> Value {
        let (stage, k) = (self.stage, place[3].low);
        let start = |of: fn(&Stage, usize) -> usize| {
            number(of(&stage, 1)) + (j - 1) * number(of(&stage, 2) - of(&stage, 1))
        };
        let fine = root(self.table, start(Stage::fine) + (k & (Stage::FINE as u32 - 1)));
        let coarse = root(self.table, start(Stage::coarse) + (k >> Stage::FINE.ilog2()));
        times(coarse, fine)
    }

    fn of_two(&self) -> Result<AnyArray> {
        by_place(&[&self.input], self.input.dtype(), &|_, place| {
            let [first, second] = [0, 1].map(|j| member(&self.input, place, j.into()));
            let signed = |z: Value| z.except(place[2].low, -z);
            match self.stage.span {
                1 => first + signed(second),
                _ => with_term(first, second, signed(self.twiddle(place, 1.into()))),
            }
        })
    }

    /// The lesser and the greater of `j` and `radix - j`, for the `j` of `place`, and 1 if `j` is the greater.
    fn pair(&self, place: &[Wide]) -> [Word; 3] {
        let j = place[2].low;
        let mirrored = number(self.stage.radix) - j;
        [j.min(mirrored), j.max(mirrored), mirrored.less(j)]
    }

    /// `x[0]` at 0, `s[j]` at `j`, and `d[j]` at `radix - j`.
    fn sums_and_differences(&self) -> Result<AnyArray> {
        let paired = by_place(&[&self.input], self.input.dtype(), &|own, place| {
            let [lesser, greater, is_greater] = self.pair(place);
            let [first, second] = [lesser, greater].map(|j| match self.stage.span {
                1 => member(&self.input, place, j),
                _ => times(member(&self.input, place, j), self.twiddle(place, j)),
            });
            (first + second.except(is_greater, -second)).except(lesser.is_zero(), own[0])
        });
        paired?.copy()
    }

    /// The chain from term `first` on: of `even` at `m`, and of `odd` at `radix - m`.
    fn chains(&self, paired: &AnyArray, first: usize) -> Result<AnyArray> {
        let Stage { radix, start, .. } = self.stage;
        let starts = by_place(&[&paired.narrow(2, 0, 1)?, paired], paired.dtype(), &|x, place| {
            x[0].except(self.pair(place)[2] | number(first - 1), x[0].zero())
        })?;
        in_steps(starts, Stage::CHAIN.min(radix / 2 + 1 - first), &|chain, place, term| {
            let [m, _, is_odd] = self.pair(place);
            let (j, radix) = (number(first) + term.low, number(radix));
            let power = j * m - j * m / radix * radix;
            let [cosine, sine] = root(self.table, number(start) + power).parts();
            let factor = cosine.except(is_odd, sine);
            let terms = member(paired, place, is_odd.select(radix - j, j)).parts();
            let [real, imag] = [0, 1].map(|part| terms[part].fma(factor, chain.parts()[part]));
            Value::complex(real, imag)
        })
    }

    fn of_odd_radix(&self) -> Result<AnyArray> {
        let paired = self.sums_and_differences()?;
        let mut sums = self.chains(&paired, 1)?.copy()?;
        for first in (1..=self.stage.radix / 2).step_by(Stage::CHAIN).skip(1) {
            sums = (&sums + &self.chains(&paired, first)?)?;
        }
        by_place(&[&sums], sums.dtype(), &|own, place| {
            let [lesser, greater, is_greater] = self.pair(place);
            let [real, imag] = member(&sums, place, greater).parts();
            let turned = Value::complex(-imag, real);
            let result = member(&sums, place, lesser) + turned.except(is_greater, -turned);
            result.except(lesser.is_zero(), own[0])
        })
    }
}

/// Takes one stage of the lines of a packed `outer x len x inner` block.
pub fn stage(lines: &AnyArray, stage: Stage, table: &AnyArray) -> Result<AnyArray> {
    let [outer, len, inner] = sides(lines);
    let groups = len / (stage.radix * stage.span);
    let input = lines.reshape([outer, stage.radix, groups, stage.span, inner])?.move_axis(1, 2)?;
    let butterflies = Butterflies { stage, table, input };
    let results = if stage.radix == 2 { butterflies.of_two() } else { butterflies.of_odd_radix() };
    results?.copy()?.reshape([outer, len, inner])
}
