//! Turns a kernel's description into WGSL.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::{Arc, LazyLock};

use isobit_core::ir::{Function, Step, Typed};
use isobit_core::{Node, Op, Program, Size, Width};
use isobit_gpu::emit::{self, Arithmetic, FloatUnit, FunctionCode, Language, RowCode};
use isobit_gpu::enums::ENUMS;
use isobit_gpu::{Element, Kernel};
use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, UndefinedBehavior, Value};
use parking_lot::Mutex;

use crate::codegen::elements::{describe_element, f64_palette};
use crate::codegen::folds::describe_folds;
use crate::codegen::rounds::describe_rounds;
use crate::codegen::slots::Slots;
use crate::codegen::tiers::Tiers;

/// A program with more steps is run in a loop, not unrolled: drivers inline every call.
const LONG_PROGRAM: usize = 60;
/// So is one of more instructions, of which a reduction would otherwise hold 22 copies.
const LONG_UNROLLED: usize = 1000;
const LONG_FOR_SLOW_COMPILERS: usize = 200;
/// A slow compiler gets a row closure unrolled for no more items than this.
const FEW_ITEMS: u32 = 4;

/// What a shader declares with `@bind`.
#[derive(Clone, Copy)]
pub enum Binding {
    /// A uniform buffer.
    Uniform,
    /// A storage buffer.
    Storage {
        /// Whether the shader may write to it.
        writable: bool,
    },
    /// A texture of unsigned integers.
    Texture,
}

/// The adapter that a shader is rendered for.
#[derive(Clone, Copy)]
pub struct Target {
    pub tiers: Tiers,
    /// The storage bindings that a source may use.
    pub bindings: usize,
    /// Whether its compiler is slow on long shaders.
    pub slow: bool,
}

/// A rendered template.
#[derive(Clone)]
pub struct Shader {
    /// What it was rendered from.
    pub kernel: Kernel,
    /// The WGSL.
    pub text: String,
    /// Its bindings, in order.
    pub bindings: Vec<Binding>,
}

pub struct Compiler {
    templates: Environment<'static>,
    /// Every shader so far, where a test has asked for them.
    record: Option<Mutex<Vec<Shader>>>,
}

/// An environment with these templates, parsed.
fn environment<'a>(files: impl Iterator<Item = (&'static str, &'a str)>) -> Environment<'static> {
    let mut templates = Environment::new();
    let mut syntax = SyntaxConfig::builder();
    syntax.variable_delimiters("${", "}").line_statement_prefix("#");
    templates.set_syntax(syntax.build().expect("the delimiters are distinct"));
    templates.set_keep_trailing_newline(true);
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    for &(name, number) in ENUMS {
        templates.add_global(name, number);
    }
    for (name, text) in files {
        templates.add_template_owned(name, text.to_owned()).expect("the templates are well formed");
    }
    templates
}

impl Default for Compiler {
    fn default() -> Self {
        // The parser has thread-locals, so it must not run again while a thread is ending.
        static TEMPLATES: LazyLock<Environment<'static>> =
            LazyLock::new(|| environment(isobit_shaders::FILES.iter().copied()));
        Self { templates: TEMPLATES.clone(), record: None }
    }
}

impl Compiler {
    /// A compiler that renders `files` in place of the usual templates, and keeps every shader.
    pub fn recording(files: Vec<(&'static str, String)>) -> Self {
        let templates = environment(files.iter().map(|(name, text)| (*name, text.as_str())));
        Self { templates, record: Some(Mutex::default()) }
    }

    pub fn recorded(&self) -> Vec<Shader> {
        self.record.as_ref().map_or_else(Vec::new, |record| record.lock().clone())
    }

    /// The shader of `kernel`, or why its template failed.
    pub fn shader(&self, kernel: &Kernel, target: Target) -> Result<Shader, String> {
        let text = self.render(kernel, target).map_err(|error| with_causes(&error))?;
        let (text, bindings) = number_bindings(&text);
        let shader = Shader { kernel: kernel.clone(), text, bindings };
        if let Some(record) = &self.record {
            record.lock().push(shader.clone());
        }
        Ok(shader)
    }

    fn render(&self, kernel: &Kernel, target: Target) -> Result<String, minijinja::Error> {
        let tiers = target.tiers;
        let mut values: BTreeMap<&str, Value> = BTreeMap::from([
            ("ENTRY", kernel.entry.into()),
            ("HARDWARE", tiers.hardware.into()),
            ("FUSED", tiers.fused.into()),
            ("INT64", tiers.int64.into()),
            ("FAST_F64", false.into()),
            ("EXACT_F64", false.into()),
            ("F64_ARITHMETIC", Vec::<Value>::new().into()),
            ("F64_FUNCTIONS", Vec::<Value>::new().into()),
            ("DRAWS", false.into()),
            ("FIXED", 0.into()),
            ("IN_PLACE", false.into()),
            ("UNFENCED", false.into()),
            ("SUFFIX", "".into()),
            ("FUNCTIONS", Vec::<Value>::new().into()),
        ]);
        let element = kernel.constant("ELEMENT").map(|number| Element::ALL[number as usize]);
        values.extend(element.into_iter().flat_map(describe_element));
        let palette = element.filter(|element| element.uses_f64()).map(|_| f64_palette());
        if let Some(program) = kernel.program.as_ref().or(palette) {
            values.extend(describe(kernel, program, palette, target));
        }
        if let (Some(list), Some(span)) = (kernel.constant("ROUNDS"), kernel.constant("SPAN")) {
            values.extend(describe_rounds(list, span));
        }
        values.extend(kernel.constants.iter().map(|&(name, value)| (name, value.into())));
        // A context would pass through a thread-local, which a thread that is ending no longer has.
        let mut templates = self.templates.clone();
        values.into_iter().for_each(|(name, value)| templates.add_global(name, value));
        templates.get_template(kernel.file)?.render(())
    }
}

/// The values that load.wgsl, source.wgsl, rows.wgsl and ops.wgsl are written in terms of. The shader also gets
/// the operations of `palette`.
fn describe(
    kernel: &Kernel,
    program: &Arc<Program>,
    palette: Option<&Arc<Program>>,
    target: Target,
) -> Vec<(&'static str, Value)> {
    // The probes ask for what they try, before the tiers allow it.
    let is_probed = |name: &str| kernel.constant(name) == Some(1);
    let unit = if is_probed("FAST_F64") { FloatUnit::Double } else { target.tiers.float_unit() };
    let has_f64 = is_probed("EXACT_F64") || target.tiers.exact_f64;
    let abilities = emit::Target { language: Language::Wgsl, unit, has_f64 };
    let lowered = |program| emit::lowered(program, abilities);
    let (program, finish) = (&*lowered(program), kernel.finish.as_ref().map(lowered));
    let programs: Vec<&Program> = [program]
        .into_iter()
        .chain(finish.as_deref())
        .chain(palette.map(|palette| &**palette))
        .collect();
    let (functions, f64_functions): (Vec<_>, Vec<_>) = emit::functions(&programs, abilities)
        .into_iter()
        .partition(|code| matches!(code.op, Typed::Call(_)));
    let f64_arithmetic = emit::soft_f64_functions(&programs, abilities);
    let fast_f64 = functions.iter().any(|code| {
        let needs_f64 = |function| FloatUnit::needed_by(function) > FloatUnit::Single;
        code.fast_path.is_some() && matches!(code.op, Typed::Call(function) if needs_f64(function))
    });

    let slots = Slots::new(program, target.bindings);
    // A shader that works in place reads input 0 from its output.
    let is_bound = |input: usize| input > 0 || kernel.constant("IN_PLACE") != Some(1);
    let input = |(i, size): (usize, Option<Size>)| {
        vec![size.filter(|_| is_bound(i)).map_or(0, Size::bytes), slots.of_input(i)]
    };
    let table = |(i, width): (usize, &Width)| vec![width.bytes(), slots.of_table(i)];
    let outputs = kernel.outputs.iter().enumerate().map(|(number, output)| {
        vec![output.size.bytes(), output.words.start, kernel.output_varies(number).into()]
    });
    let mut values: Vec<(&'static str, Value)> = vec![
        ("INPUTS", program.input_sizes().enumerate().map(input).collect()),
        ("TABLES", program.tables().iter().enumerate().map(table).collect()),
        ("OUTPUTS", outputs.collect()),
        ("SLOTS", slots.count().into()),
        ("DRAWS", (emit::draws(program, program.steps().len()) > 0).into()),
        ("PARAMS", program.params().into()),
        ("FAST_F64", fast_f64.into()),
        ("EXACT_F64", (has_f64 && !f64_arithmetic.is_empty()).into()),
        ("F64_ARITHMETIC", f64_arithmetic.into_iter().map(describe_function).collect()),
        ("F64_FUNCTIONS", f64_functions.into_iter().map(describe_function).collect()),
        ("FUNCTIONS", functions.into_iter().map(describe_function).collect()),
    ];
    if let Some(list) = kernel.constant("FOLD_LIST") {
        values.extend(describe_folds(list, program));
    }
    if kernel.folds_rows() {
        values.push(describe_rows(kernel, program, target));
    } else {
        let fixed = kernel.constant("FIXED").unwrap_or(0);
        values.extend(describe_elements(program, finish.as_deref(), fixed, target));
    }
    values
}

/// One entry of a list of functions in ops.wgsl or double.wgsl.
fn describe_function(code: FunctionCode) -> Vec<String> {
    let (parameters, pair) = match code.op.signature().0 {
        [Width::Word] => ("a: u32", "vec2(a, 0u)"),
        [Width::Word, _] => ("a: u32, b: u32", "vec2(a, b)"),
        [_] => ("a: vec2<u32>", "a, a, a"),
        [_, _] => ("a: vec2<u32>, b: vec2<u32>", "a, b, b"),
        _ => ("a: vec2<u32>, b: vec2<u32>, c: vec2<u32>", "a, b, c"),
    };
    vec![code.name, parameters.into(), pair.into(), code.recipe, code.fast_path.unwrap_or_default()]
}

/// The steps that each element needs. A compiler takes those that read only `fixed` inputs out of the loop.
fn repeated_steps(program: &Program, fixed: u32) -> usize {
    if fixed == 0 {
        return program.steps().len();
    }
    let mut is_repeated: Vec<bool> = Vec::new();
    for step in program.steps() {
        is_repeated.push(match *step {
            Step::Word(Node::Input { input, .. }) => fixed.checked_shr(input).unwrap_or(0) & 1 == 0,
            Step::Word(_) | Step::Typed(..) | Step::Constant(_) => {
                step.arguments().iter().any(|&argument| is_repeated[argument as usize])
            }
            _ => true,
        });
    }
    is_repeated.into_iter().filter(|&repeats| repeats).count()
}

/// Whether a program has float arithmetic, and calls no function.
fn gains_from_quick_steps(program: &Program) -> bool {
    let is_call = |step: &Step| {
        Function::of_step(step).is_some() || matches!(step, Step::Typed(Typed::CallF64(_), _))
    };
    let has_call = program.steps().iter().any(is_call);
    let arithmetic = [Op::FloatAdd, Op::FloatMul, Op::Fma];
    !has_call && arithmetic.into_iter().any(|op| emit::uses(program, op))
}

fn describe_elements(
    program: &Program,
    finish: Option<&Program>,
    fixed: u32,
    target: Target,
) -> [(&'static str, Value); 5] {
    let most = if target.slow { LONG_FOR_SLOW_COMPILERS } else { LONG_UNROLLED };
    let is_long = repeated_steps(program, fixed) > LONG_PROGRAM
        || emit::instructions(program, target.tiers.machine()) > most;
    let (statements, results) = emit::statements(program, Language::Wgsl, Arithmetic::Exact);
    let finish = finish.map(|finish| emit::body(finish, Language::Wgsl, Arithmetic::Exact));
    let is_quick = target.tiers.specials && gains_from_quick_steps(program);
    let quick = is_quick.then(|| emit::statements(program, Language::Wgsl, Arithmetic::Quick).0);
    [
        ("PROGRAM", statements.into()),
        ("QUICK_PROGRAM", quick.unwrap_or_default().into()),
        ("RESULTS", results.into()),
        ("FINISH", finish.unwrap_or("    return vec4(x[0], 0u, 0u);".into()).into()),
        ("LONG_PROGRAM", is_long.into()),
    ]
}

fn describe_rows(kernel: &Kernel, program: &Program, target: Target) -> (&'static str, Value) {
    let fast_f64 = target.tiers.fast_f64;
    let items = kernel.constant("ITEMS").unwrap_or(1);
    let quick = target.tiers.specials && (!target.slow || items <= FEW_ITEMS);
    let code = RowCode { language: Language::Wgsl, items, quick, fast_f64 };
    ("PROGRAM", emit::row_function(program, kernel, code).into())
}

/// An error and its causes. That of an included template is among the causes.
fn with_causes(error: &dyn std::error::Error) -> String {
    match error.source() {
        Some(cause) => format!("{error}: {}", with_causes(cause)),
        None => error.to_string(),
    }
}

/// Numbers each `@bind`, and lists what it declares.
fn number_bindings(text: &str) -> (String, Vec<Binding>) {
    let mut pieces = text.split("\n@bind ");
    let (mut numbered, mut bindings) = (pieces.next().unwrap_or_default().to_owned(), Vec::new());
    for piece in pieces {
        let _ = write!(numbered, "\n@group(0) @binding({}) {piece}", bindings.len());
        bindings.push(match piece {
            _ if piece.starts_with("var<uniform>") => Binding::Uniform,
            _ if piece.starts_with("var<storage") => {
                Binding::Storage { writable: piece.starts_with("var<storage, read_write>") }
            }
            _ => Binding::Texture,
        });
    }
    (numbered, bindings)
}
