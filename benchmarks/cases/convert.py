"""``convert``, which reaches each kernel of the engine, beside every peer."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from harness import Case, Run, copy_of, settings, table

import ndcore as nd
from cases import peers
from ndcore._cli.timing import best_seconds
from ndcore._cli.workloads import WORKLOADS, Workload

INTO_OUT = "nd.convert(x, out=out, **options)"

# The same kinds of work in other shapes, dtypes and channel counts.
OTHER_WORKLOADS = [
    Workload("wide matrix f32", "f4", (1531, 9001), (1, 0)),
    Workload("matrix f64", "f8", (2048, 4096), (1, 0)),
    Workload("odd weights 16-bit", "f2", (5003, 7001), (1, 0)),
    Workload("batch of matrices u8", "u1", (9, 3000, 2500), (0, 2, 1)),
    Workload("volume f32", "f4", (240, 320, 155), (2, 1, 0)),
    Workload("NHWC to NCHW f16", "f2", (16, 112, 112, 96), (0, 3, 1, 2)),
    Workload("CHW to HWC", "u1", (3, 2160, 3840), (1, 2, 0)),
    Workload("RGBA to planes u16", "u2", (1500, 2000, 4), (2, 0, 1)),
    Workload("BGR to RGB f32", "f4", (1200, 1600, 3), flipped=True),
    Workload("image transposed", "u1", (2160, 3840, 3), (1, 0, 2)),
    Workload("patches of 16 u8", "u1", (64, 3, 28, 16, 28, 16), (0, 2, 4, 1, 3, 5)),
    Workload("heads f16", "f2", (4, 2048, 24, 80), (0, 2, 1, 3)),
    Workload("rank 5 f64", "f8", (20, 28, 18, 26, 22), (4, 2, 0, 3, 1)),
    Workload("14 channels i16", "i2", (1500000, 14), (1, 0)),
    Workload("batch of images", "u1", (32, 256, 256, 3), (0, 3, 1, 2), "float16", scale=1 / 255),
    Workload("13 bands", "u2", (1000, 1000, 13), (2, 0, 1), "float32", per_channel=True),
    Workload("sound out", "f4", (6, 3000000), (1, 0), "int16", scale=32767, rounding="nearest"),
    Workload("seismic", ">f4", (6000, 1501), (1, 0), "float32"),
]

# The sizes of inference and data loading.
CACHED_WORKLOADS = [
    Workload("image 224", "u1", (224, 224, 3), (2, 0, 1), "float32", per_channel=True),
    Workload("BGR 640", "u1", (640, 640, 3), (2, 0, 1), "float32", flipped=True, per_channel=True),
    Workload("image to half", "u1", (512, 512, 3), (2, 0, 1), "float16", per_channel=True),
    Workload("frame out", "f4", (3, 512, 512), (1, 2, 0), "uint8", scale=255, rounding="nearest"),
    Workload("planes", "u1", (480, 640, 3), (2, 0, 1)),
    Workload("pixels", "u1", (3, 480, 640), (1, 2, 0)),
    Workload("BGR to RGB", "u1", (480, 640, 3), flipped=True),
    Workload("sound in", "i2", (48000, 2), (1, 0), "float32", scale=2.0**-15),
    Workload("sound out", "f4", (2, 48000), (1, 0), "int16", scale=32767, rounding="nearest"),
    Workload("patches from pixels", "u1", (16, 14, 16, 14, 3), (0, 2, 4, 1, 3), "float32",
             per_channel=True, channel_axis=2),
    Workload("patches from planes", "f4", (3, 14, 16, 14, 16), (1, 3, 2, 4, 0)),
    Workload("matrix", "f4", (512, 384), (1, 0)),
]  # fmt: skip

CACHED_MATRICES = [
    Workload("transpose", dtype, (rows, columns), (1, 0))
    for dtype in ("u1", "u2", "f4", "f8")
    for rows, columns in (
        (200, 150), (256, 256), (501, 703), (1000, 600), (1024, 1024), (3000, 80), (1000, 128),
    )
]  # fmt: skip


def floor(x: np.ndarray, out: np.ndarray) -> Run:
    """The faster of a plain copy and ndcore's, which beyond the caches has streaming stores."""
    source, target = np.ones((2, (x.nbytes + out.nbytes) // 2), np.uint8)
    copies = {"plain": copy_of(x, out), "streamed": partial(nd.linear_copy, source, out=target)}
    seconds = best_seconds(copies, 1)
    return copies[min(seconds, key=seconds.get)]


def _case(w: Workload) -> Case:
    words = f"{w.name}: {np.dtype(w.dtype)} {w.shape}" + f" by {w.axes}" * bool(w.axes)
    setup = f"w = {w!r}; x, out, options = w.make_input(), w.make_output(), w.arguments()"
    yardsticks = {"Floor": "call = floor(x, out); call()", "Copy": "call = copy_of(x, out); call()"}
    words += f" to {w.result}" * bool(w.result)
    # Some peers fuse a multiplication and an addition, or compute in float16.
    return Case(words, setup, INTO_OUT, peers.spellings(w), yardsticks, tolerance=1e-3)


@table("Copy")
def cached() -> Iterator[Case]:
    """convert at the sizes of inference and data loading."""
    return map(_case, CACHED_WORKLOADS)


@table("Copy", "2 threads")
def large() -> Iterator[Case]:
    """convert of large arrays."""
    return map(_case, WORKLOADS)


@table("Copy", "2 threads")
def large_others() -> Iterator[Case]:
    """convert of large arrays in other shapes, dtypes and channel counts."""
    return map(_case, OTHER_WORKLOADS)


@table("Copy", shows_only_losses=True)
def matrices() -> Iterator[Case]:
    """Transposes in cache."""
    return map(_case, CACHED_MATRICES)


@table("Into out", "In a Workspace")
def fresh() -> Iterator[Case]:
    """convert of large arrays to a fresh result."""
    for case in map(_case, WORKLOADS[:: 3 if settings.quick else 1]):
        ours, yardsticks = "nd.convert(x, **options)", {"Into out": INTO_OUT}
        yield Case(case.name, case.setup, ours, {}, yardsticks, case.reference)


@table("A tenth", shows_memory=True)
def scaling() -> Iterator[Case]:
    """convert of ten times the data."""
    for w in WORKLOADS:
        nbytes = np.prod(w.shape) * np.dtype(w.dtype).itemsize
        if w.name == "NCHW to NHWC" if settings.quick else nbytes > 40e6:
            case = _case(replace(w, shape=(10 * w.shape[0], *w.shape[1:])))
            tenth = {"A tenth": f"{_case(w).setup}; {INTO_OUT}"}
            yield Case(case.name, case.setup, INTO_OUT, {}, tenth, case.reference)
