"""Times PyTorch and CuPy on the standard cases. Prints the case, the peer and the seconds.

python3 frameworks.py [CASE or FAMILY ...]
"""

import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from encoder import Encoder
from torch.nn import functional

Call = Callable[[], Any]


def report(case: str, peer: str, call: Call) -> None:
    """Prints the median of 15 batches of 10 calls, or of three calls if one takes over 50 ms."""

    def batch(calls: int) -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(calls):
            call()
        torch.cuda.synchronize()
        return (time.perf_counter() - start) / calls

    batch(1)
    batches, calls = (3, 1) if batch(1) > 0.05 else (15, 10)
    warm_until = time.perf_counter() + 0.1
    while time.perf_counter() < warm_until:
        batch(calls)
    times = [batch(calls) for _ in range(batches)]
    print(case, peer, statistics.median(times), flush=True)


def uniform(*shape: int) -> Any:
    return torch.rand(*shape, device="cuda") * 2 - 1


def normal(*shape: int) -> Any:
    return torch.randn(*shape, device="cuda")


def normal_doubles(*shape: int) -> Any:
    return torch.randn(*shape, device="cuda", dtype=torch.float64)


def indices(count: int, limit: int) -> Any:
    return torch.randint(limit, (count,), device="cuda")


def square() -> Any:
    return uniform(8192, 8192)


def rows() -> Any:
    return normal(65536, 768)


def definite(n: int) -> Any:
    a = uniform(n, n)
    return a + a.T + 2 * n * torch.eye(n, device="cuda")


def random_bits(*shape: int) -> Any:
    return torch.randint(-(2**63), 2**63 - 1, shape, device="cuda")


def complex_normal(*shape: int) -> Any:
    return torch.complex(normal(*shape), normal(*shape))


def in_cupy(a: Any) -> Any:
    import cupy

    return cupy.from_dlpack(a)


def fused(a: Any, b: Any) -> Any:
    return a * b.cos() + b * a.sin()


def transposed(a: Any) -> Any:
    return a.T.contiguous()


def laplacian(grid: Any) -> Any:
    padded = functional.pad(grid, (1, 1, 1, 1))
    vertical = padded[:-2, 1:-1] + padded[2:, 1:-1]
    horizontal = padded[1:-1, :-2] + padded[1:-1, 2:]
    return vertical + horizontal - grid * 4


def iterated(x: Any) -> Any:
    for _ in range(100):
        x = x * x - 1.7
    return x


def add_at(places: int, *shape: int) -> Call:
    target = torch.zeros(places, *shape[1:], device="cuda")
    return on(target.index_add_, 0, indices(shape[0], places).int(), normal(*shape))


def stencil_product(rows: int, dtype: Any) -> Call:
    """A matrix that couples each point of a periodic grid to its 27 nearest, times a vector."""
    side, near = 2 ** ((rows.bit_length() - 1) // 3), [-1, 0, 1]
    steps = [x + side * (y + side * z) for z in near for y in near for x in near]
    points = torch.arange(rows, device="cuda")
    columns = ((points[:, None] + torch.tensor(steps, device="cuda")) % rows).sort().values
    offsets = 27 * torch.arange(rows + 1, device="cuda")
    values = normal(27 * rows).to(dtype)
    matrix = torch.sparse_csr_tensor(offsets.int(), columns.flatten().int(), values, (rows, rows))
    return on(torch.mv, matrix, normal(rows).to(dtype))


def on(function: Callable[..., Any], *arguments: Any) -> Call:
    return partial(function, *arguments)


# For each peer and case, a function that makes the data and gives the call to time.
PYTORCH: dict[str, Callable[[], Call]] = {
    "sort-rows512/2^26": lambda: on(lambda a: a.argsort(dim=1, stable=True), uniform(2**17, 512)),
    "top100/2^26": lambda: on(torch.topk, uniform(2**26), 100),
    "add/8192": lambda: on(torch.add, square(), square()),
    "sin/8192": lambda: on(torch.sin, square()),
    "fused/8192": lambda: on(fused, square(), square()),
    "transpose/8192": lambda: on(transposed, square()),
    "sum-axis0/8192": lambda: on(torch.sum, square(), 0),
    "sum-axis1/8192": lambda: on(torch.sum, square(), 1),
    "sum-rows16/2^26": lambda: on(torch.sum, uniform(2**22, 16), 1),
    "solve/4096": lambda: on(torch.linalg.solve, uniform(4096, 4096), uniform(4096)),
    "cholesky/4096": lambda: on(torch.linalg.cholesky, definite(4096)),
    "round-trip/1024": lambda: on(lambda a: a.sum().item(), uniform(1024)),
    "upload/2^26": lambda: on(lambda a: a.cuda(), uniform(2**26).cpu()),
    "softmax/16384x4096": lambda: on(torch.softmax, normal(16384, 4096), 1),
    "softmax/2^19x128": lambda: on(torch.softmax, normal(2**19, 128), 1),
    "layer-norm/65536x768": lambda: on(
        functional.layer_norm, rows(), (768,), normal(768), normal(768), 1e-5
    ),
    "var-axis1/65536x768": lambda: on(lambda a: a.var(dim=1, correction=0), rows()),
    "norm-axis1/65536x768": lambda: on(lambda a: torch.linalg.vector_norm(a, dim=1), rows()),
    "take-rows/50257x768": lambda: on(
        torch.index_select, normal(50257, 768), 0, indices(16384, 50257)
    ),
    "put1024/2^26": lambda: on(normal(2**26).index_put_, (indices(1024, 2**26),), normal(1024)),
    "encoder/1x32": lambda: Encoder(1, 32),
    "encoder/32x128": lambda: Encoder(32, 128),
    "encoder/256x128": lambda: Encoder(256, 128),
    "argsort/16384x4096": lambda: on(lambda a: a.argsort(dim=1, stable=True), normal(16384, 4096)),
    "concatenate/4x4096x4096": lambda: on(torch.cat, [normal(4096, 4096) for _ in range(4)], 1),
    "stack/256x4096": lambda: on(torch.stack, [normal(4096) for _ in range(256)]),
    "add-transposed/8192": lambda: on(torch.add, normal(8192, 8192), normal(8192, 8192).T),
    "square/2^26": lambda: on(torch.pow, normal(2**26), 2),
    "tanh/2^26": lambda: on(torch.tanh, normal(2**26)),
    "pow/2^26": lambda: on(torch.pow, normal(2**26).abs(), normal(2**26)),
    "atan2/2^26": lambda: on(torch.atan2, normal(2**26), normal(2**26)),
    "hypot/2^26": lambda: on(torch.hypot, normal(2**26), normal(2**26)),
    "sum-f64/2^26": lambda: on(torch.sum, random_bits(2**26).double()),
    "sum-axis1-f64/2^20x64": lambda: on(torch.sum, random_bits(2**20, 64).double(), 1),
    "sum-complex/2^26": lambda: on(torch.sum, complex_normal(2**26)),
    "sum-axis1/2^24x3": lambda: on(torch.sum, normal(2**24, 3), 1),
    "sum-axis0/8x2^23": lambda: on(torch.sum, normal(8, 2**23), 0),
    "sum-transposed/8192": lambda: on(torch.sum, normal(8192, 8192).T),
    "mean-axis1/65536x768": lambda: on(torch.mean, rows(), 1),
    "dot/2^26": lambda: on(torch.dot, normal(2**26), normal(2**26)),
    "norm/2^26": lambda: on(torch.linalg.vector_norm, normal(2**26)),
    "var/2^26": lambda: on(lambda a: a.var(correction=0), normal(2**26)),
    "cumsum-i64/2^26": lambda: on(torch.cumsum, random_bits(2**26), 0),
    "cumsum-lognormal/2^26": lambda: on(torch.cumsum, (5 * normal(2**26)).exp(), 0),
    "cumsum-probabilities/256x128256": lambda: on(
        torch.cumsum, (4 * normal(256, 128256)).softmax(1), 1
    ),
    "matmul/16x4096x4096": lambda: on(torch.matmul, normal(16, 4096), normal(4096, 4096).T),
    "matmul-complex/2048": lambda: on(
        torch.matmul, complex_normal(2048, 2048), complex_normal(2048, 2048)
    ),
    "bmm/2^18x4x4x4": lambda: on(torch.bmm, normal(2**18, 4, 4), normal(2**18, 4, 4)),
    "solve/12288": lambda: on(torch.linalg.solve, uniform(12288, 12288), uniform(12288)),
    "cholesky/12288": lambda: on(torch.linalg.cholesky, definite(12288)),
    "triangular/4096x4096": lambda: on(
        partial(torch.linalg.solve_triangular, upper=False), definite(4096), normal(4096, 4096)
    ),
    "add-f64/2^26": lambda: on(torch.add, normal_doubles(2**26), normal_doubles(2**26)),
    "divide-f64/2^26": lambda: on(torch.div, normal_doubles(2**26), normal_doubles(2**26)),
    "exp-f64/2^26": lambda: on(torch.exp, normal_doubles(2**26)),
    "log-f64/2^26": lambda: on(torch.log, normal_doubles(2**26).abs()),
    "sin-f64/2^26": lambda: on(torch.sin, normal_doubles(2**26)),
    "dot-f64/2^26": lambda: on(torch.dot, normal_doubles(2**26), normal_doubles(2**26)),
    "cumsum-f64/2^26": lambda: on(torch.cumsum, normal_doubles(2**26), 0),
    "erf/2^26": lambda: on(torch.erf, normal(2**26)),
    "sum-bf16/2^28": lambda: on(torch.sum, normal(2**28).bfloat16()),
    "solve-f64/4096": lambda: on(
        torch.linalg.solve, normal_doubles(4096, 4096), normal_doubles(4096)
    ),
    "cholesky-f64/4096": lambda: on(torch.linalg.cholesky, definite(4096).double()),
    "solve-batch/65536x16": lambda: on(
        torch.linalg.solve, normal(65536, 16, 16), normal(65536, 16, 1)
    ),
    "qr/16384x1024": lambda: on(torch.linalg.qr, normal(16384, 1024)),
    "add-at16/2^26": lambda: add_at(16, 2**26),
    "add-at1024/2^26": lambda: add_at(1024, 2**26),
    "add-at1048576/2^26": lambda: add_at(2**20, 2**26),
    "add-at-rows/2^20x64": lambda: add_at(50_000, 2**20, 64),
    "spmv/2^22x27": lambda: stencil_product(2**22, torch.float32),
    "spmv-f64/2^22x27": lambda: stencil_product(2**22, torch.float64),
    "median/2^26": lambda: on(torch.median, normal(2**26)),
    "uniform/2^28": lambda: lambda: torch.rand(2**28, device="cuda"),
    "normal/2^28": lambda: lambda: normal(2**28),
    "fft/65536x1024": lambda: on(torch.fft.fft, complex_normal(65536, 1024)),
    "fft/2^24": lambda: on(torch.fft.fft, complex_normal(2**24)),
    "fft2/4096": lambda: on(torch.fft.fft2, complex_normal(4096, 4096)),
    "fft/2^22x16": lambda: on(torch.fft.fft, complex_normal(2**22, 16)),
    "fft/16384x4096": lambda: on(torch.fft.fft, complex_normal(16384, 4096)),
    "fft/65536x1000": lambda: on(torch.fft.fft, complex_normal(65536, 1000)),
    "fft/65536x1020": lambda: on(torch.fft.fft, complex_normal(65536, 1020)),
    "fft/65536x1009": lambda: on(torch.fft.fft, complex_normal(65536, 1009)),
    "fft/1000003": lambda: on(torch.fft.fft, complex_normal(1000003)),
    "fft-axis0/1024x65536": lambda: on(torch.fft.fft, complex_normal(1024, 65536), None, 0),
    "fft-f64/32768x1024": lambda: on(torch.fft.fft, complex_normal(32768, 1024).cdouble()),
    "rfft/65536x1024": lambda: on(torch.fft.rfft, normal(65536, 1024)),
    "irfft/65536x1024": lambda: on(torch.fft.irfft, complex_normal(65536, 513)),
    "log-softmax/65536x768": lambda: on(torch.log_softmax, rows(), 1),
    "logsumexp-axis1/65536x768": lambda: on(torch.logsumexp, rows(), 1),
    "rms-norm/65536x768": lambda: on(functional.rms_norm, rows(), (768,), normal(768), 1e-5),
    "sum-axes02/256x512x512": lambda: on(torch.sum, normal(256, 512, 512), (0, 2)),
    "add-assign/8192": lambda: on(normal(8192, 8192).add_, normal(8192, 8192)),
    "sincos/8192": lambda: on(lambda a: (a.sin(), a.cos()), normal(8192, 8192)),
    "stencil/8192": lambda: on(laplacian, normal(8192, 8192)),
    "iterate100/2^24": lambda: on(iterated, uniform(2**24)),
    "bincount1024/2^26": lambda: on(torch.bincount, indices(2**26, 1024).int(), None, 1024),
}
PEERS: dict[str, dict[str, Callable[[], Call]]] = {
    "PyTorch": PYTORCH,
    "torch.compile": {
        "fused/8192": lambda: on(torch.compile(fused), square(), square()),
        "transpose/8192": lambda: on(torch.compile(transposed), square()),
    },
    "CuPy": {"sum-axis1/8192": lambda: on(in_cupy(square()).sum, 1)},
}


def expand(name: str) -> list[str]:
    """The cases that a name stands for: itself, or those of its family."""
    cases = [case for case in PYTORCH if name in (case, case.split("/")[0])]
    if not cases:
        sys.exit(f"unknown case {name!r}: use one of these: {' '.join(PYTORCH)}")
    return cases


def main() -> None:
    chosen = [case for name in sys.argv[1:] for case in expand(name)]
    torch.backends.cuda.matmul.allow_tf32 = False
    for case in chosen or list(PYTORCH):
        for peer, cases in PEERS.items():
            if case in cases:
                with torch.no_grad():
                    report(case, peer, cases[case]())
                torch.cuda.empty_cache()


if __name__ == "__main__":
    main()
