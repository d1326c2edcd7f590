"""``ndcore convert-model``."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ndcore._cli.progress import progress_bar
from ndcore._files.source import printable
from ndcore._models.functions import convert_model

_SHOWN_NAMES = 3


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="IN", help="a model's folder, plain or quantised")
    add("target", metavar="OUT", help="a new or empty folder")
    add("--to", required=True, choices=("float32", "float16", "bfloat16", "fp8-block"))
    add(
        "--exclude",
        action="append",
        default=[],
        metavar="GLOB",
        help="leave these tensors as they are, once dequantised; may be repeated",
    )
    add("--max-shard-size", metavar="SIZE", help="such as 5GB (default: that of IN's shards)")


def run(arguments: Namespace) -> None:
    with progress_bar() as progress:
        report = convert_model(
            arguments.source,
            arguments.target,
            arguments.to,
            exclude=arguments.exclude,
            max_shard_size=arguments.max_shard_size,
            progress=progress,
        )
    _print_line("converted", "tensor", report.converted, _SHOWN_NAMES)
    _print_line("kept", "tensor", report.kept, _SHOWN_NAMES)
    _print_line("dropped", "tensor", report.dropped, _SHOWN_NAMES)
    _print_line("left out", "file", report.left_out, len(report.left_out))


def _print_line(verb: str, noun: str, names: list[str], most: int) -> None:
    counted = f"{verb} {len(names)} {noun}{'' if len(names) == 1 else 's'}"
    shown = names[:most] + ["..."] * (len(names) > most)
    print(printable(f"{counted}: {', '.join(shown)}" if names else counted))
