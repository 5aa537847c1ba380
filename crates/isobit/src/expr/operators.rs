//! The operators of [`Expr`].

use std::ops;

use num_complex::Complex32;
#[cfg(feature = "f64")]
use num_complex::Complex64;

use super::arithmetic;
use super::typed::Expr;
use crate::element::{Bits, Integer, Number, Promote};

/// An operator between an expression and a scalar, on either side.
macro_rules! with_scalars {
    ($trait:ident $method:ident: $($scalar:ty, $element:ty => $out:ty;)*) => {$(
        impl ops::$trait<$scalar> for Expr<$element> {
            type Output = Expr<$out>;
            #[inline]
            fn $method(self, other: $scalar) -> Expr<$out> {
                self.$method(Expr::<$scalar>::from(other))
            }
        }
        with_scalars!(@left $trait $method: $scalar, $element => $out);
    )*};
    (@left $trait:ident $method:ident: $scalar:ty, $element:ty => $out:ty) => {
        impl ops::$trait<Expr<$element>> for $scalar {
            type Output = Expr<$out>;
            #[inline]
            fn $method(self, other: Expr<$element>) -> Expr<$out> {
                Expr::<$scalar>::from(self).$method(other)
            }
        }
    };
    (@same $trait:ident $method:ident $bound:ident [$($type:ty)*]) => {
        impl<T: $bound> ops::$trait<T> for Expr<T> {
            type Output = Self;
            fn $method(self, other: T) -> Self {
                Self::new(arithmetic::$method(self.value, Self::from(other).value))
            }
        }
        $(with_scalars!(@left $trait $method: $type, $type => $type);)*
    };
}

macro_rules! promoting {
    ($($trait:ident $method:ident),*) => {$(
        impl<T: Promote<U>, U: Number> ops::$trait<Expr<U>> for Expr<T> {
            type Output = Expr<T::Output>;
            fn $method(self, other: Expr<U>) -> Self::Output {
                Expr::new(arithmetic::$method(self.value, other.value))
            }
        }
        with_scalars!(@same $trait $method Number [i8 u8 i16 u16 i32 u32 i64 u64 f32 Complex32]);
        with_scalars!($trait $method: f32, Complex32 => Complex32; Complex32, f32 => Complex32;);
        #[cfg(feature = "f64")]
        with_scalars!($trait $method: f64, Complex64 => Complex64; Complex64, f64 => Complex64;);
        #[cfg(feature = "f64")]
        with_scalars!(@left $trait $method: f64, f64 => f64);
        #[cfg(feature = "f64")]
        with_scalars!(@left $trait $method: Complex64, Complex64 => Complex64);
    )*};
}

promoting!(Add add, Sub sub, Mul mul, Div div);

macro_rules! same_type {
    ($bound:ident $types:tt: $($trait:ident $method:ident),*) => {$(
        impl<T: $bound> ops::$trait for Expr<T> {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                Self::new(arithmetic::$method(self.value, other.value))
            }
        }
        with_scalars!(@same $trait $method $bound $types);
    )*};
}

same_type!(Integer [i8 u8 i16 u16 i32 u32 i64 u64]: Rem rem, Shl shl, Shr shr);
same_type!(Bits [bool i8 u8 i16 u16 i32 u32 i64 u64]: BitAnd bitand, BitOr bitor, BitXor bitxor);

impl<T: Number> ops::Neg for Expr<T> {
    type Output = Self;
    fn neg(self) -> Self {
        Self::new(arithmetic::neg(self.value))
    }
}

impl<T: Bits> ops::Not for Expr<T> {
    type Output = Self;
    fn not(self) -> Self {
        Self::new(arithmetic::not(self.value))
    }
}

/// `a op= b`, wherever `a op b` has the type of `a`.
macro_rules! assigning {
    ($($trait:ident $method:ident = $plain:ident $op:tt;)*) => {$(
        impl<T: Copy, Rhs> ops::$trait<Rhs> for Expr<T>
        where
            Self: ops::$plain<Rhs, Output = Self>,
        {
            fn $method(&mut self, other: Rhs) {
                *self = *self $op other;
            }
        }
    )*};
}

assigning! {
    AddAssign add_assign = Add +;
    SubAssign sub_assign = Sub -;
    MulAssign mul_assign = Mul *;
    DivAssign div_assign = Div /;
    RemAssign rem_assign = Rem %;
    ShlAssign shl_assign = Shl <<;
    ShrAssign shr_assign = Shr >>;
    BitAndAssign bitand_assign = BitAnd &;
    BitOrAssign bitor_assign = BitOr |;
    BitXorAssign bitxor_assign = BitXor ^;
}
