//! The elements at a place in sorted order: `kth`, `median` and `quantile`.

use isobit_core::job::Select;
use isobit_core::trace::{Wide, Word};
use isobit_core::{DType, Error, Kind, Result, float_mode};

use super::options::Sort;
use super::untied::UntiedKeys;
use super::words::{Payload, sort};
use crate::array::{AnyArray, Array};
use crate::element::{Class, Ordered};
use crate::engine::{Axes, Lazy, Lines, Operands, Rearrange, Strided};
use crate::expr::Value;
use crate::expr::integer::{all_ones, bit_count};
use crate::expr::order::{End, from_rank, key_type, rank};
use crate::ops::map::look_up;

fn is_float(dtype: DType) -> bool {
    matches!(dtype.kind(), Kind::Half | Kind::F32 | Kind::F64)
}

/// The lines of an array as the rows of a matrix, in which there is at least one column.
struct Rows {
    matrix: Strided,
    /// The shape of a result.
    shape: Vec<usize>,
}

/// What is known of a place in each row's sorted order.
enum Found {
    /// The results of a [`Select`].
    Keys(Strided),
    /// The sorted rows.
    Sorted(Strided),
}

impl Rows {
    fn new(op: &'static str, x: &AnyArray, axes: &Axes) -> Result<Self> {
        let lines = Lines::new(x.of_class(op, Class::Ordered)?.shape(), axes)?;
        if lines.axis.len == 0 {
            return Err(Error::Empty { op });
        }
        let moved = lines
            .arrange(x)?
            .edit_axes(|axes| axes[lines.folded.start..].rotate_left(lines.folded.len()))?;
        let matrix = moved.stored()?.reshape(&[lines.axis.lines(), lines.axis.len])?;
        // It is read several times, so columns are first made rows.
        let is_scattered = matrix.shape()[0] > 1 && matrix.layout.strides()[1].unsigned_abs() > 1;
        Ok(Self { matrix: if is_scattered { matrix.copy()? } else { matrix }, shape: lines.shape })
    }

    fn count(&self) -> usize {
        self.matrix.shape()[0]
    }

    fn len(&self) -> usize {
        self.matrix.shape()[1]
    }

    /// The results of a [`Select`] among `keys`, or else the sorted rows.
    fn find(&self, place: usize, keys: &Lazy, key_bits: u32) -> Result<Found> {
        let device = &self.matrix.device;
        if self.count() > 0 {
            let source = keys.source()?;
            let job = Select::new(&source, self.len(), place, key_bits)?;
            if let Some(found) = device.run("select", keys.len(), |on| on.select(&job))? {
                return Strided::new(device, found, &[self.count(), Select::PAIRS], DType::U64)
                    .map(Found::Keys);
            }
        }
        Ok(Found::Sorted(sort(&self.matrix, Payload::Nothing, Sort::ascending())?.0))
    }

    /// As `find`, where the keys are ranks.
    fn find_rank(&self, place: usize) -> Result<Found> {
        let dtype = self.matrix.dtype;
        let ranks = self.matrix.lazy()?.then(key_type(dtype), |x| rank(x, dtype, End::High))?;
        self.find(place, &ranks, bit_count(dtype))
    }

    /// A column with the element at `place` of each sorted row.
    fn integer_at(&self, place: usize) -> Result<Strided> {
        let dtype = self.matrix.dtype;
        match self.find_rank(place)? {
            Found::Keys(ranks) => ranks.narrow(1, 0, 1)?.map(dtype, |rank| from_rank(rank, dtype)),
            Found::Sorted(sorted) => sorted.narrow(1, place, 1)?.copy(),
        }
    }

    /// The same for floats. With `spreads_nan`, it is NaN if any of the row is.
    fn float_at(&self, place: usize, spreads_nan: bool) -> Result<Strided> {
        let (dtype, untied) = (self.matrix.dtype, UntiedKeys::new(self.matrix.dtype, self.len()));
        let key = |x: &[Wide], _: &[_]| untied.key_of(x[0], x[1].low, spreads_nan);
        let form = [dtype as usize, self.len(), spreads_nan.into()];
        let operands = Operands::of(&self.matrix)?.coordinate(1)?.recurring("untied keys", &form);
        let keys = operands.compute(untied.key_type(), key)?;
        let found = self.find(place, &keys, untied.bits())?;
        let elements = match &found {
            Found::Sorted(sorted) => sorted.narrow(1, place, 1)?.lazy()?,
            Found::Keys(keys) => {
                let matrix = AnyArray::new(self.matrix.clone());
                Operands::of(&keys.narrow(1, 0, 1)?)?.coordinate(0)?.compute(dtype, |x, _| {
                    untied.element_of(x[0], |column| look_up(&matrix, &[x[1], column]).bits)
                })?
            }
        };
        if spreads_nan {
            self.with_nans(&found, elements.operands()?, &|element| element)
        } else {
            elements.store()
        }
    }

    fn element_at(&self, place: usize, spreads_nan: bool) -> Result<Strided> {
        match is_float(self.matrix.dtype) {
            true => self.float_at(place, spreads_nan),
            false => self.integer_at(place),
        }
    }

    /// Two columns, with the values at `place` and after it. Both are NaN if any of the row is, and a zero may have
    /// either sign. Past the end of a row, the second is the first again.
    fn neighbours_at(&self, place: usize) -> Result<Strided> {
        let (found, shape) = (self.find_rank(place)?, [self.count(), 2]);
        let operands = Operands::over(&self.matrix.device, &shape);
        match &found {
            Found::Sorted(sorted) => {
                let pairs = sorted.narrow(1, place, 2.min(self.len() - place))?;
                self.with_nans(&found, operands.input(&pairs)?, &|element| element)
            }
            Found::Keys(ranks) => {
                let pairs = ranks.narrow(1, 0, 2)?;
                self.with_nans(&found, operands.input(&pairs)?, &|rank| {
                    from_rank(rank, self.matrix.dtype)
                })
            }
        }
    }

    /// What `element` makes of the one value of `operands`, or NaN in each row that has one.
    fn with_nans(
        &self,
        found: &Found,
        operands: Operands,
        element: &dyn Fn(Wide) -> Wide,
    ) -> Result<Strided> {
        let dtype = self.matrix.dtype;
        let (Found::Keys(known) | Found::Sorted(known)) = found;
        let lasts = known.narrow(1, known.shape()[1] - 1, 1)?;
        let elements = operands.input(&lasts)?.compute(dtype, |x, _| {
            let has_nan = match found {
                _ if !is_float(dtype) => 0.into(),
                Found::Keys(_) => x[1].low,
                Found::Sorted(_) => Value::new(x[1], dtype).is_nan(),
            };
            Wide::select(has_nan, from_rank(all_ones(dtype).into(), dtype), element(x[0]))
        })?;
        elements.store()
    }

    fn result(&self, values: &AnyArray) -> Result<AnyArray> {
        values.reshape(&self.shape)
    }
}

/// The type of a median or a quantile.
fn mean_type(dtype: DType) -> DType {
    if is_float(dtype) { dtype.widened() } else { DType::F64 }
}

impl AnyArray {
    /// As [`Array::kth`], among the elements of `axes` in row-major order.
    pub fn kth(&self, k: usize, axes: impl Into<Axes>) -> Result<Self> {
        let rows = Rows::new("kth", self, &axes.into())?;
        if k >= rows.len() {
            return Err(Error::IndexOutOfRange { index: k as i128, len: rows.len() });
        }
        rows.result(&Self::new(rows.element_at(k, false)?))
    }

    /// As [`Array::median`], over `axes`.
    pub fn median(&self, axes: impl Into<Axes>) -> Result<Self> {
        let rows = Rows::new("median", self, &axes.into())?;
        let middle = (rows.len() - 1) / 2;
        if rows.len().is_multiple_of(2) {
            return rows.result(&Self::new(rows.neighbours_at(middle)?).mean(1)?);
        }
        rows.result(&Self::new(rows.element_at(middle, true)?).cast(mean_type(self.dtype()))?)
    }

    /// As [`Array::quantile`], over `axes`.
    pub fn quantile(&self, q: f64, axes: impl Into<Axes>) -> Result<Self> {
        let rows = Rows::new("quantile", self, &axes.into())?;
        let position = float_mode::with_default(|| {
            let position = q * (rows.len() - 1) as f64;
            let fraction = position.fract();
            (0.0..=1.0).contains(&q).then_some((
                position as usize,
                fraction != 0.0,
                [1.0 - fraction, fraction],
            ))
        });
        let Some((place, is_between, weights)) = position else {
            return Err(Error::InvalidArgument(format!(
                "quantile: q must be from 0 to 1, not {q}"
            )));
        };
        let (pairs, dtype) = (rows.neighbours_at(place)?, mean_type(self.dtype()));
        let operands = Operands::of(&pairs.narrow(1, 0, 1)?)?.input(&pairs.narrow(1, 1, 1)?)?;
        let quantiles = operands.compute(dtype, |x, _| {
            let [low, high] =
                [x[0], x[1]].map(|bits| Value::new(bits, pairs.dtype).cast(DType::F64));
            let [low_weight, high_weight] = weights.map(|weight| low.scalar(weight));
            // Both forms rise with the fraction. The second takes the gaps that overflow.
            let gap = high - low;
            let between = Value::select(
                gap.is_finite(),
                gap.fma(high_weight, low),
                high.fma(high_weight, low * low_weight),
            );
            let between = between.minimum(high);
            // Adding +0 makes every zero that.
            let quantile = Value::select(Word::param(is_between.into()), between, low).cast(dtype);
            (quantile + quantile.zero()).bits
        })?;
        rows.result(&Self::new(quantiles.store()?))
    }
}

impl<T: Ordered> Array<T> {
    /// The element at place `k`, from 0, in the [`sort`](Self::sort) of all elements. It finds that by selection, in a
    /// few readings of the array.
    #[doc = example!("assert_eq!(device.array(&[7, 1, 5, 3])?.kth(2)?.item()?, 5);")]
    pub fn kth(&self, k: usize) -> Result<Self> {
        self.any.kth(k, ..).map(Self::new)
    }

    /// [`kth`](Self::kth) along an axis.
    #[doc = example!("assert_eq!(device.array(&[7, 1, 5, 3])?.reshape([2, 2])?.kth_axis(0, 0)?.to_vec()?, [5, 1]);")]
    pub fn kth_axis(&self, k: usize, axis: isize) -> Result<Self> {
        self.any.kth(k, axis).map(Self::new)
    }

    /// The middle element in sorted order, or the [`mean`](Self::mean) of the middle two. It is NaN if any element is,
    /// and an error if there are none.
    #[doc = example!("assert_eq!(device.array(&[7i32, 1, 4, 3])?.median()?.item()?, 3.5);")]
    pub fn median(&self) -> Result<Array<T::Mean>> {
        self.any.median(..).map(Array::new)
    }

    /// [`median`](Self::median) along an axis.
    #[doc = example!("assert_eq!(device.arange::<f32>(6)?.reshape([2, 3])?.median_axis(1)?.to_vec()?, [1.0, 4.0]);")]
    pub fn median_axis(&self, axis: isize) -> Result<Array<T::Mean>> {
        self.any.median(axis).map(Array::new)
    }

    /// The value at the place `q (n - 1)` among the `n` sorted elements, on the line between its two neighbours: NumPy's
    /// default method. `q` is from 0 to 1. It is NaN if any element is, and an error if there are none.
    #[doc = example!("assert_eq!(device.array(&[30i32, 10, 20])?.quantile(0.25)?.item()?, 15.0);")]
    pub fn quantile(&self, q: f64) -> Result<Array<T::Mean>> {
        self.any.quantile(q, ..).map(Array::new)
    }

    /// [`quantile`](Self::quantile) along an axis.
    #[doc = example!(
        "let a = device.arange::<f32>(6)?.reshape([2, 3])?;",
        "assert_eq!(a.quantile_axis(0.75, 1)?.to_vec()?, [1.5, 4.5]);"
    )]
    pub fn quantile_axis(&self, q: f64, axis: isize) -> Result<Array<T::Mean>> {
        self.any.quantile(q, axis).map(Array::new)
    }
}
