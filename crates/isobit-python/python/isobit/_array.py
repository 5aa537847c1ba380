"""The array."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any, TypeAlias

import numpy
import numpy.typing

from . import _arithmetic, _exchange, _indexing, _logic, _native, _products, _shapes
from ._casts import Where, as_type
from ._dtypes import COMPLEX, INTEGRAL, OPERAND_CLASSES, REAL_FLOATING, Operand, bfloat16, float32
from ._info import API_VERSIONS
from ._native import DType

Operator: TypeAlias = Callable[["Array", Operand], "Array"]
# An operator takes the operands, and refuses the others with a message. It leaves any other class its turn.
CLAIMED = (*OPERAND_CLASSES, numpy.ndarray, list, tuple)
# The most elements that are printed, and how many of a longer array show at each end of an axis.
PRINTED, EDGE = 1000, 3


def _operator(function: Callable[[Any, Any], Array]) -> Operator:
    def method(self: Array, other: Operand, /) -> Any:
        return function(self, other) if isinstance(other, CLAIMED) else NotImplemented

    method.__doc__ = function.__doc__
    return method


def _operators(function: Callable[[Any, Any], Array]) -> tuple[Operator, Operator, Operator]:
    """An operator, its reflected form, and its form that assigns."""

    def reflected(self: Array, other: Operand, /) -> Any:
        return function(other, self) if isinstance(other, CLAIMED) else NotImplemented

    def assigning(self: Array, other: Operand, /) -> Array:
        result = function(self, other)
        if result.shape != self.shape:
            raise ValueError(f"a result of shape {result.shape} does not fit one of {self.shape}")
        if result.dtype is not self.dtype:
            result = _narrowed(result, self.dtype)
        self._replace(result)
        return self

    reflected.__doc__ = assigning.__doc__ = function.__doc__
    return _operator(function), reflected, assigning


def _narrowed(result: Array, dtype: DType) -> Array:
    """As in NumPy, an assignment may narrow a result, but not change its kind."""
    if not any(
        result.dtype in kind and dtype in kind for kind in (INTEGRAL, REAL_FLOATING, COMPLEX)
    ):
        raise TypeError(f"a result of {result.dtype.name} does not fit an array of {dtype.name}")
    return as_type(result, dtype)


class Array(_native.Elements):
    """An array on a device. Make one with `asarray`, `from_dlpack`, `zeros` and so on.

    Arrays are values: a view shares memory, but a write to one array never shows in another.
    """

    __slots__ = ("__weakref__",)
    __module__ = "isobit"
    __hash__ = None  # type: ignore[assignment]
    # NumPy's operators and ufuncs would compute on the host, with other bits.
    __array_ufunc__ = None

    __add__, __radd__, __iadd__ = _operators(_arithmetic.add)
    __sub__, __rsub__, __isub__ = _operators(_arithmetic.subtract)
    __mul__, __rmul__, __imul__ = _operators(_arithmetic.multiply)
    __truediv__, __rtruediv__, __itruediv__ = _operators(_arithmetic.divide)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators(_arithmetic.floor_divide)
    __mod__, __rmod__, __imod__ = _operators(_arithmetic.remainder)
    __pow__, __rpow__, __ipow__ = _operators(_arithmetic.pow)
    __and__, __rand__, __iand__ = _operators(_logic.bitwise_and)
    __or__, __ror__, __ior__ = _operators(_logic.bitwise_or)
    __xor__, __rxor__, __ixor__ = _operators(_logic.bitwise_xor)
    __lshift__, __rlshift__, __ilshift__ = _operators(_logic.bitwise_left_shift)
    __rshift__, __rrshift__, __irshift__ = _operators(_logic.bitwise_right_shift)
    __matmul__, __rmatmul__, __imatmul__ = _operators(_products.matmul)
    __eq__ = _operator(_logic.equal)  # type: ignore[assignment]
    __ne__ = _operator(_logic.not_equal)  # type: ignore[assignment]
    __lt__ = _operator(_logic.less)
    __le__ = _operator(_logic.less_equal)
    __gt__ = _operator(_logic.greater)
    __ge__ = _operator(_logic.greater_equal)
    __abs__ = _arithmetic.abs
    __neg__ = _arithmetic.negative
    __pos__ = _arithmetic.positive
    __invert__ = _logic.bitwise_invert

    @property
    def T(self) -> Array:
        """A view with the axes in reverse order."""
        return _native.permute(self, range(self.ndim - 1, -1, -1))

    @property
    def mT(self) -> Array:
        """A view with the last two axes exchanged."""
        return _shapes.matrix_transpose(self)

    def __getitem__(self, key: _indexing.Key, /) -> Array:
        """The elements that NumPy's rules select."""
        return _indexing.read(self, key)

    def __setitem__(self, key: _indexing.Key, value: object, /) -> None:
        """Writes the elements that NumPy's rules select. The last write to a place wins."""
        _indexing.write(self, key, value)

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("an array with no axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Array]:
        return (self[place] for place in range(len(self)))

    def __contains__(self, value: Operand, /) -> bool:
        return bool(_native.any(self == value, None, False))

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(f"{self.size} elements have no one truth value: use `any` or `all`")
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __index__(self) -> int:
        if self.dtype not in INTEGRAL or self.ndim:
            raise TypeError("only an array of integers with no axes is an index")
        return int(self.item())

    def tolist(self) -> Any:
        """Waits for the elements, and gives them as nested lists of Python numbers."""
        return _for_showing(self).tolist()

    def to_device(self, device: Where, /, *, stream: object = None) -> Array:
        """The same elements on `device`. They pass through the host, unless they are there."""
        if stream is not None:
            raise ValueError("a device has one stream, so `stream` must be None")
        return _native.to_device(self, device)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        """The module `isobit`."""
        if api_version is not None and api_version not in API_VERSIONS:
            raise ValueError(f"api_version is one of {API_VERSIONS}, not {api_version!r}")
        return sys.modules["isobit"]

    def __array__(
        self, dtype: numpy.typing.DTypeLike | None = None, copy: bool | None = None
    ) -> numpy.typing.NDArray[Any]:
        """A copy on the host. With `copy=False`, a read-only view of an array on the CPU."""
        return numpy.asarray(
            _exchange.to_numpy(self, copy), dtype, copy=False if copy is False else None
        )

    def __dlpack__(
        self,
        /,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Hands the elements to another library, with no copy where it can.

        Shared memory stays isobit's, and is marked as read-only. PyTorch and CuPy do not enforce
        that, and a write of theirs would change this array and its views, so ask for `copy=True`
        if one may come. An array on wgpu is copied if `dl_device` asks for the CPU.
        """
        return _exchange.export(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self) -> tuple[_exchange.DeviceType, int]:
        """DLPack's name for its device."""
        return _exchange.dlpack_device(self.device)

    def __deepcopy__(self, memo: object, /) -> Array:
        return _native.copy(self)

    def __reduce__(self) -> tuple[Callable[..., Array], tuple[object, ...]]:
        return _restore, (bytes(self._bytes()), self.dtype, self.shape, str(self.device))

    def __str__(self) -> str:
        return _text(self, "")

    def __format__(self, specification: str, /) -> str:
        return format(self.item(), specification) if specification else str(self)

    def __repr__(self) -> str:
        shape = (
            f"shape={self.shape}, "
            if not 0 < self.size <= PRINTED or self._step is not None
            else ""
        )
        return f"Array({_text(self, 'Array(')}, {shape}dtype={self.dtype.name}, device='{self.device}')"


def _for_showing(x: Array) -> numpy.typing.NDArray[Any]:
    return _exchange.to_numpy(as_type(x, float32) if x.dtype is bfloat16 else x, None)


def _text(x: Array, prefix: str) -> str:
    """The elements as NumPy prints them. Of a long array, only those that show are fetched."""
    if x._step is not None:
        return "<traced>"
    is_long = x.size > PRINTED
    for axis, length in enumerate(x.shape):
        # One more place is kept than shows, for NumPy to leave out.
        if is_long and length > 2 * EDGE + 1:
            before = (slice(None),) * axis
            ends = [x[(*before, slice(EDGE + 1))], x[(*before, slice(-EDGE, None))]]
            x = _shapes.concat(ends, axis=axis)
    threshold = 0 if is_long else PRINTED
    return numpy.array2string(
        _for_showing(x), separator=", ", prefix=prefix, threshold=threshold, edgeitems=EDGE
    )


def _restore(data: bytes, dtype: DType, shape: tuple[int, ...], device: str) -> Array:
    """Pickles name this function, so it keeps its place and its arguments."""
    return _native.reshape(_native.from_bytes(device, data, dtype), shape)


_native.set_array_class(Array)
