"""Ops that read or write by an array of indices, or by a condition."""

from math import prod

import numpy as np
from exact_casts import CASTABLE, bits, cast

from op_table.row import MATRIX, SCALAR, VECTOR, replaced, row
from op_table.selecting_rows import batch_shape


def _as(values, dtype):
    return values if values.dtype == dtype else cast(values, dtype)


def numbered(x):
    return np.arange(x.size).reshape(x.shape)


def replaced_at(x, places, updates):
    """x with updates at flat positions. The last update of an element is found, not assumed."""
    updates = np.broadcast_to(bits(_as(updates, x.dtype)), places.shape).ravel()[::-1]
    places, last = np.unique(places.ravel()[::-1], return_index=True)
    result = bits(x).flatten()
    result[places] = updates[last]
    return result.reshape(x.shape).view(x.dtype)


def _updates(draw, shape):
    dtype = draw.castable() if draw.dtype in CASTABLE and draw.chance(0.2) else draw.dtype
    return draw.array(draw.narrowed(shape) if draw.chance(0.3) else shape, dtype)


def by_slices(x, indices, updates, axis=0):
    places = numbered(x)[*[slice(None)] * (axis % x.ndim), indices.astype("i8"), ...]
    return replaced_at(x, places, updates)


def slice_indices(draw, x, axis):
    length = x.shape[axis]
    return draw.indices(batch_shape(draw, [length], x.size // (length or 1)), length or 1)


@row(
    by_slices,
    upstream=None,
    casts=True,
    failing=[
        (IndexError, VECTOR, [0, 4], 1),
        (IndexError, VECTOR, [0, -5], 1),
        (IndexError, VECTOR, np.uint64([2**64 - 1]), 1),
        (IndexError, VECTOR[:0], [0], 1),
        (IndexError, MATRIX[:0], [3], 1, 1),
        (IndexError, SCALAR, [0], 1),
        (IndexError, MATRIX, [0], 1, -3),
        (TypeError, VECTOR, [0.0], 1),
        (TypeError, VECTOR, np.array([True]), 1),
        (TypeError, VECTOR, [0], np.complex64([1])),
        (ValueError, VECTOR, [0, 1], [1, 2, 3]),
        (ValueError, VECTOR, [0], [[1], [2]]),
        (OverflowError, np.uint8([1]), [0], 256),
    ],
)
def scatter(draw):
    x = draw.array(draw.shape(1, 29))
    axis = draw.axis(x.ndim)
    indices = slice_indices(draw, x, axis)
    return x, indices, _updates(draw, replaced(x.shape, axis, *indices.shape)), axis


def by_coordinates(x, indices, updates):
    places = np.broadcast_to(numbered(x), indices.shape[:-1] + x.shape)
    if indices.shape[-1]:
        places = numbered(x)[*np.moveaxis(indices.astype("i8"), -1, 0), ...]
    return replaced_at(x, places, updates)


def coordinates(draw, x, depth):
    batch = batch_shape(draw, x.shape[:depth], prod(x.shape[depth:]) * depth or x.size)
    return draw.indices((*batch, depth), [n or 1 for n in x.shape[:depth]])


@row(
    by_coordinates,
    upstream=None,
    casts=True,
    failing=[
        (IndexError, MATRIX, [[0, 0], [2, 0]], 1),
        (IndexError, MATRIX, [[0, -4]], 1),
        (ValueError, MATRIX, [0, 0, 0], 1),
        (ValueError, MATRIX, 0, 1),
        (ValueError, MATRIX, [[0]], [1, 2]),
        (TypeError, MATRIX, VECTOR[:1], 1),
    ],
)
def scatter_nd(draw):
    x = draw.array(draw.shape(max_rank=29))
    depth = draw.randint(min(x.ndim, draw.chance(0.9)), x.ndim)
    indices = coordinates(draw, x, depth)
    return x, indices, _updates(draw, indices.shape[:-1] + x.shape[depth:])


def _along(draw):
    """x, indices, the axis, and the shape of the elements that they name."""
    shape = draw.shape(1)
    if draw.chance(0.1):
        x, count = draw.array(shape), draw.randint(0, prod(shape))
        return x, draw.indices((count,), x.size or 1), None, (count,)
    axis = draw.axis(len(shape))
    length = draw.randint(1, 2 * shape[axis] + 1)
    own = [1 if draw.chance(0.1) else n for n in shape]
    named = [1 if draw.chance(0.15) else n for n in shape]
    own[axis], named[axis] = length, shape[axis]
    x, indices = draw.array(own), draw.indices(tuple(named), length)
    return (
        x,
        indices,
        axis,
        tuple(b if a == 1 else a for a, b in zip(named, replaced(own, axis, 1), strict=True)),
    )


def _taken(x, indices, axis):
    return np.take_along_axis(x, indices.astype("i8"), axis)


_BAD_LINES = [
    (IndexError, MATRIX, [[0], [3]], -1),
    (IndexError, MATRIX, [[0, 1, -3]], 0),
    (IndexError, MATRIX, [6], None),
    (IndexError, MATRIX[:, :0], [[0]], 1),
    (IndexError, MATRIX, [[0]], 2),
    (IndexError, SCALAR, 0, -1),
    (ValueError, MATRIX, [0], 1),
    (ValueError, MATRIX, [[0]], None),
    (ValueError, MATRIX, [[0], [0], [0]], 1),
    (TypeError, MATRIX, MATRIX, 1),
]


@row(_taken, upstream=None, failing=_BAD_LINES)
def take_along_axis(draw):
    return _along(draw)[:3]


@row(
    lambda x, indices, updates, axis: replaced_at(x, _taken(numbered(x), indices, axis), updates),
    upstream=None,
    casts=True,
    failing=[
        *[(error, x, indices, 1, axis) for error, x, indices, axis in _BAD_LINES],
        (ValueError, MATRIX, [[0], [1]], MATRIX),
    ],
)
def scatter_along_axis(draw):
    x, indices, axis, shape = _along(draw)
    return x, indices, _updates(draw, shape), axis


def is_set(values):
    """Whether each element is not zero."""
    if values.dtype in CASTABLE:
        return cast(values, np.dtype(bool)).view("u1") != 0
    return np.array([np.count_nonzero(each) for each in values.reshape(-1, 1)], bool).reshape(
        values.shape
    )


def condition(draw, shape, dtype=None):
    """From hardly any set flags to nearly all. Bools hold any byte, and floats -0 and NaN."""
    dtype = dtype or (np.dtype(bool) if draw.chance(0.7) else draw.castable())
    values = bits(draw.values(shape, dtype)).copy()
    generator = np.random.default_rng(draw.data.randrange(2**32))
    density = draw.data.choice((0.01, 0.5, 0.9, 1))
    if dtype.kind == "b":
        values |= generator.random(shape) < density
    values[generator.random(shape) >= density] = np.zeros((), values.dtype)
    return draw.place(values.view(dtype))


def chosen(flags, x, y, dtype):
    return np.where(is_set(flags), bits(_as(x, dtype)), bits(_as(y, dtype))).view(dtype)


@row(
    lambda flags, x, y: chosen(flags, x, y, np.result_type(x, y)),
    upstream=None,
    casts=True,
    failing=[
        (ValueError, VECTOR > 0, MATRIX, 0),
        (ValueError, True, MATRIX, VECTOR),
        (TypeError, True, VECTOR, np.zeros(4, "M8[s]")),
        (TypeError, True, np.zeros(4, "u1,u1"), 1),
        (TypeError, np.array([None]), 1, 2),
        (OverflowError, True, np.uint8([1]), -1),
    ],
)
def where(draw):
    shape = draw.shape()
    shapes = [draw.narrowed(shape) if draw.chance(0.3) else shape for _ in range(3)]
    dtypes = [draw.dtype, draw.dtype]
    if draw.dtype.kind in "biuf" and draw.dtype.isbuiltin == 1 and draw.chance(0.3):
        dtypes[draw.chance(0.5)] = np.dtype(draw.choice(("?", "i1", "u2", "i8", "f2", "f4", "f8")))
    return condition(draw, shapes[0]), *map(draw.array, shapes[1:], dtypes)


@row(lambda x: np.argwhere(is_set(x)), upstream=None, failing=[(TypeError, np.array([None]))])
def argwhere(draw):
    return (condition(draw, draw.shape(), draw.dtype if draw.layout else None),)


@row(
    lambda flags, x, axis: np.compress(is_set(flags), x, axis),
    upstream=None,
    failing=[
        (ValueError, MATRIX > 0, MATRIX),
        (ValueError, True, VECTOR),
        (IndexError, [0, 0, 1], MATRIX, 0),
        (IndexError, [1] * 7, MATRIX),
        (IndexError, [1], MATRIX, 2),
    ],
)
def compress(draw):
    x = draw.array()
    axis = draw.axis(x.ndim) if x.ndim and draw.chance(0.6) else None
    length = x.size if axis is None else x.shape[axis]
    return condition(draw, (draw.randint(0, length) if draw.chance(0.2) else length,)), x, axis
