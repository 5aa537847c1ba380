//! What the user says of a text.

use std::str::FromStr;

/// How to read a text. Whatever is left out is found from the text itself.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Whether a line of column names stands above the rows.
    pub header: Option<bool>,
    /// The columns to read, in order: names, numbers from 0, or ranges such as `1-3` and `2-`.
    pub columns: Vec<String>,
    /// What parts the cells.
    pub delimiter: Option<Delimiter>,
    /// The words to read as NaN. With any, empty cells are NaN too.
    pub missing: Vec<String>,
}

/// The character between two cells. A space stands for any run of spaces and tabs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Delimiter(pub(crate) u8);

impl Delimiter {
    pub(crate) const BLANKS: Self = Self(b' ');
    pub(crate) const COMMA: Self = Self(b',');
    pub(crate) const SEMICOLON: Self = Self(b';');
    pub(crate) const TAB: Self = Self(b'\t');
}

impl FromStr for Delimiter {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.as_bytes() {
            b"tab" | b"\\t" => Ok(Self::TAB),
            b"space" => Ok(Self::BLANKS),
            &[byte] if byte.is_ascii_alphanumeric() || b"+-.\"#\r\n".contains(&byte) => {
                Err("that character belongs to numbers, quotes or comments")
            }
            &[byte] => Ok(Self(byte)),
            _ => Err("use one ASCII character, tab or space"),
        }
    }
}
