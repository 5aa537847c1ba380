//! Recording a program's steps again: to build on them, or to rewrite those that a backend lacks.
//! Internal to isobit.

use std::ops::Range;
use std::sync::Arc;

use crate::ir::{Fold, Step, Typed, Words};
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
    /// The element of each fold that has been passed.
    fold_elements: Vec<Wide>,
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
        let (keeps, folded, fold_elements) = (&|_: &Step| true, &[][..], Vec::new());
        Self {
            program,
            inputs,
            tables,
            params,
            keeps,
            folded,
            fold_elements,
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
            Step::Typed(op, arguments) => recipe::in_words(op, arguments.map(value)),
            Step::Variable(source) | Step::Read(source) => value(source),
            // `run_loop` sees to these.
            Step::Loop(_) | Step::Assign(_) | Step::End(_) => 0.into(),
            Step::Fold { fold, width, arguments } => {
                let [element, divisor] = arguments.map(value);
                let known = self.folded.get(self.fold_elements.len()).copied();
                self.fold_elements.push(element);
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
    traced.expect("a program that was traced once can be traced again").0.program
}

/// `program` with the typed steps and loops that `keeps` refuses written as steps on words.
pub fn lower(program: &Arc<Program>, keeps: impl Fn(&Step) -> bool) -> Arc<Program> {
    if program.steps().iter().all(|step| matches!(step, Step::Word(_)) || keeps(step)) {
        return program.clone();
    }
    rewritten(program, &[], &|replay| Replay { keeps: &keeps, ..replay }.results())
}

/// One fold of a program, as a reduction of its own.
#[derive(Clone, Copy)]
pub struct FoldStage {
    /// How elements combine.
    pub fold: Fold,
    /// The width of the result.
    pub width: Width,
    /// What an exact sum is divided by.
    pub divisor: u64,
    /// Whether its element has two words.
    takes_pairs: bool,
}

/// The folds of `program`, in order.
pub fn fold_stages(program: &Program, params: &[u32]) -> Vec<FoldStage> {
    let stage = |step: &Step| {
        let Step::Fold { fold, width, arguments: [element, divisor] } = *step else { return None };
        let takes_pairs = program.steps()[element as usize].is_pair();
        Some(FoldStage { fold, width, divisor: program.scalar(divisor, params), takes_pairs })
    };
    program.steps().iter().filter_map(stage).collect()
}

/// The program that gives the elements of stage `number`. Its inputs are those of `program`, and then the result of
/// each earlier stage.
pub fn stage_elements(program: &Program, stages: &[FoldStage], number: usize) -> Arc<Program> {
    let width = if stages[number].takes_pairs { Width::Pair } else { Width::Word };
    after_stages(program, &stages[..number], &|replay| replay.fold_elements[number].words(width))
}

/// The same for stages that do not need each other, with two words for each. The word of step `last` follows.
pub fn joint_elements(
    program: &Program,
    stages: &[FoldStage],
    numbers: Range<usize>,
    last: Option<u32>,
) -> Arc<Program> {
    after_stages(program, &stages[..numbers.start], &|replay| {
        let elements = replay.fold_elements[numbers.clone()].iter();
        let words = elements.flat_map(|element| element.words(Width::Pair));
        words.chain(last.map(|step| replay.word(step))).collect()
    })
}

/// The program that gives `words` of a replay in which the `done` stages are inputs.
fn after_stages(
    program: &Program,
    done: &[FoldStage],
    words: &dyn Fn(&Replay<'_>) -> Vec<Word>,
) -> Arc<Program> {
    let widths: Vec<Width> = done.iter().map(|stage| stage.width).collect();
    rewritten(program, &widths, &|mut replay| {
        replay.results();
        words(&replay)
    })
}

/// The program that gives `words` of the result of `program`, from its inputs and then the result
/// of each of its folds.
pub fn result_stage(program: &Program, words: Range<usize>) -> Arc<Program> {
    let width = |step: &Step| if let Step::Fold { width, .. } = *step { Some(width) } else { None };
    let widths: Vec<Width> = program.steps().iter().filter_map(width).collect();
    rewritten(program, &widths, &|mut replay| replay.results()[words.clone()].to_vec())
}

/// The steps of a row closure that are the same all along a row, and follow from its folds, as a program of their own.
pub struct RowValues {
    /// It has the inputs of a [`result_stage`], and gives the values that the other steps read.
    pub program: Arc<Program>,
    /// The width of each.
    pub widths: Vec<Width>,
    /// It gives the closure's result, from the closure's inputs and then those values.
    pub rest: Arc<Program>,
}

/// The row values of `program`, if it has any and no loop.
pub fn row_values(program: &Program, stages: &[FoldStage]) -> Option<RowValues> {
    let (steps, varying) = (program.steps(), program.varying());
    let mut follows_fold: Vec<bool> = Vec::with_capacity(steps.len());
    let mut read: Vec<u32> = program.result_steps().to_vec();
    for (step, &varies) in steps.iter().zip(&varying) {
        match step {
            Step::Loop(_) => return None,
            Step::Fold { .. } => follows_fold.push(true),
            _ => {
                follows_fold.push(step.arguments().iter().any(|&from| follows_fold[from as usize]))
            }
        }
        read.extend(step.arguments().iter().filter(|_| varies));
    }
    read.retain(|&step| follows_fold[step as usize] && !varying[step as usize]);
    read.sort_unstable();
    read.dedup();

    let width =
        |&step: &u32| if steps[step as usize].is_pair() { Width::Pair } else { Width::Word };
    let widths: Vec<Width> = read.iter().map(width).collect();
    let values = |replay: &Replay<'_>| {
        let words = |(&step, &width): (&u32, &Width)| replay.values[step as usize].words(width);
        read.iter().zip(&widths).flat_map(words).collect()
    };
    // The further inputs stand for those steps here, and no fold is left that a result needs.
    let rest = |replay: Replay<'_>| {
        Replay { given: (&read, replay.folded), folded: &[], ..replay }.results()
    };
    (!read.is_empty()).then(|| RowValues {
        program: after_stages(program, stages, &values),
        rest: rewritten(program, &widths, &rest),
        widths: widths.clone(),
    })
}

/// `program` with its first `count` inputs, which it does not read, as positions.
pub fn without_buffers(program: &Program, count: usize) -> Arc<Program> {
    let mut inputs = program.inputs().to_vec();
    inputs[..count].fill(None);
    let (steps, results) = (program.steps().to_vec(), program.result_steps().to_vec());
    Arc::new(Program::new(inputs, program.tables().to_vec(), steps, results, program.params()))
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
