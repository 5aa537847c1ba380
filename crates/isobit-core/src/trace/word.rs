//! The operations of a traced 32-bit value.

use std::ops;

use super::graph::{Word, record};
use crate::ir::Step;
use crate::{Node, Op, float_mode};

impl From<u32> for Word {
    fn from(value: u32) -> Self {
        Self::Const(value)
    }
}

macro_rules! methods {
    ($($name:ident($($arg:ident),*) = $op:ident;)*) => {$(
        #[doc = concat!("[`Op::", stringify!($op), "`].")]
        pub fn $name(self $(, $arg: impl Into<Word>)*) -> Self {
            let given = [self $(, $arg.into())*];
            Self::apply(Op::$op, std::array::from_fn(|i| *given.get(i).unwrap_or(&self)))
        }
    )*};
}

impl Word {
    /// A value that is passed at run time, so that it is no part of the program.
    pub fn param(value: u32) -> Self {
        record(|graph| graph.param(value, None))
    }

    /// The bits of a constant `f32`.
    pub const fn float(value: f32) -> Self {
        Self::Const(value.to_bits())
    }

    /// Any operation. Arguments past its arity repeat the first.
    pub fn apply(op: Op, arguments: [Self; 3]) -> Self {
        use Word::Const;
        match (op, arguments) {
            (_, [Const(a), Const(b), Const(c)]) => {
                Const(float_mode::with_default(|| op.apply(a, b, c)))
            }
            (Op::Add | Op::Sub | Op::Or | Op::Xor | Op::Shl | Op::Shr, [a, Const(0), _]) => a,
            (Op::Add | Op::Or | Op::Xor, [Const(0), b, _]) => b,
            (Op::And | Op::Mul | Op::MulHigh | Op::Less, [_, Const(0), _]) => Const(0),
            (Op::And | Op::Mul | Op::MulHigh | Op::Shl | Op::Shr, [Const(0), ..]) => Const(0),
            (Op::Less, [a, b, _]) if a == b => Const(0),
            (Op::Select, [Const(0), _, c]) => c,
            (Op::Select, [Const(_), b, _]) => b,
            (Op::Select, [_, b, c]) if b == c => b,
            _ => record(|graph| Step::Word(Node::Op(op, arguments.map(|word| graph.index(word))))),
        }
    }

    methods! {
        mul_high(b) = MulHigh;
        sar(b) = Sar;
        leading_zeros() = LeadingZeros;
        count_ones() = CountOnes;
        equals(b) = Eq;
        less(b) = Less;
        less_signed(b) = LessSigned;
        min(b) = Min;
        max(b) = Max;
        select(b, c) = Select;
        float_add(b) = FloatAdd;
        float_mul(b) = FloatMul;
        float_div(b) = FloatDiv;
        fma(b, c) = Fma;
        sqrt() = Sqrt;
        sin() = Sin;
        cos() = Cos;
        exp() = Exp;
        log() = Log;
    }

    /// The unsigned `self > other`.
    pub fn greater(self, other: impl Into<Self>) -> Self {
        other.into().less(self)
    }

    /// 1 if this is 0, else 0.
    pub fn is_zero(self) -> Self {
        self.equals(0)
    }

    /// 0 if this is 0, else 1.
    pub fn is_nonzero(self) -> Self {
        self.min(1)
    }

    /// The two's complement negation where `negate` is 1.
    pub fn negate_if(self, negate: Self) -> Self {
        negate.select(-self, self)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident = $op:ident;)*) => {$(
        impl<B: Into<Word>> ops::$trait<B> for Word {
            type Output = Self;

            fn $method(self, other: B) -> Self {
                Self::apply(Op::$op, [self, other.into(), self])
            }
        }
    )*};
}

operators! {
    Add add = Add;
    Sub sub = Sub;
    Mul mul = Mul;
    Div div = Div;
    BitAnd bitand = And;
    BitOr bitor = Or;
    BitXor bitxor = Xor;
    Shl shl = Shl;
    Shr shr = Shr;
}

impl ops::Neg for Word {
    type Output = Self;

    fn neg(self) -> Self {
        Self::Const(0) - self
    }
}

impl ops::Not for Word {
    type Output = Self;

    fn not(self) -> Self {
        self ^ u32::MAX
    }
}
