//! The families of scatters, segments, sparse products and selection. All of it is the public API.

use std::cell::RefCell;

use isobit::{
    AnyArray, AnyCsr, Array, DType, Device, Expr, OutOfRange, Result, Segments, concatenate, map,
};

use crate::Prepared;
use crate::Work::Bytes;
use crate::data::{self, hash, len_of, standard_normal};
use crate::families::case;

/// The rows that `add-at-rows` adds to.
const TARGET_ROWS: usize = 50_000;

/// The offsets of `count` segments of about `mean` rows, or `None` if there is no such variant.
fn offsets(
    device: &Device,
    count: usize,
    mean: usize,
    variant: Option<&str>,
) -> Result<Option<Array<u32>>> {
    let mean = mean.min(1 << 20) as u32;
    let lengths = match variant {
        None => data::random(device, count, 4, |bits| bits % (2 * mean - 1) + 1)?,
        // Half are empty, and each doubling of the length is half as common as the one before.
        Some("mixed") => {
            let length = |bits: Expr<u32>| {
                (bits & 1)
                    * (mean.wrapping_mul(count as u32 / 8) / (hash(bits, 5) % count as u32 + 1))
            };
            data::random(device, count, 4, length)?
        }
        Some(_) => return Ok(None),
    };
    concatenate([&device.zeros([1])?, &lengths.cumsum()?], 0).map(Some)
}

/// A matrix that couples each point of a periodic grid to `width` points around it. With 27, those are its nearest.
fn stencil(device: &Device, [rows, width]: [usize; 2], dtype: DType) -> Result<AnyCsr> {
    let (side, count) = (1u32 << (rows.ilog2() / 3), width as u32);
    let entries = device.indices::<u32>([width * rows])?;
    let row_list = map(&entries, |entry| entry / count)?;
    let column_list = map(&entries, |entry| {
        let neighbour = entry % count;
        let step = neighbour % 3 + neighbour / 3 % 3 * side + neighbour / 9 * (side * side);
        (entry / count + step + rows as u32 - (1 + side + side * side)) % rows as u32
    })?;
    let values = floats(device, width * rows, dtype)?;
    AnyCsr::from_triplets([rows; 2], row_list.as_any(), column_list.as_any(), &values)
}

/// Normal values that use all the bits of their type.
fn floats(device: &Device, len: usize, dtype: DType) -> Result<AnyArray> {
    if dtype == DType::F32 {
        return Ok(data::normal(device, &[len], 1)?.into());
    }
    Ok(data::random(device, len, 1, |bits| data::with_further_bits(standard_normal(bits), bits))?
        .into())
}

/// Values that go to `places` rows, with no wait.
fn add_at(
    device: &Device,
    shape: &[usize],
    places: usize,
    variant: Option<&str>,
) -> Result<Option<Prepared>> {
    let (count, limit) = (shape[0], u32::try_from(places).unwrap_or(u32::MAX));
    let indices = match variant {
        None => data::indices(device, count, places)?,
        Some("hot") => device.zeros([count])?,
        // Place `i` is about as likely as `1 / (i + 1)`.
        Some("skewed") => data::random(device, count, 3, |bits| {
            (bits % limit) >> (hash(bits, 5) % (limit.ilog2() + 1))
        })?,
        Some(_) => return Ok(None),
    };
    let target = RefCell::new(device.zeros::<f32>([&[places], &shape[1..]].concat())?);
    let call = move |values: &Array<f32>| {
        target.borrow_mut().add_at_axis_with(&indices, values, 0, OutOfRange::Skip)
    };
    Ok(case(data::normal(device, shape, 1)?, Bytes(4 * (len_of(shape) + count)), call))
}

/// The case, or `None` if there is no such family with this many sides, or no such variant.
pub fn prepare(
    device: &Device,
    family: &str,
    sides: &[usize],
    variant: Option<&str>,
) -> Result<Option<Prepared>> {
    let places = family.strip_prefix("add-at").and_then(|places| places.parse().ok());
    Ok(match (family, sides, variant, places) {
        (_, [_], _, Some(places @ 1..)) => add_at(device, sides, places, variant)?,
        ("add-at-rows", [_, _], ..) => add_at(device, sides, TARGET_ROWS, variant)?,
        // Each call checks the offsets anew, and waits for that.
        ("segment-sum" | "segment-sort" | "segment-cumsum", &[count, mean], ..) => {
            let Some(offsets) = offsets(device, count, mean, variant)? else { return Ok(None) };
            let len = offsets.max()?.item()? as usize;
            let call = match family {
                "segment-sum" => Array::<f32>::segment_sum,
                "segment-sort" => Array::segment_sort,
                _ => Array::segment_cumsum,
            };
            let bytes = if family == "segment-sum" { 4 * len } else { 8 * len };
            case(data::normal(device, &[len], 1)?, Bytes(bytes), move |a| {
                call(a, &Segments::new(&offsets)?)
            })
        }
        ("spmv" | "spmv-f64", &[rows, width], None, _) if rows * width < 1 << 31 => {
            let dtype = if family == "spmv" { DType::F32 } else { DType::F64 };
            let (matrix, x) =
                (stencil(device, [rows, width], dtype)?, floats(device, rows, dtype)?);
            let bytes = rows * (width * (4 + dtype.bytes()) + 2 * dtype.bytes());
            case(matrix.columns(), Bytes(bytes), move |_| matrix.matmul(&x))
        }
        ("median", _, None, _) if sides.len() <= 2 => {
            case(data::normal(device, sides, 1)?, Bytes(4 * len_of(sides)), |a| a.median_axis(-1))
        }
        _ => None,
    })
}
