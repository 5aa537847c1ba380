//! Checks the shaders for platforms that the machine need not be.
//!
//! A tour of the API on pretended devices renders every branch of every template. A small set of
//! those shaders that holds every branch then goes through each platform's compiler. Those that
//! are not Rust crates come from `cargo xtask portability`, and show as ignored without it.

mod compilers;
mod coverage;
mod devices;
mod group_tour;
#[path = "../platforms/mod.rs"]
mod platforms;
mod rendering;
mod signal_tour;
mod tour;
mod translate;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use compilers::Compiler;
use coverage::Covered;
use libtest_mimic::{Arguments, Completion, Failed, Trial};
use rayon::prelude::*;

/// Every distinct shader of the tour.
static TOURED: LazyLock<Result<Vec<Covered>, Failed>> = LazyLock::new(|| {
    let mut texts = BTreeSet::new();
    let mut shaders = Vec::new();
    for profile in devices::profiles() {
        let device = profile.open(coverage::marked_templates())?;
        tour::run(&device).map_err(|error| format!("as {}: {error}", profile.name))?;
        for shader in devices::shaders_of(&device)? {
            if texts.insert((shader.kernel.entry, shader.text.clone())) {
                shaders.push(Covered::new(shader)?);
            }
        }
    }
    Ok(shaders)
});

fn every_branch_is_toured() -> Result<(), Failed> {
    let shaders = TOURED.as_ref().map_err(Failed::clone)?;
    let missed = coverage::missed(shaders);
    if missed.is_empty() {
        return Ok(());
    }
    Err(format!("no entry point in tour.rs reaches these:\n{}", missed.join("\n")).into())
}

/// Compiles a covering set of the shaders that `compiler` can meet, or with `every` all of them.
fn compile(compiler: Compiler, every: bool) -> Result<Completion, Failed> {
    if !compiler.is_installed() {
        return Ok(Completion::ignored_with("run `cargo xtask portability`"));
    }
    let shaders = TOURED.as_ref().map_err(Failed::clone)?;
    let (mut chosen, exempt): (Vec<&Covered>, Vec<&Covered>) =
        shaders.iter().partition(|shader| compiler.can_meet(shader));
    if !every {
        chosen = coverage::covering_set(&chosen, |shader| compiler.cost(shader));
    }
    let failures: Vec<String> = chosen
        .par_iter()
        .with_max_len(1)
        .filter_map(|shader| compiler.compile(shader).err())
        .collect();
    println!(
        "{compiler:?}: {} of {} shaders checked, {} failed, and {} exempt ({})",
        chosen.len(),
        shaders.len(),
        failures.len(),
        exempt.len(),
        compiler.exemptions(),
    );
    if failures.is_empty() { Ok(Completion::Completed) } else { Err(failures.join("\n").into()) }
}

fn main() {
    let mut trials = vec![Trial::test("every_branch_is_toured", every_branch_is_toured)];
    trials.extend(rendering::trials());
    for compiler in [Compiler::Msl, Compiler::Tint, Compiler::Dxc, Compiler::Fxc] {
        for (set, every) in [("covering_set", false), ("every_shader", true)] {
            let name = format!("{compiler:?}/{set}").to_lowercase();
            let trial = Trial::ignorable_test(name, move || compile(compiler, every));
            trials.push(trial.with_ignored_flag(every));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}
