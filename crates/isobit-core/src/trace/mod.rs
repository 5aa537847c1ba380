//! Builds a [`Program`] by running ordinary Rust on [`Word`]s. Internal to isobit.
//!
//! The steps are recorded in a graph that belongs to the thread, so that a word is `Copy`.

mod wide;
mod word;

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use rustc_hash::FxHashMap;
pub use wide::Wide;
pub use word::Word;

use crate::{Error, Node, Program, Result, Width};

/// The most steps that a closure may record, each scalar and each word of an input included.
pub const MAX_STEPS: usize = 1 << 22;
/// Room past that for the steps that a reduction or a scan adds to a closure's.
const ADDED_STEPS: usize = 1 << 12;

#[derive(Default)]
struct Graph {
    id: u64,
    nodes: Vec<Node>,
    known: FxHashMap<Node, u32>,
    params: Vec<u32>,
    saw_foreign_word: bool,
    /// How many steps it may hold. Past that it only counts those that are asked for.
    limit: usize,
    refused: usize,
}

thread_local! {
    /// The innermost open graph. It is `None` when the thread ends, so it needs no destructor, and
    /// without one it can still be used in the destructors of other thread-locals.
    static OPEN: RefCell<ManuallyDrop<Option<Graph>>> = const { RefCell::new(ManuallyDrop::new(None)) };
}

impl Graph {
    fn push(&mut self, node: Node) -> u32 {
        *self.known.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            self.nodes.len() as u32 - 1
        })
    }

    fn index(&mut self, word: Word) -> u32 {
        match word {
            Word::Const(value) => self.push(Node::Const(value)),
            Word::Step { graph, index } if graph == self.id => index,
            Word::Step { .. } => {
                self.saw_foreign_word = true;
                self.push(Node::Const(0))
            }
        }
    }

    /// Drops the steps that no result needs, and renumbers the rest.
    fn prune(&self, results: &mut [u32]) -> Vec<Node> {
        fn arguments(node: &mut Node) -> &mut [u32] {
            match node {
                Node::Op(_, arguments) => arguments,
                Node::Gather { position, .. } => position,
                _ => &mut [],
            }
        }
        let mut needed = vec![false; self.nodes.len()];
        results.iter().for_each(|&step| needed[step as usize] = true);
        for (step, mut node) in self.nodes.iter().copied().enumerate().rev() {
            if needed[step] {
                arguments(&mut node).iter().for_each(|&step| needed[step as usize] = true);
            }
        }
        let (mut kept, mut renumbered) = (Vec::new(), Vec::with_capacity(needed.len()));
        for (mut node, needed) in self.nodes.iter().copied().zip(needed) {
            renumbered.push(kept.len() as u32);
            if needed {
                arguments(&mut node).iter_mut().for_each(|step| *step = renumbered[*step as usize]);
                kept.push(node);
            }
        }
        results.iter_mut().for_each(|step| *step = renumbered[*step as usize]);
        kept
    }
}

/// Adds a step to the innermost open graph. With none open, gives a word that no graph accepts.
fn record(node: impl FnOnce(&mut Graph) -> Node) -> Word {
    OPEN.with_borrow_mut(|open| match open.as_mut() {
        Some(graph) if graph.nodes.len() > graph.limit => {
            graph.refused += 1;
            Word::Step { graph: graph.id, index: 0 }
        }
        Some(graph) => {
            let node = node(graph);
            Word::Step { graph: graph.id, index: graph.push(node) }
        }
        None => Word::Step { graph: 0, index: 0 },
    })
}

/// The graph that was open before. It is opened again even if the traced closure panics.
struct Outer(Option<Graph>);

impl Drop for Outer {
    fn drop(&mut self) {
        OPEN.with_borrow_mut(|open| **open = self.0.take());
    }
}

/// A table that a traced closure can read at any position.
#[derive(Clone, Copy, Debug)]
pub struct Table(u32, Width);

impl Table {
    /// The element at `position`, or 0 past the end.
    pub fn get(self, position: Wide) -> Wide {
        Wide::stored(self.1, |word| {
            record(|graph| {
                let position = [graph.index(position.low), graph.index(position.high)];
                Node::Gather { table: self.0, word, position }
            })
        })
    }
}

/// Records what `body` does to one element of each input. Gives the program and the values of its
/// parameters.
pub fn trace(
    inputs: Vec<Option<Width>>,
    tables: Vec<Width>,
    body: impl FnOnce(&[Wide], &[Table]) -> Vec<Word>,
) -> Result<(Arc<Program>, Vec<u32>)> {
    static NEXT_ID: AtomicU64 = AtomicU64::new(1);
    let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
    let graph = Graph { id, limit: MAX_STEPS, ..Graph::default() };
    let _outer = Outer(OPEN.with_borrow_mut(|open| open.replace(graph)));

    let element = |(input, width): (u32, &Option<Width>)| {
        Wide::stored(width.unwrap_or(Width::Pair), |word| record(|_| Node::Input { input, word }))
    };
    let elements: Vec<Wide> = (0..).zip(&inputs).map(element).collect();
    let handles: Vec<Table> = (0..).zip(&tables).map(|(i, &width)| Table(i, width)).collect();
    let words = body(&elements, &handles);

    let mut graph = OPEN.with_borrow_mut(|open| open.take()).unwrap_or_default();
    Error::limit(
        "the number of steps in a closure",
        graph.nodes.len() + graph.refused,
        graph.limit as u64,
        "split it into several calls of `map`",
    )?;
    let mut results: Vec<u32> = words.into_iter().map(|word| graph.index(word)).collect();
    if graph.saw_foreign_word || !(1..=4).contains(&results.len()) {
        let rule = "an `Expr` can be used only inside the closure that made it";
        return Err(Error::InvalidArgument(rule.into()));
    }
    let nodes = graph.prune(&mut results);
    let program = Program::new(inputs, tables, nodes, results, graph.params.len());
    Ok((Arc::new(program), graph.params))
}

/// Records a [function](Program::is_function) of one value.
pub fn function(body: impl FnOnce(Wide) -> Wide) -> Result<Arc<Program>> {
    let traced = trace(vec![Some(Width::Pair)], Vec::new(), |x, _| body(x[0]).words(Width::Pair));
    Ok(traced?.0)
}

/// Records the steps of `program` again, in the open graph, and gives its first two words.
pub fn replay(program: &Program, params: &[u32], inputs: &[Wide], tables: &[Table]) -> Wide {
    // A closure that was accepted must not be refused for what isobit adds to it.
    OPEN.with_borrow_mut(|open| open.iter_mut().for_each(|graph| graph.limit += ADDED_STEPS));
    let mut steps: Vec<Word> = Vec::with_capacity(program.nodes().len());
    let part = |value: Wide, word: u32| if word == 0 { value.low } else { value.high };
    for node in program.nodes() {
        let step = |index: u32| steps[index as usize];
        steps.push(match *node {
            Node::Input { input, word } => part(inputs[input as usize], word),
            Node::Gather { table, word, position: [low, high] } => {
                part(tables[table as usize].get(Wide::new(step(low), step(high))), word)
            }
            Node::Param(index) => Word::param(params[index as usize]),
            Node::Const(value) => value.into(),
            Node::Op(op, arguments) => Word::apply(op, arguments.map(step)),
        });
    }
    let result = |word| program.results().get(word).map_or(0.into(), |&i: &u32| steps[i as usize]);
    Wide::new(result(0), result(1))
}
