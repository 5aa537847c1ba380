//! Files that were stored earlier.
//!
//! isobit 0.1.0 wrote those in `stored`, from the values below. NumPy wrote those in `inputs`.

use std::fs::{self, File};

use isobit::{Complex32, DType, Device, Element, ExactSum, Result, npy};

use crate::{check, matrix, path};

on_both_backends!(arrays_of_every_type, arrays_of_numpy, arrays_in_pieces, sums);

/// Reads the stored 2 x 3 matrix of type `T`, and checks that writing it gives the same elements.
fn stored_array<T: Element>(device: &Device, values: [T; 6]) -> Result<()> {
    let file = path(&format!("stored/{}.npy", T::DTYPE));
    let reader: npy::Reader<File> = npy::Reader::open(&file)?;
    assert_eq!(reader.dtype(), T::DTYPE);
    assert_eq!(reader.shape(), [2, 3]);
    assert!(reader.is_exact() && !reader.is_fortran_order());
    check(reader.read::<T>(device), &values);

    let stored = fs::read(&file).unwrap();
    let elements = &stored[stored.len() - size_of_val(&values)..];
    let mut written = Vec::new();
    npy::write_to(&mut written, &npy::read::<T>(device, &file)?)?;
    assert!(written.ends_with(elements));

    let folder = tempfile::tempdir().unwrap();
    let copy = folder.path().join("copy.npy");
    npy::write(&copy, &matrix(device, 2, &values)?)?;
    assert_eq!(fs::read(copy).unwrap(), written);
    Ok(())
}

fn arrays_of_every_type(device: &Device) -> Result<()> {
    let payload = f32::from_bits(0xFFC0_0001);
    let floats = [-0.0, 0.1, 1e-45, f32::MAX, f32::NEG_INFINITY, payload];
    stored_array(device, [true, false, false, true, true, false])?;
    stored_array(device, [0u8, 1, 2, 127, 128, 255])?;
    stored_array(device, [i32::MIN, -1, 0, 1, 0x0102_0304, i32::MAX])?;
    stored_array(device, [0u32, 1, 2, 0x0102_0304, 1 << 31, u32::MAX])?;
    stored_array(device, [i64::MIN, -1, 0, 1, 0x0102_0304_0506_0708, i64::MAX])?;
    stored_array(device, [0u64, 1, 2, 0x0102_0304_0506_0708, 1 << 63, u64::MAX])?;
    stored_array(device, floats)?;
    stored_array(device, [-0.0, 0.1, 5e-324, f64::MAX, f64::NEG_INFINITY, f64::NAN])?;
    stored_array(device, floats.map(|real| Complex32::new(real, 2.5)))
}

fn numpy_array<T: Element>(device: &Device, name: &str, expected: &[T]) -> Result<()> {
    let reader = npy::Reader::open(path(&format!("inputs/{name}.npy")))?;
    assert_eq!(reader.dtype(), T::DTYPE, "{name}");
    check(reader.read(device), expected);
    Ok(())
}

fn arrays_of_numpy(device: &Device) -> Result<()> {
    numpy_array(device, "int8", &[-128i32, 127])?;
    numpy_array(device, "int16", &[-32768i32, 32767])?;
    numpy_array(device, "uint16", &[1u32, 65535])?;
    numpy_array(device, "float16", &[-1.5f32, 65504.0])?;
    numpy_array(device, "big_endian", &[1i64, -2])?;
    numpy_array(device, "version2", &[1.5f32, 2.5])?;
    numpy_array(device, "version3", &[1.5f32, 2.5])?;
    numpy_array(device, "fortran", &[1i32, 2, 3, 4, 5, 6])?;
    assert!(npy::Reader::open(path("inputs/fortran.npy"))?.is_fortran_order());
    check(npy::read(device, path("inputs/complex128.npy")), &[Complex32::new(0.1, -0.2)]);
    Ok(())
}

fn arrays_in_pieces(device: &Device) -> Result<()> {
    let bytes = fs::read(path("stored/u8.npy")).unwrap();
    let mut reader = npy::Reader::new(&bytes[..], "the bytes", None)?;
    assert_eq!(reader.dtype(), DType::U8);
    check(reader.read_piece::<u8>(device, 4), &[0, 1, 2, 127]);
    check(reader.read_piece::<f64>(device, 4), &[128.0, 255.0]);
    check(reader.read_piece::<u8>(device, 4), &[]);
    assert!(npy::Reader::new(&bytes[..], "the bytes", Some(bytes.len() as u64 - 1)).is_err());
    Ok(())
}

/// Reads a stored sum from its bytes and from its lanes, which are listed one a line.
fn stored_sum(name: &str, fresh: ExactSum) -> Result<ExactSum> {
    let bytes = fs::read(path(&format!("stored/{name}.sum"))).unwrap();
    let text = fs::read_to_string(path(&format!("stored/{name}.lanes"))).unwrap();
    let lanes: Vec<i64> = text.lines().map(|lane| lane.parse().unwrap()).collect();
    let lanes: [i64; 139] = lanes.try_into().unwrap();
    assert_eq!(ExactSum::LANES, 139);
    assert_eq!(fresh.to_lanes(), lanes);
    assert_eq!(ExactSum::from_lanes(&lanes)?, fresh);
    assert_eq!(ExactSum::from_bytes(&fresh.to_bytes())?, fresh);
    assert_eq!(ExactSum::from_bytes(&bytes)?, fresh);
    ExactSum::from_bytes(&bytes)
}

fn sums(device: &Device) -> Result<()> {
    let mut singles = stored_sum("singles", device.array(&[1e30f32, 1.0, 0.5])?.exact_sum()?)?;
    assert_eq!(singles.to_f32(), 1e30);
    singles += &ExactSum::from(-1e30f32);
    assert_eq!(singles.count(), 4u64);
    assert_eq!(singles.to_f32(), 1.5);
    assert_eq!(singles.mean_f32(), 0.375);

    let terms = device.array(&[-1e300f64, 5e-324, -0.1])?;
    let doubles = stored_sum("doubles", terms.exact_sum()?)?;
    assert_eq!(doubles.to_f64(), -1e300);
    assert_eq!(doubles.to_f32(), f32::NEG_INFINITY);
    // Lanes merge by plain addition.
    let mut lanes = doubles.to_lanes();
    for term in [1e300f64, 0.1] {
        for (lane, other) in lanes.iter_mut().zip(ExactSum::from(term).to_lanes()) {
            *lane += other;
        }
    }
    assert_eq!(ExactSum::from_lanes(&lanes)?.to_f64(), 5e-324);
    assert_eq!(doubles.mean_f64(), -1e300 / 3.0);

    let infinite = stored_sum("infinite", ExactSum::from(f32::NEG_INFINITY))?;
    assert_eq!(infinite.to_f64(), f64::NEG_INFINITY);
    let nan = stored_sum("nan", ExactSum::from(f64::NAN))?;
    assert_eq!(nan.to_f64().to_bits(), 0x7FF8_0000_0000_0000);
    let empty = stored_sum("empty", ExactSum::default())?;
    assert_eq!(empty.to_f32().to_bits(), 0);
    assert_eq!(empty.mean_f32().to_bits(), 0x7FC0_0000);
    Ok(())
}
