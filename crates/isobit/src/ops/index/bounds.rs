//! Indices that may be out of range.

use std::convert::Infallible;

use isobit_core::ir::Typed;
use isobit_core::job::{Fold, Slices, Stored};
use isobit_core::recipe::split_sign;
use isobit_core::trace::{Table, Wide, Word};
use isobit_core::{Backend, DType, Error, Kind, Layout, Result, Width};

use crate::array::AnyArray;
use crate::element::Class;
use crate::engine::{Operands, Reduction, Strided, first_true};
use crate::expr::{Value, cast, integer};

/// What becomes of an index that is out of range, in the forms of `take`, `put`, `add_at` and `bincount`
/// that never wait for the device.
#[doc = example!(
    "let (a, indices) = (device.array(&[5, 6, 7])?, device.array(&[-1, 4])?);",
    "assert_eq!(a.take_with(&indices, OutOfRange::Clip)?.to_vec()?, [5, 7]);",
    "assert_eq!(a.take_with(&indices, OutOfRange::Wrap)?.to_vec()?, [7, 6]);",
    "assert_eq!(a.take_with(&indices, OutOfRange::Fill(9))?.to_vec()?, [7, 9]);"
)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OutOfRange<T = Infallible> {
    /// It becomes the nearest place. As in NumPy, every negative index becomes 0.
    Clip,
    /// It is taken modulo the length.
    Wrap,
    /// It reads this value. Only `take` has it.
    Fill(T),
    /// It reads zero, or its write or its count is left out.
    Skip,
    /// As `Skip`, and it is an error at the next wait: when this thread next reads any result from
    /// the device, or any thread calls [`synchronize`](crate::Device::synchronize). The error names
    /// one such index and comes once, in place of that result. Printing an array does not count. On an
    /// axis of length 0, where any index is wrong, the call waits and fails itself.
    Defer,
}

impl OutOfRange {
    /// The same choice for a `take`, whose type also has [`Fill`](Self::Fill).
    #[doc = example!(
        "let (mut a, indices, mode) = (device.array(&[5, 6])?, device.array(&[3])?, OutOfRange::Wrap);",
        "a.put_with(&indices, 7, mode)?;",
        "assert_eq!(a.take_with(&indices, mode.for_take())?.to_vec()?, [7]);"
    )]
    pub fn for_take<T>(self) -> OutOfRange<T> {
        match self {
            Self::Clip => OutOfRange::Clip,
            Self::Wrap => OutOfRange::Wrap,
            Self::Skip => OutOfRange::Skip,
            Self::Defer => OutOfRange::Defer,
        }
    }
}

impl<T> OutOfRange<T> {
    /// The same choice with no value to fill with, and that value.
    pub(super) fn split(&self) -> (OutOfRange, Option<&T>) {
        match self {
            Self::Clip => (OutOfRange::Clip, None),
            Self::Wrap => (OutOfRange::Wrap, None),
            Self::Fill(value) => (OutOfRange::Skip, Some(value)),
            Self::Skip => (OutOfRange::Skip, None),
            Self::Defer => (OutOfRange::Defer, None),
        }
    }
}

/// Reading back this many indices costs less than a launch that checks them.
const FEW_INDICES: usize = 512;

/// Indices into an axis.
pub struct Indices {
    pub array: Strided,
    /// The length of the axis.
    len: usize,
    /// Whether a negative index counts from the end.
    from_end: bool,
    /// `None` waits, and fails at once.
    mode: Option<OutOfRange>,
}

impl Indices {
    pub fn new(
        array: &AnyArray,
        len: usize,
        from_end: bool,
        mode: Option<OutOfRange>,
    ) -> Result<Self> {
        let dtype = array.of_class("index", Class::Integer)?.dtype();
        let array = if Stored::takes(dtype) {
            array.stored()?
        } else {
            array.cast(dtype.widened())?.stored()?
        };
        if len == 0 && array.len() > 0 && matches!(mode, Some(OutOfRange::Clip | OutOfRange::Wrap))
        {
            let why = "an axis of length 0 has no place to clip or wrap an index to";
            return Err(Error::InvalidArgument(why.into()));
        }
        Ok(Self { array, len, from_end, mode })
    }

    fn is_signed(&self) -> bool {
        self.array.dtype.kind() == Kind::Signed
    }

    /// Whether a negative index that is in range counts from the end.
    fn counts_from_end(&self) -> bool {
        self.from_end && self.mode != Some(OutOfRange::Clip)
    }

    /// What is left of the check where the backend finds every index in range: one that waits reports the
    /// checks that were deferred before it.
    fn report_earlier_checks(&self) -> Result<()> {
        match self.mode {
            None if self.array.len() > 0 => self.array.device.report_deferred(),
            _ => Ok(()),
        }
    }

    /// The slices of `x` at these indices, if all are in range and the backend copies them with no program.
    pub fn take_directly(&self, x: &Strided, axis: usize) -> Result<Option<Strided>> {
        self.report_earlier_checks()?;
        x.take_slices(&self.array, axis, self.counts_from_end())
    }

    /// Writes one scalar to slices of `places`, a layout in the buffer of `target`, if all indices are in
    /// range and the backend does so with no program. It says whether it did.
    pub fn fill_directly(
        &self,
        target: &mut Strided,
        places: &Layout,
        axis: usize,
        bits: u64,
    ) -> Result<bool> {
        if places.is_empty() || self.array.len() == 0 || !Stored::takes(target.dtype) {
            return Ok(false);
        }
        self.report_earlier_checks()?;
        let job = Slices::new(
            places,
            (&target.buffer, target.dtype),
            axis,
            self.array.as_stored(),
            self.counts_from_end(),
        )?;
        let width = target.dtype.width();
        let fill = |on: &dyn Backend| on.fill_slices(&job, target.exclusive()?, width, bits);
        self.array.device.run("fill_slices", places.len(), fill)
    }

    /// The place that `index` names, and 1 if it names one.
    pub fn resolve(&self, index: Wide) -> (Wide, Word) {
        let len = Wide::param(self.len as u64, Width::Pair);
        let (size, negative) = split_sign(index, self.array.dtype);
        let index = cast(index, self.array.dtype, DType::U64);
        match self.mode {
            Some(OutOfRange::Clip) => {
                let clipped = Wide::select(index.less(len), index, len - 1);
                (Wide::select(negative, 0, clipped), 1.into())
            }
            Some(OutOfRange::Wrap) => {
                let is_short =
                    self.array.dtype.width() != Width::Pair && self.len <= u32::MAX as usize;
                let dtype = if is_short { DType::U32 } else { DType::U64 };
                let rest = integer::rem(
                    Value::new(size, dtype),
                    Value::new(len.truncated(dtype.width()), dtype),
                )
                .bits;
                (Wide::select(negative & (rest.is_zero() ^ 1), len - rest, rest), 1.into())
            }
            _ => {
                // The CPU would otherwise split a pair into words.
                let from_end = match self.array.dtype.width() {
                    Width::Pair => Typed::Add64.of(&[index, len]),
                    Width::Byte | Width::Word => index + len,
                };
                let place =
                    if self.from_end { Wide::select(negative, from_end, index) } else { index };
                (place, place.less(len))
            }
        }
    }

    /// Runs `work` with the check that the mode asks for. One that waits comes first. A deferred one comes
    /// last, so that it does not outlive a failure.
    pub fn checked<R>(&self, work: impl FnOnce() -> Result<R>) -> Result<R> {
        let is_deferred = self.mode == Some(OutOfRange::Defer) && self.array.len() > 0;
        // On an empty axis even 0 is out of range, which a status cannot say.
        if self.mode.is_none() || (is_deferred && self.len == 0) {
            self.check_now()?;
        }
        let result = work()?;
        if is_deferred {
            self.check_later()?;
        }
        Ok(result)
    }

    /// The index with these bits.
    fn value_of(&self, bits: u64) -> i128 {
        match (self.is_signed(), self.array.dtype.width()) {
            (true, Width::Pair) => (bits as i64).into(),
            (true, Width::Byte | Width::Word) => (bits as i32).into(),
            (false, _) => bits.into(),
        }
    }

    /// The first index that is out of range. It waits for the device.
    fn first_outside(&self) -> Result<Option<i128>> {
        if self.array.len() <= FEW_INDICES {
            let lowest = if self.from_end { -(self.len as i128) } else { 0 };
            let mut indices = self.array.read_all()?.into_iter().map(|bits| self.value_of(bits));
            return Ok(indices.find(|index| !(lowest..self.len as i128).contains(index)));
        }
        let outside =
            self.array.lazy()?.then(DType::Bool, |index| (self.resolve(index).1 ^ 1).into())?;
        first_true(&outside)?.map(|first| Ok(self.value_of(self.array.read(first)?))).transpose()
    }

    fn check_now(&self) -> Result<()> {
        let Some(index) = self.first_outside()? else { return Ok(()) };
        Err(Error::IndexOutOfRange { index, len: self.len })
    }

    /// Makes this thread's status name a bad index, unless it names one already.
    fn check_later(&self) -> Result<()> {
        let device = &self.array.device;
        let bad_or_zero = self.array.lazy()?.then(DType::U64, |index| {
            Wide::select(self.resolve(index).1, 0, cast(index, self.array.dtype, DType::U64))
        })?;
        let worst = Reduction::new(Fold::Max, DType::U64).run(&bad_or_zero, ..)?;
        let mut operands = Operands::over(device, &[3]).flat_index()?.input(&worst)?;
        if let Some(buffer) = device.deferred().own() {
            let layout = Layout::contiguous(&[3])?;
            operands = operands.table(&Strided { buffer, layout, ..worst.clone() })?;
        }
        let status = operands.compute(DType::U64, |values: &[Wide], earlier: &[Table]| {
            let (field, index) = (values[0], values[1]);
            let [len, is_signed] =
                [self.len as u64, self.is_signed().into()].map(|n| Wide::param(n, Width::Pair));
            let own = Wide::select(field.low, Wide::select(field.low & 1, len, is_signed), index);
            let oldest = |status: &Table| {
                Wide::select(status.get(0.into()).is_zero(), own, status.get(field))
            };
            earlier.first().map_or(own, oldest)
        })?;
        device.deferred().set_own(status.store()?.buffer);
        Ok(())
    }
}
