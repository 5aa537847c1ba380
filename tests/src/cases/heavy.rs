//! Exhaustive and very large cases.

use std::sync::OnceLock;

use isobit::{Error, FindAlgorithm, fuse, s};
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
    Heavy hostile_pairs, Heavy far_indices, Heavy long_sort, Heavy find_in_a_file,
}

const CHUNK: usize = 1 << 22;

/// Fails at the first element that is not the oracle's.
fn all_match<I: Sync + Copy + std::fmt::Debug>(
    what: &str,
    got: &[f32],
    inputs: &[I],
    oracle: impl Fn(I) -> f32 + Sync,
) -> Outcome {
    match got
        .par_iter()
        .zip(inputs)
        .find_first(|&(got, &input)| got.to_bits() != oracle(input).to_bits())
    {
        Some((got, &input)) => {
            Err(Failure(format!("{what} of {input:?} is {got:e}, not {:e}", oracle(input))))
        }
        None => Ok(()),
    }
}

fn every_input(check: &mut Check, function: Function) -> Outcome {
    const CHUNKS: usize = (1 << 32) / CHUNK;
    /// A hash of the oracle's results for each chunk, so that all devices share its work.
    static EXPECTED: [[OnceLock<u128>; CHUNKS]; 5] =
        [const { [const { OnceLock::new() }; CHUNKS] }; 5];
    (0..CHUNKS).into_par_iter().try_for_each(|chunk| {
        let x: Vec<f32> = (0..CHUNK).map(|i| f32::from_bits((chunk * CHUNK + i) as u32)).collect();
        let oracle = || x.iter().map(|&x| function.rounded(x)).collect::<Vec<f32>>();
        let got = function.on_device(&check.device.array(&x)?)?.to_vec()?;
        if xxh3_128(bytes(&got))
            == *EXPECTED[function as usize][chunk].get_or_init(|| xxh3_128(bytes(&oracle())))
        {
            return Ok(());
        }
        compare(format!("{function:?}"), &got, &oracle(), |i| format!("for {:e}", x[i]))
    })
}

fn hostile_pairs(check: &mut Check) -> Outcome {
    (0..1u64 << 30).step_by(CHUNK).try_for_each(|first| {
        let draw = |i: u32| hostile_triple(&mut Random(Random(first + u64::from(i)).bits()));
        let host: Vec<[f32; 3]> = (0..CHUNK as u32).into_par_iter().map(draw).collect();
        let operand = |i: usize| {
            check.device.array(&host.par_iter().map(|triple| triple[i]).collect::<Vec<_>>())
        };
        let (a, b, c) = (operand(0)?, operand(1)?, operand(2)?);
        all_match("+", &(&a + &b)?.to_vec()?, &host, |[a, b, _]| canonical(a + b))?;
        all_match("-", &(&a - &b)?.to_vec()?, &host, |[a, b, _]| canonical(a - b))?;
        all_match("*", &(&a * &b)?.to_vec()?, &host, |[a, b, _]| canonical(a * b))?;
        all_match("/", &(&a / &b)?.to_vec()?, &host, |[a, b, _]| canonical(a / b))?;
        all_match("fma", &a.fma(&b, &c)?.to_vec()?, &host, |[a, b, c]| canonical(a.mul_add(b, c)))
    })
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
