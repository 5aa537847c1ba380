//! A kernel's arguments, as a struct that stands twice: here, and as `Arguments` in its file.
//!
//! The kernel is compiled with an assertion on the size of the struct and on the place and size of
//! each field, so the two cannot drift apart.

use std::fmt::Write;

/// A pointer to device memory, or 0.
pub type Address = u64;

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
    ($(#[$doc:meta])* struct $name:ident { $($field:ident: $type:ty),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        #[repr(C)]
        struct $name {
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

/// C++ that compiles only if a file's `Arguments` is laid out as `A` is, and its `Source`, if it is
/// given one, has `source_bytes` bytes.
pub fn layout_checks<A: Arguments>(source_bytes: Option<usize>) -> String {
    let mut checks = format!("CHECK_SIZE(Arguments, {});\n", size_of::<A>());
    for Field { name, offset, size } in A::FIELDS {
        let _ = writeln!(checks, "CHECK_FIELD({name}, {offset}, {size});");
    }
    if let Some(bytes) = source_bytes {
        let _ = writeln!(checks, "CHECK_SIZE(Source, {bytes});");
    }
    checks
}
