//! LU and Cholesky of a batch.

use std::sync::Arc;

use isobit_core::job::{Factor, PANEL};
use isobit_core::{Buffer, Result, float_mode};

use super::field::Field;
use super::{bands, small};
use crate::memory::{Heap, view_mut};
use crate::tasks::{TASK, in_parallel_chunks};

/// Factors each of some matrices, and gives the order of its rows.
fn factor_all<T: Field>(
    heap: &Arc<Heap>,
    job: &Factor,
    matrices: &mut [T],
    orders: &mut [u32],
) -> Result<()> {
    let n = job.n;
    let mut space = heap.alloc(size_of::<T>() * if n > PANEL { bands::space(job) } else { 0 })?;
    for (matrix, order) in matrices.chunks_mut(n * n).zip(orders.chunks_mut(n)) {
        (0..).zip(order.iter_mut()).for_each(|(row, place)| *place = row);
        match (n > PANEL, job.cholesky) {
            (true, _) => bands::factor(job, matrix, order, view_mut(&mut space)?),
            (false, true) => small::cholesky(matrix, n),
            (false, false) => small::lu(matrix, n, order),
        }
        if !job.cholesky {
            // The first row of `u` has met no arithmetic, so it may hold any NaN.
            float_mode::with_default(|| {
                matrix[..n].iter_mut().for_each(|x| *x = x.each(|part| part));
            });
        }
    }
    Ok(())
}

/// Factors each matrix of a batch, and gives the order of its rows.
pub fn each<T: Field>(
    heap: &Arc<Heap>,
    job: &Factor,
    batch: usize,
    matrices: &mut Buffer,
) -> Result<Buffer> {
    let n = job.n;
    matrices.must_hold(batch * n * n, size_of::<T>())?;
    let matrices = &mut view_mut::<T>(matrices)?[..batch * n * n];
    let (cost, share) = ((n * n).saturating_mul(n), TASK.div_ceil(n * n));
    let mut orders = heap.alloc(size_of::<u32>() * batch * n)?;
    let shares =
        matrices.chunks_mut(share * n * n).zip(view_mut(&mut orders)?.chunks_mut(share * n));
    let mut tasks = Vec::from_iter(shares.map(|(matrices, orders)| (matrices, orders, Ok(()))));
    in_parallel_chunks(&mut tasks, 1, share * cost, &|_, task| {
        let (matrices, orders, outcome) = &mut task[0];
        *outcome = factor_all(heap, job, matrices, orders);
    });
    tasks.into_iter().try_for_each(|(_, _, outcome)| outcome)?;
    Ok(orders)
}
