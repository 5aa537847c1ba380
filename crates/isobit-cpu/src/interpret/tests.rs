//! Random programs give what their steps define, however they are translated.

use isobit_core::ir::Typed;
use isobit_core::trace::{Wide, Word, iterate, trace};
use isobit_core::{Op, Size, Width};

use super::narrow::mask_of;
use super::translate::{Known, Varies};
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

/// Checks random programs on `memory`, whose elements have this size. It gives how many ran on
/// narrow registers.
fn check_narrow_programs(size: Size, memory: &[u8]) -> usize {
    use Op::*;
    let (elements, mask) = (Elements::of_bytes(memory, size), mask_of(size));
    let len = memory.len() / size.bytes();
    let scalars = [0, 1, mask - 55, mask, mask + 1, mask + 45, u32::MAX];
    let (mut random, mut narrow) = (Random(2), 0);
    for round in 0..20_000 {
        let (program, params) = trace(vec![Some(size.width())], Vec::new(), |x, _| {
            let mut values = vec![x[0].low, (x[0].low * 37) & mask];
            for _ in 0..=round % 5 {
                let op =
                    random.pick(&[Add, Sub, Mul, And, Or, Xor, Eq, Less, Min, Max, Select, Shr]);
                let scalar = Word::param(random.pick(&scalars));
                let (last, other) = (values[values.len() - 1], random.pick(&values));
                let [a, b] = random.pick(&[[last, other], [last, scalar], [scalar, last]]);
                let c = if op == Select { random.pick(&values) } else { a };
                values.push(Word::apply(op, [a, b, c]) & random.pick(&[mask, u32::MAX]));
            }
            vec![values[values.len() - 1]]
        })
        .unwrap();
        let program = program.with_halves(|_| size == Size::Half);
        let known = Known { params: &params, ..Known::default() };
        let wanted = [Wanted::low(Width::Word).narrowed(size)];
        let compiled = Compiled::unbound(&program, known, len, &wanted);
        if compiled.narrow().is_none() {
            continue;
        }

        narrow += 1;
        let mut evaluator = compiled.evaluator();
        evaluator.evaluate(Block::linear(0, len), &[Some(elements)]);
        let results = Elements::of_bytes(evaluator.memory(0), size);
        for at in 0..len {
            let defined = program.evaluate(&params, |_| elements.get(at).unwrap(), |_, _| 0);
            assert_eq!(
                results.get(at).map(u128::from),
                Some(defined),
                "{program:?} with {params:?}"
            );
        }
    }
    narrow
}

#[test]
fn a_program_on_narrow_registers_gives_what_its_steps_define() {
    let bytes: Vec<u8> = (0..=255).chain([7]).collect();
    let halves: Vec<u16> = (0..=u16::MAX).step_by(771).chain([1, 255, 256, 65480]).collect();
    for (size, memory) in [(Size::Byte, &bytes[..]), (Size::Half, bytemuck::cast_slice(&halves))] {
        let narrow = check_narrow_programs(size, memory);
        assert!(narrow > 5000, "only {narrow} programs ran on elements of {size:?}");
    }
}

#[test]
fn a_program_that_runs_again_sees_its_new_scalars() {
    let (program, _) = trace(vec![Some(Width::Word)], vec![Width::Word], |x, tables| {
        vec![x[0].low + Word::param(0) * tables[0].get(Wide::from(1)).low]
    })
    .unwrap();
    for [input, param, element] in [[1, 2, 3], [4, 2, 3], [4, 5, 3], [4, 5, 6], [1, 2, 3]] {
        let (inputs, table) = ([Varies::Never(input.into())], [0, element]);
        let tables = [Elements::Words(&table)];
        let known =
            Known { params: &[param], inputs: &inputs, tables: &tables, ..Known::default() };
        let compiled = Compiled::unbound(&program, known, 1, &[Wanted::low(Width::Word)]);
        let mut evaluator = compiled.evaluator();
        evaluator.evaluate(Block::linear(0, 1), &[]);
        assert_eq!(evaluator.result(0), [input + param * element]);
    }

    let (program, _) =
        trace(vec![Some(Width::Word)], Vec::new(), |x, _| vec![x[0].low + Word::param(0)]).unwrap();
    for [input, param] in (0..3000).map(|round| [round % 50, round % 37]) {
        let inputs = [Varies::Never(input.into())];
        let known = Known { params: &[param], inputs: &inputs, ..Known::default() };
        let compiled = Compiled::unbound(&program, known, 1, &[Wanted::low(Width::Word)]);
        let mut evaluator = compiled.evaluator();
        evaluator.evaluate(Block::linear(0, 1), &[]);
        assert_eq!(evaluator.result(0), [input + param]);
    }
}

#[test]
fn narrow_registers_take_more_scalars_than_stay_resident() {
    let (program, params) = trace(vec![Some(Width::Word)], Vec::new(), |x, _| {
        let chosen =
            |other: Word, number: u32| x[0].low.equals(number).select(1000 + number, other);
        vec![(1..=300).fold(x[0].low, chosen)]
    })
    .unwrap();
    let (program, elements) = (program.with_halves(|_| true), [0, 7, 300, 301]);
    let known = Known { params: &params, ..Known::default() };
    let wanted = [Wanted::low(Width::Word).narrowed(Size::Half)];
    let compiled = Compiled::unbound(&program, known, elements.len(), &wanted);
    let mut evaluator = compiled.evaluator();
    evaluator.evaluate(Block::linear(0, elements.len()), &[Some(Elements::Halves(&elements))]);
    assert_eq!(bytemuck::cast_slice::<_, u16>(evaluator.memory(0)), [0, 1007, 1300, 301]);
}
