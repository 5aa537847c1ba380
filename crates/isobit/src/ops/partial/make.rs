//! The partial sums of elements and of their products.

use isobit_core::job::Axis;
use isobit_core::{DType, Kind, Result};

use super::lanes::Lanes;
use super::sums::PartialSums;
use super::terms::Terms;
use crate::array::AnyArray;
use crate::element::{Class, require_type};
use crate::engine::{Axes, Elements, Lazy, Lines, Rearrange, Strided, broadcast, mismatch};

/// The type that sums of this one round to.
pub(super) fn rounded_type(dtype: DType) -> DType {
    match dtype.kind() {
        Kind::Bool | Kind::Unsigned | Kind::Signed => DType::F64,
        Kind::Half => DType::F32,
        Kind::F32 | Kind::F64 | Kind::Complex32 | Kind::Complex64 => dtype,
    }
}

/// A real array as it is, or the real parts of a complex one and after them along the first axis
/// the imaginary ones.
pub(super) fn real_parts(x: &AnyArray) -> Result<AnyArray> {
    if x.dtype() == x.dtype().part() {
        return Ok(x.clone());
    }
    AnyArray::concatenate([&x.real()?, &x.imag()?], 0)
}

/// The lines of `x` along the middle one of three axes.
fn in_three_axes(x: &AnyArray, lines: &Lines) -> Result<AnyArray> {
    let Axis { outer, len, inner } = lines.axis;
    lines.arrange(x)?.reshape([outer, len, inner])
}

impl PartialSums {
    /// The sums that [`Array::sum_axes`](crate::Array::sum_axes) would round. Those of integers do
    /// not wrap.
    pub fn along(x: &AnyArray, axes: impl Into<Axes>) -> Result<Self> {
        /// Shorter lines take less room than their sums, so it is cheaper to reorder them.
        const SHORTEST_LINE: usize = 4;
        let axes = axes.into();
        let lines = Lines::new(x.of_class("sum", Class::Summable)?.shape(), &axes)?;
        if x.is_empty() || lines.axis.len < SHORTEST_LINE {
            return Self::of_lines(x, lines);
        }

        // The axes are taken in the order of memory, which spares a transposed array a copy.
        let (order, folded) = (x.part(0).lazy()?.memory_order(), axes.resolve(x.rank())?);
        let places = (0..).zip(&order).filter(|(_, axis)| folded.contains(axis));
        let places: Vec<isize> = places.map(|(place, _)| place).collect();
        let x = x.permuted(&order)?;
        let sums = Self::of_lines(&x, Lines::new(x.shape(), &places.into())?)?;
        let kept = Vec::from_iter(order.into_iter().filter(|axis| !folded.contains(axis)));
        Ok(Self { shape: lines.shape, ..sums.sorted_by(&kept)? })
    }

    fn of_lines(x: &AnyArray, lines: Lines) -> Result<Self> {
        let terms = Terms(vec![real_parts(&in_three_axes(x, &lines)?)?]);
        terms.sums_of_lines(rounded_type(x.dtype()), lines.shape)
    }

    /// The same sums with their axes moved so that these keys, one for each axis, ascend.
    fn sorted_by(self, keys: &[usize]) -> Result<Self> {
        if keys.is_sorted() {
            return Ok(self);
        }
        // A first axis is added, for the lanes and the parts.
        let mut order = Vec::from_iter(0..=keys.len());
        order[1..].sort_by_key(|&axis| keys[axis - 1]);
        let count: usize = self.shape.iter().product();
        let sorted = |matrix: &Strided| {
            let stack = matrix.reshape(&[&[matrix.len() / count], &self.shape[..]].concat())?;
            stack.permuted(&order)?.packed()?.reshape(matrix.shape())
        };
        let lanes = Lanes::new(&sorted(&self.lanes.matrix)?, self.lanes.grid)?;
        let infinities = self.infinities.as_ref().map(sorted).transpose()?;
        let shape = order[1..].iter().map(|&axis| self.shape[axis - 1]).collect();
        Ok(Self { shape, lanes, infinities, ..self })
    }

    /// `len` rows, each the sum of the rows of `values` that the vector `indices` sends there, as
    /// in [`add_at_axis`](crate::Array::add_at_axis) along the first axis.
    #[doc = example!(
        "let (values, keys) = (device.array(&[1e30f32, 5.0, 1.0, -1e30])?, device.array(&[2, 0, 2, 2])?);",
        "let sums = PartialSums::by_index(values.as_any(), keys.as_any(), 3)?;",
        "assert_eq!(sums.round()?.to_string(), \"[5.0 0.0 1.0]\");"
    )]
    pub fn by_index(values: &AnyArray, indices: &AnyArray, len: usize) -> Result<Self> {
        let shape = values.of_class("sum", Class::Summable)?.shape();
        if shape.is_empty() || indices.shape() != &shape[..1] {
            return Err(mismatch("by_index", shape, indices.shape()));
        }
        let lines = Lines::new(shape, &0.into())?;
        let add = |rows: Lazy| {
            let mut lengths = rows.shape().to_vec();
            lengths[2] = len;
            let mut sums = AnyArray::zeros(rows.device(), lengths, DType::I64)?;
            sums.add_at(indices, AnyArray::of(Elements::Fused(rows)), Some(2), None)?;
            sums.stored()
        };
        let results = (rounded_type(values.dtype()), [&[len], &shape[1..]].concat());
        Terms(vec![real_parts(&in_three_axes(values, &lines)?)?]).sums(shape[0], results, &add)
    }

    /// The sums that [`Array::vecdot_axes`](crate::Array::vecdot_axes) would round, for floats and
    /// complex numbers. The two arrays are broadcast together.
    #[doc = example!(
        "let a = device.array(&[3.0f32, 4.0])?;",
        "assert_eq!(PartialSums::of_products(a.as_any(), a.as_any(), 0)?.round()?.to_string(), \"25.0\");"
    )]
    pub fn of_products(a: &AnyArray, b: &AnyArray, axes: impl Into<Axes>) -> Result<Self> {
        let dtype = a.of_class("dot", Class::FLOAT_OR_COMPLEX)?.dtype();
        require_type("dot", dtype, b.dtype())?;
        let shape = broadcast("dot", a.shape(), b.shape())?;
        let lines = Lines::new(&shape, &axes.into())?;
        let a = in_three_axes(&a.broadcast(&shape)?, &lines)?;
        let b = in_three_axes(&b.broadcast(&shape)?, &lines)?;
        if dtype == dtype.part() {
            return Terms(vec![a, b]).sums_of_lines(dtype, lines.shape);
        }
        // Each part is a real sum of twice the length.
        let line = |first: &AnyArray, second: &AnyArray| AnyArray::concatenate([first, second], 1);
        let (left, b_real, b_imag) = (line(&a.real()?, &a.imag()?)?, b.real()?, b.imag()?);
        let rights = [line(&b_real, &b_imag)?, line(&b_imag, &(-&b_real)?)?];
        let factors =
            vec![AnyArray::concatenate([&left; 2], 0)?, AnyArray::concatenate(&rights, 0)?];
        Terms(factors).sums_of_lines(dtype, lines.shape)
    }
}
