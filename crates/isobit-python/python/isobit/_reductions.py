"""Reductions. Each takes an axis, several, or None for all."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from . import _native
from ._casts import as_type, numeric
from ._dtypes import bool_, floating, int64, type_of
from ._floats import sqrt
from ._native import DType
from ._shapes import Axes

if TYPE_CHECKING:
    from ._array import Array


def sum(
    x: Array, /, *, axis: Axes = None, dtype: DType | None = None, keepdims: bool = False
) -> Array:
    """The sum. That of floats is exact and rounded once, and integers wrap in 64 bits."""
    if dtype is None and type_of(x) is bool_:
        return count_nonzero(x, axis=axis, keepdims=keepdims)
    if dtype is None:
        return _native.sum(x, axis, keepdims)
    return as_type(sum(as_type(x, dtype), axis=axis, keepdims=keepdims), dtype)


def prod(
    x: Array, /, *, axis: Axes = None, dtype: DType | None = None, keepdims: bool = False
) -> Array:
    """The product, in an order that depends only on the shape. Integers wrap in 64 bits."""
    if dtype is None:
        return _native.prod(as_type(x, int64) if type_of(x) is bool_ else x, axis, keepdims)
    return as_type(prod(as_type(x, dtype), axis=axis, keepdims=keepdims), dtype)


def mean(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The exact sum over the count, rounded once. That of integers is a float64."""
    return _native.mean(numeric(x), axis, keepdims)


def max(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The largest element. NaN wins."""
    return as_type(_native.max(numeric(x), axis, keepdims), x.dtype)


def min(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The least element. NaN wins."""
    return as_type(_native.min(numeric(x), axis, keepdims), x.dtype)


def all(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Whether no element is zero."""
    return _native.all(x, axis, keepdims)


def any(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Whether some element is not zero."""
    return _native.any(x, axis, keepdims)


def count_nonzero(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The number of elements that are not zero."""
    return as_type(_native.count_nonzero(x, axis, keepdims), int64)


def argmax(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """The index of the first NaN, or else of the first largest element."""
    return as_type(_native.argmax(numeric(x), axis, keepdims), int64)


def argmin(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """The index of the first NaN, or else of the first least element."""
    return as_type(_native.argmin(numeric(x), axis, keepdims), int64)


def var(
    x: Array, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    """The variance: the exact sum of the squared deviations, over the count less `correction`."""
    x = as_type(x, floating(type_of(x)))
    if correction >= 0 and correction == int(correction):
        return _native.variance(x, int(correction), axis, keepdims)
    plain = _native.variance(x, 0, axis, keepdims)
    count = x.size // plain.size if plain.size else 0
    return plain * (count / (count - correction) if count > correction else math.nan)


def std(
    x: Array, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    """The square root of `var`, with no overflow on the way."""
    if correction >= 0 and correction == int(correction):
        floats = as_type(x, floating(type_of(x)))
        return _native.deviation(floats, int(correction), axis, keepdims)
    return sqrt(var(x, axis=axis, correction=correction, keepdims=keepdims))


def nansum(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The `sum` of the elements that are not NaN."""
    return _native.nansum(x, axis, keepdims)


def nanmean(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The `mean` of the elements that are not NaN."""
    return _native.nanmean(x, axis, keepdims)


def nanmin(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The `min` of the elements that are not NaN."""
    return _native.nanmin(x, axis, keepdims)


def nanmax(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The `max` of the elements that are not NaN."""
    return _native.nanmax(x, axis, keepdims)


def median(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The middle element, or the mean of the middle two. It is NaN if any element is."""
    return _native.median(x, axis, keepdims)


def quantile(x: Array, q: float, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The value that the share `q` of the elements lies below, interpolated linearly."""
    return _native.quantile(x, q, axis, keepdims)


def logsumexp(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """`log(sum(exp(x)))`, with no overflow on the way."""
    return _native.logsumexp(x, axis, keepdims)
