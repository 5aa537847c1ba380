//! The flags that say how to read a text.

use isobit_text::{Delimiter, Options};

#[derive(clap::Args)]
#[command(next_help_heading = "Text files")]
pub struct TextFlags {
    /// The line above the rows names the columns, even if it has numbers
    #[arg(long, conflicts_with = "no_header")]
    header: bool,
    /// Every line is a row
    #[arg(long)]
    no_header: bool,
    /// The columns to read: names, numbers from 0, or ranges such as 1-3 and 2-
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    columns: Vec<String>,
    /// What parts the cells: one character, tab, or space for any blanks
    #[arg(long, value_name = "C")]
    delimiter: Option<Delimiter>,
    /// Read this word and empty cells as NaN; may be repeated
    #[arg(long, value_name = "WORD", allow_hyphen_values = true)]
    missing: Vec<String>,
}

impl TextFlags {
    pub fn options(&self) -> Options {
        Options {
            header: (self.header || self.no_header).then_some(self.header),
            columns: self.columns.clone(),
            delimiter: self.delimiter,
            missing: self.missing.clone(),
        }
    }

    /// One of the flags that were given, if any was.
    pub fn given(&self) -> Option<&'static str> {
        let flags = [
            ("--columns", !self.columns.is_empty()),
            ("--missing", !self.missing.is_empty()),
            ("--delimiter", self.delimiter.is_some()),
            ("--header", self.header),
            ("--no-header", self.no_header),
        ];
        flags.into_iter().find(|flag| flag.1).map(|flag| flag.0)
    }
}
