//! Recording the steps that are more than an operation on words.

use std::any::Any;

use super::graph::{Graph, Word, record, record_index, with_open};
use super::wide::Wide;
use crate::ir::{Fold, Step, Typed};
use crate::{Error, Node, Width, float_mode};

/// The step that gives `value`: its low word, or the pair.
fn index_of(graph: &mut Graph, value: Wide, width: Width) -> u32 {
    if width != Width::Pair {
        return graph.index(value.low);
    }
    if let Some(bits) = value.constant() {
        return graph.push(Step::Constant(bits));
    }
    let [low, high] = [value.low, value.high].map(|word| graph.index(word));
    match [low, high].map(|index| graph.steps[index as usize]) {
        [Step::Typed(Typed::Low, [pair, ..]), Step::Typed(Typed::High, [same, ..])]
            if pair == same =>
        {
            pair
        }
        _ => graph.push(Step::Typed(Typed::Join, [low, high, low])),
    }
}

/// The words of the step that `whole` names.
fn words_of(whole: Word, width: Width) -> Wide {
    if width != Width::Pair {
        return whole.into();
    }
    let half = |op| record(|graph| Step::Typed(op, [graph.index(whole); 3]));
    Wide::new(half(Typed::Low), half(Typed::High))
}

impl Wide {
    /// Its value, if that is known now.
    pub fn constant(self) -> Option<u64> {
        match (self.low, self.high) {
            (Word::Const(low), Word::Const(high)) => Some(u64::from(high) << 32 | u64::from(low)),
            _ => None,
        }
    }

    /// The fold of this over the element's row. An exact sum is divided by `divisor`.
    ///
    /// `width` is that of the result, and for `Max` that of the element too.
    pub fn fold(self, fold: Fold, width: Width, divisor: Self) -> Self {
        let element_width = if matches!(fold, Fold::Dot) { Width::Pair } else { width };
        let whole = record(|graph| {
            if graph.row_len.is_none() {
                graph.fail("an `Expr` has reductions only in `map_rows` and `reduce_rows`");
            } else if !graph.repeats.is_empty() {
                graph.fail("a reduction cannot stand in `iterate`: use a `for` loop");
            }
            let element = index_of(graph, self, element_width);
            Step::Fold { fold, width, arguments: [element, index_of(graph, divisor, Width::Pair)] }
        });
        words_of(whole, width)
    }
}

impl Typed {
    /// Records this operation, on as many arguments as it has.
    pub fn of(self, arguments: &[Wide]) -> Wide {
        let (widths, result) = self.signature();
        let argument = |i: usize| arguments.get(i).map_or(Some(0), |value| value.constant());
        if let [Some(a), Some(b), Some(c)] = [0, 1, 2].map(argument) {
            return float_mode::with_default(|| self.apply(a, b, c)).into();
        }
        let whole = record_index(|graph| {
            let first = index_of(graph, arguments[0], widths[0]);
            let indices = std::array::from_fn(|i| match widths.get(i) {
                Some(&width) => index_of(graph, arguments[i], width),
                None => first,
            });
            graph.push(Step::Typed(self, indices))
        });
        words_of(whole, result)
    }
}

impl Word {
    /// Its value, if it is a constant or a parameter. Steps that are chosen by a parameter's value make
    /// another program, and so need another kernel.
    pub fn scalar(self) -> Option<u32> {
        let param = |open: &mut Graph| match self {
            Self::Step { graph, index } if graph == open.id => match open.steps.get(index as usize)
            {
                Some(&Step::Word(Node::Param(number))) => Some(open.params[number as usize]),
                _ => None,
            },
            _ => None,
        };
        if let Self::Const(value) = self { Some(value) } else { with_open(param).flatten() }
    }
}

/// A table that a traced closure can read at any position.
#[derive(Clone, Copy, Debug)]
pub struct Table {
    pub(super) number: u32,
    pub(super) width: Width,
    /// Whether it is a table of bytes that is read two at a time.
    pub(super) has_halves: bool,
}

impl Table {
    /// Adds a table to the open graph, unless the closure has added an equal `owner` before.
    pub fn capture<O: Any + PartialEq>(owner: O, width: Width) -> Self {
        let number = with_open(|graph| {
            let first = graph.tables.len() - graph.captured.len();
            let known =
                graph.captured.iter().position(|other| other.downcast_ref() == Some(&owner));
            let place = known.unwrap_or_else(|| {
                graph.tables.push(width);
                graph.captured.push(Box::new(owner));
                graph.captured.len() - 1
            });
            (first + place) as u32
        });
        Self { number: number.unwrap_or(0), width, has_halves: false }
    }

    /// This, where with `has_halves` each element is two of its bytes.
    pub fn with_halves(self, has_halves: bool) -> Self {
        Self { has_halves, ..self }
    }

    /// The element at `position`, or 0 past the end.
    pub fn get(self, position: Wide) -> Wide {
        if self.has_halves {
            let (bytes, first) = (self.with_halves(false), position << 1 | position & 1 << 63);
            return (bytes.get(first).low | bytes.get(first | 1).low << 8).into();
        }
        Wide::stored(self.width, |word| {
            record(|graph| {
                let position = [graph.index(position.low), graph.index(position.high)];
                Step::Word(Node::Gather { table: self.number, word, position })
            })
        })
    }
}

/// Records a loop. `body` takes the state and the round's number, and gives the next state.
pub fn iterate(
    rounds: usize,
    state: Vec<Word>,
    body: impl FnOnce(Vec<Word>, Word) -> Vec<Word>,
) -> Vec<Word> {
    if rounds == 0 || state.is_empty() {
        return state;
    }
    // Constants get their steps first, so that the variables stand together before the loop.
    let initial: Vec<Word> =
        state.into_iter().map(|word| record_index(|graph| graph.index(word))).collect();
    let variables: Vec<Word> =
        initial.into_iter().map(|word| record(|graph| Step::Variable(graph.index(word)))).collect();
    let read_all = || -> Vec<Word> {
        variables.iter().map(|&word| record(|graph| Step::Read(graph.index(word)))).collect()
    };

    // More rounds than a word holds are past the limit on a closure's length.
    let head = record(|_| Step::Loop(rounds as u32));
    with_open(|graph| {
        let outer = graph.repeats.last().copied().unwrap_or(1);
        graph.repeats.push(outer.saturating_mul(rounds));
    });
    for (&variable, value) in variables.iter().zip(body(read_all(), head)) {
        record(|graph| Step::Assign([variable, value, head].map(|word| graph.index(word))));
    }
    record_index(|graph| {
        let head = graph.index(head);
        let end = graph.push(Step::End(head));
        graph.end_scope(head);
        end
    });
    with_open(|graph| graph.repeats.pop());
    read_all()
}

/// The length of a row, inside a row closure.
pub fn row_len() -> Option<usize> {
    with_open(|graph| graph.row_len).flatten()
}

/// Makes the open trace end in `error`, unless it has failed already.
pub fn fail(error: Error) {
    with_open(|graph| graph.failure = graph.failure.take().or(Some(error)));
}
