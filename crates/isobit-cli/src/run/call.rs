//! How an operation gets its operands and its options.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::path::PathBuf;
use std::str::FromStr;

use isobit::{AnyArray, Array, Axes, DType, Device, map};

use super::{Flags, Op, conversion};
use crate::input::{Files, Request, split_operand};
use crate::report::{Failure, Result};
use crate::text;
use crate::types::{FLOAT, INTEGER, converted_to};

pub struct Call<'a> {
    pub op: &'a Op,
    /// The name that the user called it by.
    pub name: &'a str,
    pub operands: &'a [PathBuf],
    pub flags: &'a Flags,
    pub files: Files<'a>,
    pub device: Device,
    /// The operands read so far, if the call will run again. A pipe can be read only once.
    pub kept: Option<RefCell<HashMap<usize, AnyArray>>>,
    /// The text and the name of a sparse operand, once it has been read.
    pub kept_sparse: OnceCell<(Vec<u8>, String)>,
}

impl Call<'_> {
    /// Runs the operation to its end.
    pub fn run(&self) -> Result<AnyArray> {
        let result = (self.op.run)(self)?;
        // A deferred error comes here, before anything is printed or written.
        self.device.synchronize()?;
        self.files.must_have_used_flags()?;
        Ok(result)
    }

    /// Fails unless `dtype` is among those that the operation `takes`, and says which `--dtype` would do.
    pub fn must_take(&self, dtype: DType, takes: &[DType]) -> Result<()> {
        if takes.contains(&dtype) {
            return Ok(());
        }
        let advice = conversion::for_one(takes, dtype);
        Err(Failure::usage(format!("there is no {} for {dtype}: {advice}", self.name)))
    }

    /// Fails unless two operands have one type, and says which of `takes` they could share.
    pub fn must_match(&self, given: [DType; 2], takes: &[DType]) -> Result<()> {
        let [first, other] = given;
        if first == other {
            return Ok(());
        }
        let advice = conversion::for_two(takes, given);
        Err(Failure::usage(format!(
            "the operands of {} are {first} and {other}: {advice}",
            self.name
        )))
    }

    /// How the operands that are data are read.
    pub fn data_request(&self) -> Request {
        Request { dtype: self.flags.dtype, ..Request::default() }
    }

    /// Operand `i` if it is a number, and there is no file of that name.
    pub fn number(&self, i: usize) -> Option<&str> {
        let path = &self.operands[i];
        path.to_str().filter(|text| text.parse::<f64>().is_ok() && !path.exists())
    }

    /// Reads operand `i`: a file or a number.
    fn read(&self, i: usize, request: Request) -> Result<AnyArray> {
        let Some(number) = self.number(i) else {
            return self.files.read(&self.operands[i], request, &self.device);
        };
        let dtype = request.dtype.or(request.text_type).unwrap_or(DType::F32);
        text::codec(dtype)?.parse(number, &self.device)
    }

    /// Operand `i`, which is read unless an earlier run has kept it.
    fn operand(&self, i: usize, request: Request) -> Result<AnyArray> {
        let Some(kept) = &self.kept else { return self.read(i, request) };
        if let Some(array) = kept.borrow().get(&i) {
            return Ok(array.to_device(&self.device)?);
        }
        let array = self.read(i, request)?;
        kept.borrow_mut().insert(i, array.clone());
        Ok(array)
    }

    /// Operand `i`, converted by `--dtype`.
    pub fn data(&self, i: usize) -> Result<AnyArray> {
        self.operand(i, self.data_request())
    }

    /// As `data`, where text and numbers take the type `usual`.
    pub fn data_or(&self, i: usize, usual: DType) -> Result<AnyArray> {
        self.operand(i, Request { text_type: Some(usual), ..self.data_request() })
    }

    /// Operands 0 and 1. A number takes the other's type, whichever comes first.
    pub fn pair(&self) -> Result<[AnyArray; 2]> {
        let lead = usize::from(self.number(0).is_some() && self.number(1).is_none());
        let leader = self.data(lead)?;
        let other = self.data_or(1 - lead, leader.dtype())?;
        Ok(if lead == 0 { [leader, other] } else { [other, leader] })
    }

    /// Operand `i`, which must have the type of `first`.
    pub fn like(&self, i: usize, first: &AnyArray) -> Result<AnyArray> {
        self.like_among(i, first, self.op.takes)
    }

    /// As `like`, where an error recommends one of `takes`.
    pub fn like_among(&self, i: usize, first: &AnyArray, takes: &[DType]) -> Result<AnyArray> {
        let array = self.data_or(i, first.dtype())?;
        self.must_match([first.dtype(), array.dtype()], takes)?;
        Ok(array)
    }

    /// Operand `i` in its own type, whatever `--dtype` says.
    pub fn payload(&self, i: usize) -> Result<AnyArray> {
        self.operand(i, Request::default())
    }

    /// Operand `i` in its own type. Text takes that of `--dtype` if it is a float.
    pub fn weights(&self, i: usize) -> Result<AnyArray> {
        let text_type = self.flags.dtype.filter(|dtype| FLOAT.contains(dtype));
        self.operand(i, Request { text_type, ..Request::default() })
    }

    /// Operand `i` as keys, which the flags apply to only if they come first. A file of text is read as `i64` if it can
    /// be, and any other text as `f64`, so that long numbers stay distinct.
    pub fn keys(&self, i: usize) -> Result<AnyArray> {
        let dtype = self.flags.dtype.filter(|_| i == 0);
        let read = |text_type: DType| {
            self.operand(i, Request { dtype, text_type: Some(text_type), takes_all_columns: i > 0 })
        };
        let can_read_twice = split_operand(&self.operands[i]).0.is_file();
        if can_read_twice {
            read(DType::I64).or_else(|_| read(DType::F64))
        } else {
            read(DType::F64)
        }
    }

    /// Operand `i`, which must hold integers.
    pub fn integers(&self, i: usize) -> Result<AnyArray> {
        let request = Request { dtype: None, text_type: Some(DType::I64), takes_all_columns: true };
        let array = self.operand(i, request)?;
        if !INTEGER.contains(&array.dtype()) {
            let operand = self.operands[i].display();
            return Err(Failure::usage(format!("{operand} holds {}, not integers", array.dtype())));
        }
        Ok(array)
    }

    /// As `integers`, where one too large for `i64` keeps its parity.
    pub fn signed_integers(&self, i: usize) -> Result<Array<i64>> {
        let array = self.integers(i)?;
        if array.dtype() != DType::U64 {
            return converted_to(&array);
        }
        Ok(map(&array.downcast::<u64>()?, |x| (x.minimum(i64::MAX as u64) & !1 | x & 1).cast())?)
    }

    pub fn mask(&self, i: usize) -> Result<AnyArray> {
        let request =
            Request { dtype: Some(DType::Bool), text_type: None, takes_all_columns: true };
        self.operand(i, request)
    }

    /// Operand `i`, which is written on the command line.
    pub fn word<N: FromStr>(&self, i: usize) -> Result<N> {
        let (name, word) = (self.name, &self.operands[i]);
        let invalid = || {
            let shown = word.display();
            Failure::usage(format!("{name} cannot take {shown:?} here; see isobit run --help"))
        };
        word.to_str().and_then(|word| word.parse().ok()).ok_or_else(invalid)
    }

    /// The same for the operands from `first` on.
    pub fn words<N: FromStr>(&self, first: usize) -> Result<Vec<N>> {
        (first..self.operands.len()).map(|i| self.word(i)).collect()
    }

    /// The type of an array that is made from nothing: that of `--dtype`, which must be one of `takes`, or else the
    /// usual one.
    pub fn made_type(&self, takes: &[DType], usual: DType) -> Result<DType> {
        let dtype = self.flags.dtype.unwrap_or(usual);
        if takes.contains(&dtype) {
            return Ok(dtype);
        }
        let names = Vec::from_iter(takes.iter().map(DType::to_string)).join(", ");
        Err(Failure::usage(format!(
            "there is no {} for {dtype}: --dtype can be {names}",
            self.name
        )))
    }

    /// The axis of an operation that takes no list of them.
    pub fn axis(&self) -> Option<isize> {
        self.flags.axis.first().copied()
    }

    pub fn axis_or(&self, default: isize) -> isize {
        self.axis().unwrap_or(default)
    }

    /// The listed axes or else all of them, kept under `--keepdims`.
    pub fn axes(&self) -> Axes {
        let list = &self.flags.axis[..];
        let axes = if list.is_empty() { Axes::from(..) } else { Axes::from(list) };
        if self.flags.keepdims { axes.keep() } else { axes }
    }

    /// Which of the `classic` algorithms was asked for, if any was.
    pub fn algorithm(&self, classic: &[&str]) -> Result<Option<usize>> {
        let Some(name) = self.flags.algorithm.as_deref().filter(|&name| name != "tuned") else {
            return Ok(None);
        };
        let unknown = || {
            Failure::usage(format!(
                "{} has no algorithm {name:?}: use tuned, {}",
                self.name,
                classic.join(", ")
            ))
        };
        classic.iter().position(|&known| known == name).map(Some).ok_or_else(unknown)
    }
}
