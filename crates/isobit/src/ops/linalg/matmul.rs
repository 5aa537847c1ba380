//! The matrix product.

use isobit_core::job::{ComplexMatmul, Matmul, Matrix};
use isobit_core::recipe::SIGN;
use isobit_core::trace::Wide;
use isobit_core::{DType, Result};
use num_complex::Complex32;

use crate::array::{AnyArray, Array};
use crate::element::{Class, require_type};
use crate::engine::{Operands, Rearrange, Strided, broadcast, mismatch, write};

/// A product may always copy this many elements of its operands.
const FREE_COPY: usize = 1 << 20;
/// Matrices of at most this many elements are read in place however their batch lies.
const TINY: usize = 64;

impl Strided {
    /// The same elements with no negative stride.
    pub fn forwards(&self) -> Result<Self> {
        let backwards = self.layout.axes().any(|(len, stride)| len > 1 && stride < 0);
        if backwards { self.copy() } else { Ok(self.clone()) }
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
fn without_repeats(x: &Strided) -> Result<Strided> {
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
fn stacks(a: &Strided, b: &Strided, batch: &[usize]) -> Result<Strided> {
    let held = a.len() + b.len();
    let spread = |x: &Strided| {
        not_interleaved(x)?.forwards()?.broadcast(&[batch, &split_sides(x).1].concat())
    };
    let (a, b) = (spread(a)?, spread(b)?);
    let results = batch.iter().product::<usize>() * split_sides(&a).1[0] * split_sides(&b).1[1];
    in_pieces(&a, &b, (held + results).max(FREE_COPY))
}

/// Multiplies two stacks with the same batch, copying at most `room` elements at a time.
///
/// A backend takes one batch axis, so an operand whose batch axes do not merge is copied. Where it
/// repeats along some of them, that copy can be far larger than the job, so the batch
/// is then done in pieces.
fn in_pieces(a: &Strided, b: &Strided, room: usize) -> Result<Strided> {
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
        return one_batch(&a.reshape(&a_stacked)?, &b.reshape(&b_stacked)?)?.reshape(&shape);
    };
    let mut product = Strided::alloc(&a.device, &shape, a.dtype)?;
    let per_piece = (room / ((a.len() + b.len()) / batch[axis])).max(1);
    for start in (0..batch[axis]).step_by(per_piece) {
        let narrow = |x: &Strided| x.narrow(axis, start, per_piece.min(batch[axis] - start));
        let piece = in_pieces(&narrow(a)?, &narrow(b)?, room)?;
        let places = narrow(&product)?.layout;
        write(&mut product, &places, &piece)?;
    }
    Ok(product)
}

/// The product of two arrays of rank 3 that are `forwards`.
fn job<'a>(a: &'a Strided, b: &'a Strided) -> Matmul<'a> {
    let (batch, [m, k], n) = (a.shape()[0], split_sides(a).1, b.shape()[2]);
    Matmul { a: a.as_matrices(), b: b.as_matrices(), batch, m, n, k }
}

/// Multiplies two such arrays.
fn one_batch(a: &Strided, b: &Strided) -> Result<Strided> {
    let (device, shape) = (&a.device, [a.shape()[0], a.shape()[1], b.shape()[2]]);
    let len = shape.iter().product();
    let as_array = |product| Strided::new(device, product, &shape, a.dtype);
    if a.dtype == DType::F32 {
        let job = job(a, b).check()?;
        return as_array(device.run("matmul", len, |on| on.matmul(&job))?);
    }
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

    stacks(&a_parts, &b_parts, batch)?.reinterpret(a.dtype, &[batch, &[m, n]].concat())
}

fn matmul(left: &Strided, right: &Strided) -> Result<Strided> {
    left.device.must_be(&right.device)?;
    let misfit = || mismatch("matmul", left.shape(), right.shape());
    let a = if left.rank() == 1 { left.insert_axis(0)? } else { left.clone() };
    let b = if right.rank() == 1 { right.insert_axis(1)? } else { right.clone() };
    let (Some((a_batch, &[m, k])), Some((b_batch, &[depth, n]))) =
        (a.shape().split_last_chunk(), b.shape().split_last_chunk())
    else {
        return Err(misfit());
    };
    let batch =
        broadcast("matmul", a_batch, b_batch).ok().filter(|_| k == depth).ok_or_else(misfit)?;
    let mut shape = batch.clone();
    shape.extend((left.rank() > 1).then_some(m).into_iter().chain((right.rank() > 1).then_some(n)));
    if k == 0 || shape.contains(&0) {
        return Strided::full(&a.device, &shape, a.dtype, 0);
    }
    stacks(&without_repeats(&a)?, &without_repeats(&b)?, &batch)?.reshape(&shape)
}

impl Array<f32> {
    /// The matrix product, with NumPy's rules for vectors and batches. Transposed and sliced
    /// views are read in place, unless a batch axis is the innermost in memory.
    ///
    /// Each element is a chain of `fma` from +0 over each block of 1024 terms, and the blocks are
    /// added in order. So a row's result never depends on the other rows.
    #[doc = example!(
        "let a = device.array(&[1.0f32, 2.0, 3.0, 4.0])?.reshape([2, 2])?;",
        "assert_eq!(a.t().matmul(&a)?.to_vec()?, [10.0, 14.0, 14.0, 20.0]);"
    )]
    pub fn matmul(&self, other: &Self) -> Result<Self> {
        self.any.matmul(&other.any).map(Self::new)
    }
}

impl Array<Complex32> {
    /// The matrix product. Each part is the `f32` product of twice the depth, in which a term's
    /// real factor from `self` comes before its imaginary one.
    #[doc = example!("let i = device.full([1, 1], Complex32::I)?;", "assert_eq!(i.matmul(&i)?.item()?, -Complex32::ONE);")]
    pub fn matmul(&self, other: &Self) -> Result<Self> {
        self.any.matmul(&other.any).map(Self::new)
    }
}

impl AnyArray {
    /// As [`Array::matmul`].
    pub fn matmul(&self, other: &Self) -> Result<Self> {
        self.of_class("matmul", Class::Among(&[DType::F32, DType::Complex32]))?;
        require_type("matmul", self.dtype(), other.dtype())?;
        matmul(&self.stored()?, &other.stored()?).map(Self::new)
    }
}
