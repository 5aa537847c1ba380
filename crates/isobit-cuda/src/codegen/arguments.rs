//! A kernel's arguments, as a struct that stands twice: here, and as `Arguments` in its file.
//!
//! The kernel is compiled with an assertion on the size of the struct and on the place and size of
//! each field, so the two cannot drift apart.

use std::fmt::Write;

use isobit_core::job::MAX_PATTERN;

/// A pointer to device memory, or 0.
pub type Address = u64;

/// The `Pattern` of pattern.cuh.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pattern {
    len: u64,
    bytes: [u8; MAX_PATTERN],
}

impl Pattern {
    pub fn new(pattern: &[u8]) -> Self {
        let mut bytes = [0; MAX_PATTERN];
        bytes[..pattern.len()].copy_from_slice(pattern);
        Self { len: pattern.len() as u64, bytes }
    }

    /// Its memory, as words.
    pub fn words(&self) -> impl Iterator<Item = u64> {
        let bytes = self.bytes.as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word));
        std::iter::once(self.len).chain(bytes)
    }
}

/// One field of a struct, in bytes.
pub struct Field {
    pub name: &'static str,
    pub offset: usize,
    pub size: usize,
}

/// A `repr(C)` struct that [`arguments!`] has declared.
pub trait Arguments {
    const FIELDS: &[Field];
}

/// Declares the Rust side of a kernel file's `Arguments`.
macro_rules! arguments {
    ($(#[$doc:meta])* $visibility:vis struct $name:ident { $($field:ident: $type:ty),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        #[repr(C)]
        $visibility struct $name {
            $($field: $type),*
        }

        impl $crate::codegen::arguments::Arguments for $name {
            const FIELDS: &[$crate::codegen::arguments::Field] = &[$($crate::codegen::arguments::Field {
                name: stringify!($field),
                offset: std::mem::offset_of!($name, $field),
                size: size_of::<$type>(),
            }),*];
        }
    };
}

pub(crate) use arguments;

/// C++ that compiles only if a file's `Arguments` has `size` bytes and these fields, and its `Source`,
/// if it is given one, has `source_bytes` bytes.
pub fn layout_checks(size: usize, fields: &[Field], source_bytes: Option<usize>) -> String {
    let mut checks = format!("CHECK_SIZE(Arguments, {size});\n");
    for Field { name, offset, size } in fields {
        let _ = writeln!(checks, "CHECK_FIELD({name}, {offset}, {size});");
    }
    if let Some(bytes) = source_bytes {
        let _ = writeln!(checks, "CHECK_SIZE(Source, {bytes});");
    }
    checks
}
