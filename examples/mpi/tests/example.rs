//! The example, on several ranks and backends.

mod launch;

use std::process::{Command, Output};

use isobit::{Device, Generator, npy};

const PROGRAM: &str = env!("CARGO_BIN_EXE_isobit-mpi-example");

fn text(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn every_number_of_ranks_gives_the_digests_of_one_device() -> isobit::Result<()> {
    let (folder, mut generator) = (tempfile::tempdir().unwrap(), Generator::new(1));
    let path = folder.path().join("matrix.npy");
    let mut normal = || generator.normal::<f32>(&Device::cpu(), [301, 5]);
    npy::write(&path, &(normal()? * (normal()? * 6.0)?.exp()?)?)?;

    let alone =
        Command::new(PROGRAM).arg(&path).arg("--one-device").env("ISOBIT_DEVICE", "cpu").output();
    let expected = text(alone.unwrap());
    assert_eq!(expected.lines().count(), 23);
    for count in launch::COUNTS {
        let got = text(launch::on_ranks(count, &[PROGRAM.as_ref(), path.as_ref()]));
        assert_eq!(got, expected, "on {count} ranks");
    }
    Ok(())
}

#[test]
fn a_missing_file_ends_all_ranks_with_its_name() {
    let output = launch::on_ranks(2, &[PROGRAM.as_ref(), "absent.npy".as_ref()]);
    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("error: rank 0: absent.npy"));
}
