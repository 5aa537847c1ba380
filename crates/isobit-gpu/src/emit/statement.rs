//! One step as one statement.

use std::fmt::Debug;

use isobit_core::ir::{Fold, Function, Step, Typed};
use isobit_core::recipe::{ELEMENTARY, SIGN};
use isobit_core::{DType, Node, Op, Program};

use super::guards::Test;
use super::{draws, is_f64_arithmetic};

/// The language to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// CUDA C++.
    Cuda,
    /// WGSL.
    Wgsl,
}

/// Which form of each float operation is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    /// `op_*`, which is right for any operands. Where no bit of a NaN is read, CUDA leaves it as it
    /// is with `bare_*`, and so does WGSL for an `f64` with `loose_*`.
    Exact,
    /// `quick_*`, which has no branch, and notes a doubt where it may be wrong. It is WGSL's alone.
    Quick,
    /// `bare_*`, the float unit as it is, for a [fast path](Function::fast_path). Quotients and roots
    /// are `rough_*`. In WGSL a pair is an `f64`.
    Estimate,
    /// `fenced_*`, for the `f64` steps of a function. They are exact but for the bits of a NaN and the sign of a zero.
    Fenced,
    /// As `Fenced`, for the fast path of a generic `f32` function, which may be off by a few ULPs.
    /// Quotients and roots are `rough_*`, and so in WGSL are the steps of a polynomial.
    Rough,
}

/// The name of the function that a call runs.
pub fn function_name(call: Typed) -> String {
    match call {
        Typed::Call(function) => name_of(function),
        Typed::CallF64(function) => name_of(function) + "_f64",
        _ => unreachable!("{call:?} is no call"),
    }
}

/// A variant's name in snake case: `MulHigh` is `mul_high`.
pub fn name_of(variant: impl Debug) -> String {
    let mut name = String::new();
    for letter in format!("{variant:?}").chars() {
        if letter.is_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    name
}

pub(super) fn is_arithmetic(op: Op) -> bool {
    matches!(op, Op::FloatAdd | Op::FloatMul | Op::FloatDiv | Op::Fma | Op::Sqrt)
}

/// For each step, whether the bits of a NaN that it gives can reach a result.
fn nan_bits_matter(program: &Program) -> Vec<bool> {
    let steps = program.steps();
    let mut matters = vec![false; steps.len()];
    program.result_steps().iter().for_each(|&step| matters[step as usize] = true);
    let is_constant =
        |step: u32, value: u32| steps[step as usize] == Step::Word(Node::Const(value));
    for (index, step) in steps.iter().enumerate().rev() {
        for (place, &argument) in step.arguments().iter().enumerate() {
            let is_joined = matches!(steps[argument as usize], Step::Typed(Typed::Join, _));
            let is_read = match *step {
                Step::Word(Node::Op(op, _)) if is_arithmetic(op) || ELEMENTARY.contains(&op) => {
                    false
                }
                // A negation, an absolute value and a choice leave a NaN a NaN.
                Step::Word(Node::Op(Op::Xor, [_, b, _])) if is_constant(b, SIGN) => matters[index],
                Step::Word(Node::Op(Op::And, [_, b, _])) if is_constant(b, !SIGN) => matters[index],
                Step::Word(Node::Op(Op::Select, _)) if place > 0 => matters[index],
                Step::Typed(Typed::Compare(DType::F32, _) | Typed::Convert(DType::F32, _), _) => {
                    false
                }
                Step::Typed(Typed::Call(function), _) => {
                    place == 1 && matches!(function, Function::Powi | Function::SmallPowi)
                }
                // A NaN that is only one word of an `f64` is read as bits.
                Step::Typed(Typed::NegF64, _) => is_joined || matters[index],
                Step::Typed(Typed::CallF64(_), _) => is_joined,
                Step::Typed(op, _) if is_f64_arithmetic(op) => is_joined,
                Step::Fold { fold: Fold::SumF32, .. } => false,
                Step::Fold { fold: Fold::Dot, .. } => !is_joined,
                Step::Typed(Typed::Join, _) => matters[index],
                _ => true,
            };
            matters[argument as usize] |= is_read;
        }
    }
    matters
}

/// Writes the steps of one program.
pub(super) struct Printer<'a> {
    program: &'a Program,
    language: Language,
    arithmetic: Arithmetic,
    nan_bits_matter: Vec<bool>,
}

impl<'a> Printer<'a> {
    pub fn new(program: &'a Program, language: Language, arithmetic: Arithmetic) -> Self {
        Self { program, language, arithmetic, nan_bits_matter: nan_bits_matter(program) }
    }

    fn is_estimate(&self) -> bool {
        self.arithmetic == Arithmetic::Estimate
    }

    /// Names the value of step `index`.
    pub fn declaration(&self, index: usize, value: &str) -> String {
        let declare = match (self.language, self.program.steps()[index].is_pair()) {
            (Language::Cuda, true) => "const u64",
            (Language::Cuda, false) => "const u32",
            (Language::Wgsl, _) => "let",
        };
        format!("{declare} v{index} = {value};")
    }

    /// `function` of the arguments of step `index`.
    fn call(&self, index: usize, function: &str) -> String {
        let arguments = self.program.steps()[index].arguments().iter();
        format!(
            "{function}({})",
            Vec::from_iter(arguments.map(|step| format!("v{step}"))).join(", ")
        )
    }

    /// Step `index`, which is an operation. It is 0 unless all `tests` hold.
    pub fn guarded(&self, index: usize, tests: &[Test]) -> String {
        let test =
            |&(step, is_set): &Test| format!("v{step} {} 0u", if is_set { "!=" } else { "==" });
        let condition = Vec::from_iter(tests.iter().map(test)).join(" && ");
        let step = self.program.steps()[index];
        let function = match step {
            Step::Word(Node::Op(op, _)) => format!("op_{}", name_of(op)),
            Step::Typed(op, _) => self.typed_name(index, op),
            _ => unreachable!("{step:?} is no operation"),
        };
        let call = self.call(index, &function);
        if self.language == Language::Cuda {
            return self.declaration(index, &format!("{condition} ? {call} : 0"));
        }
        let zero = if step.is_pair() { "vec2(0u)" } else { "0u" };
        format!("var v{index} = {zero}; if {condition} {{ v{index} = {call}; }}")
    }

    /// Step `index`, which is no fold. `input` names the word pair that an input's element is in.
    pub fn statement(&self, index: usize, input: &dyn Fn(u32) -> String) -> String {
        let is_cuda = self.language == Language::Cuda;
        let step = self.program.steps()[index];
        let call = |function: String| self.call(index, &function);
        let part = |word: u32| if word == 0 { 'x' } else { 'y' };
        let is_function = matches!(self.arithmetic, Arithmetic::Fenced | Arithmetic::Rough);
        let mutable = if is_cuda { "u32" } else { "var" };
        let value = match step {
            Step::Word(Node::Input { input: number, word }) => {
                format!("{}.{}", input(number), part(word))
            }
            Step::Word(Node::Gather { table, word, position: [low, high] }) if is_cuda => {
                format!("gather<{table}>(source, v{low}, v{high}).{}", part(word))
            }
            Step::Word(Node::Gather { table, word, .. }) => {
                format!("{}.{}", call(format!("gather_{table}")), part(word))
            }
            Step::Word(Node::Param(number)) if is_cuda => format!("param(source, {number}u)"),
            Step::Word(Node::Param(number)) => format!("param({number}u)"),
            Step::Word(Node::Const(value)) => format!("{value:#x}u"),
            Step::Word(Node::Op(op, _)) => {
                call(format!("{}_{}", self.prefix(index, op), name_of(op)))
            }
            // An instruction has room only for the high word of an `f64`.
            Step::Constant(bits) if is_cuda && is_function && bits as u32 != 0 => {
                format!("in_constant_memory<{bits:#x}ull>")
            }
            Step::Constant(bits) if is_cuda => format!("{bits:#x}ull"),
            Step::Constant(bits) if self.is_estimate() => format!("{:e}lf", f64::from_bits(bits)),
            Step::Constant(bits) => format!("vec2({:#x}u, {:#x}u)", bits as u32, bits >> 32),
            // Each draw of a shader keeps its last block, in the place that its number gives.
            Step::Typed(op @ Typed::Philox(_), [a, b, c]) if !is_cuda => {
                let number = draws(self.program, index);
                format!("{}({number}u, v{a}, v{b}, v{c})", self.typed_name(index, op))
            }
            Step::Typed(op, _) => call(self.typed_name(index, op)),
            Step::Read(variable) => format!("v{variable}"),
            Step::Variable(first) => return format!("{mutable} v{index} = v{first};"),
            Step::Assign([variable, value, _]) => return format!("v{variable} = v{value};"),
            Step::Loop(rounds) => {
                let rolled = if is_cuda { "_Pragma(\"unroll 1\") " } else { "" };
                return format!(
                    "{rolled}for ({mutable} v{index} = 0u; v{index} < {rounds}u; v{index}++) {{"
                );
            }
            Step::End(_) => return "}".into(),
            Step::Fold { .. } => unreachable!("only a row kernel has folds"),
        };
        self.declaration(index, &value)
    }

    fn prefix(&self, index: usize, op: Op) -> &'static str {
        let keeps_any_nan = self.language == Language::Cuda && !self.nan_bits_matter[index];
        match self.arithmetic {
            Arithmetic::Quick
                if op != Op::Sqrt && (is_arithmetic(op) || ELEMENTARY.contains(&op)) =>
            {
                "quick"
            }
            Arithmetic::Estimate if matches!(op, Op::FloatDiv | Op::Sqrt) => "rough",
            _ if is_arithmetic(op) && (self.is_estimate() || keeps_any_nan) => "bare",
            _ => "op",
        }
    }

    /// Whether step `index` is an `fma` whose term is a constant, as in Horner's rule.
    fn adds_constant(&self, index: usize) -> bool {
        let steps = self.program.steps();
        let Step::Typed(Typed::FmaF64, [.., term]) = steps[index] else { return false };
        matches!(steps[term as usize], Step::Constant(_))
    }

    fn typed_name(&self, index: usize, op: Typed) -> String {
        let prefix = match (self.arithmetic, self.language) {
            (Arithmetic::Rough, _) if matches!(op, Typed::DivF64 | Typed::SqrtF64) => "rough",
            (Arithmetic::Rough, Language::Wgsl) if self.adds_constant(index) => "rough",
            (Arithmetic::Rough, Language::Wgsl) => "fenced",
            (Arithmetic::Estimate | Arithmetic::Rough, _)
            | (Arithmetic::Fenced, Language::Cuda) => "bare",
            (Arithmetic::Fenced, Language::Wgsl) => "fenced",
            (_, Language::Cuda) if op == Typed::NegF64 || !self.nan_bits_matter[index] => "bare",
            (_, Language::Wgsl) if op == Typed::NegF64 => "fenced",
            (_, Language::Wgsl) if !self.nan_bits_matter[index] => "loose",
            _ => "op",
        };
        match op {
            Typed::Convert(from, to) if self.is_estimate() => format!("bare_{from}_to_{to}"),
            Typed::Convert(from, to) if self.language == Language::Wgsl => {
                format!("op_{from}_to_{to}")
            }
            Typed::TameFma => "bare_fma".into(),
            Typed::Convert(from, to) => format!("op_convert<{from}, {to}>"),
            Typed::Compare(_, relation) => format!("op_float_{}", name_of(relation)),
            Typed::Philox(width) => format!("op_philox_{}", name_of(width)),
            Typed::Round(rounding) => format!("op_{}", name_of(rounding)),
            Typed::Call(function) if self.arithmetic == Arithmetic::Quick => {
                format!("quick_{}", name_of(function))
            }
            Typed::Call(_) | Typed::CallF64(_) => format!("op_{}", function_name(op)),
            Typed::RoundF64(rounding) => format!("op_{}_f64", name_of(rounding)),
            Typed::RoundsSafely | Typed::WholePart | Typed::FloorsSafely => {
                format!("bare_{}", name_of(op))
            }
            _ if op == Typed::NegF64 || is_f64_arithmetic(op) => {
                format!("{prefix}_{}", name_of(op))
            }
            _ => format!("op_{}", name_of(op)),
        }
    }
}
