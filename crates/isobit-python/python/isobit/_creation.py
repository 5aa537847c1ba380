"""Making arrays."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy

from . import _native
from ._casts import Where, as_array, as_type, astype
from ._dispatch import of_two
from ._dtypes import (
    BY_NAME,
    COMPLEX,
    FLOATING,
    PARTS,
    Scalar,
    bfloat16,
    complex128,
    default_type,
    float32,
    float64,
    int64,
    type_of,
    with_number,
)
from ._exchange import HOST_TYPES, from_dlpack, moved
from ._fusion import fuse
from ._native import Device, DType, Elements
from ._shapes import Shape, broadcast_arrays, stack

if TYPE_CHECKING:
    from ._array import Array


def asarray(
    obj: Any, /, *, dtype: DType | None = None, device: Where = None, copy: bool | None = None
) -> Array:
    """An array of a number, nested sequences, a buffer, or the array of any library.

    Another library's memory is copied, since a write to it would change this array. `copy=False`
    and `from_dlpack` share it. Such an array stays on its GPU, and host data goes to the default
    device, unless `device` is given.
    """
    if isinstance(obj, Elements):
        x: Any = obj
    elif _is_on_device(obj):
        x, copy = from_dlpack(obj, copy=False if copy is False else None), copy is not False
    elif _has_arrays(obj):
        if copy is False:
            raise ValueError("a sequence of arrays cannot become one with copy=False")
        x, copy = stack([asarray(each, dtype=dtype, device=device) for each in obj]), None
    else:
        x, copy = _from_host(obj, dtype, copy), copy is not False
        device = x.device if device is None and not copy else Device(device)

    if dtype is None or dtype is x.dtype:
        return moved(x, device, copy, ValueError)
    if copy is False:
        raise ValueError(f"{x.dtype.name} cannot become {dtype.name} with copy=False")
    return astype(x, dtype, device=device)


def _is_on_device(obj: Any) -> bool:
    """Whether it is another library's array, in memory that NumPy cannot read."""
    return hasattr(obj, "__dlpack_device__") and obj.__dlpack_device__()[0] not in HOST_TYPES


def _has_arrays(obj: object) -> bool:
    """Whether it is a nested sequence whose first member is one of our arrays."""
    if not isinstance(obj, list | tuple) or not obj:
        return False
    return isinstance(obj[0], Elements) or _has_arrays(obj[0])


def _from_host(obj: Any, dtype: DType | None, copy: bool | None) -> Array:
    """An array on the CPU, which may borrow the memory of `obj` and have another type than `dtype`."""
    if hasattr(obj, "__dlpack__") and not isinstance(obj, numpy.ndarray):
        return from_dlpack(obj)
    if dtype is not None and not isinstance(dtype, DType):
        raise TypeError(f"{dtype!r} is no isobit type, such as isobit.float32")

    # Python's numbers have no type of their own, so NumPy reads them as the one that is wanted.
    is_untyped = isinstance(obj, list | tuple | range | int | float | complex)
    wanted = dtype.name if is_untyped and dtype and dtype is not bfloat16 else None
    host = numpy.asarray(obj, wanted, copy=False if copy is False else None)
    if host.dtype.name not in BY_NAME:
        raise TypeError(f"isobit has no type for the {host.dtype} that NumPy makes of this")
    # DLPack has only the host's byte order, and strides of whole elements.
    if not host.dtype.isnative or any(stride % host.itemsize for stride in host.strides):
        host = numpy.array(host, host.dtype.name, copy=copy is not False)
    # A copy makes each bool 0 or 1, which NumPy's need not be.
    return from_dlpack(host, copy=True if host.dtype == bool and copy is not False else None)


def full(
    shape: Shape, fill_value: Scalar | Array, *, dtype: DType | None = None, device: Where = None
) -> Array:
    """An array whose elements are all `fill_value`."""
    if isinstance(fill_value, Elements):
        filling = asarray(fill_value, dtype=dtype, device=device)
        return _native.copy(_native.broadcast_to(filling, shape))
    dtype = dtype or default_type(fill_value)
    if isinstance(dtype, DType) and with_number(dtype, fill_value) is not dtype:
        return full(shape, as_array(fill_value, dtype, device))
    return _native.full(device, shape, fill_value, dtype)


def zeros(shape: Shape, *, dtype: DType | None = None, device: Where = None) -> Array:
    """An array of zeros, by default of float64."""
    return _native.full(device, shape, False, dtype or float64)


def ones(shape: Shape, *, dtype: DType | None = None, device: Where = None) -> Array:
    """An array of ones, by default of float64."""
    return _native.full(device, shape, True, dtype or float64)


def empty(shape: Shape, *, dtype: DType | None = None, device: Where = None) -> Array:
    """As `zeros`, so that no result depends on what memory held before."""
    return zeros(shape, dtype=dtype, device=device)


def full_like(
    x: Array, /, fill_value: Scalar | Array, *, dtype: DType | None = None, device: Where = None
) -> Array:
    """As `full`, with the shape of `x`, and by default its type and device."""
    return full(x.shape, fill_value, dtype=dtype or x.dtype, device=device or x.device)


def zeros_like(x: Array, /, *, dtype: DType | None = None, device: Where = None) -> Array:
    """As `zeros`, with the shape of `x`, and by default its type and device."""
    return full_like(x, False, dtype=dtype, device=device)


def ones_like(x: Array, /, *, dtype: DType | None = None, device: Where = None) -> Array:
    """As `ones`, with the shape of `x`, and by default its type and device."""
    return full_like(x, True, dtype=dtype, device=device)


def empty_like(x: Array, /, *, dtype: DType | None = None, device: Where = None) -> Array:
    """As `zeros_like`."""
    return zeros_like(x, dtype=dtype, device=device)


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: DType | None = None,
    device: Where = None,
) -> Array:
    """A matrix of zeros, with ones on its diagonal number `k`."""
    shape = (n_rows, n_rows if n_cols is None else n_cols)
    rows, columns = (_native.indices(device, shape, axis) for axis in (0, 1))
    return _on_diagonal(rows, columns, k, dtype or float64)


@fuse
def _on_diagonal(rows: Array, columns: Array, k: int, dtype: DType) -> Array:
    return _native.cast(columns - rows == k, dtype)


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: DType | None = None,
    device: Where = None,
) -> Array:
    """The numbers from `start` on, `step` apart, that lie before `stop`. One number is the stop."""
    if stop is None:
        start, stop = 0, start
    if any(type_of(x) in FLOATING for x in (start, stop, step)):
        return _native.float_range(device, start, stop, step, dtype or float64)
    return _native.integer_range(device, int(start), int(stop), int(step), dtype or int64)


def linspace(
    start: complex,
    stop: complex,
    /,
    num: int,
    *,
    dtype: DType | None = None,
    device: Where = None,
    endpoint: bool = True,
) -> Array:
    """`num` evenly spaced numbers from `start`, which end on `stop` or one step before it."""
    is_complex = complex128 in (type_of(start), type_of(stop))
    dtype = dtype or (complex128 if is_complex else float64)
    first, last = complex(start), complex(stop)

    def line(start: float, stop: float, dtype: DType) -> Array:
        return _native.linspace(device, start, stop, num, endpoint, dtype)

    if dtype in COMPLEX:
        real = line(first.real, last.real, PARTS[dtype])
        return of_two("complex", real, line(first.imag, last.imag, PARTS[dtype]))
    if is_complex:
        raise TypeError(f"complex ends need a complex type, not {dtype.name}")
    return as_type(line(first.real, last.real, float32 if dtype is float32 else float64), dtype)


def meshgrid(*arrays: Array, indexing: str = "xy") -> tuple[Array, ...]:
    """A view of each vector in which it runs along its own axis of their grid.

    With `"xy"` the first runs across and the second down. With `"ij"` each has the axis of its place.
    """
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing is 'xy' or 'ij', not {indexing!r}")
    axes = list(range(len(arrays)))
    if indexing == "xy":
        axes[:2] = reversed(axes[:2])
    lines = [
        _native.reshape(x, [x.size] + [1] * (len(arrays) - axis - 1))
        for x, axis in zip(arrays, axes, strict=True)
    ]
    return broadcast_arrays(*lines)
