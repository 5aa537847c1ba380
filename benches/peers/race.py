"""Times isobit and its peers on this GPU, prints the ratios, and writes them to a JSON file.

Run it from the bundle: python3 peers/race.py OUT.json

It takes over five minutes. The file is written after each stage, so a run that is cut short keeps
what it has measured.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from report import table

HERE = Path(__file__).resolve().parent
ISOBIT = HERE.parent / "isobit"
FAMILIES = ["sum", "argmax", "sort", "cumsum", "add", "transpose"]
INTEGER_TIER = ["sum/2^28", "add/8192", "sin/8192", "fused/8192", "matmul/1024"]
DOUBLES = [f"{name}-f64/2^26" for name in ["add", "divide", "exp", "log", "sin", "dot", "cumsum"]]
SLOW_DOUBLES = [*DOUBLES, "erf/2^26", "matmul-f64/1024", "matmul-exact/4096"]
INTEGER_TIER += SLOW_DOUBLES


def output(*command: str | Path, **variables: str) -> str:
    environment = os.environ | variables
    return subprocess.run(
        command, check=True, stdout=subprocess.PIPE, text=True, env=environment
    ).stdout


def bench(device: str, *cases: str, **variables: str) -> dict[str, Any]:
    results = json.loads(output(ISOBIT, "bench", "--json", "--device", device, *cases, **variables))
    return {result.pop("case"): result for result in results}


def peers(folder: Path) -> dict[str, dict[str, float]]:
    """The seconds of each peer on each case."""
    timer = folder / "nvidia"
    output("nvcc", "-O3", "-std=c++17", "-arch=native", HERE / "nvidia.cu", "-lcublas", "-o", timer)
    times: dict[str, dict[str, float]] = {}
    for line in (output(timer) + output(sys.executable, HERE / "frameworks.py")).splitlines():
        case, peer, seconds = line.split()
        times.setdefault(case, {})[peer] = float(seconds)
    return times


def first_results(folder: Path) -> dict[str, list[float]]:
    """The seconds of a process that makes one sum: with an empty kernel cache, and again."""
    numbers = folder / "numbers.csv"
    numbers.write_text("1,2,3\n")

    def once(device: str) -> float:
        start = time.perf_counter()
        cache = str(folder / "cache")
        output(ISOBIT, "run", "sum", numbers, "--device", device, ISOBIT_CACHE=cache)
        return time.perf_counter() - start

    return {device: [once(device), once(device)] for device in ["cuda", "wgpu"]}


def growth() -> list[str]:
    """Cases from 2^10 elements up, in steps of 16 times."""
    lines = [f"{family}/2^{power}" for family in FAMILIES[:4] for power in range(10, 31, 4)]
    return lines + [f"{family}/{2**power}" for family in FAMILIES[4:] for power in range(5, 16, 2)]


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    run: dict[str, Any] = {}
    with tempfile.TemporaryDirectory() as folder:
        stages: dict[str, Callable[[], Any]] = {
            "devices": lambda: json.loads(output(ISOBIT, "devices", "--json")),
            "first_result": lambda: first_results(Path(folder)),
            "peers": lambda: peers(Path(folder)),
            "cuda": lambda: bench("cuda"),
            "wgpu": lambda: bench("wgpu"),
            "wgpu_integer": lambda: bench("wgpu", *INTEGER_TIER, ISOBIT_FORCE="integer"),
            "cuda_slow_f64": lambda: bench("cuda", *SLOW_DOUBLES, ISOBIT_FORCE="no-f64"),
            "growth": lambda: bench("cuda", *growth()),
        }
        for name, stage in stages.items():
            start = time.perf_counter()
            run[name] = stage()
            Path(sys.argv[1]).write_text(json.dumps(run, separators=(",", ":")) + "\n")
            print(f"{name}: {time.perf_counter() - start:.0f} s", file=sys.stderr)
    print(table(run))


if __name__ == "__main__":
    main()
