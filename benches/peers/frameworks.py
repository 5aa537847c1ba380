"""Times PyTorch and CuPy on the standard cases. Prints the case, the peer and the seconds."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import cupy
import torch


def report(case: str, peer: str, call: Callable[[], Any]) -> None:
    """Prints the median of 15 batches of 10 calls, after a warm-up."""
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


def main() -> None:
    torch.backends.cuda.matmul.allow_tf32 = False
    a, b, square, side, short = (
        uniform(*shape) for shape in [(8192, 8192), (8192, 8192), (4096, 4096), (4096,), (1024,)]
    )
    flat, other, host = a.view(-1), cupy.from_dlpack(a), a.view(-1).cpu()
    definite = square + square.T + 8192 * torch.eye(4096, device="cuda")

    def fused(a: Any, b: Any) -> Any:
        return a * b.cos() + b * a.sin()

    compiled = torch.compile(fused)
    transposed = torch.compile(lambda a: a.T.contiguous())
    cases: list[tuple[str, str, Callable[[], Any]]] = [
        ("sort-rows512/2^26", "PyTorch", lambda: a.view(-1, 512).argsort(dim=1, stable=True)),
        ("top100/2^26", "PyTorch", lambda: flat.topk(100)),
        ("add/8192", "PyTorch", lambda: a + b),
        ("sin/8192", "PyTorch", a.sin),
        ("fused/8192", "PyTorch", lambda: fused(a, b)),
        ("fused/8192", "torch.compile", lambda: compiled(a, b)),
        ("transpose/8192", "PyTorch", lambda: a.T.contiguous()),
        ("transpose/8192", "torch.compile", lambda: transposed(a)),
        ("sum-axis0/8192", "PyTorch", lambda: a.sum(0)),
        ("sum-axis1/8192", "PyTorch", lambda: a.sum(1)),
        ("sum-axis1/8192", "CuPy", lambda: other.sum(1)),
        ("sum-rows16/2^26", "PyTorch", lambda: a.view(-1, 16).sum(1)),
        ("solve/4096", "PyTorch", lambda: torch.linalg.solve(square, side)),
        ("cholesky/4096", "PyTorch", lambda: torch.linalg.cholesky(definite)),
        ("round-trip/1024", "PyTorch", lambda: short.sum().item()),
        ("upload/2^26", "PyTorch", host.cuda),
    ]
    for case in cases:
        report(*case)


if __name__ == "__main__":
    main()
