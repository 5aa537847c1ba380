//! The steps of a program.

use std::hash::{Hash, Hasher};
use std::slice;

use super::{Fold, Node, Typed};
use crate::Width;

/// One step of a [`Program`](super::Program). It names earlier steps by their index, and its value
/// is a word or a pair.
///
/// A loop is a `Variable` for each word of its state, then `Loop`, the body, an `Assign` to each
/// variable, and `End`. No step after the `End` reads one inside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// A step on words.
    Word(Node),
    /// A pair that is fixed in the program.
    Constant(u64),
    /// An operation. Arguments past its arity repeat the first.
    Typed(Typed, [u32; 3]),
    /// A word that a loop changes, and the step that gives its first value.
    Variable(u32),
    /// The value that a variable has at this point.
    Read(u32),
    /// Starts a loop of this many rounds, 1 or more. Its value is the round's number, from 0.
    Loop(u32),
    /// Gives a variable a value. The arguments are the variable, the value, and the `Loop`.
    Assign([u32; 3]),
    /// Ends the round of this `Loop`.
    End(u32),
    /// The fold of the first argument over the element's row, which is not in a loop. The second is
    /// a pair of parameters or a constant: the divisor of an exact sum.
    Fold {
        /// How elements combine. It is not `ArgMax`.
        fold: Fold,
        /// The width of the result.
        width: Width,
        /// The element and the divisor.
        arguments: [u32; 2],
    },
}

impl Step {
    /// The steps that it reads.
    #[inline]
    pub fn arguments(&self) -> &[u32] {
        match self {
            Self::Word(node) => node.arguments(),
            Self::Typed(op, arguments) => &arguments[..op.signature().0.len()],
            Self::Variable(step) | Self::Read(step) | Self::End(step) => slice::from_ref(step),
            Self::Assign(arguments) => arguments,
            Self::Fold { arguments, .. } => arguments,
            Self::Constant(_) | Self::Loop(_) => &[],
        }
    }

    /// Every index that it holds, those past an arity included.
    pub(crate) fn indices_mut(&mut self) -> &mut [u32] {
        match self {
            Self::Word(Node::Op(_, arguments)) | Self::Typed(_, arguments) => arguments,
            Self::Word(Node::Gather { position, .. }) => position,
            Self::Variable(step) | Self::Read(step) | Self::End(step) => slice::from_mut(step),
            Self::Assign(arguments) => arguments,
            Self::Fold { arguments, .. } => arguments,
            Self::Word(_) | Self::Constant(_) | Self::Loop(_) => &mut [],
        }
    }

    /// Whether its value is a pair.
    pub fn is_pair(&self) -> bool {
        match self {
            Self::Constant(_) => true,
            Self::Typed(op, _) => op.signature().1 == Width::Pair,
            Self::Fold { width, .. } => *width == Width::Pair,
            _ => false,
        }
    }
}

/// Many calls trace their steps anew, so the usual ones are hashed as two words.
impl Hash for Step {
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let (kind, [a, b, c]) = match *self {
            Self::Word(Node::Op(op, arguments)) => (op as u32, arguments),
            Self::Word(Node::Const(value)) => (32, [value, 0, 0]),
            Self::Word(Node::Param(index)) => (33, [index, 0, 0]),
            Self::Word(node) => return node.hash(state),
            Self::Constant(bits) => return bits.hash(state),
            Self::Typed(op, arguments) => {
                op.hash(state);
                (35, arguments)
            }
            Self::Loop(rounds) => (34, [rounds, 0, 0]),
            _ => return self.arguments().hash(state),
        };
        state.write_u64(u64::from(a) << 32 | u64::from(kind));
        state.write_u64(u64::from(c) << 32 | u64::from(b));
    }
}
