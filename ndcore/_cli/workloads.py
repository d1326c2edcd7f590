"""Real uses of ``convert``, each with NumPy's way of doing the same."""

from __future__ import annotations

from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from ndcore._core.dtypes import Array, DType, as_dtype, native, working_dtype

_DISTINCT_VALUES = 100_003  # a prime, so that no row or plane repeats another


@dataclass(frozen=True)
class Workload:
    name: str
    dtype: str | DType
    shape: tuple[int, ...]
    axes: tuple[int, ...] | None = None
    result: str | None = None
    flipped: bool = False  # the input is a view with its last axis reversed
    scale: float | None = None
    per_channel: bool = False  # a scale and an offset for each channel
    rounding: str = "trunc"
    channel_axis: int = 0  # of the result

    def make_input(self) -> Array:
        dtype = np.dtype(self.dtype)
        values = np.random.default_rng(0).random(_DISTINCT_VALUES)
        values = (values if dtype.kind == "f" else values * 127).astype(dtype)
        x = np.empty(prod(self.shape), dtype)
        x[:] = np.resize(values, x.size)
        x = x.reshape(self.shape)
        return x[..., ::-1] if self.flipped else x

    def make_output(self) -> Array:
        shape = self.shape if self.axes is None else [self.shape[axis] for axis in self.axes]
        return np.ones(shape, as_dtype(self.result or self.dtype))

    def arguments(self) -> dict[str, Any]:
        """For ``convert``, beside the input and ``out``."""
        arguments: dict[str, Any] = {"axes": self.axes, "rounding": self.rounding}
        if self.result is not None:
            arguments["dtype"] = self.result
        working = working_dtype(np.dtype(self.dtype), as_dtype(self.result or self.dtype))
        if self.per_channel:
            channels = self.shape[self.axes[self.channel_axis] if self.axes else self.channel_axis]
            later_axes = len(self.shape) - 1 - self.channel_axis
            steps = np.arange(channels, dtype=working).reshape(-1, *[1] * later_axes)
            arguments |= {"scale": 1 / (57 + steps), "offset": steps / 7 - 2}
        elif self.scale is not None:
            arguments["scale"] = self.scale
        return arguments


def with_numpy(
    x: Array,
    out: Array,
    axes: tuple[int, ...] | None,
    rounding: str,
    dtype: str | None = None,
    scale: Any = None,
    offset: Any = None,
) -> Array:
    """The quickest spelling in NumPy, for values that the result's dtype can hold."""
    source = x if axes is None else x.transpose(axes)
    if scale is None:
        np.copyto(out, source, casting="unsafe")
        return out
    working = working_dtype(native(x.dtype), out.dtype)
    values = np.multiply(source, scale, out=out if out.dtype == working else None, dtype=working)
    if offset is not None:
        values += offset
    if rounding == "nearest":
        np.rint(values, out=values)
    if values is not out:
        np.copyto(out, values, casting="unsafe")
    return out


_FRAME = (1080, 1920, 3)

WORKLOADS = [
    Workload("matrix f32", "f4", (4096, 4096), (1, 0)),
    Workload("odd matrix f64", "f8", (3001, 3001), (1, 0)),
    Workload("weights 16-bit", "f2", (4096, 11008), (1, 0)),
    Workload("experts 8-bit", "u1", (4, 2560, 8192), (0, 2, 1)),
    Workload("volume", "i2", (512, 512, 300), (2, 1, 0)),
    Workload("NCHW to NHWC", "f4", (32, 64, 56, 56), (0, 2, 3, 1)),
    Workload("HWC to CHW", "u1", _FRAME, (2, 0, 1)),
    Workload("BGR to RGB", "u1", _FRAME, flipped=True),
    Workload("patches", "f4", (1, 2, 3, 37, 2, 14, 37, 2, 14), (0, 3, 6, 4, 7, 2, 1, 5, 8)),
    Workload("heads", "f4", (8, 1024, 16, 64), (0, 2, 1, 3)),
    Workload("rank 6", "f4", (16, 12, 16, 12, 16, 24), (5, 3, 1, 4, 0, 2)),
    Workload("small image", "u1", (224, 224, 3), (2, 0, 1), "float32", per_channel=True),
    Workload("camera frame", "u1", _FRAME, (2, 0, 1), "float32", flipped=True, per_channel=True),
    Workload(
        "video out", "f4", (8, 3, 768, 1344), (0, 2, 3, 1), "uint8", scale=255, rounding="nearest"
    ),
    Workload("EEG", ">i2", (20000, 376), (1, 0), "float64", per_channel=True),
    Workload("stereo", "i2", (4800000, 2), (1, 0), "float32", scale=2.0**-15),
]
