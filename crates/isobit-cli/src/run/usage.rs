//! Finding an operation by its name, and checking a command against its usage.

use super::{
    Flags, Op, elementwise, grouping, indexing, linalg, ordering, random, reductions, rows, search,
    shaping, signal,
};
use crate::report::{Failure, Result};

fn ops() -> impl Iterator<Item = &'static Op> {
    let families = [
        reductions::OPS,
        rows::OPS,
        ordering::OPS,
        linalg::OPS,
        elementwise::OPS,
        shaping::OPS,
        random::OPS,
        signal::OPS,
        indexing::OPS,
        grouping::OPS,
        search::OPS,
    ];
    families.into_iter().flatten()
}

/// Every operation, with its operands and options.
pub fn help() -> String {
    let mut lines: Vec<(String, &str)> = Vec::new();
    for op in ops() {
        match lines.last_mut() {
            Some((names, usage)) if *usage == op.usage && names.len() < 60 => {
                *names += &format!(", {}", op.name())
            }
            _ => lines.push((op.name().into(), op.usage)),
        }
    }
    lines.iter().fold("Operations:\n".into(), |text, (names, usage)| {
        format!("{text}  {names}\n      {usage}\n")
    })
}

/// Fails unless the flags and the `count` of operands fit the operation's usage.
fn check(op: &Op, name: &str, count: usize, flags: &Flags) -> Result<()> {
    let wrong = |what: String| {
        Err(Failure::usage(format!("{name} {what}; use: isobit run {name} {}", op.usage)))
    };
    let words: Vec<&str> = op.usage.split(' ').collect();
    for (flag, given) in flags.specific() {
        if given && !words.iter().any(|word| word.trim_matches(['[', ']']) == flag) {
            return wrong(format!("takes no {flag}"));
        }
        if !given && words.contains(&flag) {
            return wrong(format!("needs {flag}"));
        }
    }
    if flags.axis.len() > 1 && !op.usage.contains("--axis LIST") {
        return wrong(format!("takes one axis, not a list of {}", flags.axis.len()));
    }
    let operands: Vec<&str> = words
        .into_iter()
        .take_while(|word| !word.trim_start_matches('[').starts_with('-'))
        .collect();
    let least = operands.iter().filter(|word| !word.starts_with('[')).count();
    if count < least || (count > operands.len() && !op.usage.contains("...")) {
        return wrong(format!("cannot take {count} operands"));
    }
    Ok(())
}

/// The operation of this name, if it can take `count` operands and these flags.
pub fn find(name: &str, count: usize, flags: &Flags) -> Result<&'static Op> {
    let Some(op) = ops().find(|op| op.names.split(' ').any(|known| known == name)) else {
        let names = ops().map(Op::name).collect::<Vec<_>>().join(" ");
        return Err(Failure::usage(format!("unknown operation {name:?}; use one of: {names}")));
    };
    check(op, name, count, flags)?;
    Ok(op)
}
