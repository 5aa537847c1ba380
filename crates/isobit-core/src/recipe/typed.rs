//! Each typed operation as steps on words.

use std::sync::{Arc, LazyLock, OnceLock};

use super::convert::{INFINITY_F64, convert};
use super::float::{is_nan, magnitude, round};
use super::lanes::{Term, infinities, reach_of_all};
use super::{double, order, philox};
use crate::ir::{Relation, Typed};
use crate::trace::{Wide, Word, trace};
use crate::{DType, Program, Width};

/// The program that stands for `op`, if its recipe has typed steps itself. It gives a pair, and is
/// lowered in its turn.
pub fn as_program(op: Typed) -> Option<&'static Program> {
    static SHARES: LazyLock<[Arc<Program>; 2]> = LazyLock::new(|| {
        [DType::F32, DType::F64].map(|dtype| {
            let body =
                |x: &[Wide], _: &[_]| Term::of(x[0], dtype).share(x[1].low).words(Width::Pair);
            let inputs = vec![Some(dtype.width()), Some(Width::Word)];
            trace(inputs, Vec::new(), body).expect("it is within every limit").0
        })
    });
    match op {
        Typed::CallF64(function) => Some(function.recipe_f64()),
        Typed::Share(dtype) => Some(&SHARES[usize::from(dtype == DType::F64)]),
        _ => None,
    }
}

/// What [`Typed::apply`] gives, recorded with no typed step, for an operation that has no
/// `as_program`.
pub fn in_words(op: Typed, [a, b, c]: [Wide; 3]) -> Wide {
    match op {
        Typed::Join => Wide::new(a.low, b.low),
        Typed::Low => a.low.into(),
        Typed::High => a.high.into(),
        Typed::Add64 => a + b,
        Typed::Sub64 => a - b,
        Typed::Mul64 => a * b,
        Typed::Div64 => a.quotient(b),
        Typed::Shl64 => a << b.low,
        Typed::Shr64 => a >> b.low,
        Typed::Philox(width) => philox::record(a, b, c, width),
        Typed::TameFma => a.low.fma(b.low, c.low).into(),
        Typed::AddF64 => double::add(a, b),
        Typed::MulF64 => double::mul(a, b),
        Typed::FmaF64 => double::fma(a, b, c),
        Typed::DivF64 => double::div(a, b),
        Typed::SqrtF64 => double::sqrt(a),
        Typed::NegF64 => a ^ 1 << 63,
        Typed::RoundF64(rounding) => double::round(a, rounding),
        Typed::CallF64(_) | Typed::Share(_) => unreachable!("it is lowered through its program"),
        Typed::RoundsSafely => {
            let past_margin = (a.low + Typed::TIE_OFFSET) & Typed::DROPPED_BITS;
            past_margin.greater(2 * Typed::TIE_MARGIN).into()
        }
        Typed::WholePart => (fixed_point(a) >> Typed::FRACTION_BITS).low.into(),
        Typed::FloorsSafely => {
            (fixed_point(a).low << (32 - Typed::FRACTION_BITS)).is_nonzero().into()
        }
        Typed::Convert(from, to) => convert(a, from, to),
        Typed::Compare(dtype, relation) => compare(a, b, dtype, relation).into(),
        Typed::Round(rounding) => round(a.low, rounding).into(),
        Typed::Extreme(end) => order::extreme(a.low, b.low, end).into(),
        Typed::Key(dtype, end) => order::key(a, dtype, end),
        Typed::Rank(dtype, end) => order::rank(a, dtype, end),
        Typed::Reach(dtype, end) => {
            reach_of_all(&[Term::of(a, dtype)], infinities(a, dtype), end).into()
        }
        Typed::Call(function) => function.record_recipe(a.low, b.low).into(),
    }
}

/// The lowering of one of [`Typed::F64_ARITHMETIC`], as a program with a pair for each argument.
pub fn soft_f64(op: Typed) -> &'static Program {
    static PROGRAMS: [OnceLock<Arc<Program>>; Typed::F64_ARITHMETIC.len()] =
        [const { OnceLock::new() }; Typed::F64_ARITHMETIC.len()];
    let place = Typed::F64_ARITHMETIC.iter().position(|&other| other == op);
    PROGRAMS[place.expect("it is arithmetic")].get_or_init(|| {
        let body = |x: &[Wide], _: &[_]| in_words(op, [x[0], x[1], x[2]]).words(Width::Pair);
        trace(vec![Some(Width::Pair); 3], Vec::new(), body).expect("it is within every limit").0
    })
}

/// The sum whose low bits are the `f64` `a` in fixed point.
fn fixed_point(a: Wide) -> Wide {
    double::add(a, Typed::FIXED_POINT.to_bits().into())
}

/// An unsigned number that orders as a float does, with the two zeros tied, and 1 for a NaN.
fn rank(x: Wide, dtype: DType) -> (Wide, Word) {
    if dtype == DType::F32 {
        let signed = magnitude(x.low).negate_if(x.low >> 31);
        return ((signed ^ 1 << 31).into(), is_nan(x.low));
    }
    let size = Wide::new(x.low, magnitude(x.high));
    (size.negate_if(x.high >> 31) ^ 1 << 63, Wide::from(INFINITY_F64).less(size))
}

fn compare(a: Wide, b: Wide, dtype: DType, relation: Relation) -> Word {
    let [(a, a_nan), (b, b_nan)] = [a, b].map(|x| rank(x, dtype));
    let holds = match relation {
        Relation::Less => a.less(b),
        Relation::LessEqual => b.less(a) ^ 1,
        Relation::Equal => a.equals(b),
    };
    holds & ((a_nan | b_nan) ^ 1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{End, Rounding};
    use crate::recipe::lanes::{BIAS, code, on_host};

    fn operations() -> Vec<Typed> {
        use DType::{F32, F64, I32, I64, U32, U64};
        use Typed::*;
        let mut all = vec![Add64, Sub64, Mul64, Div64, Shl64, Shr64, TameFma];
        all.extend([AddF64, MulF64, FmaF64, RoundsSafely, Convert(F32, F64), Convert(F64, F32)]);
        all.extend([DivF64, SqrtF64, NegF64, Philox(Width::Word), Philox(Width::Pair)]);
        all.extend([WholePart, FloorsSafely, Extreme(End::Low), Extreme(End::High)]);
        for float in [F32, F64] {
            all.extend([I32, U32, I64, U64].map(|integer| Convert(float, integer)));
            all.extend([I32, U32, I64, U64].map(|integer| Convert(integer, float)));
            all.extend([End::Low, End::High].map(|end| Key(float, end)));
            all.extend([End::Low, End::High].map(|end| Rank(float, end)));
            all.extend([Reach(float, End::Low), Reach(float, End::High), Share(float)]);
            let relations = [Relation::Less, Relation::LessEqual, Relation::Equal];
            all.extend(relations.map(|relation| Compare(float, relation)));
        }
        for rounding in [Rounding::Floor, Rounding::Ceil, Rounding::Trunc, Rounding::TiesEven] {
            all.extend([Round(rounding), RoundF64(rounding)]);
        }
        all
    }

    /// Bits with long runs of zeros or ones, and exponents at the ends of the range and near 0.
    fn hostile(state: &mut u64, width: Width) -> u64 {
        let mut random = || {
            *state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (*state ^ *state >> 32).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 1
        };
        let (places, top) = if width == Width::Pair { (52, 2047) } else { (23, 255) };
        let run = (1 << (random() % (places + 1))) - 1;
        let fraction =
            [0, run, !run, random(), random() & !run, random() | run][random() as usize % 6];
        let near = random() % 70;
        let exponents = [0, top, near, top - near, top / 2 + near, top / 2 - near, random() % top];
        let exponent = exponents[random() as usize % 7];
        ((random() & 1) * (top + 1) + exponent) << places | fraction & ((1 << places) - 1)
    }

    #[test]
    fn each_lowering_equals_the_hardware() {
        let mut state = 1;
        for op in operations() {
            let (widths, _) = op.signature();
            let widths: [Width; 3] = std::array::from_fn(|i| *widths.get(i).unwrap_or(&widths[0]));
            let body = |x: &[Wide], _: &[_]| op.of(&x[..op.signature().0.len()]).words(Width::Pair);
            let (program, _) = trace(widths.map(Some).to_vec(), Vec::new(), body).unwrap();
            assert!(program.nodes().len() > op.word_steps() / 4, "{op:?}");
            for round in 0..if op.word_steps() > 100 { 200_000 } else { 30_000 } {
                let mut x = widths.map(|width| hostile(&mut state, width));
                if op == Typed::FmaF64 && round % 3 == 0 {
                    x[2] = Typed::MulF64.apply(x[0], x[1], 0) ^ 1 << 63 ^ (round % 4);
                } else if let Typed::Share(float) = op {
                    // The lanes lie around the float's last bit.
                    let place = match float {
                        DType::F64 => on_host::double::split(x[0]).1 as i32,
                        _ => on_host::single::split(x[0] as u32).1 as i32,
                    };
                    let start = place - BIAS as i32 + (round % 151) as i32 - 75;
                    x[1] = code(start, 1 + round as u32 % 62).into();
                } else if widths[0] == widths[1] && round % 5 == 0 {
                    x[1] = x[0] ^ (round & 1) << (8 * widths[0].bytes() - 1) ^ (round % 3);
                }
                let lowered = program.evaluate(&[], |i| x[i], |_, _| 0) as u64;
                assert_eq!(lowered, op.apply(x[0], x[1], x[2]), "{op:?} of {x:x?}");
            }
        }
    }
}
