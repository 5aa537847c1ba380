//! The expression compiler: a program as source text, one statement a step.
//!
//! The text only names things. `op_*`, `param` and `gather_*` are defined in the kernel files, and
//! no text of a user's ever reaches it.

use std::fmt::Write;

use isobit_core::{Node, Op, Program};

/// The language to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// CUDA C++.
    Cuda,
    /// WGSL.
    Wgsl,
}

/// The operations that have an integer expansion, with the name of the function that holds it.
pub const ELEMENTARY: [(Op, &str); 4] = [
    (Op::Sin, "exact_sin"),
    (Op::Cos, "exact_cos"),
    (Op::Exp, "exact_exp"),
    (Op::Log, "exact_log"),
];

/// Whether `program` has a step that does `op`.
pub fn uses(program: &Program, op: Op) -> bool {
    program.nodes().iter().any(|node| matches!(node, Node::Op(used, _) if *used == op))
}

/// About how many instructions `program` becomes, loads included. WGSL has no calls, and carries
/// an integer form beside each float operation.
pub fn instructions(program: &Program, language: Language) -> usize {
    const LOAD: usize = 20;
    let of_op = |op: Op| match (op, language) {
        (Op::Sin | Op::Cos | Op::Exp | Op::Log, Language::Cuda) => 40,
        (Op::Sin | Op::Cos | Op::Exp | Op::Log, Language::Wgsl) => 1500,
        (Op::FloatAdd | Op::FloatMul | Op::Fma, Language::Cuda) => 3,
        (Op::FloatAdd | Op::FloatMul, Language::Wgsl) => 80,
        (Op::FloatDiv | Op::Sqrt, Language::Cuda) | (Op::Div, _) => 20,
        (Op::FloatDiv | Op::Sqrt | Op::Fma, Language::Wgsl) => 200,
        (Op::MulHigh, Language::Wgsl) => 12,
        _ => 1,
    };
    let of_node = |node: &Node| match *node {
        Node::Op(op, _) => of_op(op),
        Node::Gather { .. } => LOAD,
        Node::Input { .. } | Node::Param(_) | Node::Const(_) => 0,
    };
    let steps: usize = program.nodes().iter().map(of_node).sum();
    steps + LOAD * program.inputs().len() + program.params()
}

/// The body of a function that reads the word pairs `x[..]` and returns four words.
pub fn body(program: &Program, language: Language) -> String {
    let (declare, vector, context) = match language {
        Language::Cuda => ("const u32", "make_uint4", "source, "),
        Language::Wgsl => ("let", "vec4<u32>", ""),
    };
    let mut text = String::new();
    for (step, node) in program.nodes().iter().enumerate() {
        let part = |word: u32| if word == 0 { 'x' } else { 'y' };
        let value = match *node {
            Node::Input { input, word } => format!("x[{input}].{}", part(word)),
            Node::Gather { table, word, position: [low, high] } => match language {
                Language::Cuda => {
                    format!("gather<{table}>(source, v{low}, v{high}).{}", part(word))
                }
                Language::Wgsl => format!("gather_{table}(v{low}, v{high}).{}", part(word)),
            },
            Node::Param(index) => format!("param({context}{index}u)"),
            Node::Const(value) => format!("{value:#x}u"),
            Node::Op(op, arguments) => {
                let arguments: Vec<_> =
                    arguments[..op.arity()].iter().map(|i| format!("v{i}")).collect();
                format!("{}({})", function_name(op), arguments.join(", "))
            }
        };
        let _ = writeln!(text, "    {declare} v{step} = {value};");
    }
    let word = |i: usize| program.results().get(i).map_or("0u".into(), |step| format!("v{step}"));
    let _ =
        write!(text, "    return {vector}({}, {}, {}, {});", word(0), word(1), word(2), word(3));
    text
}

/// `MulHigh` is `op_mul_high`.
fn function_name(op: Op) -> String {
    let mut name = String::from("op");
    for letter in format!("{op:?}").chars() {
        if letter.is_uppercase() {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    name
}
