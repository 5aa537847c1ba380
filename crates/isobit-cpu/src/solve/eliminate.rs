//! The chains of `fma`s inside a panel, run for neighbouring elements at once.

use super::field::Field;

/// Runs of elements that lie a fixed distance apart.
#[derive(Clone, Copy)]
pub struct Runs<'a, T> {
    /// It starts with the first run.
    pub elements: &'a [T],
    pub stride: usize,
}

/// Subtracts from a row each of `factors` in turn, times its row of `u`.
#[inline(always)]
pub fn eliminate_row<T: Field>(row: &mut [T], factors: &[T], u: Runs<'_, T>) {
    eliminate(row, factors, u, T::less_term);
}

/// Subtracts from a column each column of `l` in turn, times its one of `factors`.
#[inline(always)]
pub fn eliminate_column<T: Field>(column: &mut [T], l: Runs<'_, T>, factors: &[T]) {
    eliminate(column, factors, l, |x, factor, term| x.less_term(term, factor));
}

#[inline(always)]
fn eliminate<T: Field>(
    own: &mut [T],
    factors: &[T],
    runs: Runs<'_, T>,
    step: impl Fn(T, T, T) -> T + Copy,
) {
    // An element that meets no arithmetic keeps its NaN.
    if factors.is_empty() {
        return;
    }
    let done = in_blocks::<T, 32>(own, 0, factors, runs, step);
    let done = in_blocks::<T, 8>(own, done, factors, runs, step);
    in_blocks::<T, 1>(own, done, factors, runs, step);
}

/// Does each whole block of `N` elements from `start` on, in registers. Gives where they end.
#[inline(always)]
fn in_blocks<T: Field, const N: usize>(
    own: &mut [T],
    mut start: usize,
    factors: &[T],
    runs: Runs<'_, T>,
    step: impl Fn(T, T, T) -> T,
) -> usize {
    for block in own[start..].as_chunks_mut::<N>().0 {
        let mut chains = *block;
        for (run, &factor) in factors.iter().enumerate() {
            let terms = &runs.elements[run * runs.stride + start..][..N];
            for lane in 0..N {
                chains[lane] = step(chains[lane], factor, terms[lane]);
            }
        }
        for lane in 0..N {
            block[lane] = chains[lane].each(|part| part);
        }
        start += N;
    }
    start
}
