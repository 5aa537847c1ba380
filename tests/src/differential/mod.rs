//! The differential test: random chains of operations, on a device and on the CPU.
//!
//! `table` lists the operations, `draw` makes their arguments, and `trace` their closures. Each
//! device has a [`Draw`] of its own, and both start from the seed. So they draw the same arguments
//! while results agree.

#[macro_use]
mod types;

mod answer;
mod draw;
mod table;
mod trace;
mod value;

use std::panic::{AssertUnwindSafe, catch_unwind};

use isobit::{AnyArray, DType, Device, Error, Result};

use crate::data::Random;
use crate::{Failure, panic_message};
use answer::{Answer, Download, Output};
use draw::Draw;
use table::Operation;
use value::Drawn;

/// The operations in a chain.
const OPERATIONS: usize = 6;
/// How often each runs, with the same types and closure and other arguments. A GPU takes far longer
/// to compile a kernel than to run it again.
const ROUNDS: usize = 4;

/// A chain of the differential test in which no step differed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Chain {
    /// The number of steps that were compared.
    pub steps: usize,
    /// The size or memory limit of the device that ended the chain early, if one did.
    pub limit: Option<Error>,
    /// The steps and their arguments, for the tests of this test. Its form may change.
    #[doc(hidden)]
    pub history: String,
}

impl Chain {
    /// The names that a history can give to steps, and to the operations inside closures.
    #[doc(hidden)]
    pub fn names() -> (Vec<String>, Vec<String>) {
        let mut steps = Vec::new();
        for family in table::FAMILIES {
            for operation in family.operations {
                steps.push(format!("{}/{}", family.name, operation.name));
            }
        }
        let mut in_closures = Vec::new();
        for table in table::IN_CLOSURES {
            for operation in table {
                in_closures.push(operation.name.into());
            }
        }
        (steps, in_closures)
    }
}

/// Runs the random chain of operations that `seed` stands for on `device` and on the CPU, and
/// compares each step bit for bit and error for error.
///
/// Within a release, a seed means the same chain on every machine and device. Its last decimal
/// digit sets the size of the arrays: up to about 5,000 elements for 0 to 4, 140,000 for 5 to 7,
/// and four million for 8 and 9, which are meant for a real GPU.
///
/// The first line of a failure names the operation. The others give the seed, the steps that led to
/// it, and the first element that differs.
///
/// ```
/// let chain = isobit_parity::run_chain(&isobit::Device::cpu(), 1)?;
/// assert!(chain.steps > 0);
/// # Ok::<(), isobit_parity::Failure>(())
/// ```
pub fn run_chain(device: &Device, seed: u64) -> Result<Chain, Failure> {
    let mut reference = Draw::new(&Device::cpu(), seed);
    let mut tested = Draw::new(device, seed);
    let mut history = String::new();
    let steps = schedule(seed);
    for step in &steps {
        let expected = step.run(&mut reference);
        let got = step.run(&mut tested);
        history += &step.describe(&reference, &expected);
        let Some(difference) = got.difference(&expected) else { continue };
        if let Some(limit) = got.limit().or(expected.limit()) {
            return Ok(Chain { steps: step.number, limit: Some(limit.clone()), history });
        }
        return Err(Failure(format!(
            "{} differs from the CPU\nSeed {seed} on {device}:\n{history}{difference}",
            step.name()
        )));
    }
    Ok(Chain { steps: steps.len(), limit: None, history })
}

/// One call of an operation.
struct Step {
    number: usize,
    family: &'static str,
    operation: &'static Operation,
    /// Seeds the choices that all rounds of the operation share.
    plan: u64,
}

/// The steps of a chain. The last reads the kept results again, which no step may have changed.
fn schedule(seed: u64) -> Vec<Step> {
    // The complement keeps these choices apart from those of `Draw`.
    let mut random = Random(!seed);
    let mut steps = Vec::new();
    for _ in 0..OPERATIONS {
        let family = table::pick_family(&mut random);
        let operation = table::pick(family.operations, &mut random);
        let plan = random.bits();
        for _ in 0..ROUNDS {
            steps.push(Step { number: steps.len(), family: family.name, operation, plan });
        }
    }
    steps.push(Step { number: steps.len(), family: "end", operation: &table::REREAD, plan: 0 });
    steps
}

/// Gives this thread's deferred error, which then cannot reach a later step or another test.
fn take_deferred_error(device: &Device) -> Result<()> {
    AnyArray::from_bytes(device, &[], DType::U8)?.to_bytes().map(drop)
}

impl Step {
    fn name(&self) -> String {
        format!("{}/{}", self.family, self.operation.name)
    }

    /// Calls the operation, downloads its results, and keeps them for later steps.
    fn run(&self, draw: &mut Draw) -> Answer {
        draw.begin_step(self.plan);
        let call = || {
            let outputs = (self.operation.run)(draw)?;
            let downloads = outputs.iter().map(Download::of).collect::<Result<_, _>>()?;
            for output in outputs {
                if let Output::Array(array) = output {
                    draw.keep(Drawn::new(array, format!("from step {}", self.number)));
                }
            }
            Ok(downloads)
        };
        let outcome = catch_unwind(AssertUnwindSafe(call));
        // A download has reported any deferred error, unless the step failed before it came to one.
        if !matches!(outcome, Ok(Ok(_))) {
            let _ = catch_unwind(AssertUnwindSafe(|| take_deferred_error(&draw.device)));
        }
        match outcome {
            Ok(Ok(downloads)) => Answer::Results(downloads),
            Ok(Err(error)) => Answer::Error(error),
            Err(panic) => Answer::Panic(panic_message(&*panic).into()),
        }
    }

    /// The step that `draw` has just run, with a line for each argument.
    fn describe(&self, draw: &Draw, answer: &Answer) -> String {
        let mut text = format!("{:>4}. {} -> {}\n", self.number, self.name(), answer.summary());
        for note in draw.notes() {
            text += &format!("        {note}\n");
        }
        text
    }
}
