//! A traced function of one element of each input.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::{Arc, OnceLock};

use rustc_hash::FxBuildHasher;

use super::{Derived, Node, Step, Typed};
use crate::{Size, Width};

/// A program's steps on words, and those of them that give its result.
#[derive(Clone, Debug)]
pub(crate) struct Words {
    pub nodes: Vec<Node>,
    pub results: Vec<u32>,
}

/// A function of one element of each input. It is the key under which a backend caches a kernel.
#[derive(Clone, Debug)]
pub struct Program {
    fingerprint: u64,
    inputs: Vec<Option<Width>>,
    /// The inputs that are stored in two bytes, in ascending order. Their width is that of a word.
    halves: Vec<usize>,
    tables: Vec<Width>,
    steps: Vec<Step>,
    result_steps: Vec<u32>,
    params: usize,
    /// The lowering, once it has been asked for.
    pub(crate) words: OnceLock<Words>,
    pub(crate) derived: Derived,
}

impl Program {
    pub(crate) fn new(
        inputs: Vec<Option<Width>>,
        tables: Vec<Width>,
        steps: Vec<Step>,
        result_steps: Vec<u32>,
        params: usize,
    ) -> Self {
        let fingerprint = FxBuildHasher.hash_one((&inputs, &tables, &steps, &result_steps, params));
        let (halves, words, derived) = (Vec::new(), OnceLock::new(), Derived::default());
        Self { fingerprint, inputs, halves, tables, steps, result_steps, params, words, derived }
    }

    /// This with those of its inputs stored in two bytes for which `is_half` holds.
    #[doc(hidden)]
    pub fn with_halves(self: Arc<Self>, is_half: impl Fn(usize) -> bool) -> Arc<Self> {
        let halves: Vec<usize> = (0..self.inputs.len()).filter(|&input| is_half(input)).collect();
        if halves.iter().eq(&self.halves) {
            self
        } else {
            Arc::new(Self { halves, derived: Derived::default(), ..Arc::unwrap_or_clone(self) })
        }
    }

    /// Whether an input is stored in two bytes. Only a backend that [has halves](crate::Backend::has_halves) sees one.
    #[doc(hidden)]
    pub fn is_half(&self, input: usize) -> bool {
        self.halves.binary_search(&input).is_ok()
    }

    /// How each input is stored, or `None` for a position.
    #[doc(hidden)]
    pub fn input_sizes(&self) -> impl Iterator<Item = Option<Size>> {
        let size = |(input, width): (usize, &Option<Width>)| {
            width.map(|width| if self.is_half(input) { Size::Half } else { width.into() })
        };
        self.inputs.iter().enumerate().map(size)
    }

    /// The width of each input. `None` is an input with no buffer: its value is its own position,
    /// as two words.
    pub fn inputs(&self) -> &[Option<Width>] {
        &self.inputs
    }

    /// The width of each table.
    pub fn tables(&self) -> &[Width] {
        &self.tables
    }

    /// How many parameters a run supplies.
    pub fn params(&self) -> usize {
        self.params
    }

    /// Whether the result is the first input, unchanged.
    pub fn is_copy(&self) -> bool {
        let copies = |(word, &step): (u32, &u32)| {
            self.steps[step as usize] == Step::Word(Node::Input { input: 0, word })
        };
        matches!(self.inputs[..], [Some(width)] if width.words() == self.result_words())
            && self.halves.is_empty()
            && (0..).zip(&self.result_steps).all(copies)
    }

    /// Whether it reads one input and nothing else, as [`Program::apply`] needs.
    pub fn is_function(&self) -> bool {
        self.inputs.len() == 1 && self.tables.is_empty() && self.params == 0
    }

    /// The steps as they were traced, each after those that it reads.
    #[doc(hidden)]
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// The [`steps`](Self::steps) that give the words of the result, the lowest first.
    #[doc(hidden)]
    pub fn result_steps(&self) -> &[u32] {
        &self.result_steps
    }

    /// The number of words in the result.
    #[doc(hidden)]
    pub fn result_words(&self) -> usize {
        self.result_steps.len()
    }

    /// The sum of `cost` over the steps that an element runs, in every round of each loop.
    #[doc(hidden)]
    pub fn total(&self, cost: impl Fn(&Step) -> usize) -> usize {
        let (mut total, mut repeats) = (0, 1);
        for step in &self.steps {
            if let Step::Loop(rounds) = *step {
                repeats *= rounds as usize;
            }
            total += repeats * cost(step);
            if let Step::End(head) = *step {
                repeats /= self.rounds(head) as usize;
            }
        }
        total
    }

    /// The rounds of the loop that starts at step `head`.
    #[doc(hidden)]
    pub fn rounds(&self, head: u32) -> u32 {
        if let Step::Loop(rounds) = self.steps[head as usize] { rounds } else { 1 }
    }

    /// For each step, the last step that needs it. A step that is read in a later loop is needed
    /// until that loop's end, and a result has `usize::MAX`.
    #[doc(hidden)]
    pub fn last_reads(&self) -> Vec<usize> {
        let mut last_reads = vec![0; self.steps.len()];
        // The first and last step of each loop around the step in hand, the outermost first.
        let mut loops: Vec<(u32, usize)> = Vec::new();
        for (index, step) in self.steps.iter().enumerate().rev() {
            match *step {
                Step::End(head) => loops.push((head, index)),
                Step::Loop(_) => drop(loops.pop()),
                _ => {}
            }
            for &argument in step.arguments() {
                let entered = loops.iter().find(|&&(head, _)| argument <= head);
                let last = &mut last_reads[argument as usize];
                *last = entered.map_or(index, |&(_, end)| end).max(*last);
            }
        }
        for &result in &self.result_steps {
            last_reads[result as usize] = usize::MAX;
        }
        last_reads
    }

    /// For each step, whether it can differ between two elements of a row. Where one step of a loop
    /// can, all of that loop and its variables count as such.
    #[doc(hidden)]
    pub fn varying(&self) -> Vec<bool> {
        let mut varying: Vec<bool> = Vec::with_capacity(self.steps.len());
        // The first step of the outermost loop in hand, which is a variable, and the loops open.
        let (mut first, mut depth) = (None, 0);
        for (index, step) in self.steps.iter().enumerate() {
            varying.push(match step {
                Step::Word(Node::Input { .. }) => true,
                Step::Fold { .. } => false,
                _ => step.arguments().iter().any(|&argument| varying[argument as usize]),
            });
            match step {
                Step::Variable(_) => first = first.or(Some(index)),
                Step::Loop(_) => depth += 1,
                Step::End(_) => depth -= 1,
                _ => {}
            }
            if let Some(first) = first.take_if(|_| depth == 0 && matches!(step, Step::End(_))) {
                let any = varying[first..].contains(&true);
                varying[first..].fill(any);
            }
        }
        varying
    }

    /// The value of a step that only joins constants and parameters, such as a fold's divisor.
    #[doc(hidden)]
    pub fn scalar(&self, step: u32, params: &[u32]) -> u64 {
        match self.steps[step as usize] {
            Step::Constant(value) => value,
            Step::Word(Node::Const(value)) => value.into(),
            Step::Word(Node::Param(index)) => params[index as usize].into(),
            Step::Typed(Typed::Join, [low, high, _]) => {
                self.scalar(high, params) << 32 | self.scalar(low, params)
            }
            other => unreachable!("{other:?} is no scalar"),
        }
    }
}

// Lists of integers that are usually empty are compared as iterators. For slices, `==` calls `memcmp`, which
// with AVX-512 is very slow on the dangling address of an empty one.
impl PartialEq for Program {
    fn eq(&self, other: &Self) -> bool {
        self.fingerprint == other.fingerprint
            && self.inputs == other.inputs
            && self.halves.iter().eq(&other.halves)
            && self.tables == other.tables
            && self.steps == other.steps
            && self.result_steps == other.result_steps
            && self.params == other.params
    }
}

impl Eq for Program {}

impl Hash for Program {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.fingerprint.hash(state);
    }
}
