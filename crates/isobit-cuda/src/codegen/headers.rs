//! The headers that are written for each kernel that reads a source.

use isobit_core::ir::Typed;
use isobit_core::{Program, Size, Width};
use isobit_gpu::Kernel;
use isobit_gpu::emit::{self, Arithmetic, FunctionCode, Language, RowCode, Target};
use isobit_gpu::launcher::MAX_OUTPUTS;

use super::stream_header;

/// A program with more steps or more instructions is called, not inlined at each of a kernel's
/// dozens of uses.
const LONG_PROGRAM: usize = 100;
const LONG_INLINED: usize = 1000;

/// The name and text of each, for a kernel whose programs have been lowered to these.
pub fn all(
    kernel: &Kernel,
    program: &Program,
    finish: Option<&Program>,
    target: Target,
) -> [(&'static str, String); 3] {
    let steps = if kernel.entry == "stream" {
        match finish {
            Some(finish) => stream_header::of_reduction(kernel, program, &finish_function(finish)),
            None => stream_header::of_closure(program),
        }
    } else if kernel.folds_rows() {
        row_header(kernel, program)
    } else {
        program_header(program, finish)
    };
    [
        ("expansions.cuh", expansions_header(program, finish, target)),
        ("shape.cuh", shape_header(kernel, program)),
        ("program.cuh", steps),
    ]
}

/// A function from an index to its entry in `values`.
fn lookup(name: &str, values: impl Iterator<Item = usize>) -> String {
    let list: String = values.map(|value| format!("{value}, ")).collect();
    format!(
        "DEVICE u32 {name}(u32 i) {{ constexpr u32 VALUES[] = {{{list}0}}; return VALUES[i]; }}\n"
    )
}

/// The counts and widths of a program's operands and outputs.
fn shape_header(kernel: &Kernel, program: &Program) -> String {
    let counts = [
        ("INPUTS", program.inputs().len()),
        ("INPUT_WORDS", program.inputs().iter().map(|width| width.map_or(1, Width::words)).sum()),
        ("TABLES", program.tables().len()),
        ("PARAMS", program.params()),
        ("RESULT_WORDS", program.result_words()),
        ("OUTPUTS", kernel.outputs.len()),
        ("MAX_OUTPUTS", MAX_OUTPUTS),
    ];
    let mut text: String =
        counts.map(|(name, count)| format!("constexpr u32 {name} = {count};\n")).concat();
    text += &lookup("input_bytes", program.input_sizes().map(|size| size.map_or(0, Size::bytes)));
    text += &lookup("table_bytes", program.tables().iter().map(|width| width.bytes()));
    text += &lookup("output_bytes", kernel.outputs.iter().map(|output| output.size.bytes()));
    text + &lookup("output_word", kernel.outputs.iter().map(|output| output.words.start))
}

/// A function of the values `a` and `b`, whose `result` is an expression in the four words `r` of `body`.
fn function(head: &str, body: &str, result: &str) -> String {
    format!(
        "{head}(u64 a, u64 b = 0) {{\n  const uint2 x[2] = {{split(a), split(b)}};\n  const uint4 r = [&] {{\n{body}\n  }}();\n  return {result};\n}}\n"
    )
}

/// `op_sin`, `op_pow_f64` and the like, as far as the two programs call them.
fn expansions_header(program: &Program, finish: Option<&Program>, target: Target) -> String {
    let programs: Vec<&Program> = [program].into_iter().chain(finish).collect();
    let code = |code: FunctionCode| match code.op {
        Typed::CallF64(_) => function_of_f64(code),
        _ => function_of_words(code),
    };
    emit::functions(&programs, target).into_iter().map(code).collect()
}

fn function_of_words(FunctionCode { name, recipe, fast_path, .. }: FunctionCode) -> String {
    let mut text = function(&format!("__device__ __noinline__ u32 exact_{name}"), &recipe, "r.x");
    let (head, exact) = (format!("DEVICE u32 call_{name}"), format!("exact_{name}(a)"));
    text += &match fast_path {
        Some(fast_path) => function(&head, &fast_path, &format!("r.y ? r.x : {exact}")),
        None => format!("{head}(u64 a) {{ return {exact}; }}\n"),
    };
    text + &format!(
        "DEVICE u32 op_{name}(u32 a, u32 b = 0) {{ return call_{name}(join(a, b)); }}\n"
    )
}

fn function_of_f64(FunctionCode { name, recipe, fast_path, .. }: FunctionCode) -> String {
    let (head, value) = (format!("DEVICE u64 op_{name}"), "join(r.x, r.y)");
    let Some(fast_path) = fast_path else { return function(&head, &recipe, value) };
    let exact = function(&format!("__device__ __noinline__ u64 exact_{name}"), &recipe, value);
    exact + &function(&head, &fast_path, &format!("r.z ? {value} : exact_{name}(a, b)"))
}

fn finish_function(finish: &Program) -> String {
    let body = emit::body(finish, Language::Cuda, Arithmetic::Exact);
    function("DEVICE uint2 finish", &body, "make_uint2(r.x, r.y)")
}

/// What a function that runs `program` is declared with.
pub fn linkage(program: &Program) -> &'static str {
    // Elements share a block of random words only where their steps are inlined side by side.
    let draws = emit::draws(program, program.steps().len()) > 0;
    let most_steps = if draws { 2 * LONG_PROGRAM } else { LONG_PROGRAM };
    let is_long =
        program.steps().len() > most_steps || emit::inlined_instructions(program) > LONG_INLINED;
    if is_long { "__device__ __noinline__" } else { "DEVICE" }
}

/// `finish` and `run_steps`.
fn program_header(program: &Program, finish: Option<&Program>) -> String {
    let (finish, linkage) = (finish.map(finish_function), linkage(program));
    let (statements, words) = emit::statements(program, Language::Cuda, Arithmetic::Exact);
    format!(
        "{}{linkage} Results run_steps(const Source& source, const Elements x) {{\n{statements}    return {{{{{}}}}};\n}}\n",
        finish.unwrap_or_default(),
        words.join(", "),
    )
}

/// `run_row`.
fn row_header(kernel: &Kernel, program: &Program) -> String {
    let items = kernel.constant("ITEMS").unwrap_or(1);
    let code = RowCode { language: Language::Cuda, items, quick: false, fast_f64: false };
    let body = emit::row_function(program, kernel, code);
    format!(
        "DEVICE void run_row(const Source& source, const Arguments& args, const Row& row) {{\n{body}}}\n"
    )
}
