//! The sparse matrix whose type is a run-time value, and the ways to make one.

use std::fmt;

use isobit_core::job::{Combine, MAX_ROWS};
use isobit_core::trace::{Table, Wide, Word};
use isobit_core::{DType, Error, Result};

use crate::array::{AnyArray, Array};
use crate::device::Device;
use crate::element::Class;
use crate::engine::{Elements, Marks, Operands, Strided, gather, gather_axis, mismatch, param};
use crate::ops::group::{Segments, lower_bounds, sums_in_type};
use crate::ops::index::Indices;
use crate::ops::order::{Payload, Side, bisect, heads, sort_below};

/// A [`Csr`](crate::Csr) whose element type is a run-time value.
#[derive(Clone)]
pub struct AnyCsr {
    shape: [usize; 2],
    /// The entries of each row.
    pub(super) rows: Segments,
    /// The column of each entry, as packed `u32`s. They ascend along a row.
    pub(super) columns: Strided,
    pub(super) values: AnyArray,
}

/// The row of each of the entries that `rows` covers.
fn row_of_each(rows: &Segments) -> Result<Strided> {
    let offsets = &rows.offsets.words;
    let row = |at: &[Wide], tables: &[Table]| {
        (bisect(offsets, tables[0], at[0].low.into(), Side::Right) - 1).into()
    };
    Operands::over(&offsets.device, &[rows.span.end])
        .flat_index()?
        .table(offsets)?
        .compute(DType::U32, row)?
        .store()
}

impl AnyCsr {
    /// As [`Csr::from_triplets`](crate::Csr::from_triplets).
    pub fn from_triplets(
        shape: [usize; 2],
        rows: &AnyArray,
        columns: &AnyArray,
        values: &AnyArray,
    ) -> Result<Self> {
        values.of_class("sparse matrix", Class::Number)?;
        for list in [rows, columns] {
            values.device().must_be(list.device())?;
            if values.rank() != 1 || list.shape() != values.shape() {
                return Err(mismatch(
                    "from_triplets, which takes vectors",
                    list.shape(),
                    values.shape(),
                ));
            }
        }
        let largest = shape[0].max(shape[1]).max(values.len());
        Error::limit(
            "a side of a sparse matrix, or its entries",
            largest,
            MAX_ROWS as u64,
            "work in smaller pieces",
        )?;
        let [rows, columns] = [
            Indices::new(rows, shape[0], false, None)?,
            Indices::new(columns, shape[1], false, None)?,
        ];
        rows.checked(|| {
            columns.checked(|| Self::merged(shape, [&rows.array, &columns.array], values))
        })
    }

    /// Sorts entries whose indices are in range, and adds up those that share a place.
    fn merged(
        shape: [usize; 2],
        [rows, columns]: [&Strided; 2],
        values: &AnyArray,
    ) -> Result<Self> {
        let shift = shape[1].next_power_of_two().ilog2();
        let end = (shape[0] as u64) << shift;
        let dtype = if end <= u32::MAX.into() { DType::U32 } else { DType::U64 };
        let place = |row: Wide, column: Wide| row << Word::param(shift) | column;
        let (sorted, order) =
            sort_below(&rows.lazy()?.zip(columns, dtype, place)?.store()?, Payload::Indices, end)?;
        let starts = Marks::of(&heads(&sorted)?)?.positions(DType::U32)?;
        let places = gather_axis(&sorted, &starts, 0)?;
        drop(sorted);

        let in_order = values.part_by_part(&|part, _| {
            let entries = gather(&part.stored()?, &order, 0, false, &|entry| (entry, 1.into()))?;
            Ok(AnyArray::of(Elements::Fused(entries)))
        })?;
        let values = sums_in_type(&in_order, &Segments::of_runs(&starts, order.len())?)?;
        let columns = places.map(DType::U32, |place| {
            (place.low & Word::param(((1u64 << shift) - 1) as u32)).into()
        })?;
        let rows = Segments::from_any(&AnyArray::new(lower_bounds(&places, shape[0], shift)?))?;
        Ok(Self { shape, rows, columns, values })
    }

    /// As [`Csr::from_parts`](crate::Csr::from_parts).
    pub fn from_parts(
        shape: [usize; 2],
        offsets: &AnyArray,
        columns: &AnyArray,
        values: &AnyArray,
    ) -> Result<Self> {
        let rows = Segments::from_any(offsets)?;
        let (count, entries, span) = (shape[0], values.len(), &rows.span);
        if rows.len() != count || *span != (0..entries) {
            return Err(Error::InvalidArgument(format!(
                "{count} rows with {entries} entries need {count} + 1 offsets from 0 to {entries}, not {} from {} to {}",
                offsets.len(),
                span.start,
                span.end
            )));
        }
        Self::from_triplets(shape, &AnyArray::new(row_of_each(&rows)?), columns, values)
    }

    /// As [`Csr::transpose`](crate::Csr::transpose).
    pub fn transpose(&self) -> Result<Self> {
        Self::merged(
            [self.shape[1], self.shape[0]],
            [&self.columns, &row_of_each(&self.rows)?],
            &self.values,
        )
    }

    /// As [`Csr::to_dense`](crate::Csr::to_dense).
    pub fn to_dense(&self) -> Result<AnyArray> {
        let places = Operands::of(&row_of_each(&self.rows)?)?.input(&self.columns)?;
        self.values.part_by_part(&|part, _| {
            let mut dense = Strided::full(self.device(), &self.shape, part.dtype(), 0)?;
            let entries = places.clone().elements(&part.elements)?;
            entries.scatter(&mut dense, Combine::Write, |x, _| {
                (x[0] * param(self.shape[1]) + x[1], x[2])
            })?;
            Ok(AnyArray::new(dense))
        })
    }

    /// The same entries, cast to another type of number.
    pub fn cast(&self, dtype: DType) -> Result<Self> {
        Class::Number.require("sparse matrix", dtype)?;
        Ok(Self { values: self.values.cast(dtype)?, ..self.clone() })
    }

    /// The numbers of rows and of columns.
    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.values.dtype()
    }

    /// The device that holds the entries.
    pub fn device(&self) -> &Device {
        self.values.device()
    }

    /// As [`Csr::rows`](crate::Csr::rows).
    pub fn rows(&self) -> &Segments {
        &self.rows
    }

    /// As [`Csr::columns`](crate::Csr::columns).
    pub fn columns(&self) -> Array<u32> {
        Array::new(AnyArray::new(self.columns.clone()))
    }

    /// As [`Csr::values`](crate::Csr::values).
    pub fn values(&self) -> AnyArray {
        self.values.clone()
    }
}

impl fmt::Debug for AnyCsr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Csr({}, {:?}, {} entries, {})",
            self.dtype(),
            self.shape,
            self.values.len(),
            self.device()
        )
    }
}
