"""Reading and writing parts of an array."""

from __future__ import annotations

import itertools
import math
from types import EllipsisType
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeAlias, cast

import numpy

from . import _native
from ._casts import as_array
from ._creation import asarray, zeros
from ._dtypes import INTEGRAL, OPERAND_CLASSES, Operand, bool_, int64
from ._logic import where
from ._native import Elements
from ._shapes import broadcast_shapes, moveaxis

if TYPE_CHECKING:
    from ._array import Array

Index: TypeAlias = "SupportsIndex | slice | EllipsisType | Array | list[Any] | None"
Key: TypeAlias = "Index | tuple[Index, ...]"
# What the library takes for an axis: an index, a range with a step, or None for a new axis.
Part: TypeAlias = int | tuple[int, int, int] | None


def take(x: Array, indices: Array, /, *, axis: int | None = None) -> Array:
    """The places of an axis that `indices` name, or with no axis those elements in row-major order.

    A negative index counts from the end. It waits to check the indices.
    """
    return _native.take(x, indices, axis)


def take_along_axis(x: Array, indices: Array, /, *, axis: int = -1) -> Array:
    """As `take`, where each line has its own indices, as from `argsort`."""
    return _native.take_along_axis(x, indices, axis)


def _range(part: slice, length: int) -> Part:
    """The library wants a range that ascends and lies inside the axis, whatever its step."""
    places = range(*part.indices(length))
    if len(places) < 2:
        return (places[0], places[0] + 1, 1) if places else (0, 0, 1)
    if places.step < 0:
        return (places[-1], places[0] + 1, places.step)
    return (places.start, places.stop, places.step)


def _normalised(x: Array, index: Index) -> Any:
    """An index as an int, a slice, None, an ellipsis, or an array of integers or bools."""
    if index is None or index is ... or type(index) in (int, slice):
        return index
    if isinstance(index, list | tuple | range) and not index:
        return zeros(0, dtype=int64, device=x.device)
    if isinstance(index, bool | numpy.bool | list | tuple | range | numpy.ndarray):
        index = asarray(index, device=x.device)
    if isinstance(index, Elements):
        if index.dtype not in INTEGRAL and index.dtype is not bool_:
            raise IndexError(f"an array of indices has integers or bools, not {index.dtype.name}")
        return index
    if not isinstance(index, SupportsIndex):
        raise IndexError(f"an index is an integer, a slice, ..., None or an array, not {index!r}")
    return index.__index__()


def _axes_taken(index: Any) -> int:
    if isinstance(index, Elements) and index.dtype is bool_:
        return index.ndim
    return 0 if index is None or index is ... else 1


def _check_mask(mask: Array, lengths: tuple[int, ...]) -> None:
    """The standard lets an axis of a mask have no places."""
    if mask.ndim != len(lengths) or any(
        own not in (0, other) for own, other in zip(mask.shape, lengths, strict=True)
    ):
        raise IndexError(f"a mask of shape {mask.shape} does not fit axes of lengths {lengths}")


class Selection:
    """A key, as a view and then arrays of indices along some axes of that view, by NumPy's rules."""

    def __init__(self, x: Array, key: tuple[Index, ...]) -> None:
        self.parts: list[Part] = []
        # For each array of indices, the axis of the view that it indexes.
        self.arrays: dict[int, Array] = {}
        # The distance in row-major order between two places of that axis.
        self._strides: dict[int, int] = {}
        self._shape = x.shape
        self._axis = self._view_axis = 0

        indices = [_normalised(x, index) for index in key]
        spare = x.ndim - sum(map(_axes_taken, indices))
        if spare < 0:
            raise IndexError(f"too many indices for an array of {x.ndim} axes")
        if sum(index is ... for index in indices) > 1:
            raise IndexError("a key may have only one ellipsis")
        for index in indices:
            for each in [slice(None)] * spare if index is ... else [index]:
                self._add(each)

        # The axes of the indices come first in the result, unless those stand side by side in the key.
        advanced = [at for at, index in enumerate(indices) if isinstance(index, int | Elements)]
        are_together = bool(self.arrays) and advanced[-1] - advanced[0] < len(advanced)
        self.place = min(self.arrays) if are_together else 0

    def _add(self, index: Any) -> None:
        if index is None:
            self.parts.append(None)
            self._view_axis += 1
        elif isinstance(index, int):
            self.parts.append(index)
            self._axis += 1
        elif isinstance(index, slice):
            self.parts.append(_range(index, self._shape[self._axis]))
            self._axis += 1
            self._view_axis += 1
        elif index.dtype is not bool_:
            self.arrays[self._view_axis] = index
            self._strides[self._view_axis] = math.prod(self._shape[self._axis + 1 :])
            self._add(slice(None))
        elif index.ndim == 0:
            self.arrays[self._view_axis] = _native.nonzero_by_axis(_native.reshape(index, 1))[0]
            self._strides[self._view_axis] = 0
            self._add(None)
        else:
            _check_mask(index, self._shape[self._axis : self._axis + index.ndim])
            for coordinates in _native.nonzero_by_axis(index):
                self._add(coordinates)

    def single_array(self) -> Array | None:
        """The only array of indices, if its axes take the place of the one that it indexes."""
        return self.arrays.get(self.place) if len(self.arrays) == 1 else None

    def is_whole(self) -> bool:
        """Whether the view is the array itself."""
        return self.parts == [
            _range(slice(None), length) for length in self._shape[: len(self.parts)]
        ]

    def positions(self, x: Array) -> Array:
        """The row-major index in `x` of each element that is selected. It waits to check them."""
        try:
            shape = broadcast_shapes(*(indices.shape for indices in self.arrays.values()))
        except ValueError as error:
            raise IndexError(f"the arrays of indices do not fit together: {error}") from None

        # This array is computed where it is used, so it takes no memory.
        view = _native.slice(_native.indices(x.device, x.shape, None), self.parts)
        view = moveaxis(view, list(self.arrays), range(len(self.arrays)))
        lengths, rest = view.shape[: len(self.arrays)], view.shape[len(self.arrays) :]
        before, after = rest[: self.place], rest[self.place :]
        if 0 in shape:
            return zeros(before + shape + after, dtype=int64, device=x.device)

        offsets = zeros((), dtype=int64, device=x.device)
        for (axis, indices), length in zip(self.arrays.items(), lengths, strict=True):
            places = take(_native.indices(x.device, length, None), indices)
            offsets = offsets + places * self._strides[axis]
        starts = _native.slice(view, [0] * len(self.arrays))
        starts = _native.reshape(starts, before + (1,) * len(shape) + after)
        return starts + _native.reshape(offsets, shape + (1,) * len(after))


def _plain_parts(x: Array, key: Key) -> list[Part] | None:
    """The parts of a key of only integers and slices. This way is several times as quick."""
    indices, shape = key if type(key) is tuple else (key,), x.shape
    if len(indices) > len(shape):
        return None
    parts: list[Part] = []
    for axis, index in enumerate(indices):
        if type(index) is int:
            parts.append(index)
        elif type(index) is slice:
            parts.append(_range(index, shape[axis]))
        else:
            return None
    return parts


def read(x: Array, key: Key) -> Array:
    """The work of `x[key]`."""
    if (parts := _plain_parts(x, key)) is not None:
        return _native.slice(x, parts)
    if isinstance(key, Elements) and key.dtype is bool_ and key.size:
        _check_mask(key, x.shape[: key.ndim])
        if key.ndim == x.ndim:
            return _native.extract(x, key)
        rows = _native.reshape(x, (key.size, *x.shape[key.ndim :]))
        return _native.compress(rows, _native.reshape(key, key.size), 0)

    selection = Selection(x, key if isinstance(key, tuple) else (key,))
    if not selection.arrays:
        return _native.slice(x, selection.parts)
    if (indices := selection.single_array()) is not None:
        return take(_native.slice(x, selection.parts), indices, axis=selection.place)
    return take(x, selection.positions(x))


def _is_small_part(values: Elements, x: Array) -> bool:
    return 16 * values.size <= x.size and values._step is None and not values.is_borrowed


def _values(x: Array, values: object) -> Array:
    """What is written to `x`, as an array of its type with no leading axes of length 1."""
    # A view of `x` would make the write copy all of `x`, so a small one first gets memory of its own.
    if isinstance(values, Elements) and _is_small_part(values, x):
        values._replace(_native.copy(cast("Array", values)))
    if isinstance(values, OPERAND_CLASSES):
        new = as_array(cast("Operand", values), x.dtype, x.device)
    else:
        new = asarray(values, dtype=x.dtype, device=x.device)
    lengths = tuple(itertools.dropwhile(lambda length: length == 1, new.shape))
    return new if lengths == new.shape else _native.reshape(new, lengths)


def write(x: Array, key: Key, values: object) -> None:
    """The work of `x[key] = values`."""
    new = _values(x, values)
    if isinstance(key, Elements) and key.dtype is bool_ and key.size and new.ndim == 0:
        _check_mask(key, x.shape[: key.ndim])
        spare = x.ndim - key.ndim
        mask = _native.reshape(key, key.shape + (1,) * spare) if spare else key
        if x._step is None:
            _native.assign_where(x, mask, new)
        else:
            x._replace(where(mask, new, x))
        return

    selection = Selection(x, key if isinstance(key, tuple) else (key,))
    indices = selection.single_array()
    if not selection.arrays:
        _native.assign(x, selection.parts, new)
    elif indices is not None and selection.is_whole():
        _native.put(x, indices, new, selection.place, "raise")
    else:
        _native.put(x, selection.positions(x), new, None, "raise")
