"""What the namespace has, for code that serves several libraries."""

import functools

from . import _native
from ._casts import Where
from ._dtypes import bfloat16, complex128, float16, float64, int64, isdtype
from ._native import Device, DType

API_VERSION = "2025.12"
API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", API_VERSION)


@functools.cache
def devices() -> tuple[Device, ...]:
    """Every device that opens, the CPU last."""
    return tuple(_native.all_devices())


class NamespaceInfo:
    """The inspection functions of the array API standard."""

    def capabilities(self) -> dict[str, bool | int]:
        """The optional features that isobit has, and its limit on axes."""
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": _native.MAX_RANK,
        }

    def default_device(self) -> Device:
        """The device of a new array that is given none."""
        return Device()

    def devices(self) -> tuple[Device, ...]:
        """Every device that opens, the CPU last."""
        return devices()

    def default_dtypes(self, *, device: Where = None) -> dict[str, DType]:
        """The types of new arrays that are given none. They are the same on every device."""
        return {
            "real floating": float64,
            "complex floating": complex128,
            "integral": int64,
            "indexing": int64,
        }

    def dtypes(
        self, *, device: Where = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        """The standard's types by name, or those of one kind. Every device has them all."""
        standard = [dtype for dtype in _native.DTYPES if dtype not in (float16, bfloat16)]
        return {dtype.name: dtype for dtype in standard if kind is None or isdtype(dtype, kind)}


def __array_namespace_info__() -> NamespaceInfo:
    """The inspection functions of the array API standard."""
    return NamespaceInfo()
