//! Selection and byte search.

use isobit::{fuse, s};

use crate::Outcome;
use crate::check::Check;
use crate::data::{LENGTHS, Random, Sample, pairs};

cases! { "select":
    Quick nonzero_lengths, Normal masks, Quick find, Normal find_long,
    Normal nonzero_bool = nonzero::<bool>, Normal nonzero_f64 = nonzero::<f64>,
    Normal nonzero_u64 = nonzero::<u64>, Normal nonzero_complex = nonzero::<isobit::Complex32>,
}

fn places<T: Default + PartialEq>(x: &[T]) -> Vec<u32> {
    (0..x.len() as u32).filter(|&i| x[i as usize] != T::default()).collect()
}

fn nonzero_lengths(check: &mut Check) -> Outcome {
    for (&len, one_in) in
        LENGTHS.iter().flat_map(|len| [1, 2, 40, 20_000].map(|one_in| (len, one_in)))
    {
        let draw = |random: &mut Random| {
            if random.below(one_in) == 0 { 1e-44 } else { random.pick(&[0.0f32, -0.0]) }
        };
        let (x, a) = check.drawn(&[len], draw)?;
        check.same(format!("one in {one_in} of {len}"), a.nonzero()?, &places(&x))?;
    }
    Ok(())
}

fn nonzero<T: Sample>(check: &mut Check) -> Outcome {
    let (x, a) = check.hostile::<T>(&[101, 99])?;
    check.each("nonzero", a.nonzero_as::<u64>()?, &places(&x), u64::from)?;
    let numbered = pairs(&x, &(0..9999).collect::<Vec<i64>>());
    check.each(
        "nonzero_map",
        a.nonzero_map()?,
        &numbered,
        |(x, i)| if x == T::default() { -1 } else { i },
    )
}

fn masks(check: &mut Check) -> Outcome {
    let (x, a) = check.hostile::<f32>(&[130, 77])?;
    let positive: Vec<bool> = x.iter().map(|&x| x > 0.0).collect();
    check.same("fused", fuse(&a, |a| a.greater(0.0))?.nonzero()?, &places(&positive))?;
    check.each("extract", a.extract(&a.greater(0.0)?)?, &places(&positive), |i| x[i as usize])?;
    let reversed: Vec<f32> = x.iter().rev().copied().collect();
    check.same("view", a.slice(s![..;-1, ..;-1])?.nonzero()?, &places(&reversed))?;
    let (keep, mask) = check.hostile::<bool>(&[77])?;
    let kept: Vec<f32> = (0..x.len()).filter(|i| keep[i % 77]).map(|i| x[i]).collect();
    check.same("compress", a.compress(&mask, 1)?, &kept)
}

/// Every match, with overlaps, by the memchr crate.
pub fn offsets(text: &[u8], pattern: &[u8]) -> Vec<u32> {
    let finder = memchr::memmem::Finder::new(pattern);
    let after = |start: usize| finder.find(&text[start..]).map(|at| start + at);
    std::iter::successors(after(0), |&at| after(at + 1)).map(|at| at as u32).collect()
}

/// Texts of few letters, with the pattern at the start, at the end and across the edges of tiles.
pub fn searches(random: &mut Random) -> Vec<(Vec<u8>, Vec<u8>)> {
    let sizes = [
        (0, 1),
        (1, 1),
        (3, 4),
        (31, 2),
        (33, 1),
        (64, 3),
        (8195, 5),
        (70_001, 1),
        (70_001, 256),
        (600_001, 17),
        (600_002, 1024),
    ];
    let mut all = vec![(vec![b'A'; 5000], vec![b'A'; 1024])];
    for (len, pattern_len) in sizes {
        let [mut text, pattern] = [len, pattern_len]
            .map(|len| random.vec(len, |random| random.pick(&[0, 1, b'A', 0x80, 0xC1, 0xFF])));
        let edges = [0, 8191, 32_767, 261_119, 262_143, 522_240, len.saturating_sub(pattern_len)];
        for start in edges.into_iter().filter(|start| start + pattern_len <= len) {
            text[start..start + pattern_len].copy_from_slice(&pattern);
        }
        all.push((text, pattern));
    }
    all
}

fn find(check: &mut Check) -> Outcome {
    for (text, pattern) in searches(&mut check.random) {
        let (a, expected) = (check.device.array(&text)?, offsets(&text, &pattern));
        check.same(format!("{} in {}", pattern.len(), text.len()), a.find(&pattern)?, &expected)?;
        check.same("count", a.count(&pattern)?, &[expected.len() as u64])?;
        assert_eq!(a.find_first(&pattern)?, expected.first().map(|&at| at.into()));
        assert_eq!(a.find_first("absent")?, None);
    }
    let view = check.device.array(b"xabxab")?.slice(s![1..])?;
    check.same("view", view.find_as::<u64>("ab")?, &[0, 3])
}

/// Matches that are rare, that just fit or just overflow a list of one for every 32 bytes, and that are everywhere.
fn find_long(check: &mut Check) -> Outcome {
    let len = 32 * 20_000 + 31;
    for (gap, extra) in [(70_001, 0), (32, 0), (32, 1), (2, 0)] {
        let mut text = check.random.vec(len, |random| b'c' + random.below(20) as u8);
        for start in (30..len - 32).step_by(gap).chain((0..extra).map(|_| len - 2)) {
            text[start..start + 2].copy_from_slice(b"ab");
        }
        let (a, expected) = (check.device.array(&text)?, offsets(&text, b"ab"));
        check.same(format!("every {gap}"), a.find("ab")?, &expected)?;
        check.each("as u64", a.find_as::<u64>("a")?, &expected, u64::from)?;
    }
    Ok(())
}
