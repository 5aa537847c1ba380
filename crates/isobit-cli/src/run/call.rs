//! What an operation is, and how it gets its operands.

use std::str::FromStr;

use isobit::{Array, DType, Device, Element, map};
use isobit_text::Number;

use super::{Options, conversion};
use crate::any::Any;
use crate::input::{Files, Request};
use crate::report::{Failure, Result};

pub struct Op {
    /// Its name, then any others.
    pub names: &'static str,
    /// Its operands, then its options. The command line is checked against this.
    pub usage: &'static str,
    /// The types that its data may have.
    pub takes: &'static [DType],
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
            super::Op {
                names: $names,
                usage: $usage,
                takes: ops!(@takes $($class)?),
                run: ops!(@run $($class)? |$($name),*| $body),
            },
        )*)*];
    };
    (@takes) => { typed!(Element) };
    (@takes $class:tt) => { typed!($class) };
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
        typed!($class, &any, |$a| Ok($body?.into()), Err($call.lacks(&any, typed!($class))))
    }};
}

pub struct Call<'a> {
    pub op: &'a Op,
    pub options: &'a Options,
    pub files: Files<'a>,
    pub device: Device,
}

impl Call<'_> {
    /// The error for data whose type is not among those that the operation `takes`.
    pub fn lacks(&self, any: &Any, takes: &[DType]) -> Failure {
        let (op, dtype) = (&self.options.op, any.dtype());
        Failure::usage(format!(
            "there is no {op} for {dtype}: {}",
            conversion::for_one(takes, dtype)
        ))
    }

    /// The error for two operands whose types differ.
    pub fn mixed(&self, given: [DType; 2], takes: &[DType]) -> Failure {
        let (op, [first, other]) = (&self.options.op, given);
        let advice = conversion::for_two(takes, given);
        Failure::usage(format!("the operands of {op} are {first} and {other}: {advice}"))
    }

    /// How the operands that are data are read.
    pub fn data_request(&self) -> Request {
        Request { dtype: self.options.dtype, ..Request::default() }
    }

    /// Operand `i` if it is a number, and there is no file of that name.
    pub fn number(&self, i: usize) -> Option<&str> {
        let path = &self.options.operands[i];
        path.to_str().filter(|text| text.parse::<f64>().is_ok() && !path.exists())
    }

    /// Operand `i`: a file or a number.
    fn operand(&self, i: usize, request: Request) -> Result<Any> {
        let Some(text) = self.number(i) else {
            return self.files.read(&self.options.operands[i], request, &self.device);
        };
        let dtype = request.dtype.or(request.text_type).unwrap_or(DType::F32);
        with_type!(dtype, |T| {
            let value =
                T::parse(text).ok_or_else(|| Failure::usage(isobit_text::unfit(text, dtype)))?;
            if let Some(loss) = isobit_text::loss(text, value) {
                note!("note: {loss}");
            }
            Ok(self.device.array(&[value])?.reshape([])?.into())
        })
    }

    /// Operand `i`, converted by `--dtype`.
    pub fn data(&self, i: usize) -> Result<Any> {
        self.operand(i, self.data_request())
    }

    /// As `data`, where text and numbers take the type `usual`.
    pub fn data_or(&self, i: usize, usual: DType) -> Result<Any> {
        self.operand(i, Request { text_type: Some(usual), ..self.data_request() })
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
        any.get().cloned().ok_or_else(|| self.mixed([T::DTYPE, any.dtype()], self.op.takes))
    }

    /// Operand `i` in its own type, whatever `--dtype` says.
    pub fn payload(&self, i: usize) -> Result<Any> {
        self.operand(i, Request::default())
    }

    /// Operand `i`, which must hold integers. One too large for `i64` keeps its parity.
    pub fn indices(&self, i: usize) -> Result<Array<i64>> {
        let request = Request { dtype: None, text_type: Some(DType::I64), takes_all_columns: true };
        let any = self.operand(i, request)?;
        let no_integers = || {
            let operand = self.options.operands[i].display();
            Failure::usage(format!("{operand} holds {}, not integers", any.dtype()))
        };
        match &any {
            Any::U64(a) => Ok(map(a, |x| (x.minimum(i64::MAX as u64) & !1 | x & 1).cast())?),
            _ => typed!(Integer, &any, |a| Ok(a.cast()?), Err(no_integers())),
        }
    }

    pub fn mask(&self, i: usize) -> Result<Array<bool>> {
        let request =
            Request { dtype: Some(DType::Bool), text_type: None, takes_all_columns: true };
        self.operand(i, request)?.cast()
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
