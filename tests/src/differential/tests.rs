//! Tests of the differential test itself.

use std::collections::BTreeSet;

use isobit::backend::job::{
    Factor, Find, Matmul, Positions, Reduce, Scan, Scatter, Sort, Sorted, Substitute,
};
use isobit::backend::{Backend, Buffer, Checked, Source, Width};
use isobit::{Device, DeviceInfo, DeviceKind, Error, Result};

use super::answer::Answer;
use super::draw::Draw;
use super::table::{FAMILIES, FUNCTIONS_IN_CLOSURES, OPERATORS_IN_CLOSURES};
use super::{run_chain, schedule};
use crate::Failure;

/// The seeds of the smallest scale.
fn small_seeds(count: usize) -> impl Iterator<Item = u64> {
    (0..).filter(|seed| seed % 10 < 5).take(count)
}

#[test]
fn every_entry_is_reached_and_gives_a_result() {
    let mut unreached = BTreeSet::new();
    for family in FAMILIES {
        for operation in family.operations.iter().copied().flatten() {
            assert!(unreached.insert(format!("{}/{}", family.name, operation.name)));
        }
    }
    let in_closures = FUNCTIONS_IN_CLOSURES.iter().chain(OPERATORS_IN_CLOSURES).copied().flatten();
    let mut untraced: Vec<String> = in_closures.map(|form| format!(" = {}(", form.name)).collect();

    for seed in small_seeds(5000) {
        let mut draw = Draw::new(&Device::cpu(), seed);
        for step in schedule(seed) {
            match step.run(&mut draw) {
                Answer::Results(_) => {
                    unreached.remove(&step.name());
                    let notes = draw.notes().join("\n");
                    untraced.retain(|call| !notes.contains(call));
                }
                Answer::Error(_) => {}
                Answer::Panic(message) => panic!("seed {seed}, {}: {message}", step.name()),
            }
        }
        if unreached.is_empty() && untraced.is_empty() {
            return;
        }
    }
    panic!("no chain gave a result from {unreached:?} or {untraced:?}");
}

#[test]
fn each_family_gives_mostly_results_and_some_errors() {
    let mut answers = Vec::new();
    for seed in small_seeds(600) {
        let mut draw = Draw::new(&Device::cpu(), seed);
        for step in schedule(seed) {
            answers.push((step.family, matches!(step.run(&mut draw), Answer::Error(_))));
        }
    }
    for family in FAMILIES {
        let of_family = || answers.iter().filter(|(name, _)| *name == family.name);
        let steps = of_family().count();
        let errors = of_family().filter(|(_, refused)| *refused).count();
        assert!(errors > 0 && 3 * errors < steps, "{}: {errors} errors in {steps}", family.name);
    }
}

/// The CPU backend, but that `spoil` sees the bytes of each matrix product.
struct Faulty {
    info: DeviceInfo,
    cpu: Device,
    spoil: fn(&mut [u8]) -> Result<()>,
}

fn faulty(spoil: fn(&mut [u8]) -> Result<()>) -> Device {
    let info = DeviceInfo::new("faulty", "a CPU with a planted fault", DeviceKind::Cpu);
    Device::from_backend(Faulty { info, cpu: Device::cpu(), spoil })
}

macro_rules! as_on_the_cpu {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        fn $name(&self, $($argument: $type),*) -> Result<$result> {
            self.cpu.backend().$name($($argument),*)
        }
    )*};
}

impl Backend for Faulty {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn matmul(&self, job: &Checked<Matmul<'_>>) -> Result<Buffer> {
        let product = self.cpu.backend().matmul(job)?;
        let mut bytes = vec![0; product.bytes()];
        self.download(&product, 0, &mut bytes)?;
        (self.spoil)(&mut bytes)?;
        self.upload(&bytes)
    }

    as_on_the_cpu! {
        alloc(bytes: usize) -> Buffer;
        upload(data: &[u8]) -> Buffer;
        download(buffer: &Buffer, offset: usize, out: &mut [u8]) -> ();
        synchronize() -> ();
        map(source: &Source<'_>, width: Width) -> Buffer;
        scatter(job: &Checked<Scatter<'_>>, target: &mut Buffer) -> ();
        reduce(job: &Checked<Reduce<'_>>) -> Buffer;
        scan(job: &Checked<Scan<'_>>) -> Buffer;
        sort(job: &Checked<Sort<'_>>) -> Sorted;
        mark(source: &Source<'_>) -> Buffer;
        find(job: &Checked<Find<'_>>) -> Buffer;
        positions(job: &Checked<Positions<'_>>) -> Buffer;
        factor(job: &Checked<Factor>, matrix: &mut Buffer) -> Buffer;
        substitute(job: &Checked<Substitute<'_>>, sides: &mut Buffer) -> ();
    }
}

fn first_failure(device: &Device) -> Option<(u64, Failure)> {
    small_seeds(200).find_map(|seed| Some((seed, run_chain(device, seed).err()?)))
}

#[test]
fn a_right_backend_passes() {
    assert_eq!(first_failure(&faulty(|_| Ok(()))), None);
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
    let mut chains = small_seeds(200).map(|seed| (seed, run_chain(&small, seed).unwrap()));
    let (seed, chain) = chains.find(|(_, chain)| chain.limit.is_some()).unwrap();
    assert_eq!(schedule(seed)[chain.steps].family, "matmul");
}
