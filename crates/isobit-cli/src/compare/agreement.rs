//! The table of results, and the verdict on it.

use isobit::{AnyArray, Device};

use crate::report::{Failure, Result, table};
use crate::text;

/// What one device gave.
pub struct Outcome {
    /// The only element, or the end of the digest.
    shown: String,
    digest: u128,
    /// The cells of the table's further columns.
    measures: Vec<String>,
}

impl Outcome {
    pub fn new(result: &AnyArray, measures: Vec<String>) -> Result<Self> {
        let values = text::values(result)?;
        let digest = xxhash_rust::xxh3::xxh3_128(values.bytes());
        let shown = if result.len() == 1 {
            values.cell(0)
        } else {
            format!("digest {:016x}", digest as u64)
        };
        Ok(Self { shown, digest, measures })
    }
}

pub struct Agreement<'a> {
    devices: &'a [Device],
    rows: Vec<Vec<String>>,
    differs: bool,
    /// The last failure of a device to give a result.
    missed: Option<Failure>,
}

impl<'a> Agreement<'a> {
    /// `measures` names the columns between the result and the verdict.
    pub fn new(devices: &'a [Device], measures: &[&str]) -> Self {
        let header = [&["operation", "device", "result"], measures, &["agrees"]].concat();
        let header = header.into_iter().map(String::from).collect();
        Self { devices, rows: vec![header], differs: false, missed: None }
    }

    /// Adds the outcome of one operation on each device.
    pub fn add(&mut self, name: &str, outcomes: Vec<Result<Outcome>>) {
        // The CPU is last, and the others are compared with it.
        let reference = outcomes.iter().flatten().last().map(|outcome| outcome.digest);
        for (device, outcome) in self.devices.iter().zip(outcomes) {
            let mut row = vec![name.into(), device.to_string()];
            match outcome {
                Ok(Outcome { shown, digest, measures }) => {
                    let agrees = Some(digest) == reference;
                    self.differs |= !agrees;
                    let verdict = match (self.devices.len(), agrees) {
                        (1, _) => "-",
                        (_, true) => "yes",
                        (_, false) => "NO",
                    };
                    row.push(shown);
                    row.extend(measures);
                    row.push(verdict.into());
                }
                Err(failure) => {
                    row.push(format!("not run: {}", failure.message));
                    self.missed = Some(failure);
                }
            }
            self.rows.push(row);
        }
    }

    /// Prints the table, and fails unless every device gave the same bits.
    pub fn report(self) -> Result<()> {
        table(&self.rows)?;
        if self.differs {
            return Err(Failure::disagreement(
                "the devices disagree: please run `isobit check` and report it",
            ));
        }
        if let Some(failure) = self.missed {
            return Err(failure);
        }
        match self.devices.len() {
            1 => say!("\nOnly the CPU ran, so there is nothing to compare it with."),
            count => say!("\nAll {count} devices agree, bit for bit."),
        }
        Ok(())
    }
}

#[test]
fn one_bit_of_difference_exits_with_1() {
    let devices = [Device::cpu(), Device::cpu()];
    let outcome = |value: f32| Outcome::new(devices[0].full([2], value)?.as_any(), Vec::new());
    let verdict = |first, second| {
        let mut agreement = Agreement::new(&devices, &[]);
        agreement.add("copy", vec![outcome(first), outcome(second)]);
        agreement.report()
    };
    assert!(verdict(0.0, 0.0).is_ok());
    assert_eq!(verdict(0.0, -0.0).unwrap_err().status, 1);
}
