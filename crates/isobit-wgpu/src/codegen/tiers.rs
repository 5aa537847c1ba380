//! How far shaders may trust the adapter's float unit.

use std::fmt;

use isobit_gpu::emit::{FloatUnit, Machine};

/// The hardware shortcuts in use. With none, all arithmetic is done with integers.
#[derive(Clone, Copy, Default)]
pub struct Tiers {
    /// Guarded `+` and `*`, and estimates for `/` and `sqrt`.
    pub hardware: bool,
    /// Guarded `fma`.
    pub fused: bool,
    /// Zeros, infinities and overflow are as IEEE 754 has them, so arithmetic needs no branch for them.
    pub specials: bool,
    /// `sin`, `cos`, `exp` and `log` in `f64`.
    pub fast_f64: bool,
    /// The same for `tanh`, `atan2` and `pow`, whose many `f64` steps pay only at nearly the speed of `f32`.
    pub full_rate_f64: bool,
    /// 64-bit integers, for the whole product of two words.
    pub int64: bool,
    /// `f64` arithmetic. It needs `int64`, the only way to the bits of an `f64`.
    pub exact_f64: bool,
}

impl Tiers {
    /// What the cost of a program is counted for.
    pub fn machine(self) -> Machine {
        match self {
            Self { exact_f64: true, .. } => Machine::WgslWithF64,
            Self { fused: true, .. } => Machine::Wgsl,
            _ => Machine::WgslUnfused,
        }
    }

    /// Which fast paths of functions they allow.
    pub fn float_unit(self) -> FloatUnit {
        match self {
            Self { full_rate_f64: true, .. } => FloatUnit::Double,
            Self { fast_f64: true, .. } => FloatUnit::SlowDouble,
            Self { fused: true, .. } => FloatUnit::Single,
            _ => FloatUnit::Untrusted,
        }
    }
}

impl fmt::Display for Tiers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unit = |hardware| if hardware { "hardware" } else { "integer" };
        write!(
            f,
            "{} arithmetic, {} fma, {} functions, {} f64",
            unit(self.hardware),
            unit(self.fused),
            unit(self.fast_f64),
            unit(self.exact_f64)
        )?;
        if self.full_rate_f64 && self.exact_f64 { write!(f, " at full rate") } else { Ok(()) }
    }
}
