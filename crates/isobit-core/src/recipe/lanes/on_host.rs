//! The definitions of [`Typed::Reach`](crate::ir::Typed::Reach) and
//! [`Typed::Share`](crate::ir::Typed::Share). They have no branches, so that a loop over them runs
//! in SIMD lanes.

use super::{BIAS, WIDTH_BITS};
use crate::ir::End;

/// Each float has integers of its own width, of which a vector holds the most.
macro_rules! definitions {
    ($($name:ident: $float:ident in $bits:ident),*) => {$(
        pub mod $name {
            use super::*;

            const FRACTION_BITS: u32 = <$float>::MANTISSA_DIGITS - 1;
            /// The exponent field of an infinity.
            const INFINITE: $bits = 2 * <$float>::MAX_EXP as $bits - 1;

            /// The significand, which is 0 unless the float is finite, and the place of its last
            /// bit plus [`BIAS`].
            #[inline(always)]
            pub fn split(bits: $bits) -> ($bits, $bits) {
                let (exponent, unit) = (bits >> FRACTION_BITS & INFINITE, 1 << FRACTION_BITS);
                let size = bits & (unit - 1) | if exponent > 0 { unit } else { 0 };
                let place = exponent.max(1) + $bits::from(BIAS - FRACTION_BITS) - INFINITE / 2;
                (if exponent == INFINITE { 0 } else { size }, place)
            }

            #[inline(always)]
            pub fn reach(bits: $bits, end: End) -> u32 {
                let (size, place) = split(bits);
                let width = |size: $bits| $bits::BITS - size.leading_zeros();
                let reach = match end {
                    End::Low => 2 * BIAS + 1 - place as u32 - width(size & size.wrapping_neg()),
                    End::High => place as u32 + width(size),
                };
                let is_too_high = end == End::High && bits >> FRACTION_BITS & INFINITE == INFINITE;
                if size == 0 { u32::from(is_too_high).wrapping_neg() } else { reach }
            }

            #[inline(always)]
            pub fn share(bits: $bits, lane: u32) -> u64 {
                let (size, place) = split(bits);
                let (size, lane) = (u64::from(size), u64::from(lane));
                let up = u64::from(place).wrapping_sub(lane >> WIDTH_BITS);
                let down = up.wrapping_neg();
                let raised = if up < 64 { size << up } else { 0 };
                let lowered = if down < 64 { size >> down } else { 0 };
                let width = lane & ((1 << WIDTH_BITS) - 1);
                let kept = (raised | lowered) & ((1 << width) - 1);
                if bits.cast_signed() < 0 { kept.wrapping_neg() } else { kept }
            }
        }
    )*};
}

definitions!(single: f32 in u32, double: f64 in u64);
