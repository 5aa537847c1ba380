//! The conditions under which the result of a call is read.
//!
//! A program has no branches: it works out both sides of a choice. A function is worth a branch, as
//! it takes up to thousands of instructions, and most of all on arguments that nobody wants. In WGSL,
//! so is the float arithmetic around it, which has a long way for such arguments.

use isobit_core::ir::{Function, Step, Typed};
use isobit_core::{Node, Op, Program};

use super::statement::{Language, is_arithmetic};

/// The most tests that a step keeps. With fewer, it only runs more often.
const MOST_TESTS: usize = 4;

/// A step that is a word, and whether it must be other than 0.
pub type Test = (u32, bool);

fn is_call(step: &Step) -> bool {
    matches!(step, Step::Typed(Typed::CallF64(_), _)) || Function::of_step(step).is_some()
}

/// Whether a step has branches of its own in WGSL.
fn has_integer_form(step: &Step) -> bool {
    match *step {
        Step::Word(Node::Op(op, _)) => is_arithmetic(op),
        Step::Typed(op, _) => matches!(op, Typed::DivF64 | Typed::SqrtF64),
        _ => false,
    }
}

/// For each step, tests of earlier steps that all hold wherever its value reaches a result. Only one
/// that is worth a branch has any.
pub fn guards(program: &Program, language: Language) -> Vec<Vec<Test>> {
    let steps = program.steps();
    let guards_arithmetic = language == Language::Wgsl && steps.iter().any(is_call);
    // The tests that all readers of a step so far have in common, once it has a reader.
    let mut common: Vec<Option<Vec<Test>>> = vec![None; steps.len()];
    program.result_steps().iter().for_each(|&step| common[step as usize] = Some(Vec::new()));
    let mut guards = vec![Vec::new(); steps.len()];
    for (index, step) in steps.iter().enumerate().rev() {
        // Nothing reads an assignment, so what a loop carries always counts as read.
        let mut own = common[index].take().unwrap_or_default();
        own.retain(|&(test, _)| (test as usize) < index);
        for (place, &argument) in step.arguments().iter().enumerate() {
            let mut tests = own.clone();
            if let Step::Word(Node::Op(Op::Select, [condition, ..])) = *step
                && place > 0
                && tests.len() < MOST_TESTS
            {
                tests.push((condition, place == 1));
            }
            match &mut common[argument as usize] {
                Some(others) => others.retain(|test| tests.contains(test)),
                none => *none = Some(tests),
            }
        }
        if is_call(step) || guards_arithmetic && has_integer_form(step) {
            guards[index] = own;
        }
    }
    guards
}

#[cfg(test)]
mod tests {
    use isobit_core::Width;
    use isobit_core::trace::{Word, iterate, trace};

    use super::*;

    /// What each call of a closure on two words must find in the second: whether it is set.
    fn tests_of(body: fn(Word, Word) -> Word) -> Vec<Vec<bool>> {
        let inputs = vec![Some(Width::Word); 2];
        let (program, _) =
            trace(inputs, Vec::new(), |x, _| vec![body(x[0].low, x[1].low)]).unwrap();
        let guards = guards(&program, Language::Cuda);
        let calls = program.steps().iter().zip(guards).filter(|(step, _)| is_call(step));
        calls.map(|(_, tests)| tests.iter().map(|test| test.1).collect()).collect()
    }

    fn tanh(x: Word) -> Word {
        Function::Tanh.call(x, x)
    }

    #[test]
    fn a_call_on_one_side_of_a_choice_has_its_test() {
        assert_eq!(tests_of(|x, flag| flag.select(tanh(x) + 1, tanh(x + 1))), [[true], [false]]);
    }

    #[test]
    fn a_call_that_is_read_elsewhere_has_none() {
        let bodies: [fn(Word, Word) -> Word; 4] = [
            |x, flag| flag.select(tanh(x), x) + tanh(x),
            |x, flag| flag.select(tanh(x), tanh(x) + 1),
            |x, flag| tanh(x).less(flag).select(tanh(x), x),
            |x, flag| iterate(2, vec![tanh(x)], |state, _| vec![flag.select(state[0], x)])[0],
        ];
        for body in bodies {
            assert_eq!(tests_of(body), [[false; 0]]);
        }
    }
}
