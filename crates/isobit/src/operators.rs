//! The operators of [`Array`]. Each gives a `Result`, since shapes or devices may not match.

use std::ops;

use isobit_core::Result;

use crate::elementwise::{IntoArgument, apply};
use crate::raw::mismatch;
use crate::{Array, Bits, Complex32, Expr, Integer, Number, Operand, Promote};

/// `$left op $right`, whose elements are `$a` and `$b`.
macro_rules! operator {
    ($trait:ident $method:ident [$($generics:tt)*] $left:ty, $right:ty: $a:ty, $b:ty => $out:ty) => {
        impl<$($generics)*> ops::$trait<$right> for $left {
            type Output = Result<Array<$out>>;
            fn $method(self, other: $right) -> Self::Output {
                apply(stringify!($method), [self.argument(), other.argument()], |[a, b]| {
                    ops::$trait::$method(Expr::<$a>::new(a), Expr::<$b>::new(b))
                })
            }
        }
    };
}

/// Each side an array, owned or borrowed, or a scalar.
macro_rules! sides {
    (arrays $trait:ident $method:ident $generics:tt $a:ty, $b:ty => $out:ty) => {
        operator!($trait $method $generics &Array<$a>, &Array<$b>: $a, $b => $out);
        operator!($trait $method $generics &Array<$a>, Array<$b>: $a, $b => $out);
        operator!($trait $method $generics Array<$a>, &Array<$b>: $a, $b => $out);
        operator!($trait $method $generics Array<$a>, Array<$b>: $a, $b => $out);
    };
    (scalar_right $trait:ident $method:ident $generics:tt $a:ty, $b:ty => $out:ty) => {
        operator!($trait $method $generics &Array<$a>, $b: $a, $b => $out);
        operator!($trait $method $generics Array<$a>, $b: $a, $b => $out);
    };
    (scalar_left $trait:ident $method:ident $a:ty, $b:ty => $out:ty) => {
        operator!($trait $method [] $a, &Array<$b>: $a, $b => $out);
        operator!($trait $method [] $a, Array<$b>: $a, $b => $out);
    };
    (scalars $trait:ident $method:ident $bound:ident [$($type:ty)*]) => {
        sides!(scalar_right $trait $method [T: $bound] T, T => T);
        $(sides!(scalar_left $trait $method $type, $type => $type);)*
    };
}

macro_rules! promoting {
    ($($trait:ident $method:ident),*) => {$(
        sides!(arrays $trait $method [T: Promote<U>, U: Number] T, U => T::Output);
        sides!(scalars $trait $method Number [u8 i32 u32 i64 u64 f32 Complex32]);
        sides!(scalar_right $trait $method [] Complex32, f32 => Complex32);
        sides!(scalar_right $trait $method [] f32, Complex32 => Complex32);
        sides!(scalar_left $trait $method Complex32, f32 => Complex32);
        sides!(scalar_left $trait $method f32, Complex32 => Complex32);
    )*};
}

promoting!(Add add, Sub sub, Mul mul, Div div);

macro_rules! same_type {
    ($bound:ident $types:tt: $($trait:ident $method:ident),*) => {$(
        sides!(arrays $trait $method [T: $bound] T, T => T);
        sides!(scalars $trait $method $bound $types);
    )*};
}

same_type!(Integer [u8 i32 u32 i64 u64]: Rem rem, Shl shl, Shr shr);
same_type!(Bits [bool u8 i32 u32 i64 u64]: BitAnd bitand, BitOr bitor, BitXor bitxor);

macro_rules! unary {
    ($($trait:ident $method:ident $bound:ident $type:ty;)*) => {$(
        impl<T: $bound> ops::$trait for $type {
            type Output = Result<Array<T>>;
            fn $method(self) -> Self::Output {
                apply(stringify!($method), [self.argument()], |[a]| Expr::<T>::new(a).$method())
            }
        }
    )*};
}

unary! {
    Neg neg Number &Array<T>;
    Neg neg Number Array<T>;
    Not not Bits &Array<T>;
    Not not Bits Array<T>;
}

macro_rules! in_place {
    ($($bound:ident $name:ident $op:tt $result:literal;)*) => {$(
        impl<T: $bound> Array<T> {
            #[doc = concat!("`self ", stringify!($op), "= other`, where `other` is broadcast to this shape. It may be a view of `self`.")]
            #[doc = example!(
                "let mut a = device.array(&[6, 7])?;",
                concat!("a.", stringify!($name), "(2)?;"),
                concat!("assert_eq!(a.to_vec()?, ", $result, ");")
            )]
            pub fn $name(&mut self, other: impl Operand<T>) -> Result<()> {
                let body = |[a, b]: [_; 2]| Expr::<T>::new(a) $op Expr::<T>::new(b);
                let result = apply(stringify!($name), [(&*self).argument(), other.argument()], body)?;
                if result.shape() != self.shape() {
                    return Err(mismatch(stringify!($name), self.shape(), result.shape()));
                }
                *self = result;
                Ok(())
            }
        }
    )*};
}

in_place! {
    Number add_assign + "[8, 9]";
    Number sub_assign - "[4, 5]";
    Number mul_assign * "[12, 14]";
    Number div_assign / "[3, 3]";
    Integer rem_assign % "[0, 1]";
    Integer shl_assign << "[24, 28]";
    Integer shr_assign >> "[1, 1]";
    Bits bitand_assign & "[2, 2]";
    Bits bitor_assign | "[6, 7]";
    Bits bitxor_assign ^ "[4, 5]";
}
