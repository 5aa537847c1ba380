//! Arithmetic on shapes and layouts.

use isobit_core::{DType, Error, Layout, Result};

/// Axis `axis` of `rank`, where a negative one counts from the end.
pub fn resolve_axis(axis: isize, rank: usize) -> Result<usize> {
    let resolved = if axis < 0 { rank.checked_add_signed(axis) } else { Some(axis as usize) };
    resolved.filter(|&resolved| resolved < rank).ok_or(Error::AxisOutOfRange { axis, rank })
}

pub fn mismatch(op: &'static str, left: &[usize], right: &[usize]) -> Error {
    Error::ShapeMismatch { op, left: left.to_vec(), right: right.to_vec() }
}

/// The shape that both broadcast to.
pub fn broadcast(op: &'static str, left: &[usize], right: &[usize]) -> Result<Vec<usize>> {
    let (long, short) = if left.len() >= right.len() { (left, right) } else { (right, left) };
    let mut shape = long.to_vec();
    for (len, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        match (*len, other) {
            (1, _) => *len = other,
            (_, 1) => {}
            _ if *len == other => {}
            _ => return Err(mismatch(op, left, right)),
        }
    }
    Ok(shape)
}

/// Fails unless indices below `len` fit `index`.
pub fn must_index(len: usize, index: DType) -> Result<()> {
    let limit = if index == DType::U32 { u32::MAX.into() } else { u64::MAX };
    Error::limit(
        "the length to index with u32",
        len,
        limit,
        "use pieces, or an `_as::<u64>` form where there is one",
    )
}

/// Other arrangements of the same elements. Each is a view, whatever holds the elements.
pub trait Rearrange: Sized {
    /// This with `change` applied to each layout that it has.
    fn rearranged(&self, change: &dyn Fn(&Layout) -> Result<Layout>) -> Result<Self>;

    /// A view whose list of lengths and strides `edit` has changed.
    fn edit_axes(&self, edit: impl Fn(&mut Vec<(usize, isize)>)) -> Result<Self> {
        self.rearranged(&|layout| {
            let mut axes: Vec<_> = layout.axes().collect();
            edit(&mut axes);
            Layout::strided(axes, layout.offset())
        })
    }

    /// A view whose axis `i` is axis `order[i]` of this.
    fn permuted(&self, order: &[usize]) -> Result<Self> {
        self.edit_axes(|axes| *axes = order.iter().map(|&axis| axes[axis]).collect())
    }

    fn move_axis(&self, from: usize, to: usize) -> Result<Self> {
        self.edit_axes(|axes| {
            let moved = axes.remove(from);
            axes.insert(to, moved);
        })
    }

    fn insert_axis(&self, axis: usize) -> Result<Self> {
        self.edit_axes(|axes| axes.insert(axis, (1, 0)))
    }

    /// A view of the diagonal of the last two axes, which exist.
    fn diagonal(&self) -> Result<Self> {
        self.edit_axes(|axes| {
            if let [.., rows, cols] = &mut axes[..] {
                *rows = (rows.0.min(cols.0), rows.1 + cols.1);
            }
            axes.pop();
        })
    }

    /// `len` places of an axis from `start` on, all of which exist.
    fn narrow(&self, axis: usize, start: usize, len: usize) -> Result<Self> {
        self.rearranged(&|layout| {
            let mut axes: Vec<_> = layout.axes().collect();
            let skipped = if len == 0 { 0 } else { start as isize * axes[axis].1 };
            axes[axis].0 = len;
            Layout::strided(axes, layout.offset().wrapping_add_signed(skipped))
        })
    }

    /// A view that repeats the elements to fill `shape`.
    fn broadcast(&self, shape: &[usize]) -> Result<Self> {
        self.rearranged(&|layout| layout.broadcast_to(shape))
    }

    /// The same elements in another shape of the same size, where strides can express that.
    fn reshaped_view(&self, shape: &[usize]) -> Option<Self> {
        let reshape = |layout: &Layout| {
            if layout.is_contiguous() || layout.is_empty() {
                return Layout::strided(Layout::contiguous(shape)?.axes(), layout.offset());
            }
            let needs_copy = || mismatch("reshape", layout.shape(), shape);
            let strides = strides_for(layout, shape).ok_or_else(needs_copy)?;
            Layout::strided(shape.iter().copied().zip(strides), layout.offset())
        };
        self.rearranged(&reshape).ok()
    }
}

impl Rearrange for Layout {
    fn rearranged(&self, change: &dyn Fn(&Layout) -> Result<Layout>) -> Result<Self> {
        change(self)
    }
}

/// Cuts each new axis, innermost first, from a run of old axes that walk as one.
fn strides_for(layout: &Layout, shape: &[usize]) -> Option<Vec<isize>> {
    let mut old = layout.axes().rev().filter(|&(len, _)| len != 1);
    let (mut left, mut stride) = (1usize, 1);
    let mut strides = vec![0; shape.len()];
    for (slot, &len) in strides.iter_mut().zip(shape).rev() {
        while !left.is_multiple_of(len) {
            let (next_len, next_stride) = old.next()?;
            if left == 1 {
                stride = next_stride;
            } else if next_stride != stride * left as isize {
                return None;
            }
            left *= next_len;
        }
        *slot = stride;
        (left, stride) = (left / len, stride * len as isize);
    }
    Some(strides)
}

/// Fails unless the two shapes have as many elements.
pub fn must_reshape(from: &[usize], to: &[usize]) -> Result<()> {
    let fits = Layout::contiguous(to)?.len() == from.iter().product::<usize>();
    if fits { Ok(()) } else { Err(mismatch("reshape", from, to)) }
}
