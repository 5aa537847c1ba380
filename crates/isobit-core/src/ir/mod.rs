//! The programs that all elementwise work is traced to. Internal to isobit, but for [`Program`],
//! [`Node`] and [`Op`].
//!
//! A program keeps its [`Step`]s as they were written: with types, loops and folds. A backend takes
//! those that it does exactly, and has [`lower`](crate::lower) rewrite the rest as steps on words.

mod derived;
mod fold;
mod function;
mod levels;
mod needed;
mod program;
mod step;
mod typed;
mod word;

pub(crate) use derived::{Derivation, Derived};
pub use fold::Fold;
pub use function::Function;
pub use levels::FoldLevel;
pub(crate) use needed::keep_needed;
pub use program::Program;
pub(crate) use program::Words;
pub use step::Step;
pub use typed::{End, Relation, Rounding, Typed};
pub use word::{Node, Op};
