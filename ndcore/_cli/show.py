"""``ndcore show``."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ndcore._cli.streams import input_file
from ndcore._cli.tables import print_table
from ndcore._files.lazy_tensor import LazyTensor
from ndcore._files.loading import open_contents


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="a file of arrays, a checkpoint's folder, or -"
    )
    parser.add_argument(
        "--parameters", action="store_true", help="list a DL4J model's parameters, layer by layer"
    )


def run(arguments: Namespace) -> None:
    file = input_file(arguments.file)
    with open_contents(file, parameters=arguments.parameters) as (contents, _):
        rows = [_row(name, tensor) for name, tensor in contents.entries]
    print_table([("name", "shape", "dtype", "order"), *rows])


def _row(name: str, tensor: LazyTensor) -> tuple[str, str, str, str]:
    dtype = f"{tensor.dtype}{f' (pairs of {tensor.packed})' if tensor.packed else ''}"
    # A name comes from the file, and must not steer the terminal.
    return name if name.isprintable() else ascii(name), str(tensor.shape), dtype, tensor.order
