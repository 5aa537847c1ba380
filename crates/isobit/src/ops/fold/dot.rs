//! Exact dot products.

use isobit_core::job::Fold;
use isobit_core::trace::Wide;
use isobit_core::{DType, DeviceKind, Kind, MAX_RANK, Result};

use crate::array::{AnyArray, AnyOperand, Array};
use crate::element::{Class, Number, require_type};
use crate::engine::{Axes, Lines, Operands, Rearrange, Reduction, broadcast, mismatch};
use crate::expr::Value;
use crate::ops::map::{describe, values_of};

/// The dot product of each line of two arrays of one shape and type.
fn dot(a: &AnyArray, b: &AnyArray, lines: &Lines) -> Result<AnyArray> {
    let dtype = a.dtype();
    let operands = || Operands::broadcasting("dot", &[&a.elements, &b.elements]);
    if dtype == DType::Complex32
        && let Some(sums) = operands()?.complex_dot(lines)?
    {
        return Ok(AnyArray::new(sums));
    }
    let sums = match dtype.kind() {
        Kind::Complex32 | Kind::Complex64 => {
            return complex_dot(&lines.arrange(a)?, &lines.arrange(b)?, lines);
        }
        Kind::F32 | Kind::F64 => operands()?.dot(lines, dtype, |x| [x[0], x[1]]),
        Kind::Bool | Kind::Unsigned | Kind::Signed | Kind::Half => {
            let products = describe("dot", &[a.argument(), b.argument()], dtype, &|x| x[0] * x[1])?;
            Reduction::new(Fold::Add, dtype).along(&products.lazy()?, lines)
        }
    };
    sums.map(AnyArray::new)
}

/// Each part is a real dot product of twice the length, along one more axis. The arrays have been arranged.
fn complex_dot(a: &AnyArray, b: &AnyArray, lines: &Lines) -> Result<AnyArray> {
    if a.rank() == MAX_RANK {
        let merged = [lines.axis.outer, lines.axis.len, lines.axis.inner];
        return complex_dot(
            &a.reshape(merged)?,
            &b.reshape(merged)?,
            &Lines::new(&merged, &1.into())?,
        )?
        .reshape(&lines.shape);
    }
    // A GPU reads an element once if its two terms are neighbours. The CPU needs long runs more.
    let is_cpu = a.device().info().kind == DeviceKind::Cpu;
    let new_axis = if is_cpu { lines.folded.start } else { lines.folded.end };
    let twice = |z: &AnyArray| z.edit_axes(|axes| axes.insert(new_axis, (2, 0)));
    let (a, b) = (twice(a)?, twice(b)?);
    let folded: Vec<isize> =
        (lines.folded.start..=lines.folded.end).map(|axis| axis as isize).collect();
    let doubled = Lines::new(a.shape(), &folded.into())?;
    let part = |is_imag: bool| {
        let operands =
            Operands::broadcasting("dot", &[&a.elements, &b.elements])?.coordinate(new_axis)?;
        let factors = |x: &[Wide]| {
            let (values, is_second) =
                (values_of(&[a.argument(), b.argument()], x), x[x.len() - 1].low);
            let ([a_real, a_imag], [b_real, b_imag]) = (values[0].parts(), values[1].parts());
            let (first, second) = if is_imag { (b_imag, -b_real) } else { (b_real, b_imag) };
            [
                Value::select(is_second, a_imag, a_real).bits,
                Value::select(is_second, second, first).bits,
            ]
        };
        operands.dot(&doubled, a.dtype().part(), factors)?.reshape(&lines.shape).map(AnyArray::new)
    };
    part(false)?.complex(part(true)?)
}

impl AnyArray {
    /// As [`Array::dot`], and for complex numbers as [`ComplexArray::dot`](crate::ComplexArray::dot).
    pub fn dot(&self, other: &Self) -> Result<Self> {
        require_type("dot", self.of_class("dot", Class::FLOAT_OR_COMPLEX)?.dtype(), other.dtype())?;
        if self.shape() != other.shape() {
            return Err(mismatch("dot", self.shape(), other.shape()));
        }
        dot(self, other, &Lines::new(self.shape(), &(..).into())?)
    }

    /// As [`Array::vecdot_axes`].
    pub fn vecdot(&self, other: &Self, axes: impl Into<Axes>) -> Result<Self> {
        require_type("vecdot", self.of_class("vecdot", Class::Number)?.dtype(), other.dtype())?;
        let (shape, axes) = (broadcast("vecdot", self.shape(), other.shape())?, axes.into());
        let is_whole = |x: &Self, axis: usize| {
            x.shape().iter().rev().nth(shape.len() - 1 - axis) == Some(&shape[axis])
        };
        if !axes
            .resolve(shape.len())?
            .into_iter()
            .all(|axis| is_whole(self, axis) && is_whole(other, axis))
        {
            return Err(mismatch("vecdot", self.shape(), other.shape()));
        }
        dot(&self.broadcast(&shape)?, &other.broadcast(&shape)?, &Lines::new(&shape, &axes)?)
    }
}

for_floats! {
    impl [Array<F>] {
        /// The exact sum of the exact products of two arrays of one shape, rounded once. This is
        /// NumPy's `vdot`: for a product of matrices, use [`matmul`](Self::matmul).
        #[doc = example!(
            "let a = device.array(&[1e30f32, 3.0, 1e30])?;",
            "assert_eq!(a.dot(&device.array(&[1e30, 2.0, -1e30])?)?.item()?, 6.0);"
        )]
        pub fn dot(&self, other: &Self) -> Result<Self> {
            self.any.dot(&other.any).map(Self::new)
        }
    }
}

impl<T: Number> Array<T> {
    /// The [`dot`](Self::dot) of each pair of lines along the last axis. The other axes are broadcast. Complex
    /// numbers of this array are conjugated, and integers keep their type and wrap.
    #[doc = example!(
        "let a = device.arange::<f32>(4)?.reshape([2, 2])?;",
        "assert_eq!(a.vecdot(&device.array(&[10.0, 1.0])?)?.to_vec()?, [1.0, 23.0]);"
    )]
    pub fn vecdot(&self, other: &Self) -> Result<Self> {
        self.vecdot_axes(other, -1)
    }

    /// [`vecdot`](Self::vecdot) along an axis of the shape that the two broadcast to.
    #[doc = example!("let a = device.arange::<i32>(4)?.reshape([2, 2])?;", "assert_eq!(a.vecdot_axis(&a, 0)?.to_vec()?, [4, 10]);")]
    pub fn vecdot_axis(&self, other: &Self, axis: isize) -> Result<Self> {
        self.vecdot_axes(other, axis)
    }

    /// [`vecdot`](Self::vecdot) over several [`Axes`] at once, which may be kept.
    #[doc = example!("let a = device.ones::<i32>([2, 1, 3])?;", "assert_eq!(a.vecdot_axes(&a, [0, 2])?.to_vec()?, [6]);")]
    pub fn vecdot_axes(&self, other: &Self, axes: impl Into<Axes>) -> Result<Self> {
        self.any.vecdot(&other.any, axes).map(Self::new)
    }
}
