//! One SIMD loop for each operation of a program.

use isobit_core::ir::{Relation, Rounding, Typed};
use isobit_core::{DType, Op, Width};

/// The values of one step, for a block of elements. Words take only the first half of its memory.
#[derive(Clone, Default)]
pub struct Register(Vec<u64>);

impl Register {
    pub fn new(len: usize) -> Self {
        Self(vec![0; len])
    }

    #[inline(always)]
    pub fn words(&self, len: usize) -> &[u32] {
        &bytemuck::cast_slice(&self.0)[..len]
    }

    #[inline(always)]
    pub fn words_mut(&mut self, len: usize) -> &mut [u32] {
        &mut bytemuck::cast_slice_mut(&mut self.0)[..len]
    }

    #[inline(always)]
    pub fn pairs(&self, len: usize) -> &[u64] {
        &self.0[..len]
    }

    #[inline(always)]
    pub fn pairs_mut(&mut self, len: usize) -> &mut [u64] {
        &mut self.0[..len]
    }
}

#[inline(always)]
pub fn apply(op: Op, out: &mut [u32], a: &[u32], b: &[u32], c: &[u32]) {
    // One loop for each operation, so that each is compiled with the operation known.
    macro_rules! loops {
        ($($name:ident)*) => {
            match op {
                Op::Sin | Op::Cos | Op::Exp | Op::Log => crate::elementary::apply(op, out, a),
                $(Op::$name => {
                    for (((out, &a), &b), &c) in out.iter_mut().zip(a).zip(b).zip(c) {
                        *out = Op::$name.apply(a, b, c);
                    }
                })*
            }
        };
    }
    loops!(
        Add Sub Mul MulHigh Div And Or Xor Shl Shr Sar LeadingZeros CountOnes Eq Less LessSigned
        Min Max Select FloatAdd FloatMul FloatDiv Fma Sqrt
    );
}

/// Runs `op` on the first `len` elements. It is inlined with `op` known, so only one arm remains.
#[inline(always)]
fn run(op: Typed, out: &mut Register, arguments: [&Register; 3], len: usize) {
    #[inline(always)]
    fn each<R, A: Copy + Into<u64>, B: Copy + Into<u64>>(
        op: Typed,
        out: &mut [R],
        (a, b, c): (&[A], &[B], &[A]),
        narrow: impl Fn(u64) -> R,
    ) {
        for (((out, &a), &b), &c) in out.iter_mut().zip(a).zip(b).zip(c) {
            *out = narrow(op.apply(a.into(), b.into(), c.into()));
        }
    }
    let [a, b, c] = arguments;
    let words = (a.words(len), b.words(len), c.words(len));
    let pairs = (a.pairs(len), b.pairs(len), c.pairs(len));
    match op.signature() {
        ([Width::Pair, Width::Word], _) => {
            each(op, out.pairs_mut(len), (pairs.0, words.1, pairs.2), |x| x)
        }
        ([Width::Pair, ..], Width::Pair) => each(op, out.pairs_mut(len), pairs, |x| x),
        ([Width::Pair, ..], _) => each(op, out.words_mut(len), pairs, |x| x as u32),
        (_, Width::Pair) => each(op, out.pairs_mut(len), words, |x| x),
        _ => each(op, out.words_mut(len), words, |x| x as u32),
    }
}

/// As [`apply`], for a typed operation.
pub fn apply_typed(op: Typed, out: &mut Register, arguments: [&Register; 3], len: usize) {
    use DType::{F32, F64, I32, I64, U32, U64};
    use Typed::*;
    macro_rules! loops {
        ($($name:ident $(($($field:path),*))?)*) => {
            match op {
                $($name $(($($field),*))? => crate::vectorized(
                    #[inline(always)]
                    || run($name $(($($field),*))?, out, arguments, len),
                ),)*
                Convert(..) | Compare(..) => unreachable!("no program has {op:?}"),
            }
        };
    }
    loops!(
        Join Low High Add64 Sub64 Mul64 Div64 Shl64 Shr64 AddF64 MulF64 FmaF64 RoundsSafely
        Convert(I32, F32) Convert(U32, F32) Convert(I64, F32) Convert(U64, F32) Convert(F64, F32)
        Convert(I32, F64) Convert(U32, F64) Convert(I64, F64) Convert(U64, F64) Convert(F32, F64)
        Convert(F32, I32) Convert(F32, U32) Convert(F32, I64) Convert(F32, U64)
        Convert(F64, I32) Convert(F64, U32) Convert(F64, I64) Convert(F64, U64)
        Compare(F32, Relation::Less) Compare(F32, Relation::LessEqual) Compare(F32, Relation::Equal)
        Compare(F64, Relation::Less) Compare(F64, Relation::LessEqual) Compare(F64, Relation::Equal)
        Round(Rounding::Floor) Round(Rounding::Ceil) Round(Rounding::Trunc) Round(Rounding::TiesEven)
    );
}
