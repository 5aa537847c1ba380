"""Times calls on small arrays from Python, beside the same calls from Rust.

It needs the package: python3 benches/peers/python_overhead.py target/release/isobit [DEVICE]
"""

import json
import subprocess
import sys
import timeit
from collections.abc import Callable

import isobit

# Each side takes its least time: Rust of so many runs, and Python of so many rounds of calls.
RUNS, ROUNDS, CALLS = 3, 50, 2000


def cases(device: isobit.Device) -> dict[str, Callable[[], object]]:
    """What each of these cases of `isobit bench` does."""
    x = isobit.Generator(0).uniform((4, 4), dtype=isobit.float32, device=device)
    vector = isobit.reshape(x, -1)
    return {
        "add/4": lambda: x + x,
        "sin/4": lambda: isobit.sin(x),
        "sum/2^4": lambda: isobit.sum(vector),
        "cumsum/2^4": lambda: isobit.cumulative_sum(vector),
        "sort/2^4": lambda: isobit.sort(vector),
        "matmul/4": lambda: x @ x,
    }


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    device = isobit.Device(sys.argv[2] if len(sys.argv) == 3 else "cpu")
    print("case, Rust, Python and their difference, in microseconds")
    for case, call in cases(device).items():
        command = [sys.argv[1], "bench", "--json", "--device", str(device), case]
        runs = [json.loads(subprocess.check_output(command))[0] for _ in range(RUNS)]
        rust = min(run["seconds"] for run in runs) * 1e6
        python = min(timeit.repeat(call, number=CALLS, repeat=ROUNDS)) / CALLS * 1e6
        print(f"{case:12} {rust:6.2f} {python:6.2f} {python - rust:6.2f}")


if __name__ == "__main__":
    main()
