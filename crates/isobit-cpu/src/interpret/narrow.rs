//! Running a program on registers of bytes or of halves, which fits more elements in a vector.
//!
//! A register then holds the low bits of each value. That is enough where no step reads more.

use std::ops::{BitAnd, BitOr, BitXor};

use bytemuck::{cast_slice, cast_slice_mut};
use isobit_core::{Op, Size};

use super::instruction::{Action, Instruction, Part};
use crate::tasks::vectorized;

/// The bits that an element of this size holds, where that is under a word.
pub fn mask_of(size: Size) -> u32 {
    (1 << (8 * size.bytes())) - 1
}

/// Whether the low bits of its value follow from the low bits of its arguments, among `all`.
pub fn needs_only(size: Size, instruction: &Instruction, all: &[Instruction]) -> bool {
    use Op::*;
    let mask = mask_of(size);
    let all_fit =
        |reads: &[u32]| reads.iter().all(|&read| all[read as usize].possible_bits() <= mask);
    let reads = instruction.reads();
    let (op, scalar) = match instruction.action {
        _ if instruction.is_pair || instruction.per_row => return false,
        Action::Scalar(_) => return true,
        Action::Load(_, Part::Word(0)) => return instruction.possible_bits() == mask,
        Action::Word(op) => (op, 0),
        Action::WordScalar(op, scalar) => (op, scalar),
        _ => return false,
    };
    match op {
        Add | Sub | Mul | And | Or | Xor => true,
        Eq | Less | Min | Max => all_fit(reads) && scalar <= mask,
        Select => all_fit(&reads[..1]),
        _ => false,
    }
}

/// Defines the function that runs an instruction on one type. Each loop is written on that type,
/// since the compiler would widen it for an operation on words.
macro_rules! define {
    ($name:ident for $type:ident: $($op:ident => $body:expr,)*) => {
        #[inline(always)]
        fn $name(action: Action, out: &mut [$type], [a, b, c]: [&[$type]; 3]) {
            match action {
                $(Action::Word(Op::$op) => {
                    out.iter_mut().zip(a).zip(b).for_each(|((out, &a), &b)| *out = $body(a, b));
                }
                Action::WordScalar(Op::$op, scalar) => {
                    out.iter_mut().zip(a).for_each(|(out, &a)| *out = $body(a, scalar as $type));
                })*
                Action::Word(Op::Select) => {
                    for (((out, &a), &b), &c) in out.iter_mut().zip(a).zip(b).zip(c) {
                        *out = if a != 0 { b } else { c };
                    }
                }
                Action::Scalar(value) => out.fill(value as $type),
                _ => unreachable!("no other instruction runs on narrow registers"),
            }
        }
    };
    ($($name:ident for $type:ident),*) => {$(
        define! { $name for $type:
            Add => $type::wrapping_add,
            Sub => $type::wrapping_sub,
            Mul => $type::wrapping_mul,
            And => BitAnd::bitand,
            Or => BitOr::bitor,
            Xor => BitXor::bitxor,
            Eq => is_equal,
            Less => is_less,
            Min => $type::min,
            Max => $type::max,
        }
    )*};
}

define!(on_bytes for u8, on_halves for u16);

/// Runs an instruction that computes, on elements of this size. An argument may be longer than the
/// result.
#[inline(never)]
pub fn apply(size: Size, action: Action, out: &mut [u8], arguments: [&[u8]; 3]) {
    vectorized(
        #[inline(always)]
        || match size {
            Size::Byte => on_bytes(action, out, arguments),
            _ => on_halves(action, cast_slice_mut(out), arguments.map(cast_slice)),
        },
    );
}

#[inline(always)]
fn is_equal<T: Eq + From<bool>>(a: T, b: T) -> T {
    (a == b).into()
}

#[inline(always)]
fn is_less<T: Ord + From<bool>>(a: T, b: T) -> T {
    (a < b).into()
}

/// Writes the low byte of each of `words` to `out`.
pub fn to_bytes(words: &[u32], out: &mut [u8]) {
    let (groups, rest) = words.as_chunks();
    let (out_groups, out_rest) = out.as_chunks_mut();
    vectorized(
        #[inline(always)]
        || {
            for (out, &group) in out_groups.iter_mut().zip(groups) {
                *out = low_bytes(group);
            }
        },
    );
    out_rest.iter_mut().zip(rest).for_each(|(out, &word)| *out = word as u8);
}

/// The compiler would shuffle each vector alone, which takes several times as long as packing them.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn low_bytes(words: [u32; 16]) -> [u8; 16] {
    use std::arch::x86_64::{_mm_and_si128, _mm_packs_epi32, _mm_packus_epi16, _mm_set1_epi32};

    let [a, b, c, d] = bytemuck::cast::<_, [_; 4]>(words);
    // SAFETY: these need only SSE2, which every x86-64 processor has.
    unsafe {
        let mask = _mm_set1_epi32(0xFF);
        let first = _mm_packs_epi32(_mm_and_si128(a, mask), _mm_and_si128(b, mask));
        let second = _mm_packs_epi32(_mm_and_si128(c, mask), _mm_and_si128(d, mask));
        bytemuck::cast(_mm_packus_epi16(first, second))
    }
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
fn low_bytes(words: [u32; 16]) -> [u8; 16] {
    words.map(|word| word as u8)
}
