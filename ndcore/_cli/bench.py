"""``ndcore bench``."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from functools import partial
from math import prod

import numpy as np

import ndcore
from ndcore._backends.selection import simd_level
from ndcore._cli.parsing import dtype_name, integer_list
from ndcore._cli.tables import print_table
from ndcore._cli.timing import best_seconds, plain_copy
from ndcore._cli.workloads import WORKLOADS, Workload, with_numpy
from ndcore._core.arguments import permutation
from ndcore._core.dtypes import is_castable
from ndcore._core.errors import ArgumentError, NdcoreError
from ndcore._core.layout import check_shape

_SHOWN = ("matrix f32", "NCHW to NHWC", "HWC to CHW", "BGR to RGB", "camera frame", "stereo")
_ROUNDS = 3


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--shape", type=integer_list, help="time your own array, such as 512,512,3")
    parser.add_argument("--axes", type=integer_list, help="its permutation (default: reversed)")
    parser.add_argument("--dtype", type=dtype_name, help="its dtype (default: float32)")


def run(arguments: Namespace) -> None:
    workloads = _chosen(arguments)
    threads = ndcore.get_num_threads()
    print(f"backend {ndcore.get_backend()}, simd {simd_level()}, threads {threads}")
    header = ("workload", "MB", "copy ms", "ndcore ms", "NumPy ms", "copy times", "vs NumPy")
    print_table([header, *map(_measured, workloads)])
    print("Every answer equals NumPy's. The copy, like NumPy, uses one thread.")


def _chosen(arguments: Namespace) -> list[Workload]:
    shape, dtype = arguments.shape, arguments.dtype or np.dtype("float32")
    if shape is None:
        if arguments.axes is not None or arguments.dtype is not None:
            raise ArgumentError("--axes and --dtype need a --shape")
        return [workload for workload in WORKLOADS if workload.name in _SHOWN]
    check_shape(shape, dtype.itemsize)
    if not prod(shape):
        raise ArgumentError(f"shape {shape} has no elements to time")
    if not is_castable(dtype) and dtype.kind not in "fc":
        raise ArgumentError(f"--dtype must be a type of number, got {dtype}")
    axes = permutation(arguments.axes or tuple(reversed(range(len(shape)))), len(shape))
    return [Workload(f"{dtype} {shape} to axes {axes}", dtype, shape, axes)]


def _measured(workload: Workload) -> tuple[str, ...]:
    x, arguments = workload.make_input(), workload.arguments()
    ours, theirs = workload.make_output(), workload.make_output()
    seconds = best_seconds(
        {
            "copy": plain_copy(x.nbytes + ours.nbytes),
            "ndcore": partial(ndcore.convert, x, out=ours, **arguments),
            "NumPy": partial(with_numpy, x, theirs, **arguments),
        },
        _ROUNDS,
    )
    if not np.array_equal(ours, theirs):
        raise NdcoreError(f"{workload.name}: the answer differs from NumPy's")
    return (
        workload.name,
        f"{ours.nbytes / 1e6:.1f}",
        *[f"{1e3 * each:.3g}" for each in seconds.values()],
        f"{seconds['ndcore'] / seconds['copy']:.2f}",
        f"{seconds['NumPy'] / seconds['ndcore']:.1f}x",
    )
