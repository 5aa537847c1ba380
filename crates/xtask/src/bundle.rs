//! `cargo xtask bundle`: a folder for a GPU host that has no Rust.

use std::fs;
use std::process::Stdio;

use serde_json::Value;

use crate::{Result, command, root};

/// The targets that are bundled, and their names in the bundle.
const PROGRAMS: [(&str, &str); 5] = [
    ("isobit", "isobit"),
    ("parity", "parity"),
    ("backends", "criterion"),
    ("state_estimation", "state_estimation"),
    ("encoder", "encoder"),
];

pub fn make() -> Result {
    let mut cargo = command(
        "cargo build --locked --release --workspace --message-format json-render-diagnostics",
    );
    cargo.args([
        "--bin",
        "isobit",
        "--test",
        "parity",
        "--bench",
        "backends",
        "--example",
        "state_estimation",
        "--example",
        "encoder",
    ]);
    let built = cargo.stderr(Stdio::inherit()).output()?;
    if !built.status.success() {
        return Err("the build failed".into());
    }
    let (folder, mut bytes) = (root().join("dist"), 0);
    fs::create_dir_all(folder.join("peers"))?;
    for line in String::from_utf8(built.stdout)?.lines() {
        let message: Value = serde_json::from_str(line)?;
        let program = PROGRAMS.iter().find(|program| message["target"]["name"] == program.0);
        if let (Some((_, name)), Some(path)) = (program, message["executable"].as_str()) {
            bytes += fs::copy(path, folder.join(name))?;
        }
    }
    for entry in fs::read_dir(root().join("benches/peers"))? {
        let entry = entry?;
        if entry.file_type()?.is_file() {
            bytes += fs::copy(entry.path(), folder.join("peers").join(entry.file_name()))?;
        }
    }
    println!("{}: {:.1} MiB", folder.display(), bytes as f64 / f64::from(1 << 20));
    Ok(())
}
