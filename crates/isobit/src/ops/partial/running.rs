//! Running sums that go on from partial ones.
//!
//! The earlier terms are written as a few floats with the same exact sum, which then stand in front
//! of the array.

use isobit_core::recipe::lanes::{Term, unless_infinite};
use isobit_core::trace::{Wide, Word};
use isobit_core::{DType, Error, Result};

use super::lanes::Grid;
use super::make::real_parts;
use super::sums::{PartialSums, joined};
use crate::array::AnyArray;
use crate::element::{Class, require_type};
use crate::engine::{Operands, Rearrange, Strided, mismatch};

/// The bits of a float's significand, and the exponents of its lowest and highest powers of two.
fn format(dtype: DType) -> (u32, i32, i32) {
    if dtype == DType::F64 { (53, -1074, 1023) } else { (24, -149, 127) }
}

impl PartialSums {
    /// Rows of floats that add up to the bits of each total's two's complement below the place
    /// `end`.
    fn floats_below(&self, end: i32) -> Result<Strided> {
        let dtype = self.dtype.part();
        let bits = (end - self.extent.places.start).max(0).cast_unsigned();
        let from_zero = Grid::spanning(0, bits, format(dtype).0);
        let grid = Grid { lowest: end - from_zero.end(), ..from_zero };
        let digits = self.lanes.cut(grid, false)?.matrix;
        let floats = Operands::of(&digits)?.coordinate(0)?.compute(dtype, |x, _| {
            Term { size: x[0], place: grid.lane(x[1].low).0, is_negative: 0.into() }.to_float(dtype)
        });
        floats?.store()
    }

    /// Rows of floats that add up to the rest: each is 0, or 2^`start` with either sign. There are
    /// at most `most`.
    fn floats_from(&self, start: i32, most: usize) -> Result<Strided> {
        let counts = self.lanes.cut(Grid { lowest: start, width: 62, len: 1 }, true)?.matrix;
        let rows = if start < format(self.dtype.part()).2 || counts.len() == 0 {
            1
        } else {
            AnyArray::new(counts.clone()).abs()?.max(..)?.stored()?.read(0)?.min(most as u64)
                as usize
        };
        let dtype = self.dtype.part();
        let operands = Operands::over(self.device(), &[rows, self.lanes.len()]);
        let floats = operands.coordinate(0)?.input(&counts)?.compute(dtype, |x, _| {
            let count = Term::of(x[1], DType::I64);
            let place = Word::param(start.cast_unsigned());
            Term { size: x[0].less(count.size).into(), place, ..count }.to_float(dtype)
        });
        floats?.store()
    }

    /// The [`cumsum`](crate::Array::cumsum) of `rows` along their first axis, where these sums have
    /// the terms that come before. Each row has their type and shape. It waits if they may have
    /// overflowed that type, and refuses sums of products that have bits beyond its range.
    #[doc = example!(
        "let before = PartialSums::along(device.array(&[1e30f32, 1.0])?.as_any(), 0)?;",
        "let rows = device.array(&[-1e30f32, 2.0])?;",
        "assert_eq!(before.cumsum(rows.as_any())?.to_string(), \"[1.0 3.0]\");"
    )]
    pub fn cumsum(&self, rows: &AnyArray) -> Result<AnyArray> {
        require_type(
            "cumsum",
            self.dtype,
            rows.of_class("cumsum", Class::FLOAT_OR_COMPLEX)?.dtype(),
        )?;
        let Some((&len, _)) = rows.shape().split_first().filter(|(_, row)| *row == self.shape)
        else {
            return Err(mismatch("cumsum", rows.shape(), &self.shape));
        };
        let (dtype, places) = (self.dtype.part(), &self.extent.places);
        let (_, lowest, highest) = format(dtype);
        if places.start < lowest || places.end > highest + 1 {
            let why = format!("cumsum cannot go on from products beyond the range of {dtype}");
            return Err(Error::InvalidArgument(why));
        }

        // A total of more than this many of the highest power stays infinite, whatever the rows add.
        let most = 2 * len + 4;
        let middle = (places.start + self.extent.bits() as i32 - 1).min(highest);
        let mut pieces = vec![self.floats_below(middle)?, self.floats_from(middle, most)?];
        if let Some(flags) = &self.infinities {
            let infinite = Operands::of(flags)?.coordinate(0)?.compute(dtype, |x, _| {
                let (is_met, sign) = (x[0].low, x[1].low);
                unless_infinite(Wide::from(0), [is_met & (sign ^ 1), is_met & sign], dtype)
            });
            pieces.push(infinite?.store()?);
        }

        let matrix = rows.reshape([len, self.shape.iter().product()])?;
        let mut terms: Vec<AnyArray> = pieces.into_iter().map(AnyArray::new).collect();
        terms.push(real_parts(&matrix.t())?.t());
        let sums = AnyArray::concatenate(&terms, 0)?.cumsum(Some(0))?;
        let own = sums.narrow(0, sums.shape()[0] - len, len)?;
        joined(&own, 1, self.dtype)?.reshape(rows.shape())
    }
}
