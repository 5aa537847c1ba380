//! The exact sums of columns of `f64`s, in SIMD lanes. Wherever the three parts of an [`Expansion`]
//! do not hold a sum or decide its result, it takes its own steps instead.

use std::ops::Range;

use super::expansion::{Expansion, LARGEST, absorb, add_in_lanes, nearest};

/// The columns that are taken together.
const LANES: usize = 16;

/// The three parts of `N` sums.
type Parts<const N: usize> = [[f64; N]; 3];

#[inline(always)]
fn first_lanes<const N: usize>(values: &[f64]) -> [f64; N] {
    *values.first_chunk().expect("there are so many")
}

/// What one row does to the sums of its columns, which count from its first.
trait Row {
    /// Takes `N` columns from `col` on. It says whether their parts have sufficed.
    fn try_lanes<const N: usize>(
        &mut self,
        col: usize,
        parts: &mut Parts<N>,
        spilled: [f64; N],
    ) -> bool;

    /// Takes one column, whatever its sum is.
    fn take(&mut self, col: usize, sum: &mut Expansion);
}

/// Adds terms, and writes the sums so far.
struct Prefixes<'a>(&'a [f64], &'a mut [f64]);

impl Row for Prefixes<'_> {
    #[inline(always)]
    fn try_lanes<const N: usize>(
        &mut self,
        col: usize,
        parts: &mut Parts<N>,
        spilled: [f64; N],
    ) -> bool {
        let (terms, [high, middle, low]) = (first_lanes::<N>(&self.0[col..]), parts);
        let (mut results, mut is_decided) = ([0.0; N], true);
        for lane in 0..N {
            let passed = absorb(&mut middle[lane], absorb(&mut high[lane], terms[lane]));
            let left = absorb(&mut low[lane], passed);
            let [below, above] = nearest(high[lane], middle[lane], low[lane].abs() + spilled[lane]);
            results[lane] = above;
            is_decided &= (below == above) & (left == 0.0) & (terms[lane].abs() < LARGEST);
        }
        self.1[col..][..N].copy_from_slice(&results);
        is_decided
    }

    fn take(&mut self, col: usize, sum: &mut Expansion) {
        sum.add(self.0[col]);
        self.1[col] = sum.rounded();
    }
}

/// Adds the products of two rows.
struct Products<'a>(&'a [f64], &'a [f64]);

impl Row for Products<'_> {
    #[inline(always)]
    fn try_lanes<const N: usize>(&mut self, col: usize, parts: &mut Parts<N>, _: [f64; N]) -> bool {
        add_in_lanes(parts, &first_lanes(&self.0[col..]), &first_lanes(&self.1[col..]))
    }

    fn take(&mut self, col: usize, sum: &mut Expansion) {
        sum.add_product(self.0[col], self.1[col]);
    }
}

/// Writes the sums.
struct Totals<'a>(&'a mut [f64]);

impl Row for Totals<'_> {
    #[inline(always)]
    fn try_lanes<const N: usize>(
        &mut self,
        col: usize,
        parts: &mut Parts<N>,
        spilled: [f64; N],
    ) -> bool {
        Prefixes(&[0.0; N], &mut self.0[col..]).try_lanes(0, parts, spilled)
    }

    fn take(&mut self, col: usize, sum: &mut Expansion) {
        self.0[col] = sum.rounded();
    }
}

/// The sums of some columns.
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

    /// Adds a term to each sum from column `first` on, and writes their results.
    #[inline(always)]
    pub fn add_terms(&mut self, first: usize, terms: &[f64], out: &mut [f64]) {
        self.take_row(first, terms.len(), Prefixes(terms, out));
    }

    /// Adds a product to each sum from column `first` on.
    #[inline(always)]
    pub fn add_products(&mut self, first: usize, a: &[f64], b: &[f64]) {
        self.take_row(first, a.len(), Products(a, b));
    }

    /// Writes the result of each sum.
    #[inline(always)]
    pub fn round(&mut self, out: &mut [f64]) {
        self.take_row(0, out.len(), Totals(out));
    }

    #[inline(always)]
    fn take_row(&mut self, first: usize, len: usize, mut row: impl Row) {
        let mut col = 0;
        while col < len {
            col += match len - col {
                LANES.. => self.take_lanes::<LANES>(first, col, &mut row),
                Self::FEWEST.. => self.take_lanes::<{ Self::FEWEST }>(first, col, &mut row),
                _ => self.take_lanes::<1>(first, col, &mut row),
            };
        }
    }

    /// Takes `N` columns, from `col` on, of a row that starts at `first`. It gives their number.
    #[inline(always)]
    fn take_lanes<const N: usize>(
        &mut self,
        first: usize,
        col: usize,
        row: &mut impl Row,
    ) -> usize {
        let ([highs, middles, lows, spills], at) = (&mut self.fields, first + col);
        let mut parts =
            [first_lanes(&highs[at..]), first_lanes(&middles[at..]), first_lanes(&lows[at..])];
        if row.try_lanes::<N>(col, &mut parts, first_lanes(&spills[at..])) {
            highs[at..][..N].copy_from_slice(&parts[0]);
            middles[at..][..N].copy_from_slice(&parts[1]);
            lows[at..][..N].copy_from_slice(&parts[2]);
        } else {
            self.take_singly(first, col..col + N, row);
        }
        N
    }

    #[inline(never)]
    fn take_singly(&mut self, first: usize, cols: Range<usize>, row: &mut impl Row) {
        let Self { fields, sums } = self;
        sums.resize_with(sums.len().max(first + cols.end), Expansion::default);
        for col in cols {
            let (at, sum) = (first + col, &mut sums[first + col]);
            sum.set_parts([fields[0][at], fields[1][at], fields[2][at]]);
            row.take(col, sum);
            fields.iter_mut().zip(sum.fields()).for_each(|(field, value)| field[at] = value);
        }
    }
}
