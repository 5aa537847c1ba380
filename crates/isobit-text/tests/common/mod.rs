//! Reads a text as the command line would.

use std::io::Read;

use isobit_text::{Number, Options, Table};

#[derive(Debug, PartialEq)]
pub struct Reading<T> {
    pub shape: Vec<usize>,
    pub values: Vec<T>,
    pub notes: String,
}

/// The options of flags that are parted by spaces.
pub fn options(flags: &str) -> Options {
    let mut options = Options::default();
    let mut words = flags.split_whitespace();
    while let Some(flag) = words.next() {
        let mut value = || words.next().unwrap();
        match flag {
            "--header" => options.header = Some(true),
            "--no-header" => options.header = Some(false),
            "--columns" => options.columns = value().split(',').map(String::from).collect(),
            "--delimiter" => options.delimiter = Some(value().parse().unwrap()),
            "--missing" => options.missing.push(value().into()),
            _ => panic!("{flag}"),
        }
    }
    options
}

/// Reads `input` in pieces of `len` values.
pub fn in_pieces<T: Number>(
    input: impl Read,
    flags: &str,
    len: usize,
) -> Result<Reading<T>, String> {
    let mut table = Table::open(input, T::DTYPE, &options(flags))?;
    let mut values = Vec::new();
    loop {
        let piece = table.read::<T>(len)?;
        if piece.is_empty() {
            return Ok(Reading { shape: table.shape(), values, notes: table.notes().join("\n") });
        }
        values.extend(piece);
    }
}

pub fn read<T: Number>(text: impl AsRef<[u8]>, flags: &str) -> Result<Reading<T>, String> {
    in_pieces(text.as_ref(), flags, usize::MAX)
}
