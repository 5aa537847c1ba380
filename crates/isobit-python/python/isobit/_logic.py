"""Elementwise comparisons, logic and bit operations."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy

from ._casts import as_type
from ._dispatch import function, of_one, of_two
from ._dtypes import (
    INTEGRAL,
    SIGNED,
    Operand,
    bool_,
    common_type,
    float32,
    float64,
    type_of,
    uint8,
    uint64,
)
from ._fusion import fuse
from ._native import Elements

if TYPE_CHECKING:
    from ._array import Array


def _compare(name: str, x1: Operand, x2: Operand) -> Array:
    dtype = common_type(x1, x2)
    if dtype is float64 and type_of(x1) in INTEGRAL and type_of(x2) in INTEGRAL:
        return _compare_signs(name, x1, x2)
    dtype = uint8 if dtype is bool_ else dtype
    try:
        return function(name)(x1, dtype, x2, dtype)
    except OverflowError:
        if dtype not in INTEGRAL:
            raise
        # The integer lies beyond all elements, as an infinity of its sign does.
        return function(name)(_beyond(x1), float32, _beyond(x2), float32)


def _beyond(x: Any) -> Any:
    return x if isinstance(x, Elements) else math.inf if x > 0 else -math.inf


@fuse
def _compare_signs(name: str, x1: Any, x2: Any) -> Array:
    """A float64 would round a signed integer and a uint64, so it decides only if one is negative."""
    is_negative = less(x1 if x1.dtype in SIGNED else x2, 0)
    as_floats, as_unsigned = (function(name)(x1, dtype, x2, dtype) for dtype in (float64, uint64))
    return where(is_negative, as_floats, as_unsigned)


def _truth(x: Operand) -> Operand:
    """An array as it is, and a number as a bool."""
    return x if isinstance(x, Elements) or type_of(x) is bool_ else x != 0


def _logic(name: str, x1: Operand, x2: Operand) -> Array:
    return function(name)(_truth(x1), bool_, _truth(x2), bool_)


def where(condition: Array, x1: Operand, x2: Operand, /) -> Array:
    """`x1` where `condition` is true, and `x2` elsewhere."""
    dtype = common_type(x1, x2)
    return function("select")(condition, bool_, x1, dtype, x2, dtype)


def equal(x1: Operand, x2: Operand, /) -> Array:
    """`x1 == x2`. A NaN equals nothing, and the two zeros are equal."""
    return _compare("equal", x1, x2)


def not_equal(x1: Operand, x2: Operand, /) -> Array:
    """`x1 != x2`."""
    return _compare("not_equal", x1, x2)


def less(x1: Operand, x2: Operand, /) -> Array:
    """`x1 < x2`."""
    return _compare("less", x1, x2)


def less_equal(x1: Operand, x2: Operand, /) -> Array:
    """`x1 <= x2`."""
    return _compare("less_equal", x1, x2)


def greater(x1: Operand, x2: Operand, /) -> Array:
    """`x1 > x2`."""
    return _compare("greater", x1, x2)


def greater_equal(x1: Operand, x2: Operand, /) -> Array:
    """`x1 >= x2`."""
    return _compare("greater_equal", x1, x2)


def isnan(x: Array, /) -> Array:
    """Whether it is, or has a part that is, a NaN."""
    return of_one("is_nan", x)


def isinf(x: Array, /) -> Array:
    """Whether it is, or has a part that is, infinite."""
    return of_one("is_infinite", x)


def isfinite(x: Array, /) -> Array:
    """Whether it is neither infinite nor a NaN."""
    return of_one("is_finite", x)


def logical_and(x1: Operand, x2: Operand, /) -> Array:
    """Whether both are true."""
    return _logic("bitand", x1, x2)


def logical_or(x1: Operand, x2: Operand, /) -> Array:
    """Whether either is true."""
    return _logic("bitor", x1, x2)


def logical_xor(x1: Operand, x2: Operand, /) -> Array:
    """Whether exactly one is true."""
    return _logic("bitxor", x1, x2)


def logical_not(x: Array, /) -> Array:
    """Whether it is false."""
    return function("not")(x, bool_)


def bitwise_and(x1: Operand, x2: Operand, /) -> Array:
    """`x1 & x2`."""
    return of_two("bitand", x1, x2)


def bitwise_or(x1: Operand, x2: Operand, /) -> Array:
    """`x1 | x2`."""
    return of_two("bitor", x1, x2)


def bitwise_xor(x1: Operand, x2: Operand, /) -> Array:
    """`x1 ^ x2`."""
    return of_two("bitxor", x1, x2)


def bitwise_invert(x: Array, /) -> Array:
    """`~x`."""
    return of_one("not", x)


def _shift(name: str, x: Operand, count: Operand) -> Array:
    """Rust takes a count modulo the width, where Python's integers lose all of their bits."""
    bits = 8 * common_type(x, count).itemsize
    if isinstance(count, int | numpy.integer) and 0 <= count < bits:
        return of_two(name, x, count)
    return _shift_any(name, x, count, bits)


@fuse
def _shift_any(name: str, x: Operand, count: Operand, bits: int) -> Array:
    keeps_sign = name == "shr" and common_type(x, count) in SIGNED
    if not isinstance(count, Elements):
        return of_two(name, x, bits - 1) if keeps_sign else of_two("bitand", x, 0)
    count = as_type(count, common_type(x, count))
    is_within = logical_and(greater_equal(count, 0), less(count, bits))
    if keeps_sign:
        return of_two(name, x, where(is_within, count, bits - 1))
    return where(is_within, of_two(name, x, count), 0)


def bitwise_left_shift(x1: Operand, x2: Operand, /) -> Array:
    """`x1 << x2`. A count of the type's width or more gives 0."""
    return _shift("shl", x1, x2)


def bitwise_right_shift(x1: Operand, x2: Operand, /) -> Array:
    """`x1 >> x2`. A count of the type's width or more leaves only the sign."""
    return _shift("shr", x1, x2)
