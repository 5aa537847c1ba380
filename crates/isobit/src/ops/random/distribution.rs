//! What an element of each distribution is, given the words of its stream.

use std::ops::{Bound, RangeBounds};

use isobit_core::ir::Typed;
use isobit_core::trace::{Wide, Word};
use isobit_core::{DType, Error, Kind, Result, Width};

use super::normal::normal;
use crate::element::Class;
use crate::expr::Value;
use crate::expr::integer::{add, all_ones, truncated};
use crate::expr::real::tame_fma;

#[derive(Clone, Copy)]
enum Law {
    Bits,
    Uniform,
    Normal,
    /// The bits of the lowest integer, and how far the highest is above it.
    Integers {
        low: u64,
        reach: u64,
    },
}

/// A distribution over the values of one type.
#[derive(Clone, Copy)]
pub struct Distribution {
    law: Law,
    pub dtype: DType,
}

/// The top bits as a fraction of 1. There are as many as `dtype` holds exactly.
fn uniform(bits: Value, dtype: DType) -> Value {
    let (top, digits) = match dtype {
        DType::F64 => (Typed::Shr64.of(&[bits.bits, 11.into()]), f64::MANTISSA_DIGITS),
        _ => ((bits.bits.low >> 8).into(), f32::MANTISSA_DIGITS),
    };
    // The cast of a signed integer is the faster one, and the top bit is clear.
    let signed = if dtype == DType::F64 { DType::I64 } else { DType::I32 };
    tame_fma(Value::new(top, signed).cast(dtype), 1.0 / (1u64 << digits) as f64, 0.0)
}

/// The whole part of `reach + 1` times a fraction of 1. Both are given as words, the lowest first.
fn scaled_down(fraction: &[Word], reach: &[Word]) -> Wide {
    let mut product = fraction.to_vec();
    for (first, &factor) in reach.iter().enumerate() {
        let mut carry = Word::from(0);
        for (place, &word) in (first..).zip(fraction) {
            let sum = Wide::product(word, factor) + product[place] + carry;
            (product[place], carry) = (sum.low, sum.high);
        }
        product.push(carry);
    }
    let whole = &product[fraction.len()..];
    Wide::new(whole[0], whole.get(1).copied().unwrap_or(0.into()))
}

impl Distribution {
    pub fn bits(dtype: DType) -> Result<Self> {
        Class::Integer.require("random_bits", dtype).map(|()| Self { law: Law::Bits, dtype })
    }

    pub fn uniform(dtype: DType) -> Result<Self> {
        Class::FLOAT.require("uniform", dtype).map(|()| Self { law: Law::Uniform, dtype })
    }

    pub fn normal(dtype: DType) -> Result<Self> {
        Class::FLOAT.require("normal", dtype).map(|()| Self { law: Law::Normal, dtype })
    }

    /// An end that `range` lacks is that of the type.
    pub fn integers<T: Copy + Into<i128>>(
        range: impl RangeBounds<T>,
        dtype: DType,
    ) -> Result<Self> {
        Class::Integer.require("integers", dtype)?;
        let values = i128::from(all_ones(dtype)) + 1;
        let least = if dtype.kind() == Kind::Signed { -values / 2 } else { 0 };
        let most = least + values - 1;
        let low = match range.start_bound() {
            Bound::Included(&start) => start.into(),
            Bound::Excluded(&start) => start.into().saturating_add(1),
            Bound::Unbounded => least,
        };
        let high = match range.end_bound() {
            Bound::Included(&end) => end.into(),
            Bound::Excluded(&end) => end.into().saturating_sub(1),
            Bound::Unbounded => most,
        };
        let refuse = |why: String| {
            let shown = match range.end_bound() {
                Bound::Excluded(&end) => format!("{low}..{}", end.into()),
                Bound::Included(_) | Bound::Unbounded => format!("{low}..={high}"),
            };
            Err(Error::InvalidArgument(format!("integers: the range {shown} {why}")))
        };
        if low > high {
            return refuse("is empty".into());
        }
        if low < least || high > most {
            return refuse(format!("does not fit {dtype}, which holds {least}..={most}"));
        }
        let law = Law::Integers { low: low as u64 & all_ones(dtype), reach: (high - low) as u64 };
        Ok(Self { law, dtype })
    }

    /// A word, or a pair for 64 bits. Those are the bits of the type, or for integers those of the range.
    fn width(self) -> Width {
        let is_wide = match self.law {
            Law::Integers { reach, .. } => reach > u32::MAX.into(),
            Law::Bits | Law::Uniform | Law::Normal => self.dtype.width() == Width::Pair,
        };
        if is_wide { Width::Pair } else { Width::Word }
    }

    /// The words that an element takes from a stream.
    pub fn words(self) -> u64 {
        let times = if matches!(self.law, Law::Integers { .. }) { 2 } else { 1 };
        times * self.width().words() as u64
    }

    /// One element. `read` gives its word or its pair that starts so many words in.
    pub fn element(self, read: &dyn Fn(u32, Width) -> Wide) -> Value {
        let (dtype, width) = (self.dtype, self.width());
        let bits = || {
            Value::new(read(0, width), if width == Width::Pair { DType::U64 } else { DType::U32 })
        };
        match self.law {
            Law::Bits => Value::new(truncated(bits().bits, dtype), dtype),
            Law::Uniform => uniform(bits(), dtype),
            Law::Normal => normal(bits(), dtype),
            Law::Integers { low, reach } => {
                let pairs = (0..self.words() as u32).step_by(2).map(|word| read(word, Width::Pair));
                let fraction: Vec<Word> = pairs.flat_map(|pair| [pair.low, pair.high]).collect();
                let above = scaled_down(&fraction, &Wide::param(reach, width).words(width));
                add(Value::param([low, 0], dtype), Value::new(above, dtype))
            }
        }
    }
}
