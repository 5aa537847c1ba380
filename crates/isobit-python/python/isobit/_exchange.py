"""Sharing memory with other libraries, through DLPack."""

from __future__ import annotations

import enum
from typing import TYPE_CHECKING, Any

import numpy
import numpy.typing

from . import _native
from ._casts import Where, finished
from ._dtypes import bfloat16
from ._native import Device, Elements

if TYPE_CHECKING:
    from ._array import Array

VERSION = (1, 0)
# The handle of CUDA's legacy default stream, and the request for no ordering.
DEFAULT_STREAM, NO_STREAM = 1, -1


class DeviceType(enum.IntEnum):
    """DLPack's codes for the kinds of device."""

    CPU = 1
    CUDA = 2
    CUDA_PINNED = 3
    CUDA_MANAGED = 13
    WEBGPU = 15


HOST_TYPES = (DeviceType.CPU, DeviceType.CUDA_PINNED)


def dlpack_device(device: Device) -> tuple[DeviceType, int]:
    """DLPack's name for a device."""
    backend, _, ordinal = str(device).partition(":")
    kinds = {"cpu": DeviceType.CPU, "cuda": DeviceType.CUDA, "wgpu": DeviceType.WEBGPU}
    return kinds[backend], int(ordinal or 0)


def _device_at(place: tuple[int, int]) -> Device | None:
    """The device that can read the memory of this place, if we have one."""
    kind, ordinal = place
    if kind in HOST_TYPES:
        return Device("cpu")
    if kind in (DeviceType.CUDA, DeviceType.CUDA_MANAGED):
        return Device(f"cuda:{ordinal}")
    return None


def moved(x: Array, device: Where, copy: bool | None, refusal: type[Exception]) -> Array:
    """`x` on `device`, or on its own if that is None, with the standard's meaning of `copy`."""
    target = x.device if device is None else Device(device)
    if target == x.device:
        return finished(_native.copy(x), x) if copy else x
    if copy is False:
        raise refusal(f"an array on {x.device} cannot be put on {target} with copy=False")
    return _native.to_device(x, target)


def from_dlpack(x: Any, /, *, device: Where = None, copy: bool | None = None) -> Array:
    """The array of another library, such as PyTorch, CuPy or NumPy, with no copy where it can.

    The memory stays the other library's, and `is_borrowed` is true. isobit never writes to it, but
    a write by its owner would show in this array and its views. Pass `copy=True` if one may come.
    On CUDA, our work waits for what the producer has queued on its current stream.
    """
    if isinstance(x, Elements):
        own: Any = x
        return moved(own.__copy__(), device, copy, BufferError)
    if not hasattr(x, "__dlpack__"):
        raise AttributeError(f"{type(x).__name__} has no __dlpack__: try isobit.asarray")

    place = x.__dlpack_device__()
    source = _device_at(place)
    if source is None:
        if device is None:
            raise BufferError(f"isobit cannot read the memory of {place}: name a device to copy to")
        source = Device("cpu")
        capsule = x.__dlpack__(max_version=VERSION, dl_device=(DeviceType.CPU, 0), copy=copy)
    else:
        capsule = _capsule(x, source.cuda_stream)
    stays = device is None or Device(device) == source
    array = _native.import_capsule(capsule, source, copy if stays else None)
    return array if stays else moved(array, device, copy, BufferError)


def _capsule(x: Any, stream: int | None) -> object:
    try:
        return x.__dlpack__(stream=stream, max_version=VERSION)
    except TypeError:
        # A producer from before DLPack 1.0 takes no version.
        return x.__dlpack__(stream=stream)


def export(
    x: Array,
    stream: int | None,
    max_version: tuple[int, int] | None,
    dl_device: tuple[int, int] | None,
    copy: bool | None,
) -> object:
    """The work of `Array.__dlpack__`."""
    if dl_device is not None and tuple(dl_device) != dlpack_device(x.device):
        target = _device_at(dl_device)
        if target is None or dlpack_device(target) != tuple(dl_device):
            raise BufferError(f"isobit cannot put an array on the device {dl_device}")
        x, copy = moved(x, target, copy, BufferError), True

    is_versioned = max_version is not None and max_version[0] >= VERSION[0]
    # An older consumer cannot be told to only read, so it shares memory only if it insists.
    if copy is None and not is_versioned:
        copy = True
    return _native.export(x, is_versioned, copy, _consumer(x.device, stream))


def _consumer(device: Device, stream: int | None) -> int | None:
    """The stream that must wait for the device's work, if any must."""
    if device.cuda_stream is None:
        if stream not in (None, NO_STREAM):
            raise ValueError(f"{device} has no streams, so `stream` must be None")
        return None
    if stream is not None and stream < NO_STREAM:
        raise ValueError(f"{stream} is no CUDA stream")
    return None if stream == NO_STREAM else stream or DEFAULT_STREAM


def to_numpy(x: Array, copy: bool | None) -> numpy.typing.NDArray[Any]:
    """A NumPy array of its own, or with `copy=False` one that reads the memory of `x`."""
    if x.dtype is bfloat16:
        raise TypeError("NumPy has no bfloat16: cast to float32 first")
    if x.device == Device("cpu"):
        try:
            return numpy.from_dlpack(x, copy=copy is not False)
        except BufferError as error:
            raise ValueError(*error.args) from None
    if copy is False:
        raise ValueError(f"NumPy cannot read an array on {x.device} with copy=False")
    return numpy.frombuffer(x._bytes(), x.dtype.name).reshape(x.shape)
