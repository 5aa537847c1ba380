"""Sorting, searching and sets. Every sort is stable: the zeros tie, and NaNs tie above all."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from . import _native
from ._arithmetic import imag, real
from ._casts import as_type, numeric, promoted
from ._creation import full, zeros
from ._dtypes import COMPLEX, FLOATING, Operand, int64, type_of
from ._lines import cumulative_sum
from ._logic import isnan
from ._shapes import concat, flatten

if TYPE_CHECKING:
    from ._array import Array


def sort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """Each line in order."""
    return as_type(_native.sort(numeric(x), axis, descending), x.dtype)


def argsort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """The indices that put each line in order."""
    return as_type(_native.argsort(numeric(x), axis, descending), int64)


def lexsort(keys: Sequence[Array], /) -> Array:
    """The indices that sort by each key in turn along the last axis, so that the last decides first."""
    return as_type(_native.lexsort([numeric(key) for key in keys]), int64)


class TopK(NamedTuple):
    """What `top_k` gives."""

    values: Array
    indices: Array


def top_k(x: Array, k: int, /, *, axis: int = -1) -> TopK:
    """The first `k` of each line in descending order, with their indices. Ties keep their order."""
    values, indices = _native.top_k(x, k, axis)
    return TopK(values, as_type(indices, int64))


def searchsorted(
    x1: Array,
    x2: Operand,
    /,
    *,
    side: Literal["left", "right"] = "left",
    sorter: Array | None = None,
) -> Array:
    """For each of `x2`, the place in the sorted vector `x1` where it could be inserted."""
    ordered, values = promoted(x1 if sorter is None else _native.take(x1, sorter, 0), x2)
    return as_type(_native.searchsorted(numeric(ordered), numeric(values), side), int64)


def nonzero(x: Array, /) -> tuple[Array, ...]:
    """For each axis, the indices along it of the elements that are not zero. It waits for them."""
    if x.ndim == 0:
        raise ValueError("nonzero needs an array with an axis")
    return tuple(as_type(indices, int64) for indices in _native.nonzero_by_axis(x))


class UniqueAll(NamedTuple):
    """What `unique_all` gives."""

    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCounts(NamedTuple):
    """What `unique_counts` gives."""

    values: Array
    counts: Array


class UniqueInverse(NamedTuple):
    """What `unique_inverse` gives."""

    values: Array
    inverse_indices: Array


def _has_own_rule(x: Array) -> bool:
    """Whether the library's `unique` is not the standard's: it ties NaNs, and orders no complex type."""
    return type_of(x) in COMPLEX or (
        x.dtype in FLOATING and bool(_native.any(isnan(x), None, False))
    )


def _unique_by_comparing(x: Array) -> UniqueAll:
    flat = flatten(x)
    order = lexsort([imag(flat), real(flat)] if x.dtype in COMPLEX else [flat])
    ordered = flat[order]
    first = full(min(x.size, 1), True, device=x.device)
    is_new = concat([first, ordered[1:] != ordered[:-1]])
    (starts,) = nonzero(is_new)
    ends = concat([starts[1:], full(first.size, x.size, device=x.device)])
    inverse = zeros(x.size, dtype=int64, device=x.device)
    inverse[order] = cumulative_sum(is_new) - 1
    return UniqueAll(
        ordered[starts], order[starts], _native.reshape(inverse, x.shape), ends - starts
    )


def unique_all(x: Array, /) -> UniqueAll:
    """The distinct values ascending, where each first occurs, each element's value, and the counts.

    Each NaN is a value of its own. It waits for the number of values.
    """
    if _has_own_rule(x):
        return _unique_by_comparing(x)
    values, *indices = _native.unique_all(numeric(x))
    return UniqueAll(as_type(values, x.dtype), *(as_type(each, int64) for each in indices))


def unique_counts(x: Array, /) -> UniqueCounts:
    """The values and counts of `unique_all`."""
    if _has_own_rule(x):
        values, _, _, counts = _unique_by_comparing(x)
    else:
        values, counts = _native.unique(numeric(x))
    return UniqueCounts(as_type(values, x.dtype), as_type(counts, int64))


def unique_inverse(x: Array, /) -> UniqueInverse:
    """The values of `unique_all`, and each element's place among them."""
    values, _, inverse, _ = unique_all(x)
    return UniqueInverse(values, inverse)


def unique_values(x: Array, /) -> Array:
    """The values of `unique_all`."""
    return unique_counts(x).values


def isin(x1: Operand, x2: Operand, /, *, invert: bool = False) -> Array:
    """Whether each element of `x1` equals some element of `x2`."""
    elements, members = promoted(x1, x2)
    if elements.dtype in COMPLEX:
        numbers = unique_inverse(concat([elements, members], axis=None)).inverse_indices
        members = numbers[elements.size :]
        elements = _native.reshape(numbers[: elements.size], elements.shape)
    found = _native.isin(numeric(elements), flatten(numeric(members)))
    return ~found if invert else found
