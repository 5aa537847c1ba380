//! The backend's folds of segments and its sums at computed places.

use std::collections::BTreeMap;

use isobit_core::job::{Combine, Ending, Fold, GroupFold, ReduceSegments, ScatterSum};
use isobit_core::trace::{Table, Wide, Word};
use isobit_core::{DType, Result};

use super::fold::Reduction;
use super::gather::{gather_axis, param};
use super::lazy::Lazy;
use super::lines::Lines;
use super::operands::Operands;
use super::shape::Rearrange;
use super::strided::Strided;

/// The rows at which segments start, and then the row at which the last ends.
#[derive(Clone)]
pub struct Offsets {
    /// Packed `u32`s that do not decrease.
    pub words: Strided,
    /// No segment has more rows.
    pub longest: usize,
}

/// What a fold takes: elements, or the two factors of each, in one shape.
pub struct Terms {
    pub fold: GroupFold,
    pub factors: Vec<Lazy>,
}

impl Terms {
    pub fn of(fold: GroupFold, elements: Lazy) -> Self {
        Self { fold, factors: vec![elements] }
    }

    /// The type in which the fold is stored.
    pub fn result_type(&self) -> DType {
        match self.fold {
            GroupFold::Add | GroupFold::Max => DType::U64,
            GroupFold::ArgMax => DType::U32,
            GroupFold::SumF32 | GroupFold::Dot => DType::F32,
            GroupFold::SumF64 | GroupFold::DotF64 => DType::F64,
        }
    }

    /// Operands whose values are the factors.
    fn operands(&self) -> Result<Operands> {
        self.factors[1..].iter().try_fold(self.factors[0].operands()?, Operands::fused)
    }

    /// The fold along the middle axis of three.
    fn fold_lines(&self, divisor: usize) -> Result<Strided> {
        let (elements, dtype) = (&self.factors[0], self.result_type());
        let lines = Lines::new(elements.shape(), &1.into())?;
        let fold = match self.fold {
            GroupFold::Add => Fold::Add,
            GroupFold::Max => Fold::Max,
            GroupFold::ArgMax => Fold::ArgMax,
            GroupFold::SumF32 => Fold::SumF32,
            GroupFold::SumF64 => Fold::SumF64,
            GroupFold::Dot | GroupFold::DotF64 => {
                return self.operands()?.dot(&lines, dtype, |x| [x[0], x[1]]);
            }
        };
        Reduction { divisor: divisor as u64, ..Reduction::new(fold, dtype) }.along(elements, &lines)
    }
}

impl Offsets {
    /// The number of segments.
    pub fn count(&self) -> usize {
        self.words.len() - 1
    }

    /// The row at which each segment starts, and the row at which it ends.
    pub fn bounds(&self) -> Result<[Strided; 2]> {
        Ok([self.words.narrow(0, 0, self.count())?, self.words.narrow(0, 1, self.count())?])
    }

    /// The number of rows in each segment.
    pub fn lengths(&self) -> Result<Lazy> {
        let [starts, ends] = self.bounds()?;
        Operands::of(&starts)?
            .input(&ends)?
            .compute(DType::U32, |x, _| (x[1].low - x[0].low).into())
    }

    /// The same segments where each row has become two.
    pub fn doubled(&self) -> Result<Self> {
        let words = self.words.map(DType::U32, |offset| (offset.low << 1).into())?;
        Ok(Self { words, longest: 2 * self.longest })
    }

    /// The fold of each segment of `terms`, in a result whose rows have the shape `row`. The terms are taken in
    /// row-major order, in rows of that size.
    pub fn reduce(&self, terms: &Terms, ending: Ending, row: &[usize]) -> Result<Strided> {
        let shape = [&[self.count()], row].concat();
        let mut results = Strided::alloc(&self.words.device, &shape, terms.result_type())?;
        self.reduce_into(terms, ending, &mut results)?;
        Ok(results)
    }

    /// As `reduce`, into packed results that no other array shares.
    pub fn reduce_into(&self, terms: &Terms, ending: Ending, results: &mut Strided) -> Result<()> {
        if results.len() == 0 || self.offer(terms, ending, results)? {
            return Ok(());
        }
        // A backend may take the terms once they are stored.
        let columns = results.len() / self.count();
        let as_matrix = |factor: &Lazy| factor.store()?.reshape(&[factor.len() / columns, columns]);
        let matrices = terms.factors.iter().map(as_matrix).collect::<Result<Vec<_>>>()?;
        let factors = matrices.iter().map(Strided::lazy).collect::<Result<_>>()?;
        if self.offer(&Terms { fold: terms.fold, factors }, ending, results)? {
            return Ok(());
        }
        for (len, members) in self.by_length(matrices[0].len() == 0)? {
            if len > 0 || ending != Ending::Onto {
                self.reduce_alike(terms.fold, ending, &matrices, (len, &members), results)?;
            }
        }
        Ok(())
    }

    /// Whether the backend has made the folds.
    fn offer(&self, terms: &Terms, ending: Ending, results: &mut Strided) -> Result<bool> {
        let words = |x: &[Wide], _: &[Table]| {
            x.iter()
                .zip(&terms.factors)
                .flat_map(|(value, factor)| value.words(factor.dtype.width()))
                .collect()
        };
        let bound = terms.operands()?.bind(None, Box::new(words))?;
        if bound.len() == 0 {
            return Ok(false);
        }
        let (source, shape) = (bound.source()?, [self.count(), results.len() / self.count()]);
        let job = ReduceSegments::new(
            &source,
            &self.words.buffer,
            shape,
            self.longest,
            terms.fold,
            ending,
        )?;
        bound.device.run("reduce_segments", bound.len(), |on| {
            on.reduce_segments(&job, results.exclusive()?)
        })
    }

    /// The numbers of the segments that have each length. It waits for the offsets, unless all segments are empty.
    fn by_length(&self, are_empty: bool) -> Result<BTreeMap<usize, Vec<u32>>> {
        let read = || self.words.device.deferred().set_aside(|| self.words.read_all());
        let offsets = if are_empty { vec![0; self.words.len()] } else { read()? };
        let mut classes = BTreeMap::<usize, Vec<u32>>::new();
        for (number, pair) in (0..).zip(offsets.windows(2)) {
            classes.entry((pair[1] - pair[0]) as usize).or_default().push(number);
        }
        Ok(classes)
    }

    /// Folds the segments with these numbers, which all have `len` rows, as the lines of one array.
    fn reduce_alike(
        &self,
        fold: GroupFold,
        ending: Ending,
        matrices: &[Strided],
        (len, members): (usize, &[u32]),
        results: &mut Strided,
    ) -> Result<()> {
        let (device, columns) = (&self.words.device, matrices[0].shape()[1]);
        let members = Strided::upload(device, bytemuck::cast_slice(members), DType::U32)?;
        let starts = gather_axis(&self.words, &members, 0)?.reshape(&[members.len(), 1, 1])?;
        // The old result, if it counts, is one more row.
        let shape = [members.len(), len + usize::from(ending == Ending::Onto), columns];
        let lines_of = |matrix: &Strided| {
            let operands = Operands::over(device, &shape)
                .input(&starts)?
                .input(&members.reshape(starts.shape())?)?;
            let operands = operands.coordinate(1)?.coordinate(2)?.table(matrix)?.table(results)?;
            let dtype = if ending == Ending::Onto { results.dtype } else { matrix.dtype };
            operands.compute(dtype, |x, tables| {
                let (start, segment, row, column) = (x[0], x[1], x[2], x[3]);
                let element = tables[0].get((start + row) * param(columns) + column);
                let old = tables[1].get(segment * param(columns) + column);
                Wide::select(row.less(param(len)), element, old)
            })
        };
        let terms = Terms { fold, factors: matrices.iter().map(lines_of).collect::<Result<_>>()? };
        let folds = terms.fold_lines(if ending == Ending::Mean { len } else { 1 })?;
        drop(terms);
        let operands = Operands::of(&folds)?.input(&members.insert_axis(1)?)?.coordinate(1)?;
        operands.scatter(results, Combine::Write, |x, _| (x[1] * param(columns) + x[2], x[0]))
    }
}

impl Operands {
    /// Adds a value to packed `target` for each element, exactly. `body` gives the position and the value, and `run`
    /// neighbours go to neighbours. It says whether the backend did.
    pub fn scatter_sum(
        self,
        target: &mut Strided,
        fold: GroupFold,
        run: usize,
        body: impl FnOnce(&[Wide]) -> (Wide, Wide),
    ) -> Result<bool> {
        let words = |x: &[Wide], _: &[Table]| -> Vec<Word> {
            let (position, value) = body(x);
            [vec![position.low, position.high], value.words(fold.width())].concat()
        };
        let bound = self.bind(None, Box::new(words))?;
        let source = bound.source()?;
        let job = ScatterSum::new(&source, target.len(), run, fold)?;
        bound.device.run("scatter_sum", bound.len(), |on| on.scatter_sum(&job, target.exclusive()?))
    }
}
