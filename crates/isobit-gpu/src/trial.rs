//! A small product that shows whether a kernel's `f64` sums are chains of `fma` in ascending order.

use isobit_core::ir::Typed;
use isobit_core::job::{Matmul, Matrix, Terms};
use isobit_core::{Buffer, DType, float_mode};
use xxhash_rust::xxh3::xxh3_64;

use crate::Element;

/// The order of the matrix, which is multiplied by its transpose.
const ORDER: usize = 64;

/// Rows take turns: near 1, wide-ranging, with products about the least normal number, and subnormal. A few elements are
/// infinite or NaNs, and some have short significands, so that ties occur.
fn drawn(place: usize) -> u64 {
    let [random, choice] = [2 * place, 2 * place + 1].map(|seed| xxh3_64(&seed.to_le_bytes()));
    let (least, range) = [(1022, 2), (990, 66), (495, 20), (0, 2)][place / ORDER % 4];
    let exponent = if place % 1001 == 1000 { 2047 } else { least + choice % range };
    let dropped = [0, 0, 26, 52][(choice >> 32) as usize % 4];
    (random & !(0x7FF << 52) | exponent << 52) >> dropped << dropped
}

/// The matrix's bytes, and the bits of the product.
pub struct Trial {
    /// The row-major matrix.
    pub operand: Vec<u8>,
    /// What a kernel must give.
    pub expected: Vec<u64>,
}

impl Trial {
    /// The trial of `F64` or of `F32InF64`.
    pub fn new(element: Element) -> Self {
        float_mode::with_default(|| {
            let convert = |bits: u64, from, to| Typed::Convert(from, to).apply(bits, 0, 0);
            let (mut values, mut start) = (Vec::from_iter((0..ORDER * ORDER).map(drawn)), 0);
            let mut stored = values.clone();
            if element == Element::F32InF64 {
                stored = values.iter().map(|&bits| convert(bits, DType::F64, DType::F32)).collect();
                values = stored.iter().map(|&bits| convert(bits, DType::F32, DType::F64)).collect();
                start = Terms::START.to_bits();
            }
            let chain = |x: &[u64], y: &[u64]| {
                let sum =
                    x.iter().zip(y).fold(start, |sum, (&x, &y)| Typed::FmaF64.apply(x, y, sum));
                Typed::AddF64.apply(0, sum, 0)
            };
            let rows = || values.chunks(ORDER);
            Self {
                operand: stored
                    .iter()
                    .flat_map(|bits| bits.to_le_bytes().into_iter().take(element.bytes()))
                    .collect(),
                expected: rows().flat_map(|x| rows().map(move |y| chain(x, y))).collect(),
            }
        })
    }

    /// The product, given the buffer that holds the matrix.
    pub fn job(buffer: &Buffer) -> Matmul<'_> {
        let a = Matrix { buffer, offset: 0, batch_stride: 0, row_stride: ORDER, col_stride: 1 };
        Matmul { a, b: a.transposed(), batch: 1, m: ORDER, n: ORDER, k: ORDER }
    }
}
