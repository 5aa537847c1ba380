//! The terms of partial sums. Each lane is a plain sum of integers: the shares that the terms have
//! in it.

use isobit_core::job::Fold;
use isobit_core::recipe::lanes::{Term, infinities, infinities_of_product};
use isobit_core::trace::{Wide, Word};
use isobit_core::{DType, Result};

use super::extent::{SumExtent, growth};
use super::lanes::{Grid, Lanes};
use super::sums::{PartialSums, flags_of};
use crate::array::AnyArray;
use crate::element::Class;
use crate::engine::{Lazy, Operands, Rearrange, Reduction, Strided};
use crate::expr::Value;

/// Makes every place positive.
const BIAS: u32 = 1 << 12;
/// The most elements that one kernel takes on every device.
const MOST_ELEMENTS: usize = (1 << 31) - 1;

/// A closure on a row's number, and on an element's terms and [`infinities`].
type Row<'a> = &'a dyn Fn(Word, &[Term], [Word; 2]) -> Wide;

/// What `fold` makes of the rows, taking no more at a time than every device can.
fn in_pieces(rows: &Lazy, fold: &dyn Fn(Lazy) -> Result<Strided>) -> Result<Strided> {
    let count = rows.shape()[0];
    let at_once = (MOST_ELEMENTS / (rows.len() / count).max(1)).max(1);
    if at_once >= count {
        return fold(rows.clone());
    }
    let piece =
        |start: usize| fold(rows.narrow(0, start, at_once.min(count - start))?).map(AnyArray::new);
    let pieces = (0..count).step_by(at_once).map(piece).collect::<Result<Vec<_>>>()?;
    AnyArray::concatenate(&pieces, 0)?.stored()
}

/// The elements of one real array, or the products of two of one shape and float type.
pub struct Terms(pub Vec<AnyArray>);

impl Terms {
    /// What `body` makes of each element, in so many rows along a new first axis.
    pub fn rows(&self, rows: usize, dtype: DType, body: Row<'_>) -> Result<Lazy> {
        let (first, stored) = (&self.0[0], self.0[0].dtype());
        let operands = Operands::over(first.device(), &[&[rows], first.shape()].concat());
        let mut factors = self.0.iter().map(|factor| &factor.elements);
        factors.try_fold(operands.coordinate(0)?, Operands::elements)?.compute(dtype, |x, _| {
            let (row, widened) = (x[0].low, stored.widened());
            let factor = |bits: Wide| Value::new(bits, stored).cast(widened).bits;
            match x[1..] {
                [a, b] => {
                    let (a, b) = (factor(a), factor(b));
                    body(row, &Term::product(a, b, widened), infinities_of_product(a, b, widened))
                }
                _ if Class::Integer.has(stored) => {
                    body(row, &[Term::of(factor(x[1]), widened)], [0.into(); 2])
                }
                _ => {
                    body(row, &[Term::of(factor(x[1]), widened)], infinities(factor(x[1]), widened))
                }
            }
        })
    }

    /// The largest depth and height of a bit of a term, which are 0 if no term has one. A term
    /// that is not finite has the height `of_infinities`. It waits.
    fn reach(&self, of_infinities: u32) -> Result<[u32; 2]> {
        let measures = self.rows(2, DType::U32, &|row, terms, [is_high, is_low]| {
            let measure = |term: &Term| {
                let [lowest, end] = term.bounds();
                term.size.is_zero().select(0, row.select(end + BIAS, Word::from(BIAS) - lowest))
            };
            let of_bits = terms.iter().map(measure).fold(Word::from(0), |most, one| most.max(one));
            (row & (is_high | is_low)).select(Word::param(of_infinities), of_bits).into()
        })?;
        let axes = Vec::from_iter(1..measures.shape().len() as isize);
        let most = |rows: Lazy| Reduction::new(Fold::Max, DType::U32).run(&rows, axes.clone());
        let maxima = in_pieces(&measures, &most)?.read_all()?;
        Ok([maxima[0] as u32, maxima[1] as u32])
    }

    /// The extent of sums of up to so many of them. It waits.
    pub fn extent(&self, terms: usize) -> Result<SumExtent> {
        let reach = self.reach(u32::MAX)?;
        let has_infinities = reach[1] == u32::MAX;
        let reach = if has_infinities { self.reach(0)? } else { reach };
        let [depth, height] = reach.map(|most| most as i32 - BIAS as i32);
        let places = if reach[0] == 0 { 0..0 } else { -depth..height };
        Ok(SumExtent { places, has_infinities, terms: terms as u64, parts: 1 })
    }

    /// The share of each term in each lane of `grid`.
    pub fn shares(&self, grid: Grid, dtype: DType) -> Result<Lazy> {
        self.rows(grid.len, dtype, &|lane, terms, _| {
            let (start, width) = grid.lane(lane);
            let shares = terms.iter().map(|term| term.share(start, width));
            let share = shares.fold(Wide::from(0), |sum, share| sum + share);
            Value::new(share, DType::I64).cast(dtype).bits
        })
    }

    /// Their sums of up to `terms` each, where `add` sums rows of `i64`s in the same way.
    pub fn sums(
        &self,
        terms: usize,
        (dtype, shape): (DType, Vec<usize>),
        add: &dyn Fn(Lazy) -> Result<Strided>,
    ) -> Result<PartialSums> {
        let extent = self.extent(terms)?;
        let (places, width) = (&extent.places, 62 - growth(extent.terms));
        let grid = Grid::spanning(places.start, places.len() as u32, width);
        let lanes = Lanes::new(&in_pieces(&self.shares(grid, DType::I64)?, add)?, grid)?;
        let flags = || {
            let flag =
                |sign: Word, _: &[Term], [high, low]: [Word; 2]| sign.select(low, high).into();
            flags_of(&in_pieces(&self.rows(2, DType::I64, &flag)?, add)?)
        };
        let infinities = extent.has_infinities.then(flags).transpose()?;
        Ok(PartialSums { dtype, shape, extent, lanes, infinities })
    }

    /// Their sums along the middle one of three axes.
    pub fn sums_of_lines(&self, dtype: DType, shape: Vec<usize>) -> Result<PartialSums> {
        let add = |rows: Lazy| Reduction::new(Fold::Add, DType::I64).run(&rows, 2);
        self.sums(self.0[0].shape()[1], (dtype, shape), &add)
    }
}
