//! Every public item of isobit 0.1.0, used as a program of that time would use it.
//!
//! Expected values come from the contract: they are worked out in place with Rust's own scalar
//! arithmetic, or were computed with NumPy and mpmath. Messages and timings are not pinned.

/// Makes two tests of each function of a device: on the CPU, and on the frozen backend.
macro_rules! on_both_backends {
    ($($name:ident),*) => {$(
        mod $name {
            #[test]
            fn on_the_cpu() -> isobit::Result<()> {
                super::$name(&isobit::Device::cpu())
            }

            #[test]
            fn on_the_frozen_backend() -> isobit::Result<()> {
                super::$name(&crate::frozen_device())
            }
        }
    )*};
}

mod arrays;
mod command_line;
mod devices;
mod elementwise;
mod folds;
mod inference;
mod interop;
mod jobs;
mod linear;
mod operators;
mod ordering;
mod parity;
mod stored;
mod vocabulary;

use std::path::{Path, PathBuf};

use isobit::{Array, Device, Element, Result};

fn frozen_device() -> Device {
    Device::from_backend(frozen_backend::Interpreter::default())
}

/// A file or folder of this crate.
fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

/// Compares the elements as `Debug` prints them, which tells all floats apart but the NaNs.
#[track_caller]
fn check<T: Element>(got: Result<Array<T>>, expected: &[T]) {
    let got = got.unwrap().to_vec().unwrap();
    assert_eq!(format!("{got:?}"), format!("{expected:?}"));
}

/// A matrix of `rows` rows.
fn matrix<T: Element>(device: &Device, rows: usize, values: &[T]) -> Result<Array<T>> {
    device.array(values)?.reshape([rows, values.len() / rows])
}
