//! The reductions of typed arrays.

use isobit_core::Result;

use crate::array::Array;
use crate::element::{Element, Index, Ordered, Summable};
use crate::engine::Axes;

for_arrays_and_fused! {
    impl<T: Summable> {
        /// The sum. For floats it is the exact sum, rounded once. Integers wrap in 64 bits.
        #[doc = example!("assert_eq!(device.array(&[1e30f32, 1.0, -1e30])?.sum()?.item()?, 1.0);")]
        pub fn sum(&self) -> Result<Array<T::Sum>> {
            self.any.sum(..).map(Array::new)
        }

        /// [`sum`](Self::sum) along an axis.
        #[doc = example!("assert_eq!(device.array(&[1i32, 2, 3, 4])?.reshape([2, 2])?.sum_axis(0)?.to_vec()?, [4, 6]);")]
        pub fn sum_axis(&self, axis: isize) -> Result<Array<T::Sum>> {
            self.any.sum(axis).map(Array::new)
        }

        /// The exact sum over the count, rounded once. With no elements it is NaN.
        #[doc = example!("assert_eq!(device.array(&[1u8, 2])?.mean()?.item()?, 1.5);")]
        pub fn mean(&self) -> Result<Array<T::Mean>> {
            self.any.mean(..).map(Array::new)
        }

        /// [`mean`](Self::mean) along an axis.
        #[doc = example!("assert_eq!(device.eye::<f32>(2)?.mean_axis(1)?.to_vec()?, [0.5, 0.5]);")]
        pub fn mean_axis(&self, axis: isize) -> Result<Array<T::Mean>> {
            self.any.mean(axis).map(Array::new)
        }
    }

    impl<T: Ordered> {
        /// The smallest element. NaN wins, and -0 is below +0. With no elements it is an error.
        #[doc = example!("assert_eq!(device.array(&[3, -1, 2])?.min()?.item()?, -1);")]
        pub fn min(&self) -> Result<Array<T>> {
            self.any.min(..).map(Array::new)
        }

        /// [`min`](Self::min) along an axis.
        #[doc = example!("assert_eq!(device.array(&[1, 4, 3, 2])?.reshape([2, 2])?.min_axis(0)?.to_vec()?, [1, 2]);")]
        pub fn min_axis(&self, axis: isize) -> Result<Array<T>> {
            self.any.min(axis).map(Array::new)
        }

        /// The largest element. NaN wins, and -0 is below +0. With no elements it is an error.
        #[doc = example!("assert_eq!(device.array(&[3, -1, 2])?.max()?.item()?, 3);")]
        pub fn max(&self) -> Result<Array<T>> {
            self.any.max(..).map(Array::new)
        }

        /// [`max`](Self::max) along an axis.
        #[doc = example!("assert_eq!(device.array(&[1, 4, 3, 2])?.reshape([2, 2])?.max_axis(0)?.to_vec()?, [3, 4]);")]
        pub fn max_axis(&self, axis: isize) -> Result<Array<T>> {
            self.any.max(axis).map(Array::new)
        }

        /// The row-major index of the first NaN, or else of the first smallest element.
        #[doc = example!("assert_eq!(device.array(&[3, 1, 1])?.argmin()?.item()?, 1);")]
        pub fn argmin(&self) -> Result<Array<u64>> {
            self.any.argmin(.., u64::DTYPE).map(Array::new)
        }

        /// [`argmin`](Self::argmin) along an axis.
        #[doc = example!("assert_eq!(device.eye::<i32>(2)?.argmin_axis(1)?.to_vec()?, [1, 0]);")]
        pub fn argmin_axis(&self, axis: isize) -> Result<Array<u32>> {
            self.argmin_axis_as(axis)
        }

        /// [`argmin_axis`](Self::argmin_axis) with indices of a chosen type.
        #[doc = example!("assert_eq!(device.eye::<i32>(2)?.argmin_axis_as::<u64>(1)?.to_vec()?, [1, 0]);")]
        pub fn argmin_axis_as<I: Index>(&self, axis: isize) -> Result<Array<I>> {
            self.any.argmin(axis, I::DTYPE).map(Array::new)
        }

        /// The row-major index of the first NaN, or else of the first largest element.
        #[doc = example!("assert_eq!(device.array(&[1, 3, 3])?.argmax()?.item()?, 1);")]
        pub fn argmax(&self) -> Result<Array<u64>> {
            self.any.argmax(.., u64::DTYPE).map(Array::new)
        }

        /// [`argmax`](Self::argmax) along an axis.
        #[doc = example!("assert_eq!(device.eye::<i32>(2)?.argmax_axis(1)?.to_vec()?, [0, 1]);")]
        pub fn argmax_axis(&self, axis: isize) -> Result<Array<u32>> {
            self.argmax_axis_as(axis)
        }

        /// [`argmax_axis`](Self::argmax_axis) with indices of a chosen type.
        #[doc = example!("assert_eq!(device.eye::<i32>(2)?.argmax_axis_as::<u64>(1)?.to_vec()?, [0, 1]);")]
        pub fn argmax_axis_as<I: Index>(&self, axis: isize) -> Result<Array<I>> {
            self.any.argmax(axis, I::DTYPE).map(Array::new)
        }
    }

    impl<T: Element> {
        /// Whether some element is not zero.
        #[doc = example!("assert!(device.array(&[false, true])?.any()?.item()?);")]
        pub fn any(&self) -> Result<Array<bool>> {
            self.any.any(..).map(Array::new)
        }

        /// [`any`](Self::any) along an axis.
        #[doc = example!("assert_eq!(device.eye::<bool>(2)?.any_axis(0)?.to_vec()?, [true, true]);")]
        pub fn any_axis(&self, axis: isize) -> Result<Array<bool>> {
            self.any.any(axis).map(Array::new)
        }

        /// Whether no element is zero.
        #[doc = example!("assert!(!device.array(&[false, true])?.all()?.item()?);")]
        pub fn all(&self) -> Result<Array<bool>> {
            self.any.all(..).map(Array::new)
        }

        /// [`all`](Self::all) along an axis.
        #[doc = example!("assert_eq!(device.eye::<bool>(2)?.all_axis(0)?.to_vec()?, [false, false]);")]
        pub fn all_axis(&self, axis: isize) -> Result<Array<bool>> {
            self.any.all(axis).map(Array::new)
        }

        /// How many elements are not zero. Subnormals and NaNs count.
        #[doc = example!("assert_eq!(device.array(&[-0.0, 1e-42, f32::NAN])?.count_nonzero()?.item()?, 2);")]
        pub fn count_nonzero(&self) -> Result<Array<u64>> {
            self.any.count_nonzero(..).map(Array::new)
        }

        /// [`count_nonzero`](Self::count_nonzero) along an axis.
        #[doc = example!("assert_eq!(device.eye::<f32>(2)?.count_nonzero_axis(0)?.to_vec()?, [1, 1]);")]
        pub fn count_nonzero_axis(&self, axis: isize) -> Result<Array<u64>> {
            self.any.count_nonzero(axis).map(Array::new)
        }
    }
}

/// The forms that take [`Axes`]. Each has the result that its example shows for ones.
macro_rules! over_axes {
    ($($bound:ident $name:ident = $plain:ident -> $out:ty, $result:literal;)*) => {$(
        impl<T: $bound> Array<T> {
            #[doc = concat!("[`", stringify!($plain), "`](Self::", stringify!($plain), ")")]
            /// over several [`Axes`] at once, which may be kept.
            #[doc = example!(concat!(
                "assert_eq!(device.ones::<i32>([2, 1, 3])?.", stringify!($name), "([0, 2])?.to_vec()?, ", $result, ");"
            ))]
            pub fn $name(&self, axes: impl Into<Axes>) -> Result<Array<$out>> {
                self.any.$plain(axes).map(Array::new)
            }
        }
    )*};
}

over_axes! {
    Summable sum_axes = sum -> T::Sum, "[6]";
    Summable mean_axes = mean -> T::Mean, "[1.0]";
    Ordered min_axes = min -> T, "[1]";
    Ordered max_axes = max -> T, "[1]";
    Element any_axes = any -> bool, "[true]";
    Element all_axes = all -> bool, "[true]";
    Element count_nonzero_axes = count_nonzero -> u64, "[6]";
}
