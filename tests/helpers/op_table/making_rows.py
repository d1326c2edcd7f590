"""Ops that make an array from a shape, a value or a broadcast."""

import numpy as np
from exact_casts import CASTABLE, cast

from op_table.row import MATRIX, NUMBERS, SCALAR, VECTOR, c_order, form, like_first, row

_BAD_BROADCASTS = [
    (ValueError, MATRIX, (3,)),
    (ValueError, MATRIX, (4, 3)),
    (ValueError, MATRIX, (1, 3)),
    (ValueError, SCALAR, (-1,)),
    (ValueError, SCALAR, (2**40, 2**40)),
]


def _broadcast_arguments(draw):
    shape = draw.shape()
    return draw.array(draw.narrowed(shape)), shape


@row(
    np.broadcast_to,
    upstream=lambda x, shape: [form(x, shape), form(x, np.array(shape, "f8"))],
    failing=[*_BAD_BROADCASTS, (ValueError, form(SCALAR, ((2, 3),)))],
)
def broadcast_to(draw):
    return _broadcast_arguments(draw)


@row(
    np.broadcast_to,
    upstream=lambda x, shape: [form(x, iargs=shape)] * bool(shape),
    failing=[*_BAD_BROADCASTS, (TypeError, form(SCALAR))],
)
def tile_to_shape(draw):
    return _broadcast_arguments(draw)


@row(
    lambda shape, dtype, order: np.zeros(shape, dtype),
    upstream=lambda shape, dtype, order: (
        [form(shape, iargs=[ord(order.lower()), NUMBERS[dtype]])] if dtype in NUMBERS else []
    ),
    order=lambda shape, order, dtype=None: order,
    upstream_order=lambda shape, order, dtype: order,
    failing=[
        (ValueError, (2, -1)),
        (ValueError, (1,) * 33),
        (TypeError, (2,), object),
        (TypeError, (2,), "no such dtype"),
        (ValueError, form((2,), iargs=[0, 5])),
        (TypeError, form((2,), iargs=[99])),
        (TypeError, form(VECTOR, iargs=[99, 5])),
    ],
)
def create(draw):
    return draw.shape(), {"dtype": draw.dtype, "order": draw.choice("CF")}


_LIKE = {
    "upstream": lambda x, dtype=None: [form(x, dargs=[] if dtype is None else [dtype])],
    "order": like_first,
    "failing": [(TypeError, MATRIX, object), (TypeError, MATRIX, "no such dtype")],
}


@row(lambda x, dtype=None: np.zeros(x.shape, x.dtype if dtype is None else dtype), **_LIKE)
def zeros_as(draw):
    return draw.array(), {"dtype": draw.castable()} if draw.chance(0.5) else {}


@row(np.ones_like, **_LIKE)
def ones_as(draw):
    return draw.array(dtype=draw.source_dtype()), draw.choice(({}, {"dtype": draw.castable()}))


def _value_for(draw, shape, dtype):
    """A number, or an array that broadcasts to the shape, that can be stored as the dtype."""
    if dtype in CASTABLE and draw.chance(0.4):
        return draw.number(dtype)
    source = draw.castable() if dtype in CASTABLE and draw.chance(0.5) else dtype
    return draw.array(draw.narrowed(shape) if draw.chance(0.3) else (), source)


def _is_scalar_array(value):
    return isinstance(value, np.ndarray) and value.ndim == 0


@row(
    lambda shape, value, dtype: np.broadcast_to(cast(value, dtype), shape),
    upstream=lambda shape, value, dtype: (
        [form(shape, value)] * (_is_scalar_array(value) and value.dtype.newbyteorder("=") == dtype)
    ),
    upstream_order=c_order,
    casts=True,
    failing=[
        (ValueError, (-1,), 0),
        (ValueError, (2,), VECTOR),
        (TypeError, (2,), "text", "f4"),
        (TypeError, (2,), None),
        (TypeError, form((2,))),
        (TypeError, form(VECTOR, targs=[1.0])),
    ],
)
def fill(draw):
    shape = draw.shape()
    return shape, _value_for(draw, shape, draw.dtype), {"dtype": draw.dtype}


def _fill_as_forms(x, value):
    if isinstance(value, np.ndarray):
        return [form(x, value, targs=[9.0])] * (value.ndim == 0)
    return [form(x, targs=[value], iargs=[9]) if type(value) is float else form(x, iargs=[+value])]


@row(
    lambda x, value: np.broadcast_to(cast(value, x.dtype), x.shape),
    upstream=_fill_as_forms,
    order=like_first,
    casts=True,
    failing=[(ValueError, MATRIX, VECTOR), (TypeError, MATRIX, 1j), (TypeError, MATRIX, None)],
)
def fill_as(draw):
    x = draw.array()
    return x, _value_for(draw, x.shape, draw.dtype)


@row(lambda x: x, order=like_first, failing=[(TypeError, np.array([None])), (TypeError, form())])
def identity(draw):
    return (draw.array(),)


@row(
    lambda x, y: np.broadcast_to(cast(y, x.dtype), np.broadcast_shapes(x.shape, y.shape)),
    upstream=lambda x, y: [form(x, y)],
    casts=True,
    failing=[
        (ValueError, MATRIX, MATRIX.T),
        (TypeError, MATRIX, MATRIX.astype("c8")),
        (TypeError, form(MATRIX)),
        (TypeError, form(MATRIX, MATRIX, outputs=[MATRIX.astype("i1")])),
    ],
)
def assign(draw):
    shape = draw.shape()
    x = draw.array(draw.choice((shape, draw.narrowed(shape))))
    dtype = draw.castable() if draw.dtype in CASTABLE else draw.dtype
    return x, draw.array(draw.choice((shape, draw.narrowed(shape))), dtype)
