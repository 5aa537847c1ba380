//! Random programs give what their steps define, however they are translated.

use isobit_core::Op;
use isobit_core::ir::Typed;
use isobit_core::trace::{Wide, Word, iterate, trace};

use isobit_core::Width;

use super::translate::Known;
use super::{Compiled, Elements, Wanted};
use crate::walk::Block;

const EDGES: [u32; 8] = [0, 1, 2, 31, 255, 1 << 31, (1 << 31) - 1, u32::MAX];

struct Random(u64);

impl Random {
    fn pick<T: Copy>(&mut self, values: &[T]) -> T {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        values[(self.0 >> 33) as usize % values.len()]
    }
}

/// A value made of earlier ones, in one of the forms that the translation rewrites.
fn next_value(random: &mut Random, values: &[Wide]) -> Wide {
    use Op::*;
    let op = random.pick(&[
        Add, Sub, Mul, MulHigh, Div, And, Or, Xor, Xor, Shl, Shr, Sar, Eq, Less, LessSigned, Min,
        Max, FloatAdd,
    ]);
    let recent = &values[values.len().saturating_sub(3)..];
    let (a, b, c) = (random.pick(recent), random.pick(values), random.pick(values));
    let scalar = Word::param(random.pick(&EDGES));
    let mask = random.pick(&[1 << 63, u64::MAX >> 1, u64::MAX, 0x5_0000_0003]);
    let apply = |x: Word, y: Word| Word::apply(op, [x, y, x]);
    match random.pick(&[0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14]) {
        0 => Wide::new(apply(a.low, scalar), b.high),
        1 => Wide::new(a.low, apply(a.high, scalar)),
        2 => Wide::new(apply(scalar, a.low), scalar),
        3 => Wide::new(apply(a.low, b.low), apply(a.high, b.high)),
        4 => Wide::select(a.low, b, c),
        5 => Wide::select(a.low.less(b.low), b, a),
        6 => Wide::select(a.low.less(b.low) ^ scalar, a, b),
        7 => Typed::Add64.of(&[a, b]),
        8 => Wide::select((a ^ mask).less(b ^ mask), a, b),
        9 => Wide::select(a.equals(b), b ^ mask, c & mask),
        10 => Wide::from(f64::INFINITY.to_bits()).less(a & (u64::MAX >> 1)).into(),
        11 => Wide::select(b.high >> 31, Typed::Sub64.of(&[0.into(), a]), a),
        12 => Wide::new(a.low.negate_if(b.low >> 31), isobit_core::recipe::is_nan(a.high)),
        13 => Wide::from(mask).less(a).into(),
        _ => {
            let state = iterate(3, vec![a.low, b.high], |state, round| {
                vec![apply(state[1], scalar), apply(round, scalar) + state[0]]
            });
            Wide::new(state[0], state[1])
        }
    }
}

#[test]
fn a_simplified_program_gives_what_its_steps_define() {
    let mut elements = vec![0x3F80_0000_C049_0FDB, 0x1234_5678_9ABC_DEF0];
    for high in EDGES {
        elements.extend(EDGES.map(|low| u64::from(high) << 32 | u64::from(low)));
    }
    let own = Elements::Pairs(&elements);
    let mut random = Random(1);
    for round in 0..20_000 {
        let (program, params) = trace(vec![Some(Width::Pair)], Vec::new(), |x, _| {
            let mut values = vec![x[0], Typed::Mul64.of(&[x[0], 0x9E37_79B9_7F4A_7C15.into()])];
            for _ in 0..=round % 8 {
                values.push(next_value(&mut random, &values));
            }
            values[values.len() - 1].words(Width::Pair)
        })
        .unwrap();
        let known = Known { params: &params, ..Known::default() };
        let compiled =
            Compiled::unbound(&program, known, elements.len(), &[Wanted::low(Width::Pair)]);
        let mut evaluator = compiled.evaluator();
        evaluator.evaluate(Block::linear(0, elements.len()), &[Some(own)]);

        let defined = |&x: &u64| program.evaluate(&params, |_| x, |_, _| 0) as u64;
        let expected: Vec<u64> = elements.iter().map(defined).collect();
        assert_eq!(evaluator.pairs(0), expected, "{program:?} with {params:?}");
    }
}

#[test]
fn a_program_on_bytes_gives_what_its_steps_define() {
    use Op::*;
    let elements: Vec<u8> = (0..=255).chain([7]).collect();
    let (mut random, mut on_bytes) = (Random(2), 0);
    for round in 0..20_000 {
        let (program, params) = trace(vec![Some(Width::Byte)], Vec::new(), |x, _| {
            let mut values = vec![x[0].low, (x[0].low * 37) & 0xFF];
            for _ in 0..=round % 5 {
                let op =
                    random.pick(&[Add, Sub, Mul, And, Or, Xor, Eq, Less, Min, Max, Select, Shr]);
                let scalar = Word::param(random.pick(&[0, 1, 200, 255, 256, 300, u32::MAX]));
                let (last, other) = (values[values.len() - 1], random.pick(&values));
                let [a, b] = random.pick(&[[last, other], [last, scalar], [scalar, last]]);
                let c = if op == Select { random.pick(&values) } else { a };
                values.push(Word::apply(op, [a, b, c]) & random.pick(&[0xFF, u32::MAX]));
            }
            vec![values[values.len() - 1]]
        })
        .unwrap();
        let known = Known { params: &params, ..Known::default() };
        let wanted = [Wanted::low(Width::Word).or_bytes()];
        let compiled = Compiled::unbound(&program, known, elements.len(), &wanted);
        let mut evaluator = compiled.evaluator();
        evaluator.evaluate(Block::linear(0, elements.len()), &[Some(Elements::Bytes(&elements))]);
        let Some(bytes) = evaluator.bytes() else { continue };

        on_bytes += 1;
        let got: Vec<u128> = bytes.iter().map(|&byte| byte.into()).collect();
        let defined = |&x: &u8| program.evaluate(&params, |_| x.into(), |_, _| 0);
        assert_eq!(
            got,
            Vec::from_iter(elements.iter().map(defined)),
            "{program:?} with {params:?}"
        );
    }
    assert!(on_bytes > 5000, "only {on_bytes} programs ran on bytes");
}
