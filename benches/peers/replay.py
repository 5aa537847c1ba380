"""The operands and operations of `isobit bench --sweep`, in NumPy and in eager PyTorch.

An operation takes its two arrays, its axis and its count. benches/src/sweep/case.rs defines the data.
"""

from collections.abc import Callable
from typing import Any

import groups

Operation = Callable[[Any, Any, Any, int], Any]

TYPES = {
    "bool": "bool",
    "u8": "uint8",
    "i8": "int8",
    "i16": "int16",
    "f16": "float16",
    "i32": "int32",
    "i64": "int64",
    "f32": "float32",
    "f64": "float64",
    "complex32": "complex64",
    "complex128": "complex128",
}
RARE = 1024
# The operations that differ from another only in their types, or in nothing that a peer has.
IN_OTHER_TYPES = {
    "integer-power": "powi",
    "complex-pow": "pow",
    "multiply-wide": "multiply",
    "add-narrow": "add",
    "exp-f64": "exp",
    "cos-f64": "cos",
    "cast-narrow": "cast-f32",
    "sum-narrow": "sum",
    "max-narrow": "max",
    "sort-narrow": "sort",
    "cumsum-wide": "cumsum",
    "var-f64": "var",
    "softmax-f64": "softmax",
    "matmul-wide": "matmul",
    "matvec-wide": "matmul",
    "solve-wide": "solve",
    "cholesky-wide": "cholesky",
    "inv-batch": "inv",
    "add-at-floats": "add-at",
    "partial-sum": "sum",
}


class Peer:
    """What both libraries spell alike. `xp` is the library's module."""

    name: str
    xp: Any

    def normal(self, shape: list[int], dtype: Any) -> Any:
        raise NotImplementedError

    def integers(self, low: int, high: int, shape: list[int]) -> Any:
        raise NotImplementedError

    def cast(self, a: Any, dtype: Any) -> Any:
        raise NotImplementedError

    def reversed_axes(self, a: Any) -> Any:
        raise NotImplementedError

    def wait(self) -> None:
        """Waits until the work that has been asked for is done."""

    def own_operations(self) -> dict[str, Operation]:
        raise NotImplementedError

    def group_operations(self) -> dict[str, Operation]:
        raise NotImplementedError

    def floats(self, data: str, shape: list[int], dtype: Any) -> Any:
        if data == "few":
            return self.cast(self.integers(0, 8, shape), dtype) * 0.37
        if data == "ascending":
            return self.cast(self.xp.linspace(-4, 4, shape[0]), dtype)
        values = self.normal(shape, dtype)
        if data == "definite":
            return self.cast((values + values.T) / 4 + 2 * shape[0] * self.xp.eye(shape[0]), dtype)
        return values * self.xp.exp(5 * self.normal(shape, dtype)) if data == "wide" else values

    def whole_numbers(self, data: str, shape: list[int], kind: str) -> Any:
        if kind == "bool":
            draws = self.integers(0, 2 if data == "normal" else RARE, shape)
            return draws != 0 if data == "few" else draws == 0
        if data.startswith("offsets"):
            return self.xp.arange(shape[0]) * int(data.removeprefix("offsets")) // (shape[0] - 1)
        if data == "wide":
            return self.integers(-(2**63), 2**63 - 1, shape)
        if data == "normal":
            values = self.normal(shape, self.xp.float32)
            return self.cast(values * 32 + 128 if kind == "u8" else values * 1000, self.xp.int32)
        return self.integers(0, 8 if data == "few" else int(data.removeprefix("below")), shape)

    def values(self, operand: dict[str, Any], shape: list[int]) -> Any:
        kind, data, xp = operand["dtype"], operand["data"], self.xp
        dtype = getattr(xp, TYPES[kind])
        if kind.startswith("complex"):
            part = xp.float32 if kind == "complex32" else xp.float64
            return self.floats(data, shape, part) + 1j * self.floats(data, shape, part)
        if kind == "f16":
            return self.cast(self.floats(data, shape, xp.float32), dtype)
        if kind in ("f32", "f64"):
            values = self.floats(data, shape, dtype)
            return abs(values) if operand["positive"] else values
        return self.cast(self.whole_numbers(data, shape, kind), dtype)

    def array(self, operand: dict[str, Any]) -> Any:
        """The operand, in its view."""
        shape, view, xp = operand["shape"], operand["view"], self.xp
        if view == "transposed":
            return self.reversed_axes(self.values(operand, shape[::-1]))
        if view == "broadcast":
            return xp.broadcast_to(self.values(operand, shape[1:]), shape)
        values = self.values(operand, shape)
        if view == "stepped":
            return xp.stack([values, values], -1)[..., 0]
        if view == "offset":
            flat = values.reshape(-1)
            return xp.concatenate([flat[:1], flat])[1:].reshape(shape)
        return values

    def operations(self) -> dict[str, Operation]:
        xp = self.xp

        def unary(function: Any) -> Operation:
            return lambda a, b, axis, count: function(a)

        def binary(function: Any) -> Operation:
            return lambda a, b, axis, count: function(a, b)

        def along(function: Any) -> Operation:
            return lambda a, b, axis, count: function(a) if axis is None else function(a, axis)

        def cast_to(dtype: Any) -> Operation:
            return lambda a, b, axis, count: self.cast(a, dtype)

        unaries = ["abs", "floor", "sqrt", "sin", "cos", "exp", "log", "tanh"]
        binaries = ["add", "multiply", "divide", "less", "maximum", "pow", "atan2", "hypot", "dot"]
        unaries += ["tan", "asin", "acos", "atan", "sinh", "cosh", "asinh", "acosh", "atanh"]
        unaries += ["exp2", "expm1", "log2", "log10", "log1p", "signbit", "tril"]
        binaries += ["copysign", "nextafter", "logaddexp", "isin"]
        reductions = [
            "sum",
            "argmin",
            "argmax",
            "any",
            "all",
            "prod",
            "cumprod",
            "nansum",
            "nanmean",
        ]
        of_complex = ["exp", "log", "sqrt", "tanh", "asin"]
        products = ["matmul", "matmul-floats", "matmul-batch", "matvec", "matmul-exact"]
        named = {
            **{name: unary(getattr(xp, name)) for name in unaries},
            **{name: binary(getattr(xp, name)) for name in binaries},
            **{name: along(getattr(xp, name)) for name in reductions},
            **{name: binary(xp.matmul) for name in products},
            "subtract-row": binary(xp.subtract),
            "remainder": binary(xp.fmod),
            "xor": binary(xp.bitwise_xor),
            "add-assign": lambda a, b, axis, count: xp.add(a, b, out=a),
            "polynomial": lambda a, b, axis, count: (a * b + a) * b - 1,
            "equal": lambda a, b, axis, count: a == b,
            "clamp": lambda a, b, axis, count: a.clip(-1, 1),
            "is-nan": unary(xp.isnan),
            "select": lambda a, b, axis, count: xp.where(a < b, b, a),
            "cast-f32": cast_to(xp.float32),
            "cast-f64": cast_to(xp.float64),
            "cast-i32": cast_to(xp.int32),
            "powi": lambda a, b, axis, count: a ** (count + 1),
            "concatenate": lambda a, b, axis, count: xp.concatenate([a, b], axis),
            "stack": lambda a, b, axis, count: xp.stack([a] * (count + 1), axis),
            "sum-floats": along(xp.sum),
            "max": along(xp.amax),
            "count-nonzero": along(xp.count_nonzero),
            "searchsorted": lambda a, b, axis, count: xp.searchsorted(b, a),
            "bincount": unary(xp.bincount),
            "extract": lambda a, b, axis, count: a[b],
            "solve": binary(xp.linalg.solve),
            "inv": unary(xp.linalg.inv),
            "det": unary(xp.linalg.det),
            "slogdet": unary(xp.linalg.slogdet),
            "qr": unary(xp.linalg.qr),
            "lstsq": binary(xp.linalg.lstsq),
            # Neither library has a fast product of bytes at every shape, so users take `f64`s.
            "matmul-widening": lambda a, b, axis, count: self.cast(
                self.cast(a, xp.float64) @ self.cast(b, xp.float64), xp.int32
            ),
            "cholesky": unary(xp.linalg.cholesky),
            **{f"complex-{name}": unary(getattr(xp, name)) for name in of_complex},
            "floor-divide": lambda a, b, axis, count: a // b,
            "floor-remainder": binary(xp.remainder),
            "roll": lambda a, b, axis, count: xp.roll(a, count, axis),
            "tile": lambda a, b, axis, count: xp.tile(a, (count + 1,)),
            "diff": lambda a, b, axis, count: xp.diff(a, 1, axis),
            "tensordot": lambda a, b, axis, count: xp.tensordot(a, b, 1),
            "fft": lambda a, b, axis, count: xp.fft.fft(a, None, axis),
            "ifft": unary(xp.fft.ifft),
            "rfft": lambda a, b, axis, count: xp.fft.rfft(a, None, axis),
            "irfft": lambda a, b, axis, count: xp.fft.irfft(a, 2 * a.shape[-1]),
            "fft2": unary(xp.fft.fft2),
            "fftshift": along(xp.fft.fftshift),
            "fftfreq": lambda a, b, axis, count: xp.fft.fftfreq(len(a), device=a.device),
            **self.own_operations(),
            **self.group_operations(),
        }
        return named | {name: named[same] for name, same in IN_OTHER_TYPES.items()}


class NumPy(Peer):
    """NumPy with its stable sorts, and SciPy for what it lacks."""

    def __init__(self) -> None:
        import numpy

        self.name, self.xp = f"NumPy {numpy.__version__}", numpy
        self.random = numpy.random.default_rng(1)
        numpy.seterr(all="ignore")

    def normal(self, shape: list[int], dtype: Any) -> Any:
        return self.random.standard_normal(shape, dtype)

    def integers(self, low: int, high: int, shape: list[int]) -> Any:
        return self.random.integers(low, high, shape, "int64" if low < 0 else "int32")

    def cast(self, a: Any, dtype: Any) -> Any:
        return a.astype(dtype)

    def reversed_axes(self, a: Any) -> Any:
        return a.T

    def group_operations(self) -> dict[str, Operation]:
        return groups.in_numpy(self.xp)

    def own_operations(self) -> dict[str, Operation]:
        from scipy import linalg, special

        np, random = self.xp, self.random

        def layer_norm(a: Any, b: Any, axis: int, count: int) -> Any:
            deviation = a - a.mean(axis, keepdims=True)
            variance = (deviation * deviation).mean(axis, keepdims=True)
            return deviation / np.sqrt(variance + 1e-5) * b + b

        def rms_norm(a: Any, b: Any, axis: int, count: int) -> Any:
            return a / np.sqrt((a * a).mean(axis, keepdims=True) + 1e-5) * b

        def sort_by_key(a: Any, b: Any, axis: None, count: int) -> Any:
            order = a.argsort(stable=True)
            return a[order], b[order]

        def top_k(a: Any, b: Any, axis: int, count: int) -> Any:
            places = a.argpartition(-count, axis).take(np.arange(-count, 0), axis)
            values = np.take_along_axis(a, places, axis)
            order = values.argsort(axis, stable=True)
            return np.take_along_axis(values, order, axis), np.take_along_axis(places, order, axis)

        def put(a: Any, b: Any, axis: int, count: int) -> None:
            a.swapaxes(0, axis)[b] = 1

        def random_bits(a: Any, b: Any, axis: None, count: int) -> Any:
            limits = np.iinfo(a.dtype)
            return random.integers(limits.min, limits.max, a.shape, a.dtype, endpoint=True)

        return {
            "random-bits": random_bits,
            "uniform": lambda a, b, axis, count: random.random(a.shape, a.dtype),
            "normal": lambda a, b, axis, count: random.standard_normal(a.shape, a.dtype),
            "integers": lambda a, b, axis, count: random.integers(0, count + 1, a.shape, a.dtype),
            "permutation": lambda a, b, axis, count: random.permutation(a.size),
            "copy": lambda a, b, axis, count: a.copy(),
            "transpose": lambda a, b, axis, count: a.swapaxes(-1, -2).copy(),
            "mean": lambda a, b, axis, count: a.mean(axis),
            "norm": lambda a, b, axis, count: np.linalg.norm(a, axis=axis),
            "var": lambda a, b, axis, count: a.var(axis),
            "std": lambda a, b, axis, count: a.std(axis, ddof=1),
            "softmax": lambda a, b, axis, count: special.softmax(a, axis),
            "log-softmax": lambda a, b, axis, count: special.log_softmax(a, axis),
            "logsumexp": lambda a, b, axis, count: special.logsumexp(a, axis),
            "layer-norm": layer_norm,
            "rms-norm": rms_norm,
            "cumsum": lambda a, b, axis, count: a.cumsum(axis, a.dtype),
            "cumsum-floats": lambda a, b, axis, count: a.cumsum(axis),
            "cummax": lambda a, b, axis, count: np.maximum.accumulate(a, axis),
            "sort": lambda a, b, axis, count: np.sort(a, axis, stable=True),
            "sort-vector": lambda a, b, axis, count: np.sort(a, stable=True),
            "argsort": lambda a, b, axis, count: a.argsort(axis, stable=True),
            "sort-by-key": sort_by_key,
            "top-k": top_k,
            "unique": lambda a, b, axis, count: np.unique(a, return_counts=True),
            "histogram": lambda a, b, axis, count: np.histogram(a, b),
            "nonzero": lambda a, b, axis, count: np.flatnonzero(a),
            "find": lambda a, b, axis, count: np.flatnonzero(a == ord("A")),
            "take": lambda a, b, axis, count: a.take(b, axis),
            "take-along-axis": lambda a, b, axis, count: np.take_along_axis(a, b, axis),
            "put": put,
            "erf": lambda a, b, axis, count: special.erf(a),
            "erfc": lambda a, b, axis, count: special.erfc(a),
            "sigmoid": lambda a, b, axis, count: special.expit(a),
            "gelu": lambda a, b, axis, count: a * special.ndtr(a),
            "cbrt": lambda a, b, axis, count: np.cbrt(a),
            "cast-bf16": lambda a, b, axis, count: a.astype(np.float16),
            "vecdot": lambda a, b, axis, count: np.vecdot(a, b, axis=axis),
            "nanmin": lambda a, b, axis, count: np.nanmin(a, axis),
            "nanmax": lambda a, b, axis, count: np.nanmax(a, axis),
            "flip": lambda a, b, axis, count: np.flip(a, axis).copy(),
            "repeat": lambda a, b, axis, count: a.repeat(count + 1, axis),
            "linspace": lambda a, b, axis, count: np.linspace(0, 1, a.size, dtype=a.dtype),
            "unique-all": lambda a, b, axis, count: np.unique_all(a),
            "nonzero-by-axis": lambda a, b, axis, count: a.nonzero(),
            "solve-triangular": lambda a, b, axis, count: linalg.solve_triangular(
                a, b, lower=True, check_finite=False
            ),
        }


class PyTorch(Peer):
    """Eager PyTorch with TF32 off, on the first CUDA device."""

    def __init__(self) -> None:
        import torch

        self.name, self.xp = f"PyTorch {torch.__version__}", torch
        torch.backends.cuda.matmul.allow_tf32 = False

    def normal(self, shape: list[int], dtype: Any) -> Any:
        return self.xp.randn(shape, dtype=dtype)

    def integers(self, low: int, high: int, shape: list[int]) -> Any:
        return self.xp.randint(low, high, shape)

    def cast(self, a: Any, dtype: Any) -> Any:
        return a.to(dtype)

    def reversed_axes(self, a: Any) -> Any:
        return a.permute(list(reversed(range(a.ndim))))

    def array(self, operand: dict[str, Any]) -> Any:
        # A default device routes every call through Python, which would slow the timed ones.
        self.xp.set_default_device("cuda")
        array = super().array(operand)
        self.xp.set_default_device(None)
        return array

    def wait(self) -> None:
        self.xp.cuda.synchronize()

    def group_operations(self) -> dict[str, Operation]:
        return groups.in_pytorch(self.xp)

    def own_operations(self) -> dict[str, Operation]:
        torch = self.xp
        functional = torch.nn.functional

        def copy(a: Any) -> Any:
            return a.clone(memory_format=torch.contiguous_format)

        def mean(a: Any, b: Any, axis: int | None, count: int) -> Any:
            is_integer = not (a.is_floating_point() or a.is_complex())
            return a.mean(axis, dtype=torch.float64 if is_integer else None)

        def cumsum(a: Any, b: Any, axis: int | None, count: int) -> Any:
            return (a.flatten() if axis is None else a).cumsum(axis or 0, dtype=a.dtype)

        def sort_by_key(a: Any, b: Any, axis: None, count: int) -> Any:
            keys, order = a.sort(stable=True)
            return keys, b[order]

        return {
            "random-bits": lambda a, b, axis, count: a.new_empty(a.shape).random_(),
            "uniform": lambda a, b, axis, count: a.new_empty(a.shape).uniform_(),
            "normal": lambda a, b, axis, count: a.new_empty(a.shape).normal_(),
            "integers": lambda a, b, axis, count: a.new_empty(a.shape).random_(count + 1),
            "permutation": lambda a, b, axis, count: torch.randperm(len(a), device=a.device),
            "copy": lambda a, b, axis, count: copy(a),
            "transpose": lambda a, b, axis, count: copy(a.mT),
            "mean": mean,
            "norm": lambda a, b, axis, count: torch.linalg.vector_norm(a, dim=axis),
            "var": lambda a, b, axis, count: a.var(axis, correction=0),
            "std": lambda a, b, axis, count: a.std(axis, correction=1),
            "softmax": lambda a, b, axis, count: a.softmax(axis),
            "log-softmax": lambda a, b, axis, count: a.log_softmax(axis),
            "logsumexp": lambda a, b, axis, count: a.logsumexp(axis),
            "layer-norm": lambda a, b, axis, count: functional.layer_norm(a, b.shape, b, b, 1e-5),
            "rms-norm": lambda a, b, axis, count: functional.rms_norm(a, b.shape, b, 1e-5),
            "cumsum": cumsum,
            "cumsum-floats": cumsum,
            "cummax": lambda a, b, axis, count: a.cummax(axis),
            "sort": lambda a, b, axis, count: a.sort(dim=axis, stable=True),
            "sort-vector": lambda a, b, axis, count: a.sort(stable=True),
            "argsort": lambda a, b, axis, count: a.argsort(dim=axis, stable=True),
            "sort-by-key": sort_by_key,
            "top-k": lambda a, b, axis, count: a.topk(count, axis),
            "unique": lambda a, b, axis, count: a.unique(return_counts=True),
            "histogram": lambda a, b, axis, count: a.histc(count, -4, 4),
            "nonzero": lambda a, b, axis, count: a.flatten().nonzero(),
            "find": lambda a, b, axis, count: (a == ord("A")).nonzero(),
            "take": lambda a, b, axis, count: a.index_select(axis, b),
            "take-along-axis": lambda a, b, axis, count: a.gather(axis, b),
            "put": lambda a, b, axis, count: a.index_fill_(axis, b, 1),
            "erf": lambda a, b, axis, count: a.erf(),
            "erfc": lambda a, b, axis, count: a.erfc(),
            "sigmoid": lambda a, b, axis, count: a.sigmoid(),
            "gelu": lambda a, b, axis, count: functional.gelu(a),
            # PyTorch has no cube root, no `nanmin` and no `nanmax`. These are their nearest kin.
            "cbrt": lambda a, b, axis, count: a.pow(1 / 3),
            "nanmin": lambda a, b, axis, count: a.amin(axis),
            "nanmax": lambda a, b, axis, count: a.amax(axis),
            "cast-bf16": lambda a, b, axis, count: a.bfloat16(),
            "vecdot": lambda a, b, axis, count: torch.linalg.vecdot(a, b, dim=axis),
            "flip": lambda a, b, axis, count: a.flip(axis),
            "repeat": lambda a, b, axis, count: a.repeat_interleave(count + 1, axis),
            "linspace": lambda a, b, axis, count: torch.linspace(
                0, 1, len(a), dtype=a.dtype, device=a.device
            ),
            "unique-all": lambda a, b, axis, count: a.unique(
                return_inverse=True, return_counts=True
            ),
            "nonzero-by-axis": lambda a, b, axis, count: a.nonzero(as_tuple=True),
            "solve-triangular": lambda a, b, axis, count: torch.linalg.solve_triangular(
                a, b, upper=False
            ),
        }
