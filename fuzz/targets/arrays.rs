//! Reads any bytes as a `.npy`, a `.npz` and a `.safetensors` file.

#![no_main]

use std::io::{Cursor, Read};
use std::sync::LazyLock;

use isobit::{Complex32, DType, Device, Element, Result, npy, npz, safetensors};

static DEVICE: LazyLock<Device> = LazyLock::new(Device::cpu);

/// Reads an array in its own type, so that no time goes into a cast.
fn read(reader: npy::Reader<impl Read>) -> Result<()> {
    fn read_as<T: Element>(reader: npy::Reader<impl Read>) -> Result<()> {
        let shape = reader.shape().to_vec();
        reader.read::<T>(&DEVICE).map(|array| assert_eq!(array.shape(), shape))
    }
    match reader.dtype() {
        DType::Bool => read_as::<bool>(reader),
        DType::U8 => read_as::<u8>(reader),
        DType::I32 => read_as::<i32>(reader),
        DType::U32 => read_as::<u32>(reader),
        DType::I64 => read_as::<i64>(reader),
        DType::U64 => read_as::<u64>(reader),
        DType::F64 => read_as::<f64>(reader),
        DType::Complex32 => read_as::<Complex32>(reader),
        _ => read_as::<f32>(reader),
    }
}

/// An error must name its file.
fn check(outcome: Result<()>) {
    if let Err(error) = outcome {
        assert!(error.to_string().starts_with("input:"), "{error}");
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for size in [None, Some(bytes.len() as u64)] {
        check(npy::Reader::new(bytes, "input", size).and_then(read));
    }
    check(npz::Archive::new(Cursor::new(bytes), "input").map(|mut archive| {
        for name in archive.names().to_vec() {
            check(archive.reader(&name).and_then(read));
        }
    }));
    check(safetensors::Archive::new(Cursor::new(bytes), "input").map(|mut archive| {
        for name in archive.names().to_vec() {
            check(archive.reader(&name).and_then(read));
        }
    }));
});
