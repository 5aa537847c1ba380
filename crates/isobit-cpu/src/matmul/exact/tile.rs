//! A tile of a thin product: some steps of several lines, with each line in a SIMD lane.

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::Simd;

use crate::matmul::block::Side;

/// The lines in a tile. They fill [`VECTORS`] of the widest vectors.
pub const LANES: usize = 32;
const VECTORS: usize = 4;

/// A value for each line of a tile.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Across<T>(pub [T; LANES]);

/// Copies the first `count` lines to steps of `WIDTH` lanes. The other lanes get any values.
#[inline(always)]
pub fn gather<const WIDTH: usize>(lines: Side<'_, f32>, count: usize, steps: &mut [[f32; WIDTH]]) {
    if lines.row_stride == 1 {
        for (step, out) in steps.iter_mut().enumerate() {
            let from = &lines.data[step * lines.col_stride..];
            match from.first_chunk() {
                Some(whole) => *out = *whole,
                None => out[..count].copy_from_slice(&from[..count]),
            }
        }
    } else if lines.col_stride == 1 && steps.len() >= LANES / 2 {
        for lane in 0..count.min(WIDTH) {
            let line = lines.row(lane, steps.len());
            steps.iter_mut().zip(line).for_each(|(step, &x)| step[lane] = x);
        }
    } else {
        for (step, out) in steps.iter_mut().enumerate() {
            let from = &lines.data[step * lines.col_stride..];
            for (lane, out) in out[..count].iter_mut().enumerate() {
                *out = from[lane * lines.row_stride];
            }
        }
    }
}

/// Adds the products of a tile with `N` short lines to their sums. A step has `WIDTH` lanes.
#[inline(always)]
pub fn add_tile<S: Simd, const N: usize, const WIDTH: usize>(
    simd: S,
    tile: &[Across<f64>],
    short: [&[f64]; N],
    totals: &mut [Across<f64>],
) {
    let fold = LANES / WIDTH;
    let short = short.map(|line| &line[..tile.len() * fold]);
    for first in (0..LANES).step_by(VECTORS * S::F64_LANES) {
        let lanes = first..first + VECTORS * S::F64_LANES;
        let mut sums = [[simd.splat_f64s(0.0); VECTORS]; N];
        for (row, Across(values)) in tile.iter().enumerate() {
            let values: &[S::f64s] = cast_slice(&values[lanes.clone()]);
            for line in 0..N {
                let factors = &short[line][row * fold..][..fold];
                for vector in 0..VECTORS {
                    let factor = simd.splat_f64s(factors[(first + vector * S::F64_LANES) / WIDTH]);
                    sums[line][vector] =
                        simd.mul_add_e_f64s(values[vector], factor, sums[line][vector]);
                }
            }
        }
        for line in 0..N {
            let totals: &mut [S::f64s] = cast_slice_mut(&mut totals[line].0[lanes.clone()]);
            for vector in 0..VECTORS {
                totals[vector] = simd.add_f64s(totals[vector], sums[line][vector]);
            }
        }
    }
}
