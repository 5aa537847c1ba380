"""Exact sums, and other reductions, by index, by segment and by key."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, TypeAlias

from . import _native
from ._casts import as_array, as_type, promoted
from ._dtypes import FLOATING, Operand, common_type, int64, type_of, uint64
from ._native import Elements, Segments

if TYPE_CHECKING:
    from ._array import Array

# What an index out of range does. Only "raise" waits to check the indices.
Mode: TypeAlias = Literal["raise", "clip", "wrap", "skip", "defer"]


def add_at(
    x: Array, indices: Array, values: Operand, /, *, axis: int | None = 0, mode: Mode = "raise"
) -> None:
    """Adds `values` to the places of `x` that `take` would read, as `numpy.add.at` does.

    A place becomes the exact sum of its old value and of all that are sent there, rounded once. As
    with any write, an `x` that shares memory first gets its own, so nothing else changes.

    An index out of range is an IndexError. The other modes do not wait to check for that: they clip,
    wrap or skip it, and "defer" skips it and raises the error when a result is next read.

    >>> x = isobit.zeros(2)
    >>> isobit.add_at(x, isobit.asarray([0, 0, 0]), isobit.asarray([1e30, 1.0, -1e30]))
    >>> x.tolist()
    [1.0, 0.0]
    """
    _native.add_at(x, indices, _values(x, values), axis, mode)


def min_at(
    x: Array, indices: Array, values: Operand, /, *, axis: int | None = 0, mode: Mode = "raise"
) -> None:
    """As `add_at`, where a place becomes the least of its values."""
    _native.min_at(x, indices, _values(x, values), axis, mode)


def max_at(
    x: Array, indices: Array, values: Operand, /, *, axis: int | None = 0, mode: Mode = "raise"
) -> None:
    """As `add_at`, where a place becomes the largest of its values."""
    _native.max_at(x, indices, _values(x, values), axis, mode)


def _values(x: Array, values: Operand) -> Array:
    """Rounding each value to a narrower type first would make the sums inexact."""
    is_wide_integer = isinstance(values, Elements) and values.dtype in (int64, uint64)
    if common_type(x, values) is not type_of(x) or (is_wide_integer and x.dtype in FLOATING):
        wide, own = type_of(values).name, x.dtype.name
        raise TypeError(f"values of {wide} do not fit an array of {own}: cast one of the two first")
    return as_array(values, x.dtype, x.device)


def bincount(x: Array, /, weights: Array | None = None, *, minlength: int = 0) -> Array:
    """How often each integer from 0 on occurs, or the exact sum of its weights."""
    if weights is None:
        return as_type(_native.bincount(x, minlength), int64)
    return _native.bincount_weighted(x, weights, minlength)


def histogram(x: Array, edges: Array, /, weights: Array | None = None) -> Array:
    """The number of elements between each two edges, or the exact sum of their weights."""
    x, edges = promoted(x, edges)
    if weights is None:
        return as_type(_native.histogram(x, edges), int64)
    return _native.histogram_weighted(x, edges, weights)


def _segments(segments: Segments | Array) -> Segments:
    return segments if isinstance(segments, Segments) else Segments(segments)


def segment_sum(x: Array, segments: Segments | Array, /) -> Array:
    """The exact `sum` of each segment of rows. `segments` may be their `n + 1` offsets."""
    return _native.segment_sum(x, _segments(segments))


def segment_mean(x: Array, segments: Segments | Array, /) -> Array:
    """The `mean` of each segment of rows. That of an empty one is NaN."""
    return _native.segment_mean(x, _segments(segments))


def segment_min(
    x: Array, segments: Segments | Array, /, *, initial: Operand | None = None
) -> Array:
    """The `min` of each segment of rows, which may be empty only if there is an `initial` value."""
    start = None if initial is None else as_array(initial, type_of(x), x.device)
    return _native.segment_min(x, _segments(segments), start)


def segment_max(
    x: Array, segments: Segments | Array, /, *, initial: Operand | None = None
) -> Array:
    """The `max` of each segment of rows, which may be empty only if there is an `initial` value."""
    start = None if initial is None else as_array(initial, type_of(x), x.device)
    return _native.segment_max(x, _segments(segments), start)


def segment_argmin(x: Array, segments: Segments | Array, /) -> Array:
    """The `argmin` of each segment of rows, counted from the segment's start."""
    return as_type(_native.segment_argmin(x, _segments(segments)), int64)


def segment_argmax(x: Array, segments: Segments | Array, /) -> Array:
    """The `argmax` of each segment of rows, counted from the segment's start."""
    return as_type(_native.segment_argmax(x, _segments(segments)), int64)


def segment_cumulative_sum(x: Array, segments: Segments | Array, /) -> Array:
    """The exact running sums of each segment of rows."""
    return _native.segment_cumsum(x, _segments(segments))


def segment_sort(x: Array, segments: Segments | Array, /, *, descending: bool = False) -> Array:
    """Each segment in order."""
    return _native.segment_sort(x, _segments(segments), descending)


def segment_argsort(x: Array, segments: Segments | Array, /, *, descending: bool = False) -> Array:
    """The indices that put each segment in order, counted from the segment's start."""
    return as_type(_native.segment_argsort(x, _segments(segments), descending), int64)


class Groups:
    """The rows that have each of some unsorted keys. Making one waits for the number of keys.

    >>> groups = isobit.Groups(isobit.asarray([7, 3, 7]))
    >>> groups.keys.tolist(), groups.sum(isobit.asarray([1.0, 2.0, 4.0])).tolist()
    ([3, 7], [2.0, 5.0])
    """

    keys: Array
    """The distinct keys, ascending. Each method gives a row for each."""

    def __init__(self, keys: Array, /) -> None:
        self.keys, self._groups = _native.group_by(keys)

    def __len__(self) -> int:
        return self.keys.size

    def counts(self) -> Array:
        """The number of rows that have each key."""
        return as_type(_native.group_counts(self._groups), int64)

    def sum(self, x: Array, /) -> Array:
        """The `sum` of each group of the rows of `x`."""
        return _native.group_sum(x, self._groups)

    def mean(self, x: Array, /) -> Array:
        """The `mean` of each group of the rows of `x`."""
        return _native.group_mean(x, self._groups)

    def min(self, x: Array, /) -> Array:
        """The `min` of each group of the rows of `x`."""
        return _native.group_min(x, self._groups)

    def max(self, x: Array, /) -> Array:
        """The `max` of each group of the rows of `x`."""
        return _native.group_max(x, self._groups)
