"""Timings as the Markdown tables of docs/performance.md."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from statistics import geometric_mean
from typing import Any, TypeAlias

from harness import Case, Table

Row: TypeAlias = dict[str, Any]

UNITS = {"s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9}
LOSS = 0.9  # A lead under this is in bold.


def row_of(table: Table, case: Case, seconds: Mapping[str, float]) -> Row:
    """A lead is a peer's time over ndcore's, and the gain is the baseline's over ndcore's."""
    unit, ours = UNITS.get(table.unit) or seconds[table.unit], seconds["ndcore"]
    row: Row = {"Work": case.name} | {name: each / unit for name, each in seconds.items()}
    if table.unit not in UNITS:
        row[table.unit] = f"{_number(unit * 1e3)} ms"
    if peers := [name for name in case.peers if name in seconds]:
        row["Lead"] = min(seconds[name] for name in peers) / ours
    if "Baseline" in seconds:
        row["Gain"] = seconds["Baseline"] / ours
    return row


def lines_of(table: Table, rows: Sequence[Row], *, is_whole: bool = True) -> Iterator[str]:
    """Unless ``is_whole``, a table that looks for losses lists only those."""
    names = {name: None for row in sorted(rows, key=len, reverse=True) for name in row}
    columns = sorted(names, key=lambda name: name in ("Lead", "Gain"))
    # A mean over some of the rows could not be compared with its neighbours.
    full = [name for name in columns if all(isinstance(row.get(name), float) for row in rows)]
    means = {name: geometric_mean([row[name] for row in rows]) for name in full}
    means["Work"] = f"geometric mean of {len(rows)}"
    if table.shows_only_losses and not is_whole:
        rows = sorted((row for row in rows if row["Lead"] < LOSS), key=lambda row: row["Lead"])
    unit = table.unit if table.unit in UNITS else f'units of "{table.unit}"'
    yield from ("", f"{table.function.__doc__} Times are in {unit}.", "")
    cells = [columns, *([_cell(name, row) for name in columns] for row in (*rows, means))]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    for first, *rest in cells:
        yield f"| {' | '.join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])])} |"


def _cell(column: str, row: Row) -> str:
    value = row.get(column, "")
    if not isinstance(value, float):
        return str(value)
    return f"**{_number(value)}**" if column == "Lead" and value < LOSS else _number(value)


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
