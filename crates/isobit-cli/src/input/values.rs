//! From cells to numbers. Each is rounded once, straight to its type.

use std::borrow::Cow;

use isobit::{Complex32, DType, Device, Element};

use super::table::Table;
use crate::any::Any;

trait Parse: Element {
    fn parse(cell: &str) -> Option<Self>;

    /// Where this value changes a whole number or overflows, the `--dtype` that would not.
    fn kept_by(self, _cell: &str) -> Option<&'static str> {
        None
    }
}

macro_rules! numbers {
    (floats $($float:ty)*; integers $($integer:ty)*) => {
        $(impl Parse for $float {
            fn parse(cell: &str) -> Option<Self> {
                cell.parse().ok()
            }

            fn kept_by(self, cell: &str) -> Option<&'static str> {
                if self.is_infinite() && cell.parse::<f64>().is_ok_and(f64::is_finite) {
                    return Some("f64 keeps it finite");
                }
                let digits = cell.split_once('.').filter(|parts| parts.1.bytes().all(|digit| digit == b'0')).map_or(cell, |parts| parts.0);
                let changed = digits.len() > 7 && digits.parse::<i128>().is_ok_and(|whole| whole != self as i128);
                changed.then_some("i64 keeps whole numbers")
            }
        })*
        $(impl Parse for $integer {
            fn parse(cell: &str) -> Option<Self> {
                let whole = |x: f64| (x.fract() == 0.0 && x.abs() < 9e15).then_some(x as i64);
                cell.parse().ok().or_else(|| whole(cell.parse().ok()?)?.try_into().ok())
            }
        })*
    };
}

numbers!(floats f32 f64; integers u8 i32 u32 i64 u64);

impl Parse for bool {
    fn parse(cell: &str) -> Option<Self> {
        cell.to_lowercase().parse().ok().or_else(|| cell.parse::<f64>().ok().map(|x| x != 0.0))
    }
}

impl Parse for Complex32 {
    fn parse(cell: &str) -> Option<Self> {
        // The parser takes a lone `i` for a number, and here that is a column's name.
        let cell = cell.trim_matches(['(', ')']);
        cell.parse::<f32>()
            .map(Self::from)
            .ok()
            .or_else(|| cell.parse().ok().filter(|_| cell.len() > 1))
    }
}

pub fn is_number(cell: &str, dtype: DType) -> bool {
    cell.parse::<f64>().is_ok() || with_type!(dtype, |T| <T as Parse>::parse(cell).is_some())
}

fn read_as<T: Parse>(
    table: &Table<'_>,
    notes: &mut Vec<String>,
) -> Result<(Vec<T>, usize), String> {
    // Some programs end every row with the delimiter.
    let trailing =
        table.rows.iter().all(|row| row.1.trim_end_matches(' ').ends_with(table.delimiter))
            && table.delimiter != ' ';
    let has_points = table.rows.iter().any(|row| row.1.contains('.'));
    let (mut values, mut width, mut changed) = (Vec::new(), None, false);
    for &(line, text) in &table.rows {
        let mut cells = table.cells(text);
        cells.truncate(cells.len().saturating_sub(trailing.into()));
        let (count, expected) = (cells.len(), *width.get_or_insert(cells.len()));
        for (column, cell) in (1..).zip(cells) {
            let fault = |what: String| format!("line {line}, column {column}: {what}");
            let cell = match cell.contains(',') {
                true if has_points => {
                    return Err(fault(format!(
                        "{cell:?} has a comma, and the text also has decimal points"
                    )));
                }
                true => cell.replace(',', ".").into(),
                false => cell,
            };
            let value = T::parse(&cell).ok_or_else(|| match () {
                () if cell.is_empty() => {
                    fault("the cell is empty; write nan for a missing value".into())
                }
                () if is_number(&cell, T::DTYPE) => {
                    fault(format!("{cell} does not fit {}", T::DTYPE))
                }
                () => fault(format!(
                    "{:?} is not a number",
                    cell.chars().take(40).collect::<String>()
                )),
            })?;
            if !changed && let Some(remedy) = value.kept_by(&cell) {
                changed = true;
                notes.push(fault(format!(
                    "{} changes {cell} to {value:?}; --dtype {remedy}",
                    T::DTYPE
                )));
            }
            values.push(value);
        }
        if count != expected {
            let column = count.min(expected) + 1;
            return Err(format!(
                "line {line}, column {column}: the row has {count} cells, and line {} has {expected}",
                table.rows[0].0
            ));
        }
    }
    Ok((values, width.unwrap_or(1)))
}

/// Whether two columns of whole numbers look like one of decimal commas: by a header of one
/// cell, or by a leading zero.
fn may_be_decimal_commas(table: &Table<'_>) -> bool {
    let fractions =
        || table.rows.iter().map(|row| row.1.split_once(',').map_or("", |parts| parts.1));
    let digits = |part: &str| !part.is_empty() && part.bytes().all(|digit| digit.is_ascii_digit());
    let hint = table.headers.last().is_some_and(|header| !header.1.contains(','))
        || fractions().any(|part| part.len() > 1 && part.starts_with('0'));
    table.delimiter == ','
        && hint
        && fractions().all(digits)
        && !table.rows.iter().any(|row| row.1.contains('.'))
}

/// Whether every comma inside a cell could also part thousands, as in `"1,234"`.
fn may_be_thousands(table: &Table<'_>) -> bool {
    let grouped = |cell: Cow<'_, str>| {
        let (whole, rest) = cell.trim_start_matches(['-', '+']).split_once(',')?;
        Some((1..=3).contains(&whole.len()) && !whole.starts_with('0') && rest.len() == 3)
    };
    let rows = table.rows.iter().filter(|row| table.delimiter != ',' || row.1.contains('"'));
    let rows = rows.filter(|row| row.1.contains(','));
    let mut commas = rows.flat_map(|row| table.cells(row.1)).filter_map(grouped);
    commas.next() == Some(true) && commas.all(|grouped| grouped)
}

/// One row or one column gives a vector, as in NumPy.
pub fn read(table: &Table<'_>, dtype: DType) -> Result<(Any, Vec<String>), String> {
    let mut notes: Vec<String> = table
        .headers
        .iter()
        .map(|header| format!("skipped line {} as a header", header.0))
        .collect();
    if may_be_decimal_commas(table) {
        notes.push(
            "read as two columns; if the commas are decimal ones, end each line with a semicolon"
                .into(),
        );
    }
    if may_be_thousands(table) {
        notes.push(
            "read the commas in cells as decimal ones; if they part thousands, remove them".into(),
        );
    }
    let array = with_type!(dtype, |T| {
        let ((values, cols), rows) = (read_as::<T>(table, &mut notes)?, table.rows.len());
        let shape = if rows > 1 && cols > 1 { vec![rows, cols] } else { vec![values.len()] };
        Device::cpu()
            .array(&values)
            .and_then(|a| a.reshape(shape))
            .map_err(|error| error.to_string())?
            .into()
    });
    Ok((array, notes))
}
