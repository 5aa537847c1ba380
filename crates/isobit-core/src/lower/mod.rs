//! Recording a program's steps again: to build on them, or to rewrite those that a backend lacks.
//! Internal to isobit.

mod stages;

use std::ops::Range;
use std::sync::Arc;

pub use stages::{
    FoldStage, RowValues, fold_stages, has_long_fold, joint_elements, result_stage, row_values,
    stage_elements, without_buffers,
};

use crate::ir::{Step, Typed, Words};
use crate::trace::{Signature, Table, Traced, Wide, Word, iterate};
use crate::{Node, Program, Width, float_mode, recipe};

/// One walk over a program's steps, into the open graph.
struct Replay<'a> {
    program: &'a Program,
    inputs: &'a [Wide],
    tables: &'a [Table],
    params: &'a [Word],
    /// Whether a typed step or a loop is recorded as it is.
    keeps: &'a dyn Fn(&Step) -> bool,
    /// The values that stand for the first folds.
    folded: &'a [Wide],
    /// The arguments of each fold that has been passed.
    fold_arguments: Vec<[Wide; 2]>,
    /// Steps whose values are given, in ascending order, and those values.
    given: (&'a [u32], &'a [Wide]),
    /// The value of each step.
    values: Vec<Wide>,
}

impl<'a> Replay<'a> {
    fn new(
        program: &'a Program,
        inputs: &'a [Wide],
        tables: &'a [Table],
        params: &'a [Word],
    ) -> Self {
        let values = vec![0.into(); program.steps().len()];
        let (keeps, folded, fold_arguments) = (&|_: &Step| true, &[][..], Vec::new());
        Self {
            program,
            inputs,
            tables,
            params,
            keeps,
            folded,
            fold_arguments,
            given: (&[], &[]),
            values,
        }
    }

    /// Records all steps, and gives the words of the result.
    fn results(&mut self) -> Vec<Word> {
        self.run(0..self.values.len());
        self.program.result_steps().iter().map(|&step| self.word(step)).collect()
    }

    fn word(&self, step: u32) -> Word {
        self.values[step as usize].low
    }

    fn run(&mut self, steps: Range<usize>) {
        let mut index = steps.start;
        while index < steps.end {
            match self.program.steps()[index] {
                Step::Loop(rounds) => index = self.run_loop(index, rounds),
                step => {
                    let computed = self.value_of(step);
                    let place = self.given.0.binary_search(&(index as u32));
                    self.values[index] = place.map_or(computed, |place| self.given.1[place]);
                }
            }
            index += 1;
        }
    }

    /// Records the loop that starts at `head`, and gives the index of its end.
    fn run_loop(&mut self, head: usize, rounds: u32) -> usize {
        let steps = self.program.steps();
        let is_end = |step: &Step| *step == Step::End(head as u32);
        let end = head + steps[head..].iter().position(is_end).expect("every loop has an end");
        let assignment = |step: &Step| match *step {
            Step::Assign([variable, value, of]) if of == head as u32 => Some((variable, value)),
            _ => None,
        };
        let assignments: Vec<(u32, u32)> = steps[head..end].iter().filter_map(assignment).collect();
        let set_variables = |replay: &mut Self, state: Vec<Word>| {
            for (&(variable, _), word) in assignments.iter().zip(state) {
                replay.values[variable as usize] = word.into();
            }
        };

        let is_kept = (self.keeps)(&steps[head]);
        let first = assignments.iter().map(|&(variable, _)| self.word(variable)).collect();
        let mut round = |state: Vec<Word>, number: Word| -> Vec<Word> {
            set_variables(self, state);
            self.values[head] = number.into();
            self.run(head + 1..end);
            assignments.iter().map(|&(_, value)| self.word(value)).collect()
        };
        let last = if is_kept {
            iterate(rounds as usize, first, round)
        } else {
            (0..rounds).fold(first, |state, number| round(state, number.into()))
        };
        set_variables(self, last);
        end
    }

    fn value_of(&mut self, step: Step) -> Wide {
        let value = |step: u32| self.values[step as usize];
        match step {
            Step::Word(node) => self.word_of(node).into(),
            Step::Constant(bits) => bits.into(),
            Step::Typed(op @ (Typed::Join | Typed::Low | Typed::High), arguments) => {
                recipe::in_words(op, arguments.map(value))
            }
            Step::Typed(op, arguments) if (self.keeps)(&step) => op.of(&arguments.map(value)),
            Step::Typed(op, arguments) => {
                let inputs = arguments.map(value);
                let Some(program) = recipe::as_program(op) else {
                    return recipe::in_words(op, inputs);
                };
                let recipe = Replay::new(program, &inputs, &[], &[]);
                let words = Replay { keeps: self.keeps, ..recipe }.results();
                Wide::new(words[0], words[1])
            }
            Step::Variable(source) | Step::Read(source) => value(source),
            // `run_loop` sees to these.
            Step::Loop(_) | Step::Assign(_) | Step::End(_) => 0.into(),
            Step::Fold { fold, width, arguments } => {
                let [element, divisor] = arguments.map(value);
                let known = self.folded.get(self.fold_arguments.len()).copied();
                self.fold_arguments.push([element, divisor]);
                known.unwrap_or_else(|| element.fold(fold, width, divisor))
            }
        }
    }

    fn word_of(&self, node: Node) -> Word {
        match node {
            Node::Input { input, word } => self.inputs[input as usize].word(word),
            Node::Gather { table, word, position: [low, high] } => self.tables[table as usize]
                .get(Wide::new(self.word(low), self.word(high)))
                .word(word),
            Node::Param(index) => self.params[index as usize],
            Node::Const(value) => value.into(),
            Node::Op(op, arguments) => Word::apply(op, arguments.map(|step| self.word(step))),
        }
    }
}

impl Traced {
    /// Records its steps again, in the open graph, and gives the words of its result.
    pub fn replay(&self, inputs: &[Wide], tables: &[Table]) -> Vec<Word> {
        Replay::new(&self.program, inputs, tables, &self.import_params()).results()
    }
}

/// Another program with the parameters and tables of `program`. Its inputs are followed by `added`,
/// which stand for its first folds.
fn rewritten(
    program: &Program,
    added: &[Width],
    body: &dyn Fn(Replay<'_>) -> Vec<Word>,
) -> Arc<Program> {
    let inputs = program.inputs().iter().copied().chain(added.iter().copied().map(Some)).collect();
    // The length of a row is already among the parameters, so any will do here.
    let signature = Signature { inputs, tables: program.tables().to_vec(), row_len: Some(0) };
    let traced = signature.record(usize::MAX, &mut |x, tables| {
        let params: Vec<Word> = (0..program.params()).map(|_| Word::param(0)).collect();
        let (inputs, folded) = x.split_at(program.inputs().len());
        body(Replay { folded, ..Replay::new(program, inputs, tables, &params) })
    });
    let (traced, _) = traced.expect("a program that was traced once can be traced again");
    traced.program.with_halves(|input| program.is_half(input))
}

/// `program` with the typed steps and loops that `keeps` refuses written as steps on words.
pub fn lower(program: &Arc<Program>, keeps: impl Fn(&Step) -> bool) -> Arc<Program> {
    if program.steps().iter().all(|step| matches!(step, Step::Word(_)) || keeps(step)) {
        return program.clone();
    }
    rewritten(program, &[], &|replay| Replay { keeps: &keeps, ..replay }.results())
}

impl Program {
    fn words(&self) -> &Words {
        self.words.get_or_init(|| {
            let is_lowered = self.steps().iter().all(|step| matches!(step, Step::Word(_)));
            let lower =
                || rewritten(self, &[], &|replay| Replay { keeps: &|_| false, ..replay }.results());
            let lowered = (!is_lowered).then(lower);
            let program = lowered.as_deref().unwrap_or(self);
            let node = |step: &Step| match *step {
                Step::Word(node) => node,
                _ => unreachable!("only `map_rows` is given a program with folds"),
            };
            let nodes = program.steps().iter().map(node).collect();
            Words { nodes, results: program.result_steps().to_vec() }
        })
    }

    /// The program as steps on words, each after those that it reads. They are made on first use.
    pub fn nodes(&self) -> &[Node] {
        &self.words().nodes
    }

    /// The [`nodes`](Self::nodes) that give the result's one to four words, the lowest first.
    pub fn results(&self) -> &[u32] {
        &self.words().results
    }

    /// Runs a program that [is a function](Program::is_function) on one value.
    pub fn apply(&self, value: u64) -> u64 {
        self.evaluate(&[], |_| value, |_, _| 0) as u64
    }

    /// Runs the program on one element, one step at a time. `input(i)` gives the element of
    /// input `i`, and `gather(table, position)` an element of a table.
    pub fn evaluate(
        &self,
        params: &[u32],
        input: impl Fn(usize) -> u64,
        gather: impl Fn(usize, u64) -> u64,
    ) -> u128 {
        let mut values: Vec<u32> = Vec::with_capacity(self.nodes().len());
        float_mode::with_default(|| {
            for node in self.nodes() {
                let step = |index: u32| values[index as usize];
                values.push(match *node {
                    Node::Input { input: i, word } => (input(i as usize) >> (32 * word)) as u32,
                    Node::Gather { table, word, position: [low, high] } => {
                        let position = u64::from(step(high)) << 32 | u64::from(step(low));
                        (gather(table as usize, position) >> (32 * word)) as u32
                    }
                    Node::Param(index) => params[index as usize],
                    Node::Const(value) => value,
                    Node::Op(op, [a, b, c]) => op.apply(step(a), step(b), step(c)),
                });
            }
        });
        let words = self.results().iter().map(|&step| u128::from(values[step as usize]));
        words.rev().fold(0, |all, word| all << 32 | word)
    }
}
