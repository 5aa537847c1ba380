//! Keys that order a row of floats as a stable sort does, and from which an element's bits can be had again.
//!
//! Zeros tie in a sort, and so do NaNs, though each has its own bits. Here each gets a key of its own, by its column.
//! From the lowest key up come the negative numbers, a zero for each column, the positive numbers, and a NaN for each.

use isobit_core::DType;
use isobit_core::trace::{Wide, Word};

use crate::expr::half;
use crate::expr::integer::bit_count;
use crate::expr::order::is_nan;

/// The sizes that keys have. They are few, since each takes a kernel, and the odd ones are whole long digits.
const KEY_BITS: [u32; 4] = [22, 32, 33, 64];

/// The keys of rows of one float type and length.
#[derive(Clone, Copy)]
pub struct UntiedKeys {
    dtype: DType,
    len: u64,
}

impl UntiedKeys {
    pub fn new(dtype: DType, len: usize) -> Self {
        Self { dtype, len: len as u64 }
    }

    fn sign(self) -> u64 {
        1 << (bit_count(self.dtype) - 1)
    }

    /// The bits of infinity. So many numbers are negative, and as many positive.
    fn infinity(self) -> u64 {
        match self.dtype {
            DType::F64 => f64::INFINITY.to_bits(),
            DType::F32 => f32::INFINITY.to_bits().into(),
            _ => half::infinity(self.dtype).into(),
        }
    }

    fn first_positive(self) -> u64 {
        self.infinity() + self.len
    }

    fn first_nan(self) -> u64 {
        self.first_positive().saturating_add(self.infinity())
    }

    /// The bits of a key. Only NaNs can have the largest key of that size.
    pub fn bits(self) -> u32 {
        let last = self.first_nan().saturating_add(self.len - 1);
        KEY_BITS.into_iter().find(|&bits| last.ilog2() < bits).unwrap_or(u64::BITS)
    }

    pub fn key_type(self) -> DType {
        if self.bits() > u32::BITS { DType::U64 } else { DType::U32 }
    }

    fn param(self, number: u64) -> Wide {
        Wide::param(number, self.key_type().width())
    }

    /// The key of `x` in `column`. With `ties_nans`, every NaN has the largest key.
    pub fn key_of(self, x: Wide, column: Word, ties_nans: bool) -> Wide {
        let size = x & (self.sign() - 1);
        let negative = Wide::from(self.infinity()) - size;
        let zero = Wide::from(self.infinity()) + column;
        let positive = self.param(self.first_positive() - 1) + size;
        let nan = match ties_nans {
            true => (u64::MAX >> (u64::BITS - self.bits())).into(),
            false => self.param(self.first_nan()) + column,
        };
        let number = Wide::select((x & self.sign()).is_zero(), positive, negative);
        Wide::select(is_nan(x, self.dtype), nan, Wide::select(size.is_zero(), zero, number))
    }

    /// The element that has `key`. `look_up` gives the one in a column of its row, or anything past the row's end.
    pub fn element_of(self, key: Wide, look_up: impl FnOnce(Wide) -> Wide) -> Wide {
        let (first_positive, first_nan) =
            (self.param(self.first_positive()), self.param(self.first_nan()));
        let negative = (Wide::from(self.infinity()) - key) | self.sign();
        let positive = key - first_positive + 1u64;
        let is_below_positive = key.less(first_positive);
        let tied = look_up(key - Wide::select(is_below_positive, self.infinity(), first_nan));
        let lower = Wide::select(key.less(self.infinity()), negative, tied);
        let upper = Wide::select(key.less(first_nan), positive, tied);
        Wide::select(is_below_positive, lower, upper)
    }
}
