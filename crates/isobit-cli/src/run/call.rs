//! What an operation is, and how it gets its operands.

use std::str::FromStr;

use isobit::{Array, DType, Device, Element};

use super::Options;
use crate::any::Any;
use crate::input::{self, Input};
use crate::report::{Failure, Result};

pub struct Op {
    /// Its name, then any others.
    pub names: &'static str,
    /// Its operands, then its options. The command line is checked against this.
    pub usage: &'static str,
    pub run: fn(&Call<'_>) -> Result<Any>,
}

impl Op {
    pub fn name(&self) -> &'static str {
        self.names.split(' ').next().unwrap_or_default()
    }
}

/// Lists operations by usage. One with a class of types gets its first operand as a typed array.
macro_rules! ops {
    ($($usage:literal { $($names:literal $(: $class:tt)? => |$($name:ident),*| $body:expr;)* })*) => {
        pub const OPS: &[super::Op] = &[$($(
            super::Op { names: $names, usage: $usage, run: ops!(@run $($class)? |$($name),*| $body) },
        )*)*];
    };
    (@run |$call:ident| $body:expr) => { |$call| $body };
    (@run $class:tt |$a:ident| $body:expr) => { ops!(@run $class |call, $a| $body) };
    (@run $class:tt |$call:ident, $a:ident| $body:expr) => {
        |$call| on!($class, $call, $call.data(0)?, |$a| $body)
    };
}

/// Applies `$body` to an array of a class of types, or says which `--dtype` would do.
macro_rules! on {
    ($class:tt, $call:ident, $any:expr, |$a:ident| $body:expr) => {{
        let any = $any;
        typed!($class, &any, |$a| Ok($body?.into()), Err($call.lacks(&any, stringify!($class))))
    }};
}

pub struct Call<'a> {
    pub options: &'a Options,
    pub device: Device,
}

impl Call<'_> {
    pub fn lacks(&self, any: &Any, class: &str) -> Failure {
        let works = match class {
            "Integer" | "Bits" | "Summable" => "i64",
            "[Complex32]" => "complex32",
            _ => "f32",
        };
        Failure::usage(format!(
            "there is no {} for {}: pass --dtype {works} to convert the data",
            self.options.op,
            any.dtype()
        ))
    }

    pub fn open(&self, i: usize) -> Result<Input> {
        input::open(&self.options.operands[i], self.options.dtype, None)
    }

    /// Operand `i` if it is a number, and there is no file of that name.
    pub fn number(&self, i: usize) -> Option<&str> {
        let path = &self.options.operands[i];
        path.to_str().filter(|text| text.parse::<f64>().is_ok() && !path.exists())
    }

    /// Operand `i`: a file or a number.
    fn operand(&self, i: usize, dtype: Option<DType>, text_type: Option<DType>) -> Result<Any> {
        match self.number(i) {
            Some(text) => {
                let dtype = dtype.or(text_type).unwrap_or(DType::F32);
                let unfit = |_| Failure::usage(format!("{text} does not fit {dtype}"));
                let vector = input::from_text(text.as_bytes(), dtype).map_err(unfit)?.0;
                Ok(typed!(vector.to_device(&self.device)?, |a| a.reshape([])?.into()))
            }
            None => input::open(&self.options.operands[i], dtype, text_type)?.read(&self.device),
        }
    }

    /// Operand `i`, converted by `--dtype`.
    pub fn data(&self, i: usize) -> Result<Any> {
        self.operand(i, self.options.dtype, None)
    }

    /// As `data`, where text and numbers take the type `usual`.
    pub fn data_or(&self, i: usize, usual: DType) -> Result<Any> {
        self.operand(i, self.options.dtype, Some(usual))
    }

    /// Operands 0 and 1. A number takes the other's type, whichever comes first.
    pub fn pair(&self) -> Result<[Any; 2]> {
        let lead = usize::from(self.number(0).is_some() && self.number(1).is_none());
        let leader = self.data(lead)?;
        let other = self.data_or(1 - lead, leader.dtype())?;
        Ok(if lead == 0 { [leader, other] } else { [other, leader] })
    }

    /// Operand `i`, which must have the type of `_first`.
    pub fn like<T: Element>(&self, i: usize, _first: &Array<T>) -> Result<Array<T>> {
        let any = self.data_or(i, T::DTYPE)?;
        any.get().cloned().ok_or_else(|| self.mixed(T::DTYPE, any.dtype()))
    }

    pub fn mixed(&self, first: DType, other: DType) -> Failure {
        Failure::usage(format!(
            "the operands are {first} and {other}: pass --dtype {first} to convert them"
        ))
    }

    /// Operand `i` in its own type, whatever `--dtype` says.
    pub fn payload(&self, i: usize) -> Result<Any> {
        self.operand(i, None, None)
    }

    pub fn indices(&self, i: usize) -> Result<Array<i64>> {
        let any = self.operand(i, None, Some(DType::I64))?;
        let no_integers = || {
            Failure::usage(format!(
                "{} holds {}, not integers",
                self.options.operands[i].display(),
                any.dtype()
            ))
        };
        match &any {
            Any::U64(a) => Ok(a.minimum(i64::MAX as u64)?.cast()?),
            _ => typed!(Integer, &any, |a| Ok(a.cast()?), Err(no_integers())),
        }
    }

    pub fn mask(&self, i: usize) -> Result<Array<bool>> {
        self.operand(i, Some(DType::Bool), None)?.cast()
    }

    /// The operands from `first` on, which are written on the command line.
    pub fn words<N: FromStr>(&self, first: usize) -> Result<Vec<N>> {
        let parse = |word: &std::path::PathBuf| {
            let invalid = || {
                Failure::usage(format!(
                    "{} cannot take {:?} here; see isobit run --help",
                    self.options.op,
                    word.display()
                ))
            };
            word.to_str().and_then(|word| word.parse().ok()).ok_or_else(invalid)
        };
        self.options.operands[first..].iter().map(parse).collect()
    }

    pub fn axis_or(&self, default: isize) -> isize {
        self.options.axis.unwrap_or(default)
    }

    /// Which of the `classic` algorithms was asked for, if any was.
    pub fn algorithm(&self, classic: &[&str]) -> Result<Option<usize>> {
        let Some(name) = self.options.algorithm.as_deref().filter(|&name| name != "tuned") else {
            return Ok(None);
        };
        let unknown = || {
            Failure::usage(format!(
                "{} has no algorithm {name:?}: use tuned, {}",
                self.options.op,
                classic.join(", ")
            ))
        };
        classic.iter().position(|&known| known == name).map(Some).ok_or_else(unknown)
    }
}
