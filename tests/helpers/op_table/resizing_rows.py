"""Resizing, against its rule written out plainly. tests/ops/test_resize.py asks Pillow itself."""

import math
from functools import lru_cache
from itertools import accumulate

import numpy as np

import ndcore as nd
from op_table.row import MATRIX, row

_GREY = np.zeros((4, 6), "u1")


def _sinc(x):
    return math.sin(math.pi * x) / (math.pi * x) if x else 1.0


def _cubic(d):
    if d < 1:
        return (1.5 * d - 2.5) * d * d + 1
    return (((d - 5) * d + 8) * d - 4) * -0.5 if d < 2 else 0.0


_CURVES = {
    "box": (0.5, lambda x: float(-0.5 < x <= 0.5)),
    "bilinear": (1, lambda x: max(1 - abs(x), 0.0)),
    "bicubic": (2, lambda x: _cubic(abs(x))),
    "lanczos": (3, lambda x: _sinc(x) * _sinc(x / 3) if -3 <= x < 3 else 0.0),
}


@lru_cache(8)
def _matrix(name, n, m):
    """The weight of each of n inputs in each of m outputs."""
    step, matrix = n / m, np.zeros((m, n))
    if name == "nearest":
        for j, position in enumerate(accumulate([step / 2] + [step] * (m - 1))):
            matrix[j, int(position)] = 2**22
        return matrix
    (radius, curve), stretch = _CURVES[name], max(step, 1)
    for j in range(m):
        centre, reach = (j + 0.5) * step, radius * stretch
        inputs = range(max(int(centre - reach + 0.5), 0), min(int(centre + reach + 0.5), n))
        values = [curve((i - centre + 0.5) * (1 / stretch)) for i in inputs]
        *_, total = accumulate(values)
        matrix[j, inputs] = [int(v / total * 2**22 + math.copysign(0.5, v)) for v in values]
    return matrix


def plain_resize(image, size, name="bilinear", *, axes=(0, 1), first=None):
    lost_rows, lost_columns = (image.shape[axis] - m for axis, m in zip(axes, size, strict=True))
    first = first or ("height" if lost_rows > max(2 * lost_columns, 0) else "width")
    for k in (0, 1) if first == "height" else (1, 0):
        if image.shape[axes[k]] != size[k]:
            matrix = _matrix(name, image.shape[axes[k]], size[k])
            sums = np.moveaxis(np.tensordot(matrix, image, (1, axes[k])), 0, axes[k])
            image = ((sums + 2**21) // 2**22).clip(0, 255).astype("u1")
    return image


@row(
    plain_resize,
    upstream=None,
    failing=[
        (nd.DTypeError, MATRIX, (2, 2)),
        (nd.DTypeError, _GREY.astype("i1"), (2, 2)),
        (nd.ShapeError, _GREY[0], (2, 2)),
        (nd.ShapeError, _GREY[:0], (2, 2)),
        (nd.ShapeError, _GREY, (2**24 + 1, 1)),
        (nd.ArgumentError, _GREY, (2, 0)),
        (nd.ArgumentError, _GREY, (2, 2), "cubic"),
        (nd.ArgumentError, _GREY, (2, 2), {"axes": (0, -2)}),
        (nd.AxisError, _GREY, (2, 2), {"axes": (1, 2)}),
    ],
)
def resize(draw):
    shape = [min(max(n, 1), 400) for n in draw.shape(min_rank=2)]
    axes = draw.axes(len(shape), 2) if draw.chance(0.6) else (0, 1)
    size = tuple(
        draw.choice((shape[axis], *[draw.randint(1, 2 * shape[axis] + 3)] * 5)) for axis in axes
    )
    options = {"axes": axes, "first": draw.choice((None, None, "height", "width"))}
    return draw.array(shape, np.dtype("u1")), size, draw.choice(["nearest", *_CURVES]), options
