"""``ndcore info``."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

import ndcore
from ndcore._backends.selection import simd_level, tuning
from ndcore._cli.tables import print_table


def add_arguments(parser: ArgumentParser) -> None:
    """It takes none."""


def run(arguments: Namespace) -> None:
    print_table(
        [
            ("version", ndcore.__version__),
            ("backend", ndcore.get_backend()),
            ("simd", simd_level()),
            ("tuning", tuning()),
            ("threads", str(ndcore.get_num_threads())),
        ]
    )
