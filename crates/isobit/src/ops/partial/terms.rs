//! The terms of partial sums. Each lane is a plain sum of integers: the shares that the terms have
//! in it.

use isobit_core::ir::{End, Typed};
use isobit_core::job::{Fold, LaneSums, ReduceMany, SumInLanes};
use isobit_core::recipe::lanes::{
    BIAS, Term, code, infinities, infinities_of_product, reach_of_all,
};
use isobit_core::trace::{Wide, Word};
use isobit_core::{DType, DeviceKind, Layout, Result, Width};

use super::extent::{SumExtent, growth};
use super::lanes::{Grid, Lanes};
use super::sums::{PartialSums, flags_of};
use crate::array::AnyArray;
use crate::element::Class;
use crate::engine::{Lazy, Lines, Operands, Rearrange, Reduction, Strided};
use crate::expr::Value;

/// The most elements that one kernel takes on every device.
const MOST_ELEMENTS: usize = (1 << 31) - 1;

/// What one element adds to a sum, inside a closure.
enum Summand {
    /// An `f32` or an `f64`. Those have steps of their own, which the CPU takes in one pass.
    Float(Wide, DType),
    /// The terms of an integer or of a product, and its [`infinities`].
    Other(Vec<Term>, [Word; 2]),
}

impl Summand {
    /// That of one element of this type, or of the product of two.
    fn new(factors: &[Wide], stored: DType) -> Self {
        let dtype = stored.widened();
        let factor = |number: usize| Value::new(factors[number], stored).cast(dtype).bits;
        if factors.len() == 2 {
            let (a, b) = (factor(0), factor(1));
            Self::Other(Term::product(a, b, dtype), infinities_of_product(a, b, dtype))
        } else if Class::Integer.has(stored) {
            Self::Other(vec![Term::of(factor(0), dtype)], [0.into(); 2])
        } else {
            Self::Float(factor(0), dtype)
        }
    }

    fn infinities(&self) -> [Word; 2] {
        match *self {
            Self::Float(bits, dtype) => infinities(bits, dtype),
            Self::Other(_, flags) => flags,
        }
    }

    fn reach(&self, end: End) -> Word {
        match self {
            Self::Float(bits, dtype) => Typed::Reach(*dtype, end).of(&[*bits]).low,
            Self::Other(terms, flags) => reach_of_all(terms, *flags, end),
        }
    }

    /// What it adds to the lane with this [`code`].
    fn share(&self, lane: Word) -> Wide {
        match self {
            Self::Float(bits, dtype) => Typed::Share(*dtype).of(&[*bits, lane.into()]),
            Self::Other(terms, _) => {
                terms.iter().fold(0.into(), |sum, term| sum + term.share(lane))
            }
        }
    }
}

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
    /// `operands` with the factors after them, for the closure that has this name and form.
    fn after(
        &self,
        operands: Operands,
        (name, form): (&'static str, &[usize]),
    ) -> Result<Operands> {
        let mut factors = self.0.iter().map(|factor| &factor.elements);
        let form = [form, &[self.0[0].dtype() as usize]].concat();
        Ok(factors.try_fold(operands, Operands::elements)?.recurring(name, &form))
    }

    /// What `body` makes of each element, in `count` rows along a new first axis. It sees a number
    /// for the row, which is `first` and then rises by `step`. Its `name` and `dtype` decide its
    /// steps.
    fn rows(
        &self,
        name: &'static str,
        [count, first, step]: [usize; 3],
        dtype: DType,
        body: &dyn Fn(Word, Summand) -> Wide,
    ) -> Result<Lazy> {
        let x = &self.0[0];
        let repeated = x.shape().iter().map(|&len| (len, 0));
        let numbers = Layout::strided([(count, step as isize)].into_iter().chain(repeated), first)?;
        let operands = self.after(
            Operands::over(x.device(), numbers.shape()).position(&numbers)?,
            (name, &[dtype as usize]),
        )?;
        operands
            .compute(dtype, |values, _| body(values[0].low, Summand::new(&values[1..], x.dtype())))
    }

    /// Two rows: whether each element is +infinity, and whether it is -infinity. A NaN is both.
    pub fn infinities(&self, dtype: DType) -> Result<Lazy> {
        self.rows("infinities", [2, 0, 1], dtype, &|row, summand| {
            let [is_high, is_low] = summand.infinities();
            row.select(is_low, is_high).into()
        })
    }

    /// A row for each of the `folds` of what `body` makes of the factors, if the backend makes them in one reading.
    fn fold_many(
        &self,
        (name, form): (&'static str, &[usize]),
        lines: &Lines,
        folds: &[Fold],
        body: &dyn Fn(&[Wide]) -> Vec<Wide>,
    ) -> Result<Option<Strided>> {
        let x = &self.0[0];
        if x.is_empty() || x.len() > MOST_ELEMENTS || x.device().info().kind == DeviceKind::Cpu {
            return Ok(None);
        }
        let operands = self.after(Operands::over(x.device(), x.shape()), (name, form))?;
        operands.fold_many(lines, folds, body)
    }

    /// The largest [depth and height](Term::reach), of all elements or only of the finite ones. It
    /// waits.
    fn reach(&self, is_of_finite: bool) -> Result<[u32; 2]> {
        let x = &self.0[0];
        let reaches = |factors: &[Wide]| {
            let summand = Summand::new(factors, x.dtype());
            let [depth, height] = [End::Low, End::High].map(|end| summand.reach(end));
            let height =
                if is_of_finite { height.equals(u32::MAX).select(0, height) } else { height };
            [depth, height].map(Wide::from)
        };
        let name = ("reaches", &[is_of_finite.into()][..]);
        let all = Lines::new(x.shape(), &(..).into())?;
        if let Some(both) = self.fold_many(name, &all, &[Fold::Max; 2], &|x| reaches(x).into())? {
            let both = AnyArray::new(both).downcast::<u64>()?.to_vec()?;
            return Ok([both[0] as u32, both[1] as u32]);
        }
        let farthest = |factors: &[Wide]| {
            let largest = |reach: Wide| reach.fold(Fold::Max, Width::Word, 1.into()).low;
            let [depth, height] = reaches(factors);
            vec![Wide::new(largest(depth), largest(height))]
        };
        let operands =
            self.after(Operands::over(x.device(), x.shape()), ("reach", &[is_of_finite.into()]))?;
        let both =
            operands.reduce_rows(&(..).into(), &[DType::U64], Box::new(farthest))?[0].read(0)?;
        Ok([both as u32, (both >> 32) as u32])
    }

    /// The extent of sums of up to so many of them. It waits.
    pub fn extent(&self, terms: usize) -> Result<SumExtent> {
        let reach = self.reach(false)?;
        let has_infinities = reach[1] == u32::MAX;
        let reach = if has_infinities { self.reach(true)? } else { reach };
        let [depth, height] = reach.map(|most| most as i32 - BIAS as i32);
        let places = if reach[0] == 0 { 0..0 } else { -depth..height };
        Ok(SumExtent { places, has_infinities, terms: terms as u64, parts: 1 })
    }

    /// The share of each term in each lane of `grid`.
    pub fn shares(&self, grid: Grid, dtype: DType) -> Result<Lazy> {
        let [first, second] =
            [0, grid.width as i32].map(|above| code(grid.lowest + above, grid.width) as usize);
        self.rows("shares", [grid.len, first, second - first], dtype, &|lane, summand| {
            Value::new(summand.share(lane), DType::I64).cast(dtype).bits
        })
    }

    /// Their sums of up to `terms` each, where `add` sums rows of `i64`s in the same way.
    pub fn sums(
        &self,
        terms: usize,
        results: (DType, Vec<usize>),
        add: &dyn Fn(Lazy) -> Result<Strided>,
    ) -> Result<PartialSums> {
        self.sums_with(terms, results, add, &|_| Ok(None))
    }

    /// The same, where `add_all` may know a faster way to the lanes of a grid.
    fn sums_with(
        &self,
        terms: usize,
        (dtype, shape): (DType, Vec<usize>),
        add: &dyn Fn(Lazy) -> Result<Strided>,
        add_all: &dyn Fn(Grid) -> Result<Option<Strided>>,
    ) -> Result<PartialSums> {
        let extent = self.extent(terms)?;
        let (places, width) = (&extent.places, 62 - growth(extent.terms));
        let grid = Grid::spanning(places.start, places.len() as u32, width);
        let one_by_one = || in_pieces(&self.shares(grid, DType::I64)?, add);
        let lanes = Lanes::new(&add_all(grid)?.map_or_else(one_by_one, Ok)?, grid)?;
        let flags = || flags_of(&in_pieces(&self.infinities(DType::I64)?, add)?);
        let infinities = extent.has_infinities.then(flags).transpose()?;
        Ok(PartialSums { dtype, shape, extent, lanes, infinities })
    }

    /// The extent and the lanes of their sums along the middle one of three axes, if they are
    /// floats that the backend sums itself.
    fn offer(&self) -> Result<Option<(SumExtent, Lanes)>> {
        let x = &self.0[0];
        if self.0.len() > 1 || x.is_empty() || !matches!(x.dtype(), DType::F32 | DType::F64) {
            return Ok(None);
        }
        let lines = Lines::new(x.shape(), &1.into())?;
        let (floats, Lines { axis, .. }) = x.lazy()?.along_memory(&lines, false)?;
        let source = floats.source()?;
        let job = SumInLanes::new(&source, axis)?;
        let sums = x.device().run("sum_in_lanes", x.len(), |on| on.sum_in_lanes(&job))?;
        let Some(LaneSums { places, width, lanes }) = sums else { return Ok(None) };
        x.device().report_deferred()?;

        let grid = Grid::spanning(places.start, places.len() as u32, width);
        let matrix = Strided::new(x.device(), lanes, &[grid.len, axis.lines()], DType::I64)?;
        let extent = SumExtent { places, has_infinities: false, terms: axis.len as u64, parts: 1 };
        Ok(Some((extent, Lanes { matrix, grid })))
    }

    /// The lanes of those sums from one reading, if they are few and the backend does that.
    fn lanes_together(&self, grid: Grid) -> Result<Option<Strided>> {
        if !(2..=ReduceMany::MAX_FOLDS).contains(&grid.len) {
            return Ok(None);
        }
        let x = &self.0[0];
        let shares = |factors: &[Wide]| {
            let summand = Summand::new(factors, x.dtype());
            let start = |lane: u32| grid.lowest + (lane * grid.width) as i32;
            let share = |lane: u32| summand.share(Word::param(code(start(lane), grid.width)));
            (0..grid.len as u32).map(share).collect()
        };
        let form = [grid.lowest as usize, grid.width as usize, grid.len];
        let (lines, folds) = (Lines::new(x.shape(), &1.into())?, vec![Fold::Add; grid.len]);
        let sums = self.fold_many(("lanes", &form), &lines, &folds, &shares)?;
        Ok(sums.map(|sums| Strided { dtype: DType::I64, ..sums }))
    }

    /// Their sums along the middle one of three axes.
    pub fn sums_of_lines(&self, dtype: DType, shape: Vec<usize>) -> Result<PartialSums> {
        if let Some((extent, lanes)) = self.offer()? {
            return Ok(PartialSums { dtype, shape, extent, lanes, infinities: None });
        }
        let add = |rows: Lazy| Reduction::new(Fold::Add, DType::I64).run(&rows, 2);
        self.sums_with(self.0[0].shape()[1], (dtype, shape), &add, &|grid| {
            self.lanes_together(grid)
        })
    }
}
