//! Copying and filling the slices of an array at some indices.

use std::sync::Arc;

use bytemuck::Pod;
use isobit_core::job::{Slices, Stored};
use isobit_core::{Buffer, DType, Result, Width};

use crate::memory::{Heap, copy, view, view_mut};
use crate::tasks::{in_parallel_chunks, vectorized};
use crate::walk::{Walk, moved};

/// The elements of a shorter run are moved one by one.
const SHORTEST_RUN: usize = 8;
/// The most positions that are listed. Past that, a program needs less memory.
const MOST_POSITIONS: usize = 1 << 18;
/// With fewer positions in a group, the inner loop runs across groups.
const FEW_POSITIONS: usize = 8;
/// About how many elements are written together. They stay in the first cache level.
const PIECE: usize = 2048;

/// Where the slices lie: in each of some evenly spaced groups, a run of neighbours starts at each position.
struct Runs {
    groups: usize,
    group_stride: isize,
    /// Those in the first group.
    positions: Vec<usize>,
    len: usize,
}

/// The indices in row-major order, with the negative ones in two's complement.
fn listed(indices: Stored<'_>) -> Result<Vec<usize>> {
    fn list<T: Copy>(
        data: &[T],
        walk: &Walk,
        len: usize,
        extend: impl Fn(T) -> usize,
    ) -> Vec<usize> {
        let (mut runs, mut list) = (Vec::new(), Vec::with_capacity(len));
        walk.runs_in_order(0..len, &mut runs);
        for run in runs {
            match run.stride {
                1 => {
                    list.extend(data[run.position..][..run.len].iter().map(|&index| extend(index)))
                }
                _ => list.extend(run.places().map(|(_, position)| extend(data[position]))),
            }
        }
        list
    }
    // An index that does not fit becomes one that no axis has.
    let (walk, len, buffer) = (Walk::new(indices.layout), indices.layout.len(), indices.buffer);
    let signed = |index: i64| isize::try_from(index).unwrap_or(isize::MAX) as usize;
    Ok(match indices.dtype {
        DType::I32 => list(view(buffer)?, &walk, len, |index: i32| index as usize),
        DType::I64 => list(view(buffer)?, &walk, len, signed),
        DType::U32 => {
            list(view(buffer)?, &walk, len, |index: u32| (index as usize).min(isize::MAX as usize))
        }
        DType::U64 => {
            list(view(buffer)?, &walk, len, |index: u64| index.min(isize::MAX as u64) as usize)
        }
        _ => list(view(buffer)?, &walk, len, |index: u8| index.into()),
    })
}

/// Copies a run of at least [`SHORTEST_RUN`] elements. A short one is not worth a call.
#[inline(always)]
fn copy_run<T: Copy>(out: &mut [T], from: &[T]) {
    if out.len() > 4 * SHORTEST_RUN {
        return copy(out, from);
    }
    // The pieces overlap where the run is shorter.
    let last = out.len() - SHORTEST_RUN;
    for piece in 0..4 {
        let start = last.min(piece * SHORTEST_RUN);
        out[start..][..SHORTEST_RUN].copy_from_slice(&from[start..][..SHORTEST_RUN]);
    }
}

impl Runs {
    /// `None` if an index is out of range, or the layout has no such form.
    fn new(job: &Slices<'_>) -> Result<Option<Self>> {
        let &Slices { layout, axis, indices, from_end, .. } = job;
        let outer = Walk::of_axes(layout.axes().take(axis), 0).as_line();
        let inner = Walk::of_axes(layout.axes().skip(axis + 1), 0).as_line();
        let (Some((groups, group_stride)), Some((inner, inner_stride))) = (outer, inner) else {
            return Ok(None);
        };
        let len = if inner_stride == 1 && inner >= SHORTEST_RUN { inner } else { 1 };
        if indices.layout.len().saturating_mul(inner / len) > MOST_POSITIONS {
            return Ok(None);
        }

        let (places, stride) = (layout.shape()[axis], layout.strides()[axis]);
        let mut positions = listed(indices)?;
        let is_in_range = vectorized(
            #[inline(always)]
            || {
                let mut is_in_range = true;
                for index in &mut positions {
                    let is_from_end = from_end & (index.cast_signed() < 0);
                    let place = index.wrapping_add(if is_from_end { places } else { 0 });
                    is_in_range &= place < places;
                    *index = moved(layout.offset(), place, stride);
                }
                is_in_range
            },
        );
        if len < inner {
            let mut each = Vec::with_capacity(positions.len() * inner);
            for start in positions {
                each.extend((0..inner).map(|step| moved(start, step, inner_stride)));
            }
            positions = each;
        }
        Ok(is_in_range.then_some(Self { groups, group_stride, positions, len }))
    }

    /// Copies the runs at `positions` in each group from `first` on, until `out` is full.
    fn copy_groups<T: Copy>(&self, data: &[T], first: usize, positions: &[usize], out: &mut [T]) {
        let group_len = positions.len() * self.len;
        if self.len == 1 && group_len < FEW_POSITIONS {
            for (number, &position) in positions.iter().enumerate() {
                let mut position = moved(position, first, self.group_stride);
                for group in out.chunks_exact_mut(group_len) {
                    group[number] = data[position];
                    position = position.wrapping_add_signed(self.group_stride);
                }
            }
            return;
        }
        let starts = |group: usize| {
            positions.iter().map(move |&start| moved(start, group, self.group_stride))
        };
        if self.len == 1 {
            for (group, out) in (first..).zip(out.chunks_mut(group_len)) {
                out.iter_mut().zip(starts(group)).for_each(|(out, start)| *out = data[start]);
            }
            return;
        }
        let mut done = 0;
        for group in first..first + out.len() / group_len {
            for start in starts(group) {
                copy_run(&mut out[done..][..self.len], &data[start..][..self.len]);
                done += self.len;
            }
        }
    }

    fn take<T: Pod + Send + Sync>(&self, heap: &Arc<Heap>, array: &Buffer) -> Result<Buffer> {
        let (data, group_len) = (view::<T>(array)?, self.positions.len() * self.len);
        heap.overwrite(self.groups * group_len, |out: &mut [T]| match PIECE / group_len {
            0 => in_parallel_chunks(out, group_len, group_len, &|group, out| {
                let runs = PIECE.div_ceil(self.len);
                in_parallel_chunks(out, runs * self.len, runs * self.len, &|piece, out| {
                    let positions = &self.positions[piece * runs..][..out.len() / self.len];
                    self.copy_groups(data, group, positions, out);
                });
            }),
            groups => in_parallel_chunks(out, groups * group_len, PIECE, &|piece, out| {
                self.copy_groups(data, piece * groups, &self.positions, out);
            }),
        })
    }

    fn fill<T: Copy>(&self, data: &mut [T], value: T) {
        if self.len == 1 && self.positions.len() < FEW_POSITIONS {
            let band = PIECE / FEW_POSITIONS;
            for first in (0..self.groups).step_by(band) {
                for &position in &self.positions {
                    for group in first..self.groups.min(first + band) {
                        data[moved(position, group, self.group_stride)] = value;
                    }
                }
            }
            return;
        }
        vectorized(
            #[inline(always)]
            || {
                for group in 0..self.groups {
                    let starts =
                        self.positions.iter().map(|&start| moved(start, group, self.group_stride));
                    if self.len == 1 {
                        starts.for_each(|start| data[start] = value);
                        continue;
                    }
                    for start in starts {
                        data[start..][..self.len].fill(value);
                    }
                }
            },
        );
    }
}

/// [`Backend::take_slices`](isobit_core::Backend::take_slices).
pub fn take(
    heap: &Arc<Heap>,
    job: &Slices<'_>,
    array: &Buffer,
    width: Width,
) -> Result<Option<Buffer>> {
    let take = |runs: Runs| match width {
        Width::Byte => runs.take::<u8>(heap, array),
        Width::Word => runs.take::<u32>(heap, array),
        Width::Pair => runs.take::<u64>(heap, array),
    };
    Runs::new(job)?.map(take).transpose()
}

/// [`Backend::fill_slices`](isobit_core::Backend::fill_slices). Memory bounds it, so one thread does it.
pub fn fill(job: &Slices<'_>, array: &mut Buffer, width: Width, bits: u64) -> Result<bool> {
    let Some(runs) = Runs::new(job)? else { return Ok(false) };
    match width {
        Width::Byte => runs.fill(view_mut(array)?, bits as u8),
        Width::Word => runs.fill(view_mut(array)?, bits as u32),
        Width::Pair => runs.fill(view_mut(array)?, bits),
    }
    Ok(true)
}
