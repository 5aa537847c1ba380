//! The partial sums of a product of matrices.

use isobit_core::job::Terms as Products;
use isobit_core::{DType, DeviceKind, Error, Result};

use super::extent::{SumExtent, growth};
use super::lanes::{Grid, Lanes};
use super::sums::PartialSums;
use super::terms::Terms;
use crate::array::AnyArray;
use crate::element::{Class, require_type};
use crate::engine::{Elements, Lazy, Rearrange, Strided};

impl PartialSums {
    /// The sums that [`Array::matmul_exact`](crate::Array::matmul_exact) would round.
    ///
    /// Each operand is cut into slices of about 20 bits, and each pair of slices takes one product
    /// of `f64`s or `i64`s: 9 to 16 for ordinary data.
    #[doc = example!(
        "let x = device.array(&[1.0f32, 2.0, 3.0, 4.0])?.reshape([2, 2])?;",
        "let gram = PartialSums::of_matmul(x.t().as_any(), x.as_any())?;",
        "assert_eq!(gram.round()?.downcast::<f32>()?.to_vec()?, [10.0, 14.0, 14.0, 20.0]);"
    )]
    pub fn of_matmul(a: &AnyArray, b: &AnyArray) -> Result<Self> {
        let floats = Class::Among(&[DType::F32, DType::F16, DType::Bf16]);
        require_type("matmul_exact", a.of_class("matmul_exact", floats)?.dtype(), b.dtype())?;
        let Some(&depth) = a.shape().last() else {
            return Err(Error::InvalidArgument("matmul_exact needs arrays with an axis".into()));
        };
        let device = a.device();
        let has_doubles = device.info().kind == DeviceKind::Cpu
            || device.backend().is_fast_at(Products::F32InF64);
        // No sum of products of slices is rounded, and 32 of those sums fit a lane.
        let (dtype, exact_bits) = if has_doubles { (DType::F64, 53) } else { (DType::I64, 57) };
        let width = (exact_bits - growth(depth as u64)) / 2;

        let (left, right) = (Slices::of(a, width, dtype)?, Slices::of(b, width, dtype)?);
        let mut diagonals: Vec<AnyArray> = Vec::new();
        for i in 0..left.grid.len {
            let slice = left.slice(i)?;
            for j in 0..right.grid.len {
                let product = slice.matmul(&right.slice(j)?)?.cast(DType::I64)?;
                match diagonals.get_mut(i + j) {
                    Some(sum) => sum.add_assign(product)?,
                    None => diagonals.push(product),
                }
            }
        }

        let shape = diagonals[0].shape().to_vec();
        let rows = diagonals.iter().map(AnyArray::flatten).collect::<Result<Vec<_>>>()?;
        let grid = Grid { lowest: left.grid.lowest + right.grid.lowest, width, len: rows.len() };
        let lanes = Lanes::new(&AnyArray::stack(&rows, 0)?.stored()?, grid)?;
        let (own, others) = (&left.extent.places, &right.extent.places);
        let is_zero = own.is_empty() || others.is_empty();
        let extent = SumExtent {
            places: if is_zero { 0..0 } else { grid.lowest..own.end + others.end },
            has_infinities: left.extent.has_infinities || right.extent.has_infinities,
            terms: depth as u64,
            parts: 1,
        };
        let infinities = extent.has_infinities.then(|| infinities_of_matmul(a, b)).transpose()?;
        Ok(Self { dtype: DType::F32, shape, extent, lanes, infinities })
    }
}

/// An operand of a product, as whole numbers of a few bits each.
struct Slices {
    extent: SumExtent,
    grid: Grid,
    /// The slices stand along the first axis. They are not stored.
    shares: Lazy,
}

impl Slices {
    fn of(x: &AnyArray, width: u32, dtype: DType) -> Result<Self> {
        let terms = Terms(vec![x.clone()]);
        let extent = terms.extent(1)?;
        let grid = Grid::spanning(extent.places.start, extent.places.len() as u32, width);
        Ok(Self { shares: terms.shares(grid, dtype)?, extent, grid })
    }

    fn slice(&self, number: usize) -> Result<AnyArray> {
        AnyArray::of(Elements::Fused(self.shares.narrow(0, number, 1)?)).squeeze(0)?.copy()
    }
}

/// With its sign in place of each finite element, a product has the infinities and NaNs of the
/// exact one.
fn infinities_of_matmul(a: &AnyArray, b: &AnyArray) -> Result<Strided> {
    let signs = |x: &AnyArray| {
        let x = x.cast(DType::F32)?;
        x.is_finite()?.select(x.sign()?, &x)
    };
    let product = Terms(vec![signs(a)?.matmul(&signs(b)?)?.flatten()?]);
    product.infinities(DType::Bool)?.store()
}
