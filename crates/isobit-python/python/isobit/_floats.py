"""The elementwise functions of floating-point numbers. Integers become float64 first."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._dispatch import of_one_float, of_two_floats
from ._dtypes import Operand

if TYPE_CHECKING:
    from ._array import Array


def sqrt(x: Array, /) -> Array:
    """The square root, correctly rounded for real numbers."""
    return of_one_float("sqrt", x)


def exp(x: Array, /) -> Array:
    """e to this power, correctly rounded for real numbers."""
    return of_one_float("exp", x)


def log(x: Array, /) -> Array:
    """The natural logarithm, correctly rounded for real numbers."""
    return of_one_float("log", x)


def sin(x: Array, /) -> Array:
    """The sine, correctly rounded for real numbers."""
    return of_one_float("sin", x)


def cos(x: Array, /) -> Array:
    """The cosine, correctly rounded for real numbers."""
    return of_one_float("cos", x)


def tan(x: Array, /) -> Array:
    """The tangent."""
    return of_one_float("tan", x)


def asin(x: Array, /) -> Array:
    """The inverse sine."""
    return of_one_float("asin", x)


def acos(x: Array, /) -> Array:
    """The inverse cosine."""
    return of_one_float("acos", x)


def atan(x: Array, /) -> Array:
    """The inverse tangent."""
    return of_one_float("atan", x)


def sinh(x: Array, /) -> Array:
    """The hyperbolic sine."""
    return of_one_float("sinh", x)


def cosh(x: Array, /) -> Array:
    """The hyperbolic cosine."""
    return of_one_float("cosh", x)


def tanh(x: Array, /) -> Array:
    """The hyperbolic tangent."""
    return of_one_float("tanh", x)


def asinh(x: Array, /) -> Array:
    """The inverse of `sinh`."""
    return of_one_float("asinh", x)


def acosh(x: Array, /) -> Array:
    """The inverse of `cosh`."""
    return of_one_float("acosh", x)


def atanh(x: Array, /) -> Array:
    """The inverse of `tanh`."""
    return of_one_float("atanh", x)


def exp2(x: Array, /) -> Array:
    """2 to this power."""
    return of_one_float("exp2", x)


def expm1(x: Array, /) -> Array:
    """`exp(x) - 1`, which is accurate near 0."""
    return of_one_float("expm1", x)


def log1p(x: Array, /) -> Array:
    """`log(1 + x)`, which is accurate near 0."""
    return of_one_float("log1p", x)


def log2(x: Array, /) -> Array:
    """The logarithm to base 2."""
    return of_one_float("log2", x)


def log10(x: Array, /) -> Array:
    """The logarithm to base 10."""
    return of_one_float("log10", x)


def cbrt(x: Array, /) -> Array:
    """The cube root."""
    return of_one_float("cbrt", x)


def erf(x: Array, /) -> Array:
    """The error function."""
    return of_one_float("erf", x)


def erfc(x: Array, /) -> Array:
    """`1 - erf(x)`, which is accurate for large `x`."""
    return of_one_float("erfc", x)


def sigmoid(x: Array, /) -> Array:
    """`1 / (1 + exp(-x))`, with no overflow on the way."""
    return of_one_float("sigmoid", x)


def gelu(x: Array, /) -> Array:
    """`x` times the probability that a normal number lies below it."""
    return of_one_float("gelu", x)


def signbit(x: Array, /) -> Array:
    """Whether the sign bit is set, as it is in -0."""
    return of_one_float("signbit", x)


def atan2(x1: Operand, x2: Operand, /) -> Array:
    """The angle of the point `(x2, x1)`."""
    return of_two_floats("atan2", x1, x2)


def hypot(x1: Operand, x2: Operand, /) -> Array:
    """`sqrt(x1**2 + x2**2)`, with no overflow on the way."""
    return of_two_floats("hypot", x1, x2)


def logaddexp(x1: Operand, x2: Operand, /) -> Array:
    """`log(exp(x1) + exp(x2))`, with no overflow on the way."""
    return of_two_floats("logaddexp", x1, x2)


def copysign(x1: Operand, x2: Operand, /) -> Array:
    """The size of `x1` with the sign bit of `x2`."""
    return of_two_floats("copysign", x1, x2)


def nextafter(x1: Operand, x2: Operand, /) -> Array:
    """The next float after `x1` on the side of `x2`."""
    return of_two_floats("nextafter", x1, x2)
