"""Changing the type or the device of an array."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard

from . import _native
from ._dtypes import (
    INTEGRAL,
    Operand,
    bool_,
    default_type,
    result_type,
    type_of,
    uint8,
    with_number,
)
from ._native import Device, DType, Elements

if TYPE_CHECKING:
    from ._array import Array

# A device, its name, or None for the default one.
Where: TypeAlias = Device | str | None


def astype(x: Array, dtype: DType, /, *, copy: bool = True, device: Where = None) -> Array:
    """The elements as another type, converted as Rust's `as` does.

    A float that is too large for an integer type gives the nearest integer, and a NaN gives 0.
    """
    if device is not None and Device(device) != x.device:
        x, copy = _native.to_device(x, device), False
    return finished(_native.cast(x, dtype), x) if copy else as_type(x, dtype)


def finished(copy: Array, source: Array) -> Array:
    """Waits for a copy of borrowed memory, so that the owner may then write to that."""
    if source.is_borrowed:
        copy.device.synchronize()
    return copy


def as_type(x: Array, dtype: DType) -> Array:
    """`x` itself if it has this type, and otherwise its cast."""
    return x if isinstance(x, Elements) and x.dtype is dtype else _native.cast(x, dtype)


def as_array(x: Operand, dtype: DType, device: Where) -> Array:
    """An array as this type, or a number as an array of it with no axes."""
    if isinstance(x, Elements):
        return as_type(x, dtype)
    number: Any = x
    if dtype is bool_:
        number = x if default_type(x) is bool_ else x != 0
    elif with_number(dtype, x) is not dtype:
        # Python refuses what the narrower kind has no value for, such as a NaN as an integer.
        number = int(number) if dtype in INTEGRAL else float(number)
    return _native.full(device, (), number, dtype)


def _are_alike(operands: Sequence[Operand]) -> TypeGuard[Sequence[Array]]:
    """Whether they are arrays of one type, which is by far the most common case."""
    dtype = None
    for x in operands:
        if not isinstance(x, Elements) or (dtype is not None and x.dtype is not dtype):
            return False
        dtype = x.dtype
    return dtype is not None


def promoted(*operands: Operand) -> list[Array]:
    """Arrays and numbers, as arrays of their common type."""
    if _are_alike(operands):
        return list(operands)
    arrays = [x for x in operands if isinstance(x, Elements)]
    if not arrays:
        for x in operands:
            default_type(x)
        raise ValueError("this needs at least one array")
    dtype = result_type(*operands)
    return [as_array(x, dtype, arrays[0].device) for x in operands]


def numeric(x: Array) -> Array:
    """bools as the integers 0 and 1, and any other array as it is."""
    return _native.cast(x, uint8) if type_of(x) is bool_ else x
