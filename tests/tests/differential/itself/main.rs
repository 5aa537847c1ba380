//! Tests of the differential test itself.

mod coverage;
mod faulty;

use std::thread;

use isobit::{Device, Error, OutOfRange};
use isobit_parity::{Chain, Failure, run_chain};

use faulty::{faulty, right};

/// The seeds of the smallest scale.
fn small_seeds(count: usize) -> impl Iterator<Item = u64> {
    (0..).filter(|seed| seed % 10 < 5).take(count)
}

/// The number and the name of each step of a chain, and whether it gave a result.
fn steps(chain: &Chain) -> impl Iterator<Item = (usize, &str, bool)> {
    chain.history.lines().filter_map(|line| {
        let (number, rest) = line.trim_start().split_once(". ")?;
        let (name, answer) = rest.split_once(" -> ")?;
        Some((number.parse().ok()?, name, !answer.starts_with("the error")))
    })
}

fn first_failure(device: &Device) -> Option<(u64, Failure)> {
    small_seeds(200).find_map(|seed| Some((seed, run_chain(device, seed).err()?)))
}

#[test]
fn one_wrong_bit_is_found_and_its_seed_replays_it() {
    let give_nans_a_payload = |bytes: &mut [u8]| {
        let nan = 0x7FC0_0000u32.to_le_bytes();
        if let Some(word) = bytes.as_chunks_mut().0.iter_mut().find(|word| **word == nan) {
            word[0] = 1;
        }
        Ok(())
    };
    let (seed, failure) = first_failure(&faulty(give_nans_a_payload)).unwrap();
    let report = failure.to_string();
    assert!(report.starts_with("matmul/"), "{report}");
    assert!(report.contains(&format!("Seed {seed} on faulty:\n   0. ")), "{report}");
    assert!(report.contains("in 1 of the elements") && report.contains("7fc00001"), "{report}");
    assert_eq!(run_chain(&faulty(give_nans_a_payload), seed).unwrap_err(), failure);
}

#[test]
fn an_error_or_a_panic_of_one_device_is_a_difference() {
    let refusing = faulty(|_| Err(Error::InvalidArgument("planted".into())));
    let report = first_failure(&refusing).unwrap().1.to_string();
    assert!(report.contains("It gives the error \"planted\""), "{report}");
    let report = first_failure(&faulty(|_| panic!("planted"))).unwrap().1.to_string();
    assert!(report.contains("It gives the panic \"planted\""), "{report}");
}

#[test]
fn a_size_limit_ends_a_chain_and_is_reported() {
    let small = faulty(|bytes| Error::limit("the product", bytes.len(), 0, "use another device"));
    let chains = small_seeds(200).map(|seed| run_chain(&small, seed).unwrap());
    for chain in chains.filter(|chain| chain.limit.is_some()) {
        let (number, name, _) = steps(&chain).last().unwrap();
        assert_eq!(number, chain.steps);
        if name.starts_with("matmul/") {
            return;
        }
        // The solvers multiply too.
        assert!(name.starts_with("solve/"), "{name}");
    }
    panic!("no product met the limit");
}

#[test]
fn a_chain_leaves_no_deferred_error() {
    let device = right();
    for seed in small_seeds(100) {
        run_chain(&device, seed).unwrap();
        assert_eq!(device.synchronize(), Ok(()), "seed {seed}");
    }
}

#[test]
fn a_chain_takes_no_deferred_error_of_another_thread() {
    let device = right();
    let (values, indices) = (device.array(&[1u8]).unwrap(), device.array(&[7]).unwrap());
    let taken = values.take_with(&indices, OutOfRange::Defer).unwrap();
    let synchronizes =
        |seed| run_chain(&device, seed).unwrap().history.contains("host/synchronize");
    thread::scope(|scope| {
        scope.spawn(|| assert!(small_seeds(1000).any(synchronizes)));
    });
    assert_eq!(taken.to_vec(), Err(Error::IndexOutOfRange { index: 7, len: 1 }));
}
