//! The steps on 32-bit words, which every program can be lowered to.

/// An operation on 32-bit words.
///
/// Integer operations wrap. Float operations read and give the bits of an `f32`: they round to
/// nearest-even, keep subnormals, and give [`NAN_F32`](crate::NAN_F32) for every NaN.
///
/// This set is closed, so that a backend keeps working: new operations are composed from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// `a + b`.
    Add,
    /// `a - b`.
    Sub,
    /// The low word of `a * b`.
    Mul,
    /// The high word of the unsigned `a * b`.
    MulHigh,
    /// The unsigned `a / b`, or 0 if `b` is 0.
    Div,
    /// `a & b`.
    And,
    /// `a | b`.
    Or,
    /// `a ^ b`.
    Xor,
    /// `a << (b % 32)`.
    Shl,
    /// `a >> (b % 32)`, shifting in zeros.
    Shr,
    /// `a >> (b % 32)`, shifting in the sign.
    Sar,
    /// The number of leading zero bits of `a`.
    LeadingZeros,
    /// The number of one bits of `a`.
    CountOnes,
    /// 1 if `a == b`, else 0.
    Eq,
    /// 1 if `a < b` as unsigned numbers, else 0.
    Less,
    /// 1 if `a < b` as signed numbers, else 0.
    LessSigned,
    /// The unsigned minimum.
    Min,
    /// The unsigned maximum.
    Max,
    /// `b` if `a` is not 0, else `c`.
    Select,
    /// The float `a + b`.
    FloatAdd,
    /// The float `a * b`.
    FloatMul,
    /// The float `a / b`.
    FloatDiv,
    /// The float `a * b + c`, rounded once.
    Fma,
    /// The square root of `a`.
    Sqrt,
    /// The correctly rounded sine of `a`.
    Sin,
    /// The correctly rounded cosine of `a`.
    Cos,
    /// The correctly rounded `e` to the power `a`.
    Exp,
    /// The correctly rounded natural logarithm of `a`.
    Log,
}

impl Op {
    /// How many arguments it reads.
    #[inline]
    pub const fn arity(self) -> usize {
        use Op::*;
        match self {
            LeadingZeros | CountOnes | Sqrt | Sin | Cos | Exp | Log => 1,
            Select | Fma => 3,
            _ => 2,
        }
    }

    /// The result for one set of arguments: the definition of the operation.
    ///
    /// `Sin`, `Cos`, `Exp` and `Log` run their [`Op::expansion`], which is slow. The other float
    /// operations need the thread to be in the default floating-point mode, which
    /// [`Program::evaluate`](crate::Program::evaluate) sees to.
    #[inline(always)]
    pub fn apply(self, a: u32, b: u32, c: u32) -> u32 {
        let (x, y, z) = (f32::from_bits(a), f32::from_bits(b), f32::from_bits(c));
        let float = |value: f32| if value.is_nan() { crate::NAN_F32 } else { value.to_bits() };
        match self {
            Self::Add => a.wrapping_add(b),
            Self::Sub => a.wrapping_sub(b),
            Self::Mul => a.wrapping_mul(b),
            Self::MulHigh => ((u64::from(a) * u64::from(b)) >> 32) as u32,
            Self::Div => a.checked_div(b).unwrap_or(0),
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::Shl => a.wrapping_shl(b),
            Self::Shr => a.wrapping_shr(b),
            Self::Sar => (a as i32).wrapping_shr(b) as u32,
            Self::LeadingZeros => a.leading_zeros(),
            Self::CountOnes => a.count_ones(),
            Self::Eq => u32::from(a == b),
            Self::Less => u32::from(a < b),
            Self::LessSigned => u32::from((a as i32) < (b as i32)),
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::Select => std::hint::select_unpredictable(a != 0, b, c),
            Self::FloatAdd => float(x + y),
            Self::FloatMul => float(x * y),
            Self::FloatDiv => float(x / y),
            Self::Fma => float(x.mul_add(y, z)),
            Self::Sqrt => float(x.sqrt()),
            Self::Sin | Self::Cos | Self::Exp | Self::Log => {
                self.expansion().map_or(0, |program| program.apply(a.into()) as u32)
            }
        }
    }
}

/// One step of a [`Program`](crate::Program). Its value is a word; it names earlier steps by their index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// A word of the current element of an input.
    Input {
        /// Which input.
        input: u32,
        /// 0 for the low word, 1 for the high word.
        word: u32,
    },
    /// A word of any element of a table. A position past the table's end gives 0.
    Gather {
        /// Which table.
        table: u32,
        /// 0 for the low word, 1 for the high word.
        word: u32,
        /// The steps that give the low and high words of the position.
        position: [u32; 2],
    },
    /// A value that comes with each run, so that changing it needs no new kernel.
    Param(u32),
    /// A value fixed in the program.
    Const(u32),
    /// An operation. Arguments past its arity repeat the first.
    Op(Op, [u32; 3]),
}

impl Node {
    /// The steps that it reads.
    #[doc(hidden)]
    #[inline]
    pub fn arguments(&self) -> &[u32] {
        match self {
            Self::Op(op, arguments) => &arguments[..op.arity()],
            Self::Gather { position, .. } => position,
            Self::Input { .. } | Self::Param(_) | Self::Const(_) => &[],
        }
    }
}
