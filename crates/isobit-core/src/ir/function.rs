//! The functions that have a fast path.

use super::{Node, Op, Step, Typed};

/// A function of one or two words. Its [recipe](Self::recipe) defines the result, and its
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
}

impl Function {
    /// All of them, in the order of their discriminants.
    pub const ALL: [Self; 11] = {
        use Function::*;
        [Sin, Cos, Exp, Log, Tanh, Atan2, Hypot, Pow, Powi, SmallPowi, Square]
    };

    /// How many arguments it reads.
    #[inline(always)]
    pub fn arity(self) -> usize {
        match self {
            Self::Sin | Self::Cos | Self::Exp | Self::Log | Self::Tanh | Self::Square => 1,
            Self::Atan2 | Self::Hypot | Self::Pow | Self::Powi | Self::SmallPowi => 2,
        }
    }

    /// About how many steps its recipe has.
    pub fn word_steps(self) -> usize {
        match self {
            Self::Hypot => 180,
            Self::Atan2 => 360,
            Self::Sin | Self::Cos | Self::Exp | Self::Log | Self::Tanh => 500,
            Self::Pow | Self::Powi | Self::SmallPowi | Self::Square => 850,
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
