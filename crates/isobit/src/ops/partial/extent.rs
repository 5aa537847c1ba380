//! The range of exponents that unrounded sums need.

use std::ops::Range;

use isobit_core::{DType, Error, Result};

/// The places of the bits of every product of two `f64`s.
const ALL_PLACES: Range<i32> = -2148..2048;
/// The most terms in a sum, and the most partial sums that lanes have room to add.
const MOST_TERMS: u64 = 1 << 60;
const MOST_PARTS: u64 = 1 << 40;

/// The range of exponents that some [`PartialSums`](crate::PartialSums) need. Those who hold them
/// agree on it first, so that only that range has to travel.
#[doc = example!(
    "let small = PartialSums::along(device.array(&[0.5f32, 0.25])?.as_any(), 0)?;",
    "let large = PartialSums::along(device.array(&[1e10f32])?.as_any(), 0)?;",
    "let received = SumExtent::from_bytes(&large.extent().to_bytes())?;",
    "assert_eq!(small.extent().merge(&received)?.lane_count(), 1);"
)]
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SumExtent {
    /// The exponents of the bits of all terms. It is `0..0` if all are 0.
    pub(super) places: Range<i32>,
    /// Whether a term is not finite.
    pub(super) has_infinities: bool,
    /// No sum has more terms than this.
    pub(super) terms: u64,
    /// The number of partial sums that it is the extent of.
    pub(super) parts: u64,
}

/// The bits that a sum of so many terms has beyond those of the largest.
pub(super) fn growth(terms: u64) -> u32 {
    terms.next_power_of_two().ilog2()
}

impl SumExtent {
    /// The extent of both, which is the same in any order. A sum may have up to 2^60 terms, and
    /// lanes have room to add 2^40 parts.
    pub fn merge(&self, other: &Self) -> Result<Self> {
        let (own, others) = (&self.places, &other.places);
        let places = match (own.is_empty(), others.is_empty()) {
            (true, _) => others.clone(),
            (_, true) => own.clone(),
            _ => own.start.min(others.start)..own.end.max(others.end),
        };
        let (terms, parts) = (self.terms + other.terms, self.parts + other.parts);
        for (what, size, limit) in [("terms", terms, MOST_TERMS), ("parts", parts, MOST_PARTS)] {
            if size > limit {
                return Err(Error::InvalidArgument(format!(
                    "a sum of {size} {what} is past the limit of {limit}"
                )));
            }
        }
        let has_infinities = self.has_infinities || other.has_infinities;
        Ok(Self { places, has_infinities, terms, parts })
    }

    /// Whether it has room for all that `other` has.
    pub(super) fn covers(&self, other: &Self) -> bool {
        let (own, others) = (&self.places, &other.places);
        (others.is_empty() || (own.start <= others.start && others.end <= own.end))
            && self.has_infinities >= other.has_infinities
            && self.terms >= other.terms
    }

    /// The bits that the two's complement of any sum fits.
    pub(super) fn bits(&self) -> u32 {
        self.places.len() as u32 + growth(self.terms) + 1
    }

    /// Whether every finite sum is sure to round to 0 or to a normal `f32` or `f64`.
    pub(super) fn is_normal(&self, dtype: DType) -> bool {
        let highest = if dtype == DType::F64 { f64::MAX_EXP } else { f32::MAX_EXP } - 1;
        self.places.start > -highest && self.places.start + self.bits() as i32 <= highest
    }

    /// The bits of a lane that leave room to add all parts.
    pub(super) fn lane_width(&self) -> u32 {
        62 - growth(self.parts)
    }

    /// The number of `i64`s in which [`to_lanes`](crate::PartialSums::to_lanes) gives each real
    /// sum.
    pub fn lane_count(&self) -> usize {
        self.bits().div_ceil(self.lane_width()) as usize + 2 * usize::from(self.has_infinities)
    }

    /// The same, for partial sums that have become one.
    pub(super) fn as_one(&self) -> Self {
        Self { parts: 1, ..self.clone() }
    }

    /// The lowest exponent of a bit of a term, one more than the highest, 1 if a term is not
    /// finite, the most terms in a sum, and the number of parts.
    pub(super) fn numbers(&self) -> [i64; 5] {
        let Self { places, has_infinities, terms, parts } = self;
        [
            places.start.into(),
            places.end.into(),
            (*has_infinities).into(),
            *terms as i64,
            *parts as i64,
        ]
    }

    /// A form to send to a program with the same release of isobit. All have one length.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.numbers().into_iter().flat_map(i64::to_le_bytes).collect()
    }

    /// Reads what [`to_bytes`](Self::to_bytes) gave.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        match bytes.as_chunks() {
            (&[a, b, c, d, e], []) => Self::of_numbers([a, b, c, d, e].map(i64::from_le_bytes)),
            _ => Err(Error::InvalidArgument(format!(
                "{} bytes are no extent of partial sums",
                bytes.len()
            ))),
        }
    }

    pub(super) fn of_numbers(numbers: [i64; 5]) -> Result<Self> {
        let [start, end, has_infinities, terms, parts] = numbers;
        let is_valid = i64::from(ALL_PLACES.start) <= start
            && start <= end
            && end <= i64::from(ALL_PLACES.end)
            && (0..=1).contains(&has_infinities)
            && (0..=MOST_TERMS as i64).contains(&terms)
            && (1..=MOST_PARTS as i64).contains(&parts);
        if !is_valid {
            return Err(Error::InvalidArgument(format!(
                "{numbers:?} is no extent of partial sums"
            )));
        }
        Ok(Self {
            places: if start == end { 0..0 } else { start as i32..end as i32 },
            has_infinities: has_infinities == 1,
            terms: terms as u64,
            parts: parts as u64,
        })
    }
}
