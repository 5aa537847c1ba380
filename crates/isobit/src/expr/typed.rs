//! The element that a closure sees.

use std::marker::PhantomData;

use super::value::Value;
use crate::element::{Element, bits};

/// One element, inside the closure of [`map`](crate::map) or of one of its kin.
///
/// It has the operators and elementwise methods of [`Array`](crate::Array), with the same bits.
/// It has no value on the host, and no meaning outside the closure that made it.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Expr<T> {
    pub(crate) value: Value,
    element: PhantomData<T>,
}

impl<T> Expr<T> {
    pub(crate) fn new(value: Value) -> Self {
        Self { value, element: PhantomData }
    }
}

/// A scalar. It is passed at run time, so a new value needs no new kernel.
impl<T: Element> From<T> for Expr<T> {
    fn from(value: T) -> Self {
        Self::new(Value::param(bits(value), T::DTYPE))
    }
}
