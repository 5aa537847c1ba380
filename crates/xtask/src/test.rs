//! `cargo xtask test`.

use crate::setup::Setup;
use crate::{Result, command, root, run};

pub fn run_all() -> Result {
    let setup = Setup::new();
    setup.report()?;
    let cargo_test = |arguments: &str| {
        let mut cargo = command(&format!("cargo test --locked --no-fail-fast {arguments}"));
        cargo.envs(setup.swiftshader.map(|path| ("VK_ADD_DRIVER_FILES", path)));
        if let Some(nvrtc) = &setup.nvrtc {
            cargo.env("ISOBIT_NVRTC", nvrtc).env("ISOBIT_REQUIRE_NVRTC", "1");
        }
        if setup.adapters > 0 && std::env::var_os("ISOBIT_REQUIRE").is_none() {
            cargo.env("ISOBIT_REQUIRE", format!("wgpu:{}", setup.adapters - 1));
        }
        run(cargo.env("ISOBIT_CACHE", root().join("target/kernel-cache")))
    };
    if setup.mpi {
        cargo_test(
            "--manifest-path crates/isobit-mpi/Cargo.toml --workspace --target-dir target/mpi",
        )?;
    }
    cargo_test("--workspace --all-features")?;
    // Rust's own harness cannot skip a test as it runs, so those that need more are ignored.
    if setup.nvrtc.is_some() {
        cargo_test("--workspace --all-features --lib -- --ignored arguments_that_differ")?;
    }
    if setup.adapters > 0 {
        cargo_test("--workspace --all-features --test float_mode -- --ignored")?;
    }
    setup.report()
}
