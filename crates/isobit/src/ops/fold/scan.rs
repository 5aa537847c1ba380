//! Running sums and extremes.

use isobit_core::job::{Axis, Fold};
use isobit_core::trace::Wide;
use isobit_core::{DType, DeviceKind, Kind, Result, Width};

use crate::array::{AnyArray, Array};
use crate::element::{Class, Number, Ordered};
use crate::engine::{Lazy, Lines, Operands, Rearrange, Strided};
use crate::expr::order::{self, End, key_type};

/// Up to this many `Complex64`s, a GPU's scan takes as long for both parts as for one.
const FEW_COMPLEX: usize = 1 << 19;

/// The running sums of one part.
fn cumsum(x: &Lazy, axis: Option<isize>) -> Result<Strided> {
    let fold = match x.dtype.kind() {
        Kind::F32 => Fold::SumF32,
        Kind::F64 => return x.long_cumsum(axis),
        Kind::Bool | Kind::Unsigned | Kind::Signed => Fold::Add,
        Kind::Half | Kind::Complex32 | Kind::Complex64 => unreachable!("{} is not `Real`", x.dtype),
    };
    x.scan(axis, fold, x.dtype, &|sum| Wide::stored(x.dtype.width(), |word| sum.word(word)))
}

/// Sums the elements moved one place along the axis, with zero in front.
fn cumsum_exclusive(x: &Strided, axis: isize) -> Result<Strided> {
    let along = x.axis(axis)?;
    let operands = Operands::over(&x.device, x.shape()).position(&x.layout)?.coordinate(along)?;
    let moved = operands.table(x)?.compute(x.dtype, |at, tables| {
        let stride = Wide::param(x.layout.strides()[along] as u64, Width::Pair);
        Wide::select(at[1].is_zero(), 0, tables[0].get(at[0] - stride))
    })?;
    cumsum(&moved, Some(axis))
}

fn running_extreme(x: &Lazy, axis: Option<isize>, end: End) -> Result<Strided> {
    let keys = x.then(key_type(x.dtype), |value| order::key(value, x.dtype, end))?;
    keys.scan(axis, Fold::Max, x.dtype, &|key| order::from_key(key, x.dtype, end))
}

for_arrays_and_fused! {
    impl<T: Number> {
        /// The sum of each prefix, in row-major order. Each float, and each part of a complex number, is the exact sum of its prefix,
        /// rounded once. Integers keep their type and wrap.
        #[doc = example!("assert_eq!(device.array(&[1e30f32, 1.0, -1e30])?.cumsum()?.to_vec()?, [1e30, 1e30, 1.0]);")]
        pub fn cumsum(&self) -> Result<Array<T>> {
            self.any.cumsum(None).map(Array::new)
        }

        /// [`cumsum`](Self::cumsum) along an axis.
        #[doc = example!("assert_eq!(device.ones::<i32>([2, 2])?.cumsum_axis(0)?.to_vec()?, [1, 1, 2, 2]);")]
        pub fn cumsum_axis(&self, axis: isize) -> Result<Array<T>> {
            self.any.cumsum(Some(axis)).map(Array::new)
        }
    }

    impl<T: Ordered> {
        /// The [`max`](Self::max) of each prefix, in row-major order.
        #[doc = example!("assert_eq!(device.array(&[1, 3, 2])?.cummax()?.to_vec()?, [1, 3, 3]);")]
        pub fn cummax(&self) -> Result<Array<T>> {
            self.any.cummax(None).map(Array::new)
        }

        /// [`cummax`](Self::cummax) along an axis.
        #[doc = example!("assert_eq!(device.eye::<i32>(2)?.cummax_axis(1)?.to_vec()?, [1, 1, 0, 1]);")]
        pub fn cummax_axis(&self, axis: isize) -> Result<Array<T>> {
            self.any.cummax(Some(axis)).map(Array::new)
        }

        /// The [`min`](Self::min) of each prefix, in row-major order.
        #[doc = example!("assert_eq!(device.array(&[3, 1, 2])?.cummin()?.to_vec()?, [3, 1, 1]);")]
        pub fn cummin(&self) -> Result<Array<T>> {
            self.any.cummin(None).map(Array::new)
        }

        /// [`cummin`](Self::cummin) along an axis.
        #[doc = example!("assert_eq!(device.eye::<i32>(2)?.cummin_axis(1)?.to_vec()?, [1, 0, 0, 0]);")]
        pub fn cummin_axis(&self, axis: isize) -> Result<Array<T>> {
            self.any.cummin(Some(axis)).map(Array::new)
        }
    }
}

impl<T: Number> Array<T> {
    /// As [`cumsum`](Self::cumsum), with each element left out of its own sum.
    #[doc = example!("assert_eq!(device.array(&[1, 2, 3])?.cumsum_exclusive()?.to_vec()?, [0, 1, 3]);")]
    pub fn cumsum_exclusive(&self) -> Result<Self> {
        self.any.cumsum_exclusive(None).map(Array::new)
    }

    /// [`cumsum_exclusive`](Self::cumsum_exclusive) along an axis.
    #[doc = example!("assert_eq!(device.ones::<i32>([2, 2])?.cumsum_exclusive_axis(0)?.to_vec()?, [0, 0, 1, 1]);")]
    pub fn cumsum_exclusive_axis(&self, axis: isize) -> Result<Self> {
        self.any.cumsum_exclusive(Some(axis)).map(Array::new)
    }
}

impl AnyArray {
    /// What `scan` makes of real numbers, or of each part of complex ones.
    fn scan_parts(&self, op: &str, scan: &dyn Fn(&Self) -> Result<Strided>) -> Result<Self> {
        if self.of_class(op, Class::Number)?.dtype() != DType::Complex32 {
            return self.part_by_part(&|part, _| scan(part).map(Self::new));
        }
        let part =
            |number: usize| scan(&self.then(DType::F32, &|z| z.parts()[number])?).map(Self::new);
        part(0)?.complex(part(1)?)
    }

    /// As [`Array::cumsum_axis`], or with `None` as [`Array::cumsum`].
    pub fn cumsum(&self, axis: Option<isize>) -> Result<Self> {
        let is_small = (1..=FEW_COMPLEX).contains(&self.len());
        let is_gpu = self.device().info().kind != DeviceKind::Cpu;
        if self.dtype() == DType::Complex64 && is_small && is_gpu {
            return self.cumsum_of_both_parts(axis);
        }
        self.scan_parts("cumsum", &|x| cumsum(&x.lazy()?, axis))
    }

    /// The running sums of `Complex64`s as one scan, of a copy that has the two parts side by side.
    fn cumsum_of_both_parts(&self, axis: Option<isize>) -> Result<Self> {
        let Axis { outer, len, inner } = Lines::new(self.shape(), &axis.into())?.axis;
        let part = |number: usize| self.part(number).reshape([outer, len, inner]);
        let sums = Self::stack([&part(0)?, &part(1)?], 0)?.cumsum(Some(2))?;
        let shape = if axis.is_some() { self.shape() } else { &[self.len()] };
        self.part_by_part(&|_, number| sums.narrow(0, number, 1)?.reshape(shape))
    }

    /// As [`Array::cumsum_exclusive_axis`], or with `None` as [`Array::cumsum_exclusive`].
    pub fn cumsum_exclusive(&self, axis: Option<isize>) -> Result<Self> {
        self.scan_parts("cumsum_exclusive", &|x| match axis {
            Some(axis) => cumsum_exclusive(&x.stored()?, axis),
            None => cumsum_exclusive(&x.stored()?.flatten()?, 0),
        })
    }

    /// As [`Array::cummax_axis`], or with `None` as [`Array::cummax`].
    pub fn cummax(&self, axis: Option<isize>) -> Result<Self> {
        running_extreme(&self.of_class("cummax", Class::Ordered)?.lazy()?, axis, End::High)
            .map(Self::new)
    }

    /// As [`Array::cummin_axis`], or with `None` as [`Array::cummin`].
    pub fn cummin(&self, axis: Option<isize>) -> Result<Self> {
        running_extreme(&self.of_class("cummin", Class::Ordered)?.lazy()?, axis, End::Low)
            .map(Self::new)
    }
}
