//! Telling the rows from the titles and headers above them.

use super::sample::{Line, Sample};
use crate::vocabulary::Kind;
use crate::{Delimiter, Result};

/// Whether a number in a header could be a year.
pub fn is_year(number: u64) -> bool {
    (1800..2200).contains(&number)
}

/// The index of the first of `lines` that is a row, good or bad, given that `typical` is one.
pub fn first_row(lines: &[Line], typical: usize, delimiter: Delimiter) -> usize {
    let model = &lines[typical];
    let has_no_numbers = model.count(Kind::Number) == 0;
    // Columns of labels say nothing of whether a line is a row, so they are left out.
    let kinds_above = |line: &Line, models: &[Kind]| -> Vec<Kind> {
        let pairs = line.kinds.iter().zip(&model.kinds);
        let data = pairs.filter(|pair| has_no_numbers || models.contains(pair.1));
        data.map(|pair| *pair.0).collect()
    };
    let data_kinds = |line: &Line| kinds_above(line, &[Kind::Number]);
    let has_numbers = |line: &Line| {
        let kinds = data_kinds(line);
        let numbers = kinds.iter().filter(|&&kind| kind == Kind::Number).count();
        // Blanks also part the words of a title, where a number is nothing unusual.
        let is_title = kinds.contains(&Kind::Word) && 2 * numbers < kinds.len();
        numbers > 0 && !(delimiter == Delimiter::BLANKS && is_title)
    };
    let has_width = |line: &Line| line.width() == model.width();
    let is_names =
        |line: &Line| fits(line, model) && data_kinds(line).iter().all(|&kind| kind == Kind::Word);
    let first_names = lines[..typical].iter().position(is_names);
    let is_bad_row = |index: usize| {
        let (line, is_below_names) =
            (&lines[index], first_names.is_some_and(|names| names < index));
        // An empty line more often follows a title than a header.
        let follows_header = is_below_names && lines[index - 1].end.line == line.number;
        let is_no_name = |&kind: &Kind| match kind {
            Kind::Word => false,
            Kind::Doubtful => follows_header || has_no_numbers,
            _ => true,
        };
        match has_width(line) {
            true => kinds_above(line, &[Kind::Number, Kind::Empty]).iter().all(is_no_name),
            false if is_below_names && model.width() > 1 && has_numbers(line) => true,
            // The typical row may itself be the ragged one.
            false => index > 0 && continues_table(&lines[index - 1], line, delimiter),
        }
    };
    let earliest = lines[..typical].iter().position(|line| has_width(line) && has_numbers(line));
    let mut first = earliest.unwrap_or(typical);
    while first > 0 && is_bad_row(first - 1) {
        first -= 1;
    }
    // The first row of a table with no header has no line above it to continue.
    let is_first_of_two =
        first > 0 && !has_width(&lines[first]) && lines[first - 1].kinds == lines[first].kinds;
    first - usize::from(is_first_of_two)
}

/// Whether `line` is a row of the same table as the line `above` it, which is its header or a row.
fn continues_table(above: &Line, line: &Line, delimiter: Delimiter) -> bool {
    let numbers = line.count(Kind::Number);
    let is_title = delimiter == Delimiter::BLANKS && 2 * numbers < line.width();
    let is_below_names = above.count(Kind::Word) == above.width() && line.width() > 2;
    let is_below_row = above.count(Kind::Number) > 0 && numbers > 1;
    numbers > 0 && !is_title && above.width() == line.width() && (is_below_names || is_below_row)
}

/// Whether `header` has a cell for each column of `row`.
pub fn fits(header: &Line, row: &Line) -> bool {
    header.width() == row.width() || (row.filled()..=row.width()).contains(&header.filled())
}

/// How a line that has numbers resembles a header.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Likeness {
    None,
    /// It counts from 0, lists years, or has rising whole numbers above fractions. Or it has an
    /// empty corner, or quotes that the next line lacks.
    Doubtful,
    /// It is pandas' `,0,1` or R's `"","1","2"`: numbered columns, and no name for the row labels.
    Certain,
}

/// How far `line`, which stands above `next`, resembles a header.
pub fn likeness(sample: Sample<'_>, line: &Line, next: &Line) -> Result<Likeness> {
    let (mut first, mut last, mut count) = (None, None, 0);
    let (mut is_rising, mut is_consecutive) = (true, true);
    sample.visit(line, |cell| match cell.text.parse::<u64>() {
        Ok(number) => {
            is_rising &= last.is_none_or(|last| last < number);
            is_consecutive &= last.is_none_or(|last| number.checked_sub(last) == Some(1));
            (first, last, count) = (first.or(Some(number)), Some(number), count + 1);
        }
        // Labels may come before the numbers, and only empty cells after them.
        Err(_) => is_rising &= first.is_none() || cell.text.is_empty(),
    })?;
    let mut fractions = 0;
    sample.visit(next, |cell| fractions += usize::from(cell.text.contains(['.', ','])))?;

    let counts_from = |start: u64| is_consecutive && first == Some(start);
    let lists_years = is_consecutive && first.is_some_and(is_year);
    let has_labels = line.kinds[0] == Kind::Empty && next.kinds[0] != Kind::Empty;
    let has_corner = has_labels && line.count(Kind::Empty) == 1 && line.width() > 1;
    // R and some other programs quote names, and not numbers.
    let has_quotes = line.quoted == line.width() && next.quoted < next.width() && count > 0;
    let is_whole = is_rising && count == line.count(Kind::Number);
    let numbers_columns =
        is_whole && counts_from(0) && count + line.count(Kind::Empty) == line.width();
    Ok(match () {
        () if (has_labels && numbers_columns) || (has_corner && has_quotes) => Likeness::Certain,
        () if has_corner || has_quotes => Likeness::Doubtful,
        () if is_whole
            && (counts_from(0) || (count > 1 && (lists_years || fractions >= count))) =>
        {
            Likeness::Doubtful
        }
        () => Likeness::None,
    })
}

/// How many first columns hold the row labels of pandas or R, by a header that fits the row: those
/// that it leaves unnamed, if it names all the others.
pub fn unnamed_columns(sample: Sample<'_>, header: &Line, row: &Line) -> Result<usize> {
    let mut unnamed = 0;
    sample.visit(header, |cell| {
        // pandas gives this name to the labels of a file that it has read and saves again.
        let is_unnamed = cell.text.is_empty() || cell.text.starts_with("Unnamed: ");
        unnamed += usize::from(is_unnamed && unnamed == cell.place.column);
    })?;
    let others = header.kinds.get(unnamed..header.filled().max(row.filled())).unwrap_or_default();
    let names_the_others = !others.is_empty() && !others.contains(&Kind::Empty);
    Ok(if names_the_others { unnamed } else { 0 })
}

/// Whether a header with one name too few is R's, whose rows start with a label. R quotes its
/// names and labels, and not its numbers.
pub fn is_above_labels(header: &Line, row: &Line, typical: &Line) -> bool {
    let is_label = |line: &Line| matches!(line.kinds[0], Kind::Word | Kind::Doubtful);
    let has_quotes = header.quoted == header.width() && row.quoted > 0;
    let quotes_all = row.quoted == row.width();
    (has_quotes && !quotes_all) || (is_label(row) && is_label(typical))
}
