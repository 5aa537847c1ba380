//! An array of whichever type a file holds.

use std::io::{BufWriter, Write};

use isobit::{Array, Complex32, DType, Device, Element};

use crate::report::Result;

#[derive(Clone)]
pub enum Any {
    Bool(Array<bool>),
    U8(Array<u8>),
    I32(Array<i32>),
    U32(Array<u32>),
    I64(Array<i64>),
    U64(Array<u64>),
    F32(Array<f32>),
    F64(Array<f64>),
    Complex32(Array<Complex32>),
}

/// Runs `$body` on the typed array, if its type is in the class; else gives `$otherwise`. Given only
/// a class, it lists the class's types.
macro_rules! typed {
    (Element) => { typed!([Bool U8 I32 U32 I64 U64 F32 F64 Complex32]) };
    (Element, $any:expr, |$a:ident| $body:expr, $otherwise:expr) => { typed!($any, |$a| $body) };
    (Summable $($rest:tt)*) => { typed!([U8 I32 U32 I64 U64 F32 F64 Complex32] $($rest)*) };
    (Number $($rest:tt)*) => { typed!([U8 I32 U32 I64 U64 F32 Complex32] $($rest)*) };
    (Ordered $($rest:tt)*) => { typed!([U8 I32 U32 I64 U64 F32 F64] $($rest)*) };
    (Real $($rest:tt)*) => { typed!([U8 I32 U32 I64 U64 F32] $($rest)*) };
    (Integer $($rest:tt)*) => { typed!([U8 I32 U32 I64 U64] $($rest)*) };
    (Bits $($rest:tt)*) => { typed!([Bool U8 I32 U32 I64 U64] $($rest)*) };
    ([$($variant:ident)*]) => { &[$(isobit::DType::$variant),*] };
    ([$($variant:ident)*], $any:expr, |$a:ident| $body:expr, $otherwise:expr) => {
        typed!(@match [$($variant)*] $any, $a, $body, $otherwise)
    };
    (@match [$($variant:ident)*] $any:expr, $a:ident, $body:expr $(, $otherwise:expr)?) => {
        match $any {
            $(crate::any::Any::$variant($a) => $body,)*
            $(_ => $otherwise,)?
        }
    };
    ($any:expr, |$a:ident| $body:expr) => {
        typed!(@match [Bool U8 I32 U32 I64 U64 F32 F64 Complex32] $any, $a, $body)
    };
}

/// Runs `$body` with `$T` as the type that `$dtype` names.
macro_rules! with_type {
    ($dtype:expr, |$T:ident| $body:expr) => {
        with_type!(@match $dtype, $T, $body; Bool bool, U8 u8, I32 i32, U32 u32, I64 i64, U64 u64, F64 f64, Complex32 isobit::Complex32)
    };
    (@match $dtype:expr, $T:ident, $body:expr; $($variant:ident $type:ty),*) => {
        match $dtype {
            $(isobit::DType::$variant => { type $T = $type; $body })*
            _ => { type $T = f32; $body }
        }
    };
}

macro_rules! conversions {
    ($($variant:ident $type:ty),*) => {$(
        impl From<Array<$type>> for Any {
            fn from(array: Array<$type>) -> Self {
                Self::$variant(array)
            }
        }
    )*};
}

conversions!(Bool bool, U8 u8, I32 i32, U32 u32, I64 i64, U64 u64, F32 f32, F64 f64, Complex32 Complex32);

/// Our names of the types, and NumPy's.
pub fn parse_dtype(name: &str) -> Result<DType, String> {
    Ok(match name.to_lowercase().as_str() {
        "bool" => DType::Bool,
        "u8" | "uint8" => DType::U8,
        "i32" | "int32" => DType::I32,
        "u32" | "uint32" => DType::U32,
        "i64" | "int64" => DType::I64,
        "u64" | "uint64" => DType::U64,
        "f32" | "float32" => DType::F32,
        "f64" | "float64" => DType::F64,
        "complex32" | "complex64" | "c32" => DType::Complex32,
        _ => return Err("use bool, u8, i32, u32, i64, u64, f32, f64 or complex32".into()),
    })
}

fn cell<T: Element>(value: T) -> String {
    match (&value as &dyn std::any::Any).downcast_ref::<Complex32>() {
        Some(z) => format!(
            "{:?}{}{:?}j",
            z.re,
            if z.im.is_sign_negative() { '-' } else { '+' },
            z.im.abs()
        ),
        None => format!("{value:?}"),
    }
}

impl Any {
    pub fn dtype(&self) -> DType {
        fn of<T: Element>(_: &Array<T>) -> DType {
            T::DTYPE
        }
        typed!(self, |a| of(a))
    }

    pub fn shape(&self) -> &[usize] {
        typed!(self, |a| a.shape())
    }

    pub fn len(&self) -> usize {
        typed!(self, |a| a.len())
    }

    /// The array, if it holds `T`.
    pub fn get<T: Element>(&self) -> Option<&Array<T>> {
        typed!(self, |a| (a as &dyn std::any::Any).downcast_ref())
    }

    pub fn cast<T: Element>(&self) -> Result<Array<T>> {
        Ok(self.get().cloned().map_or_else(|| typed!(self, |a| a.cast()), Ok)?)
    }

    pub fn to_device(&self, device: &Device) -> Result<Self> {
        Ok(typed!(self, |a| a.to_device(device)?.into()))
    }

    /// The only element as text, or a digest of all the bits.
    pub fn summary(&self) -> Result<(String, u128)> {
        typed!(self, |a| {
            let values = a.to_vec()?;
            let digest = xxhash_rust::xxh3::xxh3_128(bytemuck::cast_slice(&values));
            Ok((
                if a.len() == 1 {
                    cell(values[0])
                } else {
                    format!("digest {:016x}", digest as u64)
                },
                digest,
            ))
        })
    }

    /// A vector has one element a line. Otherwise a line is a row, and an empty one parts matrices.
    pub fn print(&self) -> Result<()> {
        let (rows, cols) =
            if let [.., rows, cols] = *self.shape() { (rows, cols) } else { (usize::MAX, 1) };
        let mut out = BufWriter::new(std::io::stdout().lock());
        typed!(self, |a| for (i, value) in a.to_vec()?.into_iter().enumerate() {
            let before =
                if i > 0 && i.is_multiple_of(rows.saturating_mul(cols)) { "\n" } else { "" };
            write!(
                out,
                "{before}{}{}",
                cell(value),
                if (i + 1).is_multiple_of(cols) { '\n' } else { ' ' }
            )?;
        });
        Ok(out.flush()?)
    }
}
