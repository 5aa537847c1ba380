//! The options of a sort.

/// How a sort is done. It never changes the result, and the CPU always sorts in its own way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SortAlgorithm {
    /// The fastest: a radix sort, or a sorting network for short rows.
    #[default]
    Tuned,
    /// The classic heap sort of tiles of 512, which are then merged.
    Heap,
}

/// The options of a sort. The default is ascending, along the last axis.
#[doc = example!(
    "let a = device.array(&[1, 4, 3, 2])?.reshape([2, 2])?;",
    "assert_eq!(a.sort_with(Sort::descending().axis(0))?.to_vec()?, [3, 4, 1, 2]);"
)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Sort {
    pub(crate) axis: isize,
    pub(crate) descending: bool,
    pub(super) algorithm: SortAlgorithm,
}

impl Default for Sort {
    fn default() -> Self {
        Self::ascending()
    }
}

impl Sort {
    /// The smallest first, and NaNs last.
    pub fn ascending() -> Self {
        Self { axis: -1, descending: false, algorithm: SortAlgorithm::Tuned }
    }

    /// NaNs first, then the largest. Ties still keep their order.
    pub fn descending() -> Self {
        Self { descending: true, ..Self::ascending() }
    }

    /// Sorts along this axis.
    pub fn axis(self, axis: isize) -> Self {
        Self { axis, ..self }
    }

    /// Sorts with this algorithm.
    pub fn algorithm(self, algorithm: SortAlgorithm) -> Self {
        Self { algorithm, ..self }
    }
}
