//! Starts a program with Open MPI, on loopback alone.

use std::ffi::OsStr;
use std::process::{Command, Output};

use isobit::Device;

/// The numbers of ranks that are tested.
pub const COUNTS: [usize; 4] = [1, 2, 3, 7];

/// The backends that open. One that is absent is skipped, unless `ISOBIT_REQUIRE` names it.
fn gpus() -> Vec<&'static str> {
    let required = std::env::var("ISOBIT_REQUIRE").unwrap_or_default();
    let opens = |name: &&str| {
        let opened = Device::open(name).inspect_err(|error| println!("skipped: {error}"));
        assert!(opened.is_ok() || !required.contains(name), "{name} is required");
        opened.is_ok()
    };
    ["wgpu", "cuda"].into_iter().filter(opens).collect()
}

/// Runs `program` on so many ranks. Those from rank 1 on take each GPU backend once, and the others the CPU.
pub fn on_ranks(count: usize, program: &[&OsStr]) -> Output {
    let mut command = Command::new("mpirun");
    command.args("--allow-run-as-root --oversubscribe --bind-to none --timeout 600".split(' '));
    command.args(
        "--mca plm isolated --mca pml ob1 --mca btl self,tcp --mca mpi_yield_when_idle 1"
            .split(' '),
    );
    command.args("--mca btl_tcp_if_include lo --mca oob_tcp_if_include lo".split(' '));
    let devices = ["cpu"].into_iter().chain(gpus()).chain(std::iter::repeat("cpu"));
    for (rank, device) in devices.take(count).enumerate() {
        command.args((rank > 0).then_some(":"));
        command.args(["-n", "1", "env", &format!("ISOBIT_DEVICE={device}")]).args(program);
    }
    command.output().unwrap()
}
