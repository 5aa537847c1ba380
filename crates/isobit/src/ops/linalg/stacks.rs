//! Multiplying two stacks of matrices, in the form that a backend takes them.

use isobit_core::job::{ComplexMatmul, Matmul, MatmulAny, MatmulParts, Matrix, Terms};
use isobit_core::recipe::SIGN;
use isobit_core::trace::Wide;
use isobit_core::{Buffer, DType, Result};

use super::composed::products::{by_chains, by_dot_products};
use super::exact;
use crate::array::AnyArray;
use crate::engine::{Elements, Operands, Rearrange, Strided, broadcast, write};

/// A product may always copy this many elements of its operands.
const FREE_COPY: usize = 1 << 20;
/// Matrices of at most this many elements are read in place however their batch lies.
const TINY: usize = 64;

/// How the terms are summed.
#[derive(Clone, Copy)]
pub enum Sums {
    /// By a chain of `fma` over each block, or as integers that wrap.
    InBlocks,
    Exact,
    /// Each word holds four of them, and the backend is fast at these.
    OfBytes(Terms),
}

impl Strided {
    fn runs_backwards(&self) -> bool {
        self.layout.axes().any(|(len, stride)| len > 1 && stride < 0)
    }

    /// The same elements with no negative stride.
    pub fn forwards(&self) -> Result<Self> {
        if self.runs_backwards() { self.copy() } else { Ok(self.clone()) }
    }

    /// An array of rank 3 that is `forwards`.
    pub fn as_matrices(&self) -> Matrix<'_> {
        let stride = |axis: usize| {
            if self.shape()[axis] > 1 { self.layout.strides()[axis] as usize } else { 0 }
        };
        Matrix {
            buffer: &self.buffer,
            offset: self.layout.offset(),
            batch_stride: stride(0),
            row_stride: stride(1),
            col_stride: stride(2),
        }
    }
}

/// A stack of matrices, as its batch and the two sides of a matrix.
fn split_sides(x: &Strided) -> (&[usize], [usize; 2]) {
    let (batch, sides) = x.shape().split_at(x.rank() - 2);
    (batch, [sides[0], sides[1]])
}

/// A stack of matrices with a length of 1 for each batch axis that only repeats them.
pub fn without_repeats(x: &Strided) -> Result<Strided> {
    x.edit_axes(|axes| {
        let batch = axes.len() - 2;
        axes[..batch].iter_mut().filter(|axis| axis.1 == 0).for_each(|axis| axis.0 = 1);
    })
}

/// A stack in which no matrix lies between the elements of another, unless they are tiny. A backend
/// would otherwise fetch each line of memory once for every matrix in it.
fn not_interleaved(x: &Strided) -> Result<Strided> {
    let (batch, [rows, cols]) = split_sides(x);
    let steps = x.layout.axes().enumerate().filter(|&(_, (len, stride))| len > 1 && stride != 0);
    let innermost = steps.min_by_key(|&(_, (_, stride))| stride.unsigned_abs());
    let is_interleaved = innermost.is_some_and(|(axis, _)| axis < batch.len());
    if is_interleaved && rows * cols > TINY { x.copy() } else { Ok(x.clone()) }
}

/// Multiplies two stacks of matrices that broadcast to `batch`.
pub fn stacks(a: &Strided, b: &Strided, batch: &[usize], sums: Sums) -> Result<Strided> {
    let held = a.len() + b.len();
    let spread = |x: &Strided| {
        not_interleaved(x)?.forwards()?.broadcast(&[batch, &split_sides(x).1].concat())
    };
    let (a, b) = (spread(a)?, spread(b)?);
    let results = batch.iter().product::<usize>() * split_sides(&a).1[0] * split_sides(&b).1[1];
    in_pieces(&a, &b, (held + results).max(FREE_COPY), sums)
}

/// Multiplies two stacks with the same batch, copying at most `room` elements at a time.
///
/// A backend takes one batch axis, so an operand whose batch axes do not merge is copied. Where it
/// repeats along some of them, that copy can be far larger than the job, so the batch
/// is then done in pieces.
fn in_pieces(a: &Strided, b: &Strided, room: usize, sums: Sums) -> Result<Strided> {
    let (batch, [m, k]) = split_sides(a);
    let (count, n) = (batch.iter().product(), split_sides(b).1[1]);
    let shape = [batch, &[m, n]].concat();
    let (a_stacked, b_stacked) = ([count, m, k], [count, k, n]);
    let copied = |x: &Strided, stacked: &[usize]| {
        if x.layout.reshaped_view(stacked).is_some() { 0 } else { x.len() }
    };
    let outermost = batch.iter().position(|&len| len > 1);
    let Some(axis) = outermost.filter(|_| copied(a, &a_stacked) + copied(b, &b_stacked) > room)
    else {
        return one_batch(&a.reshape(&a_stacked)?, &b.reshape(&b_stacked)?, sums)?.reshape(&shape);
    };
    let mut product = Strided::alloc(&a.device, &shape, a.dtype)?;
    let per_piece = (room / ((a.len() + b.len()) / batch[axis])).max(1);
    for start in (0..batch[axis]).step_by(per_piece) {
        let narrow = |x: &Strided| x.narrow(axis, start, per_piece.min(batch[axis] - start));
        let piece = in_pieces(&narrow(a)?, &narrow(b)?, room, sums)?;
        let places = narrow(&product)?.layout;
        write(&mut product, &places, &piece)?;
    }
    Ok(product)
}

/// The product of two arrays of rank 3 that are `forwards`.
pub fn job<'a>(a: &'a Strided, b: &'a Strided) -> Matmul<'a> {
    let (batch, [m, k], n) = (a.shape()[0], split_sides(a).1, b.shape()[2]);
    Matmul { a: a.as_matrices(), b: b.as_matrices(), batch, m, n, k }
}

/// The backend's own product of two such arrays, as `dtype`, unless it declines.
pub fn offer(a: &Strided, b: &Strided, terms: Terms, dtype: DType) -> Result<Option<Strided>> {
    let (job, shape) =
        (MatmulAny::new(job(a, b), terms)?, [a.shape()[0], a.shape()[1], b.shape()[2]]);
    let product = a.device.run("matmul_any", shape.iter().product(), |on| on.matmul_any(&job))?;
    product.map(|product| Strided::new(&a.device, product, &shape, dtype)).transpose()
}

/// Multiplies two such arrays.
fn one_batch(a: &Strided, b: &Strided, sums: Sums) -> Result<Strided> {
    let (device, shape) = (&a.device, [a.shape()[0], a.shape()[1], b.shape()[2]]);
    let len = shape.iter().product();
    let as_array = |product| Strided::new(device, product, &shape, a.dtype);
    let terms = match (a.dtype, sums) {
        (DType::F32, Sums::InBlocks) => {
            let job = job(a, b).check()?;
            return as_array(device.run("matmul", len, |on| on.matmul(&job))?);
        }
        (DType::Complex32, _) => return one_complex_batch(a, b, &shape),
        (_, Sums::Exact) => return exact::product(a, b),
        (_, Sums::OfBytes(terms)) => terms,
        (DType::F64, _) => Terms::F64,
        (DType::I32 | DType::U32, _) => Terms::U32,
        _ => Terms::U64,
    };
    if let Some(product) = offer(a, b, terms, a.dtype)? {
        return Ok(product);
    }
    let compose = if terms == Terms::F64 { by_chains } else { by_dot_products };
    compose(&AnyArray::new(a.clone()), &AnyArray::new(b.clone()))?.stored()
}

fn one_complex_batch(a: &Strided, b: &Strided, shape: &[usize]) -> Result<Strided> {
    let (device, len) = (&a.device, shape.iter().product());
    let as_array = |product| Strided::new(device, product, shape, a.dtype);
    let offer = |a: &Strided| {
        let job = ComplexMatmul::new(job(a, b))?;
        device.run("complex_matmul", len, |on| on.complex_matmul(&job))
    };
    if let Some(product) = offer(a)? {
        return as_array(product);
    }
    // The real product needs a packed `a`, and with that the backend may yet take the complex one.
    let packed = without_repeats(a)?.packed()?;
    match offer(&packed.broadcast(a.shape())?)? {
        Some(product) => as_array(product),
        None => from_parts(&packed, &without_repeats(b)?, &shape[..1]),
    }
}

/// A complex product as a real one of twice the depth: the parts of `a` in turn meet the rows of `b` and of `i b`.
fn from_parts(a: &Strided, b: &Strided, batch: &[usize]) -> Result<Strided> {
    let (a_batch, [m, k]) = split_sides(a);
    let (b_batch, [_, n]) = split_sides(b);
    let a_parts = a.packed()?.reinterpret(DType::F32, &[a_batch, &[m, 2 * k]].concat())?;

    let rows = b.len() / n;
    let operands = Operands::over(&b.device, &[rows, 2, n]).input(&b.reshape(&[rows, 1, n])?)?;
    let turned = operands.coordinate(1)?.compute(b.dtype, |x, _| {
        let (z, times_i) = (x[0], x[1].low);
        Wide::select(times_i, Wide::new(z.high ^ SIGN, z.low), z)
    })?;
    let b_parts = turned.store()?.reinterpret(DType::F32, &[b_batch, &[2 * k, 2 * n]].concat())?;

    stacks(&a_parts, &b_parts, batch, Sums::InBlocks)?
        .reinterpret(a.dtype, &[batch, &[m, n]].concat())
}

/// The backend's own product of two `Complex64` matrices, given as their parts, unless it declines.
fn offer_parts(a: &[Strided; 2], b: &[Strided; 2], batch: &[usize]) -> Result<Option<Elements>> {
    let (device, [m, k], [_, n]) = (&a[0].device, split_sides(&a[0]).1, split_sides(&b[0]).1);
    if batch.iter().any(|&len| len > 1) || a.iter().chain(b).any(Strided::runs_backwards) {
        return Ok(None);
    }
    let of_part = |part: usize| -> Result<[Strided; 2]> {
        Ok([a[part].reshape(&[1, m, k])?, b[part].reshape(&[1, k, n])?])
    };
    let ([a_real, b_real], [a_imag, b_imag]) = (of_part(0)?, of_part(1)?);
    let job = MatmulParts::new(job(&a_real, &b_real), job(&a_imag, &b_imag))?;
    let Some([real, imag]) = device.run("matmul_parts", m * n, |on| on.matmul_parts(&job))? else {
        return Ok(None);
    };
    let shape = [batch, &[m, n]].concat();
    let stored =
        |part: Buffer| Strided::new(device, part, &shape, DType::F64).map(Elements::Stored);
    Ok(Some(Elements::of_parts(stored(real)?, stored(imag)?)))
}

/// As [`from_parts`], for the separate parts of `Complex64`s. The parts of the result are made side
/// by side, or else one by one if that would pass the device's limit on an array.
fn from_separate_parts(a: [Strided; 2], b: [Strided; 2], batch: &[usize]) -> Result<Elements> {
    let ([a_real, a_imag], [real, imag]) = (of_one_shape(a)?, of_one_shape(b)?);
    let ((a_batch, [m, k]), (b_batch, [_, n])) = (split_sides(&a_real), split_sides(&real));
    // The parts of uploaded numbers take turns already.
    let pairs = a_real.paired_with(&a_imag)?.map_or_else(|| in_turn(&[&a_real, &a_imag], 1), Ok)?;
    let a_parts = pairs.reshape(&[a_batch, &[m, 2 * k]].concat())?;
    let negated = AnyArray::new(imag.clone()).then(DType::F64, &|x| -x)?.stored()?;
    let product = |rows: &[&Strided]| {
        let shape = [b_batch, &[2 * k, rows.len() / 2 * n]].concat();
        stacks(&a_parts, &in_turn(rows, n)?.reshape(&shape)?, batch, Sums::InBlocks)
    };
    let largest = (batch.iter().product::<usize>() * m * n).max(2 * real.len());
    let parts =
        if largest as u64 <= real.device.info().max_array_bytes / DType::Complex64.bytes() as u64 {
            let both = product(&[&real, &imag, &negated, &real])?;
            [both.narrow(batch.len() + 1, 0, n)?, both.narrow(batch.len() + 1, n, n)?]
        } else {
            [product(&[&real, &negated])?, product(&[&imag, &real])?]
        };
    Ok(Elements::of_stored(&mut parts.into_iter(), DType::Complex64))
}

/// Both parts, broadcast together.
fn of_one_shape([real, imag]: [Strided; 2]) -> Result<[Strided; 2]> {
    let shape = broadcast("matmul", real.shape(), imag.shape())?;
    Ok([real.broadcast(&shape)?, imag.broadcast(&shape)?])
}

/// A matrix in whose rows arrays of one shape take turns, with `run` elements each.
fn in_turn(arrays: &[&Strided], run: usize) -> Result<Strided> {
    let runs = arrays.iter().map(|x| x.reshape(&[x.len() / run, run]).map(AnyArray::new));
    AnyArray::concatenate(&runs.collect::<Result<Vec<_>>>()?, 1)?.stored()
}

/// The rows of a stack of bytes as words of `dtype`, with zeros after their ends.
fn in_words(bytes: &Strided, dtype: DType) -> Result<Strided> {
    let (mut shape, last) = (bytes.shape().to_vec(), bytes.rank() - 1);
    let (len, mut packed) = (shape[last], bytes.packed()?);
    if !len.is_multiple_of(4) {
        shape[last] = 4 - len % 4;
        let zeros = AnyArray::zeros(&bytes.device, &shape, bytes.dtype)?;
        packed = AnyArray::concatenate([&AnyArray::new(packed), &zeros], -1)?.stored()?;
    }
    shape[last] = len.div_ceil(4);
    packed.reinterpret(dtype, &shape)
}

/// Multiplies two stacks of one type, which are not empty and broadcast to `batch`. Narrow types give the type of 32
/// bits that is `dtype`.
pub fn multiply(
    a: &AnyArray,
    b: &AnyArray,
    batch: &[usize],
    dtype: DType,
    sums: Sums,
) -> Result<AnyArray> {
    let distinct = |x: &AnyArray| without_repeats(&x.stored()?);
    if dtype == DType::Complex64 {
        let parts = |x: &AnyArray| -> Result<[Strided; 2]> {
            Ok([distinct(&x.part(0))?, distinct(&x.part(1))?])
        };
        let (a, b) = (parts(a)?, parts(b)?);
        let product = offer_parts(&a, &b, batch)?;
        return product.map_or_else(|| from_separate_parts(a, b, batch), Ok).map(AnyArray::of);
    }
    let terms = if a.dtype() == DType::I8 { Terms::I8x4 } else { Terms::U8x4 };
    if a.dtype().bytes() == 1 && a.device().backend().is_fast_at(terms) {
        let transposed = |x: Strided| x.move_axis(x.rank() - 2, x.rank() - 1);
        let b = transposed(in_words(&transposed(distinct(b)?)?, dtype)?)?;
        return stacks(&in_words(&distinct(a)?, dtype)?, &b, batch, Sums::OfBytes(terms))
            .map(AnyArray::new);
    }
    let widened =
        |x: Strided| if x.dtype == dtype { Ok(x) } else { AnyArray::new(x).cast(dtype)?.stored() };
    stacks(&widened(distinct(a)?)?, &widened(distinct(b)?)?, batch, sums).map(AnyArray::new)
}
