//! NumPy's `.npy` files.
//!
//! Versions 1 to 3 are read, in either byte order and in C or Fortran order. Unless you ask for
//! a file's own type, by name or with [`Reader::keep_type`], `int8` and `int16` are widened to `i32`, `uint16` to
//! `u32` and `float16` to `f32`, and `complex128` is rounded to [`Complex32`](crate::Complex32). The format has no
//! `bf16`.
#![doc = example!(
    "# let folder = tempfile::tempdir()?;",
    "# let path = folder.path().join(\"a.npy\");",
    "npy::write(&path, &device.eye::<f64>(2)?)?;",
    "assert_eq!(npy::read::<f32>(&device, &path)?.to_vec()?, [1.0, 0.0, 0.0, 1.0]);",
    "let missing = npy::read::<f32>(&device, path.with_extension(\"old\"));",
    "assert!(matches!(missing, Err(Error::Io { kind: std::io::ErrorKind::NotFound, .. })));"
)]

mod dictionary;
mod header;
mod reader;
mod writer;

pub use reader::{Reader, read};
#[cfg(feature = "npz")]
pub(super) use writer::Encoded;
pub use writer::{write, write_any, write_any_to, write_to};
