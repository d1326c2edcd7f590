"""Resizing, against its rules written out plainly. tests/ops asks the libraries themselves."""

import numpy as np
from plain_resizing import FILTERS_OF, plain_resize

import ndcore as nd
from op_table.row import MATRIX, row

_GREY = np.zeros((4, 6), "u1")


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
    like = draw.choice(list(FILTERS_OF))
    name = draw.choice(FILTERS_OF[like])
    first = draw.choice((None, None, "height", "width")) if like == "pillow" else None
    image = draw.array(shape, None if name == "nearest" else np.dtype("u1"))
    return image, size, name, {"like": like, "axes": axes, "first": first}
