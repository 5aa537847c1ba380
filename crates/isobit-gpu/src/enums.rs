//! The names by which kernels and shaders know the variants of Rust's enums.

use isobit_core::Op;
use isobit_core::job::{Combine, Ending, Fold, GroupFold, KeyOrder, LadderKernel, Payload};

use crate::Element;
use crate::fold::describe;
use crate::group::number_of;
use crate::interpret::{HIGH_WORD, HOLD, ON_F64};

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

/// The name and number of each value that `FOLD`, `ENDING`, `ORDER`, `PAYLOAD`, `COMBINE`, `ELEMENT` and `RUNG` take,
/// and of each operation of the interpreter.
pub const ENUMS: &[(&str, u32)] = &[
    ("FOLD_ADD", describe(Fold::Add).0),
    ("FOLD_MAX", describe(Fold::Max).0),
    ("FOLD_ARG_MAX", describe(Fold::ArgMax).0),
    ("FOLD_SUM_F32", describe(Fold::SumF32).0),
    ("FOLD_DOT", describe(Fold::Dot).0),
    ("FOLD_SUM_F64", describe(Fold::SumF64).0),
    ("FOLD_DOT_F64", number_of(GroupFold::DotF64)),
    ("ENDING_MEAN", Ending::Mean as u32),
    ("ENDING_ONTO", Ending::Onto as u32),
    ("ORDER_UNSIGNED", KeyOrder::Unsigned as u32),
    ("ORDER_SIGNED", KeyOrder::Signed as u32),
    ("ORDER_FLOAT", KeyOrder::Float as u32),
    ("PAYLOAD_NONE", PayloadKind::None as u32),
    ("PAYLOAD_INDEX", PayloadKind::Index as u32),
    ("PAYLOAD_VALUES", PayloadKind::Values as u32),
    ("COMBINE_WRITE", Combine::Write as u32),
    ("COMBINE_ADD", Combine::Add as u32),
    ("COMBINE_MAX", Combine::Max as u32),
    ("ELEMENT_F32", Element::F32 as u32),
    ("ELEMENT_F64", Element::F64 as u32),
    ("ELEMENT_COMPLEX32", Element::Complex32 as u32),
    ("ELEMENT_COMPLEX64", Element::Complex64 as u32),
    ("ELEMENT_U32", Element::U32 as u32),
    ("ELEMENT_U64", Element::U64 as u32),
    ("ELEMENT_I8X4", Element::I8x4 as u32),
    ("ELEMENT_U8X4", Element::U8x4 as u32),
    ("ELEMENT_F32_IN_F64", Element::F32InF64 as u32),
    ("RUNG_REGISTER", LadderKernel::Register.number()),
    ("RUNG_SHARED", LadderKernel::Shared.number()),
    ("RUNG_ATOMIC_WARP", LadderKernel::AtomicWarp.number()),
    ("RUNG_ATOMIC_TREE", LadderKernel::AtomicTree.number()),
    ("RUNG_ATOMIC_ALL", LadderKernel::AtomicAll.number()),
    ("RUNG_INTERLEAVED", LadderKernel::Interleaved.number()),
    ("OP_ADD", Op::Add as u32),
    ("OP_SUB", Op::Sub as u32),
    ("OP_MUL", Op::Mul as u32),
    ("OP_MUL_HIGH", Op::MulHigh as u32),
    ("OP_DIV", Op::Div as u32),
    ("OP_AND", Op::And as u32),
    ("OP_OR", Op::Or as u32),
    ("OP_XOR", Op::Xor as u32),
    ("OP_SHL", Op::Shl as u32),
    ("OP_SHR", Op::Shr as u32),
    ("OP_SAR", Op::Sar as u32),
    ("OP_LEADING_ZEROS", Op::LeadingZeros as u32),
    ("OP_COUNT_ONES", Op::CountOnes as u32),
    ("OP_EQ", Op::Eq as u32),
    ("OP_LESS", Op::Less as u32),
    ("OP_LESS_SIGNED", Op::LessSigned as u32),
    ("OP_MIN", Op::Min as u32),
    ("OP_MAX", Op::Max as u32),
    ("OP_SELECT", Op::Select as u32),
    ("OP_FLOAT_ADD", Op::FloatAdd as u32),
    ("OP_FLOAT_MUL", Op::FloatMul as u32),
    ("OP_FLOAT_DIV", Op::FloatDiv as u32),
    ("OP_FMA", Op::Fma as u32),
    ("OP_SQRT", Op::Sqrt as u32),
    ("OP_SIN", Op::Sin as u32),
    ("OP_COS", Op::Cos as u32),
    ("OP_EXP", Op::Exp as u32),
    ("OP_LOG", Op::Log as u32),
    ("OP_HOLD", HOLD),
    ("OP_ON_F64", ON_F64),
    ("OP_HIGH_WORD", HIGH_WORD),
];
