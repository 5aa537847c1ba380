//! The backend's reductions and scans.

use std::sync::Arc;

use isobit_core::job::{Fold, Reduce, ReduceMany, Scan};
use isobit_core::trace::{Traced, Wide, function};
use isobit_core::{DType, NAN_F32, NAN_F64, Program, Result, Width};

use super::lazy::Lazy;
use super::lines::{Axes, Lines};
use super::operands::Operands;
use super::strided::Strided;

/// A reduction whose result for an empty line is all zero bits.
pub struct Reduction {
    pub fold: Fold,
    pub dtype: DType,
    /// What an exact sum is divided by. With 0, every result is NaN.
    pub divisor: u64,
    pub tree: bool,
}

impl Reduction {
    pub fn new(fold: Fold, dtype: DType) -> Self {
        Self { fold, dtype, divisor: 1, tree: false }
    }

    pub fn run(&self, x: &Lazy, axes: impl Into<Axes>) -> Result<Strided> {
        self.along(x, &Lines::new(x.shape(), &axes.into())?)
    }

    pub fn along(&self, x: &Lazy, lines: &Lines) -> Result<Strided> {
        self.with_finish(x, lines, &Traced::copy(Width::Pair).program)
    }

    /// As `along`, with `finish` applied to each result.
    pub fn finishing(
        &self,
        x: &Lazy,
        lines: &Lines,
        finish: &dyn Fn(Wide) -> Wide,
    ) -> Result<Strided> {
        self.with_finish(x, lines, &function(finish)?)
    }

    fn with_finish(&self, x: &Lazy, lines: &Lines, finish: &Arc<Program>) -> Result<Strided> {
        let &Self { fold, dtype, divisor, tree } = self;
        if divisor == 0 {
            let nan = if fold == Fold::SumF64 { NAN_F64 } else { NAN_F32.into() };
            return Strided::full(x.device(), &lines.shape, dtype, nan);
        }
        if x.len() == 0 {
            return Strided::full(x.device(), &lines.shape, dtype, 0);
        }
        let (x, Lines { axis, .. }) = x.along_memory(lines, fold == Fold::ArgMax)?;
        let (source, width) = (&x.source()?, dtype.width());
        let job = Reduce { source, axis, fold, divisor, finish, width, tree }.check()?;
        let results = x.device().run("reduce", x.len(), |on| on.reduce(&job))?;
        Strided::of_results(x.device(), results, &lines.shape, dtype)
    }
}

/// The row-major index of the first element that is 1, if any is. It waits for the device.
pub fn first_true(flags: &Lazy) -> Result<Option<usize>> {
    if Reduction::new(Fold::Max, DType::U32).run(flags, ..)?.read(0)? == 0 {
        return Ok(None);
    }
    Ok(Some(Reduction::new(Fold::ArgMax, DType::U64).run(flags, ..)?.read(0)? as usize))
}

impl Lazy {
    /// The same elements and lines, arranged so that the walk over a line follows memory. With `is_ordered`, its
    /// elements keep their order.
    pub fn along_memory(&self, lines: &Lines, is_ordered: bool) -> Result<(Self, Lines)> {
        let x = lines.arrange(self)?;
        let Some(layout) = x.bound.permuted_layout() else { return Ok((x, lines.arranged())) };
        let moved = lines.along_memory(layout, is_ordered);
        Ok((moved.arrange(&x)?, moved.arranged()))
    }

    /// The axes, from the one whose elements lie furthest apart in memory.
    pub fn memory_order(&self) -> Vec<usize> {
        let mut order = Vec::from_iter(0..self.shape().len());
        if let Some(layout) = self.bound.permuted_layout() {
            order.sort_by_key(|&axis| std::cmp::Reverse(layout.strides()[axis].unsigned_abs()));
        }
        order
    }

    /// A row of pairs for each of several folds, if the backend makes them in one reading. The program gives two words
    /// for each, as in a [`ReduceMany`].
    pub fn fold_many(
        &self,
        lines: &Lines,
        folds: &[Fold],
        divisors: &[u64],
    ) -> Result<Option<Strided>> {
        let (x, Lines { axis, .. }) = self.along_memory(lines, folds.contains(&Fold::ArgMax))?;
        let (source, shape) = (x.source()?, [folds.len(), axis.lines()]);
        let job = ReduceMany::new(&source, axis, folds, divisors)?;
        let pairs = x.device().run("reduce_many", x.len(), |on| on.reduce_many(&job))?;
        pairs.map(|pairs| Strided::new(x.device(), pairs, &shape, DType::U64)).transpose()
    }

    /// The fold of each prefix along `axis`, or of all elements in row-major order, after `finish`.
    pub fn scan(
        &self,
        axis: Option<isize>,
        fold: Fold,
        dtype: DType,
        finish: &dyn Fn(Wide) -> Wide,
    ) -> Result<Strided> {
        let lines = Lines::new(self.shape(), &axis.into())?;
        let shape = if axis.is_some() { self.shape() } else { &[self.len()] };
        if self.len() == 0 {
            return Strided::alloc(self.device(), shape, dtype);
        }
        let (source, finish) = (&self.source()?, &function(finish)?);
        let job = Scan { source, axis: lines.axis, fold, finish, width: dtype.width() }.check()?;
        let results = self.device().run("scan", self.len(), |on| on.scan(&job))?;
        Strided::of_results(self.device(), results, shape, dtype)
    }
}

impl Operands {
    /// As [`Lazy::fold_many`], where `body` gives the element of each fold, and nothing is divided.
    pub fn fold_many(
        self,
        lines: &Lines,
        folds: &[Fold],
        body: &dyn Fn(&[Wide]) -> Vec<Wide>,
    ) -> Result<Option<Strided>> {
        let bound = self.bind_all(&vec![DType::U64; folds.len()], body)?;
        let elements = Lazy { bound: bound.into(), dtype: DType::U64 };
        elements.fold_many(lines, folds, &vec![1; folds.len()])
    }
}
