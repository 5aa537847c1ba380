"""Elementwise arithmetic."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING

from ._casts import astype
from ._dispatch import function, of_one, of_two
from ._dtypes import (
    COMPLEX,
    FLOATING,
    INTEGRAL,
    PARTS,
    Operand,
    can_cast,
    common_type,
    floating,
    iinfo,
    result_type,
    type_of,
)
from ._fusion import fuse
from ._logic import equal, where
from ._native import DType, Elements

if TYPE_CHECKING:
    from ._array import Array


def _operate(name: str, x1: Operand, x2: Operand, dtype: DType) -> Array:
    """A real operand stays real beside a complex one, so that it scales each part by itself."""
    if dtype not in COMPLEX:
        return function(name)(x1, dtype, x2, dtype)
    first, second = (dtype if type_of(x) in COMPLEX else PARTS[dtype] for x in (x1, x2))
    return function(name)(x1, first, x2, second)


def add(x1: Operand, x2: Operand, /) -> Array:
    """`x1 + x2`. Integers wrap."""
    return _operate("add", x1, x2, common_type(x1, x2))


def subtract(x1: Operand, x2: Operand, /) -> Array:
    """`x1 - x2`. Integers wrap."""
    return _operate("sub", x1, x2, common_type(x1, x2))


def multiply(x1: Operand, x2: Operand, /) -> Array:
    """`x1 * x2`. Integers wrap."""
    return _operate("mul", x1, x2, common_type(x1, x2))


def divide(x1: Operand, x2: Operand, /) -> Array:
    """`x1 / x2`. Integers become float64."""
    return _operate("div", x1, x2, floating(common_type(x1, x2)))


def floor_divide(x1: Operand, x2: Operand, /) -> Array:
    """`x1 // x2`, the quotient rounded down. An integer over 0 gives 0."""
    return of_two("floor_divide", x1, x2)


def remainder(x1: Operand, x2: Operand, /) -> Array:
    """`x1 % x2`, which has the sign of `x2`."""
    return of_two("remainder", x1, x2)


def pow(x1: Operand, x2: Operand, /) -> Array:
    """`x1 ** x2`. As in NumPy, a Python number 2 as `x2` gives `x1 * x1`.

    An integer to a negative power is 0, unless it is 1 or -1.
    """
    dtype = common_type(x1, x2)
    if isinstance(x2, int | float) and x2 == 2:
        return function("mul")(x1, dtype, x1, dtype)
    return function("pow" if dtype in FLOATING else "wrapping_pow")(x1, dtype, x2, dtype)


def fma(x1: Operand, x2: Operand, x3: Operand, /) -> Array:
    """`x1 * x2 + x3`, rounded once."""
    dtype = floating(result_type(x1, x2, x3))
    return function("fma")(x1, dtype, x2, dtype, x3, dtype)


def maximum(x1: Operand, x2: Operand, /) -> Array:
    """The larger of the two. NaN wins, and -0 is below +0."""
    return of_two("maximum", x1, x2)


def minimum(x1: Operand, x2: Operand, /) -> Array:
    """The smaller of the two. NaN wins, and -0 is below +0."""
    return of_two("minimum", x1, x2)


def clip(x: Array, /, min: Operand | None = None, max: Operand | None = None) -> Array:
    """`x`, but `min` where it is below that and `max` where it is above. It keeps its type."""
    dtype = type_of(x)
    if dtype in INTEGRAL:
        min, max = _within_type(min, dtype), _within_type(max, dtype)
    if min is None:
        return positive(x) if max is None else function("minimum")(x, dtype, max, dtype)
    if max is None:
        return function("maximum")(x, dtype, min, dtype)
    return function("clamp")(x, dtype, min, dtype, max, dtype)


def _within_type(bound: Operand | None, dtype: DType) -> Operand | None:
    """The nearest bound that an integer type holds."""
    if bound is None or (isinstance(bound, Elements) and can_cast(bound, dtype)):
        return bound
    if type_of(bound) in FLOATING:
        raise TypeError(f"clip keeps the type {dtype.name}, so its bounds must be integers")
    limits = iinfo(dtype)
    if isinstance(bound, Elements):
        return clip(bound, limits.min, limits.max)
    return (
        limits.min if bound.real < limits.min else limits.max if bound.real > limits.max else bound
    )


def positive(x: Array, /) -> Array:
    """`+x`: another array with the same elements."""
    return copy.copy(astype(x, type_of(x), copy=isinstance(x, Elements) and x.is_borrowed))


def negative(x: Array, /) -> Array:
    """`-x`."""
    return of_one("neg", x)


def abs(x: Array, /) -> Array:
    """The absolute value. That of the least signed integer is itself."""
    return of_one("abs", x)


def square(x: Array, /) -> Array:
    """`x * x`."""
    return multiply(x, x)


def reciprocal(x: Array, /) -> Array:
    """`1 / x`."""
    return divide(1.0, x)


def sign(x: Array, /) -> Array:
    """-1, 0 or 1, or for a complex number itself over its size."""
    return _direction(x) if type_of(x) in COMPLEX else of_one("sign", x)


@fuse
def _direction(z: Array) -> Array:
    return where(equal(z, 0), 0, divide(z, abs(z)))


def _whole(name: str, x: Array) -> Array:
    return of_one(name, x) if type_of(x) in FLOATING else positive(x)


def floor(x: Array, /) -> Array:
    """Rounds down."""
    return _whole("floor", x)


def ceil(x: Array, /) -> Array:
    """Rounds up."""
    return _whole("ceil", x)


def trunc(x: Array, /) -> Array:
    """Rounds towards zero."""
    return _whole("trunc", x)


def round(x: Array, /) -> Array:
    """Rounds to the nearest whole number, with ties to even. Complex parts are rounded apart."""
    return _round_parts(x) if type_of(x) in COMPLEX else _whole("round", x)


@fuse
def _round_parts(z: Array) -> Array:
    return of_two("complex", round(real(z)), round(imag(z)))


def real(x: Array, /) -> Array:
    """The real part."""
    return of_one("real", x) if type_of(x) in COMPLEX else positive(x)


def imag(x: Array, /) -> Array:
    """The imaginary part of a complex number."""
    return of_one("imag", x)


def conj(x: Array, /) -> Array:
    """The complex conjugate."""
    return of_one("conj", x) if type_of(x) in COMPLEX else positive(x)


def angle(x: Array, /) -> Array:
    """The angle of a complex number, in radians."""
    return of_one("angle", x)
