//! Reads any bytes as a table. The first byte picks the flags, and the second the type.

#![no_main]

use std::io::{self, Read};

use isobit::Complex32;
use isobit_text::{Number, Options, Table, write_csv};

/// A table's shape, values and notes.
type Reading<T> = (Vec<usize>, Vec<T>, Vec<String>);

/// Gives its bytes a few at a time, as a pipe may.
struct Trickle<'a>(&'a [u8]);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = buffer.len().min(5);
        self.0.read(&mut buffer[..len])
    }
}

fn options(byte: u8) -> Options {
    let pick = |shift: u8| usize::from(byte >> shift & 3);
    let words = |list: &str| list.split_whitespace().map(String::from).collect();
    Options {
        header: [None, None, Some(true), Some(false)][pick(0)],
        columns: words(["", "", "1- 0", "a"][pick(2)]),
        delimiter: ["", "", "|", "space"][pick(4)].parse().ok(),
        missing: words(["", "", "NA", "-9 #N/A"][pick(6)]),
    }
}

fn read<T: Number>(input: impl Read, options: &Options, len: usize) -> Result<Reading<T>, String> {
    let mut table = Table::open(input, T::DTYPE, options)?;
    let mut values = Vec::new();
    loop {
        let piece = table.read::<T>(len)?;
        if piece.is_empty() {
            return Ok((table.shape(), values, table.notes()));
        }
        values.extend(piece);
    }
}

fn check<T: Number>(text: &[u8], options: &Options) {
    let whole = read::<T>(text, options, usize::MAX);
    let in_pieces = read::<T>(Trickle(text), options, 1);
    assert_eq!(format!("{whole:?}"), format!("{in_pieces:?}"));
    let (shape, values, _) = match whole {
        Ok(reading) => reading,
        Err(message) => {
            let starts = ["line ", "--columns", "it has zero bytes"];
            assert!(starts.iter().any(|start| message.starts_with(start)), "{message}");
            return assert!(!message.contains(char::is_control), "{message:?}");
        }
    };
    assert_eq!(shape.iter().product::<usize>(), values.len());

    // A text that is one number gives what the standard library's parser does.
    let lone = str::from_utf8(text).ok().filter(|text| !text.contains(char::is_whitespace));
    let lone = lone.and_then(T::parse);
    if let (Some(expected), [value], true) = (lone, &values[..], options.missing.is_empty()) {
        assert_eq!(format!("{value:?}"), format!("{expected:?}"));
    }

    let mut written = Vec::new();
    write_csv(&mut written, &values, shape.get(1).copied().unwrap_or(1)).unwrap();
    let again = read::<T>(&written[..], &Options::default(), usize::MAX).unwrap();
    assert_eq!(format!("{:?}", (again.0, again.1)), format!("{:?}", (shape, values)));
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [flags, dtype, text @ ..] = bytes else { return };
    let options = options(*flags);
    match dtype % 8 {
        0 => check::<bool>(text, &options),
        1 => check::<u8>(text, &options),
        2 => check::<i64>(text, &options),
        3 => check::<f64>(text, &options),
        4 => check::<Complex32>(text, &options),
        _ => check::<f32>(text, &options),
    }
});
