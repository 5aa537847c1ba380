//! A sparse matrix times a dense one. Each row's entries are a segment.

use isobit_core::job::{Ending, GroupFold};
use isobit_core::trace::{Wide, Word};
use isobit_core::{DType, Kind, Result};

use super::build::AnyCsr;
use crate::array::AnyArray;
use crate::element::require_type;
use crate::engine::{Elements, Lazy, Operands, Rearrange, Terms, mismatch};
use crate::expr::Value;
use crate::expr::integer::truncated;

fn dot_fold(part: DType) -> GroupFold {
    if part == DType::F64 { GroupFold::DotF64 } else { GroupFold::Dot }
}

impl AnyCsr {
    /// The value of each entry, and the row of `dense` that it meets, both as matrices with a row for each entry.
    fn factors(&self, dense: &AnyArray) -> Result<[AnyArray; 2]> {
        let shape = [self.values.len(), dense.shape().get(1).copied().unwrap_or(1)];
        let met = dense.part_by_part(&|part, _| {
            let operands =
                Operands::over(self.device(), &shape).input(&self.columns.insert_axis(1)?)?;
            let operands = if shape[1] == 1 { operands } else { operands.coordinate(1)? };
            let elements =
                operands.table(&part.stored()?.packed()?)?.compute(part.dtype(), |x, tables| {
                    let in_matrix = |&column: &Wide| {
                        Wide::product(x[0].low, Word::param(shape[1] as u32)) + column
                    };
                    tables[0].get(x.get(1).map_or(x[0], in_matrix))
                })?;
            Ok(AnyArray::of(Elements::Fused(elements)))
        })?;
        Ok([self.values.insert_axis(1)?.broadcast(&shape)?, met])
    }

    /// Each part is a real product of twice as many entries.
    fn complex_product(&self, factors: &[AnyArray; 2], row: &[usize]) -> Result<AnyArray> {
        let offsets = self.rows.offsets.doubled()?;
        // A factor that is `first` of an element in the one of its two rows, and `second` in the other.
        let factor = |z: &AnyArray, choose: &dyn Fn([Value; 2]) -> [Value; 2]| -> Result<Lazy> {
            let twice = z.edit_axes(|axes| axes.insert(1, (2, 0)))?;
            let operands = Operands::over(self.device(), twice.shape())
                .coordinate(1)?
                .elements(&twice.elements)?;
            operands.compute(z.dtype().part(), |x, _| {
                let [first, second] =
                    choose(Value::next(&mut x[1..].iter().copied(), z.dtype()).parts());
                Value::select(x[0].low, second, first).bits
            })
        };
        let part = |choose: &dyn Fn([Value; 2]) -> [Value; 2]| {
            let factors = vec![factor(&factors[0], &|parts| parts)?, factor(&factors[1], choose)?];
            let terms = Terms { fold: dot_fold(self.dtype().part()), factors };
            offsets.reduce(&terms, Ending::Total, row).map(AnyArray::new)
        };
        part(&|[real, imag]| [real, -imag])?.complex(part(&|[real, imag]| [imag, real])?)
    }

    /// As [`Csr::matmul`](crate::Csr::matmul).
    pub fn matmul(&self, dense: &AnyArray) -> Result<AnyArray> {
        require_type("matmul", self.dtype(), dense.dtype())?;
        self.device().must_be(dense.device())?;
        if !(1..=2).contains(&dense.rank()) || dense.shape()[0] != self.shape()[1] {
            return Err(mismatch("matmul", &self.shape(), dense.shape()));
        }
        let (dtype, row) = (self.dtype(), &dense.shape()[1..]);
        let [own, met] = self.factors(dense)?;
        let sums = |terms: Terms| self.rows.offsets.reduce(&terms, Ending::Total, row);
        match dtype.kind() {
            Kind::Complex32 | Kind::Complex64 => self.complex_product(&[own, met], row),
            Kind::F32 | Kind::F64 => {
                sums(Terms { fold: dot_fold(dtype), factors: vec![own.lazy()?, met.lazy()?] })
                    .map(AnyArray::new)
            }
            Kind::Signed | Kind::Unsigned => {
                let product =
                    |x: &[Wide], _: &[_]| (Value::new(x[0], dtype) * Value::new(x[1], dtype)).bits;
                let products =
                    own.lazy()?.operands()?.elements(&met.elements)?.compute(dtype, product)?;
                sums(Terms::of(GroupFold::Add, products))?
                    .map(dtype, |sum| truncated(sum, dtype))
                    .map(AnyArray::new)
            }
            Kind::Bool | Kind::Half => unreachable!("a sparse matrix holds numbers"),
        }
    }
}
