//! Whole-array reductions that read their file in pieces, so that it may be of any size.

use isobit::backend::{Kind, Width};
use isobit::{AnyArray, Complex32, Complex64, DType, Device, ExactSum, fuse};

use super::Call;
use crate::input::{Input, TEXT_PIECE};
use crate::report::Result;
use crate::types::{ELEMENT, ORDERED, SUMMABLE, converted_to};

/// The reductions that can be done in pieces.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fold {
    Sum,
    Mean,
    Min,
    Max,
    ArgMin,
    ArgMax,
    Any,
    All,
    Count,
}

impl Fold {
    fn takes(self) -> &'static [DType] {
        match self {
            Self::Sum | Self::Mean => SUMMABLE,
            Self::Min | Self::Max | Self::ArgMin | Self::ArgMax => ORDERED,
            Self::Any | Self::All | Self::Count => ELEMENT,
        }
    }

    /// Reduces an array in memory, over the axes of the call.
    pub fn apply(self, call: &Call<'_>, x: &AnyArray) -> Result<AnyArray> {
        call.must_take(x.dtype(), self.takes())?;
        let axes = call.axes();
        let index = if call.flags.axis.is_empty() { DType::U64 } else { DType::U32 };
        Ok(match self {
            Self::Sum => x.sum(axes),
            Self::Mean => x.mean(axes),
            Self::Min => x.min(axes),
            Self::Max => x.max(axes),
            Self::ArgMin => x.argmin(axes, index),
            Self::ArgMax => x.argmax(axes, index),
            Self::Any => x.any(axes),
            Self::All => x.all(axes),
            Self::Count => x.count_nonzero(axes),
        }?)
    }
}

/// The unrounded sum of the pieces so far.
#[derive(Default)]
struct Total {
    real: ExactSum,
    imaginary: ExactSum,
    /// The sum of integers, and their count.
    whole: i128,
    count: i64,
}

impl Total {
    fn add(&mut self, piece: &AnyArray) -> Result<()> {
        // The sums of a piece's halves cannot wrap.
        macro_rules! by_halves {
            ($type:ty) => {{
                let a = piece.downcast::<$type>()?;
                let high = fuse(&a, |x| x >> 32)?.sum()?.item()?;
                let low = fuse(&a, |x| x & 0xFFFF_FFFF)?.sum()?.item()?;
                (i128::from(high) << 32) + i128::from(low)
            }};
        }
        let is_wide = piece.dtype().width() == Width::Pair;
        match piece.dtype().kind() {
            Kind::F32 | Kind::F64 => self.real += &piece.exact_sum()?,
            Kind::Half => self.real += &piece.cast(DType::F32)?.exact_sum()?,
            Kind::Complex32 | Kind::Complex64 => {
                self.real += &piece.real()?.exact_sum()?;
                self.imaginary += &piece.imag()?.exact_sum()?;
            }
            Kind::Signed if is_wide => self.whole += by_halves!(i64),
            Kind::Unsigned if is_wide => self.whole += by_halves!(u64),
            Kind::Signed | Kind::Unsigned | Kind::Bool => {
                self.whole += i128::from(converted_to::<i64>(&piece.sum(..)?)?.item()?);
            }
        }
        self.count += piece.len() as i64;
        Ok(())
    }

    /// The sum of the integers, with their count.
    fn of_integers(&self) -> Result<ExactSum> {
        // Three `f64`s hold any 128 bits.
        let (mut sum, mut rest) = (ExactSum::default(), self.whole);
        for _ in 0..3 {
            sum += &ExactSum::from(rest as f64);
            rest -= rest as f64 as i128;
        }
        let mut lanes = sum.to_lanes();
        lanes[ExactSum::LANES - 1] = self.count;
        Ok(ExactSum::from_lanes(&lanes)?)
    }

    /// The sum or the mean of floats, or the mean of integers.
    fn rounded(&self, device: &Device, dtype: DType, fold: Fold) -> Result<AnyArray> {
        let narrow = if fold == Fold::Mean { ExactSum::mean_f32 } else { ExactSum::to_f32 };
        let wide = if fold == Fold::Mean { ExactSum::mean_f64 } else { ExactSum::to_f64 };
        Ok(match dtype.kind() {
            Kind::Half | Kind::F32 => device.full([], narrow(&self.real))?.into(),
            Kind::F64 => device.full([], wide(&self.real))?.into(),
            Kind::Complex32 => {
                device.full([], Complex32::new(narrow(&self.real), narrow(&self.imaginary)))?.into()
            }
            Kind::Complex64 => {
                device.full([], Complex64::new(wide(&self.real), wide(&self.imaginary)))?.into()
            }
            Kind::Bool | Kind::Unsigned | Kind::Signed => {
                device.full([], wide(&self.of_integers()?))?.into()
            }
        })
    }
}

/// The row-major index of a piece's first extreme, given its place in the piece.
fn first_index(input: &dyn Input, start: usize, piece: &AnyArray, place: usize) -> Result<usize> {
    let Some(shape) = input.fortran_shape() else { return Ok(start + place) };
    let row_major = |place: u32| {
        let step = |(index, rest), len| (index * len + rest % len, rest / len);
        shape.iter().fold((0, start + place as usize), step).0
    };
    let is_equal = piece.equal(piece.slice_axis(place, 0)?)?;
    let is_tie = (&is_equal | piece.is_nan()?)?;
    let ties = is_tie.nonzero(DType::U32)?.downcast::<u32>()?;
    Ok(ties.to_vec()?.into_iter().map(row_major).min().unwrap_or(0))
}

/// The folds of the pieces so far, each with the index that it stands for.
#[derive(Default)]
struct Partials(Vec<(usize, AnyArray)>);

impl Partials {
    /// Adds the fold of a piece that starts at element `start`.
    fn add(
        &mut self,
        call: &Call<'_>,
        fold: Fold,
        input: &dyn Input,
        start: usize,
        piece: &AnyArray,
    ) -> Result<()> {
        let result = fold.apply(call, piece)?;
        if let Fold::ArgMin | Fold::ArgMax = fold {
            let place = result.downcast::<u64>()?.item()? as usize;
            let extreme = piece.slice_axis(place, 0)?.copy()?;
            let index = first_index(input, start, piece, place)?;
            self.0.push((index, extreme));
        } else {
            self.0.push((start, result));
        }
        Ok(())
    }

    fn merged(mut self, call: &Call<'_>, fold: Fold) -> Result<AnyArray> {
        self.0.sort_by_key(|partial| partial.0);
        let (indices, scalars): (Vec<usize>, Vec<AnyArray>) = self.0.into_iter().unzip();
        let merge = if fold == Fold::Count { Fold::Sum } else { fold };
        let merged = merge.apply(call, &AnyArray::stack(&scalars, 0)?)?;
        if let Fold::ArgMin | Fold::ArgMax = fold {
            let index = indices[merged.downcast::<u64>()?.item()? as usize];
            return Ok(call.device.full([], index as u64)?.into());
        }
        Ok(merged)
    }
}

fn in_pieces(call: &Call<'_>, fold: Fold, mut input: Box<dyn Input + '_>) -> Result<AnyArray> {
    let device = &call.device;
    if input.is_one_piece() {
        return fold.apply(call, &input.whole(device)?);
    }
    let mut piece = input.piece(device)?;
    let dtype = piece.dtype();
    // A text may prove to be one piece, and `apply` has the error for a mean of `bool`.
    if piece.len() < TEXT_PIECE || (dtype == DType::Bool && fold == Fold::Mean) {
        return fold.apply(call, &piece);
    }
    let is_float = match dtype.kind() {
        Kind::Half | Kind::F32 | Kind::F64 | Kind::Complex32 | Kind::Complex64 => true,
        Kind::Bool | Kind::Unsigned | Kind::Signed => false,
    };
    let is_rounded = fold == Fold::Mean || (fold == Fold::Sum && is_float);
    let (mut total, mut partials, mut start) = (Total::default(), Partials::default(), 0);
    while !piece.is_empty() {
        if is_rounded {
            total.add(&piece)?;
        } else {
            partials.add(call, fold, &*input, start, &piece)?;
        }
        start += piece.len();
        // The next piece reuses this one's memory.
        drop(piece);
        piece = input.piece(device)?;
    }
    if is_rounded { total.rounded(device, dtype, fold) } else { partials.merged(call, fold) }
}

/// Reduces the file that is the first operand to a scalar.
pub fn reduce(call: &Call<'_>, fold: Fold) -> Result<AnyArray> {
    let (operand, request) = (&call.operands[0], call.data_request());
    call.files.stream(operand, request, &mut |input| in_pieces(call, fold, input))
}
