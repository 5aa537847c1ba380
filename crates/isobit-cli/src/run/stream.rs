//! Reductions and searches that read their file in pieces, so that it may be of any size.

use std::io::Read;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use isobit::{Array, Complex32, Device, Element, ExactSum, FindAlgorithm, Ordered, map, stack};

use super::Call;
use crate::any::Any;
use crate::input::{Input, open_bytes, unreadable};
use crate::report::Result;

/// The elements in a piece. Eight bytes for each fit any device.
const PIECE: usize = 1 << 24;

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

/// A bar on a terminal, for input of more than one piece.
fn progress(len: Option<u64>) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {percent}% {eta}")
        .unwrap_or(ProgressStyle::default_bar());
    let bar =
        len.filter(|&len| len > PIECE as u64).map_or_else(ProgressBar::hidden, ProgressBar::new);
    bar.with_style(style).with_finish(ProgressFinish::AndClear)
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

/// The exact sums of a piece's real and imaginary parts, or of an integer's two halves.
fn exact_parts(call: &Call<'_>, x: &Any) -> Result<[ExactSum; 2]> {
    macro_rules! halves {
        ($a:ident) => {
            [
                map($a, |x| (x >> 32 << 32).cast::<f64>())?.exact_sum()?,
                map($a, |x| (x & 0xFFFF_FFFF).cast::<f64>())?.exact_sum()?,
            ]
        };
    }
    Ok(match x {
        Any::Bool(_) => return Err(call.lacks(x, "Summable")),
        Any::F32(a) => [a.exact_sum()?, ExactSum::default()],
        Any::Complex32(a) => [a.real()?.exact_sum()?, a.imag()?.exact_sum()?],
        Any::I64(a) => halves!(a),
        Any::U64(a) => halves!(a),
        _ => [x.cast::<f64>()?.exact_sum()?, ExactSum::default()],
    })
}

fn rounded(
    device: &Device,
    input: &Input,
    fold: Fold,
    [first, second]: [ExactSum; 2],
) -> Result<Any> {
    let narrow = if fold == Fold::Mean { ExactSum::mean_f32 } else { ExactSum::to_f32 };
    Ok(match input.dtype {
        isobit::DType::F32 => device.full([], narrow(&first))?.into(),
        isobit::DType::Complex32 => {
            device.full([], Complex32::new(narrow(&first), narrow(&second)))?.into()
        }
        _ => {
            // The low halves add to the total, and not to the count, which is the last lane.
            let (mut total, mut lanes) = (first, second.to_lanes());
            lanes[ExactSum::LANES - 1] = 0;
            total += &ExactSum::from_lanes(&lanes)?;
            device
                .full([], if fold == Fold::Mean { total.mean_f64() } else { total.to_f64() })?
                .into()
        }
    })
}

/// The row-major index of a piece's first extreme, given its place in the piece.
fn first_index<T: Ordered>(
    input: &Input,
    start: usize,
    piece: &Array<T>,
    place: usize,
) -> Result<usize> {
    if !input.reader.is_fortran_order() {
        return Ok(start + place);
    }
    let row_major = |place: u32| {
        let digits = input.reader.shape().iter();
        digits
            .fold((0, start + place as usize), |(index, rest), len| {
                (index * len + rest % len, rest / len)
            })
            .0
    };
    let ties = (piece.equal(piece.slice_axis(place, 0)?)? | piece.is_nan()?)?.nonzero()?;
    Ok(ties.to_vec()?.into_iter().map(row_major).min().unwrap_or(0))
}

pub fn reduce(call: &Call<'_>, fold: Fold) -> Result<Any> {
    if call.number(0).is_some() {
        return whole(call, fold, &call.data(0)?);
    }
    let (mut input, device) = (call.open(0)?, &call.device);
    let len: usize = input.reader.shape().iter().product();
    if len <= PIECE {
        return whole(call, fold, &input.read(device)?);
    }
    let float =
        matches!(input.dtype, isobit::DType::F32 | isobit::DType::F64 | isobit::DType::Complex32);
    let exact = fold == Fold::Mean || (fold == Fold::Sum && float);
    let (mut sums, mut results, bar) =
        (<[ExactSum; 2]>::default(), Vec::new(), progress(Some(len as u64)));
    for start in (0..len).step_by(PIECE) {
        let piece = input.piece(device, PIECE)?;
        if exact {
            sums.iter_mut().zip(exact_parts(call, &piece)?).for_each(|(sum, part)| *sum += &part);
        } else if let Fold::ArgMin | Fold::ArgMax = fold {
            let place = whole(call, fold, &piece)?.cast::<u64>()?.item()? as usize;
            let found = typed!(
                Ordered,
                &piece,
                |a| Some((
                    first_index(&input, start, a, place)?,
                    a.slice_axis(place, 0)?.copy()?.into()
                )),
                None
            );
            results.extend(found);
        } else {
            results.push((start, whole(call, fold, &piece)?));
        }
        bar.inc(PIECE as u64);
    }
    if exact {
        return rounded(device, &input, fold, sums);
    }
    results.sort_by_key(|result| result.0);
    let (indices, scalars): (Vec<usize>, Vec<Any>) = results.into_iter().unzip();
    let merged =
        whole(call, if fold == Fold::Count { Fold::Sum } else { fold }, &gathered(&scalars)?)?;
    match fold {
        Fold::ArgMin | Fold::ArgMax => {
            Ok(device.full([], indices[merged.cast::<u64>()?.item()? as usize] as u64)?.into())
        }
        _ => Ok(merged),
    }
}

/// Passes the offsets of the matches to `found`, piece by piece, until it returns false.
fn search(call: &Call<'_>, mut found: impl FnMut(u64, Vec<u32>) -> bool) -> Result<u64> {
    let algorithm = call
        .algorithm(&["texture"])?
        .map_or(FindAlgorithm::Tuned, |_| FindAlgorithm::Texture { run: 64 });
    let pattern = call.options.pattern.as_ref().map_or(&[][..], |text| text.as_encoded_bytes());
    let (mut input, name, size) = open_bytes(&call.options.operands[0])?;
    let (mut piece, mut start, bar) = (Vec::new(), 0, progress(size));
    loop {
        let read = input
            .by_ref()
            .take(PIECE as u64)
            .read_to_end(&mut piece)
            .map_err(|error| unreadable(&name, error))?;
        let goes_on =
            found(start, call.device.array(&piece)?.find_with(pattern, algorithm)?.to_vec()?);
        if read < PIECE || !goes_on {
            return Ok(start + piece.len() as u64);
        }
        // Too few bytes to hold a match stay for the next piece.
        start += piece.drain(..piece.len() + 1 - pattern.len()).len() as u64;
        bar.inc(read as u64);
    }
}

/// The offset of the first match as `u64`, or those of all: `u32`, unless the file needs more.
fn offsets(call: &Call<'_>, first_only: bool) -> Result<Any> {
    let mut all: Vec<u64> = Vec::new();
    let len = search(call, |start, offsets| {
        all.extend(offsets.into_iter().map(|offset| start + u64::from(offset)));
        !first_only || all.is_empty()
    })?;
    all.truncate(if first_only { 1 } else { usize::MAX });
    let all = Device::cpu().array(&all)?;
    Ok(if first_only || len > u32::MAX.into() { all.into() } else { all.cast::<u32>()?.into() })
}

fn count(call: &Call<'_>) -> Result<Any> {
    let mut total = 0;
    search(call, |_, offsets| {
        total += offsets.len() as u64;
        true
    })?;
    Ok(Device::cpu().full([], total)?.into())
}

ops! {
    "FILE --pattern TEXT [--algorithm texture]" {
        "find" => |call| offsets(call, false);
        "find_first" => |call| offsets(call, true);
        "count" => |call| count(call);
    }
}
