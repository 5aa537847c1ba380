//! Merging, sending and rounding partial sums.

use std::fmt;

use isobit_core::{DType, Error, Result};

use super::extent::SumExtent;
use super::lanes::{Grid, Lanes};
use crate::array::{AnyArray, Array};
use crate::device::Device;
use crate::element::require_type;
use crate::engine::{Rearrange, Strided, mismatch};

/// Up to this many lanes are rounded by a kernel for their number.
const FEW_LANES: usize = 4;

/// An array of exact sums that are not yet rounded, on a device. They merge in any order and any
/// grouping, and then round to the bits that one device gives for all of the data.
///
/// They are sums [along axes](Self::along), [by index](Self::by_index), or of
/// [products](Self::of_products) and [matrix products](Self::of_matmul). All take as many bits as
/// the terms of all span, so making them waits for the range of exponents, and one tiny or huge
/// term widens every sum. For one sum on the host, there is [`ExactSum`](crate::ExactSum).
#[doc = example!(
    "let here = device.array(&[1e30f32, 2.0, 1.0, 2.0])?.reshape([2, 2])?;",
    "let there = Device::auto()?.array(&[-1e30f32, 2.0])?.reshape([1, 2])?;",
    "let sent = PartialSums::along(there.as_any(), 0)?.to_bytes()?;",
    "let received = PartialSums::from_bytes(&device, &sent)?;",
    "let sums = PartialSums::along(here.as_any(), 0)?.merge(&received)?;",
    "assert_eq!(sums.round()?.downcast::<f32>()?.to_vec()?, [1.0, 6.0]);"
)]
#[derive(Clone)]
pub struct PartialSums {
    pub(super) dtype: DType,
    pub(super) shape: Vec<usize>,
    pub(super) extent: SumExtent,
    /// The finite terms of each sum. The real parts of complex ones come before all imaginary
    /// parts.
    pub(super) lanes: Lanes,
    /// If the extent has infinities, two rows of `bool`s: whether each sum has met +infinity, and
    /// -infinity. A NaN is both.
    pub(super) infinities: Option<Strided>,
}

/// Whether each of some counts is not 0, in two rows.
pub(super) fn flags_of(counts: &Strided) -> Result<Strided> {
    counts.map(DType::Bool, |count| (count.is_zero() ^ 1).into())?.reshape(&[2, counts.len() / 2])
}

impl PartialSums {
    /// The type that they round to: that of the terms' [`mean`](Array::mean).
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The shape of the array of sums.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The device that holds them.
    pub fn device(&self) -> &Device {
        &self.lanes.matrix.device
    }

    /// The range of exponents that they need.
    pub fn extent(&self) -> &SumExtent {
        &self.extent
    }

    /// The totals in signed lanes of this width, over all of `extent`.
    pub(super) fn spread(&self, extent: &SumExtent, width: u32) -> Result<Lanes> {
        self.lanes.cut(Grid::spanning(extent.places.start, extent.bits(), width), true)
    }

    /// The sums of the terms of both, which must have one type, shape and device. It does not wait.
    pub fn merge(&self, other: &Self) -> Result<Self> {
        require_type("merge", self.dtype, other.dtype)?;
        if self.shape != other.shape {
            return Err(mismatch("merge", &self.shape, &other.shape));
        }
        let extent = self.extent.merge(&other.extent)?.as_one();
        let [own, others] = [self.spread(&extent, 61)?, other.spread(&extent, 61)?];
        let matrix = own.matrix.lazy()?.zip(&others.matrix, DType::I64, |x, y| x + y)?.store()?;
        let infinities = match (&self.infinities, &other.infinities) {
            (Some(own), Some(others)) => {
                Some(own.lazy()?.zip(others, DType::Bool, |x, y| x | y)?.store()?)
            }
            (own, others) => own.clone().or(others.clone()),
        };
        let (dtype, shape) = (self.dtype, self.shape.clone());
        Ok(Self { dtype, shape, extent, lanes: Lanes { matrix, ..own }, infinities })
    }

    /// Each sum, rounded once.
    pub fn round(&self) -> Result<AnyArray> {
        self.round_over(1)
    }

    /// Each sum over `divisor`, rounded once: with the number of terms, the mean. A divisor of 0
    /// gives NaNs, as the mean of no elements is one.
    #[doc = example!(
        "let sums = PartialSums::along(device.array(&[u64::MAX, u64::MAX])?.as_any(), 0)?;",
        "assert_eq!(sums.round_over(4)?.downcast::<f64>()?.item()?, 2f64.powi(63));"
    )]
    pub fn round_over(&self, divisor: usize) -> Result<AnyArray> {
        Error::limit("a divisor", divisor, i64::MAX as u64, "divide in two steps")?;
        let (part, len) = (self.dtype.part(), self.lanes.len());
        let all_nan =
            (divisor == 0).then(|| Strided::full(self.device(), &[2, len], DType::Bool, 1));
        let infinities = all_nan.transpose()?.or(self.infinities.clone());
        let is_plain = self.lanes.grid.len <= FEW_LANES && self.extent.is_normal(part);
        let is_finite_sum = divisor == 1 && infinities.is_none();
        let offered = if is_finite_sum { self.lanes.rounded_by_backend(part)? } else { None };
        let parts = if let Some(parts) = offered {
            parts
        } else if is_plain && divisor == 1 {
            self.lanes.rounded_directly(infinities.as_ref(), part)?
        } else {
            let words = self.spread(&self.extent, 32)?;
            words.rounded(infinities.as_ref(), divisor.max(1) as u64, part)?
        };
        joined(&AnyArray::new(parts), 0, self.dtype)?.reshape(&self.shape)
    }

    /// A form that plain addition merges, element by element: `MPI_SUM` will do. `extent` is the
    /// [merged](SumExtent::merge) one of all that will be added, and there are [so
    /// many](SumExtent::lane_count) rows.
    ///
    /// With up to 1,024 parts, two lanes hold 104 bits. So sums of `f32`s travel in four times
    /// their bytes while the bits of their terms, and the logarithm of their number, span less than
    /// that.
    #[doc = example!(
        "let a = PartialSums::along(device.array(&[1e30f32, 1.0])?.as_any(), 0)?;",
        "let b = PartialSums::along(device.array(&[-1e30f32])?.as_any(), 0)?;",
        "let extent = a.extent().merge(b.extent())?;",
        "let added = (a.to_lanes(&extent)? + b.to_lanes(&extent)?)?;",
        "assert_eq!(PartialSums::from_lanes(&a, &added, &extent)?.round()?.to_string(), \"1.0\");"
    )]
    pub fn to_lanes(&self, extent: &SumExtent) -> Result<Array<i64>> {
        if !extent.covers(&self.extent) {
            let why = "the extent has no room for these sums: merge their own into it";
            return Err(Error::InvalidArgument(why.into()));
        }
        let finite = AnyArray::new(self.spread(extent, extent.lane_width())?.matrix);
        if !extent.has_infinities {
            return Ok(Array::new(finite));
        }
        let flags = match &self.infinities {
            Some(flags) => AnyArray::new(flags.clone()).cast(DType::I64)?,
            None => AnyArray::zeros(self.device(), [2, self.lanes.len()], DType::I64)?,
        };
        AnyArray::concatenate([&finite, &flags], 0).map(Array::new)
    }

    /// The sums with the type and shape of `like` that `lanes` hold, on the device of those. They
    /// are what [`to_lanes`](Self::to_lanes) gave for `extent`, or a sum of such; that is not
    /// checked.
    pub fn from_lanes(like: &Self, lanes: &Array<i64>, extent: &SumExtent) -> Result<Self> {
        let (matrix, wanted) = (lanes.any.stored()?, [extent.lane_count(), like.lanes.len()]);
        if matrix.shape() != wanted {
            return Err(mismatch("from_lanes", matrix.shape(), &wanted));
        }
        let grid = Grid::spanning(extent.places.start, extent.bits(), extent.lane_width());
        let flags = || flags_of(&matrix.narrow(0, grid.len, 2)?);
        Ok(Self {
            dtype: like.dtype,
            shape: like.shape.clone(),
            extent: extent.as_one(),
            lanes: Lanes::new(&matrix.narrow(0, 0, grid.len)?, grid)?,
            infinities: extent.has_infinities.then(flags).transpose()?,
        })
    }
}

/// Numbers of `dtype`, given their real parts and after those along `axis` any imaginary ones.
pub(super) fn joined(parts: &AnyArray, axis: usize, dtype: DType) -> Result<AnyArray> {
    if dtype == dtype.part() {
        return Ok(parts.clone());
    }
    let len = parts.shape()[axis] / 2;
    parts.narrow(axis, 0, len)?.complex(parts.narrow(axis, len, len)?)
}

impl fmt::Debug for PartialSums {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PartialSums({}, {:?}, {})", self.dtype, self.shape, self.device())
    }
}
