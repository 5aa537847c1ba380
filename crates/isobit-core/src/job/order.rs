//! Sorting.

use super::{Checked, require};
use crate::{Buffer, Error, Result, Width};

/// How the bits of a key are ordered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum KeyOrder {
    /// As `u32`.
    Unsigned,
    /// As `i32`.
    Signed,
    /// As `f32`: the two zeros tie, and all NaNs tie above infinity.
    Float,
}

impl KeyOrder {
    /// An unsigned number that orders and ties as `key` does.
    #[inline(always)]
    pub fn rank(self, key: u32) -> u32 {
        const SIGN: u32 = 1 << 31;
        let magnitude = key & !SIGN;
        match self {
            Self::Unsigned => key,
            Self::Signed => key ^ SIGN,
            Self::Float if magnitude > 0x7F80_0000 => u32::MAX,
            Self::Float if key >= SIGN => SIGN - magnitude,
            Self::Float => SIGN + magnitude,
        }
    }
}

/// The word that travels with each key.
#[derive(Clone, Copy, Debug)]
pub enum Payload<'a> {
    /// Nothing.
    None,
    /// The key's index within its row.
    Index,
    /// The word at the same place in this buffer.
    Values(&'a Buffer),
}

/// Sorts each of `rows` consecutive rows of `len` keys. Keys keep their bits, and ties keep their
/// order, when descending too.
#[derive(Debug)]
pub struct Sort<'a> {
    /// The keys.
    pub keys: &'a Buffer,
    /// What travels with them.
    pub payload: Payload<'a>,
    /// The number of rows.
    pub rows: usize,
    /// The length of a row: at most [`Sort::MAX_ROW`], unless there is one row.
    pub len: usize,
    /// How keys compare.
    pub order: KeyOrder,
    /// Whether the largest key comes first.
    pub descending: bool,
    /// Only this many low bytes of the keys' ranks differ: 1 to 4.
    pub key_bytes: u32,
    /// Asks for the classic heap sort, for which rows may have any length. It does not change
    /// the result, and a backend may sort in its usual way.
    pub heap: bool,
}

impl Sort<'_> {
    /// The longest row of a job with several rows.
    pub const MAX_ROW: usize = 2048;

    /// Checks the job.
    pub fn check(self) -> Result<Checked<Self>> {
        require(self.rows == 1 || self.len <= Self::MAX_ROW || self.heap, "the rows are too long")?;
        self.must_have_keys(Width::Word)?;
        Ok(Checked(self))
    }

    fn must_have_keys(&self, width: Width) -> Result<()> {
        let total = self.rows.saturating_mul(self.len);
        require(
            total > 0 && (1..=width.bytes() as u32).contains(&self.key_bytes),
            "there must be keys",
        )?;
        Error::limit("the number of keys", total, u32::MAX.into(), "sort in smaller pieces")?;
        self.keys.must_hold(total, width.bytes())?;
        if let Payload::Values(values) = self.payload {
            values.must_hold(total, 4)?;
        }
        Ok(())
    }
}

/// A [`Sort`] whose rows may have any length, and whose keys may be pairs. Those compare as `u64`, `i64` or
/// `f64`. It has no stable interface.
#[derive(Debug)]
#[non_exhaustive]
pub struct SortAny<'a> {
    /// What is sorted, and how. Its `len` has no limit of its own, and its `key_bytes` goes up to 8.
    pub sort: Sort<'a>,
    /// The width of a key: `Word` or `Pair`.
    pub width: Width,
}

impl<'a> SortAny<'a> {
    /// Checks the job.
    pub fn new(sort: Sort<'a>, width: Width) -> Result<Checked<Self>> {
        require(width != Width::Byte && !sort.heap, "no such sort")?;
        sort.must_have_keys(width)?;
        Ok(Checked(Self { sort, width }))
    }
}

/// The result of a [`Sort`].
#[derive(Debug)]
pub struct Sorted {
    /// The keys, in order.
    pub keys: Buffer,
    /// The payload in the same order, if there was one.
    pub payload: Option<Buffer>,
}
