//! The recipes of linear algebra, one element at a time, on row-major matrices.

use super::field::Field;

pub fn matmul<T: Field>(a: &[T], b: &[T], [m, k, n]: [usize; 3]) -> Vec<T> {
    // A complex term counts as two.
    let block = if T::DTYPE == T::DTYPE.part() { 1024 } else { 512 };
    let element = |e: usize| {
        let step = |sum: T, l: usize| sum.with_term(a[e / n * k + l], b[l * n + e % n]);
        let blocks = (0..k)
            .step_by(block)
            .map(|first| (first..k.min(first + block)).fold(T::default(), step));
        blocks.fold(T::default(), T::plus)
    };
    (0..m * n).map(element).collect()
}

/// `x` less `count` products: whole groups of 32 summed first, and the rest one by one.
fn reduced<T: Field>(mut x: T, count: usize, factors: impl Fn(usize) -> (T, T)) -> T {
    for group in 0..count / 32 {
        let sum = (32 * group..32 * group + 32)
            .map(&factors)
            .fold(T::default(), |sum, (l, u)| sum.with_term(l, u));
        x = x.plus(sum.negated());
    }
    (count / 32 * 32..count).map(factors).fold(x, |x, (l, u)| x.with_term(l.negated(), u))
}

/// The packed factors of a matrix of `n` columns and at least as many rows, and the original index
/// of each row.
pub fn lu<T: Field>(a: &[T], n: usize) -> (Vec<Vec<T>>, Vec<u32>) {
    let mut a: Vec<_> = a.chunks(n).map(<[T]>::to_vec).collect();
    let (m, mut rows) = (a.len(), Vec::from_iter(0..a.len() as u32));
    for j in 0..n {
        for i in j..m {
            a[i][j] = reduced(a[i][j], j, |k| (a[i][k], a[k][j]));
        }
        let pivot =
            (j..m).fold(j, |best, i| if a[i][j].size() > a[best][j].size() { i } else { best });
        a.swap(j, pivot);
        rows.swap(j, pivot);
        for col in j + 1..n {
            a[j][col] = reduced(a[j][col], j, |k| (a[j][k], a[k][col]));
        }
        for i in j + 1..m {
            a[i][j] = a[i][j].over(a[j][j]);
        }
    }
    (a, rows)
}

pub fn cholesky<T: Field>(a: &[T], n: usize) -> Vec<T> {
    let mut l = vec![T::default(); n * n];
    for (i, j) in (0..n).flat_map(|i| (0..=i).map(move |j| (i, j))) {
        let x = reduced(a[i * n + j], j, |k| (l[i * n + k], l[j * n + k].conj()));
        let root = l[j * n + j].parts()[0];
        l[i * n + j] = if i == j {
            T::of_parts([x.parts()[0].sqrt(), 0.0])
        } else {
            x.each(|part| part / root)
        };
    }
    l
}

/// Solves one half of `t` for one right-hand side.
pub fn substitute<T: Field>(t: &[Vec<T>], b: &[T], upper: bool, unit: bool) -> Vec<T> {
    let (mut x, at) = (b.to_vec(), |i: usize| if upper { b.len() - 1 - i } else { i });
    for i in 0..b.len() {
        let rest = reduced(x[at(i)], i, |k| (t[at(i)][at(k)], x[at(k)]));
        x[at(i)] = if unit { rest } else { rest.over(t[at(i)][at(i)]) };
    }
    x
}

/// LAPACK's `sgesv` as its unblocked routines do it, in `f32` with no `fma`.
pub fn textbook_solve(a: &[f32], b: &[f32]) -> Vec<f32> {
    let n = b.len();
    let mut rows: Vec<Vec<f32>> =
        a.chunks(n).zip(b).map(|(row, &b)| [row, &[b]].concat()).collect();
    for j in 0..n {
        let pivot =
            (j..n).fold(j, |best, i| if rows[i][j].abs() > rows[best][j].abs() { i } else { best });
        rows.swap(j, pivot);
        let (done, rest) = rows.split_at_mut(j + 1);
        for row in rest {
            let factor = row[j] / done[j][j];
            (j..=n).for_each(|k| row[k] -= factor * done[j][k]);
        }
    }
    let mut x = vec![0.0; n];
    for i in (0..n).rev() {
        x[i] = (i + 1..n).rev().fold(rows[i][n], |rest, k| rest - rows[i][k] * x[k]) / rows[i][i];
    }
    x
}

/// `|b - a x| / (|a| |x| + |b|)` in the maximum norm, computed in `f64`.
pub fn backward_error(a: &[f32], x: &[f32], b: &[f32]) -> f64 {
    let largest =
        |values: Vec<f64>| values.into_iter().fold(0.0, |most: f64, value| most.max(value.abs()));
    let wide = |values: &[f32]| values.iter().map(|&value| f64::from(value)).collect::<Vec<_>>();
    let rows: Vec<Vec<f64>> = a.chunks(x.len()).map(wide).collect();
    let residual =
        |(row, b): (&Vec<f64>, f64)| b - row.iter().zip(wide(x)).map(|(a, x)| a * x).sum::<f64>();
    let norm = largest(rows.iter().map(|row| row.iter().map(|a| a.abs()).sum()).collect());
    largest(rows.iter().zip(wide(b)).map(residual).collect())
        / (norm * largest(wide(x)) + largest(wide(b)))
}
