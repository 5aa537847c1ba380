//! The fast paths of `tanh`, `atan2`, `hypot`, `pow` and `powi` have the bits of their recipes.

use isobit::backend::{Layout, Operand, Source, Width};
use isobit::{Array, Device, map, map_rows};
use isobit_core::ir::{Function, Typed};
use isobit_core::trace::{Wide, Word, trace};
use isobit_core::{NAN_F32, Node};
use rayon::prelude::*;

use crate::check::Check;
use crate::data::{Random, Sample, pairs};
use crate::oracle::canonical;
use crate::{Failure, Outcome};

cases! { "fast_paths":
    Quick hard_arguments, Normal scalar_exponents, Normal in_closures,
    Heavy every_tanh = |check| every_argument(check, Function::Tanh, SIGN),
    Heavy every_square = |check| every_argument(check, Function::Square, 0),
    Heavy many_pairs,
}

const SIGN: u32 = 1 << 31;

/// Arguments of `tanh` whose result depends on a floor that `f64` barely tells.
const HARD_FOR_TANH: &[u32] = &[
    0x39B7_A95F,
    0x3A71_C9D5,
    0x3B31_9E5A,
    0x3BA6_D883,
    0x3C19_2E41,
    0x3C72_6F6E,
    0x3CCA_7A48,
    0x3DEE_9184,
    0x3E5E_4F0C,
    0x3F5C_FBCB,
    0x3FBA_05CF,
    0x3FFC_6EB8,
    0x4032_4EDE,
    0x40A3_F899,
    0x40E8_67B4,
];

/// `x` moved by up to three ULPs.
fn nudged(random: &mut Random, x: f32) -> f32 {
    f32::from_bits(x.to_bits().wrapping_add(random.below(7) as u32).wrapping_sub(3))
}

/// A float with few bits. Its powers and quotients are often exact, or ties.
fn short(random: &mut Random, exponents: std::ops::Range<usize>) -> f32 {
    let dropped = 10 + random.below(14);
    f32::from_bits(random.scaled(exponents).to_bits() >> dropped << dropped)
}

fn for_tanh(random: &mut Random) -> f32 {
    let edge = random.pick(&[1.0 / 8192.0, 0.1732868, 0.3465736, 8.66434, 9.010913, 9.5]);
    let choices = [
        random.scaled(112..132),
        short(random, 112..132),
        nudged(random, edge),
        f32::from_bits(random.pick(HARD_FOR_TANH)),
    ];
    random.pick(&choices)
}

fn for_atan2(random: &mut Random) -> [f32; 2] {
    let x = random.scaled(1..255);
    let ratio = random.pick(&[1.0, -1.0, 0.5, 0.6, 0.41421356, 2.4142136, 1.0 / 65_536.0]);
    let choices = [
        [nudged(random, x * ratio), x],
        [random.scaled(120..135), random.scaled(120..135)],
        [short(random, 100..135), short(random, 120..135)],
        [random.scaled(0..10), random.scaled(120..135)],
    ];
    random.pick(&choices)
}

/// Mostly pairs whose root is next to a point half-way between two floats.
fn for_hypot(random: &mut Random) -> [f32; 2] {
    let exponents = random.pick(&[(1, 254), (120, 135), (20, 32)]);
    let x = random.scaled(exponents.0..exponents.1);
    let farthest = 1 << random.below(24);
    let above = f32::from_bits(x.abs().to_bits() + random.below(farthest) as u32);
    let root = (f64::from(above) + f64::from(above.next_up())) / 2.0;
    let y = (root * root - f64::from(x) * f64::from(x)).sqrt() as f32;
    let choices = [[x, nudged(random, y)], [y, x], [x, x * random.uniform()]];
    random.pick(&choices)
}

/// A base and an exponent whose power is near a tie, or near an end of the normal or subnormal range.
fn for_pow(random: &mut Random) -> [f32; 2] {
    let near_one = 1.0 + random.scaled(104..126);
    let rough_log = (near_one - 1.0) / (near_one + 1.0) * 2.88539;
    let two_to = random.pick(&[128.0, 127.0, -126.0, -127.0, -149.0, -150.0]);
    let choices = [
        [short(random, 100..150), random.below(17) as f32 - 6.0],
        [nudged(random, 1.0), random.below(17) as f32 / 4.0 - 2.0],
        [nudged(random, 2.0), nudged(random, two_to)],
        [near_one, 160.0 * random.uniform() / rough_log],
        [random.scaled(0..255), 2.0 * random.uniform()],
    ];
    random.pick(&choices)
}

/// The bits of two arguments that are hard on the fast path of `function`, or else hostile.
fn hard(function: Function, random: &mut Random) -> [u32; 2] {
    let near_boundary = match function {
        Function::Tanh => [for_tanh(random), 0.0],
        Function::Atan2 => for_atan2(random),
        Function::Hypot => for_hypot(random),
        _ => for_pow(random),
    };
    let hostile = [f32::hostile(random), f32::hostile(random)];
    let [a, b] = if random.below(4) == 0 { hostile } else { near_boundary.map(canonical) };
    let b = match function {
        Function::Powi => (b as i32).cast_unsigned(),
        Function::SmallPowi => random.below(9) as u32,
        _ => b.to_bits(),
    };
    [a.to_bits(), b]
}

fn recipe(function: Function, [a, b]: [u32; 2]) -> f32 {
    f32::from_bits(function.apply(a, b))
}

fn hard_arguments(check: &mut Check) -> Outcome {
    use Function::*;
    for function in [Tanh, Atan2, Hypot, Pow, Powi, Square] {
        let arguments = check.random.vec(10_000, |random| hard(function, random));
        let column = |i: usize| Vec::from_iter(arguments.iter().map(|pair| pair[i]));
        let a = Array::<f32>::from_bits(&check.device.array(&column(0))?);
        let b = check.device.array(&column(1))?;
        let got = match function {
            Tanh => a.tanh()?,
            Atan2 => a.atan2(Array::<f32>::from_bits(&b))?,
            Hypot => a.hypot(Array::<f32>::from_bits(&b))?,
            Pow => a.pow(Array::<f32>::from_bits(&b))?,
            Powi => a.powi(b.cast::<i32>()?)?,
            _ => a.powi(2)?,
        };
        check.each(format!("{function:?}"), got, &arguments, |pair| recipe(function, pair))?;
    }
    Ok(())
}

/// A scalar exponent picks the fast path.
fn scalar_exponents(check: &mut Check) -> Outcome {
    let (x, a) = check.drawn(&[5000], |random| f32::from_bits(hard(Function::Pow, random)[0]))?;
    (-1..=8).try_for_each(|n: i32| {
        let expected = |x: f32| recipe(Function::Powi, [x.to_bits(), n.cast_unsigned()]);
        check.each(format!("powi({n})"), a.powi(n)?, &x, expected)
    })
}

/// Calls on computed NaNs, and in a row kernel, which has forms of its own.
fn in_closures(check: &mut Check) -> Outcome {
    let draw = |random: &mut Random| f32::from_bits(hard(Function::Pow, random)[0]);
    let ((x, a), (y, b)) = (check.drawn(&[300, 8], draw)?, check.drawn(&[300, 8], draw)?);
    let of = |function, x: f32, y: f32| recipe(function, [x.to_bits(), y.to_bits()]);

    let got = map((&a, &b), |a, b| (a * b).hypot(a - b).tanh())?;
    let expected = |(x, y)| of(Function::Tanh, of(Function::Hypot, x * y, x - y), 0.0);
    check.each("a map", got, &pairs(&x, &y), expected)?;

    let got = map_rows((&a, &b), -1, |a, b| a.hypot(b.to_bits().max().cast::<f32>()).tanh())?;
    let largest = |row: &[f32]| row.iter().fold(0, |most, y| y.to_bits().max(most)) as f32;
    let tops: Vec<f32> = y.chunks(8).flat_map(|row| [largest(row); 8]).collect();
    let expected = |(x, top)| of(Function::Tanh, of(Function::Hypot, x, top), 0.0);
    check.each("a row closure", got, &pairs(&x, &tops), expected)
}

/// Records the recipe of `function` as steps on words, which no backend has a fast path for.
fn in_words(function: Function, arguments: Wide) -> Word {
    let program = function.recipe();
    let mut values: Vec<Word> = Vec::new();
    for node in program.nodes() {
        values.push(match *node {
            Node::Input { word, .. } => arguments.word(word),
            Node::Const(value) => value.into(),
            Node::Op(op, steps) => Word::apply(op, steps.map(|step| values[step as usize])),
            _ => unreachable!("a recipe has no parameter and no table"),
        });
    }
    values[program.results()[0] as usize]
}

fn call(function: Function, arguments: Wide) -> Word {
    Typed::Call(function).of(&[arguments.low.into(), arguments.high.into()]).low
}

/// The first of `len` elements for which `differs` is 1. They are `pairs`, or else their own positions.
fn first_difference(
    device: &Device,
    len: usize,
    pairs: Option<&[[u32; 2]]>,
    differs: impl FnOnce(Wide) -> Word,
) -> Outcome<Option<usize>> {
    let backend = device.backend();
    let buffer = pairs.map(|pairs| backend.upload(bytemuck::cast_slice(pairs))).transpose()?;
    let inputs = vec![pairs.map(|_| Width::Pair)];
    let (program, params) = trace(inputs, Vec::new(), |x, _| vec![differs(x[0])])?;
    let operand = Operand { buffer: buffer.as_ref(), layout: Layout::strided([(len, 1)], 0)? };
    let source = Source::new(&program, &params, &[len], vec![operand], Vec::new())?;
    let mut flags = vec![0; len];
    backend.download(&backend.map(&source, Width::Byte)?, 0, &mut flags)?;
    Ok(memchr::memchr(1, &flags))
}

/// The recipe runs on each magnitude. `sign` is what a negative argument adds to its result.
fn every_argument(check: &mut Check, function: Function, sign: u32) -> Outcome {
    const CHUNK: usize = 1 << 24;
    for first in (0..SIGN).step_by(CHUNK) {
        let found = first_difference(&check.device, CHUNK, None, |position| {
            let size = position.low + Word::param(first);
            let expected = in_words(function, size.into());
            let mirrored = expected.equals(NAN_F32).select(expected, expected | sign);
            let positive = call(function, size.into()) ^ expected;
            let negative = call(function, (size | SIGN).into()) ^ mirrored;
            (positive | negative).is_nonzero()
        })?;
        if let Some(size) = found.map(|position| first + position as u32) {
            return Err(Failure(format!("{function:?} of the magnitude {size:#x} differs")));
        }
    }
    Ok(())
}

/// 2^24 hard pairs for each function of two arguments.
fn many_pairs(check: &mut Check) -> Outcome {
    use Function::*;
    const CHUNK: usize = 1 << 18;
    (0..(1 << 24) / CHUNK).into_par_iter().try_for_each(|chunk| {
        let mut random = Random(Random(chunk as u64).bits());
        for function in [Atan2, Hypot, Pow, Powi, SmallPowi] {
            let pairs = random.vec(CHUNK, |random| hard(function, random));
            let differs = |x| (call(function, x) ^ in_words(function, x)).is_nonzero();
            if let Some(at) = first_difference(&check.device, CHUNK, Some(&pairs), differs)? {
                return Err(Failure(format!("{function:?} of the bits {:x?} differs", pairs[at])));
            }
        }
        Ok(())
    })
}
