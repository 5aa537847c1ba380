"""Products of matrices and vectors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from . import _native
from ._casts import promoted
from ._shapes import as_tuple, moveaxis

if TYPE_CHECKING:
    from ._array import Array


def matmul(x1: Array, x2: Array, /) -> Array:
    """`x1 @ x2`. Its terms are added in a fixed order, so a row has the same bits in any batch."""
    return _native.matmul(*promoted(x1, x2))


def matmul_exact(x1: Array, x2: Array, /) -> Array:
    """The product of float32, float16 or bfloat16 matrices, with each sum exact and rounded once.

    The result is float32, and no order or padding of the inner dimension changes it.
    """
    return _native.matmul_exact(*promoted(x1, x2))


def matmul_widening(x1: Array, x2: Array, /) -> Array:
    """The product of int8 or uint8 matrices, as int32."""
    return _native.matmul_widening(x1, x2)


def vecdot(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """The exact sum of `conj(x1) * x2` along an axis, rounded once. The other axes are broadcast."""
    return _native.vecdot(*(moveaxis(x, axis, -1) for x in promoted(x1, x2)))


def tensordot(
    x1: Array, x2: Array, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2
) -> Array:
    """The `matmul` over two lists of axes, or over the last `axes` of `x1` and the first of `x2`."""
    if isinstance(axes, int):
        axes = (range(-axes, 0), range(axes))
    first, second = promoted(x1, x2)
    return _native.tensordot(first, second, as_tuple(axes[0]), as_tuple(axes[1]))
