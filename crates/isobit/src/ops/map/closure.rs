//! Running a closure over several arrays as one kernel.

use isobit_core::Result;

use super::exprs::{Exprs, stored_types};
use super::inputs::{Arguments, Inputs};
use crate::array::{AnyArray, Array, Fused};
use crate::element::Element;
use crate::engine::{Axes, Elements, Operands, Strided};

/// Runs `body` on each element of the inputs, broadcast together, as one kernel. The result has
/// the bits of the same steps run one by one.
///
/// `body` is called once, on the host, to record its steps. The kernel is compiled on first use
/// and again only for other steps, or once more for strided inputs; never for other scalars or sizes.
///
/// A closure may run up to 2^22 steps on 32-bit words, and a longer one is
/// [`Error::TooLarge`](crate::Error::TooLarge). Adding a scalar to an `f32` takes two, and `pow` about
/// 200. A GPU interprets a closure that would take its compiler more than seconds.
///
/// For several results there is [`map_many`], and for reductions inside a closure [`map_rows`].
/// A closure can also read a table with [`Array::at`], loop with [`iterate`](crate::iterate), and take
/// its element's index from [`Device::indices`](crate::Device::indices).
#[doc = example!(
    "let (a, b) = (device.array(&[1.0f32, 2.0])?, device.array(&[10.0f32, 20.0])?);",
    "let y = map((&a, &b), |a, b| a.greater(1.0).select(a * b, -a))?;",
    "assert_eq!(y.to_vec()?, [-1.0, 40.0]);"
)]
pub fn map<I: Inputs<F, R>, F, R: Element>(inputs: I, body: F) -> Result<Array<R>> {
    fuse(inputs, body)?.to_array()
}

/// As [`map`], but nothing runs yet: the result can feed a reduction, a scan or another closure, with
/// no temporary array unless the closure is so long that a GPU interprets it.
#[doc = example!(
    "let (a, b) = (device.array(&[1.0f32, 5.0])?, device.array(&[2.0f32, 1.0])?);",
    "assert_eq!(fuse((&a, &b), |a, b| (a - b).abs())?.max()?.item()?, 4.0);"
)]
pub fn fuse<I: Inputs<F, R>, F, R: Element>(inputs: I, body: F) -> Result<Fused<R>> {
    inputs.fuse(body)
}

fn typed<O: Exprs>(outputs: Vec<Strided>) -> O::Arrays {
    let mut stored = outputs.into_iter();
    O::arrays(
        &mut O::dtypes()
            .into_iter()
            .map(|dtype| AnyArray::of(Elements::of_stored(&mut stored, dtype))),
    )
}

/// As [`map`], for a closure that gives a tuple or an array of [`Expr`](crate::Expr)s. One kernel
/// computes them all, and the result has an array in the place of each.
#[doc = example!(
    "let (a, b) = (device.array(&[7, 9])?, device.array(&[2, 3])?);",
    "let (quotient, divides) = map_many((&a, &b), |a, b| (a / b, (a % b).equal(0)))?;",
    "assert_eq!((quotient.to_vec()?, divides.to_vec()?), (vec![3, 3], vec![false, true]));"
)]
pub fn map_many<I: Arguments<F, O>, F, O: Exprs>(inputs: I, body: F) -> Result<O::Arrays> {
    let operands = Operands::broadcasting("map_many", &I::elements_of(&inputs))?;
    operands
        .store_many(&stored_types::<O>(), Box::new(|x| I::call_closure(body, x).values()))
        .map(typed::<O>)
}

/// As [`map_many`], for a row closure: in it, [`sum`](crate::Expr::sum), [`mean`](crate::Expr::mean),
/// [`max`](crate::Expr::max), [`min`](crate::Expr::min) and [`dot`](crate::Expr::dot) reduce along
/// `axis`, and give their result to each element of the row. It has the bits of those steps and
/// reductions run one by one.
///
/// Where a row fits on the chip, this is one kernel that reads its inputs once. A longer row is read
/// once for each reduction, and once more. A result that is the same all along its row is stored once,
/// and broadcast.
#[doc = example!(
    "let x = device.array(&[0.0f32, 0.0, 5.0, 5.0])?.reshape([2, 2])?;",
    "let softmax = map_rows(&x, -1, |x| {",
    "    let e = (x - x.max()).exp();",
    "    e / e.sum()",
    "})?;",
    "assert_eq!(softmax.to_vec()?, [0.5; 4]);"
)]
pub fn map_rows<I: Arguments<F, O>, F, O: Exprs>(
    inputs: I,
    axis: isize,
    body: F,
) -> Result<O::Arrays> {
    let operands = Operands::broadcasting("map_rows", &I::elements_of(&inputs))?;
    operands
        .map_rows(axis, &stored_types::<O>(), Box::new(|x| I::call_closure(body, x).values()))
        .map(typed::<O>)
}

/// As [`map_rows`], with one result for each row, and rows that may span several axes. The results
/// may read the inputs only through reductions.
#[doc = example!(
    "let x = device.array(&[1i32, 4, 3, 9])?.reshape([2, 2])?;",
    "let (range, total) = reduce_rows(&x, -1, |x| (x.max() - x.min(), x.sum()))?;",
    "assert_eq!((range.to_vec()?, total.to_vec()?), (vec![3, 6], vec![5i64, 12]));"
)]
pub fn reduce_rows<I: Arguments<F, O>, F, O: Exprs>(
    inputs: I,
    axes: impl Into<Axes>,
    body: F,
) -> Result<O::Arrays> {
    let operands = Operands::broadcasting("reduce_rows", &I::elements_of(&inputs))?;
    let values = Box::new(|x: &[_]| I::call_closure(body, x).values());
    operands.reduce_rows(&axes.into(), &stored_types::<O>(), values).map(typed::<O>)
}
