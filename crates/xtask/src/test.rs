//! `cargo xtask test` and `cargo xtask thorough`.

use std::process::Command;

use crate::setup::{Setup, apt};
use crate::{Result, command, root, run};

/// Every crate with tests in Rust. Naming the same ones each time keeps cargo from building any twice.
pub const WORKSPACE: &str = "--workspace --exclude isobit-python --all-features";

fn test_command(setup: &Setup, arguments: &str) -> Command {
    let mut cargo = command(&format!("cargo test --locked --no-fail-fast {arguments}"));
    cargo.envs(setup.swiftshader.map(|path| ("VK_ADD_DRIVER_FILES", path)));
    if let Some(nvrtc) = &setup.nvrtc {
        cargo.env("ISOBIT_NVRTC", nvrtc).env("ISOBIT_REQUIRE_NVRTC", "1");
    }
    if setup.adapters > 0 && std::env::var_os("ISOBIT_REQUIRE").is_none() {
        cargo.env("ISOBIT_REQUIRE", format!("wgpu:{}", setup.adapters - 1));
    }
    cargo.env("ISOBIT_CACHE", root().join("target/kernel-cache"));
    cargo
}

fn cargo_test(setup: &Setup, arguments: &str) -> Result {
    run(&mut test_command(setup, arguments))
}

pub fn usual() -> Result {
    let setup = Setup::new();
    setup.report()?;
    cargo_test(&setup, WORKSPACE)?;
    // Rust's own harness cannot skip a test as it runs, so those that need more are ignored.
    if setup.nvrtc.is_some() {
        cargo_test(&setup, &format!("{WORKSPACE} --lib -- --ignored arguments_that_differ"))?;
    }
    if setup.adapters > 0 {
        cargo_test(&setup, &format!("{WORKSPACE} --test float_mode -- --ignored"))?;
    }
    setup.report()
}

/// The rest of the suite on the software adapters, and the tests on several ranks.
pub fn thorough() -> Result {
    let setup = Setup::new();
    setup.report()?;
    if setup.mpi {
        let arguments =
            "--manifest-path crates/isobit-mpi/Cargo.toml --workspace --target-dir target";
        // Ranks that wait for one on SwiftShader would take the cores that it compiles on.
        let mut lavapipe = Setup::new();
        lavapipe.adapters -= usize::from(lavapipe.swiftshader.take().is_some());
        cargo_test(&lavapipe, arguments)?;
    }
    let arguments = format!("{WORKSPACE} --test parity -- --ignored [thorough]");
    let mut suite = test_command(&setup, &arguments);
    // The adapters' compilers spend up to a fifth of their time in glibc's allocator.
    if apt("libmimalloc2.0").is_ok() {
        suite.env("LD_PRELOAD", "libmimalloc.so.2");
    }
    run(&mut suite)?;
    setup.report()
}
