"""Operations that give a result for each element of a line."""

from __future__ import annotations

from typing import TYPE_CHECKING

from numpy.lib.array_utils import normalize_axis_index

from . import _native
from ._casts import as_array, as_type
from ._dtypes import SIGNED, UNSIGNED, Operand, bool_, int64, type_of, uint64
from ._native import DType
from ._shapes import concat

if TYPE_CHECKING:
    from ._array import Array


def _only_axis(x: Array, axis: int | None) -> int:
    if axis is None and x.ndim != 1:
        raise ValueError(f"an array of {x.ndim} axes needs an `axis`")
    return normalize_axis_index(axis or 0, x.ndim)


def _widened(x: Array, dtype: DType | None) -> Array:
    """`x` in `dtype`, or by default with its integers in 64 bits."""
    if dtype is None and type_of(x) in UNSIGNED:
        return as_type(x, uint64)
    if dtype is None and (x.dtype in SIGNED or x.dtype is bool_):
        return as_type(x, int64)
    return as_type(x, dtype or x.dtype)


def _after(initial: int, x: Array, axis: int) -> Array:
    shape = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
    return concat([_native.full(x.device, shape, initial, x.dtype), x], axis=axis)


def cumulative_sum(
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DType | None = None,
    include_initial: bool = False,
) -> Array:
    """The `sum` of each line up to each of its elements. Every one is exact and rounded once."""
    terms, axis = _widened(x, dtype), _only_axis(x, axis)
    sums = _native.cumsum(terms, axis)
    return _after(0, sums, axis) if include_initial else sums


def cumulative_prod(
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DType | None = None,
    include_initial: bool = False,
) -> Array:
    """The `prod` of each line up to each of its elements."""
    factors, axis = _widened(x, dtype), _only_axis(x, axis)
    products = _native.cumprod(factors, axis)
    return _after(1, products, axis) if include_initial else products


def cumulative_max(x: Array, /, *, axis: int | None = None) -> Array:
    """The `max` of each line up to each of its elements."""
    return _native.cummax(x, _only_axis(x, axis))


def cumulative_min(x: Array, /, *, axis: int | None = None) -> Array:
    """The `min` of each line up to each of its elements."""
    return _native.cummin(x, _only_axis(x, axis))


def diff(
    x: Array,
    /,
    *,
    axis: int = -1,
    n: int = 1,
    prepend: Array | None = None,
    append: Array | None = None,
) -> Array:
    """The differences of neighbours, taken `n` times, after joining `prepend` and `append` to `x`."""
    pieces = [piece for piece in (prepend, x, append) if piece is not None]
    return _native.diff(concat(pieces, axis=axis) if len(pieces) > 1 else x, n, axis)


def softmax(x: Array, /, *, axis: int = -1) -> Array:
    """`exp(x)` over its exact sum along an axis, with no overflow on the way."""
    return _native.softmax(x, axis)


def log_softmax(x: Array, /, *, axis: int = -1) -> Array:
    """The logarithm of `softmax`, with no underflow on the way."""
    return _native.log_softmax(x, axis)


def layer_norm(x: Array, /, weight: Operand = 1, bias: Operand = 0, *, eps: float = 1e-5) -> Array:
    """`(x - mean) / sqrt(var + eps) * weight + bias` along the last axis. `eps` is a float32."""
    weights, biases = (as_array(each, type_of(x), x.device) for each in (weight, bias))
    return _native.layer_norm(x, weights, biases, eps)


def rms_norm(x: Array, /, weight: Operand = 1, *, eps: float = 1e-5) -> Array:
    """`x / sqrt(mean(x**2) + eps) * weight` along the last axis. `eps` is a float32."""
    return _native.rms_norm(x, as_array(weight, type_of(x), x.device), eps)
