//! Long integers on a device, as [lanes](isobit_core::recipe::lanes).

use isobit_core::job::RoundLanes;
use isobit_core::recipe::lanes::{Total, nearest_to_few, unless_infinite};
use isobit_core::trace::{Table, Wide, Word};
use isobit_core::{DType, Result, Width};

use crate::engine::{Operands, Rearrange, Strided, param};

/// The places of some lanes.
#[derive(Clone, Copy)]
pub struct Grid {
    pub lowest: i32,
    /// The distance between two lanes, from 1 to 62.
    pub width: u32,
    pub len: usize,
}

impl Grid {
    /// The fewest lanes of this width that span `bits` bits from `lowest` on. There is always one.
    pub fn spanning(lowest: i32, bits: u32, width: u32) -> Self {
        Self { lowest, width, len: bits.div_ceil(width).max(1) as usize }
    }

    /// The place above the last lane.
    pub fn end(self) -> i32 {
        self.lowest + (self.len as u32 * self.width) as i32
    }

    /// In a closure, the place and the width of the lane with this number.
    pub fn lane(self, number: Word) -> (Word, Word) {
        let width = Word::param(self.width);
        (Word::param(self.lowest.cast_unsigned()) + number * width, width)
    }
}

/// A vector of totals.
#[derive(Clone)]
pub struct Lanes {
    /// A packed matrix of `i64`s, with a row for each lane and a column for each total.
    pub matrix: Strided,
    pub grid: Grid,
}

impl Lanes {
    /// The totals whose lanes stand along the first axis of `array`.
    pub fn new(array: &Strided, grid: Grid) -> Result<Self> {
        let matrix = array.packed()?.reshape(&[grid.len, array.len() / grid.len])?;
        Ok(Self { matrix, grid })
    }

    /// The number of totals.
    pub fn len(&self) -> usize {
        self.matrix.shape()[1]
    }

    /// Calls `body` on the total of this `column`, of which it reads `len` lanes.
    fn with_total(
        &self,
        table: Table,
        column: Wide,
        len: usize,
        body: impl FnOnce(&Total<'_>) -> Wide,
    ) -> Wide {
        // A buffer may be longer than its matrix.
        let (stride, rows) = (param(self.len()), Word::param(self.grid.len as u32));
        let lane =
            |number: Word| Wide::select(number.less(rows), table.get(column + stride * number), 0);
        let (lowest, width) = self.grid.lane(0.into());
        body(&Total { lane: &lane, len, lowest, width })
    }

    /// The bits of each total's two's complement that `grid` spans. With `has_sign`, the top one is
    /// the sign.
    pub fn cut(&self, grid: Grid, has_sign: bool) -> Result<Self> {
        // Rounding up the number of lanes that are read leaves fewer kernels.
        let reach = (grid.end() - self.grid.lowest).max(1).cast_unsigned();
        let len = (reach.div_ceil(self.grid.width) as usize).next_multiple_of(2);
        let operands = Operands::over(&self.matrix.device, &[grid.len, self.len()]);
        let operands = operands.coordinate(0)?.coordinate(1)?.table(&self.matrix)?;
        let matrix = operands.compute(DType::I64, |at, tables| {
            let (number, column) = (at[0].low, at[1]);
            let (start, width) = grid.lane(number);
            let signed_lane = Word::param(if has_sign { grid.len as u32 - 1 } else { u32::MAX });
            let is_last = number.equals(signed_lane);
            self.with_total(tables[0], column, len, |total| total.bits(start, width, is_last))
        });
        Ok(Self { matrix: matrix?.store()?, grid })
    }

    /// The floats that `finite` makes of `operands`, unless a total has met an infinity.
    /// `infinities` has a row of flags for each sign.
    fn floats(
        mut operands: Operands,
        infinities: Option<&Strided>,
        dtype: DType,
        finite: &dyn Fn(&[Wide], &[Table]) -> Wide,
    ) -> Result<Strided> {
        let Some(flags) = infinities else { return operands.compute(dtype, finite)?.store() };
        for sign in 0..2 {
            operands = operands.input(&flags.narrow(0, sign, 1)?.flatten()?)?;
        }
        let floats = operands.compute(dtype, |x, tables| {
            let (own, flags) = x.split_last_chunk().expect("the flags are there");
            unless_infinite(finite(own, tables), flags.map(|flag| flag.low), dtype)
        });
        floats?.store()
    }

    /// The float nearest to each total over `divisor`, which is from 1 to 2^63 - 1. The lanes must
    /// be the signed [cut](Self::cut) into words.
    pub fn rounded(
        &self,
        infinities: Option<&Strided>,
        divisor: u64,
        dtype: DType,
    ) -> Result<Strided> {
        let columns = Operands::over(&self.matrix.device, &[self.len()]).flat_index()?;
        Self::floats(columns.table(&self.matrix)?, infinities, dtype, &|column, tables| {
            let divisor = (divisor != 1).then(|| Wide::param(divisor, Width::Pair));
            self.with_total(tables[0], column[0], self.grid.len, |total| {
                total.rounded(divisor, dtype)
            })
        })
    }

    /// The float nearest to each total, if the backend makes those itself.
    pub fn rounded_by_backend(&self, dtype: DType) -> Result<Option<Strided>> {
        let (Self { matrix, grid }, len) = (self, self.len());
        if len == 0 {
            return Ok(None);
        }
        let places = (grid.lowest, grid.width);
        let job = RoundLanes::new(&matrix.buffer, [grid.len, len], places, dtype.width())?;
        let floats = matrix.device.run("round_lanes", len, |on| on.round_lanes(&job))?;
        floats.map(|floats| Strided::new(&matrix.device, floats, &[len], dtype)).transpose()
    }

    /// The float nearest to each total, which must be 0 or a normal number. It needs no cut, and
    /// has steps for each lane.
    pub fn rounded_directly(&self, infinities: Option<&Strided>, dtype: DType) -> Result<Strided> {
        let mut operands = Operands::over(&self.matrix.device, &[self.len()]);
        for lane in 0..self.grid.len {
            operands = operands.input(&self.matrix.narrow(0, lane, 1)?.flatten()?)?;
        }
        let Grid { lowest, width, len } = self.grid;
        let form = [lowest as usize, width as usize, len, dtype as usize];
        Self::floats(operands.recurring("round lanes", &form), infinities, dtype, &|lanes, _| {
            let (lowest, width) = self.grid.lane(0.into());
            nearest_to_few(lanes, lowest, width, dtype)
        })
    }
}
