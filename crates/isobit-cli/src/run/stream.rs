//! Whole-array reductions that read their file in pieces, so that it may be of any size.

use isobit::{Array, Complex32, DType, Device, Element, ExactSum, Ordered, fuse, stack};

use super::Call;
use crate::any::Any;
use crate::input::{Input, TEXT_PIECE};
use crate::report::Result;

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

fn whole(call: &Call<'_>, fold: Fold, x: &Any) -> Result<Any> {
    match fold {
        Fold::Sum => on!(Summable, call, x.clone(), |a| a.sum()),
        Fold::Mean => on!(Summable, call, x.clone(), |a| a.mean()),
        Fold::Min => on!(Ordered, call, x.clone(), |a| a.min()),
        Fold::Max => on!(Ordered, call, x.clone(), |a| a.max()),
        Fold::ArgMin => on!(Ordered, call, x.clone(), |a| a.argmin()),
        Fold::ArgMax => on!(Ordered, call, x.clone(), |a| a.argmax()),
        Fold::Any => on!(Element, call, x.clone(), |a| a.any()),
        Fold::All => on!(Element, call, x.clone(), |a| a.all()),
        Fold::Count => on!(Element, call, x.clone(), |a| a.count_nonzero()),
    }
}

/// Scalars of one type, as a vector.
fn gathered(scalars: &[Any]) -> Result<Any> {
    fn like<T: Element>(_: &Array<T>, scalars: &[Any]) -> isobit::Result<Array<T>> {
        stack(scalars.iter().filter_map(Any::get), 0)
    }
    Ok(typed!(&scalars[0], |first| like(first, scalars)?.into()))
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
    fn add(&mut self, piece: &Any) -> Result<()> {
        // The sums of a piece's halves cannot wrap.
        macro_rules! by_halves {
            ($a:ident) => {{
                let high = fuse($a, |x| x >> 32)?.sum()?.item()?;
                let low = fuse($a, |x| x & 0xFFFF_FFFF)?.sum()?.item()?;
                (i128::from(high) << 32) + i128::from(low)
            }};
        }
        match piece {
            Any::F32(a) => self.real += &a.exact_sum()?,
            Any::F64(a) => self.real += &a.exact_sum()?,
            Any::Complex32(a) => {
                self.real += &a.real()?.exact_sum()?;
                self.imaginary += &a.imag()?.exact_sum()?;
            }
            Any::I64(a) => self.whole += by_halves!(a),
            Any::U64(a) => self.whole += by_halves!(a),
            Any::I32(a) => self.whole += i128::from(a.sum()?.item()?),
            Any::U32(a) => self.whole += i128::from(a.sum()?.item()?),
            Any::U8(a) => self.whole += i128::from(a.sum()?.item()?),
            Any::Bool(a) => self.whole += i128::from(a.count_nonzero()?.item()?),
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
    fn rounded(&self, device: &Device, dtype: DType, fold: Fold) -> Result<Any> {
        let narrow = if fold == Fold::Mean { ExactSum::mean_f32 } else { ExactSum::to_f32 };
        let wide = if fold == Fold::Mean { ExactSum::mean_f64 } else { ExactSum::to_f64 };
        Ok(match dtype {
            DType::F32 => device.full([], narrow(&self.real))?.into(),
            DType::F64 => device.full([], wide(&self.real))?.into(),
            DType::Complex32 => {
                device.full([], Complex32::new(narrow(&self.real), narrow(&self.imaginary)))?.into()
            }
            _ => device.full([], wide(&self.of_integers()?))?.into(),
        })
    }
}

/// The row-major index of a piece's first extreme, given its place in the piece.
fn first_index<T: Ordered>(
    input: &dyn Input,
    start: usize,
    piece: &Array<T>,
    place: usize,
) -> Result<usize> {
    let Some(shape) = input.fortran_shape() else { return Ok(start + place) };
    let row_major = |place: u32| {
        let step = |(index, rest), len| (index * len + rest % len, rest / len);
        shape.iter().fold((0, start + place as usize), step).0
    };
    let ties = (piece.equal(piece.slice_axis(place, 0)?)? | piece.is_nan()?)?.nonzero()?;
    Ok(ties.to_vec()?.into_iter().map(row_major).min().unwrap_or(0))
}

/// The folds of the pieces so far, each with the index that it stands for.
#[derive(Default)]
struct Partials(Vec<(usize, Any)>);

impl Partials {
    /// Adds the fold of a piece that starts at element `start`.
    fn add(
        &mut self,
        call: &Call<'_>,
        fold: Fold,
        input: &dyn Input,
        start: usize,
        piece: &Any,
    ) -> Result<()> {
        let result = whole(call, fold, piece)?;
        if let Fold::ArgMin | Fold::ArgMax = fold {
            let place = result.cast::<u64>()?.item()? as usize;
            let extreme = typed!(piece, |a| a.slice_axis(place, 0)?.copy()?.into());
            let index = typed!(Ordered, piece, |a| first_index(input, start, a, place)?, start);
            self.0.push((index, extreme));
        } else {
            self.0.push((start, result));
        }
        Ok(())
    }

    fn merged(mut self, call: &Call<'_>, fold: Fold) -> Result<Any> {
        self.0.sort_by_key(|partial| partial.0);
        let (indices, scalars): (Vec<usize>, Vec<Any>) = self.0.into_iter().unzip();
        let merge = if fold == Fold::Count { Fold::Sum } else { fold };
        let merged = whole(call, merge, &gathered(&scalars)?)?;
        if let Fold::ArgMin | Fold::ArgMax = fold {
            let index = indices[merged.cast::<u64>()?.item()? as usize];
            return Ok(call.device.full([], index as u64)?.into());
        }
        Ok(merged)
    }
}

fn in_pieces(call: &Call<'_>, fold: Fold, mut input: Box<dyn Input + '_>) -> Result<Any> {
    let device = &call.device;
    if input.is_one_piece() {
        return whole(call, fold, &input.whole(device)?);
    }
    let mut piece = input.piece(device)?;
    let dtype = piece.dtype();
    // A text may prove to be one piece, and `whole` has the error for a mean of `bool`.
    if piece.len() < TEXT_PIECE || (dtype == DType::Bool && fold == Fold::Mean) {
        return whole(call, fold, &piece);
    }
    let is_float = matches!(dtype, DType::F32 | DType::F64 | DType::Complex32);
    let is_rounded = fold == Fold::Mean || (fold == Fold::Sum && is_float);
    let (mut total, mut partials, mut start) = (Total::default(), Partials::default(), 0);
    while piece.len() > 0 {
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

pub fn reduce(call: &Call<'_>, fold: Fold) -> Result<Any> {
    if call.number(0).is_some() {
        return whole(call, fold, &call.data(0)?);
    }
    let (operand, request) = (&call.options.operands[0], call.data_request());
    call.files.stream(operand, request, &mut |input| in_pieces(call, fold, input))
}
