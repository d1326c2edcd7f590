"""Prints the tables of docs/performance.md. Every timed result is checked.

python benchmarks/report.py convert others bulk small ops core workspace scaling --threads 1
"""

from __future__ import annotations

import argparse
import os
import tracemalloc
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from statistics import geometric_mean
from typing import Any

import numpy as np
from cases import OTHER_WORKLOADS, Case, bulk_cases, core_cases, other_op_cases, small_cases
from peers import peers_for

import ndcore as nd
from ndcore._backends.selection import simd_level
from ndcore._cli.timing import best_seconds, plain_copy
from ndcore._cli.workloads import WORKLOADS, Workload

Row = dict[str, Any]


def check(case: Case) -> None:
    """NumPy must agree exactly. The others may fuse a multiply and an add."""
    ours = np.asarray(case.ours())
    for name, run in case.peers.items():
        theirs = np.asarray(nd.asarray(run()))
        agrees = np.array_equal if name == "NumPy" else partial(np.allclose, atol=1e-3)
        if not (np.array_equal(ours, theirs) or agrees(ours, theirs)):
            raise SystemExit(f"{case.name}: {name} gives another answer")


def race(case: Case, **extra: Any) -> tuple[dict[str, float], str]:
    """Every contender's time, and the name of the best peer."""
    seconds = best_seconds({"ndcore": case.ours, **case.peers, **extra})
    check(case)
    return seconds, min(case.peers, key=seconds.__getitem__)


def convert_rows(workloads: Iterable[Workload]) -> Iterator[Row]:
    for workload in workloads:
        x, out = workload.make_input(), workload.make_output()
        ours = partial(nd.convert, x, out=out, **workload.arguments())
        case = Case(workload.name, ours, peers_for(x, workload, nd.get_num_threads()))
        seconds, best = race(case, copy=plain_copy(x.nbytes + out.nbytes))
        yield {
            "Workload": workload.name,
            "Copy GB/s": (x.nbytes + out.nbytes) / 2e9 / seconds["copy"],
            "ndcore": seconds["ndcore"] / seconds["copy"],
            "NumPy": seconds["NumPy"] / seconds["copy"],
            "Best peer": seconds[best] / seconds["copy"],
            "Which": best,
            "Lead": seconds[best] / seconds["ndcore"],
        }


def bulk_rows() -> Iterator[Row]:
    for case in bulk_cases():
        seconds, best = race(case)
        yield {
            "Op": case.name,
            **{f"{name} ms": 1e3 * each for name, each in seconds.items()},
            "Lead": seconds[best] / seconds["ndcore"],
        }


def call_rows(cases: Callable[[], Iterable[Case]]) -> Iterator[Row]:
    for case in cases():
        seconds, _ = race(case)
        yield {
            "Call": case.name,
            **{f"{name} µs": 1e6 * each for name, each in seconds.items()},
            "Ratio": seconds["ndcore"] / seconds["NumPy"],
        }


def workspace_rows() -> Iterator[Row]:
    for workload in WORKLOADS:
        fresh = partial(nd.convert, workload.make_input(), **workload.arguments())
        into = partial(fresh, out=workload.make_output())
        outside = best_seconds({"out": into, "fresh": fresh})
        with nd.Workspace():
            inside = best_seconds({"out": into, "fresh": fresh})
        yield {
            "Workload": workload.name,
            "Fresh / out": outside["fresh"] / outside["out"],
            "In a Workspace / out": inside["fresh"] / inside["out"],
        }


def scaling_rows() -> Iterator[Row]:
    for small in WORKLOADS:
        if small.make_input().nbytes < 40e6:
            continue
        large = replace(small, shape=(10 * small.shape[0], *small.shape[1:]))
        runs = {
            name: partial(nd.convert, each.make_input(), out=each.make_output(), **each.arguments())
            for name, each in (("small", small), ("large", large))
        }
        tracemalloc.start()
        runs["large"]()
        scratch = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        seconds = best_seconds(runs, 3)
        yield {
            "Workload": small.name,
            "Time for 10 times the data": seconds["large"] / seconds["small"],
            "Scratch MB": scratch / 1e6,
        }


TABLES = {
    "convert": partial(convert_rows, WORKLOADS),
    "others": partial(convert_rows, OTHER_WORKLOADS),
    "bulk": bulk_rows,
    "small": partial(call_rows, small_cases),
    "ops": partial(call_rows, other_op_cases),
    "core": partial(call_rows, core_cases),
    "workspace": workspace_rows,
    "scaling": scaling_rows,
}


def print_row(cells: Iterable[Any]) -> None:
    print(
        "|", " | ".join(f"{c:.2f}" if isinstance(c, float) else c for c in cells), "|", flush=True
    )


def print_table(rows: Iterable[Row]) -> None:
    seen: list[Row] = []
    for row in rows:
        if not seen:
            print_row(row)
            print_row("--:" if isinstance(cell, float) else "---" for cell in row.values())
        print_row(row.values())
        seen.append(row)
    means = [
        geometric_mean([row[column] for row in seen]) if isinstance(cell, float) else ""
        for column, cell in seen[0].items()
    ]
    print_row(["**geometric mean**", *means[1:]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", choices=TABLES)
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    nd.set_num_threads(arguments.threads)
    # The peers read these when they are first imported. Affinity is the only limit that JAX obeys.
    os.environ["OMP_NUM_THREADS"] = str(arguments.threads)
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-arguments.threads :])
    for name in arguments.tables:
        print(f"\n{name}: {nd.get_backend()}, {simd_level()}, {arguments.threads} thread(s)\n")
        print_table(TABLES[name]())


if __name__ == "__main__":
    main()
