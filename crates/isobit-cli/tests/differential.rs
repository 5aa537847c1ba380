//! The differential test of `isobit check`.

#[expect(dead_code, reason = "these commands read no files")]
mod common;

use common::Folder;

#[test]
fn a_seed_runs_one_chain() {
    let report = Folder::with(&[]).prints("check --device cpu --seed 1");
    assert!(report.contains("chains: 1 passed, 0 failed, 0 met a limit; steps: 25"), "{report}");
    assert!(report.ends_with("Every device tested gives the CPU's bits."), "{report}");
}

#[test]
fn a_search_starts_from_its_seed_and_counts_its_chains() {
    let report = Folder::with(&[]).prints("check --device cpu --differential 1 --seed 70");
    assert!(report.contains("seeds from 70 on"), "{report}");
    assert!(report.contains(" passed, 0 failed") && !report.contains(" 0 passed"), "{report}");
}

#[test]
fn flags_that_would_test_nothing_or_two_things_are_refused() {
    let folder = Folder::with(&[]);
    folder.fails("check --differential 0", 2, "--differential");
    folder.fails("check --all --differential 5", 2, "cannot be used with");
    folder.fails("check --all --seed 5", 2, "cannot be used with");
}

#[test]
fn with_no_gpu_the_chains_do_not_pass() {
    let folder = Folder::with(&[]);
    let mut command = folder.command("check --seed 1");
    command.env("CUDA_VISIBLE_DEVICES", "").env("WGPU_BACKEND", "none");
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(3));
    assert!(String::from_utf8_lossy(&output.stderr).contains("a GPU is unavailable"));
}
