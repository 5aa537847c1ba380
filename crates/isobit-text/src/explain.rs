//! Why a cell cannot be read, and what would settle it.

use isobit_core::DType;
use num_complex::Complex32;

use crate::Number;
use crate::number::WHOLE_ADVICE;
use crate::vocabulary::{is_formatted, is_missing_mark, respelled};

/// A message quotes no more of a cell than this.
const QUOTED_CHARS: usize = 40;

/// The user's own text, in quotes, with any control character escaped.
pub fn quoted(text: &str) -> String {
    let start: String = text.chars().take(QUOTED_CHARS).collect();
    let dots = if start.len() < text.len() { "..." } else { "" };
    format!("{start:?}{dots}")
}

/// The user's text, which is a number and so needs no quotes.
fn shortened(number: &str) -> String {
    let start: String = number.chars().take(QUOTED_CHARS).collect();
    if start.len() < number.len() { start + "..." } else { start }
}

pub const DECIMAL_COMMA_ADVICE: &str = "; if the commas are decimal ones, pass --delimiter ';'";
pub const EMPTY_CELL: &str = "the cell is empty; pass --missing '' to read empty cells as NaN";

pub fn no_nan(dtype: DType) -> String {
    format!("the value is missing, and {dtype} has no NaN; pass --dtype f64")
}

/// The note for a `value` that lost something of its `text`, if it did.
pub fn loss<T: Number>(text: &str, value: T) -> Option<String> {
    let advice = value.loss(&respelled(text))?;
    let value = if advice == WHOLE_ADVICE { format!("{value:.0?}") } else { format!("{value:?}") };
    Some(format!("{} changes {} to {value}; {advice}", T::DTYPE, shortened(text)))
}

/// The message for a number that `dtype` cannot hold.
pub fn unfit(text: &str, dtype: DType) -> String {
    let number = respelled(text);
    let wider = match () {
        () if i64::parse(&number).is_some() => "i64",
        () if u64::parse(&number).is_some() => "u64",
        () => "f64",
    };
    format!("{} does not fit {dtype}; pass --dtype {wider}", shortened(text))
}

/// The message for a text that is no value of `dtype`, in a table of `width` columns.
pub fn not_a_number(text: &str, dtype: DType, width: usize) -> String {
    if respelled(text).parse::<f64>().is_ok() {
        return unfit(text, dtype);
    }
    let is_number = |part: &str| respelled(part.trim()).parse::<f64>().is_ok();
    let parts_numbers = |delimiter: &char| {
        text.contains(*delimiter) && (text.len() == 1 || text.split(*delimiter).any(is_number))
    };
    let advice = if is_missing_mark(text) && !text.contains('\'') {
        format!(
            "if it marks a missing value, pass --missing '{}'",
            text.replace(char::is_control, "")
        )
    } else if is_formatted(text) && (text.starts_with('(') || text.ends_with('-')) {
        "save a negative number with a minus sign before it".into()
    } else if text.contains(|c: char| c.is_numeric() && !c.is_ascii()) {
        "save it with the digits 0 to 9".into()
    } else if is_formatted(text) {
        "save it with no marks between its thousands, and no currency sign".into()
    } else if text.strip_suffix('%').is_some_and(is_number) {
        "save it with no percent sign".into()
    } else if text.bytes().all(|byte| byte == b'#') {
        "a spreadsheet shows that where a column is too narrow".into()
    } else if bool::parse(text).is_some() {
        "pass --dtype bool, or pick other columns with --columns".into()
    } else if text.ends_with(['j', ')']) && Complex32::parse(text).is_some() {
        "pass --dtype complex32".into()
    } else if let Some(delimiter) = ['|', ';', '\t'].into_iter().find(parts_numbers) {
        format!("if {delimiter:?} parts the cells, pass --delimiter {delimiter:?}")
    } else if text.contains('\n') {
        "its quote may not be closed".into()
    } else if width > 1 {
        "to leave its column out, name the others with --columns, or number them from 0".into()
    } else {
        "pass --missing WORD to read a word as NaN, or --delimiter C if C parts the cells".into()
    };
    format!("{} is not a number; {advice}", quoted(text))
}
