//! The arithmetic of stages, on a tile whose lanes are independent. [`Stage`] defines each step.
//!
//! A stage works in place. It cuts the tile into a block for each transform so far, and each block into `radix` parts.

use isobit_core::job::Stage;
use pulp::Simd;

use super::lanes::{Lanes, MOST_LANES, Unit};
use crate::scalar::Real;

/// The stages of a pass.
pub struct Butterflies<'a, T> {
    stages: &'a [Stage],
    table: &'a [[T; 2]],
    /// For each block of each stage in turn, what it adds to the `k` of a column.
    offsets: Vec<usize>,
    rows_of_results: Vec<usize>,
}

/// One stage of one block.
#[derive(Clone, Copy)]
struct Block<'a, T: Real, S: Simd> {
    unit: Unit<T, S>,
    stage: Stage,
    table: &'a [[T; 2]],
    /// The `k` of each lane is that of its column plus the offset.
    columns: &'a [usize],
    offset: usize,
    are_equal: bool,
    ascend_by_one: bool,
}

impl<T: Real, S: Simd> Block<'_, T, S> {
    /// The entry at `place(k)` for each lane's `k`.
    #[inline(always)]
    fn entries(&self, place: impl Fn(usize) -> usize) -> Lanes<T, S> {
        let (lanes, simd) = (T::lanes::<S>(), self.unit.simd);
        let first = place(self.columns[0] + self.offset);
        let last = place(self.columns[lanes - 1] + self.offset);
        if self.are_equal || (self.ascend_by_one && first == last) {
            return [self.table[first][0].splat(simd), self.table[first][1].splat(simd)];
        }
        let [mut real, mut imag] = [[T::ZERO; MOST_LANES]; 2];
        if self.ascend_by_one && last == first + lanes - 1 {
            for (lane, entry) in self.table[first..][..lanes].iter().enumerate() {
                [real[lane], imag[lane]] = *entry;
            }
        } else {
            for (lane, k) in self.columns[..lanes].iter().enumerate() {
                [real[lane], imag[lane]] = self.table[place(k + self.offset)];
            }
        }
        [T::load(simd, &real[..lanes]), T::load(simd, &imag[..lanes])]
    }

    /// The twiddles of input `j`, and their opposites.
    #[inline(always)]
    fn twiddles(&self, j: usize) -> [Lanes<T, S>; 2] {
        let Self { unit, stage, .. } = *self;
        let mut twiddles = self.entries(|k| stage.fine(j) + k % Stage::FINE);
        if stage.span > Stage::FINE {
            let coarse = self.entries(|k| stage.coarse(j) + k / Stage::FINE);
            twiddles = unit.multiply_add(coarse, [twiddles, unit.opposite(twiddles)], unit.zero);
        }
        [twiddles, unit.opposite(twiddles)]
    }

    #[inline(always)]
    fn of_two(&self, rows: &mut [Lanes<T, S>]) {
        let unit = self.unit;
        let (firsts, seconds) = rows.split_at_mut(rows.len() / 2);
        if self.stage.span == 1 {
            for (a, b) in firsts.iter_mut().zip(seconds) {
                [*a, *b] = [unit.sum(*a, *b), unit.difference(*a, *b)];
            }
            return;
        }
        let [plus, minus] = self.twiddles(1);
        for (a, b) in firsts.iter_mut().zip(seconds) {
            [*a, *b] = [
                unit.multiply_add(*b, [plus, minus], *a),
                unit.multiply_add(*b, [minus, plus], *a),
            ];
        }
    }

    /// The sums `even` and `odd` of output `m`. `pairs` has `s[j]` and `d[j]` for each `j` from 1.
    #[inline(always)]
    fn even_and_odd(
        &self,
        first: Lanes<T, S>,
        pairs: &[[Lanes<T, S>; 2]],
        m: usize,
    ) -> [Lanes<T, S>; 2] {
        let (unit, radix) = (self.unit, self.stage.radix);
        let (mut sums, mut chains, mut power) = ([unit.zero; 2], [first, unit.zero], 0);
        for (number, terms) in pairs.chunks(Stage::CHAIN).enumerate() {
            for &[sum, difference] in terms {
                power = if power + m < radix { power + m } else { power + m - radix };
                let [cosine, sine] = self.table[self.stage.start + power];
                chains[0] = unit.add_times(sum, cosine.splat(unit.simd), chains[0]);
                chains[1] = unit.add_times(difference, sine.splat(unit.simd), chains[1]);
            }
            if number > 0 {
                chains = [unit.sum(sums[0], chains[0]), unit.sum(sums[1], chains[1])];
            }
            (sums, chains) = (chains, [unit.zero; 2]);
        }
        sums
    }

    #[inline(always)]
    fn of_odd_radix(&self, rows: &mut [Lanes<T, S>], spare: &mut [Lanes<T, S>]) {
        let (unit, radix) = (self.unit, self.stage.radix);
        let apart = rows.len() / radix;
        if self.stage.span > 1 {
            for j in 1..radix {
                let twiddles = self.twiddles(j);
                for x in &mut rows[j * apart..][..apart] {
                    *x = unit.multiply_add(*x, twiddles, unit.zero);
                }
            }
        }
        let pairs = spare[..radix - 1].as_chunks_mut().0;
        for place in 0..apart {
            let row = |j: usize| place + j * apart;
            for (j, pair) in (1..).zip(pairs.iter_mut()) {
                let (a, b) = (rows[row(j)], rows[row(radix - j)]);
                *pair = [unit.sum(a, b), unit.difference(a, b)];
            }
            let first = rows[place];
            [rows[place], _] = self.even_and_odd(first, pairs, 0);
            for m in 1..=radix / 2 {
                let [even, odd] = self.even_and_odd(first, pairs, m);
                rows[row(m)] = unit.sum(even, unit.times_i(odd));
                rows[row(radix - m)] = unit.difference(even, unit.times_i(odd));
            }
        }
    }
}

impl<'a, T: Real> Butterflies<'a, T> {
    pub fn new(stages: &'a [Stage], table: &'a [[T; 2]]) -> Self {
        let mut offsets = Vec::with_capacity(Stage::product(stages));
        // The number of the result that each block holds, among those of the stages so far.
        let mut results = vec![0];
        for stage in stages {
            offsets.extend(results.iter().map(|result| result * stages[0].span));
            let done = results.len();
            let mut next = vec![0; done * stage.radix];
            for (parts, &result) in next.chunks_exact_mut(stage.radix).zip(&results) {
                parts.iter_mut().enumerate().for_each(|(j, part)| *part = result + j * done);
            }
            results = next;
        }
        let mut rows_of_results = vec![0; results.len()];
        results.iter().enumerate().for_each(|(row, &result)| rows_of_results[result] = row);
        Self { stages, table, offsets, rows_of_results }
    }

    /// The rows of a tile.
    pub fn rows(&self) -> usize {
        self.rows_of_results.len()
    }

    /// The row that has each result after [`run`](Self::run).
    pub fn rows_of_results(&self) -> &[usize] {
        &self.rows_of_results
    }

    /// Takes the stages. `spare` is as long as the tile, and `columns` has the `k` of each lane's first stage.
    #[inline(always)]
    pub fn run<S: Simd>(
        &self,
        simd: S,
        tile: &mut [Lanes<T, S>],
        spare: &mut [Lanes<T, S>],
        columns: &[usize],
    ) {
        let are_equal = columns.iter().all(|&k| k == columns[0]);
        let ascend_by_one = columns.iter().enumerate().all(|(lane, &k)| k == columns[0] + lane);
        let (unit, table) = (Unit::new(simd), self.table);
        let mut offsets = self.offsets.iter();
        let mut block_rows = tile.len();
        for &stage in self.stages {
            for (rows, &offset) in tile.chunks_exact_mut(block_rows).zip(&mut offsets) {
                let block = Block { unit, stage, table, columns, offset, are_equal, ascend_by_one };
                if stage.radix == 2 { block.of_two(rows) } else { block.of_odd_radix(rows, spare) }
            }
            block_rows /= stage.radix;
        }
    }
}
