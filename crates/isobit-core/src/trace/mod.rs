//! Builds a [`Program`] by running ordinary Rust on [`Word`]s. Internal to isobit.

mod graph;
mod known;
mod steps;
mod wide;
mod word;

use std::any::Any;
use std::sync::{Arc, LazyLock};

pub use graph::Word;
use graph::{Graph, Origin, record, with_open};
pub use steps::{Table, fail, iterate, row_len};
pub use wide::Wide;

use crate::ir::{Step, keep_needed};
use crate::{Error, Node, Program, Result, Width};

/// The most steps that a closure may run, each scalar and each word of an input included.
pub const MAX_STEPS: usize = 1 << 22;
/// Room past that for the steps that a reduction or a scan adds to a closure's.
const ADDED_STEPS: usize = 1 << 12;

/// A program, and the values of its parameters.
#[derive(Clone)]
pub struct Traced {
    /// The steps.
    pub program: Arc<Program>,
    /// The value of each parameter.
    pub params: Vec<u32>,
    origins: Vec<Origin>,
}

impl Traced {
    /// The program that gives its one input, of this width. It is traced once.
    pub fn copy(width: Width) -> &'static Self {
        fn trace_copy(width: Width) -> Traced {
            let signature =
                Signature { inputs: vec![Some(width)], tables: Vec::new(), row_len: None };
            signature.trace(|x, _| x[0].words(width)).expect("a copy is within every limit").0
        }
        static COPIES: LazyLock<[Traced; 3]> =
            LazyLock::new(|| [Width::Byte, Width::Word, Width::Pair].map(trace_copy));
        &COPIES[width as usize]
    }

    /// Another program that has the same parameters.
    pub fn with_program(&self, program: Arc<Program>) -> Self {
        Self { program, ..self.clone() }
    }

    /// Records its parameters in the open graph, which may then grow a little past the limit: a
    /// closure that was accepted must not be refused for what isobit adds to it.
    pub(crate) fn import_params(&self) -> Vec<Word> {
        with_open(|graph| {
            // A graph that is past its limit has lost steps, and must stay past it.
            if graph.length <= graph.limit {
                graph.limit = graph.limit.saturating_add(ADDED_STEPS);
            }
        });
        let params = self.params.iter().zip(&self.origins);
        params.map(|(&value, &origin)| record(|graph| graph.param(value, Some(origin)))).collect()
    }
}

/// The owners of the tables that a closure has [captured](Table::capture).
pub type Captures = Vec<Box<dyn Any>>;

/// A closure on the inputs and tables, which gives the words of a result.
type Body<'a> = &'a mut dyn FnMut(&[Wide], &[Table]) -> Vec<Word>;

/// What a program reads.
pub struct Signature {
    /// The width of each input, or `None` for a position.
    pub inputs: Vec<Option<Width>>,
    /// The width of each table.
    pub tables: Vec<Width>,
    /// The length of a row, if the program may fold rows.
    pub row_len: Option<usize>,
}

impl Signature {
    /// Records what `body` does to one element of each input. It also gives the owners of the tables
    /// that `body` [captured](Table::capture), which follow the others.
    pub fn trace(
        self,
        body: impl FnOnce(&[Wide], &[Table]) -> Vec<Word>,
    ) -> Result<(Traced, Captures)> {
        let mut body = Some(body);
        self.record(MAX_STEPS, &mut |x, tables| {
            body.take().map_or(Vec::new(), |run| run(x, tables))
        })
    }

    /// As `trace`, with any limit. It is not generic, so that it is compiled once.
    pub(crate) fn record(self, limit: usize, body: Body<'_>) -> Result<(Traced, Captures)> {
        let Self { inputs, tables, row_len } = self;
        let handles: Vec<Table> = (0..)
            .zip(&tables)
            .map(|(number, &width)| Table { number, width, has_halves: false })
            .collect();
        let element = |(input, width): (u32, &Option<Width>)| {
            let word = |word| record(|_| Step::Word(Node::Input { input, word }));
            Wide::stored(width.unwrap_or(Width::Pair), word)
        };
        let mut graph = Graph::new(tables, limit);
        graph.row_len = row_len;
        let (mut graph, words) = graph.while_open(|| {
            let elements: Vec<Wide> = (0..).zip(&inputs).map(element).collect();
            body(&elements, &handles)
        });

        let remedy = "split it into several calls of `map`";
        Error::limit("the number of steps in a closure", graph.length, graph.limit as u64, remedy)?;
        let mut results: Vec<u32> = words.into_iter().map(|word| graph.index(word)).collect();
        if let Some(failure) = graph.failure {
            return Err(failure);
        }
        let Graph { mut steps, tables, params, origins, captured, .. } = graph;
        keep_needed(&mut steps, &mut results);
        let program = Arc::new(Program::new(inputs, tables, steps, results, params.len()));
        Ok((Traced { program, params, origins }, captured))
    }
}

/// Records what `body` does to one element of each input. Gives the program and the values of its
/// parameters.
pub fn trace(
    inputs: Vec<Option<Width>>,
    tables: Vec<Width>,
    body: impl FnOnce(&[Wide], &[Table]) -> Vec<Word>,
) -> Result<(Arc<Program>, Vec<u32>)> {
    let (traced, _) = Signature { inputs, tables, row_len: None }.trace(body)?;
    Ok((traced.program, traced.params))
}

/// Records a [function](Program::is_function) of one value.
pub fn function(body: impl FnOnce(Wide) -> Wide) -> Result<Arc<Program>> {
    let traced = trace(vec![Some(Width::Pair)], Vec::new(), |x, _| body(x[0]).words(Width::Pair));
    Ok(traced?.0)
}
