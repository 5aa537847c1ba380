//! Parts of axes.

use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

use isobit_core::{Error, Layout, Result};

/// A part of one axis: a range with a step, or one index, which removes the axis. Make them with
/// [`s!`](crate::s).
///
/// A negative bound counts from the end, and a bound past the end is an error. A negative step
/// walks the same range from its last element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slice {
    start: i128,
    end: End,
    step: isize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum End {
    Open,
    Before(i128),
    After(i128),
    /// Only `start`.
    Index,
    /// No part of an axis, but a new one.
    NewAxis,
}

/// In [`s!`](crate::s), a new axis of length 1: NumPy's `newaxis`.
#[doc = example!("assert_eq!(device.zeros::<u8>([2, 3])?.slice(s![.., NewAxis])?.shape(), [2, 1, 3]);")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NewAxis;

impl From<NewAxis> for Slice {
    fn from(_: NewAxis) -> Self {
        Self { start: 0, end: End::NewAxis, step: 1 }
    }
}

/// One [`Slice`] for each leading axis: a range, a range and `;` and a step, or an index.
/// [`NewAxis`] may stand among them.
#[doc = example!(
    "let a = device.arange::<i32>(12)?.reshape([3, 4])?;",
    "assert_eq!(a.slice(s![-1, ..;2])?.to_vec()?, [8, 10]);",
    "assert_eq!(a.slice(s![0..2;-1, 1])?.to_vec()?, [5, 1]);"
)]
#[macro_export]
macro_rules! s {
    ($($range:expr $(; $step:expr)?),* $(,)?) => {{
        #[allow(clippy::reversed_empty_ranges)]
        let slices = [$($crate::Slice::from($range)$(.step($step))?),*];
        slices
    }};
}

impl Slice {
    /// Takes every `step`th element.
    #[must_use]
    pub fn step(self, step: isize) -> Self {
        Self { step, ..self }
    }

    /// The first index and the number of indices, on an axis of length `len`.
    fn resolve(self, len: usize) -> Result<(usize, usize)> {
        let place = |index: i128, highest: i128| {
            let place = if index < 0 { index + len as i128 } else { index };
            let inside = (0..=highest).contains(&place);
            if inside { Ok(place as usize) } else { Err(Error::IndexOutOfRange { index, len }) }
        };
        let bound = |index| place(index, len as i128);
        let element = |index| place(index, len as i128 - 1);
        let (start, end) = match self.end {
            End::Open | End::NewAxis => (bound(self.start)?, len),
            End::Before(end) => (bound(self.start)?, bound(end)?),
            End::After(last) => (bound(self.start)?, element(last)? + 1),
            End::Index => (element(self.start)?, element(self.start)? + 1),
        };
        if self.step == 0 || start > end {
            return Err(Error::InvalidArgument(format!(
                "cannot slice {start}..{end} with step {}: the range must ascend, and the step \
                 must not be 0 (a negative step reverses the range)",
                self.step
            )));
        }
        let first = if self.step < 0 { end.saturating_sub(1) } else { start };
        Ok((first, (end - start).div_ceil(self.step.unsigned_abs())))
    }
}

impl From<RangeFull> for Slice {
    fn from(_: RangeFull) -> Self {
        Self { start: 0, end: End::Open, step: 1 }
    }
}

macro_rules! conversions {
    ($($int:ty)*) => {$(
        conversions!(@one $int, |index| (index, End::Index));
        conversions!(@one Range<$int>, |range| (range.start, End::Before(range.end as i128)));
        conversions!(@one RangeFrom<$int>, |range| (range.start, End::Open));
        conversions!(@one RangeTo<$int>, |range| (0, End::Before(range.end as i128)));
        conversions!(@one RangeToInclusive<$int>, |range| (0, End::After(range.end as i128)));
        conversions!(@one RangeInclusive<$int>, |range| (*range.start(), End::After(*range.end() as i128)));
    )*};
    (@one $type:ty, |$value:ident| ($start:expr, $end:expr)) => {
        impl From<$type> for Slice {
            fn from($value: $type) -> Self {
                Self { start: $start as i128, end: $end, step: 1 }
            }
        }
    };
}

conversions!(i32 u32 i64 u64 isize usize);

/// The part of `layout` that `slices` name.
pub(crate) fn sliced(layout: &Layout, slices: &[Slice]) -> Result<Layout> {
    let mut old = layout.axes();
    let named = slices.iter().filter(|slice| slice.end != End::NewAxis).count();
    if named > old.len() {
        return Err(Error::AxisOutOfRange { axis: named as isize - 1, rank: old.len() });
    }
    let (mut axes, mut offset) = (Vec::new(), layout.offset());
    for slice in slices {
        let axis = if slice.end == End::NewAxis { None } else { old.next() };
        let (len, stride) = axis.unwrap_or((1, 0));
        let (first, count) = slice.resolve(len)?;
        if count > 0 {
            offset = offset.wrapping_add_signed(first as isize * stride);
        }
        if slice.end != End::Index {
            axes.push((count, if count > 1 { stride * slice.step } else { stride }));
        }
    }
    Layout::strided(axes.into_iter().chain(old), offset)
}
