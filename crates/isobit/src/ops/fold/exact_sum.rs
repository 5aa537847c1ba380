//! A sum that is not yet rounded, for data that no one device holds.

use std::any::Any;
use std::ops::AddAssign;

use isobit_core::job::Fold;
use isobit_core::recipe::magnitude;
use isobit_core::trace::{Wide, Word};
use isobit_core::{DType, Error, F64Bins, Result, float_mode};
use isobit_cpu::CpuBackend;

use crate::array::{AnyArray, Array};
use crate::element::Class;
use crate::engine::{Rearrange, Reduction, Strided};
use crate::expr::order::{is_infinite, is_nan};
use crate::expr::{cast, is_nonzero};

/// The digits of the sum, in base 2^16 from 2^-1074 up.
const DIGITS: usize = 136;
/// Starts the byte form. Its last byte is the version.
const MAGIC: [u8; 8] = *b"isosum\0\x01";
/// The largest size of a lane. No count of finite terms takes the top digit near it.
const LARGEST_LANE: u64 = 1 << 60;
/// A 64-bit total has room for this many 32-bit terms.
const PIECE: usize = 1 << 30;

/// The exact sum of any `f32`s and `f64`s, and their count. Sums merge in any order and any
/// grouping, and round to the bits that [`Array::sum`] and [`Array::mean`] give for the whole.
#[doc = example!(
    "let mut total = device.array(&[1e30f32, 1.0])?.exact_sum()?;",
    "total += &Device::auto()?.array(&[-1e30f32])?.exact_sum()?;",
    "assert_eq!(ExactSum::from_bytes(&total.to_bytes())?.to_f32(), 1.0);"
)]
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ExactSum {
    /// Always carried.
    total: F64Bins,
    count: u64,
}

impl ExactSum {
    /// The length of [`to_lanes`](Self::to_lanes).
    pub const LANES: usize = DIGITS + 3;

    /// The number of terms.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The sum, rounded once.
    pub fn to_f32(&self) -> f32 {
        f32::from_bits(self.total.rounded_to_f32(1))
    }

    /// The sum, rounded once.
    pub fn to_f64(&self) -> f64 {
        f64::from_bits(self.total.rounded(1))
    }

    /// The sum over the count, rounded once. With no terms it is NaN.
    pub fn mean_f32(&self) -> f32 {
        f32::from_bits(if self.count == 0 {
            isobit_core::NAN_F32
        } else {
            self.total.rounded_to_f32(self.count)
        })
    }

    /// The sum over the count, rounded once. With no terms it is NaN.
    pub fn mean_f64(&self) -> f64 {
        f64::from_bits(if self.count == 0 {
            isobit_core::NAN_F64
        } else {
            self.total.rounded(self.count)
        })
    }

    /// A form that plain addition merges, lane by lane, for up to 2^40 sums: `MPI_SUM` will do.
    ///
    /// Lane `i` below 136 counts units of 2^(16 i - 1074). The next two are not 0 if +infinity and
    /// -infinity were met; a NaN sets both. The last is the number of terms.
    #[doc = example!(
        "let (a, b) = (ExactSum::from(0.5f32).to_lanes(), ExactSum::from(-2.0f32).to_lanes());",
        "let merged = ExactSum::from_lanes(&std::array::from_fn(|i| a[i] + b[i]))?;",
        "assert_eq!((merged.to_f32(), merged.count()), (-1.5, 2));"
    )]
    pub fn to_lanes(&self) -> [i64; Self::LANES] {
        let (mut lanes, special) = ([0; Self::LANES], i64::from(self.total.special));
        lanes[..DIGITS].copy_from_slice(&self.total.bins);
        lanes[DIGITS..].copy_from_slice(&[special & 1, special >> 1, self.count as i64]);
        lanes
    }

    /// Reads what [`to_lanes`](Self::to_lanes) gave, or a sum of such.
    pub fn from_lanes(lanes: &[i64; Self::LANES]) -> Result<Self> {
        let valid = |i: usize| {
            if i < DIGITS { lanes[i].unsigned_abs() <= LARGEST_LANE } else { lanes[i] >= 0 }
        };
        if let Some(i) = (0..Self::LANES).find(|&i| !valid(i)) {
            return Err(Error::InvalidArgument(format!(
                "lane {i} of an exact sum cannot be {}",
                lanes[i]
            )));
        }
        let special = u8::from(lanes[DIGITS] != 0) | u8::from(lanes[DIGITS + 1] != 0) << 1;
        let mut total = F64Bins { bins: std::array::from_fn(|i| lanes[i]), special };
        total.carry();
        total.saturate(LARGEST_LANE);
        Ok(Self { total, count: lanes[DIGITS + 2] as u64 })
    }

    /// A form to store or send, which every later release reads: the six bytes `isosum`, a zero,
    /// the version (1), and the [lanes](Self::to_lanes) in little-endian order.
    pub fn to_bytes(&self) -> Vec<u8> {
        MAGIC.into_iter().chain(self.to_lanes().into_iter().flat_map(i64::to_le_bytes)).collect()
    }

    /// Reads what [`to_bytes`](Self::to_bytes) gave.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let invalid = |why: String| Err(Error::InvalidArgument(why));
        match bytes.as_chunks::<8>() {
            ([MAGIC, lanes @ ..], []) if lanes.len() == Self::LANES => {
                Self::from_lanes(&std::array::from_fn(|i| i64::from_le_bytes(lanes[i])))
            }
            ([MAGIC, ..], _) => invalid(format!(
                "an exact sum has {} bytes, not {}",
                8 + 8 * Self::LANES,
                bytes.len()
            )),
            ([[start @ .., version], ..], _) if start[..] == MAGIC[..7] => {
                invalid(format!("this exact sum has version {version}: upgrade isobit to read it"))
            }
            _ => invalid("these bytes are no exact sum".into()),
        }
    }

    /// Adds a vector on its device: one integer sum for each 32 bits that its terms span.
    fn add_piece(&mut self, x: &Strided) -> Result<()> {
        let floats = x.lazy()?.then(DType::F64, |value| cast(value, x.dtype, DType::F64))?;
        let fold = |fold, body: &dyn Fn(Wide) -> Wide| {
            Reduction::new(fold, DType::U64).run(&floats.then(DType::U64, body)?, None)?.read(0)
        };
        let finite = |v: Wide| (is_nan(v, DType::F64) | is_infinite(v, DType::F64)) ^ 1;
        let shift = |v: Wide| (magnitude(v.high) >> 20).max(1) - 1;
        let counted =
            |v: Wide, value: Word| (finite(v) & is_nonzero(v, DType::F64)).select(value, 0).into();
        let specials = fold(Fold::Add, &|v| {
            let (nan, infinite, negative) =
                (is_nan(v, DType::F64), is_infinite(v, DType::F64), v.high >> 31);
            Wide::new(nan | (infinite & (negative ^ 1)), nan | (infinite & negative))
        })?;
        let highest = fold(Fold::Max, &|v| counted(v, shift(v)))? as usize;
        let lowest = !(fold(Fold::Max, &|v| counted(v, !shift(v)))? as u32) as usize;

        let special = u8::from(specials as u32 != 0) | u8::from(specials >> 32 != 0) << 1;
        let mut total = F64Bins { special, ..F64Bins::default() };
        for limb in lowest / 32..=(highest + 52) / 32 {
            let sum = fold(Fold::Add, &|v| {
                let significand = Wide::new(v.low, magnitude(v.high) - (shift(v) << 20));
                let down = Word::param(32 * limb as u32) - shift(v);
                let raised = (-down).less(32).select(significand.low << -down, 0);
                let part = down.less(64).select((significand >> down).low, raised);
                Wide::from(finite(v).select(part, 0)).negate_if(v.high >> 31)
            })?;
            total.bins[2 * limb] = sum as i64;
        }
        total.carry();
        *self += &Self { total, count: x.len() as u64 };
        Ok(())
    }

    fn of(x: &Strided) -> Result<Self> {
        // The CPU's bins are on the host already, so one pass gives them.
        let backend: &dyn Any = x.device.backend();
        if backend.is::<CpuBackend>() && x.len() > 0 {
            x.device.report_deferred()?;
            let total = isobit_cpu::exact_sum(&x.lazy()?.source()?, x.len(), x.dtype.width())?;
            return Ok(Self { total, count: x.len() as u64 });
        }
        let (flat, mut sum) = (x.flatten()?, Self::default());
        for start in (0..x.len()).step_by(PIECE) {
            sum.add_piece(&flat.narrow(0, start, PIECE.min(x.len() - start))?)?;
        }
        Ok(sum)
    }
}

/// Merges another sum into this one. A total past 2^1146, which no real terms reach, becomes
/// infinite, and the count stops at `i64::MAX`.
impl AddAssign<&Self> for ExactSum {
    fn add_assign(&mut self, other: &Self) {
        self.total.merge(&other.total);
        self.total.saturate(LARGEST_LANE);
        self.count = (self.count + other.count).min(i64::MAX as u64);
    }
}

/// The sum of one term.
impl From<f64> for ExactSum {
    fn from(value: f64) -> Self {
        let mut total = F64Bins::default();
        total.add(value.to_bits());
        total.carry();
        Self { total, count: 1 }
    }
}

/// The sum of one term.
impl From<f32> for ExactSum {
    fn from(value: f32) -> Self {
        float_mode::with_default(|| f64::from(value)).into()
    }
}

impl Array<f32> {
    /// The sum, not yet rounded, on the host. A GPU reads the array several times. It waits.
    #[doc = example!("assert_eq!(device.array(&[1e10f32, 1.0])?.exact_sum()?.to_f64(), 10_000_000_001.0);")]
    pub fn exact_sum(&self) -> Result<ExactSum> {
        self.any.exact_sum()
    }
}

impl Array<f64> {
    /// The sum, not yet rounded, on the host. A GPU reads the array several times. It waits.
    #[doc = example!("assert_eq!(device.array(&[1e300f64, 3.0, -1e300])?.exact_sum()?.mean_f64(), 1.0);")]
    pub fn exact_sum(&self) -> Result<ExactSum> {
        self.any.exact_sum()
    }
}

impl AnyArray {
    /// As [`Array::exact_sum`].
    pub fn exact_sum(&self) -> Result<ExactSum> {
        ExactSum::of(
            &self.of_class("exact_sum", Class::Among(&[DType::F32, DType::F64]))?.stored()?,
        )
    }
}
