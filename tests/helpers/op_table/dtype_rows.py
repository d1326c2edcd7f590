"""Ops that change the dtype."""

import exact_casts
import numpy as np
from exact_casts import CASTABLE, FORMATS

from op_table.row import MATRIX, NUMBERS, SCALAR, VECTOR, form, in_floats, like_first, row


@row(
    exact_casts.convert,
    upstream=None,
    order=lambda x, axes, order="C", **_: order,
    casts=True,
    failing=[
        (ValueError, MATRIX, (0, 0)),
        (TypeError, MATRIX, None, "c8"),
        (TypeError, MATRIX.astype("c8"), {"scale": 2}),
        (TypeError, MATRIX.astype("u1"), {"scale": 2}),
        (TypeError, MATRIX, {"offset": 1j}),
        (TypeError, MATRIX, {"scale": "2"}),
        (ValueError, MATRIX, {"scale": VECTOR[:2]}),
        (ValueError, VECTOR, {"offset": VECTOR[None]}),
        (ValueError, MATRIX, {"rounding": "up"}),
        (ValueError, MATRIX, {"order": "K"}),
    ],
)
def convert(draw):
    shape = draw.shape()
    if shape and draw.chance(0.3):  # channels, first or last
        channels = draw.choice((2, 3, 3, 4, draw.randint(5, 16)))
        shape = draw.choice(((*shape[:-1], channels), (channels, *shape[1:])))
    has_table = draw.chance(0.15)
    x = draw.array(shape, draw.table_source() if has_table else None)
    axes = draw.axes(x.ndim, x.ndim) if draw.chance(0.75) else None
    options = {"order": "F"} if draw.chance(0.15) else {}
    if has_table:
        return x, axes, options | draw.table(x.dtype, shape, range(x.ndim))
    if draw.dtype not in CASTABLE or draw.chance(0.1):
        return x, axes, options
    options["dtype"] = np.dtype("f4") if draw.chance(0.25) else draw.castable()
    for name in ("scale", "offset"):
        if draw.chance(0.45):
            options[name] = draw.factor(shape if axes is None else x.transpose(axes).shape)
    if draw.chance(0.1 if options["dtype"] in FORMATS else 0.5):
        options["rounding"] = "nearest"
    return x, axes, in_floats(draw.dtype, options)


@row(
    exact_casts.cast,
    upstream=lambda x, dtype: [form(x, iargs=[NUMBERS[dtype]]), form(x, dargs=[dtype], iargs=[1])],
    order=like_first,
    casts=True,
    failing=[
        (TypeError, MATRIX),
        (TypeError, MATRIX, "c8"),
        (TypeError, MATRIX.astype("c8"), "f4"),
        (TypeError, MATRIX[:0], "S4"),
        (TypeError, form(MATRIX)),
        (TypeError, form(MATRIX, iargs=[50])),
    ],
)
def cast(draw):
    return draw.array(dtype=draw.source_dtype()), {"dtype": draw.castable()}


def _reinterpreted(x, dtype):
    ratio = x.itemsize // dtype.itemsize
    shape = x.shape if ratio == 1 else (*x.shape, ratio) if ratio else x.shape[:-1]
    return np.frombuffer(x.tobytes(), dtype).reshape(shape)


@row(
    _reinterpreted,
    upstream=lambda x, dtype: [form(x, iargs=[NUMBERS[dtype]])] * bool(x.size),
    failing=[
        (TypeError, MATRIX),
        (ValueError, MATRIX, "f8"),
        (ValueError, SCALAR, "f8"),
        (TypeError, MATRIX, "V3"),
        (TypeError, np.array([None]), "i8"),
        (TypeError, np.zeros(2, "i8"), object),
        (ValueError, form(MATRIX[:0], iargs=[6])),
    ],
)
def bitcast(draw):
    source = draw.dtype if draw.dtype.kind in "cM" else draw.source_dtype()
    shape, dtype = draw.shape(max_rank=31), draw.castable()
    if dtype.itemsize > source.itemsize:
        shape += (dtype.itemsize // source.itemsize,)
    return draw.array(shape, source), {"dtype": dtype}


def _first_plus_two(x):
    first = exact_casts.cast(x.reshape(-1)[:1], "f8")
    with np.errstate(invalid="ignore"):
        return exact_casts.cast(first + 2, x.dtype).reshape(1, 1)


@row(
    _first_plus_two,
    upstream_order=lambda x: "C",
    casts=True,
    failing=[(ValueError, MATRIX[:0]), (TypeError, MATRIX.astype("c8"))],
)
def test_scalar(draw):
    return (draw.array([n or 1 for n in draw.shape()], draw.source_dtype()),)
