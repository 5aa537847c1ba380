//! Products, factorisations and substitution, by their recipes.

use std::ops::Range;

use isobit_core::job::{Factor, MATMUL_BLOCK, Matmul, Matrix, PANEL, Substitute};
use isobit_core::{Buffer, Result, Width};

use crate::memory::{self, canonical_bits};

/// Gives the element at a batch, row and column.
fn reader(matrix: Matrix<'_>) -> Result<impl Fn(usize, usize, usize) -> f32> {
    let Matrix { buffer, offset, batch_stride, row_stride, col_stride } = matrix;
    let values = memory::floats(buffer)?;
    Ok(move |batch, row, col| {
        values[offset + batch * batch_stride + row * row_stride + col * col_stride]
    })
}

/// Applies `fma` to the two factors of each term, in ascending order from +0.
fn chain(terms: Range<usize>, factors: impl Fn(usize) -> (f32, f32)) -> f32 {
    terms.map(factors).fold(0.0, |sum, (a, b)| a.mul_add(b, sum))
}

/// Subtracts `terms` products from `element`: whole panels at once, and the rest one by one.
fn reduced(mut element: f32, terms: usize, factors: impl Fn(usize) -> (f32, f32)) -> f32 {
    let in_panels = terms - terms % PANEL;
    for start in (0..in_panels).step_by(PANEL) {
        element -= chain(start..start + PANEL, &factors);
    }
    for (a, b) in (in_panels..terms).map(factors) {
        element = (-a).mul_add(b, element);
    }
    element
}

pub fn matmul(job: &Matmul<'_>) -> Result<Buffer> {
    let &Matmul { a, b, batch, m, n, k } = job;
    let a = reader(a)?;
    let b = reader(b)?;
    let mut product = memory::reserve(batch * m * n)?;
    for matrix in 0..batch {
        for row in 0..m {
            for col in 0..n {
                let factors = |term| (a(matrix, row, term), b(matrix, term, col));
                let mut total = 0.0;
                for start in (0..k).step_by(MATMUL_BLOCK) {
                    total += chain(start..k.min(start + MATMUL_BLOCK), factors);
                }
                product.push(total);
            }
        }
    }
    Ok(memory::from_floats(&product))
}

pub fn factor(job: &Factor, matrix: &mut Buffer) -> Result<Buffer> {
    let &Factor { n, cholesky } = job;
    matrix.must_hold(n * n, 4)?;
    let mut values = memory::floats(matrix)?;
    let mut rows: Vec<u64> = (0..n as u64).collect();
    if cholesky {
        factor_cholesky(&mut values, n);
    } else {
        factor_lu(&mut values, n, &mut rows);
    }
    *matrix = memory::from_floats(&values);
    Ok(memory::from_elements(rows, Width::Word))
}

fn factor_cholesky(a: &mut [f32], n: usize) {
    for j in 0..n {
        for i in j..n {
            let element = reduced(a[i * n + j], j, |k| (a[i * n + k], a[j * n + k]));
            a[i * n + j] = if i == j { element.sqrt() } else { element / a[j * n + j] };
        }
    }
}

fn factor_lu(a: &mut [f32], n: usize, rows: &mut [u64]) {
    for j in 0..n {
        let mut pivot = j;
        for i in j..n {
            a[i * n + j] = reduced(a[i * n + j], j, |k| (a[i * n + k], a[k * n + j]));
            if canonical_bits(a[i * n + j].abs()) > canonical_bits(a[pivot * n + j].abs()) {
                pivot = i;
            }
        }
        rows.swap(j, pivot);
        for col in 0..n {
            a.swap(j * n + col, pivot * n + col);
        }
        for later in j + 1..n {
            a[j * n + later] = reduced(a[j * n + later], j, |k| (a[j * n + k], a[k * n + later]));
            a[later * n + j] /= a[j * n + j];
        }
    }
}

pub fn substitute(job: &Substitute<'_>, sides: &mut Buffer) -> Result<()> {
    let &Substitute { triangle, n, cols, upper, unit } = job;
    sides.must_hold(n * cols, 4)?;
    let triangle = reader(triangle)?;
    let mut x = memory::floats(sides)?;
    // An upper triangle is the lower one with its rows and columns reversed.
    let place = |step: usize| if upper { n - 1 - step } else { step };
    for step in 0..n {
        let row = place(step);
        for col in 0..cols {
            let factors = |k| (triangle(0, row, place(k)), x[place(k) * cols + col]);
            let element = reduced(x[row * cols + col], step, factors);
            x[row * cols + col] = if unit { element } else { element / triangle(0, row, row) };
        }
    }
    *sides = memory::from_floats(&x);
    Ok(())
}
