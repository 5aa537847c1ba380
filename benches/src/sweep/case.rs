//! What describes one case of the sweep.

use std::fmt;

use isobit::DType;

use super::operations::Operation;

/// How an operand lies in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    /// Row-major from the start of its buffer.
    Plain,
    /// The transpose of a row-major array, with all axes reversed.
    Transposed,
    /// Every second element of the last axis.
    Stepped,
    /// One slice, repeated along the first axis.
    Broadcast,
    /// Row-major from the second element of its buffer.
    Offset,
}

/// The values of an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Data {
    /// Standard normal floats, or integers that are normal with a deviation of 1000 (for bytes, 32
    /// about 128). Half of the `bool`s are true.
    Normal,
    /// Floats that are a normal value times `exp(5 x)` for another, or integers of random bits.
    /// One `bool` in 1024 is true.
    Wide,
    /// Eight values from 0 up. One `bool` in 1024 is false.
    Few,
    /// Integers from 0 to below this.
    Below(usize),
    /// Floats that ascend evenly from -4 to 4.
    Ascending,
    /// Integers that ascend from 0 to this, in steps that are about equal.
    Offsets(usize),
    /// A symmetric matrix whose diagonal dominates.
    Definite,
}

/// One array that a case reads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Operand {
    /// The type of its elements.
    pub dtype: DType,
    /// Its shape, as the operation sees it.
    pub shape: Vec<usize>,
    /// How it lies in memory.
    pub view: View,
    /// Its values.
    pub data: Data,
    /// Whether the signs are dropped from those values.
    pub is_positive: bool,
}

/// One call of one operation.
#[derive(Clone)]
pub struct Case {
    pub(super) operation: &'static Operation,
    /// The array that the operation is called on.
    pub first: Operand,
    /// Its other array, if it has one.
    pub second: Option<Operand>,
    /// The axis that it works along.
    pub axis: Option<isize>,
    /// Its number, such as the `k` of `top_k`, or 0 if it takes none.
    pub count: usize,
}

impl Operand {
    pub(super) fn plain(dtype: DType, shape: &[usize], data: Data) -> Self {
        Self { dtype, shape: shape.to_vec(), view: View::Plain, data, is_positive: false }
    }
}

impl Case {
    /// The name of the operation.
    pub fn op(&self) -> &'static str {
        self.operation.name
    }

    /// The group of operations that it is reported with.
    pub fn family(&self) -> &'static str {
        self.operation.family
    }
}

impl fmt::Display for View {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl fmt::Display for Data {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Below(limit) => write!(out, "below{limit}"),
            Self::Offsets(end) => write!(out, "offsets{end}"),
            _ => out.write_str(&format!("{self:?}").to_lowercase()),
        }
    }
}

fn joined(shape: &[usize]) -> String {
    shape.iter().map(usize::to_string).collect::<Vec<_>>().join("x")
}

/// As in `sum f32 129x4000 transposed wide axis=1`.
impl fmt::Display for Case {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Operand { dtype, shape, view, data, .. } = &self.first;
        write!(out, "{} {dtype} {} {view} {data}", self.op(), joined(shape))?;
        if let Some(second) = self.second.as_ref().filter(|second| second.shape != *shape) {
            write!(out, " with={}", joined(&second.shape))?;
        }
        if let Some(axis) = self.axis {
            write!(out, " axis={axis}")?;
        }
        if self.count > 0 {
            write!(out, " count={}", self.count)?;
        }
        Ok(())
    }
}
