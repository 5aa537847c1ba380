//! The library's file formats with any damage. The seed is fixed; the fuzzer looks further.

use std::io::Cursor;
use std::sync::LazyLock;

use isobit::{Device, Error, Result, npy, npz, safetensors};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

static DEVICE: LazyLock<Device> = LazyLock::new(Device::cpu);

/// The same array as `.npy`, `.npz`, compressed `.npz` and `.safetensors`.
static FILES: LazyLock<[Vec<u8>; 4]> = LazyLock::new(|| {
    let x = DEVICE.arange::<i32>(6).unwrap().reshape([3, 2]).unwrap().t();
    let other = DEVICE.ones::<u8>([3]).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let paths = ["0", "1", "2", "3"].map(|name| folder.path().join(name));
    npy::write(&paths[0], &x).unwrap();
    npz::Writer::new().insert("x", &x).insert("a", &other).write(&paths[1]).unwrap();
    npz::Writer::new().insert("x", &x).insert("a", &other).write_compressed(&paths[2]).unwrap();
    safetensors::Writer::new().insert("x", &x).insert("a", &other).write(&paths[3]).unwrap();
    paths.map(|path| std::fs::read(path).unwrap())
});

fn read(format: usize, bytes: &[u8]) -> Result<Vec<i32>> {
    let input = Cursor::new(bytes);
    match format {
        0 => npy::Reader::new(input, "input", None)?.read(&DEVICE),
        1 | 2 => npz::Archive::new(input, "input")?.read(&DEVICE, "x"),
        _ => safetensors::Archive::new(input, "input")?.read(&DEVICE, "x"),
    }?
    .to_vec()
}

#[test]
fn a_view_is_written_in_row_major_order() {
    for (format, bytes) in FILES.iter().enumerate() {
        assert_eq!(read(format, bytes).unwrap(), [0, 2, 4, 1, 3, 5]);
    }
}

#[test]
fn the_expansion_limit_can_be_set() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("zeros.npz");
    npz::Writer::new().insert("x", &DEVICE.zeros::<u8>([1 << 20])?).write_compressed(&path)?;
    let mut archive = npz::Archive::open(&path)?;
    assert_eq!(archive.read::<u8>(&DEVICE, "x")?.len(), 1 << 20);
    archive.set_expansion_limit(1 << 19);
    let refused = archive.read::<u8>(&DEVICE, "x");
    assert!(matches!(refused, Err(Error::Io { message, .. }) if message.contains("524288")));
    Ok(())
}

#[test]
fn a_member_that_claims_more_than_the_file_holds_is_refused() {
    let mut bytes = FILES[2].clone();
    // The last entry of the directory has the size at this offset, unless it is in an extra field.
    let entry = bytes.windows(4).rposition(|window| window == b"PK\x01\x02").unwrap();
    let size = (128u64 + 24).to_le_bytes();
    let extra = bytes[entry..].windows(8).position(|window| window == size);
    bytes[entry + extra.unwrap_or(24)..][..4].copy_from_slice(&0x7000_0000u32.to_le_bytes());
    let error = read(2, &bytes).unwrap_err().to_string();
    assert!(error.contains("more than the file holds"), "{error}");
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 5000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_damaged_file_is_read_within_its_size_or_refused(format in 0..4usize, at: Index, byte: u8, cut: Option<Index>) {
        let mut bytes = FILES[format].clone();
        *at.get_mut(&mut bytes) = byte;
        bytes.truncate(cut.map_or(usize::MAX, |cut| cut.index(bytes.len())));
        match read(format, &bytes) {
            // An archive has a checksum.
            Ok(values) if format == 1 || format == 2 => prop_assert_eq!(values, [0, 2, 4, 1, 3, 5]),
            Ok(values) => prop_assert!(values.len() <= 24),
            Err(error) => prop_assert!(error.to_string().starts_with("input:"), "{}", error),
        }
    }
}
