"""Linear algebra, on matrices or batches of them. There are no eigenvalues or singular values."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Literal, NamedTuple

from numpy.linalg import LinAlgError

from . import _arithmetic, _native, _reductions
from ._casts import as_type, promoted
from ._creation import eye, zeros
from ._dtypes import COMPLEX, floating, int64, result_type, type_of
from ._native import DType
from ._products import matmul, tensordot, vecdot
from ._shapes import Axes, broadcast_to, concat, matrix_transpose, stack, unstack

if TYPE_CHECKING:
    from ._array import Array

__all__ = [
    "LinAlgError",
    "cholesky",
    "cross",
    "det",
    "diagonal",
    "inv",
    "lstsq",
    "lu",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_transpose",
    "outer",
    "qr",
    "slogdet",
    "solve",
    "solve_triangular",
    "tensordot",
    "trace",
    "vecdot",
    "vector_norm",
]


class LU(NamedTuple):
    """What `lu` gives: `L @ U` is the matrix with its rows in the order `rows`."""

    rows: Array
    L: Array
    U: Array


class QR(NamedTuple):
    """What `qr` gives."""

    Q: Array
    R: Array


class Slogdet(NamedTuple):
    """What `slogdet` gives."""

    sign: Array
    logabsdet: Array


def _floats(*arrays: Array) -> list[Array]:
    """The arrays in their common type, where integers become float64."""
    dtype = floating(result_type(*map(type_of, arrays)))
    return [as_type(x, dtype) for x in arrays]


def solve(x1: Array, x2: Array, /) -> Array:
    """The `x` of `x1 @ x == x2`, where `x2` is one vector or has matrices."""
    return _native.solve(*_floats(x1, x2))


def solve_triangular(x1: Array, x2: Array, /, *, upper: bool = False) -> Array:
    """As `solve`, where only the lower or the upper triangle of `x1` is read."""
    matrix, sides = _floats(x1, x2)
    return _native.solve_triangular(matrix, sides, not upper)


def lstsq(x1: Array, x2: Array, /) -> Array:
    """The `x` that brings `x1 @ x` nearest to `x2`, or the shortest such. `x1` must have full rank."""
    return _native.lstsq(*_floats(x1, x2))


def inv(x: Array, /) -> Array:
    """The inverse."""
    return _native.inv(*_floats(x))


def det(x: Array, /) -> Array:
    """The determinant."""
    return _native.det(*_floats(x))


def slogdet(x: Array, /) -> Slogdet:
    """The sign of the determinant, and the logarithm of its size."""
    return Slogdet(*_native.slogdet(*_floats(x)))


def lu(x: Array, /) -> LU:
    """The LU factorisation, with partial pivoting."""
    rows, lower, upper = _native.lu(*_floats(x))
    return LU(as_type(rows, int64), lower, upper)


def cholesky(x: Array, /, *, upper: bool = False) -> Array:
    """The lower triangle `L` of `L @ conj(L.mT) == x`, or that second factor."""
    lower = _native.cholesky(*_floats(x))
    return _arithmetic.conj(lower.mT) if upper else lower


def qr(x: Array, /, *, mode: Literal["reduced", "complete"] = "reduced") -> QR:
    """The factors `Q`, with orthonormal columns, and the upper triangle `R`."""
    if mode not in ("reduced", "complete"):
        raise ValueError(f"mode is 'reduced' or 'complete', not {mode!r}")
    (x,) = _floats(x)
    if mode == "reduced" or x.ndim < 2 or x.shape[-2] <= x.shape[-1]:
        return QR(*_native.qr(x))
    # Columns of zeros are not reflected, so they only make Q square.
    *batch, rows, columns = x.shape
    padding = zeros((*batch, rows, rows - columns), dtype=x.dtype, device=x.device)
    q, r = _native.qr(concat([x, padding], axis=-1))
    return QR(q, r[..., :columns])


def matrix_power(x: Array, n: int, /) -> Array:
    """A whole power of a square matrix, by repeated squaring. A negative one is of its inverse."""
    if x.ndim < 2 or x.shape[-1] != x.shape[-2]:
        raise LinAlgError(f"matrix_power needs square matrices, not shape {x.shape}")
    if n == 0:
        return broadcast_to(eye(x.shape[-1], dtype=x.dtype, device=x.device), x.shape)
    base = inv(x) if n < 0 else x
    power = +base
    for digit in f"{abs(n):b}"[1:]:
        power = power @ power
        if digit == "1":
            power = power @ base
    return power


def diagonal(x: Array, /, *, offset: int = 0) -> Array:
    """A view of a diagonal of the last two axes. A positive `offset` is above the main one."""
    return _native.diagonal(x[..., max(-offset, 0) :, max(offset, 0) :])


def trace(x: Array, /, *, offset: int = 0, dtype: DType | None = None) -> Array:
    """The exact `sum` of a `diagonal`."""
    return _reductions.sum(diagonal(x, offset=offset), axis=-1, dtype=dtype)


def outer(x1: Array, x2: Array, /) -> Array:
    """The matrix of the products of the elements of two vectors."""
    if x1.ndim != 1 or x2.ndim != 1:
        raise ValueError(f"outer needs vectors, not shapes {x1.shape} and {x2.shape}")
    return x1[:, None] * x2


def cross(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """The cross product of vectors of three elements."""
    a, b = (unstack(x, axis=axis) for x in promoted(x1, x2))
    if len(a) != 3 or len(b) != 3:
        raise ValueError(f"cross needs vectors of 3 elements, not {len(a)} and {len(b)}")
    parts = [a[i] * b[j] - a[j] * b[i] for i, j in [(1, 2), (2, 0), (0, 1)]]
    return stack(parts, axis=axis)


def vector_norm(x: Array, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2) -> Array:
    """`sum(abs(x) ** ord) ** (1 / ord)`, or its limit. The default has no overflow on the way."""
    (x,) = _floats(x)
    if ord == 2:
        return _native.norm(abs(x) if x.dtype in COMPLEX else x, axis, keepdims)
    sizes = abs(x)
    if ord == 0:
        return as_type(_native.count_nonzero(x, axis, keepdims), sizes.dtype)
    if ord == 1:
        return _native.sum(sizes, axis, keepdims)
    if math.isinf(ord):
        return (_native.max if ord > 0 else _native.min)(sizes, axis, keepdims)
    return _native.sum(sizes**ord, axis, keepdims) ** (1 / ord)


def matrix_norm(x: Array, /, *, keepdims: bool = False, ord: float | str = "fro") -> Array:
    """The Frobenius norm, or the extreme sum of a column (`ord` of 1 or -1) or a row (an infinity)."""
    if ord == "fro":
        return vector_norm(x, axis=(-2, -1), keepdims=keepdims)
    if ord in (2, -2, "nuc"):
        raise NotImplementedError(f"the norm {ord!r} needs singular values, which isobit lacks")
    if isinstance(ord, str) or abs(ord) not in (1, math.inf):
        raise ValueError(f"there is no matrix norm {ord!r}")
    sums = vector_norm(x, axis=-2 if abs(ord) == 1 else -1, keepdims=True, ord=1)
    return (_native.max if ord > 0 else _native.min)(sums, (-2, -1), keepdims)


def __dir__() -> list[str]:
    return __all__
