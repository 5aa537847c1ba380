//! LU and Cholesky of a matrix that is one panel.

use std::hint::select_unpredictable;

use bytemuck::cast_slice_mut;
use isobit_core::job::PANEL;

use super::field::Field;
use super::panel::Panel;
use crate::matmul::with_scratch;
use crate::tasks::vectorized_floats;

pub fn lu<T: Field>(a: &mut [T], n: usize, order: &mut [u32]) {
    vectorized_floats(
        #[inline(always)]
        || match n {
            ..=8 => lu_in_rows::<T, 8>(a, n, order),
            9..=16 => lu_in_rows::<T, 16>(a, n, order),
            _ => lu_in_rows::<T, PANEL>(a, n, order),
        },
    );
}

/// The same in rows of `N` elements. A fixed length needs no loop.
#[inline(always)]
fn lu_in_rows<T: Field, const N: usize>(a: &mut [T], n: usize, order: &mut [u32]) {
    let mut rows = [[T::zeroed(); N]; N];
    let rows = &mut rows[..n];
    for (row, given) in rows.iter_mut().zip(a.chunks_exact(n)) {
        row[..n].copy_from_slice(given);
    }
    for j in 0..n {
        let size = |i: &usize| rows[*i][j].pivot_size();
        let pivot = (j..n).rev().max_by_key(size).unwrap_or(j);
        rows.swap(j, pivot);
        order.swap(j, pivot);
        let top = rows[j];
        for row in &mut rows[j + 1..] {
            let factor = row[j].over(top[j]);
            for (lane, x) in (0..N as u32).zip(row) {
                let reduced = x.less_term(factor, top[lane as usize]).each(|part| part);
                let finished = select_unpredictable(lane == j as u32, factor, *x);
                *x = select_unpredictable(lane > j as u32, reduced, finished);
            }
        }
    }
    for (out, row) in a.chunks_exact_mut(n).zip(rows) {
        out.copy_from_slice(&row[..n]);
    }
}

pub fn cholesky<T: Field>(a: &mut [T], n: usize) {
    with_scratch(Panel::<T>::space(n) * T::PARTS, |space: &mut [T::Part]| {
        vectorized_floats(
            #[inline(always)]
            || {
                let mut panel = Panel::load(a, n, cast_slice_mut(space));
                for j in panel.columns() {
                    panel.cholesky_column(j);
                }
                panel.store(a, n);
            },
        );
    });
}
