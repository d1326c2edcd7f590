"""``ndcore ops``."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ndcore._cli.op_reference import DocumentedOp, documented_ops, markdown
from ndcore._cli.tables import print_table


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--markdown", action="store_true", help="print the full reference")


def run(arguments: Namespace) -> None:
    if arguments.markdown:
        print(markdown(), end="")
    else:
        print_table([(op.name, _description(op)) for op in documented_ops()])


def _description(op: DocumentedOp) -> str:
    synonyms = f" (also {', '.join(op.synonyms)})" if op.synonyms else ""
    return op.summary.replace("`", "") + synonyms
