"""Random numbers that are the same on every device."""

from __future__ import annotations

from typing import TYPE_CHECKING

from . import _native
from ._casts import Where, as_type
from ._dtypes import float64, int64, uint32
from ._native import DType
from ._shapes import Shape

if TYPE_CHECKING:
    from ._array import Array


class Generator(_native.Stream):
    """A counter-based generator: `Generator(seed, stream=0, position=0)`.

    Those three numbers are its whole state. Each stream of a seed is independent, and a draw moves
    the position on. The numbers are those of the Rust library, and not NumPy's.

    >>> first, second = isobit.Generator(7), isobit.Generator(7, position=2)
    >>> first.bits(4).tolist()[2:] == second.bits(2).tolist()
    True
    """

    __slots__ = ()

    def bits(self, shape: Shape = (), *, dtype: DType = uint32, device: Where = None) -> Array:
        """Integers whose bits are all random."""
        return _native.random_bits(self, device, shape, dtype)

    def uniform(self, shape: Shape = (), *, dtype: DType = float64, device: Where = None) -> Array:
        """Floats that are uniform from 0 up to, and without, 1."""
        return _native.random_uniform(self, device, shape, dtype)

    def normal(self, shape: Shape = (), *, dtype: DType = float64, device: Where = None) -> Array:
        """Floats that are normal, with mean 0 and variance 1."""
        return _native.random_normal(self, device, shape, dtype)

    def integers(
        self, low: int, high: int, shape: Shape = (), *, dtype: DType = int64, device: Where = None
    ) -> Array:
        """Integers that are uniform from `low` up to, and without, `high`."""
        return _native.random_integers(self, device, shape, low, high, dtype)

    def permutation(self, n: int, /, *, device: Where = None) -> Array:
        """The integers below `n`, in random order."""
        return as_type(_native.random_permutation(self, device, n), int64)

    def __reduce__(self) -> tuple[type[Generator], tuple[int, int, int]]:
        return Generator, (self.seed, self.stream, self.position)

    def __repr__(self) -> str:
        return f"Generator({self.seed}, stream={self.stream}, position={self.position})"
