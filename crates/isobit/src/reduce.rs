//! Reductions, whole or along an axis.

use isobit_core::job::{Axis, Fold, Reduce};
use isobit_core::trace::{Wide, function};
use isobit_core::{DType, Error, MAX_RANK, NAN_F32, NAN_F64, Result};

use crate::expr::order::{self, End, key_type};
use crate::expr::{cast, is_nonzero};
use crate::lazy::Lazy;
use crate::raw::{Raw, must_index, resolve_axis};
use crate::{Array, Element, Index, Ordered, Summable};

/// The lines that a reduction or a scan folds.
pub struct Lines {
    pub axis: Axis,
    /// The shape that a reduction leaves.
    pub shape: Vec<usize>,
}

impl Lines {
    /// Along `axis`, or with `None` one line through all elements.
    pub fn new(shape: &[usize], axis: Option<isize>) -> Result<Self> {
        let (start, end) = match axis {
            Some(axis) => resolve_axis(axis, shape.len()).map(|axis| (axis, axis + 1))?,
            None => (0, shape.len()),
        };
        let (before, folded, after) = (&shape[..start], &shape[start..end], &shape[end..]);
        let [outer, len, inner] = [before, folded, after].map(|part| part.iter().product());
        Ok(Self { axis: Axis { outer, len, inner }, shape: [before, after].concat() })
    }
}

/// A reduction whose result for an empty line is all zero bits.
pub struct Reduction {
    pub fold: Fold,
    pub dtype: DType,
    pub divisor: u64,
    pub tree: bool,
}

impl Reduction {
    pub fn new(fold: Fold, dtype: DType) -> Self {
        Self { fold, dtype, divisor: 1, tree: false }
    }

    pub fn run(&self, x: &Lazy, axis: Option<isize>) -> Result<Raw> {
        self.finishing(x, Lines::new(x.shape(), axis)?, |total| total)
    }

    fn finishing(&self, x: &Lazy, lines: Lines, finish: impl FnOnce(Wide) -> Wide) -> Result<Raw> {
        let &Self { fold, dtype, divisor, tree } = self;
        if x.len() == 0 {
            return Raw::full(x.device(), &lines.shape, dtype, 0);
        }
        let (source, finish, width) = (&x.source()?, &function(finish)?, dtype.width());
        let job =
            Reduce { source, axis: lines.axis, fold, divisor, finish, width, tree }.check()?;
        Raw::new(
            x.device(),
            x.device().run("reduce", x.len(), |on| on.reduce(&job))?,
            &lines.shape,
            dtype,
        )
    }
}

/// The exact sum of floats over `divisor`.
pub fn float_sum(x: &Lazy, axis: Option<isize>, divisor: usize) -> Result<Raw> {
    let (fold, nan) = match x.dtype {
        DType::F32 => (Fold::SumF32, NAN_F32.into()),
        DType::F64 => (Fold::SumF64, NAN_F64),
        _ => {
            let real = float_sum(&x.then(DType::F32, |z| z.low.into())?, axis, divisor)?;
            let imag = float_sum(&x.then(DType::F32, |z| z.high.into())?, axis, divisor)?;
            return real.lazy()?.zip(&imag, x.dtype, |re, im| Wide::new(re.low, im.low))?.store();
        }
    };
    if divisor == 0 {
        return Raw::full(x.device(), &Lines::new(x.shape(), axis)?.shape, x.dtype, nan);
    }
    Reduction { divisor: divisor as u64, ..Reduction::new(fold, x.dtype) }.run(x, axis)
}

fn sum(x: &Lazy, axis: Option<isize>) -> Result<Raw> {
    match x.dtype {
        DType::F32 | DType::F64 | DType::Complex32 => float_sum(x, axis, 1),
        DType::I32 | DType::I64 => {
            let wide = x.then(DType::I64, |value| cast(value, x.dtype, DType::I64))?;
            Reduction::new(Fold::Add, DType::I64).run(&wide, axis)
        }
        _ => Reduction::new(Fold::Add, DType::U64).run(x, axis),
    }
}

fn mean(x: &Lazy, axis: Option<isize>) -> Result<Raw> {
    let len = Lines::new(x.shape(), axis)?.axis.len;
    match x.dtype {
        DType::F32 | DType::F64 | DType::Complex32 => float_sum(x, axis, len),
        DType::I64 | DType::U64 if x.len() > 0 => mean_of_halves(x, axis),
        _ => float_sum(&x.then(DType::F64, |value| cast(value, x.dtype, DType::F64))?, axis, len),
    }
}

/// The mean of 64-bit integers. An `f64` holds either half of one exactly, so each line is read
/// twice over: once for its low halves, and once for its high ones.
fn mean_of_halves(x: &Lazy, axis: Option<isize>) -> Result<Raw> {
    let Lines { axis: Axis { outer, len, inner }, shape } = Lines::new(x.shape(), axis)?;
    let rank = x.shape().len();
    if rank == MAX_RANK {
        // There is no room for another axis.
        let lines = x.store()?.reshape(&[outer, len, inner])?;
        return mean_of_halves(&lines.lazy()?, Some(1))?.reshape(&shape);
    }
    let first_folded = axis.map_or(Ok(0), |axis| resolve_axis(axis, rank))?;
    let halves = x.repeated(first_folded, 2, DType::F64, |value, is_high| {
        let half = Wide::select(is_high, Wide::new(0, value.high), value.low);
        cast(half, x.dtype, DType::F64)
    })?;
    let lines = Lines { axis: Axis { outer, len: 2 * len, inner }, shape };
    let sum = Reduction { divisor: len as u64, ..Reduction::new(Fold::SumF64, DType::F64) };
    sum.finishing(&halves, lines, |total| total)
}

/// The length of a line, which must not be 0.
fn nonempty(op: &'static str, x: &Lazy, axis: Option<isize>) -> Result<usize> {
    let len = Lines::new(x.shape(), axis)?.axis.len;
    if len == 0 { Err(Error::Empty { op }) } else { Ok(len) }
}

pub fn extreme(x: &Lazy, axis: Option<isize>, end: End) -> Result<Raw> {
    nonempty(if end == End::High { "max" } else { "min" }, x, axis)?;
    let keys = x.then(key_type(x.dtype), |value| order::key(value, x.dtype, end))?;
    let lines = Lines::new(x.shape(), axis)?;
    Reduction::new(Fold::Max, x.dtype)
        .finishing(&keys, lines, |key| order::from_key(key, x.dtype, end))
}

pub fn arg_extreme(
    x: &Lazy,
    axis: Option<isize>,
    end: End,
    index: DType,
    tree: bool,
) -> Result<Raw> {
    must_index(nonempty(if end == End::High { "argmax" } else { "argmin" }, x, axis)?, index)?;
    let ranks = x.then(key_type(x.dtype), |value| order::rank(value, x.dtype, end))?;
    Reduction { tree, ..Reduction::new(Fold::ArgMax, index) }.run(&ranks, axis)
}

/// The row-major index of the first element that is 1, if any is. It waits for the device.
pub fn first_true(flags: &Lazy) -> Result<Option<usize>> {
    if Reduction::new(Fold::Max, DType::U32).run(flags, None)?.read(0)? == 0 {
        return Ok(None);
    }
    Ok(Some(Reduction::new(Fold::ArgMax, DType::U64).run(flags, None)?.read(0)? as usize))
}

fn fold_nonzero(x: &Lazy, axis: Option<isize>, fold: Fold, dtype: DType) -> Result<Raw> {
    Reduction::new(fold, dtype)
        .run(&x.then(DType::Bool, |value| is_nonzero(value, x.dtype).into())?, axis)
}

fn all(x: &Lazy, axis: Option<isize>) -> Result<Raw> {
    let zeros = x.then(DType::Bool, |value| (is_nonzero(value, x.dtype) ^ 1).into())?;
    Reduction::new(Fold::Max, DType::Bool)
        .run(&zeros, axis)?
        .map(DType::Bool, |any_zero| any_zero ^ 1)
}

for_arrays_and_fused! {
    impl<T: Summable> {
        /// The sum. For floats it is the exact sum, rounded once. Integers wrap in 64 bits.
        #[doc = example!("assert_eq!(device.array(&[1e30f32, 1.0, -1e30])?.sum()?.item()?, 1.0);")]
        pub fn sum(&self) -> Result<Array<T::Sum>> {
            sum(&self.lazy()?, None).map(Array::new)
        }

        /// [`sum`](Self::sum) along an axis.
        #[doc = example!("assert_eq!(device.array(&[1i32, 2, 3, 4])?.reshape([2, 2])?.sum_axis(0)?.to_vec()?, [4, 6]);")]
        pub fn sum_axis(&self, axis: isize) -> Result<Array<T::Sum>> {
            sum(&self.lazy()?, Some(axis)).map(Array::new)
        }

        /// The exact sum over the count, rounded once. With no elements it is NaN.
        #[doc = example!("assert_eq!(device.array(&[1u8, 2])?.mean()?.item()?, 1.5);")]
        pub fn mean(&self) -> Result<Array<T::Mean>> {
            mean(&self.lazy()?, None).map(Array::new)
        }

        /// [`mean`](Self::mean) along an axis.
        #[doc = example!("assert_eq!(device.eye::<f32>(2)?.mean_axis(1)?.to_vec()?, [0.5, 0.5]);")]
        pub fn mean_axis(&self, axis: isize) -> Result<Array<T::Mean>> {
            mean(&self.lazy()?, Some(axis)).map(Array::new)
        }
    }

    impl<T: Ordered> {
        /// The smallest element. NaN wins, and -0 is below +0. With no elements it is an error.
        #[doc = example!("assert_eq!(device.array(&[3, -1, 2])?.min()?.item()?, -1);")]
        pub fn min(&self) -> Result<Array<T>> {
            extreme(&self.lazy()?, None, End::Low).map(Array::new)
        }

        /// [`min`](Self::min) along an axis.
        #[doc = example!("assert_eq!(device.array(&[1, 4, 3, 2])?.reshape([2, 2])?.min_axis(0)?.to_vec()?, [1, 2]);")]
        pub fn min_axis(&self, axis: isize) -> Result<Array<T>> {
            extreme(&self.lazy()?, Some(axis), End::Low).map(Array::new)
        }

        /// The largest element. NaN wins, and -0 is below +0. With no elements it is an error.
        #[doc = example!("assert_eq!(device.array(&[3, -1, 2])?.max()?.item()?, 3);")]
        pub fn max(&self) -> Result<Array<T>> {
            extreme(&self.lazy()?, None, End::High).map(Array::new)
        }

        /// [`max`](Self::max) along an axis.
        #[doc = example!("assert_eq!(device.array(&[1, 4, 3, 2])?.reshape([2, 2])?.max_axis(0)?.to_vec()?, [3, 4]);")]
        pub fn max_axis(&self, axis: isize) -> Result<Array<T>> {
            extreme(&self.lazy()?, Some(axis), End::High).map(Array::new)
        }

        /// The row-major index of the first NaN, or else of the first smallest element.
        #[doc = example!("assert_eq!(device.array(&[3, 1, 1])?.argmin()?.item()?, 1);")]
        pub fn argmin(&self) -> Result<Array<u64>> {
            arg_extreme(&self.lazy()?, None, End::Low, DType::U64, false).map(Array::new)
        }

        /// [`argmin`](Self::argmin) along an axis.
        #[doc = example!("assert_eq!(device.eye::<i32>(2)?.argmin_axis(1)?.to_vec()?, [1, 0]);")]
        pub fn argmin_axis(&self, axis: isize) -> Result<Array<u32>> {
            self.argmin_axis_as(axis)
        }

        /// [`argmin_axis`](Self::argmin_axis) with indices of a chosen type.
        #[doc = example!("assert_eq!(device.eye::<i32>(2)?.argmin_axis_as::<u64>(1)?.to_vec()?, [1, 0]);")]
        pub fn argmin_axis_as<I: Index>(&self, axis: isize) -> Result<Array<I>> {
            arg_extreme(&self.lazy()?, Some(axis), End::Low, I::DTYPE, false).map(Array::new)
        }

        /// The row-major index of the first NaN, or else of the first largest element.
        #[doc = example!("assert_eq!(device.array(&[1, 3, 3])?.argmax()?.item()?, 1);")]
        pub fn argmax(&self) -> Result<Array<u64>> {
            arg_extreme(&self.lazy()?, None, End::High, DType::U64, false).map(Array::new)
        }

        /// [`argmax`](Self::argmax) along an axis.
        #[doc = example!("assert_eq!(device.eye::<i32>(2)?.argmax_axis(1)?.to_vec()?, [0, 1]);")]
        pub fn argmax_axis(&self, axis: isize) -> Result<Array<u32>> {
            self.argmax_axis_as(axis)
        }

        /// [`argmax_axis`](Self::argmax_axis) with indices of a chosen type.
        #[doc = example!("assert_eq!(device.eye::<i32>(2)?.argmax_axis_as::<u64>(1)?.to_vec()?, [0, 1]);")]
        pub fn argmax_axis_as<I: Index>(&self, axis: isize) -> Result<Array<I>> {
            arg_extreme(&self.lazy()?, Some(axis), End::High, I::DTYPE, false).map(Array::new)
        }
    }

    impl<T: Element> {
        /// Whether some element is not zero.
        #[doc = example!("assert!(device.array(&[false, true])?.any()?.item()?);")]
        pub fn any(&self) -> Result<Array<bool>> {
            fold_nonzero(&self.lazy()?, None, Fold::Max, DType::Bool).map(Array::new)
        }

        /// [`any`](Self::any) along an axis.
        #[doc = example!("assert_eq!(device.eye::<bool>(2)?.any_axis(0)?.to_vec()?, [true, true]);")]
        pub fn any_axis(&self, axis: isize) -> Result<Array<bool>> {
            fold_nonzero(&self.lazy()?, Some(axis), Fold::Max, DType::Bool).map(Array::new)
        }

        /// Whether no element is zero.
        #[doc = example!("assert!(!device.array(&[false, true])?.all()?.item()?);")]
        pub fn all(&self) -> Result<Array<bool>> {
            all(&self.lazy()?, None).map(Array::new)
        }

        /// [`all`](Self::all) along an axis.
        #[doc = example!("assert_eq!(device.eye::<bool>(2)?.all_axis(0)?.to_vec()?, [false, false]);")]
        pub fn all_axis(&self, axis: isize) -> Result<Array<bool>> {
            all(&self.lazy()?, Some(axis)).map(Array::new)
        }

        /// How many elements are not zero. Subnormals and NaNs count.
        #[doc = example!("assert_eq!(device.array(&[-0.0, 1e-42, f32::NAN])?.count_nonzero()?.item()?, 2);")]
        pub fn count_nonzero(&self) -> Result<Array<u64>> {
            fold_nonzero(&self.lazy()?, None, Fold::Add, DType::U64).map(Array::new)
        }

        /// [`count_nonzero`](Self::count_nonzero) along an axis.
        #[doc = example!("assert_eq!(device.eye::<f32>(2)?.count_nonzero_axis(0)?.to_vec()?, [1, 1]);")]
        pub fn count_nonzero_axis(&self, axis: isize) -> Result<Array<u64>> {
            fold_nonzero(&self.lazy()?, Some(axis), Fold::Add, DType::U64).map(Array::new)
        }
    }
}
