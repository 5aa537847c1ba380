//! Arrays, scalars and expressions whose type is a run-time value.
//!
//! Arguments are drawn and results are compared in this form, so that only the call itself is
//! compiled for each type. The generic functions here are never inlined, for the same reason. Each
//! `of` gives the typed value, and panics if it is asked for another type.

use std::any::Any;
use std::fmt;
use std::rc::Rc;

use isobit::{Array, DType, Device, Element, Expr, Fused, Result, Slice};

use crate::check::bytes;

const WRONG_TYPE: &str = "an entry of the table names a type other than the one it drew";

/// An [`Array`].
#[derive(Clone)]
pub struct AnyArray {
    array: Rc<dyn Any>,
    pub dtype: DType,
    pub shape: Vec<usize>,
    /// Where it came from, for the report of a failure.
    pub origin: String,
}

impl AnyArray {
    #[inline(never)]
    pub fn new<T: Element>(array: Array<T>) -> Self {
        let shape = array.shape().to_vec();
        Self { array: Rc::new(array), dtype: T::DTYPE, shape, origin: String::new() }
    }

    /// A vector of the elements that have these bits.
    pub fn upload(device: &Device, dtype: DType, elements: &[u64]) -> Result<Self> {
        typed!(T: Element = dtype, {
            let values: Vec<T> = elements.iter().map(|&bits| T::with_bits(bits)).collect();
            device.array(&values).map(Self::new)
        })
    }

    #[inline(never)]
    pub fn of<T: Element>(&self) -> &Array<T> {
        self.array.downcast_ref().expect(WRONG_TYPE)
    }

    #[inline(never)]
    pub fn of_mut<T: Element>(&mut self) -> &mut Array<T> {
        if Rc::strong_count(&self.array) > 1 {
            self.array = Rc::new(self.of::<T>().clone());
        }
        Rc::get_mut(&mut self.array).and_then(<dyn Any>::downcast_mut).expect(WRONG_TYPE)
    }

    pub fn described(self, origin: String) -> Self {
        Self { origin, ..self }
    }

    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Downloads the elements.
    pub fn bytes(&self) -> Result<Vec<u8>> {
        typed!(T: Element = self.dtype, Ok(bytes(&self.of::<T>().to_vec()?).to_vec()))
    }

    pub fn reshape(&self, shape: &[usize]) -> Result<Self> {
        typed!(T: Element = self.dtype, self.of::<T>().reshape(shape).map(Self::new))
    }

    pub fn permute(&self, axes: &[isize]) -> Result<Self> {
        typed!(T: Element = self.dtype, self.of::<T>().permute(axes).map(Self::new))
    }

    pub fn slice(&self, slices: &[Slice]) -> Result<Self> {
        typed!(T: Element = self.dtype, self.of::<T>().slice(slices).map(Self::new))
    }

    pub fn broadcast_to(&self, shape: &[usize]) -> Result<Self> {
        typed!(T: Element = self.dtype, self.of::<T>().broadcast_to(shape).map(Self::new))
    }

    pub fn sort(&self) -> Result<Self> {
        typed!(T: Ordered = self.dtype, self.of::<T>().sort().map(Self::new))
    }
}

impl fmt::Debug for AnyArray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:?} ({})", self.dtype, self.shape, self.origin)
    }
}

/// Arrays of one type.
#[derive(Debug)]
pub struct Arrays(pub Vec<AnyArray>);

impl Arrays {
    #[inline(never)]
    pub fn of<T: Element>(&self) -> Vec<&Array<T>> {
        self.0.iter().map(AnyArray::of).collect()
    }
}

/// A [`Fused`].
pub struct AnyFused {
    fused: Box<dyn Any>,
    pub shape: Vec<usize>,
}

impl AnyFused {
    #[inline(never)]
    pub fn new<T: Element>(fused: Fused<T>) -> Self {
        Self { shape: fused.shape().to_vec(), fused: Box::new(fused) }
    }

    #[inline(never)]
    pub fn of<T: Element>(&self) -> &Fused<T> {
        self.fused.downcast_ref().expect(WRONG_TYPE)
    }
}

impl fmt::Debug for AnyFused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "that closure over {:?}", self.shape)
    }
}

/// An [`Expr`].
#[derive(Clone)]
pub struct AnyExpr {
    expr: Rc<dyn Any>,
    pub dtype: DType,
    /// Its place among the values of its closure.
    pub number: usize,
}

impl AnyExpr {
    #[inline(never)]
    pub fn new<T: Element>(expr: Expr<T>) -> Self {
        Self { expr: Rc::new(expr), dtype: T::DTYPE, number: 0 }
    }

    #[inline(never)]
    pub fn of<T: Element>(&self) -> Expr<T> {
        *self.expr.downcast_ref().expect(WRONG_TYPE)
    }

    pub fn cast(&self, dtype: DType) -> Self {
        typed!(T: Element = self.dtype, {
            let expr = self.of::<T>();
            typed!(U: Element = dtype, Self::new(expr.cast::<U>()))
        })
    }
}

impl fmt::Debug for AnyExpr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v{}", self.number)
    }
}

/// One element.
#[derive(Clone, Copy)]
pub struct Scalar {
    pub dtype: DType,
    pub bits: u64,
}

impl Scalar {
    pub fn new<T: Element>(value: T) -> Self {
        Self::from_bytes(T::DTYPE, bytes(&[value]))
    }

    pub fn from_bytes(dtype: DType, stored: &[u8]) -> Self {
        let mut widened = [0; 8];
        widened[..stored.len()].copy_from_slice(stored);
        Self { dtype, bits: u64::from_le_bytes(widened) }
    }

    #[inline(never)]
    pub fn of<T: WithBits>(self) -> T {
        assert_eq!(self.dtype, T::DTYPE, "{WRONG_TYPE}");
        T::with_bits(self.bits)
    }
}

impl fmt::Debug for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = typed!(T: Element = self.dtype, format!("{:?}", self.of::<T>()));
        write!(f, "{value} (bits {:#x})", self.bits)
    }
}

/// A type that can be made from the low bits of a `u64`.
pub trait WithBits: Element {
    fn with_bits(bits: u64) -> Self;
}

impl WithBits for bool {
    fn with_bits(bits: u64) -> Self {
        bits & 1 == 1
    }
}

macro_rules! plain_data {
    ([$($type:ty),*]) => {$(
        impl WithBits for $type {
            fn with_bits(bits: u64) -> Self {
                bytemuck::pod_read_unaligned(&bits.to_le_bytes()[..size_of::<Self>()])
            }
        }
    )*};
}

plain_data!([u8, i32, u32, i64, u64, f32, f64, isobit::Complex32]);
