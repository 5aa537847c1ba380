//! Running a program on registers of bytes, which fits four times as many elements in a vector.
//!
//! A register then holds the low byte of each value. That is enough where no step reads more.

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
    macro_rules! loops {
        ($($op:ident)*) => {
            match action {
                $(Action::Word(Op::$op) => {
                    for (((out, &a), &b), &c) in out.iter_mut().zip(a).zip(b).zip(c) {
                        *out = Op::$op.apply(a.into(), b.into(), c.into()) as u8;
                    }
                }
                Action::WordScalar(Op::$op, scalar) => {
                    for (out, &a) in out.iter_mut().zip(a) {
                        *out = Op::$op.apply(a.into(), scalar & 0xFF, 0) as u8;
                    }
                })*
                Action::Scalar(value) => out.fill(value as u8),
                _ => unreachable!("no other instruction runs on bytes"),
            }
        };
    }
    vectorized(
        #[inline(always)]
        || loops!(Add Sub Mul And Or Xor Eq Less Min Max Select),
    );
}
