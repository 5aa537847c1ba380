//! Which branches of the templates a shader holds.
//!
//! Before each line of code, a marked template has a comment that names the line. Before each
//! `x if condition else y` it has one that names the side taken. A mark counts only where the
//! entry point reaches it, since compilers drop the other functions early.

use std::collections::BTreeSet;

use isobit_wgpu::Shader;
use libtest_mimic::Failed;
use naga::compact::{KeepUnused, compact};
use naga::{Block, Module, Statement};

use crate::devices::Templates;

const MARK: &str = "//@";

/// The conditions of the `x if condition else y` expressions in a line of a template.
fn conditions(line: &str) -> Vec<&str> {
    let expressions: Vec<&str> = match line.trim_start().strip_prefix('#') {
        Some(statement) => vec![statement.trim_start()],
        None => line.split("${").skip(1).filter_map(|rest| rest.split('}').next()).collect(),
    };
    let after_ifs = expressions.into_iter().flat_map(|expression| expression.split(" if ").skip(1));
    after_ifs.filter_map(|rest| Some(rest.split_once(" else ")?.0)).collect()
}

/// A template with marks, whose names are added to `marks`.
fn mark(file: &str, template: &str, marks: &mut Vec<String>) -> String {
    let mut marked = String::new();
    let mut in_expression = false;
    for (number, line) in (1..).zip(template.lines()) {
        let place = format!("{file}.wgsl:{number}");
        let code = line.trim_start();
        for (index, condition) in (1..).zip(conditions(line)) {
            let name = format!("{place} with condition {index}");
            marked += &format!("{MARK}{name} ${{'true' if {condition} else 'false'}}\n");
            marks.extend([format!("{name} true"), format!("{name} false")]);
        }
        if !(in_expression || code.is_empty() || code.starts_with('#') || code.starts_with("//")) {
            marked += &format!("{MARK}{place}\n");
            marks.push(place);
        }
        // An expression may run on into the next line.
        let tail = line.rsplit('}').next().unwrap_or_default();
        in_expression = tail.contains("${") || (in_expression && !line.contains('}'));
        marked += line;
        marked += "\n";
    }
    marked
}

pub fn marked_templates() -> Templates {
    let files = isobit_shaders::FILES.iter();
    files.map(|&(file, text)| (file, mark(file, text, &mut Vec::new()))).collect()
}

/// A shader without its marks, and what is known of it.
pub struct Covered {
    pub shader: Shader,
    /// The marks that the entry point reaches, and the entry point's own name.
    reached: BTreeSet<String>,
    pub workgroup_bytes: u32,
    /// The statements of the entry point, once every call is inlined.
    pub statements: usize,
}

/// The statements in `block`, where a call counts those of its function, which `of_functions` has.
fn statements_in(block: &Block, of_functions: &[usize]) -> usize {
    let inside = |block| statements_in(block, of_functions);
    let count = |statement| match statement {
        &Statement::Call { function, .. } => of_functions[function.index()],
        Statement::Block(block) => inside(block),
        Statement::If { accept, reject, .. } => inside(accept) + inside(reject),
        Statement::Loop { body, continuing, .. } => inside(body) + inside(continuing),
        Statement::Switch { cases, .. } => cases.iter().map(|case| inside(&case.body)).sum(),
        _ => 1,
    };
    block.iter().map(count).sum()
}

/// The same for a module's one entry point. A function comes before those that call it.
fn inlined_statements(module: &Module) -> usize {
    let mut of_functions = Vec::new();
    for (_, function) in module.functions.iter() {
        of_functions.push(statements_in(&function.body, &of_functions));
    }
    statements_in(&module.entry_points[0].function.body, &of_functions)
}

/// The name of the function that `line` begins.
fn function_begun(line: &str) -> Option<&str> {
    let rest = if line.starts_with("@compute") {
        line.split_once(" fn ")?.1
    } else {
        line.strip_prefix("fn ")?
    };
    rest.split('(').next()
}

impl Covered {
    pub fn new(marked: Shader) -> Result<Self, Failed> {
        let entry = marked.kernel.entry;
        let mut module = naga::front::wgsl::parse_str(&marked.text)?;
        module.entry_points.retain(|point| point.name == entry);
        compact(&mut module, KeepUnused::No);
        let functions =
            module.functions.iter().filter_map(|(_, function)| function.name.as_deref());
        let live: BTreeSet<&str> = functions.chain([entry]).collect();

        let mut text = String::new();
        let mut reached = BTreeSet::from([format!("{}::{entry}", marked.kernel.file)]);
        let mut waiting = Vec::new();
        let mut is_live = true;
        for line in marked.text.lines() {
            // A macro's mark follows whatever stands before the macro's call.
            if let Some((before, name)) = line.split_once(MARK) {
                text += before;
                waiting.push(name.to_owned());
                continue;
            }
            if line.starts_with(|first: char| first.is_alphabetic() || first == '@') {
                is_live = function_begun(line).is_none_or(|function| live.contains(function));
            }
            reached.extend(waiting.drain(..).filter(|_| is_live));
            text += line;
            text += "\n";
        }

        let variables = module.global_variables.iter().map(|(_, variable)| variable);
        let workgroup_bytes = variables
            .filter(|variable| variable.space == naga::AddressSpace::WorkGroup)
            .map(|variable| module.types[variable.ty].inner.size(module.to_ctx()))
            .sum();
        let statements = inlined_statements(&module);
        Ok(Self { shader: Shader { text, ..marked }, reached, workgroup_bytes, statements })
    }
}

/// The marks that none of `shaders` reaches.
pub fn missed(shaders: &[Covered]) -> Vec<String> {
    let mut marks = Vec::new();
    for (file, template) in isobit_shaders::FILES {
        mark(file, template, &mut marks);
    }
    marks.retain(|mark| !shaders.iter().any(|shader| shader.reached.contains(mark)));
    marks
}

/// A few of `shaders` that reach all that they do together. Each choice adds the most for its cost.
pub fn covering_set<'a>(
    shaders: &[&'a Covered],
    cost: impl Fn(&Covered) -> usize,
) -> Vec<&'a Covered> {
    let mut left: BTreeSet<&String> = shaders.iter().flat_map(|shader| &shader.reached).collect();
    let mut chosen = Vec::new();
    while !left.is_empty() {
        let worth = |covered: &&&Covered| {
            let new = left.iter().filter(|&&mark| covered.reached.contains(mark)).count();
            (new << 48) / cost(covered)
        };
        let best = *shaders.iter().max_by_key(worth).expect("some shader reaches what is left");
        left.retain(|&mark| !best.reached.contains(mark));
        chosen.push(best);
    }
    // Later choices may reach all that an earlier one does. The dearest of those go first.
    chosen.sort_by_key(|covered| cost(covered));
    for index in (0..chosen.len()).rev() {
        let covered = chosen.remove(index);
        let is_reached = |mark| chosen.iter().any(|other| other.reached.contains(mark));
        if !covered.reached.iter().all(is_reached) {
            chosen.push(covered);
        }
    }
    chosen
}
