"""Prints the tables of docs/performance.md. Every timed result is checked.

python benchmarks/report.py cached cliffs convert others bulk --threads 1 --baseline ../released

"Lead" is the best peer's time over ndcore's, and "Gain" is the baseline's over ndcore's. The floor
is the faster of a plain copy and a streamed one.
"""

from __future__ import annotations

import argparse
import os
import re
import tracemalloc
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import repeat
from statistics import geometric_mean
from typing import Any

import numpy as np
from baseline import Baseline
from cases import (
    CACHED_MATRICES,
    CACHED_WORKLOADS,
    OTHER_WORKLOADS,
    Case,
    bulk_cases,
    core_cases,
    other_op_cases,
    small_cases,
)
from cliffs import cliff_cases
from peers import PEERS, Run, peers_for

import ndcore as nd
from ndcore._backends.selection import simd_level
from ndcore._cli.timing import best_seconds, plain_copy
from ndcore._cli.workloads import WORKLOADS, Workload

Row = dict[str, Any]
UNITS = {"ms": 1e-3, "µs": 1e-6}


def check(case: Case) -> None:
    """NumPy must agree exactly. The others may fuse a multiply and an add."""
    ours = np.asarray(case.ours())
    for name, run in case.peers.items():
        theirs = run()
        theirs = theirs if isinstance(theirs, np.ndarray) else np.asarray(nd.asarray(theirs))
        agrees = np.array_equal if name == "NumPy" else partial(np.allclose, atol=1e-3)
        if not (np.array_equal(ours, theirs) or agrees(ours, theirs)):
            raise SystemExit(f"{case.name}: {name} gives another answer")


@dataclass(frozen=True)
class Race:
    """Who takes part, and in what."""

    baseline: Baseline | None
    only: str
    has_peers: bool
    rounds: int

    def wants(self, name: str) -> bool:
        return re.search(self.only, name) is not None

    def run(self, case: Case, earlier: Run | None, **extra: Run) -> dict[str, float]:
        peers = case.peers if self.has_peers else {}
        if self.baseline and earlier:
            extra["Baseline"] = self.baseline.warmed(earlier)
        seconds = best_seconds({"ndcore": case.ours, **peers, **extra}, self.rounds)
        check(case._replace(peers=peers or {"NumPy": case.peers["NumPy"]}))
        return seconds


def comparisons(seconds: dict[str, float], peers: Iterable[str]) -> Row:
    row: Row = {}
    if best := min(set(peers) & set(seconds), key=seconds.__getitem__, default=None):
        row |= {"Which": best, "Lead": seconds[best] / seconds["ndcore"]}
    if "Baseline" in seconds:
        row["Gain"] = seconds["Baseline"] / seconds["ndcore"]
    return row


def streamed_copy(moved_bytes: int) -> Run:
    """Beyond the caches, ndcore's own copy reads in order and writes with streaming stores."""
    source, target = np.ones((2, moved_bytes // 2), np.uint8)
    return partial(nd.linear_copy, source, out=target)


def convert_rows(workloads: Iterable[Workload], race: Race) -> Iterator[Row]:
    """Times are in plain copies of the same bytes on one thread."""
    for workload in (each for each in workloads if race.wants(each.name)):
        x, out, arguments = workload.make_input(), workload.make_output(), workload.arguments()
        moved = x.nbytes + out.nbytes
        peers = peers_for(x, workload, nd.get_num_threads(), PEERS if race.has_peers else ["NumPy"])
        case = Case(workload.name, partial(nd.convert, x, out=out, **arguments), peers)
        earlier = race.baseline and partial(race.baseline.nd.convert, x, out=out, **arguments)
        seconds = race.run(case, earlier, copy=plain_copy(moved), Floor=streamed_copy(moved))
        seconds["Floor"] = min(seconds["Floor"], seconds["copy"])
        if race.has_peers:
            seconds["Best peer"] = min(seconds[name] for name in peers)
        shown = ("Floor", "ndcore", "Baseline", "NumPy", "Best peer")
        yield {
            "Workload": workload.name,
            "Copy GB/s": moved / 2e9 / seconds["copy"],
            **{name: seconds[name] / seconds["copy"] for name in shown if name in seconds},
            **comparisons(seconds, peers),
        }


def call_rows(cases: Callable[..., Iterable[Case]], unit: str, race: Race) -> Iterator[Row]:
    earlier = (case.ours for case in cases(race.baseline.nd)) if race.baseline else repeat(None)
    for case, run in zip(cases(), earlier, strict=False):
        if not race.wants(case.name):
            continue
        seconds = race.run(case, run)
        if race.has_peers:
            seconds["Best peer"] = min(seconds[name] for name in case.peers)
        shown = [name for name in ("ndcore", "Baseline", "Best peer") if name in seconds]
        yield {
            "Call": case.name,
            **{f"{name} {unit}": seconds[name] / UNITS[unit] for name in shown},
            **comparisons(seconds, case.peers),
        }


def workspace_rows(race: Race) -> Iterator[Row]:
    for workload in (each for each in WORKLOADS if race.wants(each.name)):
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


def scaling_rows(race: Race) -> Iterator[Row]:
    for small in WORKLOADS:
        if not race.wants(small.name) or small.make_input().nbytes < 40e6:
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
    "cached": partial(convert_rows, CACHED_WORKLOADS),
    "matrices": partial(convert_rows, CACHED_MATRICES),
    "cliffs": partial(call_rows, cliff_cases, "µs"),
    "bulk": partial(call_rows, bulk_cases, "ms"),
    "small": partial(call_rows, small_cases, "µs"),
    "ops": partial(call_rows, other_op_cases, "µs"),
    "core": partial(call_rows, core_cases, "µs"),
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
    if not seen:
        return
    means = [
        geometric_mean([row[column] for row in seen]) if isinstance(cell, float) else ""
        for column, cell in seen[0].items()
    ]
    print_row(["**geometric mean**", *means[1:]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", choices=TABLES)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--baseline", help="a folder with another build of ndcore, to time as well")
    parser.add_argument("--only", default="", help="a pattern for the names of the rows")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    baseline = Baseline(arguments.baseline) if arguments.baseline else None
    race = Race(baseline, arguments.only, not arguments.no_peers, arguments.rounds)
    if baseline:
        baseline.nd.set_num_threads(arguments.threads)
    nd.set_num_threads(arguments.threads)
    # The peers read these when they are first imported. Affinity is the only limit that JAX obeys.
    os.environ["OMP_NUM_THREADS"] = str(arguments.threads)
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-arguments.threads :])
    for name in arguments.tables:
        print(f"\n{name}: {nd.get_backend()}, {simd_level()}, {arguments.threads} thread(s)\n")
        print_table(TABLES[name](race))


if __name__ == "__main__":
    main()
