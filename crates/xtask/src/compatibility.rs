//! `cargo xtask compatibility`: programs that were written against a release still work.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use xxhash_rust::xxh3::Xxh3;

use crate::setup::Setup;
use crate::test::WORKSPACE;
use crate::{Result, command, root, run};

/// The folder of each frozen client in `compat`, and the checksum of its files. A line that is
/// here never changes.
const CLIENTS: [(&str, u64); 1] = [("v0.1", 0x7df7_1ea1_4131_7163)];
/// What cargo writes into a client's folder.
const NOT_FROZEN: [&str; 2] = ["Cargo.lock", "target"];

/// The commit of the latest release, and the features that it had.
const RELEASE: &str = "0a3a9510dae220d4db495fcf5db6c1c94a28f28b";
const RELEASED_FEATURES: &str = "isobit/cuda,isobit/wgpu,isobit/ndarray,isobit/npy,isobit/tracing";
const STABLE_CRATES: [&str; 3] = ["isobit", "isobit-core", "isobit-parity"];
/// A version of cargo-semver-checks reads the rustdoc JSON of only a few versions of Rust.
const SEMVER_CHECKS: &str = "0.51.0";
/// Nothing that is built with these options runs for long, so the build is all of the cost.
const UNOPTIMISED: &str =
    r#"--config profile.dev.debug=false --config profile.dev.package."*".opt-level=0"#;

pub fn check_all() -> Result {
    for (name, checksum) in CLIENTS {
        must_be_unedited(name, checksum)?;
    }
    let setup = Setup::new();
    let binary = build_command_line()?;
    for (name, _) in CLIENTS {
        test_client(name, &binary, &setup)?;
    }
    check_interfaces()?;
    setup.report()
}

fn must_be_unedited(name: &str, committed: u64) -> Result {
    let mut hasher = Xxh3::new();
    hash_folder(&root().join("compat").join(name), "", &mut hasher)?;
    let found = hasher.digest();
    if found == committed {
        return Ok(());
    }
    let message = format!(
        "compat/{name} is frozen, but its checksum is {found:#018x}, not {committed:#018x}: \
         restore its files, and make isobit work with them"
    );
    Err(message.into())
}

/// Hashes the name and contents of each file, in the order of the names.
fn hash_folder(folder: &Path, prefix: &str, hasher: &mut Xxh3) -> Result {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        names.push(entry?.file_name().to_string_lossy().into_owned());
    }
    names.retain(|name| !NOT_FROZEN.contains(&name.as_str()));
    names.sort();
    for name in names {
        let path = folder.join(&name);
        if path.is_dir() {
            hash_folder(&path, &format!("{prefix}{name}/"), hasher)?;
        } else {
            let contents = fs::read(path)?;
            hasher.update(format!("{prefix}{name} {}\n", contents.len()).as_bytes());
            hasher.update(&contents);
        }
    }
    Ok(())
}

/// Runs a command, and gives its standard output.
fn output(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output()?;
    if !output.status.success() {
        return Err(format!("{command:?} failed: {}", output.status).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

/// Builds `isobit` as `cargo xtask test` does, so that after it there is nothing to build.
fn build_command_line() -> Result<PathBuf> {
    let mut cargo = command(&format!("cargo test --locked {WORKSPACE} --no-run"));
    // Cargo builds a package's program for any of its integration tests.
    cargo.args(["--test", "commands"]);
    cargo.args(["--quiet", "--message-format", "json-render-diagnostics"]);
    for line in output(&mut cargo)?.lines() {
        let message: Value = serde_json::from_str(line)?;
        let is_program =
            message["target"]["name"] == "isobit" && message["profile"]["test"] == false;
        if is_program && let Some(path) = message["executable"].as_str() {
            return Ok(path.into());
        }
    }
    Err("cargo did not build the command line".into())
}

/// Whether the command line finds a device of this backend.
fn has_device(binary: &Path, backend: &str) -> Result<bool> {
    let listed = output(Command::new(binary).args(["devices", "--json"]))?;
    let devices: Vec<Value> = serde_json::from_str(&listed)?;
    let mut available = devices.iter().filter(|device| device["available"] == true);
    Ok(available.any(|device| device["device"].as_str().is_some_and(|id| id.starts_with(backend))))
}

fn test_client(name: &str, binary: &Path, setup: &Setup) -> Result {
    let folder = root().join("compat").join(name);
    fs::copy(root().join("Cargo.lock"), folder.join("Cargo.lock"))?;
    let cargo_test = |arguments: &str| {
        let mut cargo = command(&format!("cargo test {arguments}"));
        run(cargo.current_dir(&folder).env("ISOBIT_BINARY", binary))
    };
    cargo_test("--no-fail-fast")?;

    // The tests that need a device were shown as ignored above.
    let required = std::env::var("ISOBIT_REQUIRE").unwrap_or_default();
    for backend in ["cuda", "wgpu"] {
        let was_installed = backend == "wgpu" && setup.adapters > 0;
        if was_installed || required.contains(backend) || has_device(binary, backend)? {
            cargo_test(&format!("--test client -- --ignored needs_{backend}"))?;
        }
    }
    Ok(())
}

/// Compares the interfaces of the stable crates with those of the release.
fn check_interfaces() -> Result {
    let lookup = command("git cat-file -e").arg(RELEASE).output();
    if !lookup.is_ok_and(|lookup| lookup.status.success()) {
        eprintln!("SKIPPED: cargo-semver-checks; to get it: a git clone that has commit {RELEASE}");
        let refused = std::env::var_os("CI").is_some();
        return if refused { Err("nothing may be skipped when CI is set".into()) } else { Ok(()) };
    }
    let folder = root().join("target/semver");
    let tool = install_semver_checks(&folder)?;
    let released = folder.join(RELEASE);
    if !released.exists() {
        document(&extract_release(&folder)?, &folder, &released)?;
    }
    let current = folder.join("current");
    document(root(), &folder, &current)?;

    for name in STABLE_CRATES {
        let file = format!("{}.json", name.replace('-', "_"));
        let mut check = Command::new(&tool);
        // Additions are allowed and nothing else is, whatever the version numbers say.
        check.args(["semver-checks", "--release-type", "minor"]);
        check.arg("--baseline-rustdoc").arg(released.join(&file));
        check.arg("--current-rustdoc").arg(current.join(&file));
        run(&mut check)?;
    }
    Ok(())
}

fn install_semver_checks(folder: &Path) -> Result<PathBuf> {
    // Cargo does nothing if this version is there already.
    let mut install = command(&format!("cargo install --quiet --locked --debug {UNOPTIMISED}"));
    install.arg(format!("cargo-semver-checks@{SEMVER_CHECKS}")).arg("--root").arg(folder);
    run(install.env("CARGO_INCREMENTAL", "0"))?;
    Ok(folder.join("bin/cargo-semver-checks"))
}

/// Writes out the files of the release, and gives their folder.
fn extract_release(folder: &Path) -> Result<PathBuf> {
    let sources = folder.join("sources");
    if sources.exists() {
        fs::remove_dir_all(&sources)?;
    }
    fs::create_dir_all(&sources)?;
    let archive = folder.join("sources.tar");
    run(command("git archive --output").arg(&archive).arg(RELEASE))?;
    run(command("tar -xf").arg(&archive).current_dir(&sources))?;
    Ok(sources)
}

/// Writes the rustdoc JSON of the stable crates of `workspace` to the folder `destination`.
///
/// cargo-semver-checks can do this itself, but it would ignore the lock file, and would check the
/// dependencies again for each crate and each side.
fn document(workspace: &Path, folder: &Path, destination: &Path) -> Result {
    let build = folder.join("build");
    let cargo = |words: &str| {
        let mut cargo = command(&format!("cargo {words} --quiet --locked {UNOPTIMISED}"));
        cargo.current_dir(workspace).env("CARGO_TARGET_DIR", &build);
        cargo
    };
    // The two sides share their dependencies, but cargo would take one's crates for the other's.
    run(&mut cargo("clean --workspace"))?;
    let mut doc = cargo(&format!("doc --lib --no-deps --features {RELEASED_FEATURES}"));
    for name in STABLE_CRATES {
        doc.args(["--package", name]);
    }
    // JSON is an unstable output of rustdoc.
    doc.env("RUSTC_BOOTSTRAP", "1").env(
        "RUSTDOCFLAGS",
        "-Z unstable-options --output-format json --document-private-items \
         --document-hidden-items --cap-lints allow",
    );
    run(&mut doc)?;
    if destination.exists() {
        fs::remove_dir_all(destination)?;
    }
    Ok(fs::rename(build.join("doc"), destination)?)
}
