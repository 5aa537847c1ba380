"""Element types, and how they combine."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, TypeAlias

import numpy

from ._native import DTYPES, DType, Elements

if TYPE_CHECKING:
    from ._array import Array

Scalar: TypeAlias = bool | int | float | complex
Operand: TypeAlias = "Array | Scalar"

BY_NAME: dict[str, DType] = {dtype.name: dtype for dtype in DTYPES}
bool_: DType = BY_NAME["bool"]
int8: DType = BY_NAME["int8"]
int16: DType = BY_NAME["int16"]
int32: DType = BY_NAME["int32"]
int64: DType = BY_NAME["int64"]
uint8: DType = BY_NAME["uint8"]
uint16: DType = BY_NAME["uint16"]
uint32: DType = BY_NAME["uint32"]
uint64: DType = BY_NAME["uint64"]
float16: DType = BY_NAME["float16"]
bfloat16: DType = BY_NAME["bfloat16"]
float32: DType = BY_NAME["float32"]
float64: DType = BY_NAME["float64"]
complex64: DType = BY_NAME["complex64"]
complex128: DType = BY_NAME["complex128"]

SIGNED = frozenset({int8, int16, int32, int64})
UNSIGNED = frozenset({uint8, uint16, uint32, uint64})
INTEGRAL = SIGNED | UNSIGNED
REAL_FLOATING = frozenset({float16, bfloat16, float32, float64})
COMPLEX = frozenset({complex64, complex128})
FLOATING = REAL_FLOATING | COMPLEX
KINDS: dict[str, frozenset[DType]] = {
    "bool": frozenset({bool_}),
    "signed integer": SIGNED,
    "unsigned integer": UNSIGNED,
    "integral": INTEGRAL,
    "real floating": REAL_FLOATING,
    "complex floating": COMPLEX,
    "numeric": INTEGRAL | FLOATING,
}
# The type of each part of a complex type.
PARTS: dict[DType, DType] = {complex64: float32, complex128: float64}

# The types that numbers have by themselves. A later one is of a wider kind.
DEFAULTS: list[tuple[tuple[type, ...], DType]] = [
    ((bool, numpy.bool), bool_),
    ((int, numpy.integer), int64),
    ((float, numpy.floating), float64),
    ((complex, numpy.complexfloating), complex128),
]
OPERAND_CLASSES: tuple[type, ...] = (Elements, int, float, complex, numpy.bool, numpy.number)


def _promoted(first: DType, second: DType) -> DType:
    """NumPy's rule, which extends the standard's. bfloat16 holds what float16 holds of integers."""
    if bfloat16 not in (first, second):
        return BY_NAME[numpy.promote_types(first.name, second.name).name]
    other = second if first is bfloat16 else first
    return bfloat16 if other is bfloat16 or other.itemsize == 1 else _promoted(float32, other)


def _with_number(dtype: DType, default: DType) -> DType:
    """The type of an array together with a number, which changes only its kind."""
    if default is complex128 and dtype in FLOATING:
        return _promoted(dtype, complex64)
    holds = {bool_: KINDS["bool"] | KINDS["numeric"], int64: KINDS["numeric"], float64: FLOATING}
    return dtype if dtype in holds.get(default, ()) else default


_PROMOTED = {(first, second): _promoted(first, second) for first in DTYPES for second in DTYPES}
_WITH_NUMBER = {(own, other): _with_number(own, other) for own in DTYPES for _, other in DEFAULTS}
_BY_CLASS = {classes[0]: dtype for classes, dtype in DEFAULTS}


def default_type(number: object) -> DType:
    """The type that a number has by itself."""
    if dtype := _BY_CLASS.get(type(number)):
        return dtype
    for classes, dtype in DEFAULTS:
        if isinstance(number, classes):
            return dtype
    given = f"{type(number).__module__}.{type(number).__qualname__}".removeprefix("builtins.")
    raise TypeError(
        f"this needs an isobit array or a number, not {given}: "
        "make an array with isobit.asarray or isobit.from_dlpack"
    )


def type_of(x: Operand) -> DType:
    """The type of an array, or the one that a number has by itself."""
    return x.dtype if isinstance(x, Elements) else default_type(x)


def with_number(dtype: DType, number: object) -> DType:
    """The type of an array of `dtype` together with a number."""
    return _WITH_NUMBER[dtype, default_type(number)]


def common_type(x1: Operand, x2: Operand) -> DType:
    """`result_type` for two operands, which is on the path of every operator."""
    if not isinstance(x1, Elements):
        return with_number(type_of(x2), x1)
    if not isinstance(x2, Elements):
        return with_number(x1.dtype, x2)
    return _PROMOTED[x1.dtype, x2.dtype]


def floating(dtype: DType) -> DType:
    """A floating type as it is, and float64 for any other."""
    return dtype if dtype in FLOATING else float64


def result_type(*arrays_and_dtypes: Array | DType | Scalar) -> DType:
    """The type that these arrays, types and numbers are promoted to."""
    typed = [each for each in arrays_and_dtypes if isinstance(each, Elements | DType)]
    if not typed:
        raise ValueError("result_type needs at least one array or type")
    result = _dtype(typed[0])
    for each in typed:
        result = _PROMOTED[result, _dtype(each)]
    for number in arrays_and_dtypes:
        if not isinstance(number, Elements | DType):
            result = with_number(result, number)
    return result


def _dtype(typed: Array | DType) -> DType:
    if not isinstance(typed, Elements | DType):
        raise TypeError(f"{typed!r} is no isobit array or type, such as isobit.float32")
    return typed if isinstance(typed, DType) else typed.dtype


def can_cast(from_: Array | DType, to: DType, /) -> bool:
    """Whether promoting the two types gives `to`."""
    return _PROMOTED[_dtype(from_), _dtype(to)] is to


def isdtype(dtype: DType, kind: DType | str | tuple[DType | str, ...]) -> bool:
    """Whether `dtype` is a given type, is of a kind such as `"integral"`, or is any of several."""
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    if not isinstance(kind, str):
        return dtype is kind
    if kind not in KINDS:
        raise ValueError(f"a kind is one of {list(KINDS)}, not {kind!r}")
    return dtype in KINDS[kind]


@dataclasses.dataclass(frozen=True)
class FloatLimits:
    """What `finfo` gives."""

    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


@dataclasses.dataclass(frozen=True)
class IntegerLimits:
    """What `iinfo` gives."""

    bits: int
    max: int
    min: int
    dtype: DType


# The bits of each type's fraction, and its largest exponent.
_FORMATS = {float16: (10, 15), bfloat16: (7, 127), float32: (23, 127), float64: (52, 1023)}


def finfo(type: Array | DType, /) -> FloatLimits:
    """The limits of a floating type, or of the parts of a complex one."""
    dtype = PARTS.get(_dtype(type), _dtype(type))
    if dtype not in _FORMATS:
        raise ValueError(f"finfo needs a floating type, not {dtype.name}")
    fraction_bits, exponent = _FORMATS[dtype]
    eps = 2.0**-fraction_bits
    largest = (2 - eps) * 2.0**exponent
    return FloatLimits(8 * dtype.itemsize, eps, largest, -largest, 2.0 ** (1 - exponent), dtype)


def iinfo(type: Array | DType, /) -> IntegerLimits:
    """The limits of an integer type."""
    dtype = _dtype(type)
    if dtype not in INTEGRAL:
        raise ValueError(f"iinfo needs an integer type, not {dtype.name}")
    bits = 8 * dtype.itemsize
    lowest = -(1 << bits - 1) if dtype in SIGNED else 0
    return IntegerLimits(bits, lowest + (1 << bits) - 1, lowest, dtype)
