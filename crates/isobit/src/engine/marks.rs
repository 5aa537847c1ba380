//! Sets of places, as packed bits.

use isobit_core::job::{Fold, Positions};
use isobit_core::trace::Word;
use isobit_core::{Backend, Buffer, DType, Result};

use super::fold::Reduction;
use super::lazy::Lazy;
use super::operands::Operands;
use super::shape::must_index;
use super::strided::Strided;
use crate::device::Device;

/// One bit for each of `len` places, packed into words.
pub struct Marks {
    pub words: Strided,
    len: usize,
}

impl Marks {
    pub fn new(device: &Device, bits: Buffer, len: usize) -> Result<Self> {
        Ok(Self { words: Strided::new(device, bits, &[len.div_ceil(32)], DType::U32)?, len })
    }

    pub fn none(device: &Device) -> Result<Self> {
        Ok(Self { words: Strided::alloc(device, &[0], DType::U32)?, len: 0 })
    }

    /// Marks the elements that are 1.
    pub fn of(x: &Lazy) -> Result<Self> {
        if x.len() == 0 {
            return Self::none(x.device());
        }
        let source = x.source()?;
        Self::new(x.device(), x.device().run("mark", x.len(), |on| on.mark(&source))?, x.len())
    }

    /// The number of marks in each tile.
    fn tile_counts(&self) -> Result<Strided> {
        let (words, tile) = (&self.words, Positions::TILE);
        let shape = [words.len().div_ceil(tile), tile];
        let ones = |word: Word| word.count_ones().into();
        let counts = if words.len().is_multiple_of(tile) {
            words.reshape(&shape)?.lazy()?.then(DType::U32, |word| ones(word.low))?
        } else {
            let operands = Operands::over(&words.device, &shape).flat_index()?.table(words)?;
            operands.compute(DType::U32, |at, tables| ones(tables[0].get(at[0]).low))?
        };
        Reduction::new(Fold::Add, DType::U64).run(&counts, 1)
    }

    /// The marked places, ascending. It waits for their number.
    pub fn positions(&self, index: DType) -> Result<Strided> {
        must_index(self.len, index)?;
        let (device, words) = (&self.words.device, self.words.len());
        if words == 0 {
            return Strided::alloc(device, &[0], index);
        }
        let list = |on: &dyn Backend| on.list_marks(&self.words.buffer, words, index.width());
        if let Some((places, count)) = device.run("list_marks", words, list)? {
            device.report_deferred()?;
            return Strided::new(device, places, &[count], index);
        }
        let ends = self.tile_counts()?.lazy()?.scan(None, Fold::Add, DType::U64, &|end| end)?;
        let count = ends.read(ends.len() - 1)? as usize;
        if count == 0 {
            return Strided::alloc(device, &[0], index);
        }
        let (bits, ends) = (&self.words.buffer, &ends.buffer);
        let job = Positions { bits, words, ends, count, width: index.width() }.check()?;
        Strided::new(
            device,
            device.run("positions", count, |on| on.positions(&job))?,
            &[count],
            index,
        )
    }
}
