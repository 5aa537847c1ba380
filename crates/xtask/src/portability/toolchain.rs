//! conda-forge's Rust, which has standard libraries for other targets and needs no rustup.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use crate::{Result, command, root, run};

/// One version of Rust, in a folder of its own under `target`.
pub struct Toolchain {
    prefix: PathBuf,
}

impl Toolchain {
    /// Finds or installs Rust `version` with the standard library of each of `targets`.
    pub fn install(version: &str, targets: &[&str]) -> Result<Self> {
        let prefix = root().join(format!("target/portability/rust-{version}"));
        let has = |target: &&str| prefix.join("lib/rustlib").join(target).exists();
        if !targets.iter().all(has) {
            let verb = if prefix.join("conda-meta").exists() { "install" } else { "create" };
            let mut micromamba = command(&format!("micromamba {verb} --yes --quiet"));
            micromamba.args(["--override-channels", "--channel", "conda-forge"]);
            micromamba.arg("--prefix").arg(&prefix).arg(format!("rust={version}"));
            micromamba.args(targets.iter().map(|target| format!("rust-std-{target}={version}")));
            run(&mut micromamba)
                .map_err(|error| format!("{error}; this check needs micromamba and conda-forge"))?;
        }
        Ok(Self { prefix })
    }

    /// This toolchain's cargo with the words of `arguments`, and a target folder of its own.
    pub fn cargo(&self, arguments: &str) -> Result<Command> {
        let programs = self.prefix.join("bin");
        let mut cargo = Command::new(programs.join("cargo"));
        cargo.args(arguments.split(' ')).current_dir(root());
        cargo.env("RUSTC", programs.join("rustc")).env("RUSTDOC", programs.join("rustdoc"));
        cargo.env("CARGO_TARGET_DIR", self.prefix.join("target"));
        // This compiler links build scripts with the C compiler that is installed beside it.
        let usual = env::var_os("PATH").unwrap_or_default();
        cargo.env("PATH", env::join_paths(env::split_paths(&usual).chain([programs]))?);
        Ok(cargo)
    }
}
