"""Views of an array, and other rearrangements of its elements."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias, cast

import numpy
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from . import _native
from ._casts import promoted
from ._native import Elements

if TYPE_CHECKING:
    from ._array import Array

# An axis, several, or None for all.
Axes: TypeAlias = int | Sequence[int] | None
Shape: TypeAlias = int | Sequence[int]


def as_tuple(numbers: int | Sequence[int]) -> tuple[int, ...]:
    """A number as a tuple of one, and a sequence as a tuple."""
    is_list = isinstance(numbers, Sequence) or getattr(numbers, "shape", None)
    return tuple(map(operator.index, cast(Sequence[int], numbers if is_list else [numbers])))


def flatten(x: Array) -> Array:
    """The elements as a vector, in row-major order."""
    return _native.reshape(x, x.size)


def reshape(x: Array, /, shape: Shape, *, copy: bool | None = None) -> Array:
    """The elements in another shape, where one length may be -1.

    It is a view where strides allow that. Since a view is a value too, `copy=False` changes nothing.
    """
    lengths = list(shape if type(shape) is tuple else as_tuple(shape))
    if lengths.count(-1) == 1:
        rest = -math.prod(lengths)
        if rest <= 0 or x.size % rest:
            raise ValueError(f"cannot reshape {x.size} elements to {shape}")
        lengths[lengths.index(-1)] = x.size // rest
    return _native.reshape(_native.copy(x) if copy else x, lengths)


def broadcast_shapes(*shapes: tuple[int, ...]) -> tuple[int, ...]:
    """The shape that arrays of these shapes have when they are broadcast together."""
    return numpy.broadcast_shapes(*shapes)


def broadcast_to(x: Array, /, shape: Shape) -> Array:
    """A view that repeats `x` to fill this shape."""
    return _native.broadcast_to(x, shape)


def broadcast_arrays(*arrays: Array) -> tuple[Array, ...]:
    """A view of each array in the shape of all together."""
    shape = broadcast_shapes(*(x.shape for x in arrays))
    return tuple(broadcast_to(x, shape) for x in arrays)


def expand_dims(x: Array, /, axis: int | tuple[int, ...] = 0) -> Array:
    """A view with a new axis of length 1 at each of these places of the result."""
    places = as_tuple(axis)
    lengths = list(x.shape)
    for place in sorted(normalize_axis_tuple(places, x.ndim + len(places))):
        lengths.insert(place, 1)
    return _native.reshape(x, lengths)


def squeeze(x: Array, /, axis: Axes = None) -> Array:
    """A view without these axes, which must have length 1."""
    return _native.squeeze(x, axis)


def permute_dims(x: Array, /, axes: Sequence[int]) -> Array:
    """A view with the axes in this order."""
    return _native.permute(x, axes)


def moveaxis(x: Array, source: Shape, destination: Shape, /) -> Array:
    """A view in which some axes have new places, and the others keep their order."""
    sources = normalize_axis_tuple(as_tuple(source), x.ndim)
    places = normalize_axis_tuple(as_tuple(destination), x.ndim)
    if len(sources) != len(places):
        raise ValueError(f"moveaxis has {len(sources)} axes to move, and {len(places)} places")
    order = [axis for axis in range(x.ndim) if axis not in sources]
    for place, axis in sorted(zip(places, sources, strict=True)):
        order.insert(place, axis)
    return _native.permute(x, order)


def matrix_transpose(x: Array, /) -> Array:
    """A view with the last two axes exchanged."""
    return moveaxis(x, -1, -2)


def flip(x: Array, /, *, axis: Axes = None) -> Array:
    """A view that runs backwards along these axes."""
    return _native.flip(x, axis)


def unstack(x: Array, /, *, axis: int = 0) -> tuple[Array, ...]:
    """A view of each place along an axis."""
    moved = moveaxis(x, axis, 0)
    return tuple(_native.slice(moved, [place]) for place in range(moved.shape[0]))


def concat(arrays: Sequence[Array], /, *, axis: int | None = 0) -> Array:
    """The arrays one after another along an axis, or flattened if that is None."""
    if axis is None:
        return _native.concatenate([flatten(x) for x in promoted(*arrays)], 0)
    return _native.concatenate(promoted(*arrays), axis)


def stack(arrays: Sequence[Array], /, *, axis: int = 0) -> Array:
    """Arrays of one shape, along a new axis."""
    return _native.stack(promoted(*arrays), axis)


def tile(x: Array, repetitions: Shape, /) -> Array:
    """The whole array, repeated so many times along each axis."""
    return _native.tile(x, repetitions)


def repeat(x: Array, repeats: int | Array, /, *, axis: int | None = None) -> Array:
    """Each place of an axis, or each element, as often as `repeats` says."""
    if not isinstance(repeats, Elements):
        return _native.repeat(x, repeats, axis)
    if axis is None:
        x, axis = flatten(x), 0
    counts = broadcast_to(repeats, x.shape[normalize_axis_index(axis, x.ndim)])
    return _native.repeat_each(x, counts, axis)


def roll(x: Array, /, shift: Shape, *, axis: Axes = None) -> Array:
    """The elements moved on by `shift` places, with those that leave the end put at the start."""
    shifts = as_tuple(shift)
    if axis is None:
        return _native.roll(x, sum(shifts), None)
    axes = as_tuple(axis)
    if len(shifts) == 1:
        shifts *= len(axes)
    if len(shifts) != len(axes):
        raise ValueError(f"roll has {len(shifts)} shifts for {len(axes)} axes")
    rolled = _native.reshape(x, x.shape)
    for places, along in zip(shifts, axes, strict=True):
        rolled = _native.roll(rolled, places, along)
    return rolled


def tril(x: Array, /, *, k: int = 0) -> Array:
    """Each matrix with zeros above its diagonal number `k`."""
    return _native.tril(x, k)


def triu(x: Array, /, *, k: int = 0) -> Array:
    """Each matrix with zeros below its diagonal number `k`."""
    return _native.triu(x, k)
