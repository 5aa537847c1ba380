//! Running sums of `f64`s in SIMD lanes. Wherever the three parts of an [`Expansion`] do not decide
//! a result, that sum takes its own steps instead.

use super::expansion::{Expansion, LARGEST, absorb, nearest};

/// The terms of one line that are taken together. They are few, so that the processor runs the
/// chain of one part beside that of the next.
const CHUNK: usize = 32;
/// The columns that are taken together.
const LANES: usize = 16;

/// Each of the sums that `start` has before a term, and then the last.
#[inline(always)]
fn chain(start: f64, terms: &[f64; CHUNK]) -> [f64; CHUNK + 1] {
    let mut sums = [start; CHUNK + 1];
    for at in 0..CHUNK {
        sums[at + 1] = sums[at] + terms[at];
    }
    sums
}

/// What each addition of a [`chain`] has lost.
#[inline(always)]
fn errors(sums: &[f64; CHUNK + 1], terms: &[f64; CHUNK]) -> [f64; CHUNK] {
    let mut errors = [0.0; CHUNK];
    for at in 0..CHUNK {
        errors[at] = absorb(&mut { sums[at] }, terms[at]);
    }
    errors
}

/// Adds the terms and writes each prefix. If one is open, it says so and leaves `sum` as it was.
#[inline(always)]
fn try_chunk(sum: &mut Expansion, terms: &[f64; CHUNK], out: &mut [f64; CHUNK]) -> bool {
    let [high, middle, low, spilled] = sum.fields();
    let highs = chain(high, terms);
    let passed = errors(&highs, terms);
    let middles = chain(middle, &passed);
    let left = errors(&middles, &passed);

    let largest = left.iter().fold(0, |largest, left| left.abs().to_bits().max(largest));
    let rest = low.abs() + spilled + CHUNK as f64 * f64::from_bits(largest);
    let mut is_decided = true;
    for at in 0..CHUNK {
        let [below, above] = nearest(highs[at + 1], middles[at + 1], rest);
        out[at] = above;
        is_decided &= (below == above) & (terms[at].abs() < LARGEST);
    }
    if is_decided {
        sum.set_parts([highs[CHUNK], middles[CHUNK], low]);
        if largest != 0 {
            left.into_iter().for_each(|term| sum.add_from(2, term));
        }
    }
    is_decided
}

#[inline(always)]
fn one_by_one(sum: &mut Expansion, terms: &[f64], out: &mut [f64]) {
    for (&term, out) in terms.iter().zip(out) {
        sum.add(term);
        *out = sum.rounded();
    }
}

/// Adds the terms of one line to its sum, and writes each prefix.
#[inline(always)]
pub fn along_line(sum: &mut Expansion, terms: &[f64], out: &mut [f64]) {
    // A sum of its own can stay in registers.
    let mut own = std::mem::take(sum);
    let ((chunks, rest), (out_chunks, out_rest)) = (terms.as_chunks(), out.as_chunks_mut());
    for (terms, out) in chunks.iter().zip(out_chunks) {
        if !try_chunk(&mut own, terms, out) {
            one_by_one(&mut own, terms, out);
        }
    }
    one_by_one(&mut own, rest, out_rest);
    *sum = own;
}

/// The running sums of some columns.
pub struct Columns {
    /// Their [fields](Expansion::fields), each side by side.
    fields: [Vec<f64>; 4],
    /// The first sums, with parts that are out of date. The others have nothing but their parts.
    sums: Vec<Expansion>,
}

impl Columns {
    /// Fewer would not fill a vector.
    pub const FEWEST: usize = LANES / 2;

    /// `count` sums, which are 0 past those that are given.
    pub fn new(sums: Vec<Expansion>, count: usize) -> Self {
        let field = |number: usize| {
            let mut field = vec![0.0; count];
            field.iter_mut().zip(&sums).for_each(|(value, sum)| *value = sum.fields()[number]);
            field
        };
        Self { fields: std::array::from_fn(field), sums }
    }

    pub fn clear(&mut self) {
        self.fields.iter_mut().for_each(|field| field.fill(0.0));
        self.sums.clear();
    }

    /// Adds a term to each of `N` sums from column `first` on, and writes their results. If one is
    /// open, it says so and changes no sum.
    #[inline(always)]
    fn try_lanes<const N: usize>(&mut self, first: usize, terms: &[f64], out: &mut [f64]) -> bool {
        let load = |values: &[f64]| *values.first_chunk::<N>().expect("there are so many");
        let [highs, middles, lows, spills] = &mut self.fields;
        let (mut high, mut middle) = (load(&highs[first..]), load(&middles[first..]));
        let (mut low, spilled) = (load(&lows[first..]), load(&spills[first..]));
        let (terms, mut results, mut is_decided) = (load(terms), [0.0; N], true);
        for lane in 0..N {
            let passed = absorb(&mut middle[lane], absorb(&mut high[lane], terms[lane]));
            let left = absorb(&mut low[lane], passed);
            let [below, above] = nearest(high[lane], middle[lane], low[lane].abs() + spilled[lane]);
            results[lane] = above;
            is_decided &= (below == above) & (left == 0.0) & (terms[lane].abs() < LARGEST);
        }
        if is_decided {
            highs[first..][..N].copy_from_slice(&high);
            middles[first..][..N].copy_from_slice(&middle);
            lows[first..][..N].copy_from_slice(&low);
            out[..N].copy_from_slice(&results);
        }
        is_decided
    }

    /// Adds a term to each sum from column `first` on, and writes their results.
    #[inline(always)]
    pub fn add_row(&mut self, first: usize, terms: &[f64], out: &mut [f64]) {
        let mut done = 0;
        while done < terms.len() {
            let (col, terms, out) = (first + done, &terms[done..], &mut out[done..]);
            let (count, is_decided) = match terms.len() {
                LANES.. => (LANES, self.try_lanes::<LANES>(col, terms, out)),
                Self::FEWEST.. => {
                    (Self::FEWEST, self.try_lanes::<{ Self::FEWEST }>(col, terms, out))
                }
                _ => (1, self.try_lanes::<1>(col, terms, out)),
            };
            if !is_decided {
                self.add_singly(col, &terms[..count], out);
            }
            done += count;
        }
    }

    #[inline(never)]
    fn add_singly(&mut self, first: usize, terms: &[f64], out: &mut [f64]) {
        let Self { fields, sums } = self;
        sums.resize_with(sums.len().max(first + terms.len()), Expansion::default);
        for (col, (&term, out)) in (first..).zip(terms.iter().zip(out)) {
            let sum = &mut sums[col];
            sum.set_parts([fields[0][col], fields[1][col], fields[2][col]]);
            sum.add(term);
            *out = sum.rounded();
            fields.iter_mut().zip(sum.fields()).for_each(|(field, value)| field[col] = value);
        }
    }
}
