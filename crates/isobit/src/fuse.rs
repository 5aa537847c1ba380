//! Running a closure over several arrays as one kernel.

use std::fmt;
use std::marker::PhantomData;

use isobit_core::trace::Wide;
use isobit_core::{Error, Result};

use crate::lazy::{Lazy, Operands};
use crate::raw::Raw;
use crate::{Array, Element, Expr};

/// Runs `body` on each element of the inputs, broadcast together, as one kernel. The result has
/// the bits of the same steps run one by one.
///
/// `body` is called once, on the host, to record its steps. The kernel is compiled on first use
/// and again only for other steps, or once more for strided inputs; never for other scalars or sizes.
///
/// A closure may record up to 2^22 steps on 32-bit words, and a longer one is
/// [`Error::TooLarge`]. Adding a scalar to an `f32` takes two, and `pow` about a thousand. A GPU
/// interprets a closure that would take its compiler more than seconds.
#[doc = example!(
    "let (a, b) = (device.array(&[1.0f32, 2.0])?, device.array(&[10.0f32, 20.0])?);",
    "let y = map((&a, &b), |a, b| a.greater(1.0).select(a * b, -a))?;",
    "assert_eq!(y.to_vec()?, [-1.0, 40.0]);"
)]
pub fn map<I: Inputs<F, R>, F, R: Element>(inputs: I, body: F) -> Result<Array<R>> {
    fuse(inputs, body)?.to_array()
}

/// As [`map`], but nothing runs yet: the result can feed the reductions and scans that [`Fused`]
/// lists, or `nonzero`, with no temporary array unless the closure is so long that a GPU
/// interprets it.
#[doc = example!(
    "let (a, b) = (device.array(&[1.0f32, 5.0])?, device.array(&[2.0f32, 1.0])?);",
    "assert_eq!(fuse((&a, &b), |a, b| (a - b).abs())?.max()?.item()?, 4.0);"
)]
pub fn fuse<I: Inputs<F, R>, F, R: Element>(inputs: I, body: F) -> Result<Fused<R>> {
    inputs.fuse(body)
}

/// Elements that [`fuse`] has described. They are computed afresh each time they are used.
#[derive(Clone)]
pub struct Fused<T> {
    lazy: Lazy,
    element: PhantomData<T>,
}

impl<T: Element> Fused<T> {
    fn new(arrays: &[&Raw], body: impl FnOnce(&[Wide]) -> Expr<T>) -> Result<Self> {
        let none = || Error::InvalidArgument("map needs at least one array".into());
        let (first, rest) = arrays.split_first().ok_or_else(none)?;
        let operands = Operands::broadcasting("map", first, rest)?;
        Ok(Self { lazy: operands.compute(T::DTYPE, |x, _| body(x).value)?, element: PhantomData })
    }

    pub(crate) fn lazy(&self) -> Result<Lazy> {
        Ok(self.lazy.clone())
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        self.lazy.shape()
    }

    /// Computes and stores the elements.
    #[doc = example!("assert_eq!(fuse(&device.array(&[1, 2])?, |a| a * a)?.to_array()?.to_vec()?, [1, 4]);")]
    pub fn to_array(&self) -> Result<Array<T>> {
        self.lazy.store().map(Array::new)
    }
}

impl<T: Element> fmt::Debug for Fused<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Fused<{}>({:?}, {})", T::DTYPE, self.shape(), self.lazy.device())
    }
}

/// Seals [`Inputs`], for every closure and result.
pub trait Sealed<F, R> {}

/// The arrays of [`map`] and [`fuse`], which a closure `F` turns into an `Expr<R>`. It is sealed.
///
/// One `&Array`, or a tuple of up to eight, goes with a closure of as many [`Expr`]s. A slice or
/// `&Vec` of any number of arrays of one type goes with a closure of a slice.
#[doc = example!(
    "let layers = vec![device.ones::<i32>([2])?; 20];",
    "assert_eq!(map(&layers, |x| x[1..].iter().fold(x[0], |sum, &x| sum + x))?.to_vec()?, [20, 20]);"
)]
pub trait Inputs<F, R>: Sealed<F, R> {
    #[doc(hidden)]
    fn fuse(self, body: F) -> Result<Fused<R>>;
}

impl<A, R: Element, F: FnOnce(Expr<A>) -> Expr<R>> Sealed<F, R> for &Array<A> {}

impl<A: Element, R: Element, F: FnOnce(Expr<A>) -> Expr<R>> Inputs<F, R> for &Array<A> {
    fn fuse(self, body: F) -> Result<Fused<R>> {
        (self,).fuse(body)
    }
}

macro_rules! lists {
    ($($list:ty),*) => {$(
        impl<A, R: Element, F: FnOnce(&[Expr<A>]) -> Expr<R>> Sealed<F, R> for $list {}

        impl<A: Element, R: Element, F: FnOnce(&[Expr<A>]) -> Expr<R>> Inputs<F, R> for $list {
            fn fuse(self, body: F) -> Result<Fused<R>> {
                let arrays: Vec<&Raw> = self.iter().map(|array| &array.raw).collect();
                Fused::new(&arrays, |x| body(&x.iter().map(|&x| Expr::new(x)).collect::<Vec<_>>()))
            }
        }
    )*};
}

lists!(&[Array<A>], &[&Array<A>], &Vec<Array<A>>);

macro_rules! tuples {
    ($(($($type:ident $index:tt),*))*) => {$(
        impl<$($type,)* R: Element, F> Sealed<F, R> for ($(&Array<$type>,)*)
        where
            F: FnOnce($(Expr<$type>),*) -> Expr<R>,
        {}

        impl<$($type: Element,)* R: Element, F> Inputs<F, R> for ($(&Array<$type>,)*)
        where
            F: FnOnce($(Expr<$type>),*) -> Expr<R>,
        {
            fn fuse(self, body: F) -> Result<Fused<R>> {
                Fused::new(&[$(&self.$index.raw),*], |x| body($(Expr::new(x[$index])),*))
            }
        }
    )*};
}

tuples! {
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, G 5)
    (A 0, B 1, C 2, D 3, E 4, G 5, H 6)
    (A 0, B 1, C 2, D 3, E 4, G 5, H 6, J 7)
}
