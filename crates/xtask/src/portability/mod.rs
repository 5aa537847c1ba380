//! `cargo xtask portability`: what can be checked of Windows, macOS and browsers from Debian.

mod compilers;
mod toolchain;

use toolchain::Toolchain;

use crate::setup::apt;
use crate::test::WORKSPACE;
use crate::{Result, command, run};

const TARGETS: [&str; 2] = ["x86_64-pc-windows-msvc", "aarch64-apple-darwin"];

pub fn check() -> Result {
    // The tests of products need an adapter and no compiler, so they are left to `cargo xtask test`.
    shaders(&["--skip", "a_product"])?;
    types()?;
    float_mode_on_aarch64()
}

/// Compiles every shader of the tour, where `check` takes a covering set.
pub fn every_shader() -> Result {
    shaders(&["--ignored"])
}

/// Runs tests/tests/shaders with the compilers that it cannot get for itself.
fn shaders(selection: &[&str]) -> Result {
    let tools = compilers::install()?;
    // These are the features of `cargo xtask test`, so that the two share a build.
    let mut cargo = command(&format!("cargo test --locked {WORKSPACE} --test shaders"));
    cargo.args(["--", "--test-threads", "1"]).args(selection);
    compilers::run_with_wine(cargo.env("ISOBIT_SHADER_TOOLS", &tools), &tools)
}

/// Type-checks the library for each of the targets.
fn types() -> Result {
    let rust = Toolchain::install("1.96.0", &TARGETS)?;
    let mut cargo = rust.cargo("check --locked -p isobit --all-features")?;
    // Only macros and build scripts are built, and they are not worth optimising.
    cargo.args(["--config", r#"profile.dev.package."*".opt-level=0"#]);
    for target in TARGETS {
        cargo.args(["--target", target]);
    }
    run(&mut cargo)
}

/// Runs the CPU's test of floating-point modes on an emulated aarch64, whose register is its own.
fn float_mode_on_aarch64() -> Result {
    const TARGET: &str = "aarch64-unknown-linux-gnu";
    apt("qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross")?;
    // The CPU backend builds with this older Rust, for which the target is at hand.
    let rust = Toolchain::install("1.94.0", &[TARGET])?;
    let mut cargo =
        rust.cargo("test --locked --ignore-rust-version -p isobit --test float_mode")?;
    // The backend stays optimised, as a compiler might move its work past a change of mode.
    cargo.args(["--target", TARGET, "--config", "profile.dev.package.isobit.opt-level=0"]);
    cargo.args(["--config", r#"profile.dev.package."*".opt-level=0"#]);
    let setting = |name: &str| format!("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_{name}");
    cargo.env(setting("LINKER"), "aarch64-linux-gnu-gcc");
    run(cargo.env(setting("RUNNER"), "qemu-aarch64 -L /usr/aarch64-linux-gnu"))
}
