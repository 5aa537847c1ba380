"""Times isobit's reader of text beside np.loadtxt, and measures its memory.

Usage: python3 benches/peers/text.py target/release/isobit
It needs NumPy and GNU time.
"""

import io
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

# The sizes in MB, and how often each is timed. Short runs vary more.
RUNS = {10: 15, 100: 5}
MIB = 1 << 20
# Each case's format of a cell, and its columns.
CASES = {
    "`7`, ten columns": ("%d", 10),
    "`7`, one column": ("%d", 1),
    "`-0.123456`": ("%.6f", 10),
    '`"-0.123456"`': ('"%.6f"', 10),
    "NumPy's `%.18e`": ("%.18e", 10),
}


def write_table(path: Path, cell: str, columns: int, size: int) -> None:
    """Writes about `size` bytes, as one block of random rows again and again."""
    random = np.random.default_rng(1)
    shape = (2000, columns)
    values = random.integers(0, 10, shape) if cell == "%d" else random.normal(size=shape)
    block = io.StringIO()
    np.savetxt(block, values.astype(np.float32), fmt=cell, delimiter=",")
    text = block.getvalue()
    path.write_text(text * round(size / len(text)))


def load(path: Path, is_quoted: bool) -> tuple[float, int]:
    """The seconds that NumPy takes, and the bytes of the array."""
    start = time.perf_counter()
    quote = '"' if is_quoted else None
    array = np.loadtxt(path, np.float32, delimiter=",", quotechar=quote)
    return time.perf_counter() - start, array.nbytes


def run(program: str, operation: str, path: Path) -> tuple[float, int]:
    """The seconds of a whole process, and its peak resident bytes."""
    command = [program, "run", operation, str(path), "--device", "cpu", "-o", os.devnull]
    start = time.perf_counter()
    done = subprocess.run(["time", "-f", "%M", *command], capture_output=True, check=True)
    return time.perf_counter() - start, int(done.stderr.split()[-1]) << 10


def row(program: str, name: str, megabytes: int, path: Path) -> str:
    """Measures one case, with the two readers taking turns."""
    cell, columns = CASES[name]
    write_table(path, cell, columns, megabytes * 10**6)
    turns = [(load(path, '"' in cell), run(program, "copy", path)) for _ in range(RUNS[megabytes])]
    theirs, array_bytes = min(turn[0] for turn in turns)
    ours = min(turn[1][0] for turn in turns)
    peak = max(turn[1][1] for turn in turns)
    _, streamed_peak = run(program, "sum", path)
    times = f"{theirs:.3f} | {ours:.3f} | {theirs / ours:.2f}"
    sizes = " | ".join(f"{size / MIB:.1f}" for size in (array_bytes, peak, streamed_peak))
    return f"| {name} | {megabytes} | {times} | {sizes} |"


def main() -> None:
    print("| Cells | MB | NumPy, s | Ours, s | Ratio | Array, MiB | Peak, MiB | `sum`, MiB |")
    print("| --- " * 8 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for name in CASES:
            for megabytes in RUNS:
                print(row(sys.argv[1], name, megabytes, Path(folder) / "table.csv"), flush=True)


if __name__ == "__main__":
    main()
