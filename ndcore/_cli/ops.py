"""``ndcore ops``."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ndcore._cli.op_reference import documented_ops, markdown, ops_without_functions
from ndcore._cli.tables import print_table


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--markdown", action="store_true", help="print the full reference")


def run(arguments: Namespace) -> None:
    if arguments.markdown:
        print(markdown(), end="")
    else:
        rows = [_row(op.name, op.summary, op.synonyms) for op in documented_ops()]
        rows += [_row(op.name, "Only in execute.", op.synonyms) for op in ops_without_functions()]
        print_table(rows)


def _row(name: str, summary: str, synonyms: tuple[str, ...]) -> tuple[str, str]:
    others = f" (also {', '.join(synonyms)})" if synonyms else ""
    return name, summary.replace("`", "") + others
