"""Compares the errors of isobit's solvers with those of LAPACK, and fails past four times as much.

It needs SciPy: python3 benches/peers/accuracy.py target/release/isobit [DEVICE]

Each figure is the largest ratio over shapes, conditions and the four float types. The errors are
worked out in the host's long double.
"""

import itertools
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.linalg

Matrix = Any
Solver = Callable[..., Matrix]

BOUND = 4.0
SHAPES = [(16, 16), (100, 100), (250, 250), (16, 7), (400, 120), (5000, 70), (50, 130)]
# An error is the root mean square over a batch of about so many elements.
ELEMENTS = 20_000
RANDOM = np.random.default_rng(0)


def adjoint(x: Matrix) -> Matrix:
    return x.conj().swapaxes(-1, -2)


def wide(x: Matrix) -> Matrix:
    return x.astype(np.result_type(x, np.longdouble))


def norm(x: Matrix) -> Matrix:
    """The Frobenius norm of each matrix."""
    return np.sqrt((abs(x) ** 2).sum((-1, -2)))


def normal(dtype: Any, *shape: int) -> Matrix:
    real, imag = RANDOM.standard_normal((2, *shape))
    return real + 1j * imag if np.dtype(dtype).kind == "c" else real


def matrices(dtype: Any, m: int, n: int, least: int = 1) -> Iterator[Matrix]:
    """Batches that are normal, far from zero, and graded down to 10,000 epsilons."""
    batch, k = max(least, ELEMENTS // (m * n)), min(m, n)
    left, right = (np.linalg.qr(normal(dtype, batch, side, k))[0] for side in (m, n))
    yield normal(dtype, batch, m, n).astype(dtype)
    yield (normal(dtype, batch, m, n) + 3).astype(dtype)
    yield (left * np.geomspace(1, 1e4 * np.finfo(dtype).eps, k) @ adjoint(right)).astype(dtype)


def gels(a: Matrix, b: Matrix) -> Matrix:
    (m, n), routine = a.shape, scipy.linalg.get_lapack_funcs("gels", (a,))
    padded = np.pad(b, [(0, max(n - m, 0)), (0, 0)])
    return routine(a, padded, lwork=64 * (m + n))[1][:n]


def lapack(operation: str, *batches: Matrix) -> Matrix:
    """NumPy's own functions would work in double precision."""
    routines: dict[str, Solver] = {
        "solve": lambda a, b: scipy.linalg.lu_solve(scipy.linalg.lu_factor(a), b),
        "cholesky": lambda a: scipy.linalg.cholesky(a, lower=True),
        "qr_q": lambda a: scipy.linalg.qr(a, mode="economic")[0],
        "qr_r": lambda a: scipy.linalg.qr(a, mode="economic")[1],
        "lstsq": gels,
        "det": scipy.linalg.det,
    }
    return np.stack([routines[operation](*each) for each in zip(*batches, strict=True)])


def isobit(operation: str, *batches: Matrix) -> Matrix:
    with tempfile.TemporaryDirectory() as folder:
        *inputs, output = [Path(folder, f"{number}.npy") for number in range(len(batches) + 1)]
        for path, batch in zip(inputs, batches, strict=True):
            np.save(path, batch)
        options = ["--device", (*sys.argv, "cpu")[2], "-o", str(output)]
        command = [sys.argv[1], "run", operation, *map(str, inputs), *options]
        subprocess.run(command, check=True, capture_output=True)
        return np.load(output)


def least_squares_error(a: Matrix, b: Matrix, x: Matrix) -> Matrix:
    """The estimate of Karlson and Walden for the backward error of one right-hand side."""
    residual = wide(b) - wide(a) @ wide(x)
    _, values, right = np.linalg.svd(a.astype(complex), full_matrices=False)
    along = wide(right) @ (adjoint(wide(a)) @ residual)
    weights = np.hypot(values * norm(x)[:, None], norm(residual)[:, None])
    return norm(along / weights[..., None])


def wide_determinants(a: Matrix) -> Matrix:
    """By elimination with partial pivoting."""
    a, each = wide(a), np.arange(len(a))
    product = np.ones(len(a), a.dtype)
    while a.shape[1] > 0:
        rows = abs(a[:, :, 0]).argmax(1)
        pivots = a[each, rows]
        a[each, rows] = a[:, 0]
        product *= np.where(rows == 0, 1, -1) * pivots[:, 0]
        a = a[:, 1:, 1:] - a[:, 1:, :1] / pivots[:, None, :1] * pivots[:, None, 1:]
    return product


def determinant_ratio(a: Matrix) -> float:
    """Our backward error over LAPACK's, on matrices that are scaled to a determinant near 1.

    To first order, the least change of a matrix that explains a relative error of its determinant
    has the norm of that error over the norm of its inverse.
    """
    scales = np.exp(-np.linalg.slogdet(a.astype(complex))[1] / a.shape[1])
    scaled = (a * scales[:, None, None]).astype(a.dtype)
    exact = wide_determinants(scaled)
    conditions = norm(scaled) * norm(np.linalg.inv(scaled.astype(complex)))
    relative = (run("det", scaled) / exact - 1 for run in (isobit, lapack))
    ours, theirs = (np.linalg.norm(error / conditions) for error in relative)
    return float(ours / theirs)


def errors(run: Solver, a: Matrix, b: Matrix) -> dict[str, Matrix]:
    """The errors of each matrix, under every operation that takes its shape."""
    m, n = a.shape[1:]
    q, r, x = wide(run("qr_q", a)), wide(run("qr_r", a)), run("lstsq", a, b)
    sides = range(b.shape[2])
    found = {
        "qr": norm(q @ r - a),
        "orthogonality": norm(adjoint(q) @ q - np.eye(min(m, n))),
        "lstsq": np.array([least_squares_error(a, b[..., [j]], x[..., [j]]) for j in sides]),
    }
    if m == n:
        x = wide(run("solve", a, b))
        found["solve"] = norm(a @ x - b) / norm(x)
        left, values, _ = np.linalg.svd(a.astype(np.result_type(a, float)))
        definite = left * values[:, None] @ adjoint(left)
        definite = ((definite + adjoint(definite)) / 2).astype(a.dtype)
        lower = wide(run("cholesky", definite))
        found["cholesky"] = norm(lower @ adjoint(lower) - definite)
    return found


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    worst: dict[str, float] = {}
    for dtype, (m, n) in itertools.product("fdFD", SHAPES):
        for a in matrices(dtype, m, n):
            b = normal(dtype, len(a), m, 4).astype(dtype)
            theirs = errors(lapack, a, b)
            for name, ours in errors(isobit, a, b).items():
                ratio = np.sqrt((ours**2).sum() / (theirs[name] ** 2).sum())
                worst[name] = float(np.maximum(worst.get(name, 0.0), ratio))
    # A determinant is one number, so it takes more matrices to show its usual error.
    worst["det"] = np.max(
        [
            determinant_ratio(a)
            for dtype, order in itertools.product("fdFD", [16, 100])
            for a in matrices(dtype, order, order, least=40)
        ]
    )
    for name, ratio in worst.items():
        print(f"{name}: {ratio:.2f}")
    sys.exit(not all(ratio <= BOUND for ratio in worst.values()))


if __name__ == "__main__":
    main()
