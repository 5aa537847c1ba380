//! What an operation is, and how a list of them is written.

use isobit::{AnyArray, DType};

use super::Call;
use crate::report::Result;

pub struct Op {
    /// Its name, then any others.
    pub names: &'static str,
    /// Its operands, then its options. The command line is checked against this.
    pub usage: &'static str,
    /// The types that its data may have.
    pub takes: &'static [DType],
    pub run: fn(&Call<'_>) -> Result<AnyArray>,
}

impl Op {
    pub fn name(&self) -> &'static str {
        self.names.split(' ').next().unwrap_or_default()
    }
}

/// Lists operations by usage. One that names its types gets its first operand, which has one of them.
macro_rules! ops {
    ($($usage:literal { $($names:literal $(: $takes:expr)? => |$($name:ident),*| $body:expr;)* })*) => {
        pub const OPS: &[super::Op] = &[$($(
            super::Op {
                names: $names,
                usage: $usage,
                takes: ops!(@takes $($takes)?),
                run: ops!(@run [$($takes)?] |$($name),*| $body),
            },
        )*)*];
    };
    (@takes) => { crate::types::ELEMENT };
    (@takes $takes:expr) => { $takes };
    (@run [] |$call:ident| $body:expr) => { |$call| Ok($body?) };
    (@run [$takes:expr] |$a:ident| $body:expr) => { ops!(@run [$takes] |call, $a| $body) };
    (@run [$takes:expr] |$call:ident, $a:ident| $body:expr) => {
        |$call| {
            let $a = &$call.data(0)?;
            $call.must_take($a.dtype(), $takes)?;
            Ok($body?)
        }
    };
}
