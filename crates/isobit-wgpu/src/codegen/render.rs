//! Turns a kernel's description into WGSL.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::LazyLock;

use isobit_core::Program;
use isobit_gpu::Kernel;
use isobit_gpu::emit::{self, ELEMENTARY, Language};
use isobit_gpu::enums::ENUMS;
use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, UndefinedBehavior, Value};
use parking_lot::Mutex;

use crate::codegen::slots::Slots;
use crate::codegen::tiers::Tiers;

/// A program with more steps is run in a loop, not unrolled: drivers inline every call.
const LONG_PROGRAM: usize = 60;
/// So is one of more instructions, of which a reduction would otherwise hold 22 copies.
const LONG_UNROLLED: usize = 1000;
const LONG_FOR_SLOW_COMPILERS: usize = 200;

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
        let Target { tiers, bindings, slow } = target;
        let mut values: BTreeMap<&str, Value> = BTreeMap::from([
            ("ENTRY", kernel.entry.into()),
            ("HARDWARE", tiers.hardware.into()),
            ("FUSED", tiers.fused.into()),
            ("FAST_F64", false.into()),
        ]);
        if let Some(program) = &kernel.program {
            values.extend(describe(program, kernel.finish.as_deref(), tiers, bindings, slow));
        }
        values.extend(kernel.constants.iter().map(|&(name, value)| (name, value.into())));
        // A context would pass through a thread-local, which a thread that is ending no longer has.
        let mut templates = self.templates.clone();
        values.into_iter().for_each(|(name, value)| templates.add_global(name, value));
        templates.get_template(kernel.file)?.render(())
    }
}

/// The values that source.wgsl and ops.wgsl are written in terms of.
fn describe(
    program: &Program,
    finish: Option<&Program>,
    tiers: Tiers,
    bindings: usize,
    slow: bool,
) -> [(&'static str, Value); 10] {
    let body = |program| emit::body(program, Language::Wgsl);
    let used = |op| [program].into_iter().chain(finish).any(|program| emit::uses(program, op));
    let expansions: Vec<Vec<String>> = ELEMENTARY
        .into_iter()
        .filter(|&(op, _)| used(op))
        .filter_map(|(op, name)| Some(vec![name.into(), body(op.expansion()?)]))
        .collect();
    let most = if slow { LONG_FOR_SLOW_COMPILERS } else { LONG_UNROLLED };
    let is_long =
        program.nodes().len() > LONG_PROGRAM || emit::instructions(program, Language::Wgsl) > most;
    let slots = Slots::new(program, bindings);
    let inputs = program
        .inputs()
        .iter()
        .enumerate()
        .map(|(i, width)| vec![width.map_or(0, |width| width.bytes()), slots.of_input(i)]);
    let tables = program
        .tables()
        .iter()
        .enumerate()
        .map(|(i, width)| vec![width.bytes(), slots.of_table(i)]);
    [
        ("INPUTS", inputs.collect()),
        ("TABLES", tables.collect()),
        ("SLOTS", slots.count().into()),
        ("PARAMS", program.params().into()),
        ("RESULT_WORDS", program.results().len().into()),
        ("PROGRAM", body(program).into()),
        ("FINISH", finish.map_or("    return vec4(x[0], 0u, 0u);".into(), body).into()),
        ("LONG_PROGRAM", is_long.into()),
        ("FAST_F64", (tiers.fast_f64 && !expansions.is_empty()).into()),
        ("EXPANSIONS", expansions.into()),
    ]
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
