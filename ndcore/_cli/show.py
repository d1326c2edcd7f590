"""``ndcore show``."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ndcore._cli.tables import print_table
from ndcore._core.dtypes import native
from ndcore._files.formats import entries_in
from ndcore._files.source import open_source


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="an ND4J or .npy file")


def run(arguments: Namespace) -> None:
    with open_source(arguments.file) as source:
        rows = [
            (name, str(entry.layout.shape), str(native(entry.layout.dtype)), entry.layout.order)
            for name, entry in entries_in(source)
        ]
    print_table([("name", "shape", "dtype", "order"), *rows])
