//! The exact dot product and running sum of `f64`s.

use isobit_core::job::{Axis, Fold, LongSum};
use isobit_core::recipe::limbs::{Limbs, MOST_TERMS};
use isobit_core::trace::{Table, Wide, Word};
use isobit_core::{Buffer, DType, Error, Result, Width};

use super::fold::Reduction;
use super::lazy::{Bound, Lazy};
use super::lines::Lines;
use super::operands::Operands;
use super::strided::Strided;

impl Bound {
    /// The backend's own sums, if it has them.
    fn long_sum(&self, axis: Axis) -> Result<Option<Buffer>> {
        let source = self.source()?;
        let job = LongSum::new(&source, axis)?;
        self.device.run("long_sum", self.len(), |on| on.long_sum(&job))
    }

    /// What each product of the factors, or else each term, adds to each limb. The limbs are the first of four axes.
    fn shares(&self, axis: Axis, limbs: &Limbs) -> Result<Lazy> {
        Error::limit(
            "the length of a line",
            axis.len,
            MOST_TERMS as u64,
            "use one of isobit's own backends",
        )?;
        let shape = [limbs.count(), axis.outer, axis.len, axis.inner];
        let factors = self.store_many(&vec![DType::F64; self.traced.program.result_words() / 2])?;
        let operands = Operands::over(&self.device, &shape).coordinate(0)?;
        let operands = factors
            .iter()
            .try_fold(operands, |all, factor| all.input(&factor.reshape(&shape[1..])?))?;
        operands.compute(DType::I64, |x, _| {
            limbs.share(x[1], x.get(2).copied().unwrap_or(1f64.to_bits().into()), x[0].low)
        })
    }

    /// Each line's exact sum of products, where the program gives two `f64`s.
    pub fn long_dot(&self, lines: &Lines) -> Result<Strided> {
        if self.len() == 0 {
            return Strided::full(&self.device, &lines.shape, DType::F64, 0);
        }
        let (factors, Lines { axis, .. }) =
            self.running(self.traced.program.clone(), DType::F64).along_memory(lines, false)?;
        if let Some(sums) = factors.bound.long_sum(axis)? {
            return Strided::new(&self.device, sums, &lines.shape, DType::F64);
        }
        let limbs = &Limbs::OF_PRODUCTS;
        let sums =
            Reduction::new(Fold::Add, DType::I64).run(&factors.bound.shares(axis, limbs)?, 2)?;
        rounded(&sums, limbs, &lines.shape)
    }
}

/// The `f64`s whose limbs stand along the first axis of `sums`, which is packed.
fn rounded(sums: &Strided, limbs: &Limbs, shape: &[usize]) -> Result<Strided> {
    let operands = Operands::over(&sums.device, shape).flat_index()?.table(sums)?;
    let total = |at: &[Wide], tables: &[Table]| {
        let stride = Wide::param((sums.len() / limbs.count()) as u64, Width::Pair);
        limbs.rounded(&|number: Word| tables[0].get(at[0] + stride * number))
    };
    operands.compute(DType::F64, total)?.store()
}

impl Lazy {
    /// The exact sum of each prefix of `f64`s along `axis`, or of all in row-major order.
    pub fn long_cumsum(&self, axis: Option<isize>) -> Result<Strided> {
        let lines = Lines::new(self.shape(), &axis.into())?;
        let shape = if axis.is_some() { self.shape() } else { &[self.len()] };
        if self.len() == 0 {
            return Strided::alloc(self.device(), shape, DType::F64);
        }
        if let Some(sums) = self.bound.long_sum(lines.axis)? {
            return Strided::new(self.device(), sums, shape, DType::F64);
        }
        let limbs = &Limbs::OF_TERMS;
        let sums =
            self.bound
                .shares(lines.axis, limbs)?
                .scan(Some(2), Fold::Add, DType::I64, &|sum| sum)?;
        rounded(&sums, limbs, shape)
    }
}

impl Operands {
    /// Each line's dot product of two values that are `Complex32`s, if the backend makes those
    /// itself.
    pub fn complex_dot(self, lines: &Lines) -> Result<Option<Strided>> {
        let operands = self.recurring("complex dot", &[]);
        let bound = operands.bind_all(&[DType::Complex32; 2], &|x| x.to_vec())?;
        if bound.len() == 0 {
            return Ok(None);
        }
        let factors = Lazy { bound: bound.into(), dtype: DType::Complex32 };
        let (factors, Lines { axis, .. }) = factors.along_memory(lines, false)?;
        let (source, device) = (factors.source()?, factors.device());
        let job = LongSum::new(&source, axis)?;
        let sums = device.run("complex_dot", source.len(), |on| on.complex_dot(&job))?;
        sums.map(|sums| Strided::new(device, sums, &lines.shape, DType::Complex32)).transpose()
    }

    /// Each line's exact sum of the products of the two floats of type `dtype` that `factors` gives.
    pub fn dot(
        self,
        lines: &Lines,
        dtype: DType,
        factors: impl FnOnce(&[Wide]) -> [Wide; 2],
    ) -> Result<Strided> {
        let words = |x: &[Wide], _: &[Table]| {
            factors(x).iter().flat_map(|factor| factor.words(dtype.width())).collect()
        };
        let bound = self.bind(None, Box::new(words))?;
        if dtype == DType::F64 {
            return bound.long_dot(lines);
        }
        Reduction::new(Fold::Dot, dtype)
            .along(&Lazy { bound: bound.into(), dtype: DType::U64 }, lines)
    }
}
