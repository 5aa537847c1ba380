//! The functions that have a fast path.

use super::{Node, Op, Step, Typed};

/// A function of one or two floats. Its [recipe](Self::recipe) defines the result, and its
/// [fast path](Self::fast_path) finds the same bits for nearly all arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Function {
    /// [`Op::Sin`].
    Sin,
    /// [`Op::Cos`].
    Cos,
    /// [`Op::Exp`].
    Exp,
    /// [`Op::Log`].
    Log,
    /// The hyperbolic tangent of `a`.
    Tanh,
    /// The angle of the point `(b, a)`.
    Atan2,
    /// The length of the vector `(a, b)`.
    Hypot,
    /// `a` to the power `b`.
    Pow,
    /// `a` to the power of the signed integer `b`.
    Powi,
    /// `Powi`, with a shorter fast path that serves only exponents from 0 to 7.
    SmallPowi,
    /// `Powi` with an exponent of 2.
    Square,
    /// `a` less the whole multiple of `b` that leaves the least with the sign of `a`. Only `f64` has it.
    Fmod,
    /// The tangent.
    Tan,
    /// The inverse sine.
    Asin,
    /// The inverse cosine.
    Acos,
    /// The inverse tangent.
    Atan,
    /// The hyperbolic sine.
    Sinh,
    /// The hyperbolic cosine.
    Cosh,
    /// The inverse hyperbolic sine.
    Asinh,
    /// The inverse hyperbolic cosine.
    Acosh,
    /// The inverse hyperbolic tangent.
    Atanh,
    /// `2^a`.
    Exp2,
    /// `e^a - 1`.
    Expm1,
    /// The logarithm to base 2.
    Log2,
    /// The logarithm to base 10.
    Log10,
    /// `log(1 + a)`.
    Log1p,
    /// The cube root.
    Cbrt,
    /// The error function.
    Erf,
    /// `1 - erf(a)`.
    Erfc,
}

impl Function {
    /// All of them, in the order of their discriminants.
    pub const ALL: [Self; 29] = {
        use Function::*;
        [
            Sin, Cos, Exp, Log, Tanh, Atan2, Hypot, Pow, Powi, SmallPowi, Square, Fmod, Tan, Asin,
            Acos, Atan, Sinh, Cosh, Asinh, Acosh, Atanh, Exp2, Expm1, Log2, Log10, Log1p, Cbrt,
            Erf, Erfc,
        ]
    };

    /// Those that are written once for both float types, in [`real`](crate::recipe::real).
    pub const GENERIC: &[Self] = Self::ALL.split_at(Self::Tan as usize).1;

    /// Whether it is one of [`GENERIC`](Self::GENERIC).
    #[inline(always)]
    pub fn is_generic(self) -> bool {
        self as usize >= Self::Tan as usize
    }

    /// Whether its steps in `f64` leave some arguments to others.
    #[inline(always)]
    pub fn has_slow_f64_path(self) -> bool {
        use Function::*;
        matches!(self, Sin | Cos | Exp | Log | Tan | Fmod | Cbrt | Erf | Erfc)
    }

    /// How many arguments it reads.
    #[inline(always)]
    pub fn arity(self) -> usize {
        let is_binary = matches!(
            self,
            Self::Atan2 | Self::Hypot | Self::Pow | Self::Powi | Self::SmallPowi | Self::Fmod
        );
        1 + usize::from(is_binary)
    }

    /// About how many steps its recipe has.
    pub fn word_steps(self) -> usize {
        match self {
            Self::Hypot => 180,
            Self::Atan2 => 360,
            Self::Sin | Self::Cos | Self::Exp | Self::Log | Self::Tanh => 500,
            Self::Pow | Self::Powi | Self::SmallPowi | Self::Square => 850,
            _ => 2000,
        }
    }

    /// The function that `op` is, if it is one.
    pub fn of_op(op: Op) -> Option<Self> {
        match op {
            Op::Sin => Some(Self::Sin),
            Op::Cos => Some(Self::Cos),
            Op::Exp => Some(Self::Exp),
            Op::Log => Some(Self::Log),
            _ => None,
        }
    }

    /// The function that `step` calls, if it calls one.
    pub fn of_step(step: &Step) -> Option<Self> {
        match *step {
            Step::Word(Node::Op(op, _)) => Self::of_op(op),
            Step::Typed(Typed::Call(function), _) => Some(function),
            _ => None,
        }
    }
}
