//! The ways to combine values into the places that indices name. None depends on the order of the values.

use isobit_core::ir::Typed;
use isobit_core::job::{Combine, Ending, Fold, GroupFold};
use isobit_core::trace::{Table, Wide, Word};
use isobit_core::{DType, DeviceKind, Kind, Result, Size, Width};

use super::folds::{parts_of, sum_fold};
use crate::engine::{
    Elements, Lazy, Offsets, Operands, Rearrange, Strided, Terms, gather, line_starts, param,
    position_on,
};
use crate::expr::integer::truncated;
use crate::expr::order::{End, extreme, from_key, key, key_type};
use crate::ops::index::Indices;
use crate::ops::order::{Payload, Side, bisect, sort_below};

/// An axis with more places than this for each index is not visited whole.
const PLACES_PER_INDEX: usize = 16;
/// Fewer complex values do not repay a call for each part.
const FEWEST_FOR_TWO_CALLS: usize = 4096;

/// What becomes of the values that meet at a place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Combination {
    Sum,
    Extreme(End),
}

/// For each number up to `count`, how many elements of a sorted vector are below that number shifted left.
pub fn lower_bounds(sorted: &Strided, count: usize, shift: u32) -> Result<Strided> {
    let bound = |at: &[Wide], tables: &[Table]| {
        let value = (at[0] << Word::param(shift)).truncated(sorted.dtype.width());
        bisect(sorted, tables[0], value, Side::Left).into()
    };
    Operands::over(&sorted.device, &[count + 1])
        .flat_index()?
        .table(sorted)?
        .compute(DType::U32, bound)?
        .store()
}

/// Values that go to places along the middle axis of three.
pub struct Update<'a> {
    /// A vector that is not empty.
    pub indices: &'a Indices,
    /// They have a row for each index, along that axis.
    pub values: Elements,
    pub how: Combination,
}

impl Update<'_> {
    /// Changes `target`, which is packed, not empty, and shared with no other array.
    pub fn apply(&self, target: &mut Strided) -> Result<()> {
        let is_sparse = target.shape()[1] / PLACES_PER_INDEX > self.indices.array.len();
        let is_float = !matches!(target.dtype.kind(), Kind::Signed | Kind::Unsigned);
        match (self.how, target.dtype.size()) {
            _ if target.dtype == DType::Complex32 => self.add_complex(target),
            (Combination::Sum, Size::Word) if !is_float => {
                self.scatter(target, Combine::Add, &|value| value)
            }
            _ if is_sparse => self.by_runs(target),
            (Combination::Sum, Size::Byte | Size::Half) => self.add_narrow(target),
            (Combination::Sum, _) if self.add_exactly(target)? => Ok(()),
            (Combination::Sum, _) if target.shape()[1] <= self.indices.array.len() => {
                self.by_places(target)
            }
            (Combination::Sum, _) => self.by_runs(target),
            (Combination::Extreme(end), _) => self.raise(target, end),
        }
    }

    /// Adds `Complex32`s. The CPU is slow at positions in rows of two, so where it has more single
    /// values than places, it takes each part alone.
    fn add_complex(&self, target: &mut Strided) -> Result<()> {
        let is_cpu = target.device.info().kind == DeviceKind::Cpu;
        let fewest = target.shape()[1].max(FEWEST_FOR_TWO_CALLS);
        if !is_cpu || target.shape()[2] > 1 || self.values.shape()[1] < fewest {
            return self.add_parts(target);
        }
        let (old, values) = (target.lazy()?, self.values.lazy()?);
        let added = |part: fn(Wide) -> Wide| {
            let mut sums = old.then(DType::F32, part)?.store()?;
            let values = Elements::Fused(values.then(DType::F32, part)?);
            Update { values, ..*self }.apply(&mut sums).map(|()| sums)
        };
        let (real, imag) = (added(|z| z.low.into())?, added(|z| z.high.into())?);
        let both = real.lazy()?.zip(&imag, DType::Complex32, |x, y| Wide::new(x.low, y.low))?;
        *target = both.store()?;
        Ok(())
    }

    /// Adds `Complex32`s as twice as many `f32`s.
    fn add_parts(&self, target: &mut Strided) -> Result<()> {
        let doubled = |shape: &[usize]| [shape[0], shape[1], 2 * shape[2]];
        let (layout, shape) = (target.layout.clone(), doubled(self.values.shape()));
        let parts = parts_of(&self.values.lazy()?)?;
        let values = match parts.reshaped_view(&shape) {
            Some(view) => Elements::Fused(view),
            None => {
                Elements::Stored(self.values.stored()?.packed()?.reinterpret(DType::F32, &shape)?)
            }
        };
        *target = target.reinterpret(DType::F32, &doubled(target.shape()))?;
        let done = Update { values, ..*self }.apply(target);
        (target.dtype, target.layout) = (DType::Complex32, layout);
        done
    }

    /// The operands of each value: the start of its line in `target`, its index, and the value itself.
    fn operands(&self, target: &Strided, values: &Elements) -> Result<Operands> {
        Operands::over(&target.device, values.shape())
            .position(&line_starts(&target.layout, 1)?)?
            .input(&self.indices.array.insert_axis(1)?)?
            .elements(values)
    }

    /// Where one of `operands` goes in an array of this packed shape.
    fn position(&self, shape: &[usize], x: &[Wide]) -> Wide {
        let (place, exists) = self.indices.resolve(x[1]);
        let position = match shape[0] * shape[2] {
            1 => place,
            _ => Typed::Add64.of(&[x[0], Typed::Mul64.of(&[place, param(shape[2])])]),
        };
        Wide::select(exists, position, u64::MAX)
    }

    /// As `position`, for a primitive that skips every position past the array's end.
    fn position_or_past(&self, shape: &[usize], x: &[Wide]) -> Wide {
        if shape[0] * shape[2] == 1 {
            self.indices.resolve(x[1]).0
        } else {
            self.position(shape, x)
        }
    }

    /// Combines a word of each value into `words`.
    fn scatter(
        &self,
        words: &mut Strided,
        combine: Combine,
        word: &dyn Fn(Wide) -> Wide,
    ) -> Result<()> {
        let (operands, shape) = (
            self.operands(words, &Elements::Stored(self.values.stored()?))?,
            words.shape().to_vec(),
        );
        operands.scatter(words, combine, |x, _| (self.position(&shape, x), word(x[2])))
    }

    fn add_narrow(&self, target: &mut Strided) -> Result<()> {
        let mut sums = target.map(DType::U32, |old| old)?;
        self.scatter(&mut sums, Combine::Add, &|value| value)?;
        *target = sums.map(target.dtype, |sum| truncated(sum, target.dtype))?;
        Ok(())
    }

    /// Whether the backend has added the values, with a total for each place.
    fn add_exactly(&self, target: &mut Strided) -> Result<bool> {
        let (operands, shape) = (self.operands(target, &self.values)?, target.shape().to_vec());
        operands.scatter_sum(target, sum_fold(target.dtype), shape[2], |x| {
            (self.position_or_past(&shape, x), x[2])
        })
    }

    /// Each place's largest key as one array, if the backend finds those in one pass.
    fn largest_keys(&self, target: &Strided, end: End) -> Result<Option<Strided>> {
        let (dtype, shape) = (target.dtype, target.shape());
        if dtype.width() != Width::Pair {
            let mut keys = Strided::full(&target.device, shape, DType::U32, 0)?;
            self.scatter(&mut keys, Combine::Max, &|value| key(value, dtype, end).low.into())?;
            return Ok(Some(keys));
        }
        if target.device.info().kind != DeviceKind::Cpu {
            return Ok(None);
        }
        let mut keys = Strided::full(&target.device, shape, DType::U64, 0)?;
        let sent = |x: &[Wide]| (self.position_or_past(shape, x), key(x[2], dtype, end));
        let operands = self.operands(target, &self.values)?;
        Ok(operands.scatter_sum(&mut keys, GroupFold::Max, shape[2], sent)?.then_some(keys))
    }

    /// The low and high words of each place's largest key of 64 bits. The high word is found first.
    fn largest_words(&self, target: &Strided, end: End) -> Result<[Strided; 2]> {
        let (dtype, shape) = (target.dtype, target.shape());
        let zeros = || Strided::full(&target.device, shape, DType::U32, 0);
        let stored = Update { values: Elements::Stored(self.values.stored()?), ..*self };
        let (mut lows, mut highs) = (zeros()?, zeros()?);
        stored.scatter(&mut highs, Combine::Max, &|value| key(value, dtype, end).high.into())?;
        let operands = self.operands(target, &stored.values)?.table(&highs)?;
        operands.scatter(&mut lows, Combine::Max, |x, tables| {
            let (position, key) = (self.position(shape, x), key(x[2], dtype, end));
            let is_highest = tables[0].get(position).low.equals(key.high);
            (Wide::select(is_highest, position, u64::MAX), key.low.into())
        })?;
        Ok([lows, highs])
    }

    /// Moves each place to the value of its largest key, if that is nearer `end`.
    fn raise(&self, target: &mut Strided, end: End) -> Result<()> {
        let keys = match self.largest_keys(target, end)? {
            Some(keys) => vec![keys],
            None => self.largest_words(target, end)?.into(),
        };
        let dtype = target.dtype;
        let operands = keys.iter().try_fold(Operands::of(target)?, Operands::input)?;
        let raised = operands.recurring("raise", &[dtype as usize, end as usize]).compute(
            dtype,
            |x, _| {
                let (old, best) =
                    (x[0], x.get(2).map_or(x[1], |high| Wide::new(x[1].low, high.low)));
                // No float has the key 0, and an integer that has it changes nothing.
                Wide::select(
                    best.is_zero(),
                    old,
                    extreme(old, from_key(best, dtype, end), dtype, end),
                )
            },
        )?;
        *target = raised.store()?;
        Ok(())
    }

    /// The places of the indices in ascending order, and the values in that order with the indexed axis first. An index
    /// that has no place gets `len`.
    fn sorted(&self, len: usize) -> Result<(Strided, Lazy)> {
        let dtype = if len < u32::MAX as usize { DType::U32 } else { DType::U64 };
        let places = self.indices.array.map(dtype, |index| {
            let (place, exists) = self.indices.resolve(index);
            Wide::select(exists, place, param(len))
        })?;
        if let Elements::Stored(values) = &self.values
            && values.len() == places.len()
            && values.dtype.size() == Size::Word
            && values.layout.is_contiguous()
            && values.layout.offset() == 0
        {
            let (places, values) =
                sort_below(&places, Payload::Values(&values.flatten()?), len as u64)?;
            return Ok((places, values.reshape(&[values.len(), 1, 1])?.lazy()?));
        }
        let (sorted, order) = sort_below(&places, Payload::Indices, len as u64)?;
        drop(places);
        Ok((
            sorted,
            gather(&self.values.stored()?.move_axis(1, 0)?, &order, 0, false, &|row| {
                (row, 1.into())
            })?,
        ))
    }

    /// Sorts the values into a segment for each place, and adds those to `target`.
    fn by_places(&self, target: &mut Strided) -> Result<()> {
        let (places, values) = self.sorted(target.shape()[1])?;
        let offsets =
            Offsets { words: lower_bounds(&places, target.shape()[1], 0)?, longest: places.len() };
        drop(places);
        let terms = Terms::of(sum_fold(target.dtype), values);
        if target.shape()[0] == 1 {
            return offsets.reduce_into(&terms, Ending::Onto, target);
        }
        let mut rows = target.move_axis(1, 0)?.copy()?;
        offsets.reduce_into(&terms, Ending::Onto, &mut rows)?;
        *target = rows.move_axis(0, 1)?.copy()?;
        Ok(())
    }

    /// Sorts the values into a segment for each index. The last index of each place has all of that place's values,
    /// and the others have none. So only the places that are named are read and written.
    fn by_runs(&self, target: &mut Strided) -> Result<()> {
        let (dtype, layout) = (target.dtype, target.layout.clone());
        let (places, values) = self.sorted(layout.shape()[1])?;
        let operands =
            Operands::over(&target.device, &[places.len() + 1]).flat_index()?.table(&places)?;
        let heads = operands.compute(DType::U32, |at, tables| {
            let goes_on = at[0].less(param(places.len()))
                & tables[0].get(at[0]).equals(tables[0].get(at[0] - 1));
            goes_on.select(0, at[0].low).into()
        })?;
        let offsets = Offsets {
            words: heads.scan(None, Fold::Max, DType::U32, &|start| start)?,
            longest: places.len(),
        };

        let encoded = |value: Wide| match self.how {
            Combination::Sum => value,
            Combination::Extreme(end) => key(value, dtype, end),
        };
        let terms = match self.how {
            Combination::Sum => Terms::of(sum_fold(dtype), values),
            Combination::Extreme(_) => {
                Terms::of(GroupFold::Max, values.then(key_type(dtype), encoded)?)
            }
        };
        let as_rows = |vector: &Strided| vector.edit_axes(|axes| axes.extend([(1, 0); 2]));
        let named = Operands::over(&target.device, terms.factors[0].shape())
            .position(&line_starts(&layout, 1)?.move_axis(1, 0)?)?
            .input(&as_rows(&places)?)?;
        let position = |x: &[Wide]| {
            Wide::select(
                x[1].less(param(layout.shape()[1])),
                position_on(&layout, 1, x[0], x[1]),
                u64::MAX,
            )
        };
        let old = |x: &[Wide], tables: &[Table]| encoded(tables[0].get(position(x)));
        let mut results =
            named.clone().table(target)?.compute(terms.result_type(), old)?.store()?;
        offsets.reduce_into(&terms, Ending::Onto, &mut results)?;

        let [starts, ends] = offsets.bounds()?;
        let operands = named.input(&results)?.input(&as_rows(&starts)?)?.input(&as_rows(&ends)?)?;
        operands.scatter(target, Combine::Write, |x, _| {
            let new = match self.how {
                Combination::Sum => truncated(x[2], dtype),
                Combination::Extreme(end) => from_key(x[2], dtype, end),
            };
            (Wide::select(x[3].equals(x[4]), u64::MAX, position(x)), new)
        })
    }
}
