"""Fourier transforms of any length, with the same bits on every device and in any batch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, TypeAlias

from numpy.lib.array_utils import normalize_axis_tuple

from . import _native
from ._arithmetic import conj
from ._casts import Where, as_type
from ._dtypes import complex64, float64, floating, result_type, type_of
from ._native import DType
from ._shapes import Axes, Shape

if TYPE_CHECKING:
    from ._array import Array

__all__ = [
    "fft",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "ifft",
    "ifftn",
    "ifftshift",
    "ihfft",
    "irfft",
    "irfftn",
    "rfft",
    "rfftfreq",
    "rfftn",
]

# Which transform is divided by the length: the inverse one, both by its root, or the forward one.
Norm: TypeAlias = Literal["backward", "ortho", "forward"]
_OPPOSITE: dict[Norm, Norm] = {"backward": "forward", "forward": "backward"}


def _floats(x: Array) -> Array:
    return as_type(x, floating(type_of(x)))


def _complex(x: Array) -> Array:
    return as_type(x, result_type(floating(type_of(x)), complex64))


def _plan(
    x: Array, s: Sequence[int] | None, axes: Sequence[int] | None
) -> tuple[Axes, Shape | None]:
    """The axes of a transform, and their lengths if any are given. A length of -1 is the axis's own."""
    if s is None:
        return (None if axes is None else tuple(axes)), None
    places = normalize_axis_tuple(tuple(range(-len(s), 0) if axes is None else axes), x.ndim)
    if len(places) != len(s):
        raise ValueError(f"there are {len(s)} lengths for {len(places)} axes")
    return places, [x.shape[at] if n == -1 else n for at, n in zip(places, s, strict=True)]


def fft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The discrete Fourier transform along an axis, which is first cut or padded to length `n`."""
    return _native.fft(_floats(x), axis, n, norm)


def ifft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The inverse of `fft`."""
    return _native.ifft(_floats(x), axis, n, norm)


def rfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The first `n // 2 + 1` terms of the `fft` of real numbers."""
    return _native.rfft(_floats(x), axis, n, norm)


def irfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The inverse of `rfft`, which gives `n` numbers: by default, an even count."""
    return _native.irfft(_complex(x), axis, n, norm)


def hfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The `fft` of a signal with Hermitian symmetry, given its first half."""
    return irfft(conj(x), n=n, axis=axis, norm=_OPPOSITE.get(norm, norm))


def ihfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The inverse of `hfft`."""
    return conj(rfft(x, n=n, axis=axis, norm=_OPPOSITE.get(norm, norm)))


def fftn(
    x: Array,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm = "backward",
) -> Array:
    """`fft` along several axes, by default all."""
    return _native.fft(_floats(x), *_plan(x, s, axes), norm)


def ifftn(
    x: Array,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm = "backward",
) -> Array:
    """The inverse of `fftn`."""
    return _native.ifft(_floats(x), *_plan(x, s, axes), norm)


def rfftn(
    x: Array,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm = "backward",
) -> Array:
    """`rfft` along the last of several axes, and then `fft` along the others."""
    return _native.rfft(_floats(x), *_plan(x, s, axes), norm)


def irfftn(
    x: Array,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm = "backward",
) -> Array:
    """The inverse of `rfftn`."""
    return _native.irfft(_complex(x), *_plan(x, s, axes), norm)


def fftfreq(
    n: int, /, *, d: float = 1.0, dtype: DType | None = None, device: Where = None
) -> Array:
    """The frequency of each term of the `fft` of `n` samples that are `d` apart."""
    return _native.fftfreq(device, n, d, dtype or float64)


def rfftfreq(
    n: int, /, *, d: float = 1.0, dtype: DType | None = None, device: Where = None
) -> Array:
    """The frequency of each term of the `rfft` of `n` samples that are `d` apart."""
    return _native.rfftfreq(device, n, d, dtype or float64)


def fftshift(x: Array, /, *, axes: Axes = None) -> Array:
    """The terms rolled so that the frequency 0 is in the middle."""
    return _native.fftshift(x, axes)


def ifftshift(x: Array, /, *, axes: Axes = None) -> Array:
    """The inverse of `fftshift`."""
    return _native.ifftshift(x, axes)


def __dir__() -> list[str]:
    return __all__
