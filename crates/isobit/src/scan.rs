//! Running sums and extremes.

use isobit_core::job::{Fold, Scan};
use isobit_core::trace::{Wide, function};
use isobit_core::{DType, Result};

use crate::expr::order::{self, End, key_type};
use crate::lazy::{Lazy, Operands};
use crate::raw::Raw;
use crate::reduce::Lines;
use crate::{Array, Ordered, Real};

fn scan(
    x: &Lazy,
    axis: Option<isize>,
    fold: Fold,
    dtype: DType,
    finish: impl FnOnce(Wide) -> Wide,
) -> Result<Raw> {
    let lines = Lines::new(x.shape(), axis)?;
    let shape = if axis.is_some() { x.shape() } else { &[x.len()] };
    if x.len() == 0 {
        return Raw::alloc(x.device(), shape, dtype);
    }
    let (source, finish) = (&x.source()?, &function(finish)?);
    let job = Scan { source, axis: lines.axis, fold, finish, width: dtype.width() }.check()?;
    Raw::new(x.device(), x.device().run("scan", x.len(), |on| on.scan(&job))?, shape, dtype)
}

pub fn cumsum(x: &Lazy, axis: Option<isize>) -> Result<Raw> {
    let fold = if x.dtype == DType::F32 { Fold::SumF32 } else { Fold::Add };
    let stored =
        |sum: Wide| Wide::stored(x.dtype.width(), |word| [sum.low, sum.high][word as usize]);
    scan(x, axis, fold, x.dtype, stored)
}

/// Sums the elements moved one place along the axis, with zero in front.
fn cumsum_exclusive(x: &Raw, axis: isize) -> Result<Raw> {
    let along = x.axis(axis)?;
    let operands = Operands::over(&x.device, x.shape()).position(&x.layout)?.coordinate(along)?;
    let moved = operands.table(x)?.compute(x.dtype, |at, tables| {
        let stride = Wide::param(x.layout.strides()[along] as u64, DType::I64.width());
        Wide::select(at[1].is_zero(), 0, tables[0].get(at[0] - stride))
    })?;
    cumsum(&moved, Some(axis))
}

fn running_extreme(x: &Lazy, axis: Option<isize>, end: End) -> Result<Raw> {
    let keys = x.then(key_type(x.dtype), |value| order::key(value, x.dtype, end))?;
    scan(&keys, axis, Fold::Max, x.dtype, |key| order::from_key(key, x.dtype, end))
}

for_arrays_and_fused! {
    impl<T: Real> {
        /// The sum of each prefix, in row-major order. Each float is the exact sum of its prefix,
        /// rounded once. Integers keep their type and wrap.
        #[doc = example!("assert_eq!(device.array(&[1e30f32, 1.0, -1e30])?.cumsum()?.to_vec()?, [1e30, 1e30, 1.0]);")]
        pub fn cumsum(&self) -> Result<Array<T>> {
            cumsum(&self.lazy()?, None).map(Array::new)
        }

        /// [`cumsum`](Self::cumsum) along an axis.
        #[doc = example!("assert_eq!(device.ones::<i32>([2, 2])?.cumsum_axis(0)?.to_vec()?, [1, 1, 2, 2]);")]
        pub fn cumsum_axis(&self, axis: isize) -> Result<Array<T>> {
            cumsum(&self.lazy()?, Some(axis)).map(Array::new)
        }
    }

    impl<T: Ordered> {
        /// The [`max`](Self::max) of each prefix, in row-major order.
        #[doc = example!("assert_eq!(device.array(&[1, 3, 2])?.cummax()?.to_vec()?, [1, 3, 3]);")]
        pub fn cummax(&self) -> Result<Array<T>> {
            running_extreme(&self.lazy()?, None, End::High).map(Array::new)
        }

        /// [`cummax`](Self::cummax) along an axis.
        #[doc = example!("assert_eq!(device.eye::<i32>(2)?.cummax_axis(1)?.to_vec()?, [1, 1, 0, 1]);")]
        pub fn cummax_axis(&self, axis: isize) -> Result<Array<T>> {
            running_extreme(&self.lazy()?, Some(axis), End::High).map(Array::new)
        }

        /// The [`min`](Self::min) of each prefix, in row-major order.
        #[doc = example!("assert_eq!(device.array(&[3, 1, 2])?.cummin()?.to_vec()?, [3, 1, 1]);")]
        pub fn cummin(&self) -> Result<Array<T>> {
            running_extreme(&self.lazy()?, None, End::Low).map(Array::new)
        }

        /// [`cummin`](Self::cummin) along an axis.
        #[doc = example!("assert_eq!(device.eye::<i32>(2)?.cummin_axis(1)?.to_vec()?, [1, 0, 0, 0]);")]
        pub fn cummin_axis(&self, axis: isize) -> Result<Array<T>> {
            running_extreme(&self.lazy()?, Some(axis), End::Low).map(Array::new)
        }
    }
}

impl<T: Real> Array<T> {
    /// As [`cumsum`](Self::cumsum), with each element left out of its own sum.
    #[doc = example!("assert_eq!(device.array(&[1, 2, 3])?.cumsum_exclusive()?.to_vec()?, [0, 1, 3]);")]
    pub fn cumsum_exclusive(&self) -> Result<Self> {
        cumsum_exclusive(&self.raw.flatten()?, 0).map(Self::new)
    }

    /// [`cumsum_exclusive`](Self::cumsum_exclusive) along an axis.
    #[doc = example!("assert_eq!(device.ones::<i32>([2, 2])?.cumsum_exclusive_axis(0)?.to_vec()?, [0, 0, 1, 1]);")]
    pub fn cumsum_exclusive_axis(&self, axis: isize) -> Result<Self> {
        cumsum_exclusive(&self.raw, axis).map(Self::new)
    }
}
