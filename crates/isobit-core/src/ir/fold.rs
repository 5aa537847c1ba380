//! The ways to combine the elements of a line.

/// How elements of one or two words combine. None depends on the order of combination.
///
/// An exact sum is NaN if it meets a NaN or both infinities, and +0 if its terms cancel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fold {
    /// The wrapping 64-bit sum.
    Add,
    /// The unsigned 64-bit maximum.
    Max,
    /// The first index at which the unsigned maximum stands.
    ArgMax,
    /// The exact sum of `f32`, divided and then rounded once.
    SumF32,
    /// The exact sum of `f64`, divided and then rounded once.
    SumF64,
    /// The exact sum of the exact products of pairs of `f32`, divided and then rounded once.
    Dot,
}
