//! The accumulators of many lines, with a vector for each field, so that lines are SIMD lanes.

use std::any::Any;
use std::marker::PhantomData;

use bytemuck::cast_slice;

use super::accumulator::{Accumulator, Element, OPEN};
use super::{Folds, Rows};
use crate::tasks::vectorized_floats;

/// With fewer columns than this, a row does not fill the vectors.
pub const NARROW: usize = 8;
/// From this length on, a column is worth folding alone.
pub const LONG: usize = 48;
/// From this many rows on, float sums are faster kept in registers than taken a row at a time.
const FEW_ROWS: usize = 4;
/// So many elements repay taking columns that fill only a part of a vector.
const FEWEST_IN_PART: usize = 32;
/// The most elements that an accumulator takes as one run.
pub const RUN: usize = 2048;

/// The fields of some accumulators. A field that they lack is empty.
type Fields<'a> = [&'a mut [u64]; 3];

#[inline(always)]
fn get<A: Accumulator>(fields: &[impl AsRef<[u64]>; 3], line: usize) -> A {
    let field = |number: usize| if number < A::FIELDS { fields[number].as_ref()[line] } else { 0 };
    A::from_fields([field(0), field(1), field(2)])
}

#[inline(always)]
fn set<A: Accumulator>(fields: &mut Fields<'_>, line: usize, state: A) {
    let values = state.fields();
    for number in 0..A::FIELDS {
        fields[number][line] = values[number];
    }
}

/// `len` lines from `first` on. Their known length lets a loop over them drop its bounds checks.
#[inline(always)]
fn part<'a, A: Accumulator>(fields: &'a mut Fields<'_>, first: usize, len: usize) -> Fields<'a> {
    let [a, b, c] = fields;
    let cut = |field: &'a mut [u64], number: usize| {
        if number < A::FIELDS { &mut field[first..][..len] } else { &mut [][..] }
    };
    [cut(a, 0), cut(b, 1), cut(c, 2)]
}

/// Gives one element to each line from `first` on.
#[inline(always)]
fn take_across<A: Accumulator, T: Element>(
    all: &mut Fields<'_>,
    first: usize,
    values: &[T],
    row: usize,
) {
    let mut fields = part::<A>(all, first, values.len());
    for (line, &value) in values.iter().enumerate() {
        let state = get::<A>(&fields, line).take(value.into(), row);
        set(&mut fields, line, state);
    }
}

/// The fields of [`NARROW`] lines after `count` more elements each. `elements` gives those of one step, and their indices.
#[inline(always)]
fn fold_abreast<A: Accumulator, T: Element>(
    mut kept: [[u64; NARROW]; 3],
    count: usize,
    elements: impl Fn(usize) -> ([T; NARROW], [usize; NARROW]),
) -> [[u64; NARROW]; 3] {
    for step in 0..count {
        let (values, indices) = elements(step);
        for lane in 0..NARROW {
            let state = get::<A>(&kept, lane).take(values[lane].into(), indices[lane]);
            [kept[0][lane], kept[1][lane], kept[2][lane]] = state.fields();
        }
    }
    kept
}

/// The folds of the first [`NARROW`] elements of each row, where rows start `cols` apart.
#[inline(never)]
fn fold_rows<A: Accumulator, T: Element>(
    values: &[T],
    [rows, cols]: [usize; 2],
    first_row: usize,
) -> [[u64; NARROW]; 3] {
    vectorized_floats(
        #[inline(always)]
        || {
            fold_abreast::<A, T>(
                [[0; NARROW]; 3],
                rows,
                #[inline(always)]
                |row| {
                    let own = values[row * cols..].first_chunk().expect("each row has a vector");
                    (*own, [first_row + row; NARROW])
                },
            )
        },
    )
}

/// Replaces each first field by a result, and says whether all are decided.
#[inline(always)]
fn finish<A: Accumulator>(out: &mut [u64], rest: [&[u64]; 2], result: impl Fn(A) -> u64) -> bool {
    let cut =
        |number: usize| if number < A::FIELDS { &rest[number - 1][..out.len()] } else { &[][..] };
    let (second, third) = (cut(1), cut(2));
    let mut any_open = false;
    for (line, out) in out.iter_mut().enumerate() {
        let field = |field: &[u64], number: usize| if number < A::FIELDS { field[line] } else { 0 };
        *out = result(A::from_fields([*out, field(second, 1), field(third, 2)]));
        any_open |= A::IS_ROUNDED && *out == OPEN;
    }
    !any_open
}

/// The elements of one column of a group whose rows have `cols`. They are copied to `space` if they must be.
#[inline(always)]
pub fn gather_column<'a, T: Copy>(
    group: &'a [T],
    col: usize,
    cols: usize,
    space: &'a mut Vec<T>,
) -> &'a [T] {
    if cols == 1 {
        return group;
    }
    space.clear();
    space.extend(group.chunks_exact(cols).map(|row| row[col]));
    space
}

/// Sets groups of `rows x cols` side by side in `wide`, as one group.
#[inline(never)]
pub fn side_by_side<T: Element>(values: &[T], rows: usize, cols: usize, wide: &mut Vec<T>) {
    wide.resize(values.len(), T::zeroed());
    for (row, wide_row) in wide.chunks_exact_mut(values.len() / rows).enumerate() {
        for col in 0..cols {
            let groups = wide_row.chunks_exact_mut(cols).zip(values.chunks_exact(rows * cols));
            groups.for_each(|(out, group)| out[col] = group[row * cols + col]);
        }
    }
}

/// The folds by `A` of lines whose elements are `T`.
pub struct Lanes<A, T> {
    fields: [Vec<u64>; 3],
    /// Elements that have been gathered from a column, or from one row of each group.
    gathered: Vec<T>,
    /// The second and third field after each element of a scan.
    prefixes: [Vec<u64>; 2],
    accumulator: PhantomData<A>,
}

impl<A, T> Default for Lanes<A, T> {
    fn default() -> Self {
        let (fields, prefixes) = Default::default();
        Self { fields, gathered: Vec::new(), prefixes, accumulator: PhantomData }
    }
}

impl<A: Accumulator, T: Element> Lanes<A, T> {
    #[inline(never)]
    fn take_run(state: A, values: &[T], first: usize) -> A {
        vectorized_floats(
            #[inline(always)]
            || state.take_run(values, first),
        )
    }

    /// Takes a fold of later elements of one line.
    #[inline(always)]
    pub fn append_to(&mut self, line: usize, later: A) {
        let mut fields = self.fields.each_mut().map(Vec::as_mut_slice);
        let state = get::<A>(&fields, line).append(later);
        set(&mut fields, line, state);
    }

    /// As `append_to`, for each line. The accumulator has all three fields.
    #[inline(always)]
    pub fn append_each(&mut self, later: impl Iterator<Item = A>) {
        let [first, second, third] = &mut self.fields;
        for (((first, second), third), later) in first.iter_mut().zip(second).zip(third).zip(later)
        {
            [*first, *second, *third] =
                A::from_fields([*first, *second, *third]).append(later).fields();
        }
    }

    /// Gives `count` elements to each of the [`NARROW`] lines from `first_line` on, which are kept in registers
    /// meanwhile. `elements` gives those of one step, and their indices.
    #[inline(always)]
    pub fn take_abreast(
        &mut self,
        first_line: usize,
        count: usize,
        elements: impl Fn(usize) -> ([T; NARROW], [usize; NARROW]),
    ) {
        let mut kept = [[0; NARROW]; 3];
        for (kept, field) in kept.iter_mut().zip(&self.fields).take(A::FIELDS) {
            kept.copy_from_slice(&field[first_line..][..NARROW]);
        }
        let kept = fold_abreast::<A, T>(kept, count, elements);
        for (kept, field) in kept.iter().zip(&mut self.fields).take(A::FIELDS) {
            field[first_line..][..NARROW].copy_from_slice(kept);
        }
    }

    /// Gives rows of `cols` elements, of which the first has this index, to the lines from `first_line` on.
    #[inline(always)]
    pub fn take_group(&mut self, first_line: usize, group: &[T], cols: usize, first_row: usize) {
        let abreast = cols - cols % NARROW;
        for col in (0..abreast).step_by(NARROW) {
            self.take_abreast(
                first_line + col,
                group.len() / cols,
                #[inline(always)]
                |row| {
                    let values = group[row * cols + col..].first_chunk().expect("rows are whole");
                    (*values, [first_row + row; NARROW])
                },
            );
        }
        let done = match cols - abreast {
            0 | 1 => 0,
            _ => self.take_last_columns(first_line, group, cols, first_row),
        };
        let (group, first_row) = (&group[done * cols..], first_row + done);
        let mut fields = self.fields.each_mut().map(Vec::as_mut_slice);
        for col in abreast..cols {
            let mut state = get::<A>(&fields, first_line + col);
            if group.len() >= A::SHORTEST_RUN * cols {
                let column = gather_column(group, col, cols, &mut self.gathered);
                state = Self::take_run(state, column, first_row);
            } else {
                let (mut at, mut row) = (col, first_row);
                while at < group.len() {
                    state = state.take(group[at].into(), row);
                    (at, row) = (at + cols, row + 1);
                }
            }
            set(&mut fields, first_line + col, state);
        }
    }

    /// As `take_group`, for the columns that fill only a part of a vector, if that repays. The vector also reads what
    /// follows them, so it stops short of the group's end. It gives the number of rows that it took.
    #[inline(always)]
    fn take_last_columns(
        &mut self,
        first_line: usize,
        group: &[T],
        cols: usize,
        first_row: usize,
    ) -> usize {
        let (left, abreast) = (cols % NARROW, cols - cols % NARROW);
        let rows = (group.len() + left).saturating_sub(NARROW) / cols;
        // Long runs of floats have quicker sums of their own, which only half a vector beats.
        let runs_are_quicker = A::IS_ROUNDED && rows >= LONG && left < NARROW / 2;
        if runs_are_quicker || rows * left < FEWEST_IN_PART {
            return 0;
        }
        let folds = fold_rows::<A, T>(&group[abreast..], [rows, cols], first_row);
        for lane in 0..left {
            self.append_to(first_line + abreast + lane, get(&folds, lane));
        }
        rows
    }

    /// Gives one element to each of the first lines of a fold that has no use for indices.
    pub fn take_each(&mut self, values: &[u64]) {
        let mut fields = self.fields.each_mut().map(Vec::as_mut_slice);
        vectorized_floats(
            #[inline(always)]
            || take_across::<A, u64>(&mut fields, 0, values, 0),
        );
    }

    /// As `finish`, with a divisor for each line of a float sum.
    pub fn finish_each(&self, divisors: &[u32], out: &mut [u64]) -> bool {
        let [first, second, third] = &self.fields;
        let lines = first.iter().zip(second).zip(third).zip(divisors);
        vectorized_floats(
            #[inline(always)]
            || {
                let mut any_open = false;
                for (out, (((&first, &second), &third), &divisor)) in out.iter_mut().zip(lines) {
                    *out = A::from_fields([first, second, third]).quotient(divisor.into());
                    any_open |= *out == OPEN;
                }
                !any_open
            },
        )
    }

    /// Folds each column alone.
    fn take_columns(&mut self, values: &[T], Rows { first, rows, cols, .. }: Rows<'_>) {
        let mut fields = self.fields.each_mut().map(Vec::as_mut_slice);
        for (number, group) in values.chunks_exact(rows * cols).enumerate() {
            for col in 0..cols {
                let column = gather_column(group, col, cols, &mut self.gathered);
                let mut state = get::<A>(&fields, number * cols + col);
                for (at, run) in (first..).step_by(RUN).zip(column.chunks(RUN)) {
                    state = Self::take_run(state, run, at);
                }
                set(&mut fields, number * cols + col, state);
            }
        }
    }

    /// Folds a row of each group at a time.
    fn take_rows(
        fields: &mut [Vec<u64>; 3],
        values: &[T],
        Rows { first, rows, cols, .. }: Rows<'_>,
    ) {
        let mut fields = fields.each_mut().map(Vec::as_mut_slice);
        vectorized_floats(
            #[inline(always)]
            || {
                for (number, group) in values.chunks_exact(rows * cols).enumerate() {
                    for (row, values) in (first..).zip(group.chunks_exact(cols)) {
                        take_across::<A, T>(&mut fields, number * cols, values, row);
                    }
                }
            },
        );
    }

    /// Sets the small groups side by side, as one wide one, and folds that.
    fn take_small_groups(&mut self, values: &[T], shape: Rows<'_>) {
        let Rows { rows, cols, .. } = shape;
        let lines = self.fields[0].len();
        side_by_side(values, rows, cols, &mut self.gathered);
        Self::take_rows(&mut self.fields, &self.gathered, Rows { cols: lines, ..shape });
    }
}

impl<A: Accumulator, T: Element> Folds for Lanes<A, T> {
    fn reset(&mut self, lines: usize) {
        for field in &mut self.fields[..A::FIELDS] {
            field.clear();
            field.resize(lines, 0);
        }
    }

    fn take(&mut self, shape: Rows<'_>) {
        let values = &cast_slice(shape.elements)[..shape.rows * self.fields[0].len()];
        if shape.cols < A::FEWEST_COLUMNS && shape.rows >= LONG {
            self.take_columns(values, shape);
        } else if shape.cols >= NARROW && shape.rows >= FEW_ROWS && A::IS_ROUNDED {
            vectorized_floats(
                #[inline(always)]
                || {
                    let groups = values.chunks_exact(shape.rows * shape.cols);
                    for (first_line, group) in (0..).step_by(shape.cols).zip(groups) {
                        self.take_group(first_line, group, shape.cols, shape.first);
                    }
                },
            );
        } else if shape.cols >= NARROW {
            Self::take_rows(&mut self.fields, values, shape);
        } else {
            self.take_small_groups(values, shape);
        }
    }

    fn scan(&mut self, Rows { elements, rows, cols, .. }: Rows<'_>, out: &mut [u64]) -> bool {
        if const { !A::SCANS } {
            unreachable!("no scan has this fold");
        }
        let values: &[T] = cast_slice(elements);
        self.prefixes[..A::FIELDS - 1].iter_mut().for_each(|field| field.resize(out.len(), 0));
        let mut fields = self.fields.each_mut().map(Vec::as_mut_slice);
        let [second, third] = &mut self.prefixes;
        let mut prefixes = [out, second, third];
        vectorized_floats(
            #[inline(always)]
            || {
                for (number, group) in values.chunks_exact(rows * cols).enumerate() {
                    let mut lines = part::<A>(&mut fields, number * cols, cols);
                    let mut prefixes = part::<A>(&mut prefixes, number * group.len(), group.len());
                    scan_group::<A, T>(&mut lines, group, cols, &mut prefixes);
                }
                let [out, second, third] = prefixes;
                !A::IS_ROUNDED
                    || finish(
                        out,
                        [second, third],
                        #[inline(always)]
                        |state: A| state.result(),
                    )
            },
        )
    }

    fn append(&mut self, later: &dyn Folds) {
        let later: &Self = (later as &dyn Any).downcast_ref().expect("the folds are of one kind");
        let mut fields = self.fields.each_mut().map(Vec::as_mut_slice);
        isobit_core::float_mode::with_default(|| {
            for line in 0..later.fields[0].len() {
                let state = get::<A>(&fields, line).append(get(&later.fields, line));
                set(&mut fields, line, state);
            }
        });
    }

    fn finish(&mut self, divisor: u64, out: &mut [u64]) -> bool {
        let [first, second, third] = &self.fields;
        out.copy_from_slice(first);
        vectorized_floats(
            #[inline(always)]
            || match divisor {
                2.. if A::IS_ROUNDED => finish(
                    out,
                    [second, third],
                    #[inline(always)]
                    |state: A| state.quotient(divisor as f64),
                ),
                _ => finish(
                    out,
                    [second, third],
                    #[inline(always)]
                    |state: A| state.result(),
                ),
            },
        )
    }
}

/// Takes the rows of one group, and notes the state after each element in `prefixes`.
#[inline(always)]
fn scan_group<A: Accumulator, T: Element>(
    lines: &mut Fields<'_>,
    group: &[T],
    cols: usize,
    prefixes: &mut Fields<'_>,
) {
    if cols < NARROW {
        for col in 0..cols {
            let mut state = get::<A>(lines, col);
            let mut at = col;
            while at < group.len() {
                state = state.take(group[at].into(), 0);
                set(prefixes, at, state);
                at += cols;
            }
            set(lines, col, state);
        }
        return;
    }
    for (row, values) in group.chunks_exact(cols).enumerate() {
        take_across::<A, T>(lines, 0, values, 0);
        for number in 0..A::FIELDS {
            prefixes[number][row * cols..][..cols].copy_from_slice(lines[number]);
        }
    }
}
