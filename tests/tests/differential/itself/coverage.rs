//! The table names every operation of isobit, and chains reach every entry of the table.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use isobit_parity::{Chain, run_chain};

use crate::faulty::right;
use crate::{small_seeds, steps};

/// Pieces of a history that show a kind of argument, or a part of a closure, that is no entry.
const ARGUMENTS: &[&str] = &[
    " = at(",
    " = iterate(",
    "NewAxis",
    "keep: true",
    "indices along",
    "fused by the closure above, sliced",
    "fused unchanged",
    "copied, permuted",
    "mode = Clip",
    "mode = Wrap",
    "mode = Skip",
    "mode = Defer",
];

/// The text of every file under a folder, which is named from this package's.
fn sources(folder: &Path) -> String {
    let mut text = String::new();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap() {
        let path = entry.unwrap().path();
        text += &if path.is_dir() { sources(&path) } else { fs::read_to_string(path).unwrap() };
    }
    text
}

/// The public methods of `AnyArray` and `Expr`, and the entries of the table of elementwise functions.
fn operations(source: &str) -> BTreeSet<&str> {
    let mut names = BTreeSet::new();
    let mut declaration = None;
    for line in source.lines() {
        if line == "impl AnyArray {" || line.starts_with("impl") && line.contains(" Expr<") {
            declaration = Some("pub fn ");
        } else if line == "functions! {" {
            declaration = Some("fn ");
        } else if line == "}" {
            declaration = None;
        } else if let Some(rest) = declaration.and_then(|start| line.trim().strip_prefix(start)) {
            names.extend(rest.split(['(', '<']).next());
        }
    }
    names
}

#[test]
fn every_public_operation_is_called() {
    let library = ["array", "expr", "ops"]
        .map(|folder| sources(&Path::new("../crates/isobit/src").join(folder)))
        .concat();
    let test = sources(Path::new("src/differential"));
    let mut names = operations(&library);
    assert!(["atan2", "dot", "reshape", "softmax"].iter().all(|name| names.contains(name)));
    names.retain(|name| {
        !test.contains(&format!(".{name}(")) && !test.contains(&format!("::{name}("))
    });
    // These only describe an array.
    names.retain(|name| !["device", "is_empty"].contains(name));
    assert!(names.is_empty(), "the table lacks {names:?}");
}

/// These chains also compare the CPU with a backend that has only the released methods.
#[test]
fn every_entry_is_reached_and_gives_a_result() {
    let (entries, in_closures) = Chain::names();
    let mut unreached: BTreeSet<&str> = entries.iter().map(String::as_str).collect();
    assert_eq!(unreached.len(), entries.len(), "two entries have one name");
    let mut unseen: Vec<String> = in_closures.iter().map(|name| format!(" = {name}(")).collect();
    unseen.extend(ARGUMENTS.iter().map(|&piece| piece.into()));

    let device = right();
    for seed in small_seeds(5000) {
        let chain = run_chain(&device, seed).unwrap_or_else(|failure| panic!("{failure}"));
        for (_, name, _) in steps(&chain).filter(|&(.., gave_result)| gave_result) {
            unreached.remove(name);
        }
        unseen.retain(|piece| !chain.history.contains(piece));
        if unreached.is_empty() && unseen.is_empty() {
            return;
        }
    }
    panic!("no chain gave a result from {unreached:?}, or had {unseen:?}");
}

#[test]
fn each_family_gives_mostly_results_and_some_errors() {
    let device = right();
    let mut answers: BTreeMap<String, Vec<bool>> = BTreeMap::new();
    for seed in small_seeds(400) {
        let chain = run_chain(&device, seed).unwrap_or_else(|failure| panic!("{failure}"));
        assert_eq!(chain.limit, None, "seed {seed}");
        for (_, name, gave_result) in steps(&chain) {
            let (family, _) = name.split_once('/').unwrap();
            answers.entry(family.into()).or_default().push(gave_result);
        }
    }
    for (family, answers) in answers {
        let steps = answers.len();
        let errors = answers.iter().filter(|&&gave_result| !gave_result).count();
        // These have few arguments that could be invalid, or none.
        let may_have_none = ["convert", "end", "scalar"].contains(&family.as_str());
        assert!(errors > 0 || may_have_none, "{family}: no error in {steps} steps");
        assert!(3 * errors < steps, "{family}: {errors} errors in {steps} steps");
    }
}
