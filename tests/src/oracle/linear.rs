//! The recipes of linear algebra, one element at a time, on row-major matrices.

use super::canonical;

pub fn matmul(a: &[f32], b: &[f32], [m, k, n]: [usize; 3]) -> Vec<f32> {
    let element = |e: usize| {
        let step = |sum, l: usize| f32::mul_add(a[e / n * k + l], b[l * n + e % n], sum);
        let blocks = (0..k).step_by(1024).map(|first| (first..k.min(first + 1024)).fold(0.0, step));
        canonical(blocks.fold(0.0, |total, block| total + block))
    };
    (0..m * n).map(element).collect()
}

/// `x` less `count` products: whole groups of 32 summed first, and the rest one by one.
fn reduced(mut x: f32, count: usize, factors: impl Fn(usize) -> (f32, f32)) -> f32 {
    for group in 0..count / 32 {
        x -= (32 * group..32 * group + 32).map(&factors).fold(0.0, |sum, (l, u)| l.mul_add(u, sum));
    }
    (count / 32 * 32..count).map(factors).fold(x, |x, (l, u)| (-l).mul_add(u, x))
}

/// The packed factors of a matrix of `n` columns and at least as many rows, and the original index
/// of each row.
pub fn lu(a: &[f32], n: usize) -> (Vec<Vec<f32>>, Vec<u32>) {
    let mut a: Vec<_> = a.chunks(n).map(<[f32]>::to_vec).collect();
    let (m, mut rows) = (a.len(), Vec::from_iter(0..a.len() as u32));
    for j in 0..n {
        for i in j..m {
            a[i][j] = reduced(a[i][j], j, |k| (a[i][k], a[k][j]));
        }
        let pivot =
            (j..m).fold(j, |best, i| if a[i][j].abs() > a[best][j].abs() { i } else { best });
        a.swap(j, pivot);
        rows.swap(j, pivot);
        for col in j + 1..n {
            a[j][col] = reduced(a[j][col], j, |k| (a[j][k], a[k][col]));
        }
        for i in j + 1..m {
            a[i][j] /= a[j][j];
        }
    }
    (a, rows)
}

pub fn cholesky(a: &[f32], n: usize) -> Vec<f32> {
    let mut l = vec![0.0; n * n];
    for (i, j) in (0..n).flat_map(|i| (0..=i).map(move |j| (i, j))) {
        let x = reduced(a[i * n + j], j, |k| (l[i * n + k], l[j * n + k]));
        l[i * n + j] = if i == j { x.sqrt() } else { x / l[j * n + j] };
    }
    l
}

/// Solves one half of `t` for one right-hand side.
pub fn substitute(t: &[Vec<f32>], b: &[f32], upper: bool, unit: bool) -> Vec<f32> {
    let (mut x, at) = (b.to_vec(), |i: usize| if upper { b.len() - 1 - i } else { i });
    for i in 0..b.len() {
        let rest = reduced(x[at(i)], i, |k| (t[at(i)][at(k)], x[at(k)]));
        x[at(i)] = if unit { rest } else { rest / t[at(i)][at(i)] };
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
