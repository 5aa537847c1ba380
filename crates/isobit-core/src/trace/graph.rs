//! The steps that have been recorded so far. They belong to the thread, so that a word is `Copy`.

use std::any::Any;
use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicU64, Ordering};

use rustc_hash::FxHashMap;

use super::known::Known;
use crate::ir::Step;
use crate::{Error, Node, Width};

/// A 32-bit value in a program that is being traced. Comparisons give 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word {
    /// A value known now.
    Const(u32),
    /// The value of a recorded step.
    Step {
        /// The graph that holds the step.
        graph: u64,
        /// Its place there.
        index: u32,
    },
}

/// Where a parameter was first recorded: a graph's id, and its number there. A program that is
/// replayed twice into one graph shares its parameters by this, and so its steps.
pub type Origin = (u64, u32);

#[derive(Default)]
pub struct Graph {
    pub id: u64,
    pub steps: Vec<Step>,
    /// The steps that can be shared, and for each step whether it lies in a loop that has ended.
    known: Known,
    out_of_scope: Vec<bool>,
    pub params: Vec<u32>,
    pub origins: Vec<Origin>,
    replayed_params: FxHashMap<Origin, u32>,
    pub tables: Vec<Width>,
    /// What the tracer's caller knows each table by that the closure added.
    pub captured: Vec<Box<dyn Any>>,
    /// The length of a row, in a row closure.
    pub row_len: Option<usize>,
    /// For each open loop, how often its body runs for one element.
    pub repeats: Vec<usize>,
    /// The steps that an element runs. Past `limit`, steps are only counted.
    pub length: usize,
    pub limit: usize,
    /// The first thing that went wrong.
    pub failure: Option<Error>,
}

thread_local! {
    /// The innermost open graph. It is `None` when the thread ends, so it needs no destructor, and
    /// without one it can still be used in the destructors of other thread-locals.
    static OPEN: RefCell<ManuallyDrop<Option<Graph>>> = const { RefCell::new(ManuallyDrop::new(None)) };
}

/// What a step counts toward a closure's limit. A typed step counts the fewest steps on words that
/// it can be lowered to, so that no lowering is far longer than the limit.
fn weight(step: &Step) -> usize {
    match step {
        Step::Typed(op, _) => op.word_steps().div_ceil(4),
        Step::Constant(_) | Step::Read(_) | Step::End(_) => 0,
        _ => 1,
    }
}

impl Graph {
    pub fn new(tables: Vec<Width>, limit: usize) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        // Most closures are short, and growing these step by step would cost more than recording them.
        const USUAL_STEPS: usize = 60;
        Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            steps: Vec::with_capacity(USUAL_STEPS),
            known: Known::new(),
            out_of_scope: Vec::with_capacity(USUAL_STEPS),
            tables,
            limit,
            ..Self::default()
        }
    }

    /// Runs `body` with this as the thread's open graph.
    pub fn while_open<R>(self, body: impl FnOnce() -> R) -> (Self, R) {
        /// The graph that was open before. It is opened again even if `body` panics.
        struct Outer(Option<Graph>);

        impl Drop for Outer {
            fn drop(&mut self) {
                let abandoned =
                    OPEN.with_borrow_mut(|open| std::mem::replace(&mut **open, self.0.take()));
                drop(abandoned);
            }
        }

        let _outer = Outer(OPEN.with_borrow_mut(|open| open.replace(self)));
        let result = body();
        (OPEN.with_borrow_mut(|open| open.take()).unwrap_or_default(), result)
    }

    pub fn fail(&mut self, rule: &str) {
        self.failure.get_or_insert_with(|| Error::InvalidArgument(rule.into()));
    }

    fn count(&mut self, weight: usize) {
        let repeats = self.repeats.last().copied().unwrap_or(1);
        self.length = self.length.saturating_add(weight.saturating_mul(repeats));
    }

    /// The index of `step`, which is added unless an equal one can stand for it.
    #[inline(always)]
    pub fn push(&mut self, step: Step) -> u32 {
        let index = self.steps.len() as u32;
        if !matches!(step, Step::Variable(_) | Step::Read(_) | Step::Loop(_))
            && let Some(shared) = self.known.find_or_add(&step, &self.steps, &self.out_of_scope)
        {
            return shared;
        }
        self.count(weight(&step));
        self.steps.push(step);
        self.out_of_scope.push(false);
        index
    }

    /// The step that gives `word`.
    pub fn index(&mut self, word: Word) -> u32 {
        match word {
            Word::Const(value) => return self.push(Step::Word(Node::Const(value))),
            Word::Step { graph, .. } if graph != self.id => {
                self.fail("an `Expr` can be used only inside the closure that made it");
            }
            Word::Step { index, .. } if self.out_of_scope[index as usize] => {
                self.fail("an `Expr` can leave the body of `iterate` only as its state");
            }
            Word::Step { index, .. } => return index,
        }
        self.push(Step::Word(Node::Const(0)))
    }

    /// A parameter: a new one, or the one from `origin`.
    pub fn param(&mut self, value: u32, origin: Option<Origin>) -> Step {
        let next = self.params.len() as u32;
        let number =
            origin.map_or(next, |origin| *self.replayed_params.entry(origin).or_insert(next));
        if number == next {
            self.params.push(value);
            self.origins.push(origin.unwrap_or((self.id, next)));
        }
        Step::Word(Node::Param(number))
    }

    /// Puts the steps from `first` on out of reach of later ones.
    pub fn end_scope(&mut self, first: u32) {
        self.out_of_scope[first as usize..].fill(true);
    }
}

/// Runs `body` on the innermost open graph, if there is one.
pub fn with_open<R>(body: impl FnOnce(&mut Graph) -> R) -> Option<R> {
    OPEN.with_borrow_mut(|open| open.as_mut().map(body))
}

/// Adds the step that `locate` finds or makes to the innermost open graph. With none open, it gives
/// a word that no graph accepts.
pub fn record_index(locate: impl FnOnce(&mut Graph) -> u32) -> Word {
    let recorded = with_open(|graph| {
        if graph.length > graph.limit {
            graph.count(1);
            return Word::Step { graph: graph.id, index: 0 };
        }
        Word::Step { graph: graph.id, index: locate(graph) }
    });
    recorded.unwrap_or(Word::Step { graph: 0, index: 0 })
}

/// As [`record_index`], for a step that is spelled out.
pub fn record(step: impl FnOnce(&mut Graph) -> Step) -> Word {
    record_index(|graph| {
        let step = step(graph);
        graph.push(step)
    })
}
