"""Replays the cases of `isobit bench --sweep SEED --json` in a peer, and reports each family's ratios.

The peer is NumPy for cases that ran on the CPU, and PyTorch for those that ran on a GPU.
"""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from replay import NumPy, Peer, PyTorch
from report import Result, by_family, geometric_mean, markdown, sweep_ratio


def seconds_of(call: Callable[[], Any], wait: Callable[[], None]) -> float:
    """The seconds of one call, by the method of `briefly` in benches/src/timing.rs."""

    def batch(calls: int) -> float:
        wait()
        start = time.perf_counter()
        for _ in range(calls):
            call()
        wait()
        return (time.perf_counter() - start) / calls

    batch(1)
    warm_until = time.perf_counter() + 0.02
    once = batch(1)
    while time.perf_counter() < warm_until:
        once = batch(1)
    calls = min(max(int(0.005 / once), 1), 10)
    batches = min(max(int(0.1 / once), 3), 15)
    return statistics.median_high(batch(calls) for _ in range(batches))


def replay(peer: Peer, result: Result) -> float:
    operation, axis, count = peer.operations()[result["op"]], result["axis"], result["count"]
    a, b = [*map(peer.array, result["operands"]), None][:2]
    return seconds_of(lambda: operation(a, b, axis, count), peer.wait)


def summary(results: list[Result]) -> str:
    """Each family's geometric mean and worst case, and last those of all cases."""
    rows = []
    for family, members in [*by_family(results).items(), ("all", results)]:
        worst = min(members, key=sweep_ratio)
        figures = [f"{geometric_mean(members):.2f}", f"{sweep_ratio(worst):.2f}"]
        cells = [str(len(members)), *figures, f"`{worst['case']}`"]
        rows.append([family, *cells])
    return markdown(["Family", "Cases", "Geometric mean", "Worst", "Which is"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="isobit's JSON, which gains the peer's times")
    options = parser.parse_args()
    results: list[Result] = json.loads(options.file.read_bytes())
    untimed = [result for result in results if "peer_seconds" not in result]
    if untimed:
        peer = NumPy() if untimed[0]["device"] == "cpu" else PyTorch()
        for result in untimed:
            result.update(peer=peer.name, peer_seconds=replay(peer, result))
        options.file.write_text(json.dumps(results, separators=(",", ":")) + "\n")
    print(summary(results))


if __name__ == "__main__":
    main()
