//! A row closure as the body of one function.
//!
//! A thread holds `ITEMS` elements of a row. The folds cut the program into segments. In each, the
//! steps that are the same all along the row run once, and the others run for each item. A value that
//! a later segment or a fold needs is kept in an array, `kept<step>`.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::ops::Range;

use isobit_core::ir::{Fold, Step, Typed};
use isobit_core::job::Output;
use isobit_core::recipe::ELEMENTARY;
use isobit_core::{Node, Op, Program};

use super::cost::{self, Machine};
use super::statement::{Arithmetic, Language, Printer, name_of};
use crate::Kernel;

/// A segment is unrolled if that makes no more instructions than this.
const LONGEST_UNROLLED: usize = 4000;
/// The instructions of a `quick_*` function: of arithmetic, and of a fast path.
const QUICK_ARITHMETIC: usize = 12;
const QUICK_FUNCTION: usize = 50;

/// What the code is written for.
#[derive(Clone, Copy)]
pub struct RowCode {
    /// The language.
    pub language: Language,
    /// The elements that a thread holds.
    pub items: u32,
    /// WGSL: whether there is `quick_*` arithmetic, and whether it is worth unrolling.
    pub quick: bool,
    /// WGSL: whether `sin`, `cos`, `exp` and `log` have fast paths.
    pub fast_f64: bool,
}

/// The steps that each item runs between two folds.
struct Segment {
    /// In order, with each input's steps where it is read.
    steps: Vec<usize>,
    /// The inputs that it reads, and the arrays that it reads and fills.
    inputs: BTreeSet<u32>,
    reads: BTreeSet<usize>,
    fills: BTreeSet<usize>,
}

struct Writer<'a> {
    program: &'a Program,
    code: RowCode,
    printer: Printer<'a>,
    varying: Vec<bool>,
    last_reads: Vec<usize>,
    /// The inputs that have been loaded, and the steps whose arrays have been filled.
    loaded: BTreeSet<u32>,
    kept: BTreeSet<usize>,
    text: String,
}

/// The statements that compute and store the kernel's outputs for a thread's part of a row.
pub fn row_function(program: &Program, kernel: &Kernel, code: RowCode) -> String {
    let mut writer = Writer {
        program,
        code,
        printer: Printer::new(program, code.language, Arithmetic::Exact),
        varying: program.varying(),
        last_reads: program.last_reads(),
        loaded: BTreeSet::new(),
        kept: BTreeSet::new(),
        text: String::new(),
    };
    let mut start = 0;
    for (index, step) in program.steps().iter().enumerate() {
        if let Step::Fold { fold, arguments: [element, divisor], .. } = *step {
            writer.segment(start..index, &[element]);
            writer.fold(index, fold, element, divisor);
            start = index + 1;
        }
    }
    let words = |output: &Output| &program.result_steps()[output.words.clone()];
    let outputs = &kernel.outputs;
    let varies: Vec<bool> = (0..outputs.len()).map(|output| kernel.output_varies(output)).collect();
    let stored = outputs
        .iter()
        .zip(&varies)
        .filter(|(_, varies)| **varies)
        .flat_map(|(output, _)| words(output));
    writer.segment(start..program.steps().len(), &stored.copied().collect::<Vec<_>>());
    for (number, output) in outputs.iter().enumerate() {
        writer.store(number, words(output), varies[number]);
    }
    writer.text
}

impl Writer<'_> {
    fn line(&mut self, line: impl AsRef<str>) {
        let _ = writeln!(self.text, "    {}", line.as_ref());
    }

    fn is_cuda(&self) -> bool {
        self.code.language == Language::Cuda
    }

    fn input_of(&self, step: usize) -> Option<u32> {
        if let Step::Word(Node::Input { input, .. }) = self.program.steps()[step] {
            Some(input)
        } else {
            None
        }
    }

    /// Plans the steps in `range`, after which the arrays of `wanted` must be filled.
    fn plan(&self, range: Range<usize>, wanted: &[u32]) -> Segment {
        let is_own = |&step: &usize| self.varying[step] && self.input_of(step).is_none();
        let own: Vec<usize> = range.clone().filter(is_own).collect();
        let wanted =
            wanted.iter().map(|&step| step as usize).filter(|step| !self.kept.contains(step));
        let lasting = own.iter().copied().filter(|&step| self.last_reads[step] >= range.end);
        let fills: BTreeSet<usize> = lasting.chain(wanted).collect();

        let arguments = own.iter().flat_map(|&step| self.program.steps()[step].arguments());
        let needed: BTreeSet<usize> =
            arguments.map(|&step| step as usize).chain(fills.iter().copied()).collect();
        let input_steps = needed.iter().copied().filter(|&step| self.input_of(step).is_some());
        Segment {
            inputs: input_steps.clone().filter_map(|step| self.input_of(step)).collect(),
            reads: needed
                .iter()
                .copied()
                .filter(|step| *step < range.start && is_own(step))
                .collect(),
            steps: input_steps.chain(own).collect(),
            fills,
        }
    }

    fn segment(&mut self, range: Range<usize>, wanted: &[u32]) {
        for step in range.clone() {
            if !self.varying[step] {
                self.line(self.printer.statement(step, &|_| String::new()));
            }
        }
        let segment = self.plan(range, wanted);
        if segment.fills.is_empty() {
            return;
        }
        for &input in &segment.inputs {
            match (self.loaded.insert(input), self.is_cuda()) {
                (false, _) => {}
                (true, true) => self
                    .line(format!("const auto input{input} = load_items<{input}>(source, row);")),
                (true, false) => self.line(format!("var input{input} = load_items_{input}();")),
            }
        }
        for &step in &segment.fills {
            self.kept.insert(step);
            match (self.is_cuda(), self.program.steps()[step].is_pair()) {
                (true, true) => self.line(format!("Items<u64> kept{step};")),
                (true, false) => self.line(format!("Items<u32> kept{step};")),
                (false, true) => self.line(format!("var kept{step}: Pairs;")),
                (false, false) => self.line(format!("var kept{step}: Words;")),
            }
        }
        if self.is_cuda() { self.cuda_items(&segment) } else { self.wgsl_items(&segment) }
    }

    /// The statements of one item, whose place in each array is `place`. They fill no array yet.
    fn item(&self, segment: &Segment, printer: &Printer<'_>, place: &str) -> Vec<String> {
        let reads = segment
            .reads
            .iter()
            .map(|&step| printer.declaration(step, &format!("kept{step}[{place}]")));
        let input = |input: u32| format!("input{input}[{place}]");
        reads.chain(segment.steps.iter().map(|&step| printer.statement(step, &input))).collect()
    }

    fn block(&mut self, head: &str, statements: impl IntoIterator<Item = String>) {
        self.line(format!("{head}{{"));
        statements.into_iter().for_each(|statement| self.line(format!("    {statement}")));
        self.line("}");
    }

    fn is_short(&self, segment: &Segment, cost: impl Fn(&Step) -> usize) -> bool {
        let each: usize = segment.steps.iter().map(|&step| cost(&self.program.steps()[step])).sum();
        each * self.code.items as usize <= LONGEST_UNROLLED
    }

    fn cuda_items(&mut self, segment: &Segment) {
        let is_short = self.is_short(segment, |step| cost::of_lowered_step(step, Machine::Cuda));
        self.line(if is_short { "#pragma unroll" } else { "#pragma unroll 1" });
        let fills = segment.fills.iter().map(|step| format!("kept{step}[i] = v{step};"));
        let statements = self.item(segment, &self.printer, "i").into_iter().chain(fills);
        self.block("for (u32 i = 0; i < ITEMS; i++) ", statements);
    }

    /// WGSL inlines the integer form of each float operation, which is too long to unroll. So the
    /// items are tried unrolled in the float unit, and a thread with a doubt does them again in a loop.
    /// That loop rotates its arrays, since one run-time index would move them out of registers.
    fn wgsl_items(&mut self, segment: &Segment) {
        let RowCode { items, quick, fast_f64, .. } = self.code;
        let quick_cost = |step: &Step| match *step {
            Step::Word(Node::Op(op, _)) if fast_f64 && ELEMENTARY.contains(&op) => QUICK_FUNCTION,
            Step::Word(Node::Op(op, _)) if !ELEMENTARY.contains(&op) && op != Op::Sqrt => {
                cost::of_step(step, Machine::Wgsl).min(QUICK_ARITHMETIC)
            }
            _ => cost::of_lowered_step(step, Machine::Wgsl),
        };
        let is_tried = quick && self.is_short(segment, quick_cost);
        if is_tried {
            let printer = Printer::new(self.program, Language::Wgsl, Arithmetic::Quick);
            self.line("doubtful = false;");
            for place in 0..items {
                let fills =
                    segment.fills.iter().map(|step| format!("kept{step}[{place}] = v{step};"));
                self.block(
                    "",
                    self.item(segment, &printer, &place.to_string()).into_iter().chain(fills),
                );
            }
            self.line("if doubtful {");
        }
        let kind =
            |step: usize| if self.program.steps()[step].is_pair() { "pairs" } else { "words" };
        let mut statements = self.item(segment, &self.printer, "0");
        for input in &segment.inputs {
            statements.push(format!("input{input} = shift_pairs(input{input}, input{input}[0]);"));
        }
        for &step in segment.reads.iter().chain(&segment.fills) {
            statements.push(format!("kept{step} = shift_{}(kept{step}, v{step});", kind(step)));
        }
        self.block("for (var i = 0u; i < ITEMS; i++) ", statements);
        if is_tried {
            self.line("}");
        }
    }

    fn fold(&mut self, index: usize, fold: Fold, element: u32, divisor: u32) {
        let step = self.program.steps()[element as usize];
        let name = match (fold, step) {
            (Fold::Max, _) if step.is_pair() => "max_pairs".into(),
            (Fold::Dot, Step::Typed(Typed::Join, [a, b, _])) if a == b => "squares".into(),
            _ => name_of(fold),
        };
        let row = if self.is_cuda() { "row, " } else { "" };
        let divisor = if self.is_cuda() { format!("v{divisor}") } else { format!("v{divisor}.x") };
        self.line(
            self.printer.declaration(index, &format!("row_{name}({row}kept{element}, {divisor})")),
        );
    }

    fn store(&mut self, number: usize, words: &[u32], varies: bool) {
        let (function, name) = if varies { ("store_items", "kept") } else { ("store_once", "v") };
        let values = format!("{name}{}, {name}{}", words[0], words[words.len() - 1]);
        match self.code.language {
            Language::Cuda => self.line(format!("{function}<{number}>(args, row, {values});")),
            Language::Wgsl => self.line(format!("{function}_{number}({values});")),
        }
    }
}
