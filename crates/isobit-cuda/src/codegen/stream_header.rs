//! The "program.cuh" of stream.cu: a function for each fold, and one for the outputs.

use std::fmt::Write;

use isobit_core::ir::{Step, Typed};
use isobit_core::lower::{fold_stages, result_stage, stage_elements};
use isobit_core::{Node, Program, Width};
use isobit_gpu::Kernel;
use isobit_gpu::emit::{self, Arithmetic, Language};
use isobit_gpu::fold::describe;

use super::headers::linkage;

/// A function of `Values` that runs `program`.
fn function(name: &str, program: &Program) -> String {
    let (statements, words) = emit::statements(program, Language::Cuda, Arithmetic::Exact);
    let (linkage, words) = (linkage(program), words.join(", "));
    format!(
        "{linkage} Results {name}(const Source& source, const Values x) {{\n{statements}    return {{{{{words}}}}};\n}}\n"
    )
}

/// The expression for a step that only joins constants and parameters.
fn scalar(program: &Program, step: u32) -> String {
    match program.steps()[step as usize] {
        Step::Constant(value) => format!("{value}ull"),
        Step::Word(Node::Const(value)) => format!("{value}u"),
        Step::Word(Node::Param(index)) => format!("param(source, {index})"),
        Step::Typed(Typed::Join, [low, high, _]) => {
            format!("join({}, {})", scalar(program, low), scalar(program, high))
        }
        other => unreachable!("{other:?} is no scalar"),
    }
}

/// One fold.
struct Stage<'a> {
    kind: u32,
    level: usize,
    is_pair: bool,
    /// An expression in `source`, and in the kernel's argument `divisor`.
    divisor: String,
    elements: &'a Program,
    unused_if: Option<&'a Program>,
}

impl Stage<'_> {
    fn write(&self, text: &mut String, number: usize) {
        let Self { kind, level, is_pair, divisor, .. } = self;
        *text += &function(&format!("element_{number}"), self.elements);
        let mut is_unused = "false".to_owned();
        if let Some(condition) = self.unused_if {
            *text += &function(&format!("unused_{number}"), condition);
            is_unused = format!("unused_{number}(source, x).word[0]");
        }
        let _ = writeln!(
            text,
            "template <> struct Fold<{number}> {{
    static constexpr u32 KIND = {kind}, LEVEL = {level}, IS_PAIR = {is_pair};
    static DEVICE uint2 element(const Source& source, const Values& x) {{ return element_{number}(source, x).pair(); }}
    static DEVICE u64 divisor(const Source& source, u64 divisor) {{ return {divisor}; }}
    static DEVICE bool is_unused(const Source& source, const Values& x) {{ return {is_unused}; }}
}};"
        );
    }
}

fn opening(folds: usize, levels: usize) -> String {
    format!(
        "constexpr u32 FOLDS = {folds}, LEVELS = {levels};
typedef Pairs<INPUTS + FOLDS> Values;
template <u32 K> struct Fold;\n"
    )
}

/// The header of a row closure.
pub fn of_closure(program: &Program) -> String {
    let levels = program.fold_levels();
    let highest = levels.iter().map(|fold| fold.level).max().unwrap_or(0);
    let mut text = opening(levels.len(), highest + 1);
    // The kernel reads its divisors itself, so any parameters will do here.
    let stages = fold_stages(program, &vec![0; program.params()]);
    let divisors = program.steps().iter().filter_map(|step| match *step {
        Step::Fold { arguments: [_, divisor], .. } => Some(scalar(program, divisor)),
        _ => None,
    });
    for (number, ((stage, place), divisor)) in stages.iter().zip(levels).zip(divisors).enumerate() {
        let unused_if = place.unused_if.map(|step| result_stage(&program.giving(step), 0..1));
        let elements = stage_elements(program, &stages, number);
        let stage = Stage {
            kind: describe(stage.fold).0,
            level: place.level,
            is_pair: stage.width == Width::Pair,
            divisor,
            elements: &elements,
            unused_if: unused_if.as_deref(),
        };
        stage.write(&mut text, number);
    }
    text + &function("run_steps", &result_stage(program, 0..program.result_words()))
}

/// The header of one reduction of the elements that `program` gives. `finish` is the text of that function.
pub fn of_reduction(kernel: &Kernel, program: &Program, finish: &str) -> String {
    let kind = kernel.constant("FOLD").unwrap_or_default();
    let mut text = opening(1, 1);
    Stage {
        kind,
        level: 0,
        is_pair: true,
        divisor: "divisor".into(),
        elements: program,
        unused_if: None,
    }
    .write(&mut text, 0);
    text + finish
        + "DEVICE Results run_steps(const Source&, const Values x) {
    const uint2 result = finish(join(x[INPUTS].x, x[INPUTS].y));
    return {{result.x, result.y}};
}\n"
}
