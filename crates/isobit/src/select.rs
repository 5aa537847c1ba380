//! Listing and keeping the elements that are not zero.

use isobit_core::job::{Fold, Positions};
use isobit_core::trace::{Wide, Word};
use isobit_core::{Buffer, DType, Result};

use crate::expr::is_nonzero;
use crate::index::gather_axis;
use crate::lazy::{Lazy, Operands};
use crate::raw::{Raw, mismatch, must_index};
use crate::reduce::Reduction;
use crate::scan::cumsum;
use crate::{Array, Device, Element, Index};

/// One bit for each of `len` places, packed into words.
pub struct Marks {
    pub words: Raw,
    len: usize,
}

impl Marks {
    pub fn new(device: &Device, bits: Buffer, len: usize) -> Result<Self> {
        Ok(Self { words: Raw::new(device, bits, &[len.div_ceil(32)], DType::U32)?, len })
    }

    pub fn none(device: &Device) -> Result<Self> {
        Ok(Self { words: Raw::alloc(device, &[0], DType::U32)?, len: 0 })
    }

    /// Marks the elements that are not zero.
    pub fn of(x: &Lazy) -> Result<Self> {
        if x.len() == 0 {
            return Self::none(x.device());
        }
        let flags = x.then(DType::Bool, |value| is_nonzero(value, x.dtype).into())?;
        let source = flags.source()?;
        Self::new(x.device(), x.device().run("mark", x.len(), |on| on.mark(&source))?, x.len())
    }

    /// The number of marks in each tile.
    fn tile_counts(&self) -> Result<Raw> {
        let (words, tile) = (&self.words, Positions::TILE);
        let shape = [words.len().div_ceil(tile), tile];
        let ones = |word: Word| word.count_ones().into();
        let counts = if words.len().is_multiple_of(tile) {
            words.reshape(&shape)?.lazy()?.then(DType::U32, |word| ones(word.low))?
        } else {
            let operands = Operands::over(&words.device, &shape).flat_index()?.table(words)?;
            operands.compute(DType::U32, |at, tables| ones(tables[0].get(at[0]).low))?
        };
        Reduction::new(Fold::Add, DType::U64).run(&counts, Some(1))
    }

    /// The marked places, ascending. It waits for their number.
    pub fn positions(&self, index: DType) -> Result<Raw> {
        must_index(self.len, index)?;
        let (device, words) = (&self.words.device, self.words.len());
        if words == 0 {
            return Raw::alloc(device, &[0], index);
        }
        let ends = cumsum(&self.tile_counts()?.lazy()?, None)?;
        let count = ends.read(ends.len() - 1)? as usize;
        if count == 0 {
            return Raw::alloc(device, &[0], index);
        }
        let (bits, ends) = (&self.words.buffer, &ends.buffer);
        let job = Positions { bits, words, ends, count, width: index.width() }.check()?;
        Raw::new(device, device.run("positions", count, |on| on.positions(&job))?, &[count], index)
    }
}

fn compress(x: &Raw, mask: &Raw, axis: usize) -> Result<Raw> {
    x.device.must_be(&mask.device)?;
    let index = if mask.len() > u32::MAX as usize { DType::U64 } else { DType::U32 };
    gather_axis(x, &Marks::of(&mask.lazy()?)?.positions(index)?, axis)
}

for_arrays_and_fused! {
    impl<T: Element> {
        /// The row-major indices of the elements that are not zero, ascending. Subnormals and NaNs
        /// count. It waits for their number.
        #[doc = example!("assert_eq!(device.array(&[0, 5, 0, 7])?.nonzero()?.to_vec()?, [1, 3]);")]
        pub fn nonzero(&self) -> Result<Array<u32>> {
            self.nonzero_as()
        }

        /// [`nonzero`](Self::nonzero) with indices of a chosen type.
        #[doc = example!("assert_eq!(device.array(&[0, 5])?.nonzero_as::<u64>()?.to_vec()?, [1]);")]
        pub fn nonzero_as<I: Index>(&self) -> Result<Array<I>> {
            let lazy = self.lazy()?;
            must_index(lazy.len(), I::DTYPE)?;
            Marks::of(&lazy)?.positions(I::DTYPE).map(Array::new)
        }
    }
}

impl<T: Element> Array<T> {
    /// Each element's row-major index, or -1 where it is zero.
    #[doc = example!("assert_eq!(device.array(&[0, 5, 0, 7])?.nonzero_map()?.to_vec()?, [-1, 1, -1, 3]);")]
    pub fn nonzero_map(&self) -> Result<Array<i64>> {
        let index = |x: &[Wide], _: &[_]| Wide::select(is_nonzero(x[0], T::DTYPE), x[1], u64::MAX);
        Operands::of(&self.raw)?.flat_index()?.compute(DType::I64, index)?.store().map(Array::new)
    }

    /// The elements where `mask`, of the same shape, is true, in row-major order: NumPy's
    /// `a[mask]`. It waits for their number.
    #[doc = example!("let a = device.array(&[3, -1, 4])?;", "assert_eq!(a.extract(&a.greater(0)?)?.to_vec()?, [3, 4]);")]
    pub fn extract(&self, mask: &Array<bool>) -> Result<Self> {
        if mask.shape() != self.shape() {
            return Err(mismatch("extract", self.shape(), mask.shape()));
        }
        compress(&self.raw.flatten()?, &mask.raw, 0).map(Self::new)
    }

    /// Keeps the places of an axis where `mask`, of that axis's length, is true.
    #[doc = example!(
        "let a = device.arange::<i32>(4)?.reshape([2, 2])?;",
        "assert_eq!(a.compress(&device.array(&[false, true])?, 0)?.to_vec()?, [2, 3]);"
    )]
    pub fn compress(&self, mask: &Array<bool>, axis: isize) -> Result<Self> {
        let axis = self.raw.axis(axis)?;
        if mask.shape() != [self.shape()[axis]] {
            return Err(mismatch("compress", self.shape(), mask.shape()));
        }
        compress(&self.raw, &mask.raw, axis).map(Self::new)
    }
}
