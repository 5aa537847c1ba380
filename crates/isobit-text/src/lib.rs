//! The tables of text that the isobit command line reads and writes.
//!
//! It is internal to isobit and has no stable interface. Its messages name the command's flags.
//!
//! A [`Table`] first looks at the start of a text, to learn its layout: the delimiter, the lines
//! above the first row, and the columns that hold data. It then reads the rows as a stream, and
//! keeps nothing but their values.

mod cells;
mod decimal;
mod explain;
mod layout;
mod marks;
mod number;
mod options;
mod rows;
mod splitter;
mod table;
mod vocabulary;
mod write;

pub use explain::{loss, unfit};
pub use number::Number;
pub use options::{Delimiter, Options};
pub use table::Table;
pub use write::write_csv;

/// A value, or a message for the user.
pub type Result<T> = std::result::Result<T, String>;

/// Where a cell is. Lines count from 1, and columns from 0.
#[derive(Clone, Copy)]
struct Place {
    line: usize,
    column: usize,
}

/// As editors count, from 1.
impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "line {}, column {}", self.line, self.column + 1)
    }
}
