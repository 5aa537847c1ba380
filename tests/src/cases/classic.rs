//! The classic algorithms. Each case names the faults of the original that it would show.

use std::cmp::Ordering::{Greater, Less};

use isobit::{ArgAlgorithm, FindAlgorithm, Ladder, LadderKernel, SortAlgorithm, s};

use super::select::{offsets, searches};
use super::sort::all_three;
use crate::Outcome;
use crate::check::{Check, compare};
use crate::data::{LENGTHS, Sample};
use crate::oracle::arg_extreme;

cases! { "classic": Normal ladder_blocks, Normal ladder_passes, Normal tree, Normal tree_far_index, Normal heap, Normal texture }

fn sums(check: &mut Check, lengths: &[usize], options: &[Ladder]) -> Outcome {
    for &len in lengths {
        // What lies past the end is not zero, so reading it shows.
        let (x, a) = check.drawn(&[len + 1024], |random| random.bits() as i32)?;
        let (a, total) =
            (a.slice(s![..len])?, x[..len].iter().fold(0i32, |sum, &x| sum.wrapping_add(x)));
        for &ladder in options {
            match a.sum_ladder(ladder) {
                // An adapter may allow no block of 512, and must say so.
                Err(isobit::Error::TooLarge { size: 512, limit: 256.., .. }) => {}
                got => compare(format!("{ladder:?} on {len}"), &got?.to_vec()?, &[total], |_| {
                    String::new()
                })?,
            }
        }
    }
    Ok(())
}

/// Reading past the end, lanes that are not in lockstep, and elements beyond the block cap.
fn ladder_blocks(check: &mut Check) -> Outcome {
    let options: Vec<Ladder> = LadderKernel::ALL
        .iter()
        .flat_map(|&kernel| (0..10).map(move |bit| Ladder::new(kernel).threads(1 << bit)))
        .collect();
    sums(check, &[0, 1, 2, 3, 63, 65, 1000, 1025, 70_001], &options)
}

/// Later passes that share a buffer or miscount the totals, and a thread with a very long loop.
fn ladder_passes(check: &mut Check) -> Outcome {
    let variants = |ladder: Ladder| {
        [
            ladder.max_blocks(1).threads(1),
            ladder.max_blocks(7),
            ladder.max_blocks(5000).threads(4),
            ladder.host_finish(true),
            ladder.threads(8).host_threshold(40),
        ]
    };
    sums(
        check,
        &[150_001],
        &LadderKernel::ALL
            .iter()
            .flat_map(|&kernel| variants(Ladder::new(kernel)))
            .collect::<Vec<_>>(),
    )
}

/// Padding that wins, ties that do not give the first index, and NaNs that are skipped.
fn tree(check: &mut Check) -> Outcome {
    for (turn, &len) in LENGTHS[1..].iter().chain(&[300_000]).enumerate() {
        let (x, a) = check.drawn(&[len], |random| {
            if turn % 3 == 0 { f32::hostile(random) } else { -1.0 - random.below(50) as f32 }
        })?;
        check.same(
            "argmax",
            a.argmax_with(ArgAlgorithm::Tree)?,
            &[arg_extreme(&x, Greater) as u64],
        )?;
        check.same(
            "argmin",
            a.argmin_with(ArgAlgorithm::Tree)?,
            &[arg_extreme(&x, Less) as u64],
        )?;
    }
    Ok(())
}

/// An index that a float cannot hold, in input of more than 65,536 blocks.
fn tree_far_index(check: &mut Check) -> Outcome {
    let len = (1 << 25) + 1000;
    let mut a = check.device.zeros::<u8>([len])?;
    a.assign(s![len - 3], 1)?;
    match a.argmax_with(ArgAlgorithm::Tree) {
        Err(isobit::Error::TooLarge { limit, .. }) => {
            assert_eq!(limit, check.device.info().max_array_bytes)
        }
        got => assert_eq!(got?.item()?, len as u64 - 3),
    }
    Ok(())
}

/// Lengths other than 512, integers sorted as float bits, instability and NaNs.
fn heap(check: &mut Check) -> Outcome {
    for block in [
        [1, 0, 1],
        [1, 1, 1],
        [1, 2, 1],
        [1, 511, 1],
        [1, 512, 1],
        [1, 513, 1],
        [1, 1537, 1],
        [1, 30_001, 1],
        [3, 2500, 2],
    ] {
        let x = check.random.vec(block.iter().product(), f32::hostile);
        all_three(check, &x, block, false, SortAlgorithm::Heap)?;
    }
    let x = check.random.vec(3000, i32::hostile);
    all_three(check, &x, [1, 3000, 1], true, SortAlgorithm::Heap)
}

/// Bytes that go untested, offsets taken for texels, and hits that race for one slot.
fn texture(check: &mut Check) -> Outcome {
    for (text, pattern) in searches(&mut check.random) {
        let (a, expected) = (check.device.array(&text)?, offsets(&text, &pattern));
        for run in [4, 100, 4096] {
            check.same(
                format!("runs of {run} in {}", text.len()),
                a.find_with(&pattern, FindAlgorithm::Texture { run })?,
                &expected,
            )?;
        }
    }
    Ok(())
}
