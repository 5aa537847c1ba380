"""Times isobit and its peers on this GPU, prints the ratios, and writes them to a JSON file.

Run it from the bundle: python3 peers/race.py OUT.json [STAGE...]

It takes over ten minutes. The file is written after each stage, so a run that is cut short keeps
what it has measured. To finish such a run, name the stages that it lacks.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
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
CLOSURES = ["closure200/2^22", "closure20000/2^22"]
EXACT_VARIANTS = ["integers", "ties", "sparse", "orthogonal", "cancelling"]
ON_THREADS = [
    *["sum/2^24", "sort/2^22", "sin/4096", "tanh/2^24", "matmul/1024", "matmul-f64/1024"],
    *["matmul-exact/1024", "solve-f64/1024", "cholesky-f64/1024", "solve-batch/65536x16"],
    *["solve-f64/3072", "cholesky-f64/3072"],
]
ON_CPU = [*ON_THREADS, *(f"matmul-exact/1024/{variant}" for variant in EXACT_VARIANTS)]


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
    flags = ["-O3", "-std=c++17", "-arch=native"]
    with ThreadPoolExecutor() as pool:
        compiled = pool.submit(output, "nvcc", *flags, HERE / "nvidia.cu", "-lcublas", "-o", timer)
        of_frameworks = output(sys.executable, HERE / "frameworks.py")
        compiled.result()
    times: dict[str, dict[str, float]] = {}
    for line in (output(timer) + of_frameworks).splitlines():
        case, peer, seconds = line.split()
        times.setdefault(case, {})[peer] = float(seconds)
    return times


def first_results(folder: Path) -> dict[str, list[float]]:
    """The seconds of a process that makes one sum: with an empty kernel cache, and again."""
    numbers = folder / "numbers.csv"
    numbers.write_text("1,2,3\n")
    caches = {"ISOBIT_CACHE": str(folder / "cache"), "__GL_SHADER_DISK_CACHE_PATH": str(folder)}

    def once(device: str) -> float:
        start = time.perf_counter()
        output(ISOBIT, "run", "sum", numbers, "--device", device, **caches)
        return time.perf_counter() - start

    return {device: [once(device), once(device)] for device in ["cuda", "wgpu"]}


def growth() -> list[str]:
    """Cases from 2^10 elements up, in steps of 16 times."""
    lines = [f"{family}/2^{power}" for family in FAMILIES[:4] for power in range(10, 31, 4)]
    return lines + [f"{family}/{2**power}" for family in FAMILIES[4:] for power in range(5, 16, 2)]


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    path, chosen = Path(sys.argv[1]), sys.argv[2:]
    run: dict[str, Any] = json.loads(path.read_bytes()) if chosen and path.exists() else {}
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
            "cuda_closures": lambda: bench("cuda", *CLOSURES),
            "wgpu_closures": lambda: bench("wgpu", *CLOSURES),
            "one_thread": lambda: bench("cpu", *ON_CPU, RAYON_NUM_THREADS="1"),
            "two_threads": lambda: bench("cpu", *ON_THREADS, RAYON_NUM_THREADS="2"),
        }
        if unknown := [name for name in chosen if name not in stages]:
            sys.exit(f"unknown stage {unknown[0]!r}: use one of these: {' '.join(stages)}")
        for name in chosen or stages:
            start = time.perf_counter()
            run[name] = stages[name]()
            path.write_text(json.dumps(run, separators=(",", ":")) + "\n")
            print(f"{name}: {time.perf_counter() - start:.0f} s", file=sys.stderr)
    print(table(run))


if __name__ == "__main__":
    main()
