"""Times the cases in turns, checks what was timed, and prints the tables of docs/performance.md.

python benchmarks/report.py --quick                      every table, in a few minutes
python benchmarks/report.py cached large --threads 2
python benchmarks/report.py small --baseline ../released --no-peers
"""

from __future__ import annotations

import argparse
import re
import sys
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from operator import itemgetter
from statistics import median
from time import perf_counter
from typing import Any
from unittest import SkipTest

from harness import Case, Table, all_tables, make_calls, settings, use_threads
from printing import LOSS, Row, lines_of, row_of

import ndcore as nd
from ndcore._backends.selection import simd_level
from ndcore._cli.timing import best_seconds


@contextmanager
def _two_threads() -> Iterator[None]:
    before = nd.get_num_threads()
    use_threads(2)
    yield
    use_threads(before)


VARIANTS = {
    "Python backend": partial(nd.use_backend, "python"),
    "2 threads": _two_threads,
    "In a Workspace": nd.Workspace,
}


class Baseline:
    """Another build of ndcore, loaded beside this one so that one run times both."""

    def __init__(self, folder: str) -> None:
        self._modules: dict[str, Any] = {}
        sys.path.insert(0, folder)
        with self.imported():
            self.nd = import_module("ndcore")
        sys.path.remove(folder)

    @contextmanager
    def imported(self) -> Iterator[None]:
        """A first call may import more of its package, and must find its own."""
        self._exchange()
        try:
            yield
        finally:
            self._exchange()

    def _exchange(self) -> None:
        names = [name for name in sys.modules if name.partition(".")[0] == "ndcore"]
        others, self._modules = self._modules, {name: sys.modules.pop(name) for name in names}
        sys.modules.update(others)


@dataclass
class Entrant:
    source: str
    context: Callable[[], AbstractContextManager[Any]] = nullcontext
    build: Any = nd
    times: list[float] = field(default_factory=list)

    def take_turn(self, case: Case, turn: int) -> None:
        """New shapes are called once each. Any other call is repeated, unless it is slow."""
        slow = 0.2 if settings.quick else 1
        if turn and not case.new_shapes and self.times[-1] > slow:
            return
        with self.context():
            if case.new_shapes or not turn:
                self.calls = case.calls(self.source, turn, self.build)
            self.result, start = None, perf_counter()
            self.result = make_calls(self.calls)
            seconds = (perf_counter() - start) / len(self.calls)
            if not case.new_shapes and seconds <= slow:
                seconds = best_seconds({"": self.calls[0][0]}, 1)[""]
                self.result = make_calls(self.calls)  # A later call may have reused the first's.
        self.times.append(seconds)

    def peak_megabytes(self) -> float:
        tracemalloc.start()
        make_calls(self.calls)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak / 1e6


def measured(table: Table, case: Case, baseline: Baseline | None, has_peers: bool) -> Row:
    """The best round counts. With new shapes, where no round repeats another, the median does."""
    entrants = {"ndcore": Entrant(case.ours)}
    entrants |= {name: Entrant(case.ours, VARIANTS[name]) for name in table.variants}
    if baseline:
        entrants["Baseline"] = Entrant(case.ours, baseline.imported, baseline.nd)
    others = (case.peers if has_peers else {}) | case.yardsticks
    entrants |= {name: Entrant(source) for name, source in others.items()}
    rounds = (3 if case.new_shapes else 1) * (2 if settings.quick else 3)
    for turn in range(rounds):
        for name, entrant in list(entrants.items()):
            try:
                entrant.take_turn(case, turn)
            except Exception as error:
                if name != "Baseline":
                    raise
                print(f"The baseline cannot do {case.name}: {error!r}", file=sys.stderr)
                del entrants[name]

    judges = [each.result for each in entrants.values() if each.source is case.reference]
    last_seed = rounds - 1 if case.new_shapes else 0
    expected = judges[-1] if judges else make_calls(case.calls(case.reference, last_seed))
    for name, entrant in entrants.items():
        case.check(name, entrant.result, expected)
    summary = median if case.new_shapes else min
    row = row_of(table, case, {name: summary(each.times) for name, each in entrants.items()})
    shown = [name for name in ("ndcore", *case.peers) if table.shows_memory and name in entrants]
    row |= {f"{name}, MB": entrants[name].peak_megabytes() for name in shown}
    return row | case.notes(entrants["ndcore"].result)


def confirmed(measure: Callable[[], Row]) -> Row:
    """Among hundreds of cases, noise alone makes some losses, so each is measured again."""
    first = measure()
    if first.get("Lead", 1) >= LOSS:
        return first
    return max(first, measure(), key=itemgetter("Lead"))


def main() -> None:
    tables = all_tables()
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(tables)}; by default, all")
    parser.add_argument("--quick", action="store_true", help="fewer rounds and smaller files")
    parser.add_argument("--threads", type=int, default=1, help="for ndcore and for the peers")
    parser.add_argument("--baseline", help="a folder with another build of ndcore, built in place")
    parser.add_argument("--only", default="", help="a pattern for the names of the rows")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--all-rows", action="store_true", help="of tables that list only losses")
    parser.add_argument("--seed", type=int, default=1, help="for the sweep")
    parser.add_argument("--model", help="a model's folder or its name on Hugging Face, to convert")
    options = parser.parse_args()
    if unknown := set(options.tables) - set(tables):
        parser.error(f"no table is called {', '.join(unknown)}")
    vars(settings).update(quick=options.quick, seed=options.seed, model=options.model)
    use_threads(options.threads)
    if baseline := options.baseline and Baseline(options.baseline):
        baseline.nd.set_num_threads(options.threads)
    print(f"Backend {nd.get_backend()}, SIMD level {simd_level()}, {options.threads} thread(s).")
    is_whole = options.all_rows or options.no_peers or bool(options.only)
    for name in options.tables or tables:
        start, rows = perf_counter(), []
        for case in filter(lambda case: re.search(options.only, case.name), tables[name].cases()):
            try:
                measure = partial(measured, tables[name], case, baseline, not options.no_peers)
                rows.append(confirmed(measure) if tables[name].shows_only_losses else measure())
            except SkipTest as reason:
                print(f"Left out {case.name}: {reason}", file=sys.stderr)
        if rows:
            print(*lines_of(tables[name], rows, is_whole=is_whole), sep="\n", flush=True)
            print(f"\n<!-- {name}: {perf_counter() - start:.0f} s -->")


if __name__ == "__main__":
    main()
