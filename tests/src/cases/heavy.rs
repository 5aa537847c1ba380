//! Exhaustive and very large cases.

use std::sync::{LazyLock, OnceLock};

use isobit::{Array, Error, FindAlgorithm, fuse, s};
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_128;

use super::select::offsets;
use crate::check::{Check, bytes, compare};
use crate::data::{Random, hostile_triple};
use crate::oracle::canonical;
use crate::oracle::functions::Function;
use crate::{Failure, Outcome};

cases! { "heavy":
    Heavy every_sqrt = |check| every_input(check, Function::Sqrt), Heavy every_sin = |check| every_input(check, Function::Sin),
    Heavy every_cos = |check| every_input(check, Function::Cos), Heavy every_exp = |check| every_input(check, Function::Exp),
    Heavy every_log = |check| every_input(check, Function::Log),
    Heavy hostile_pairs, Heavy fullest_bins, Heavy far_indices, Heavy long_sort, Heavy find_in_a_file,
}

/// Small enough for the allocator to reuse: fresh pages cost more than the work on them.
const CHUNK: usize = 1 << 18;

/// Compares a chunk with the oracle's, whose hash is `kept` so that all devices share its work.
fn matches<I: Copy + std::fmt::Debug>(
    what: &str,
    got: Array<f32>,
    inputs: &[I],
    oracle: impl Fn(I) -> f32,
    kept: &OnceLock<u128>,
) -> Outcome {
    let (got, expected) = (got.to_vec()?, || Vec::from_iter(inputs.iter().map(|&x| oracle(x))));
    if xxh3_128(bytes(&got)) == *kept.get_or_init(|| xxh3_128(bytes(&expected()))) {
        return Ok(());
    }
    compare(what, &got, &expected(), |i| format!("for {:?}", inputs[i]))
}

/// Room for the hashes of five operations on `len` inputs.
fn hashes(len: u64) -> Vec<[OnceLock<u128>; 5]> {
    vec![Default::default(); (len / CHUNK as u64) as usize]
}

fn every_input(check: &mut Check, function: Function) -> Outcome {
    static KEPT: LazyLock<Vec<[OnceLock<u128>; 5]>> = LazyLock::new(|| hashes(1 << 32));
    KEPT.par_iter().enumerate().try_for_each(|(chunk, kept)| {
        let x: Vec<f32> = (0..CHUNK).map(|i| f32::from_bits((chunk * CHUNK + i) as u32)).collect();
        let (what, got) = (format!("{function:?}"), function.on_device(&check.device.array(&x)?)?);
        matches(&what, got, &x, |x| function.rounded(x), &kept[function as usize])
    })
}

fn hostile_pairs(check: &mut Check) -> Outcome {
    static KEPT: LazyLock<Vec<[OnceLock<u128>; 5]>> = LazyLock::new(|| hashes(1 << 30));
    KEPT.par_iter().enumerate().try_for_each(|(chunk, kept)| {
        let x = Random(Random(chunk as u64).bits()).vec(CHUNK, hostile_triple);
        let all = check.upload(x.as_flattened(), &[CHUNK, 3])?;
        let operand = |i: usize| all.slice(s![.., i])?.copy();
        let (a, b, c) = (operand(0)?, operand(1)?, operand(2)?);
        matches("+", (&a + &b)?, &x, |[a, b, _]| canonical(a + b), &kept[0])?;
        matches("-", (&a - &b)?, &x, |[a, b, _]| canonical(a - b), &kept[1])?;
        matches("*", (&a * &b)?, &x, |[a, b, _]| canonical(a * b), &kept[2])?;
        matches("/", (&a / &b)?, &x, |[a, b, _]| canonical(a / b), &kept[3])?;
        matches("fma", a.fma(&b, &c)?, &x, |[a, b, c]| canonical(a.mul_add(b, c)), &kept[4])
    })
}

/// Lines that give each thread its longest share and a ragged end, of terms that fill a bin fastest.
fn fullest_bins(check: &mut Check) -> Outcome {
    let term = f32::from_bits(0x3FFF_FFFF);
    let shapes = [1, 2, 3].into_iter().flat_map(|odd| {
        let spans = [1 << 17, (1 << 17) - 2048].into_iter();
        spans.flat_map(move |span| [[1, 2048 * span - odd], [1025, span + odd], [2049, span - odd]])
    });
    for [rows, len] in shapes {
        if 4 * (rows * len) as u64 <= check.device.info().max_array_bytes {
            // The product has 52 bits, so this rounds once.
            let expected = vec![(f64::from(term) * len as f64) as f32; rows];
            let got = check.device.full([rows, len], term)?.sum_axis(1)?.to_vec()?;
            compare(format!("{rows} rows of {len}"), &got, &expected, |_| String::new())?;
        }
    }
    Ok(())
}

/// Past 2^31 and 2^32 elements: the right answer, or an error that names the device's limit.
fn far_indices(check: &mut Check) -> Outcome {
    for len in [(1usize << 31) + 9, (1 << 32) + 4099] {
        let mut a = match check.device.zeros::<u8>([len]) {
            Err(Error::TooLarge { limit, .. }) if limit == check.device.info().max_array_bytes => {
                continue;
            }
            zeros => zeros?,
        };
        a.assign(s![len - 4], 1)?;
        let at = len as u64 - 4;
        assert_eq!(
            (a.argmax()?.item()?, a.nonzero_as::<u64>()?.item()?, a.find_first([1])?),
            (at, at, Some(at))
        );
        let b = (&a + 2)?;
        assert_eq!(
            (b.sum()?.item()?, b.slice(s![-5..])?.to_vec()?),
            (2 * len as u64 + 1, vec![2, 3, 2, 2, 2])
        );
        assert_eq!(fuse(&b, |b| b.cast::<f32>())?.sum()?.item()?, (2 * len + 1) as f32);
        assert_eq!((b.slice(s![..;-1])? - &a)?.argmax()?.item()?, 3);
        assert_eq!(b.cumsum()?.slice(s![-1])?.item()?, (2 * len + 1) as u8);
    }
    Ok(())
}

/// An odd multiplier permutes the numbers below 2^28, so their sorted order is known.
fn long_sort(check: &mut Check) -> Outcome {
    let len = 1 << (check.device.info().max_array_bytes / 4).ilog2().min(28);
    let counting = check.device.arange::<u32>(len)?;
    let shuffled = isobit::map(&counting, |i| (i * 0x9E37_79B1) & (len as u32 - 1))?;
    let expected: Vec<u32> = (0..len as u32).collect();
    compare("sort", &shuffled.sort()?.to_vec()?, &expected, |_| String::new())?;
    compare("argsort", &shuffled.take(&shuffled.argsort()?)?.to_vec()?, &expected, |_| {
        String::new()
    })
}

/// Searches the file that `ISOBIT_TEXT` names, or else copies of this program that fill 1 GiB.
fn find_in_a_file(check: &mut Check) -> Outcome {
    let text = match std::env::var_os("ISOBIT_TEXT") {
        Some(path) => std::fs::read(path),
        None => std::env::current_exe()
            .and_then(std::fs::read)
            .map(|bytes| bytes.repeat((1 << 30) / bytes.len() + 1)),
    };
    let mut text = text.map_err(|error| Failure(format!("the text cannot be read: {error}")))?;
    text.truncate(check.device.info().max_array_bytes.min(u32::MAX.into()) as usize);
    // Patterns that cross the edges of tiles and textures, and one that ends on the last byte.
    let ends = [8192 + 3, (64 << 20) - 1024 + 3, (1 << 29) - 1024 + 3, text.len()]
        .map(|end| end.min(text.len()));
    for end in ends {
        text[end - 7..end].copy_from_slice(b"isobit!");
    }
    let a = check.device.array(&text)?;
    for pattern in [&b"A"[..], b"error", b"isobit!", &text[text.len() - 300..]] {
        let expected = offsets(&text, pattern);
        for algorithm in [FindAlgorithm::Tuned, FindAlgorithm::Texture { run: 64 }] {
            compare(
                format!("{algorithm:?}"),
                &a.find_with(pattern, algorithm)?.to_vec()?,
                &expected,
                |_| String::new(),
            )?;
        }
    }
    Ok(())
}
