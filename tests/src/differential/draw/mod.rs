//! Random arguments. They depend on the seed and on earlier results, and never on the device.

mod axes;
mod closures;
mod indices;
mod layouts;
mod matrices;
mod operands;
mod options;
mod shapes;
mod values;

use std::fmt::Debug;

use isobit::{DType, Device};

pub use options::for_reading;
pub use shapes::{length_along, taken_shape};
pub use values::scalar;

use super::value::Drawn;
use crate::data::Random;

/// How many results are kept for later steps.
const KEPT: usize = 6;
/// One argument in this many is made invalid on purpose.
const INVALID: usize = 30;

/// How large the arrays of a chain may be.
#[derive(Clone, Copy)]
pub struct Scale {
    /// The most elements in an operand.
    pub elements: usize,
    /// The largest order of a square matrix. Its cube bounds the work of a product.
    pub order: usize,
}

impl Scale {
    fn of(seed: u64) -> Self {
        match seed % 10 {
            0..=4 => Self { elements: 5_000, order: 70 },
            5..=7 => Self { elements: 140_000, order: 200 },
            _ => Self { elements: 4_300_000, order: 1_100 },
        }
    }
}

/// The state of a chain on one device.
pub struct Draw {
    pub device: Device,
    pub scale: Scale,
    random: Random,
    /// Makes the choices that select a kernel. It starts afresh in each round of an operation.
    plan: Random,
    plan_seed: u64,
    /// The type of the latest result before this operation, if no type of it is drawn yet.
    favourite: Option<DType>,
    /// What `favourite` is at the start of each round.
    inherited: Option<DType>,
    /// Results of earlier steps, the latest first.
    kept: Vec<Drawn>,
    /// The arguments of the current step.
    notes: Vec<String>,
}

impl Draw {
    pub fn new(device: &Device, seed: u64) -> Self {
        Self {
            device: device.clone(),
            scale: Scale::of(seed),
            random: Random(seed),
            plan: Random(0),
            plan_seed: 0,
            favourite: None,
            inherited: None,
            kept: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// Steps that follow each other with one `plan_seed` draw the same types and closure.
    pub fn begin_step(&mut self, plan_seed: u64) {
        if plan_seed != self.plan_seed {
            self.plan_seed = plan_seed;
            self.inherited = self.kept.first().map(|latest| latest.dtype());
        }
        self.plan = Random(plan_seed);
        self.favourite = self.inherited;
        self.notes.clear();
    }

    /// Offers a result to later steps.
    pub fn keep(&mut self, result: Drawn) {
        if shapes::extent(result.shape()) <= self.scale.elements {
            self.kept.insert(0, result);
            self.kept.truncate(KEPT);
        }
    }

    pub fn kept(&self) -> &[Drawn] {
        &self.kept
    }

    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    fn invalid(&mut self) -> bool {
        self.random.one_in(INVALID)
    }

    /// Half of the time it is the type of the latest result, so that the result can be used. `f32`
    /// has the most code of its own in a backend, and so a larger share of the rest.
    pub fn dtype(&mut self, choices: &[DType]) -> DType {
        let favourite = self.favourite.take().filter(|dtype| choices.contains(dtype));
        match favourite {
            Some(dtype) if self.plan.one_in(2) => dtype,
            _ if choices.contains(&DType::F32) && self.plan.one_in(5) => DType::F32,
            _ => self.plan.pick(choices),
        }
    }

    /// Records an argument, for the report of a failure.
    pub fn note(&mut self, name: &str, value: &dyn Debug) {
        self.notes.push(format!("{name} = {value:?}"));
    }
}

impl Random {
    pub(super) fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    /// The bits of `len` elements. It is compiled once, whereas `vec` is compiled for each closure.
    fn elements(&mut self, len: usize, draw: &dyn Fn(&mut Self) -> u64) -> Vec<u64> {
        self.vec(len, draw)
    }

    fn shuffle<T>(&mut self, values: &mut [T]) {
        for last in (1..values.len()).rev() {
            values.swap(last, self.below(last + 1));
        }
    }

    /// A place below `len`. It is often the first or the last, which kernels treat apart.
    fn place(&mut self, len: usize) -> usize {
        let anywhere = self.below(len);
        self.pick(&[0, len - 1, anywhere, anywhere])
    }
}
