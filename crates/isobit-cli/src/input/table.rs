//! Finding the rows of numbers in a text, and what parts their cells.

use std::borrow::Cow;

use isobit::DType;

use super::values::is_number;

/// A line's number, from 1, and its text without any comment.
pub type Line<'a> = (usize, &'a str);

pub struct Table<'a> {
    pub headers: Vec<Line<'a>>,
    pub rows: Vec<Line<'a>>,
    /// A space stands for any run of blanks.
    pub delimiter: char,
}

fn tokens(line: &str) -> impl Iterator<Item = &str> {
    line.split([',', ';', '"', ' ', '\t']).filter(|token| !token.is_empty())
}

fn without_comment(line: &str) -> &str {
    // `#N/A` and its like are a spreadsheet's errors, not comments.
    const ERRORS: [&str; 9] =
        ["N/A", "DIV/0", "NUM!", "VALUE!", "REF!", "NAME?", "NULL!", "SPILL!", "CALC!"];
    let Some((before, after)) = line.split_once('#') else { return line };
    // So is `####` among numbers: a cell that was too narrow for its value.
    let rest = after.trim_start_matches('#');
    let among_cells =
        |next: char| rest.starts_with(next) && tokens(rest).any(|cell| is_number(cell, DType::F64));
    let too_narrow = after.starts_with("##") && [',', ';', '\t'].into_iter().any(among_cells);
    if too_narrow || ERRORS.iter().any(|error| after.starts_with(error)) { line } else { before }
}

fn delimiter_of(rows: &[Line<'_>]) -> char {
    // Where blanks part two numbers, a comma can only be a decimal one.
    let blanks_part = |line: &str| {
        let words: Vec<&str> = line.split_whitespace().collect();
        words.windows(2).any(|pair| !pair[0].ends_with(',') && !pair[1].starts_with(','))
    };
    let is_one_word = |cell: &str| !cell.trim().contains(' ');
    let first = rows.first().map_or("", |row| row.1);
    match () {
        () if first.contains(';') => ';',
        () if first.contains(',') && !blanks_part(first) => ',',
        () if first.trim().contains('\t') && first.split('\t').all(is_one_word) => '\t',
        () if blanks_part(first) => ' ',
        () => ',',
    }
}

impl<'a> Table<'a> {
    pub fn find(text: &'a str, dtype: DType) -> Result<Self, String> {
        let mut headers: Vec<Line<'a>> = (1..)
            .zip(text.lines().map(without_comment))
            .filter(|line| tokens(line.1).next().is_some())
            .collect();
        let numeric = |token: &str| is_number(token, dtype);
        let has_numbers = |line: &Line<'_>| tokens(line.1).any(numeric);
        let start = headers
            .iter()
            .position(|line| tokens(line.1).all(numeric))
            .or_else(|| headers.iter().position(has_numbers));
        if let (None, Some((number, _))) = (start, headers.first()) {
            return Err(format!("line {number}, column 1: the text has no numbers"));
        }
        let rows = headers.split_off(start.unwrap_or(0));
        let mut table = Self { delimiter: delimiter_of(&rows), headers, rows };
        // A line with the shape of a row and a number in a cell is a row, whatever else it has.
        let width = table.rows.first().map_or(0, |row| table.cells(row.1).len());
        let is_row = |line: &Line<'_>| {
            let cells = table.cells(line.1);
            let numbers = cells.iter().filter(|cell| numeric(&cell.replace(',', "."))).count();
            cells.len() == width && numbers > 0 && (table.delimiter != ' ' || 2 * numbers >= width)
        };
        if let Some(first) = table.headers.iter().position(is_row) {
            table.rows.splice(..0, table.headers.split_off(first));
        }
        Ok(table)
    }

    pub fn cells(&self, line: &'a str) -> Vec<Cow<'a, str>> {
        if self.delimiter == ' ' {
            return line.split_whitespace().map(|cell| cell.trim_matches('"').into()).collect();
        }
        if !line.contains('"') {
            return line.split(self.delimiter).map(|cell| cell.trim().into()).collect();
        }
        let mut format = csv::ReaderBuilder::new();
        let mut reader = format
            .delimiter(self.delimiter as u8)
            .has_headers(false)
            .buffer_capacity(256)
            .from_reader(line.as_bytes());
        let record = reader.records().next().and_then(Result::ok).unwrap_or_default();
        record.iter().map(|cell| cell.trim().trim_matches('"').to_owned().into()).collect()
    }
}
