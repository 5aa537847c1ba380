//! The arithmetic of stages, on a tile whose lanes are independent. [`Stage`] defines each step.
//!
//! A stage works in place. It cuts the tile into a block for each transform so far, and each block into `radix` parts.

use isobit_core::job::Stage;

use crate::scalar::Real;

/// The real parts of `W` complex numbers, and their imaginary parts.
pub type Lanes<T, const W: usize> = [[T; W]; 2];

/// `a * b + c` in each lane.
#[inline(always)]
fn fma<T: Real, const W: usize>(a: [T; W], b: [T; W], mut c: [T; W]) -> [T; W] {
    for lane in 0..W {
        c[lane] = a[lane].fma(b[lane], c[lane]);
    }
    c
}

#[inline(always)]
fn negated<T: Real, const W: usize>(mut a: [T; W]) -> [T; W] {
    for value in &mut a {
        *value = -*value;
    }
    a
}

#[inline(always)]
fn multiply_add<T: Real, const W: usize>(
    a: Lanes<T, W>,
    b: Lanes<T, W>,
    c: Lanes<T, W>,
) -> Lanes<T, W> {
    let real = fma(a[1], negated(b[1]), fma(a[0], b[0], c[0]));
    let imag = fma(a[1], b[0], fma(a[0], b[1], c[1]));
    [real, imag]
}

/// `a * factor + c`, for a real factor.
#[inline(always)]
fn add_times<T: Real, const W: usize>(a: Lanes<T, W>, factor: T, c: Lanes<T, W>) -> Lanes<T, W> {
    [fma(a[0], [factor; W], c[0]), fma(a[1], [factor; W], c[1])]
}

/// `a + b` and `a - b`.
#[inline(always)]
fn sum_and_difference<T: Real, const W: usize>(a: Lanes<T, W>, b: Lanes<T, W>) -> [Lanes<T, W>; 2] {
    [add_times(b, T::of_double(1.0), a), add_times(b, T::of_double(-1.0), a)]
}

/// The stages of a pass.
pub struct Butterflies<'a, T> {
    stages: &'a [Stage],
    table: &'a [[T; 2]],
    /// For each block of each stage in turn, what it adds to the `k` of a column.
    offsets: Vec<usize>,
    rows_of_results: Vec<usize>,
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

    /// The entry at `place(k)` for each lane's `k`.
    #[inline(always)]
    fn entries<const W: usize>(
        &self,
        k: Places<'_, W>,
        place: impl Fn(usize) -> usize,
    ) -> Lanes<T, W> {
        let [first, last] = [place(k.lanes[0] + k.offset), place(k.lanes[W - 1] + k.offset)];
        let [real, imag] = self.table[first];
        let mut entries = [[real; W], [imag; W]];
        if k.are_equal || (k.ascend_by_one && first == last) {
            return entries;
        }
        if k.ascend_by_one && last == first + W - 1 {
            for (lane, entry) in self.table[first..][..W].iter().enumerate() {
                [entries[0][lane], entries[1][lane]] = *entry;
            }
            return entries;
        }
        for (lane, own) in k.lanes.iter().enumerate() {
            [entries[0][lane], entries[1][lane]] = self.table[place(own + k.offset)];
        }
        entries
    }

    #[inline(always)]
    fn twiddles<const W: usize>(&self, stage: &Stage, j: usize, k: Places<'_, W>) -> Lanes<T, W> {
        let fine = self.entries(k, |k| stage.fine(j) + k % Stage::FINE);
        if stage.span <= Stage::FINE {
            return fine;
        }
        let coarse = self.entries(k, |k| stage.coarse(j) + k / Stage::FINE);
        multiply_add(coarse, fine, [[T::ZERO; W]; 2])
    }

    #[inline(always)]
    fn of_two<const W: usize>(&self, stage: &Stage, block: &mut [Lanes<T, W>], k: Places<'_, W>) {
        let (firsts, seconds) = block.split_at_mut(block.len() / 2);
        if stage.span == 1 {
            for (a, b) in firsts.iter_mut().zip(seconds) {
                [*a, *b] = sum_and_difference(*a, *b);
            }
            return;
        }
        let twiddles = self.twiddles(stage, 1, k);
        let opposite = [negated(twiddles[0]), negated(twiddles[1])];
        for (a, b) in firsts.iter_mut().zip(seconds) {
            [*a, *b] = [multiply_add(*b, twiddles, *a), multiply_add(*b, opposite, *a)];
        }
    }

    /// The sums `even` and `odd` of output `m`. `pairs` has `s[j]` and `d[j]` for each `j` from 1.
    #[inline(always)]
    fn even_and_odd<const W: usize>(
        roots: &[[T; 2]],
        first: Lanes<T, W>,
        pairs: &[[Lanes<T, W>; 2]],
        m: usize,
    ) -> [Lanes<T, W>; 2] {
        let (zero, one) = ([[T::ZERO; W]; 2], T::of_double(1.0));
        let (mut sums, mut chains, mut power) = ([zero; 2], [first, zero], 0);
        for (number, terms) in pairs.chunks(Stage::CHAIN).enumerate() {
            for &[sum, difference] in terms {
                power = if power + m < roots.len() { power + m } else { power + m - roots.len() };
                let [cosine, sine] = roots[power];
                chains =
                    [add_times(sum, cosine, chains[0]), add_times(difference, sine, chains[1])];
            }
            if number > 0 {
                chains = [add_times(chains[0], one, sums[0]), add_times(chains[1], one, sums[1])];
            }
            (sums, chains) = (chains, [zero; 2]);
        }
        sums
    }

    #[inline(always)]
    fn of_odd_radix<const W: usize>(
        &self,
        stage: &Stage,
        block: &mut [Lanes<T, W>],
        spare: &mut [Lanes<T, W>],
        k: Places<'_, W>,
    ) {
        let (radix, apart) = (stage.radix, block.len() / stage.radix);
        for (j, part) in
            block.chunks_exact_mut(apart).enumerate().skip(1).filter(|_| stage.span > 1)
        {
            let twiddles = self.twiddles(stage, j, k);
            for x in part {
                *x = multiply_add(*x, twiddles, [[T::ZERO; W]; 2]);
            }
        }
        let roots = &self.table[stage.start..][..radix];
        let pairs = spare[..radix - 1].as_chunks_mut().0;
        for place in 0..apart {
            let row = |j: usize| place + j * apart;
            for (j, pair) in (1..).zip(pairs.iter_mut()) {
                *pair = sum_and_difference(block[row(j)], block[row(radix - j)]);
            }
            let first = block[place];
            [block[place], _] = Self::even_and_odd(roots, first, pairs, 0);
            for m in 1..=radix / 2 {
                let [even, odd] = Self::even_and_odd(roots, first, pairs, m);
                let turned = [negated(odd[1]), odd[0]];
                [block[row(m)], block[row(radix - m)]] = sum_and_difference(even, turned);
            }
        }
    }

    /// Takes the stages. `spare` is as long as the tile, and `k` has that of each column's first stage.
    #[inline(always)]
    pub fn run<const W: usize>(
        &self,
        tile: &mut [Lanes<T, W>],
        spare: &mut [Lanes<T, W>],
        k: &[usize; W],
    ) {
        let are_equal = k.iter().all(|&own| own == k[0]);
        let ascend_by_one = k.iter().enumerate().all(|(lane, &own)| own == k[0] + lane);
        let mut offsets = self.offsets.iter();
        let mut block_len = tile.len();
        for stage in self.stages {
            for (block, &offset) in tile.chunks_exact_mut(block_len).zip(&mut offsets) {
                let k = Places { lanes: k, offset, are_equal, ascend_by_one };
                match stage.radix {
                    2 => self.of_two(stage, block, k),
                    _ => self.of_odd_radix(stage, block, spare, k),
                }
            }
            block_len /= stage.radix;
        }
    }
}

/// The `k` of each lane in one block: that of its column, plus the block's offset.
#[derive(Clone, Copy)]
struct Places<'a, const W: usize> {
    lanes: &'a [usize; W],
    offset: usize,
    are_equal: bool,
    ascend_by_one: bool,
}
