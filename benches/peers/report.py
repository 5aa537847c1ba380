"""Turns the JSON of race.py into the tables and charts of the manual.

python3 benches/peers/report.py docs/h100.json

It also reads the sweeps that lie beside that file: sweep-cuda.json, sweep-wgpu.json and sweep-cpu.json.
"""

import json
import re
import statistics
import sys
from pathlib import Path
from typing import Any

Run = dict[str, Any]
Result = dict[str, Any]

# The least ratio that each case aims for, on CUDA and on wgpu.
TARGETS: dict[str, tuple[float, float | None]] = {
    "sum/2^20": (1.2, None),
    "sum/2^24": (1.0, None),
    "sum/2^28": (0.97, 0.7),
    "argmax/2^28": (0.98, 0.85),
    "sort/2^20": (1.0, None),
    "sort/2^24": (1.0, 0.5),
    "sort/2^28": (1.3, 0.7),
    "sort-pairs/2^28": (1.1, 0.65),
    "sort-rows512/2^26": (2.5, 1.2),
    "top100/2^26": (4, 2),
    "cumsum-u32/2^28": (1.0, 0.9),
    "cumsum/2^28": (0.85, 0.55),
    "nonzero/2^28": (1.0, 0.6),
    "find/2^30": (4, 3),
    "add/8192": (0.98, 0.85),
    "sin/8192": (0.9, 0.4),
    "fused/8192": (0.85, 0.35),
    "transpose/8192": (1.0, 0.85),
    "sum-axis0/8192": (0.85, 0.5),
    "sum-axis1/8192": (0.85, 0.5),
    "sum-rows16/2^26": (1.5, 0.8),
    "matmul/1024": (0.85, 0.5),
    "matmul/4096": (1.0, 0.8),
    "matvec/8192": (0.9, 0.6),
    "gram/2^20x64": (0.8, 0.4),
    "solve/4096": (1.0, 0.4),
    "cholesky/4096": (0.8, 0.3),
    "round-trip/1024": (1.4, 0.25),
    "upload/2^26": (2, 1),
    "softmax/16384x4096": (0.8, 0.45),
    "softmax/2^19x128": (0.75, 0.35),
    "layer-norm/65536x768": (1.0, 0.5),
    "var-axis1/65536x768": (0.6, 0.3),
    "norm-axis1/65536x768": (0.7, 0.4),
    "take-rows/50257x768": (0.95, 0.5),
    "put1024/2^26": (0.6, 0.2),
    "encoder/1x32": (2.2, 0.8),
    "encoder/32x128": (0.95, 0.45),
    "encoder/256x128": (1.0, 0.55),
    "sort-i64/2^26": (1.0, 0.55),
    "argsort-f64/2^26": (1.0, 0.55),
    "argsort/16384x4096": (1.2, 0.6),
    "histogram100/2^26": (0.6, 0.3),
    "concatenate/4x4096x4096": (0.95, 0.8),
    "stack/256x4096": (1.0, 0.2),
    "add-transposed/8192": (1.7, 1.2),
    "square/2^26": (0.9, 0.6),
    "tanh/2^26": (0.5, 0.2),
    "pow/2^26": (0.5, 0.25),
    "atan2/2^26": (0.5, 0.25),
    "hypot/2^26": (0.9, 0.5),
    "sum-f64/2^26": (0.85, 0.5),
    "sum-axis1-f64/2^20x64": (0.8, 0.3),
    "sum-complex/2^26": (0.9, 0.7),
    "sum-axis1/2^24x3": (1.2, 0.5),
    "sum-axis0/8x2^23": (0.8, 0.45),
    "sum-transposed/8192": (0.95, 0.8),
    "mean-axis1/65536x768": (0.95, 0.55),
    "dot/2^26": (0.9, 0.6),
    "norm/2^26": (0.6, 0.35),
    "var/2^26": (0.4, 0.25),
    "cumsum-i64/2^26": (0.95, 0.8),
    "cumsum-lognormal/2^26": (0.45, 0.2),
    "cumsum-probabilities/256x128256": (0.7, 0.35),
    "matmul/16x4096x4096": (0.95, 0.55),
    "matmul-complex/2048": (0.92, 0.7),
    "bmm/2^18x4x4x4": (10, 5),
    "solve/12288": (0.85, 0.4),
    "cholesky/12288": (0.8, 0.45),
    "triangular/4096x4096": (0.8, 0.45),
    "add-f64/2^26": (0.98, 0.85),
    "divide-f64/2^26": (0.95, 0.5),
    "exp-f64/2^26": (0.6, 0.25),
    "log-f64/2^26": (0.6, 0.25),
    "sin-f64/2^26": (0.5, 0.2),
    "dot-f64/2^26": (0.7, 0.3),
    "cumsum-f64/2^26": (0.4, 0.15),
    "erf/2^26": (0.7, 0.3),
    "sum-bf16/2^28": (0.7, 0.35),
    "matmul-exact/2048": (0.9, 0.2),
    "matmul-exact/4096": (0.95, 0.25),
    "matmul-exact/8192": (0.9, 0.25),
    "matmul-f64/4096": (0.88, 0.25),
    "matmul-i8/4096": (0.5, 0.04),
    "solve-f64/4096": (0.85, 0.25),
    "cholesky-f64/4096": (0.65, 0.2),
    "solve-batch/65536x16": (1.5, 0.6),
    "qr/16384x1024": (0.7, 0.2),
    "add-at16/2^26": (30, 15),
    "add-at1024/2^26": (6, 2),
    "add-at1048576/2^26": (0.8, 0.3),
    "add-at-rows/2^20x64": (0.9, 0.4),
    "segment-sum/2^20x64": (4, 2),
    "segment-sort/2^20x64": (1.5, 0.8),
    "spmv/2^22x27": (0.75, 0.35),
    "spmv-f64/2^22x27": (0.6, 0.2),
    "median/2^26": (6, 3),
    "uniform/2^28": (1.0, 0.7),
    "normal/2^28": (0.6, 0.25),
    "fft/65536x1024": (0.9, 0.5),
    "fft/2^24": (0.75, 0.35),
    "fft2/4096": (0.75, 0.35),
}
BACKENDS = ["cuda", "wgpu"]
SWEEPS = {"cuda": "CUDA", "wgpu": "wgpu", "cpu": "CPU"}
# The README's chosen wins and losses.
HEADLINE = {
    "sum/2^28": "exact sum of 2^28 `f32`",
    "cumsum/2^28": "exact running sum of 2^28",
    "var/2^26": "variance of 2^26",
    "sort/2^28": "sort of 2^28",
    "top100/2^26": "top 100 of 2^26",
    "add-at1024/2^26": "exact scatter-add of 2^26 values into 1024 places",
    "add-at1048576/2^26": "the same, into 2^20 places",
    "sin/8192": "correctly rounded `sin`, 8192 x 8192",
    "softmax/16384x4096": "softmax, 16384 x 4096",
    "matmul/4096": "matmul, 4096 x 4096",
    "matmul-exact/4096": "the same, correctly rounded",
    "solve/4096": "solve, 4096 x 4096",
    "encoder/32x128": "a sentence encoder, 32 texts of 128 tokens",
}
# What the `peak` cases of nvidia.cu do in one call.
PEAKS = {"bytes": ("peak/copy", 2**31), "flops": ("peak/fma", 2**37)}
CLASSIC = [
    *(
        f"ladder/2^24/{name}"
        for name in [
            "interleaved",
            "atomic-all",
            "atomic-tree",
            "atomic-warp",
            "shared",
            "register",
        ]
    ),
    *["sum-i32/2^24", "argmax-tree/2^24", "argmax/2^24", "sort-heap/2^24", "sort/2^24"],
    *["find-texture/2^30", "find/2^30"],
]


def markdown(head: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *rows])


def ms(seconds: float) -> str:
    return f"{float(f'{seconds * 1e3:.3g}'):g}"


def ratio(run: Run, backend: str, case: str) -> float:
    return float(min(run["peers"][case].values()) / run[backend][case]["seconds"])


def share_of_peak(run: Run, result: dict[str, Any]) -> str:
    unit = "bytes" if "bytes" in result else "flops"
    case, amount = PEAKS[unit]
    share = result[unit] / result["seconds"] * run["peers"][case]["CUDA"] / amount
    return f"{share:.0%} {case.removeprefix('peak/')}"


def measured(run: Run) -> list[str]:
    """The cases with a target that this run has timed on every side."""
    sides = [run.get(key, {}) for key in ["peers", *BACKENDS]]
    return [case for case in TARGETS if all(case in side for side in sides)]


def fastest_peer(run: Run, case: str) -> tuple[str, float]:
    peers: dict[str, float] = run["peers"][case]
    return min(peers.items(), key=lambda item: item[1])


def table(run: Run) -> str:
    rows = []
    for case in measured(run):
        peer, seconds = fastest_peer(run, case)
        row = [f"`{case}`", f"{peer} {ms(seconds)}"]
        for backend, target in zip(BACKENDS, TARGETS[case], strict=True):
            reached, result = ratio(run, backend, case), run[backend][case]
            cell = f"{reached:.2f}" if reached >= (target or 0) else f"**{reached:.3f}**"
            row += [
                ms(result["seconds"]),
                cell + (f" ({target:g})" if target else ""),
                share_of_peak(run, result),
            ]
        rows.append(row)
    return markdown(
        [
            "Case",
            "Peer, ms",
            "CUDA, ms",
            "Ratio (target)",
            "Of peak",
            "wgpu, ms",
            "Ratio (target)",
            "Of peak",
        ],
        rows,
    )


def shortfalls(run: Run) -> str:
    """How many targets each backend meets, and the cases that fall short."""
    counts = []
    short: dict[str, list[str]] = {}
    for number, backend in enumerate(BACKENDS):
        targets = {case: least for case in measured(run) if (least := TARGETS[case][number])}
        missed = [case for case, target in targets.items() if ratio(run, backend, case) < target]
        counts.append(f"{len(targets) - len(missed)} of {len(targets)} met")
        for case in missed:
            cells = short.setdefault(case, ["met"] * len(BACKENDS))
            cells[number] = f"{ratio(run, backend, case):.3f} ({targets[case]:g})"
    rows = [["all", *counts], *([f"`{case}`", *cells] for case, cells in short.items())]
    return markdown(["Case", "CUDA (target)", "wgpu (target)"], rows)


def sweep_ratio(result: Result) -> float:
    return float(result["peer_seconds"] / result["seconds"])


def geometric_mean(results: list[Result]) -> float:
    return statistics.geometric_mean(map(sweep_ratio, results))


def by_family(results: list[Result]) -> dict[str, list[Result]]:
    families: dict[str, list[Result]] = {}
    for result in results:
        families.setdefault(result["family"], []).append(result)
    return families


def sweep_table(sweeps: dict[str, list[Result]]) -> str:
    rows = []
    for backend, results in sweeps.items():
        worst = min(results, key=sweep_ratio)
        figures = [f"{geometric_mean(results):.2f}", f"{sweep_ratio(worst):.2f}"]
        rows.append([SWEEPS[backend], worst["peer"], *figures, f"`{worst['case']}`"])
    return markdown(["Backend", "Peer", "Geometric mean", "Worst", "Which is"], rows)


def headline(run: Run, sweeps: dict[str, list[Result]]) -> str:
    means = [f"**{geometric_mean(sweeps[backend]):.2f}**" for backend in BACKENDS]
    worst = [f"**{min(map(sweep_ratio, sweeps[backend])):.2f}**" for backend in BACKENDS]
    rows = [
        [f"**{len(sweeps['cuda'])} random calls: the geometric mean**", "PyTorch", *means],
        ["**the worst of them**", "PyTorch", *worst],
    ]
    for case, title in HEADLINE.items():
        if case not in measured(run):
            continue
        ratios = [f"{ratio(run, backend, case):.2f}" for backend in BACKENDS]
        rows.append([title, fastest_peer(run, case)[0], *ratios])
    return markdown(["Case", "Peer", "CUDA", "wgpu"], rows)


def times(run: Run, cases: list[str], columns: dict[str, str]) -> str:
    def cell(stage: str, case: str) -> str:
        return ms(run[stage][case]["seconds"]) if case in run[stage] else ""

    rows = [[f"`{case}`", *(cell(stage, case) for stage in columns)] for case in cases]
    return markdown(["Case", *(f"{title}, ms" for title in columns.values())], rows)


def growth(run: Run) -> str:
    rows: dict[str, list[str]] = {}
    for case, result in run["growth"].items():
        rows.setdefault(case.split("/")[0], []).append(ms(result["seconds"]))
    return markdown(
        ["CUDA, ms", *(f"2^{power}" for power in range(10, 31, 4))],
        [[f"`{name}`", *row] for name, row in rows.items()],
    )


def closures(run: Run) -> str:
    rows = []
    for case, how in zip(run["cuda_closures"], ["compiled", "interpreted"], strict=True):
        results = [run[f"{backend}_closures"][case] for backend in BACKENDS]
        rates = [f"{result['flops'] / result['seconds'] / 1e9:,.0f}" for result in results]
        rows.append([f"`{case}`", how, *rates])
    return markdown(["Case", "Is", "CUDA, GFLOP/s", "wgpu, GFLOP/s"], rows)


def chart(path: Path, values: dict[str, list[float]], cases: list[str], label: str) -> None:
    """A bar for each case and backend, on a logarithmic scale."""
    from matplotlib import pyplot, ticker

    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "isobit"})
    height = 1 + 0.14 * len(values) * len(cases)
    figure, axes = pyplot.subplots(figsize=(8, height), layout="constrained")
    width = 0.8 / len(values)
    for number, (backend, row) in enumerate(values.items()):
        places = [i - 0.4 + (number + 0.5) * width for i in range(len(cases))]
        bars = axes.barh(places, row, width, label=backend)
        axes.bar_label(bars, fmt="%.3g", padding=2, fontsize=7)
    axes.set(
        xscale="log",
        xlabel=label,
        yticks=range(len(cases)),
        yticklabels=cases,
        ylim=(len(cases) - 0.4, -0.6),
    )
    axes.xaxis.set_major_formatter(ticker.FormatStrFormatter("%g"))
    axes.xaxis.set_minor_locator(ticker.LogLocator(subs=[2, 5]))
    axes.xaxis.set_minor_formatter(ticker.FormatStrFormatter("%g"))
    axes.grid(axis="x")
    axes.set_axisbelow(True)
    axes.legend()
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> None:
    """Rewrites what stands between `<!-- name -->` and `<!-- end -->` in the manual and README."""
    path = Path(sys.argv[1])
    run, both = json.loads(path.read_text()), {"cuda": "CUDA", "wgpu": "wgpu"}
    sweeps = {
        name: json.loads(path.with_name(f"sweep-{name}.json").read_bytes()) for name in SWEEPS
    }
    starts = [
        [both[name], *(f"{time:.2f}" for time in pair)]
        for name, pair in run["first_result"].items()
    ]
    tables = {
        "headline": headline(run, sweeps),
        "sweep": sweep_table(sweeps),
        "targets": shortfalls(run),
        "variants": times(
            run, [case for case in run["wgpu"] if case not in [*TARGETS, *CLASSIC]], both
        ),
        "integer": times(
            run, list(run["wgpu_integer"]), {"wgpu": "Guarded", "wgpu_integer": "Integer"}
        ),
        "slow": times(
            run, list(run["cuda_slow_f64"]), {"cuda": "Full rate", "cuda_slow_f64": "Forced"}
        ),
        "closures": closures(run),
        "cpu": times(
            run, list(run["one_thread"]), {"one_thread": "One thread", "two_threads": "Two"}
        ),
        "growth": growth(run),
        "first": markdown(["Backend", "Cold, s", "Warm, s"], starts),
    }
    for page in [*path.parent.glob("*.md"), path.resolve().parent.parent / "README.md"]:
        pattern = re.compile(r"<!-- (\w+) -->\n.*?<!-- end -->", re.DOTALL)
        page.write_text(
            pattern.sub(
                lambda m: f"<!-- {m[1]} -->\n{tables[m[1]]}\n<!-- end -->", page.read_text()
            )
        )
    ratios = {both[name]: [ratio(run, name, case) for case in measured(run)] for name in BACKENDS}
    chart(
        path.parent / "ratios.svg",
        ratios,
        measured(run),
        "the fastest peer's time over ours: above 1 is faster",
    )
    families = list(by_family(sweeps["cuda"]))
    means = {
        SWEEPS[name]: [geometric_mean(by_family(results)[family]) for family in families]
        for name, results in sweeps.items()
    }
    label = "the geometric mean of the peer's time over ours: above 1 is faster"
    chart(path.parent / "sweep.svg", means, families, label)
    ladder = {
        both[name]: [run[name][case]["seconds"] * 1e3 for case in CLASSIC] for name in BACKENDS
    }
    chart(path.parent / "classic.svg", ladder, CLASSIC, "milliseconds")


if __name__ == "__main__":
    main()
