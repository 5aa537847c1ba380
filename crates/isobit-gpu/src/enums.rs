//! The names by which kernels and shaders know the variants of Rust's enums.

use isobit_core::job::{Combine, Fold, KeyOrder, LadderKernel, Payload};

use crate::fold::describe;

/// A [`Payload`] without its buffer.
#[derive(Clone, Copy)]
pub(crate) enum PayloadKind {
    None,
    Index,
    Values,
}

impl PayloadKind {
    pub(crate) fn of(payload: &Payload<'_>) -> Self {
        match payload {
            Payload::None => Self::None,
            Payload::Index => Self::Index,
            Payload::Values(_) => Self::Values,
        }
    }
}

/// The name and number of each value that `FOLD`, `ORDER`, `PAYLOAD`, `COMBINE` and `RUNG` take.
pub const ENUMS: &[(&str, u32)] = &[
    ("FOLD_ADD", describe(Fold::Add).0),
    ("FOLD_MAX", describe(Fold::Max).0),
    ("FOLD_ARG_MAX", describe(Fold::ArgMax).0),
    ("FOLD_SUM_F32", describe(Fold::SumF32).0),
    ("FOLD_DOT", describe(Fold::Dot).0),
    ("FOLD_SUM_F64", describe(Fold::SumF64).0),
    ("ORDER_UNSIGNED", KeyOrder::Unsigned as u32),
    ("ORDER_SIGNED", KeyOrder::Signed as u32),
    ("ORDER_FLOAT", KeyOrder::Float as u32),
    ("PAYLOAD_NONE", PayloadKind::None as u32),
    ("PAYLOAD_INDEX", PayloadKind::Index as u32),
    ("PAYLOAD_VALUES", PayloadKind::Values as u32),
    ("COMBINE_WRITE", Combine::Write as u32),
    ("COMBINE_ADD", Combine::Add as u32),
    ("COMBINE_MAX", Combine::Max as u32),
    ("RUNG_REGISTER", LadderKernel::Register.number()),
    ("RUNG_SHARED", LadderKernel::Shared.number()),
    ("RUNG_ATOMIC_WARP", LadderKernel::AtomicWarp.number()),
    ("RUNG_ATOMIC_TREE", LadderKernel::AtomicTree.number()),
    ("RUNG_ATOMIC_ALL", LadderKernel::AtomicAll.number()),
    ("RUNG_INTERLEAVED", LadderKernel::Interleaved.number()),
];
