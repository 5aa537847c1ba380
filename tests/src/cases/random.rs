//! Random numbers: their words, and what each distribution makes of those.

use isobit::DType::{F16, F32, F64, I8, I32, I64, U8, U16, U32, U64};
use isobit::{AnyArray, DType, Generator, fuse, iterate, map};

use crate::Outcome;
use crate::check::{Check, refused};
use crate::oracle::random::{about_to_give, elements, integer, normal_error, philox};
use crate::oracle::{argsort, exact};

cases! { "random":
    Quick words, Normal uniform, Normal normal, Normal normal_doubles, Normal integers, Normal permutation,
    Normal in_closures, Normal refusals,
}

/// The most error of a normal variate, in epsilons of its type.
const NORMAL_ERROR: f64 = 5.0;

fn words_of(dtype: DType) -> u32 {
    dtype.bytes().div_ceil(4) as u32
}

/// The low bits that an element has.
fn low_bits(value: u128, dtype: DType) -> u64 {
    value as u64 & u64::MAX >> (64 - 8 * dtype.bytes())
}

/// Generators whose next words are the least, the largest, and those on either side of the middle.
fn extremes() -> [Generator; 3] {
    [[0; 4], [u32::MAX; 4], [u32::MAX, u32::MAX / 2, 0, 1 << 31]].map(about_to_give)
}

fn words(check: &mut Check) -> Outcome {
    // The known answers of the Random123 library. Only the first counter is one that a stream reaches.
    let digits = [0x243F_6A88, 0x85A3_08D3, 0x1319_8A2E, 0x0370_7344];
    let of_zeros = [0x6627_E8D5, 0xE169_C58D, 0xBC57_AC4C, 0x9B00_DBD8];
    assert_eq!(philox([0; 4], [0; 2]), of_zeros);
    assert_eq!(philox([!0; 4], [!0; 2]), [0x408F_276D, 0x41C8_3B0E, 0xA20B_C7C6, 0x6D54_51FD]);
    assert_eq!(
        philox(digits, [0xA409_3822, 0x299F_31D0]),
        [0xD16C_FE09, 0x94FD_CCEB, 0x5001_E420, 0x2412_6EA1]
    );
    check.same("zeros", Generator::new(0).bits::<u32>(&check.device, [4])?, &of_zeros)?;

    // Each place in a block, a carry into the high word of the counter, and the end of a stream.
    let starts = [0, 1, 6, (1 << 34) - 1001, u64::MAX - 300].map(|start| (U32, start));
    for (dtype, position) in starts.into_iter().chain([(U64, 3), (U64, u64::MAX - 301), (I8, 0)]) {
        let (seed, stream) = (check.random.bits(), check.random.bits());
        let mut generator = Generator { seed, stream, position };
        let (words, count) = (words_of(dtype), 3 * 1111);
        let expected = elements(&generator, words, count + 5);
        let expected = Vec::from_iter(expected.iter().map(|&bits| low_bits(bits, dtype)));
        let first = AnyArray::random_bits(&check.device, &mut generator, [3, 1111], dtype)?;
        check.same_bits("a draw", &first, &expected[..count])?;
        if position < 2 {
            let next = AnyArray::random_bits(&check.device, &mut generator, [5], dtype)?;
            check.same_bits("the next draw", &next, &expected[count..])?;
            assert_eq!(
                generator,
                Generator { seed, stream, position: position + count as u64 + 5 }
            );
        }
    }
    Ok(())
}

fn uniform(check: &mut Check) -> Outcome {
    for generator in extremes() {
        let single = |&word: &u128| u64::from(((word >> 8) as f32 / 2f32.powi(24)).to_bits());
        let double = |&pair: &u128| ((pair >> 11) as f64 / 2f64.powi(53)).to_bits();
        let singles = Vec::from_iter(elements(&generator, 1, 3000).iter().map(single));
        let doubles = Vec::from_iter(elements(&generator, 2, 3000).iter().map(double));
        for (dtype, expected) in [(F32, singles), (F64, doubles)] {
            let got =
                AnyArray::random_uniform(&check.device, &mut generator.clone(), [3000], dtype)?;
            check.same_bits("uniform", &got, &expected)?;
        }
    }
    Ok(())
}

/// Checks the next `count` variates.
fn near_inverse(
    check: &mut Check,
    mut generator: Generator,
    dtype: DType,
    count: usize,
) -> Outcome {
    let epsilon = if dtype == F32 { f32::EPSILON.into() } else { f64::EPSILON };
    let all_bits = elements(&generator, words_of(dtype), count);
    let drawn = AnyArray::random_normal(&check.device, &mut generator, [count], dtype)?;
    for (got, bits) in check.record_floats(&drawn)?.into_iter().zip(all_bits) {
        let error = normal_error(got, bits as u64, 32 * words_of(dtype)) / epsilon;
        assert!(
            error <= NORMAL_ERROR,
            "the bits {bits:#x} give {got:e}, which is {error} epsilons off"
        );
    }
    Ok(())
}

/// Random words, the extremes, and words that lie ever further out in a tail or nearer to 0.
fn variates(check: &mut Check, dtype: DType) -> Outcome {
    near_inverse(check, Generator::new(1), dtype, 20_000)?;
    extremes().into_iter().try_for_each(|generator| near_inverse(check, generator, dtype, 4))?;
    for shift in 1..8 * dtype.bytes() {
        let small = check.random.bits() >> (64 - 8 * dtype.bytes() + shift);
        let [low, high] = [small as u32, (small >> 32) as u32];
        near_inverse(check, about_to_give([low, high, !low, !high]), dtype, 4)?;
    }
    Ok(())
}

fn normal(check: &mut Check) -> Outcome {
    variates(check, F32)
}

fn normal_doubles(check: &mut Check) -> Outcome {
    variates(check, F64)
}

fn integers(check: &mut Check) -> Outcome {
    let ranges: [(DType, [i128; 2]); 9] = [
        (I8, [-128, 127]),
        (U16, [9, 9]),
        (I32, [-7, 1000]),
        (U32, [0, (3 << 30) - 1]),
        (U32, [0, u32::MAX.into()]),
        (I64, [-1 << 40, (-1 << 40) + u32::MAX as i128]),
        (I64, [-3, (1 << 32) - 3]),
        (I64, [i64::MIN.into(), i64::MAX.into()]),
        (U64, [5, 3 << 62]),
    ];
    for (dtype, [low, high]) in ranges {
        for mut generator in extremes() {
            let words = if high - low < 1 << 32 { 2 } else { 4 };
            let pick =
                |&fraction: &u128| low_bits(integer(fraction, words, [low, high]) as u128, dtype);
            let expected = Vec::from_iter(elements(&generator, words, 500).iter().map(pick));
            let got =
                AnyArray::random_integers(&check.device, &mut generator, [500], low..=high, dtype)?;
            check.same_bits("integers", &got, &expected)?;
        }
    }
    let mut skipping = Generator { position: 1, ..Generator::new(0) };
    skipping.skip_integers(3, 0..=u64::MAX)?;
    skipping.skip::<u8>(1);
    skipping.skip::<u64>(2);
    assert_eq!(skipping.position, 4 + 12 + 2 + 4);

    let [mut lowest, mut highest, _] = extremes();
    check.same("the start", lowest.integers(&check.device, [], -5..5i32)?, &[-5])?;
    check.same("below the end", highest.clone().integers(&check.device, [], -5..5i32)?, &[4])?;
    check.same("no end", highest.integers(&check.device, [], 3u32..)?, &[u32::MAX])
}

fn permutation(check: &mut Check) -> Outcome {
    let mut generator = Generator::new(3);
    for len in [0, 1, 5000] {
        let keys = Vec::from_iter(elements(&generator, 2, len).iter().map(|&key| key as u64));
        check.same(len, generator.permutation(&check.device, len)?, &argsort(&keys, false))?;
    }
    assert_eq!(generator.position, 2 * 5001);
    Ok(())
}

fn in_closures(check: &mut Check) -> Outcome {
    let (device, generator) = (check.device.clone(), Generator { seed: 5, stream: 6, position: 8 });
    let uniform = generator.clone().uniform::<f32>(&device, [9000])?.to_vec()?;
    let indices = device.indices::<u64>([9000])?;
    let fused = fuse(&indices, |index| generator.uniform_at::<f32>(index))?;
    check.same("a sum with no samples", fused.sum()?, &[exact::sum(&uniform)])?;

    // Each element takes its own run of a stream, in a loop.
    let walk = map(&device.indices::<u64>([900])?, |walker| {
        iterate(10, 0f32.into(), |sum: isobit::Expr<f32>, step| {
            sum + generator.uniform_at::<f32>(walker * 10 + step.cast::<u64>())
        })
    })?;
    let expected =
        Vec::from_iter(uniform.chunks(10).map(|run| run.iter().fold(0.0, |sum, x| sum + x)));
    check.same("a walk", walk, &expected)?;

    // Indices in any order, as far as the end of the stream and round it.
    let (places, list) = check.drawn(&[500], |random| random.bits() >> random.below(64))?;
    let at = |index: u64, words: u32| {
        let position = generator.position.wrapping_add(index.wrapping_mul(words.into()));
        elements(&Generator { position, ..generator }, words, 1)[0]
    };
    check.each("bits", map(&list, |index| generator.bits_at::<u64>(index))?, &places, |index| {
        at(index, 2) as u64
    })?;
    let dice = map(&list, |index| generator.integers_at(index, 1..=6u8))?;
    check.each("dice", dice, &places, |index| integer(at(index, 2), 2, [1, 6]) as u8)?;

    let normal = generator.clone().normal::<f32>(&device, [9000])?.to_vec()?;
    check.same("normal", map(&indices, |index| generator.normal_at::<f32>(index))?, &normal)
}

fn refusals(check: &mut Check) -> Outcome {
    let (device, generator) = (&check.device, &mut Generator::new(1));
    refused(generator.integers(device, [1], 4..4), &["integers", "4..4", "empty"])?;
    refused(AnyArray::random_integers(device, generator, [1], 0..257, U8), &["0..257", "u8"])?;
    refused(AnyArray::random_integers(device, generator, [1], .., F32), &["no integers for f32"])?;
    refused(AnyArray::random_bits(device, generator, [1], F32), &["no random_bits for f32"])?;
    refused(AnyArray::random_uniform(device, generator, [1], I32), &["no uniform for i32"])?;
    refused(AnyArray::random_normal(device, generator, [1], F16), &["no normal for f16"])?;
    refused(generator.uniform::<f32>(device, [1; 9]), &["8"])?;
    refused(generator.permutation(device, 1 << 33), &["8589934592"])?;
    let empty = |index: isobit::Expr<u64>| generator.integers_at(index, 0..0u32);
    refused(map(&device.indices::<u64>([1])?, empty), &["empty"])?;
    assert_eq!(generator.position, 0);
    Ok(())
}
