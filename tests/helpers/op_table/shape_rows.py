"""Questions about a shape, and changes of shape and layout."""

from math import prod

import numpy as np
from guarded_memory import order_of

from op_table.row import MATRIX, NUMBERS, SCALAR, VECTOR, c_order, form, like_first, replaced, row

MARKERS = {"C": -99, "F": -102}


@row(
    lambda x, dtype="i8": np.array(x.shape, dtype),
    upstream=lambda x, dtype=None: [form(x, iargs=[] if dtype is None else [NUMBERS[dtype]])],
    failing=[
        (TypeError, MATRIX, "f4"),
        (TypeError, MATRIX, bool),
        (ValueError, np.empty((128, 0)), "i1"),
        (TypeError, form(MATRIX, iargs=[5])),
        (TypeError, form(MATRIX, iargs=[2])),
    ],
)
def shape_of(draw):
    dtype = np.dtype(draw.choice(("i4", "u4", "i8", "u8")))
    return draw.array(), {"dtype": dtype} if draw.chance(0.5) else {}


@row(
    lambda arrays: [np.array(x.shape, "i8") for x in arrays],
    upstream=lambda arrays: [form(*arrays)],
    failing=[(TypeError, 3), (TypeError, form())],
)
def shapes_of(draw):
    return ([draw.array() for _ in range(draw.randint(1, 3))],)


@row(lambda x: np.int64(x.ndim), failing=[(ValueError, [[1], [2, 3]]), (TypeError, form())])
def rank(draw):
    return (draw.array(),)


@row(lambda x: np.int64(x.size), failing=[(TypeError, form(MATRIX, outputs=[np.array(True)]))])
def size(draw):
    return (draw.array(),)


@row(
    lambda x, axis: np.int64(x.shape[axis]),
    upstream=lambda x, axis: [form(x, iargs=[axis])],
    failing=[
        (IndexError, MATRIX, 2),
        (ValueError, MATRIX, -3),
        (IndexError, SCALAR, -1),
        (TypeError, MATRIX, 0.0),
        (TypeError, form(MATRIX)),
        (TypeError, form(MATRIX, iargs=[0], outputs=[np.array(0, "i4")])),
    ],
)
def size_at(draw):
    x = draw.array(draw.shape(min_rank=1))
    return x, draw.axis(x.ndim)


@row(
    lambda shape, axes, keep: np.array(
        np.zeros(shape).sum(axes or None, keepdims=keep).shape, "i8"
    ),
    upstream=lambda shape, axes, keep: [form(shape, axes * n, bargs=[keep]) for n in (1, 2)],
    upstream_order=c_order,
    failing=[
        (IndexError, (2, 3), 2),
        (ValueError, (2, -3), 0),
        (ValueError, form((2,), (0,), bargs=[True, True])),
        (TypeError, form(VECTOR, (0,))),
    ],
)
def evaluate_reduction_shape(draw):
    shape = draw.shape()
    return shape, draw.axes(len(shape)), draw.chance(0.5)


@row(
    lambda a, b: np.array(np.broadcast_shapes(a, b), "i8"),
    upstream=lambda a, b: [form(a, b)],
    upstream_order=c_order,
    failing=[
        (ValueError, (2, 3), (2,)),
        (ValueError, (0,), (2,)),
        (ValueError, (-1,), (1,)),
        (ValueError, form(((1, 2),), (2,))),
        (TypeError, form((2,), np.int32([2]))),
    ],
)
def broadcast_dynamic_shape(draw):
    shape = draw.shape()
    return draw.narrowed(shape), draw.narrowed(shape)


@row(
    lambda x, shape: x.reshape(shape, order=order_of(x)),
    upstream=lambda x, shape: [form(x, shape), form(x, (shape,))] if shape else [],
    order=like_first,
    failing=[
        (ValueError, MATRIX, (4,)),
        (ValueError, MATRIX, (-1,)),
        (ValueError, MATRIX, (-2, -3)),
        (TypeError, MATRIX, np.int32([3, 2])),
        (ValueError, MATRIX, np.int64([[1, 1], [3, 2]])),
        (ValueError, MATRIX, (6,), {"inplace": True}),
        (TypeError, form(MATRIX, np.int32([6]))),
        (ValueError, form(SCALAR, ())),
    ],
)
def set_shape(draw):
    x = draw.array()
    return x, draw.reshaped(x.shape)


def _laid_over(out, x, shape=None, order=None):
    order = order or order_of(out)
    flat = out.flatten(order)
    flat[: x.size] = x.ravel(order_of(x))
    return flat.reshape(out.shape, order=order)


@row(
    lambda x, shape: _laid_over(np.zeros(shape, x.dtype), x, order=order_of(x)),
    upstream=lambda x, shape: [form(x, shape)],
    order=like_first,
    into=_laid_over,
    failing=[(ValueError, MATRIX, (5,)), (ValueError, MATRIX, (-1,)), (TypeError, form(MATRIX))],
)
def linear_copy(draw):
    x = draw.array()
    shape = draw.reshaped(x.shape)
    if shape and draw.chance(0.5):
        axis = draw.axis(len(shape))
        shape = replaced(shape, axis, shape[axis] + 1)
    return x, shape


def _reshape_arguments(draw):
    x = draw.array()
    shape = draw.reshaped(x.shape)
    if x.size and shape and draw.chance(0.3):
        shape = replaced(shape, draw.axis(len(shape)), -1)
    return x, shape, draw.choice("CCF")


_BAD_RESHAPES = [
    (ValueError, MATRIX, (4,)),
    (ValueError, MATRIX, (-1, -1)),
    (ValueError, MATRIX, (4, -1)),
    (ValueError, MATRIX, (-2, -3)),
    (ValueError, np.empty((0, 2)), (0, -1)),
    (ValueError, MATRIX, (6,), "K"),
    (TypeError, MATRIX, (6.0,)),
    (ValueError, form(MATRIX, (6,), iargs=[99])),
]


@row(
    lambda x, shape, order: x.reshape(shape, order=order),
    upstream=lambda x, shape, order: (
        [form(x, shape), form(x, iargs=shape), form(x, iargs=[-99, *shape])] * (order == "C")
    ),
    order=lambda x, shape, order: order,
    upstream_order=c_order,
    failing=[*_BAD_RESHAPES, (ValueError, form(MATRIX, iargs=[-5, 6]))],
)
def reshape(draw):
    return _reshape_arguments(draw)


@row(
    lambda x, shape, order: x.reshape(shape, order=order),
    upstream=lambda x, shape, order: [
        form(x, shape, iargs=[MARKERS[order]]),
        form(x, iargs=[*shape, MARKERS[order]]),
    ],
    order=lambda x, shape, order: order,
    upstream_order=lambda x, shape, order: order,
    may_be_view=True,
    failing=[*_BAD_RESHAPES, (ValueError, form(MATRIX, iargs=[3, 2])), (TypeError, form(MATRIX))],
)
def reshape_no_copy(draw):
    return _reshape_arguments(draw)


@row(
    lambda x, y: x.reshape(y.shape),
    upstream=lambda x, y: [form(x, y)],
    order=like_first,
    upstream_order=lambda x, y: order_of(y),
    failing=[(ValueError, MATRIX, VECTOR), (TypeError, form(MATRIX))],
)
def reshapeas(draw):
    x = draw.array()
    return x, draw.array(draw.reshaped(x.shape), draw.castable())


@row(
    np.expand_dims,
    upstream=lambda x, axis: [form(x, iargs=axis), form(x, axis)] * (len(axis) == 1),
    failing=[
        (IndexError, MATRIX, 3),
        (IndexError, MATRIX, -4),
        (ValueError, MATRIX, (0, 0)),
        (ValueError, np.zeros((1,) * 32), 0),
        (TypeError, form(MATRIX)),
    ],
)
def expand_dims(draw):
    x, count = draw.array(draw.shape(max_rank=30)), draw.choice((1, 1, 2))
    return x, draw.axes(x.ndim + count, count)


@row(
    np.squeeze,
    upstream=lambda x, axis: [form(x, iargs=axis or ()), form(x, axis or ())] * (axis != ()),
    failing=[
        (ValueError, MATRIX, 0),
        (IndexError, MATRIX[:1], 2),
        (ValueError, MATRIX[:1], (0, 0)),
    ],
)
def squeeze(draw):
    x = draw.array(1 if draw.chance(0.3) else n for n in draw.shape())
    units = tuple(axis for axis in draw.axes(x.ndim) if x.shape[axis] == 1)
    return x, draw.choice((None, units))


@row(
    lambda arrays, order: np.concatenate([x.ravel(order) for x in arrays]),
    upstream=lambda arrays, order: [form(*arrays, iargs=[ord(order.lower())])],
    failing=[
        (TypeError, [VECTOR, VECTOR.astype("f8")]),
        (ValueError, []),
        (ValueError, MATRIX, "K"),
        (TypeError, form(MATRIX)),
    ],
)
def flatten(draw):
    return [draw.array(draw.shape(growth=2)) for _ in range(draw.randint(1, 3))], draw.choice("CF")


@row(
    lambda x, axis: x.reshape(prod(x.shape[:axis]), prod(x.shape[axis:])),
    upstream=lambda x, axis: [form(x, iargs=[axis])],
    failing=[(IndexError, MATRIX, 3), (IndexError, MATRIX, -3), (TypeError, form(MATRIX))],
)
def flatten_2d(draw):
    x = draw.array()
    return x, draw.randint(-x.ndim, x.ndim)


_BAD_PERMUTATIONS = [
    (ValueError, MATRIX, (0, 0)),
    (ValueError, MATRIX, (1, -1)),
    (ValueError, MATRIX, (0,)),
    (IndexError, MATRIX, (0, 2)),
    (TypeError, MATRIX, (1.0, 0.0)),
    (ValueError, form(MATRIX, iargs=[0])),
]


@row(
    np.transpose,
    upstream=lambda x, axes: [form(x, axes), form(x, iargs=axes)],
    failing=[
        *_BAD_PERMUTATIONS,
        (TypeError, form(MATRIX, np.float32([1, 0]))),
        (ValueError, form(MATRIX.copy(), iargs=[1, 0], inplace=True)),
    ],
)
def permute(draw):
    x = draw.array()
    return x, draw.axes(x.ndim, x.ndim)


@row(
    np.transpose,
    upstream=lambda x, axes: [form(x) if axes is None else form(x, np.array(axes, "f4"))],
    failing=_BAD_PERMUTATIONS,
)
def transpose(draw):
    x = draw.array()
    return x, draw.choice((None, draw.axes(x.ndim, x.ndim)))


@row(
    lambda x, order: x,
    upstream=lambda x, order: [form(x, iargs=[code]) for code in {"F": [1], "C": [0, 102]}[order]],
    order=lambda x, order: order,
    upstream_order=lambda x, order: order,
    failing=[(ValueError, MATRIX, "K"), (TypeError, form(MATRIX))],
)
def order(draw):
    return draw.array(), draw.choice("CF")


_OBJECTS = np.array([[None] * 3] * 3)[::2, ::2]


@row(lambda x: x, upstream=None, may_be_view=True, failing=[(TypeError, _OBJECTS)])
def ascontiguousarray(draw):
    return (draw.array(),)


@row(
    lambda x: x,
    upstream=None,
    order=lambda x: "F",
    may_be_view=True,
    failing=[(TypeError, _OBJECTS)],
)
def asfortranarray(draw):
    return (draw.array(),)
