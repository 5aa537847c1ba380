//! Where the elements of an array lie in its buffer.

use std::array;

use arrayvec::ArrayVec;

use crate::{Error, Result};

/// The most axes that an array can have.
pub const MAX_RANK: usize = 8;
/// The most elements that an array or a broadcast view can have.
pub const MAX_LEN: u64 = 1 << 40;

/// A shape with strides. Element `[i, j, ..]` lies at `offset + i * strides[0] + j * strides[1] + ..`,
/// counted in elements. A stride may be zero or negative.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    shape: ArrayVec<usize, MAX_RANK>,
    strides: ArrayVec<isize, MAX_RANK>,
    offset: usize,
}

#[inline]
fn within_limits(rank: usize, size: usize) -> Result<()> {
    Error::limit("the rank", rank, MAX_RANK as u64, "merge axes with `reshape`")?;
    Error::limit("the number of elements", size, MAX_LEN, "work in smaller pieces")
}

impl Layout {
    /// Row-major order from offset 0.
    #[inline]
    pub fn contiguous(shape: &[usize]) -> Result<Self> {
        Self::len_of(shape)?;
        let mut layout = Self::repeating(shape, 0);
        let mut step = 1;
        for (stride, &len) in layout.strides.iter_mut().zip(shape).rev() {
            *stride = step;
            step *= len.max(1) as isize;
        }
        Ok(layout)
    }

    /// The number of elements in `shape`, if a layout can have it.
    #[inline]
    pub(crate) fn len_of(shape: &[usize]) -> Result<usize> {
        let size = shape.iter().fold(1usize, |size, &len| size.saturating_mul(len.max(1)));
        within_limits(shape.len(), size)?;
        Ok(if shape.contains(&0) { 0 } else { size })
    }

    /// One element in every place of a shape that is within the limits.
    #[inline(always)]
    fn repeating(shape: &[usize], offset: usize) -> Self {
        // Whole arrays are written with vector stores, which the next move of them need not wait for.
        let lengths: [usize; MAX_RANK] =
            array::from_fn(|axis| shape.get(axis).map_or(0, |&len| len));
        let mut layout = Self { shape: lengths.into(), strides: [0; MAX_RANK].into(), offset };
        layout.shape.truncate(shape.len());
        layout.strides.truncate(shape.len());
        layout
    }

    /// A layout from the length and stride of each axis.
    pub fn strided(axes: impl IntoIterator<Item = (usize, isize)>, offset: usize) -> Result<Self> {
        let mut layout = Self { shape: ArrayVec::new(), strides: ArrayVec::new(), offset };
        let (mut rank, mut size) = (0, 1usize);
        for (len, stride) in axes {
            rank += 1;
            size = size.saturating_mul(len.max(1));
            if rank <= MAX_RANK {
                layout.shape.push(len);
                layout.strides.push(stride);
            }
        }
        within_limits(rank, size)?;
        Ok(layout)
    }

    /// The length of each axis.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The step of each axis, in elements.
    #[inline]
    pub fn strides(&self) -> &[isize] {
        &self.strides
    }

    /// The position of the first element.
    #[inline]
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The length and stride of each axis.
    #[inline]
    pub fn axes(&self) -> impl DoubleEndedIterator<Item = (usize, isize)> + ExactSizeIterator {
        self.shape.iter().copied().zip(self.strides.iter().copied())
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    /// Whether row-major order walks the buffer one element at a time.
    #[inline]
    pub fn is_contiguous(&self) -> bool {
        let mut step = 1;
        self.axes().rev().all(|(len, stride)| {
            let fits = len == 1 || stride == step;
            step *= len as isize;
            fits
        })
    }

    /// The position of the element with row-major index `index`.
    pub fn position(&self, mut index: usize) -> usize {
        self.axes().rev().fold(self.offset, |position, (len, stride)| {
            let coordinate = index % len;
            index /= len;
            position.wrapping_add_signed((coordinate as isize).wrapping_mul(stride))
        })
    }

    /// The same elements repeated to fill `shape`, by NumPy's rule, if that is possible.
    #[inline]
    pub fn broadcast_to(&self, shape: &[usize]) -> Result<Self> {
        let mismatch = || Error::ShapeMismatch {
            op: "broadcast",
            left: self.shape.to_vec(),
            right: shape.to_vec(),
        };
        let added = shape.len().checked_sub(self.shape.len()).ok_or_else(mismatch)?;
        Self::len_of(shape)?;
        let mut result = Self::repeating(shape, self.offset);
        for (axis, (len, stride)) in self.axes().enumerate() {
            if len == shape[added + axis] {
                result.strides[added + axis] = stride;
            } else if len != 1 {
                return Err(mismatch());
            }
        }
        Ok(result)
    }

    /// One past the highest position, or an error if a position is negative.
    pub(crate) fn extent(&self) -> Result<usize> {
        if self.is_empty() {
            return Ok(0);
        }
        let (mut low, mut high) = (self.offset as i128, self.offset as i128);
        for (len, stride) in self.axes() {
            let reach = (len as i128 - 1) * stride as i128;
            low += reach.min(0);
            high += reach.max(0);
        }
        usize::try_from(low)
            .and(usize::try_from(high + 1))
            .map_err(|_| Error::InvalidArgument(format!("{self:?} reaches outside its buffer")))
    }

    /// Whether axis `axis + 1` runs on into axis `axis`, so that the two walk as one.
    pub(crate) fn joins(&self, axis: usize) -> bool {
        let inner = self.strides[axis + 1].wrapping_mul(self.shape[axis + 1] as isize);
        self.shape[axis] == 1 || self.shape[axis + 1] == 1 || self.strides[axis] == inner
    }

    /// Merges two axes that [`Layout::joins`] accepts.
    pub(crate) fn join(&mut self, axis: usize) {
        let (len, stride) = (self.shape.remove(axis + 1), self.strides.remove(axis + 1));
        self.shape[axis] *= len;
        if len != 1 {
            self.strides[axis] = stride;
        }
    }
}
