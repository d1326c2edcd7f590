"""Draws docs/performance.svg from the table "cached", as it stands in docs/performance.md."""

from __future__ import annotations

from itertools import takewhile
from pathlib import Path
from typing import Any

from matplotlib import rcParams
from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"
COLOURS = {"NumPy": "#b8b8b8", "Best peer": "#e69f00", "ndcore": "#0072b2"}


def first_table() -> list[dict[str, Any]]:
    lines = (DOCS / "performance.md").read_text(encoding="utf-8").splitlines()
    start = next(k for k, line in enumerate(lines) if line.startswith("|") and "Floor" in line)
    header, _, *rows = (
        [cell.strip(" *") for cell in line.strip("|").split("|")]
        for line in takewhile(bool, lines[start:])
    )
    rows = [dict(zip(header, row, strict=True)) for row in rows]
    return [row | {"Best peer": float(row["ndcore"]) * float(row["Lead"])} for row in rows]


def main() -> None:
    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "ndcore", "font.size": 9})
    rows = first_table()
    figure = Figure(figsize=(7.5, 4.6), layout="constrained")
    axes, names = figure.subplots(), [row["Work"].partition(":")[0] for row in rows]
    for contender, colour in COLOURS.items():
        times = [float(row[contender]) for row in rows]
        axes.plot(times, names, "o", color=colour, label=contender)
    axes.axvline(1, color="black", linewidth=0.8, zorder=1)
    ticks = [0.5, 1, 2, 5, 10, 20, 50, 100]
    axes.set_xscale("log")
    axes.set_xticks(ticks, map(str, ticks))
    axes.set_xlabel("Time, in plain copies of the same bytes (one thread; less is better)")
    axes.invert_yaxis()
    axes.grid(color="#ececec")
    figure.legend(loc="outside upper center", ncols=3, frameon=False, reverse=True)
    figure.savefig(DOCS / "performance.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
