//! Which `--dtype` to recommend, where an operation cannot take its operands as they are.

use isobit::DType::{
    self, Bf16, Bool, Complex32, Complex64, F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64,
};

/// The types to recommend, from the narrowest to the widest.
const BY_WIDTH: [DType; 10] = [Bool, U8, I32, U32, F32, I64, U64, F64, Complex32, Complex64];

/// Whether every value of `from` is one of `to`, which is among [`BY_WIDTH`].
fn holds(to: DType, from: DType) -> bool {
    match from {
        Bool => true,
        U8 => to != Bool,
        U16 => !matches!(to, Bool | U8),
        I8 | I16 => !matches!(to, Bool | U8 | U32 | U64),
        I32 => matches!(to, I32 | I64 | F64 | Complex64),
        U32 => matches!(to, U32 | I64 | U64 | F64 | Complex64),
        F16 | Bf16 | F32 => matches!(to, F32 | F64 | Complex32 | Complex64),
        F64 | Complex32 => to == from || to == Complex64,
        _ => to == from,
    }
}

/// Whether any of these types is complex.
fn has_complex(given: &[DType]) -> bool {
    given.contains(&Complex32) || given.contains(&Complex64)
}

/// The advice for an operation that takes one of `takes`, and was given one operand of `given`.
pub fn for_one(takes: &[DType], given: DType) -> String {
    // A narrower type would do, but its results would wrap sooner.
    let usual = match given {
        Bool => [I64, F32, Complex32],
        Complex64 => [Complex32, F64, F32],
        _ => [F32, I64, Complex32],
    };
    let mut usual = usual.into_iter().filter(|dtype| takes.contains(dtype));
    let exact = usual.clone().find(|&dtype| holds(dtype, given));
    match (exact, usual.next().unwrap_or(F32)) {
        (Some(dtype), _) => format!("pass --dtype {dtype} to convert the data"),
        (None, dtype) => {
            format!("--dtype {dtype} converts the data, and {}", loss(dtype, &[given]))
        }
    }
}

/// The advice for an operation that takes two operands of one of `takes`, and was given these.
pub fn for_two(takes: &[DType], given: [DType; 2]) -> String {
    let mut taken = BY_WIDTH.into_iter().filter(|dtype| takes.contains(dtype));
    if let Some(dtype) = taken.find(|&dtype| given.iter().all(|&from| holds(dtype, from))) {
        return format!("pass --dtype {dtype}, which holds both");
    }
    let nearest: &[DType] = match () {
        () if has_complex(&given) => &[Complex64, Complex32, F64, F32],
        () if given.contains(&F32) || given.contains(&F64) => &[F64, F32],
        () => &[I64, F32],
    };
    let dtype = nearest.iter().copied().find(|dtype| takes.contains(dtype)).unwrap_or(I64);
    format!("it has no type that holds both; --dtype {dtype} {}", loss(dtype, &given))
}

/// What converting `given` to `to` does to their values.
fn loss(to: DType, given: &[DType]) -> &'static str {
    match to {
        F32 | F64 if has_complex(given) => "drops imaginary parts",
        F32 | F64 | Complex32 | Complex64 => "rounds some values",
        _ if given.contains(&U64) => "wraps values from 2^63 on",
        _ => "drops fractions",
    }
}
