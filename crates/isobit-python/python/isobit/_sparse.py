"""Sparse matrices."""

from __future__ import annotations

from typing import TYPE_CHECKING

from . import _native
from ._casts import as_type
from ._dtypes import int64, result_type
from ._native import Device, DType, Sparse

if TYPE_CHECKING:
    from ._array import Array


class Csr:
    """A sparse matrix in compressed rows. Make one with `from_triplets` or `from_parts`.

    >>> rows, columns = isobit.asarray([0, 1, 1]), isobit.asarray([1, 0, 1])
    >>> matrix = isobit.Csr.from_triplets((2, 2), rows, columns, isobit.asarray([1.0, 2.0, 3.0]))
    >>> (matrix @ isobit.ones(2)).tolist()
    [1.0, 5.0]
    """

    def __init__(self, matrix: Sparse, /) -> None:
        if not isinstance(matrix, Sparse):
            raise TypeError("make a sparse matrix with Csr.from_triplets or Csr.from_parts")
        self._matrix = matrix

    @staticmethod
    def from_triplets(shape: tuple[int, int], rows: Array, columns: Array, values: Array) -> Csr:
        """The matrix with these entries, in any order. Those at one place are summed exactly."""
        return Csr(_native.sparse_from_triplets(shape, rows, columns, values))

    @staticmethod
    def from_parts(shape: tuple[int, int], offsets: Array, columns: Array, values: Array) -> Csr:
        """The matrix with these arrays: SciPy's `indptr`, `indices` and `data`."""
        return Csr(_native.sparse_from_parts(shape, offsets, columns, values))

    def to_parts(self) -> tuple[Array, Array, Array]:
        """The offsets of its rows, and the column and value of each entry."""
        offsets, columns, values = _native.sparse_parts(self._matrix)
        return as_type(offsets, int64), as_type(columns, int64), values

    def to_dense(self) -> Array:
        """The matrix with its zeros."""
        return _native.sparse_to_dense(self._matrix)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns."""
        return self._matrix.shape

    @property
    def dtype(self) -> DType:
        """The type of the values."""
        return self._matrix.dtype

    @property
    def device(self) -> Device:
        """The device that holds it."""
        return self._matrix.device

    @property
    def T(self) -> Csr:
        """The transpose. It is built each time, so keep it for several products."""
        return Csr(_native.sparse_transpose(self._matrix))

    def __matmul__(self, dense: Array, /) -> Array:
        """The product with a vector or a matrix, where each sum is exact and rounded once."""
        dtype = result_type(self.dtype, dense)
        matrix = self._matrix if dtype is self.dtype else _native.sparse_cast(self._matrix, dtype)
        return _native.sparse_matmul(matrix, as_type(dense, dtype))

    def __repr__(self) -> str:
        return f"Csr(shape={self.shape}, dtype={self.dtype.name}, device='{self.device}')"
