"""Calling the library's elementwise functions on promoted operands."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

from ._dtypes import Operand, common_type, floating, type_of
from ._native import Function

if TYPE_CHECKING:
    from ._array import Array

# The function whose method has a given name in Rust. It takes each operand and then its type.
function: Callable[[str], Function] = functools.cache(Function)


def of_one(name: str, x: Array) -> Array:
    """A function of `x` as it is."""
    return function(name)(x, type_of(x))


def of_two(name: str, x1: Operand, x2: Operand) -> Array:
    """A function of two operands in their common type."""
    dtype = common_type(x1, x2)
    return function(name)(x1, dtype, x2, dtype)


def of_one_float(name: str, x: Array) -> Array:
    """As `of_one`, where integers become float64."""
    return function(name)(x, floating(type_of(x)))


def of_two_floats(name: str, x1: Operand, x2: Operand) -> Array:
    """As `of_two`, where integers become float64."""
    dtype = floating(common_type(x1, x2))
    return function(name)(x1, dtype, x2, dtype)
