//! What a cell's text may mean.

use std::borrow::Cow;

use isobit_core::DType;
use num_complex::Complex32;

use crate::Number;

/// What programs and people write for a missing value, in lower case.
const MISSING_MARKS: [&str; 14] = [
    "na", "n/a", "n.a.", "<na>", "null", "none", "nil", "missing", "\\n", "-", "--", "–", ".", "?",
];
/// What follows the `#` in the errors of spreadsheets, and in Microsoft C's `1.#INF`.
const ERROR_VALUES: [&str; 13] = [
    "N/A", "DIV/0", "NUM!", "VALUE!", "REF!", "NAME?", "NULL!", "SPILL!", "CALC!", "INF", "IND",
    "QNAN", "SNAN",
];

/// What a cell holds, as far as its text shows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Empty,
    /// A number, or a word that the user reads as NaN.
    Number,
    /// A usual mark of a missing value, such as `NA`.
    Missing,
    /// A number dressed for people, such as `$1,200.50`.
    Formatted,
    /// Other text that starts with a digit or ends in a fraction, such as a date or `about 1.5`.
    Doubtful,
    Word,
}

/// The texts that count as values in one reading.
#[derive(Clone)]
pub struct Vocabulary {
    dtype: DType,
    missing_words: Vec<String>,
    /// Those of the words that are numbers. They match in any spelling: `-999.0` is `-999`.
    missing_numbers: Vec<f64>,
}

impl Vocabulary {
    pub fn new(dtype: DType, missing: &[String]) -> Self {
        let missing_words: Vec<String> = missing.iter().map(|word| word.trim().into()).collect();
        let missing_numbers = missing_words.iter().filter_map(|word| word.parse().ok()).collect();
        Self { dtype, missing_words, missing_numbers }
    }

    /// Whether the user reads empty cells as NaN.
    pub fn allows_missing(&self) -> bool {
        !self.missing_words.is_empty()
    }

    /// Whether the user reads this text as NaN.
    pub fn is_missing(&self, text: &str) -> bool {
        let is_number = |missing: &f64| respelled(text).parse() == Ok(*missing);
        self.missing_words.iter().any(|word| word == text)
            || self.missing_numbers.iter().any(is_number)
    }

    /// Whether the text is a value of some kind, though it may not fit the type.
    pub fn is_value(&self, text: &str) -> bool {
        let number = respelled(text);
        number.parse::<f64>().is_ok()
            || self.is_missing(text)
            || match self.dtype {
                DType::Bool => bool::parse(&number).is_some(),
                DType::Complex32 | DType::Complex64 => Complex32::parse(&number).is_some(),
                _ => false,
            }
    }

    pub fn kind(&self, text: &str) -> Kind {
        let unsigned = text.trim_start_matches(['+', '-', '<', '>', '~']);
        let last_word = text.rsplit(' ').next().unwrap_or_default();
        let ends_in_fraction = last_word.contains(['.', ',']) && is_formatted(last_word);
        match () {
            () if text.is_empty() => Kind::Empty,
            () if self.is_value(text) => Kind::Number,
            () if is_missing_mark(text) => Kind::Missing,
            () if is_formatted(text) => Kind::Formatted,
            () if unsigned.starts_with(char::is_numeric) || ends_in_fraction => Kind::Doubtful,
            () => Kind::Word,
        }
    }
}

/// The text with a point for a decimal comma, and a hyphen for a typeset minus sign.
pub fn respelled(text: &str) -> Cow<'_, str> {
    if text.bytes().all(|byte| byte != b',' && byte.is_ascii()) {
        return text.into();
    }
    let plain = |c| match c {
        ',' => '.',
        '\u{2212}' => '-',
        other => other,
    };
    text.chars().map(plain).collect()
}

/// Whether `text`, which follows a `#`, makes it a spreadsheet's error and not a comment.
pub fn is_error_value(text: &str) -> bool {
    let word = text.split([' ', '\t']).next().unwrap_or_default();
    // In other languages these are #NV, #N/D, #WERT!, #¡VALOR!, #NOM? and their like.
    let is_shouted = word.starts_with(|c: char| c.is_uppercase() || "¡¿".contains(c))
        && !word.contains(char::is_lowercase);
    let is_translated = is_shouted && word == text && word.contains(['!', '?', '/']);
    let is_english = |error: &&str| {
        text.strip_prefix(error).is_some_and(|rest| !rest.starts_with(char::is_alphabetic))
    };
    is_translated || text == "NV" || ERROR_VALUES.iter().any(is_english)
}

pub fn is_missing_mark(text: &str) -> bool {
    MISSING_MARKS.iter().any(|mark| mark.eq_ignore_ascii_case(text))
        || text.strip_prefix('#').is_some_and(is_error_value)
}

/// Whether the text is a number with marks between its thousands, or with a currency's sign.
pub fn is_formatted(text: &str) -> bool {
    let is_dress = |c: char| c.is_whitespace() || "$€£¥₹+-−()".contains(c);
    let is_mark = |c: char| ",.'’_ \u{A0}\u{2009}\u{202F}".contains(c);
    let groups: Vec<&str> = text.trim_matches(is_dress).split(is_mark).collect();
    let is_digits = |group: &&str| !group.is_empty() && group.bytes().all(|b| b.is_ascii_digit());
    // Only the first and the last group may have another length than three.
    let inner = groups.get(1..groups.len() - 1).unwrap_or_default();
    groups.iter().all(is_digits) && inner.iter().all(|group| group.len() == 3)
}
