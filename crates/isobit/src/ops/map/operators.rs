//! The operators of [`Array`]. Each gives a `Result`, since shapes or devices may not match.

use std::ops;

use isobit_core::{DType, Result};
use num_complex::Complex32;
#[cfg(feature = "f64")]
use num_complex::Complex64;

use super::apply::{apply, apply_function, describe};
use super::elementwise::Elementwise;
use crate::array::{AnyArray, AnyOperand, Argument, Array, Fused, Operand};
use crate::element::{Bits, Class, Integer, Number, Promote, require_type};
use crate::engine::{Elements, mismatch};
use crate::expr::{Value, arithmetic};

/// An operator on two values.
#[derive(Clone, Copy)]
struct Binary {
    name: &'static str,
    class: Class,
    steps: fn(Value, Value) -> Value,
}

impl Binary {
    /// The type of the result.
    fn dtype(self, left: DType, right: DType) -> Result<DType> {
        self.class.require(self.name, left)?;
        if left.part() != right.part() {
            require_type(self.name, left, right)?;
        }
        Ok(if left == left.part() { right } else { left })
    }

    fn describe(self, a: Argument<'_>, b: Argument<'_>) -> Result<AnyArray> {
        let dtype = self.dtype(a.dtype(), b.dtype())?;
        describe(self.name, &[a, b], dtype, &|x| (self.steps)(x[0], x[1]))
    }

    fn run(self, a: Argument<'_>, b: Argument<'_>) -> Result<AnyArray> {
        let dtype = self.dtype(a.dtype(), b.dtype())?;
        let function = (self.name, self.steps as usize);
        apply_function(function, &[a, b], dtype, &|x| (self.steps)(x[0], x[1]))
    }

    fn assign(self, target: &mut AnyArray, other: Argument<'_>) -> Result<()> {
        require_type(self.name, target.dtype(), other.dtype())?;
        target.elements.update(&|own: &Elements| {
            let new = self.describe(Argument::Array(own), other)?;
            if new.shape() != own.shape() {
                return Err(mismatch(self.name, own.shape(), new.shape()));
            }
            Ok(new.elements)
        })
    }
}

macro_rules! binary {
    ($name:ident, $class:ident, $steps:ident) => {
        Binary { name: stringify!($name), class: Class::$class, steps: arithmetic::$steps }
    };
}

macro_rules! listed {
    (binary $($name:ident: $class:ident),*; unary $($unary:ident: $unary_class:ident),*) => {
        /// Every operator, under the name of its method.
        pub(super) static ALL: [Elementwise; [$(stringify!($name),)* $(stringify!($unary)),*].len()] = [
            $(Elementwise::new(
                stringify!($name),
                2,
                |_, types| binary!($name, $class, $name).dtype(types[0], types[1]),
                |x| arithmetic::$name(x[0], x[1]),
            ),)*
            $(Elementwise::new(
                stringify!($unary),
                1,
                |op, types| Class::$unary_class.require(op, types[0]).map(|()| types[0]),
                |x| arithmetic::$unary(x[0]),
            ),)*
        ];
    };
}

listed! {
    binary add: Number, sub: Number, mul: Number, div: Number, rem: Integer, shl: Integer, shr: Integer,
        bitand: Bits, bitor: Bits, bitxor: Bits;
    unary neg: Number, not: Bits
}

/// `$left op $right` for each pair of a left and a right type, where `$class` has the elements.
macro_rules! operator {
    ($op:tt $generics:tt [$($left:ty),*] $rights:tt => $out:ty) => {
        $(operator!(@left $op $generics $left, $rights => $out);)*
    };
    (@left $op:tt $generics:tt $left:ty, [$($right:ty),*] => $out:ty) => {
        $(operator!(@one $op $generics $left, $right => $out);)*
    };
    (@one ($trait:ident $method:ident $class:ident) [$($generics:tt)*] $left:ty, $right:ty => $out:ty) => {
        impl<$($generics)*> ops::$trait<$right> for $left {
            type Output = Result<Array<$out>>;

            #[inline]
            fn $method(self, other: $right) -> Self::Output {
                binary!($method, $class, $method).run(self.argument(), other.argument()).map(Array::new)
            }
        }
    };
}

/// Each side an array or a `Fused`, owned or borrowed, or a scalar.
macro_rules! sides {
    (arrays $op:tt $generics:tt $a:ty, $b:ty => $out:ty) => {
        operator!($op $generics [&Array<$a>, Array<$a>, &Fused<$a>, Fused<$a>]
            [&Array<$b>, Array<$b>, &Fused<$b>, Fused<$b>] => $out);
    };
    (scalar_right $op:tt $generics:tt $a:ty, $b:ty => $out:ty) => {
        operator!($op $generics [&Array<$a>, Array<$a>, &Fused<$a>, Fused<$a>] [$b] => $out);
    };
    (scalar_left $op:tt $a:ty, $b:ty => $out:ty) => {
        operator!($op [] [$a] [&Array<$b>, Array<$b>, &Fused<$b>, Fused<$b>] => $out);
    };
    (mixed $op:tt $real:ty, $complex:ty) => {
        sides!(scalar_right $op [] $complex, $real => $complex);
        sides!(scalar_right $op [] $real, $complex => $complex);
        sides!(scalar_left $op $complex, $real => $complex);
        sides!(scalar_left $op $real, $complex => $complex);
    };
    (scalars ($trait:ident $method:ident $class:ident) [$($type:ty)*]) => {
        sides!(scalar_right ($trait $method $class) [T: $class] T, T => T);
        $(sides!(scalar_left ($trait $method $class) $type, $type => $type);)*

        impl<B: AnyOperand> ops::$trait<B> for &AnyArray {
            type Output = Result<AnyArray>;

            fn $method(self, other: B) -> Self::Output {
                binary!($method, $class, $method).run(self.argument(), other.argument())
            }
        }
    };
}

macro_rules! promoting {
    ($($trait:ident $method:ident),*) => {$(
        sides!(arrays ($trait $method Number) [T: Promote<U>, U: Number] T, U => T::Output);
        sides!(scalars ($trait $method Number) [i8 u8 i16 u16 i32 u32 i64 u64 f32 Complex32]);
        sides!(mixed ($trait $method Number) f32, Complex32);
        #[cfg(feature = "f64")]
        sides!(mixed ($trait $method Number) f64, Complex64);
        #[cfg(feature = "f64")]
        sides!(scalar_left ($trait $method Number) f64, f64 => f64);
        #[cfg(feature = "f64")]
        sides!(scalar_left ($trait $method Number) Complex64, Complex64 => Complex64);
    )*};
}

promoting!(Add add, Sub sub, Mul mul, Div div);

macro_rules! same_type {
    ($class:ident $types:tt: $($trait:ident $method:ident),*) => {$(
        sides!(arrays ($trait $method $class) [T: $class] T, T => T);
        sides!(scalars ($trait $method $class) $types);
    )*};
}

same_type!(Integer [i8 u8 i16 u16 i32 u32 i64 u64]: Rem rem, Shl shl, Shr shr);
same_type!(Bits [bool i8 u8 i16 u16 i32 u32 i64 u64]: BitAnd bitand, BitOr bitor, BitXor bitxor);

macro_rules! unary {
    ($trait:ident $method:ident $class:ident: $($type:ty),*) => {
        impl ops::$trait for &AnyArray {
            type Output = Result<AnyArray>;

            fn $method(self) -> Self::Output {
                let op = stringify!($method);
                let dtype = self.of_class(op, Class::$class)?.dtype();
                apply(op, &[self.argument()], dtype, &|x| arithmetic::$method(x[0]))
            }
        }

        $(impl<T: $class> ops::$trait for $type {
            type Output = Result<Array<T>>;

            fn $method(self) -> Self::Output {
                ops::$trait::$method(&self.any).map(Array::new)
            }
        })*
    };
}

unary!(Neg neg Number: &Array<T>, Array<T>, &Fused<T>, Fused<T>);
unary!(Not not Bits: &Array<T>, Array<T>, &Fused<T>, Fused<T>);

macro_rules! in_place {
    ($($bound:ident $name:ident $steps:ident $op:tt $result:literal;)*) => {$(
        impl<T: $bound> Array<T> {
            #[doc = concat!("`self ", stringify!($op), "= other`, where `other` is broadcast to this shape.")]
            /// It may be a view of `self`.
            ///
            /// It writes in place if the elements fill most of their memory, from its start, and nothing shares that.
            #[doc = example!(
                "let mut a = device.array(&[6, 7])?;",
                concat!("a.", stringify!($name), "(2)?;"),
                concat!("assert_eq!(a.to_vec()?, ", $result, ");")
            )]
            pub fn $name(&mut self, other: impl Operand<T>) -> Result<()> {
                self.any.$name(other)
            }
        }

        impl AnyArray {
            #[doc = concat!("As [`Array::", stringify!($name), "`].")]
            pub fn $name(&mut self, other: impl AnyOperand) -> Result<()> {
                binary!($name, $bound, $steps).assign(self, other.argument())
            }
        }
    )*};
}

in_place! {
    Number add_assign add + "[8, 9]";
    Number sub_assign sub - "[4, 5]";
    Number mul_assign mul * "[12, 14]";
    Number div_assign div / "[3, 3]";
    Integer rem_assign rem % "[0, 1]";
    Integer shl_assign shl << "[24, 28]";
    Integer shr_assign shr >> "[1, 1]";
    Bits bitand_assign bitand & "[2, 2]";
    Bits bitor_assign bitor | "[6, 7]";
    Bits bitxor_assign bitxor ^ "[4, 5]";
}
