"""``ndcore convert``."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ndcore._cli.parsing import dtype_name, integer_list
from ndcore._cli.progress import progress_bar
from ndcore._cli.streams import input_file, output_file
from ndcore._files.functions import convert_file


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("input", metavar="IN", help="a file of arrays, a checkpoint's folder, or -")
    add(
        "output",
        metavar="OUT",
        help=".npy, .npz or .safetensors by its suffix, else an ND4J array, or a new folder if IN "
        "is one; - is standard output",
    )
    add("--axes", type=integer_list, help="permute the axes, as in 2,0,1")
    add("--dtype", type=dtype_name, help="cast to this dtype; in a checkpoint, the floats")
    add("--scale", type=float, help="multiply by this number")
    add("--offset", type=float, help="then add this number")
    add(
        "--rounding",
        choices=("trunc", "nearest"),
        help="of a float to an integer (default: trunc; a checkpoint needs this or --scale)",
    )
    add("--order", type=str.upper, choices=("C", "F"), default="C", help="of OUT (default: C)")
    add(
        "--only",
        action="append",
        metavar="GLOB",
        help="apply the options to these names, and pass the rest through; may be repeated",
    )
    add("--parameters", action="store_true", help="cut a DL4J model into its layers' parameters")
    blocks = parser.add_argument_group(
        "block formats", "For a model's folder, use ndcore convert-model."
    )
    either = blocks.add_mutually_exclusive_group()
    either.add_argument(
        "--quantize",
        type=dtype_name,
        metavar="DTYPE",
        help="to int8, int4, float8_e4m3fn, float8_e5m2 or float4_e2m1fn, with NAME_scale_inv",
    )
    either.add_argument(
        "--dequantize", action="store_true", help="multiply each NAME by its NAME_scale_inv"
    )
    blocks.add_argument(
        "--block", type=integer_list, help="what shares a scale, as in 128,128 (default: a tensor)"
    )


def run(arguments: Namespace) -> None:
    options = vars(arguments).copy()
    source, target, _ = (options.pop(name) for name in ("input", "output", "run"))
    with progress_bar() as progress:
        convert_file(input_file(source), output_file(target), progress=progress, **options)
