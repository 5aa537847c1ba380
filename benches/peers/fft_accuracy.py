"""Compares the errors of isobit's Fourier transforms with SciPy's, and fails past 1.5 times as much.

It needs SciPy: python3 benches/peers/fft_accuracy.py target/release/isobit [DEVICE]

Each figure is the largest ratio of relative RMS errors, over both float types. The reference is
SciPy's transform in the host's long double.
"""

import itertools
import sys

import numpy as np
import scipy.fft
from accuracy import isobit, normal, wide

BOUND = 1.5
LENGTHS = {
    "to 300": list(range(1, 301)),
    "smooth": [1000, 1024, 4096, 3**9, 5**7, 7**6, 2**20, 2**6 * 3**4 * 5**2 * 7, 2**22],
    "prime": [307, 509, 1009, 1021, 4099, 8191, 65537, 131071, 1000003],
    "mixed": [2 * 257, 4 * 263, 64 * 257, 1024 * 509, 251**2, 257**2, 359**2, 509**2, 1021**2],
}
# An error is the root mean square over a batch of about so many elements.
ELEMENTS = 20_000


def ratio(operation: str, dtype: str, length: int) -> float:
    """Our error over SciPy's, or 0 if we have none. `irfft` takes the even lengths."""
    terms = length // 2 + 1 if operation == "irfft" else length
    if terms == 1:
        return 0.0
    kind = dtype if operation == "rfft" else dtype.upper()
    x = normal(kind, 1 + ELEMENTS // length, terms).astype(kind)
    theirs = getattr(scipy.fft, operation)
    exact = theirs(wide(x))
    errors = [(abs(y - exact) ** 2).sum() for y in (isobit(operation, x), theirs(x))]
    return float(np.sqrt(errors[0] / errors[1])) if errors[0] else 0.0


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    passed = True
    for operation, name in itertools.product(["fft", "ifft", "rfft", "irfft"], LENGTHS):
        ratios = [(ratio(operation, t, n), n) for t in "fd" for n in LENGTHS[name]]
        worst, length = max(ratios)
        print(f"{operation}, {name}: {worst:.2f} at {length}", flush=True)
        passed &= all(each <= BOUND for each, _ in ratios)
    sys.exit(not passed)


if __name__ == "__main__":
    main()
