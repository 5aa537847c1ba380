//! The arrays that a closure runs over.

use isobit_core::Result;
use isobit_core::trace::Wide;

use crate::array::{AnyArray, Array, Fused};
use crate::element::Element;
use crate::engine::{Elements, Operands};
use crate::expr::{Expr, Value};

/// Seals [`Arguments`], and does its work. The `Sized` bounds keep [`Inputs`] dyn compatible.
pub trait Sealed<F, O> {
    fn elements_of(inputs: &Self) -> Vec<&Elements>
    where
        Self: Sized;

    fn call_closure(body: F, values: &[Wide]) -> O
    where
        Self: Sized;
}

/// The arrays of [`map_many`](crate::map_many) and of row closures, for a closure `F` that gives `O`.
/// They are those of [`Inputs`]. It is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the inputs of a closure",
    label = "this must be an `&Array` or `&Fused`, a tuple of up to eight `&Array`s, or a slice of arrays",
    note = "in a tuple, write a `Fused` as `&*fused`",
    note = "borrow an array with `&`, after `?` if it is a `Result`; a scalar is captured by the closure, not passed",
    note = "the closure takes an `Expr` for each input; `map` wants one `Expr` back, and `map_many` a tuple"
)]
pub trait Arguments<F, O>: Sealed<F, O> {}

impl<I: Sealed<F, O>, F, O> Arguments<F, O> for I {}

/// The arrays of [`map`](crate::map) and [`fuse`](crate::fuse), which a closure `F` turns into an
/// `Expr<R>`. It is sealed.
///
/// One `&Array` or `&Fused`, or a tuple of up to eight `&Array`s, goes with a closure of as many
/// [`Expr`]s. A slice or `&Vec` of any number of arrays of one type goes with a closure of a slice,
/// and so does a slice of `Fused`. In a tuple, write a `Fused` as `&*fused`: its steps still run in
/// the closure's kernel.
#[doc = example!(
    "let layers = vec![device.ones::<i32>([2])?; 20];",
    "assert_eq!(map(&layers, |x| x[1..].iter().fold(x[0], |sum, &x| sum + x))?.to_vec()?, [20, 20]);"
)]
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the inputs of a closure",
    label = "this must be an `&Array` or `&Fused`, a tuple of up to eight `&Array`s, or a slice of arrays",
    note = "in a tuple, write a `Fused` as `&*fused`",
    note = "borrow an array with `&`, after `?` if it is a `Result`; a scalar is captured by the closure, not passed",
    note = "the closure takes an `Expr` for each input; `map` wants one `Expr` back, and `map_many` a tuple"
)]
pub trait Inputs<F, R>: Sealed<F, Expr<R>> {
    #[doc(hidden)]
    fn fuse(self, body: F) -> Result<Fused<R>>;
}

impl<I: Sealed<F, Expr<R>>, F, R: Element> Inputs<F, R> for I {
    fn fuse(self, body: F) -> Result<Fused<R>> {
        let operands = Operands::broadcasting("map", &I::elements_of(&self))?;
        let elements = operands
            .compute_parts(R::DTYPE, |values, _| I::call_closure(body, values).value.stored())?;
        Ok(Fused::new(AnyArray::of(elements)))
    }
}

fn next<T: Element>(values: &mut dyn Iterator<Item = Wide>) -> Expr<T> {
    Expr::new(Value::next(values, T::DTYPE))
}

macro_rules! singles {
    ($($single:ty),*) => {$(
        impl<A: Element, F: FnOnce(Expr<A>) -> O, O> Sealed<F, O> for $single {
            fn elements_of(inputs: &Self) -> Vec<&Elements> {
                vec![&inputs.any.elements]
            }

            fn call_closure(body: F, values: &[Wide]) -> O {
                body(next(&mut values.iter().copied()))
            }
        }
    )*};
}

singles!(&Array<A>, &Fused<A>);

macro_rules! lists {
    ($($list:ty),*) => {$(
        impl<A: Element, F: FnOnce(&[Expr<A>]) -> O, O> Sealed<F, O> for $list {
            fn elements_of(inputs: &Self) -> Vec<&Elements> {
                inputs.iter().map(|array| &array.any.elements).collect()
            }

            fn call_closure(body: F, values: &[Wide]) -> O {
                let elements = values.chunks(Elements::stored_types(A::DTYPE).len());
                body(&elements.map(|parts| next(&mut parts.iter().copied())).collect::<Vec<_>>())
            }
        }
    )*};
}

lists!(&[Array<A>], &[&Array<A>], &Vec<Array<A>>, &[Fused<A>]);

// Each length has one impl, whose members are `&Array`. Programs rely on that to infer a member's type.
macro_rules! tuples {
    ($(($($type:ident $index:tt),*))*) => {$(
        impl<$($type: Element,)* F, O> Sealed<F, O> for ($(&Array<$type>,)*)
        where
            F: FnOnce($(Expr<$type>),*) -> O,
        {
            fn elements_of(inputs: &Self) -> Vec<&Elements> {
                vec![$(&inputs.$index.any.elements),*]
            }

            fn call_closure(body: F, values: &[Wide]) -> O {
                let mut values = values.iter().copied();
                body($(next::<$type>(&mut values)),*)
            }
        }
    )*};
}

for_tuples!(tuples);
