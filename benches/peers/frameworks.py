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
    """Prints the median of 15 batches of 10 calls, after a warm-up."""
    call()
    warm_until = time.perf_counter() + 0.1
    while time.perf_counter() < warm_until:
        call()
        torch.cuda.synchronize()
    times = []
    for _ in range(16):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(10):
            call()
        torch.cuda.synchronize()
        times.append((time.perf_counter() - start) / 10)
    print(case, peer, statistics.median(times[1:]), flush=True)


def uniform(*shape: int) -> Any:
    return torch.rand(*shape, device="cuda") * 2 - 1


def normal(*shape: int) -> Any:
    return torch.randn(*shape, device="cuda")


def indices(count: int, limit: int) -> Any:
    return torch.randint(limit, (count,), device="cuda")


def square() -> Any:
    return uniform(8192, 8192)


def rows() -> Any:
    return normal(65536, 768)


def definite() -> Any:
    a = uniform(4096, 4096)
    return a + a.T + 8192 * torch.eye(4096, device="cuda")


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
    "cholesky/4096": lambda: on(torch.linalg.cholesky, definite()),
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
