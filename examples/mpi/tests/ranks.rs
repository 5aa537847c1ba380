//! Starts the example with Open MPI, on loopback alone.

use std::process::Command;

#[test]
fn every_number_of_ranks_gives_the_same_bits() {
    let mut lines = Vec::new();
    for ranks in ["1", "2", "3", "7"] {
        let output = Command::new("mpirun")
            .args("--allow-run-as-root --oversubscribe --mca plm isolated --mca pml ob1 --mca btl self,tcp".split(' '))
            .args("--mca btl_tcp_if_include lo --mca oob_tcp_if_include lo -n".split(' '))
            .args([ranks, env!("CARGO_BIN_EXE_isobit-mpi-example")])
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        lines.extend(String::from_utf8(output.stdout).unwrap().lines().map(String::from));
    }
    assert_eq!(lines.len(), 13);
    assert!(
        lines.iter().all(|line| line == &lines[0] && line.starts_with("1000003 terms")),
        "{lines:?}"
    );
}
