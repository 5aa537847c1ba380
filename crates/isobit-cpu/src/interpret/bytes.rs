//! Running a program on registers of bytes, which fits four times as many elements in a vector.
//!
//! A register then holds the low byte of each value. That is enough where no step reads more.

use std::ops::{BitAnd, BitOr, BitXor};

use isobit_core::Op;

use super::instruction::{Action, Instruction, Part};
use crate::tasks::vectorized;

/// Whether the low byte of its value follows from the low bytes of its arguments, among `all`.
pub fn needs_only_bytes(instruction: &Instruction, all: &[Instruction]) -> bool {
    use Op::*;
    let are_bytes = |reads: &[u32]| reads.iter().all(|&read| all[read as usize].is_byte());
    let reads = instruction.reads();
    let (op, scalar) = match instruction.action {
        _ if instruction.is_pair || instruction.per_row => return false,
        Action::Scalar(_) => return true,
        Action::Load(_, Part::Word(0)) => return instruction.is_byte(),
        Action::Word(op) => (op, 0),
        Action::WordScalar(op, scalar) => (op, scalar),
        _ => return false,
    };
    match op {
        Add | Sub | Mul | And | Or | Xor => true,
        Eq | Less | Min | Max => are_bytes(reads) && scalar <= 0xFF,
        Select => are_bytes(&reads[..1]),
        _ => false,
    }
}

/// Runs an instruction that computes. An argument may be longer than the result.
#[inline(never)]
pub fn apply(action: Action, out: &mut [u8], [a, b, c]: [&[u8]; 3]) {
    // Each is written on bytes, since the compiler would widen them for an operation on words.
    macro_rules! loops {
        ($($op:ident => $body:expr,)*) => {
            match action {
                $(Action::Word(Op::$op) => {
                    out.iter_mut().zip(a).zip(b).for_each(|((out, &a), &b)| *out = $body(a, b));
                }
                Action::WordScalar(Op::$op, scalar) => {
                    out.iter_mut().zip(a).for_each(|(out, &a)| *out = $body(a, scalar as u8));
                })*
                Action::Word(Op::Select) => {
                    for (((out, &a), &b), &c) in out.iter_mut().zip(a).zip(b).zip(c) {
                        *out = if a != 0 { b } else { c };
                    }
                }
                Action::Scalar(value) => out.fill(value as u8),
                _ => unreachable!("no other instruction runs on bytes"),
            }
        };
    }
    vectorized(
        #[inline(always)]
        || {
            loops! {
                Add => u8::wrapping_add,
                Sub => u8::wrapping_sub,
                Mul => u8::wrapping_mul,
                And => BitAnd::bitand,
                Or => BitOr::bitor,
                Xor => BitXor::bitxor,
                Eq => is_equal,
                Less => is_less,
                Min => u8::min,
                Max => u8::max,
            }
        },
    );
}

#[inline(always)]
fn is_equal(a: u8, b: u8) -> u8 {
    (a == b).into()
}

#[inline(always)]
fn is_less(a: u8, b: u8) -> u8 {
    (a < b).into()
}

/// Writes the low byte of each of `words` to `out`.
pub fn narrow(words: &[u32], out: &mut [u8]) {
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
