"""Ops that join, split, extend and rearrange."""

from math import prod

import numpy as np
from exact_casts import BFLOAT16, CASTABLE, cast

from op_table.row import IMAGE, MATRIX, SCALAR, VECTOR, c_order, form, replaced, row


def _joined_dtypes(draw, count):
    if draw.dtype in CASTABLE and draw.dtype != BFLOAT16 and draw.chance(0.2):
        return [draw.choice([d for d in CASTABLE if d != BFLOAT16]) for _ in range(count)]
    return [draw.dtype] * count


def _joined_arrays(draw, shapes):
    """Sometimes laid out alike, since inputs of equal layout share a step."""
    dtypes, state = _joined_dtypes(draw, len(shapes)), draw.getstate() if draw.chance(0.5) else None
    arrays = []
    for shape, dtype in zip(shapes, dtypes, strict=True):
        if state:
            draw.setstate(state)
        arrays.append(draw.array(shape, dtype))
    return arrays


def _promoted(join):
    def reference(arrays, axis):
        dtype = np.result_type(*arrays)
        return join([cast(x, dtype) for x in arrays], axis)

    return reference


def _have_one_dtype(arrays):
    return len({x.dtype.newbyteorder("=") for x in arrays}) == 1


@row(
    _promoted(np.concatenate),
    upstream=lambda arrays, axis: (
        [form(*arrays, iargs=[axis]), form(*arrays, np.float32(axis), bargs=[True])]
        if axis is not None and _have_one_dtype(arrays)
        else []
    ),
    casts=True,
    failing=[
        (ValueError, []),
        (ValueError, [SCALAR, SCALAR]),
        (ValueError, [MATRIX, VECTOR]),
        (ValueError, [MATRIX, MATRIX.T]),
        (ValueError, [MATRIX, np.empty((0, 2), "f4")]),
        (IndexError, [MATRIX], 2),
        (TypeError, [VECTOR, np.zeros(1, "M8[s]")]),
        (TypeError, form(MATRIX, MATRIX)),
        (TypeError, form(MATRIX, MATRIX.astype("f8"), iargs=[0])),
        (ValueError, form((0,), bargs=[True])),
    ],
)
def concat(draw):
    count = draw.choice((1, 2, 2, 3, 3, 4, draw.randint(5, 18)))
    if draw.chance(0.1):
        return _joined_arrays(draw, [draw.shape(growth=count) for _ in range(count)]), None
    shape = draw.shape(min_rank=1, growth=count)
    axis, is_even = draw.axis(len(shape)), draw.chance(0.5)
    lengths = [shape[axis] if is_even else draw.randint(0, shape[axis] + 1) for _ in range(count)]
    return _joined_arrays(draw, [replaced(shape, axis, n) for n in lengths]), axis


@row(
    _promoted(np.stack),
    upstream=lambda arrays, axis: [form(*arrays, iargs=[axis])] * _have_one_dtype(arrays),
    casts=True,
    failing=[
        (ValueError, []),
        (ValueError, [MATRIX, MATRIX.T]),
        (ValueError, [VECTOR[:0], VECTOR]),
        (IndexError, [MATRIX], 3),
        (IndexError, [MATRIX], -4),
        (TypeError, form(SCALAR, SCALAR.astype("f8"))),
    ],
)
def stack(draw):
    count = draw.choice((1, 2, 2, 3, 3, 4, draw.randint(5, 18)))
    shape = draw.shape(max_rank=31, growth=count)
    return _joined_arrays(draw, [shape] * count), draw.axis(len(shape) + 1)


@row(
    lambda x, axis: tuple(np.moveaxis(x, axis, 0)[k, ...] for k in range(x.shape[axis])),
    upstream=lambda x, axis: [form(x, iargs=[axis])],
    failing=[(IndexError, SCALAR), (IndexError, MATRIX, -3), (TypeError, form(MATRIX))],
)
def unstack(draw):
    shape = draw.shape(min_rank=1)
    axis = draw.axis(len(shape))
    return draw.array(replaced(shape, axis, shape[axis] % 20)), axis


def _split_forms(x, parts, axis):
    if type(parts) is not int:
        return []
    forms = [form(x, iargs=[parts, axis]), form((axis,), x, iargs=[parts])]
    return forms + [form(x, (axis,), iargs=[parts])] * (x.size > 1)


@row(
    np.split,
    upstream=_split_forms,
    failing=[
        (ValueError, VECTOR, 3),
        (ValueError, VECTOR, 0),
        (ValueError, VECTOR[:0], 2**40),
        (IndexError, VECTOR, 2, -2),
        (TypeError, VECTOR, [1.5]),
        (ValueError, form(MATRIX, MATRIX, iargs=[2])),
    ],
)
def split(draw):
    parts = draw.randint(1, 5)
    shape = draw.shape(min_rank=1, growth=parts)
    axis = draw.axis(len(shape))
    x = draw.array(replaced(shape, axis, shape[axis] * parts))
    reach = x.shape[axis] + 2
    return x, draw.choice((parts, [draw.randint(-reach, reach) for _ in range(parts - 1)])), axis


@row(
    lambda x, sizes, axis: np.split(x, np.cumsum(sizes), axis)[:-1],
    upstream=lambda x, sizes, axis: [form(x, sizes, iargs=[axis]), form(x, sizes, (axis,))],
    failing=[
        (ValueError, VECTOR, [2, 3]),
        (ValueError, VECTOR, [1, 2]),
        (ValueError, VECTOR, [0] * 20),
        (ValueError, VECTOR, [2, -1]),
        (IndexError, VECTOR, [4], 1),
        (TypeError, form(VECTOR, VECTOR[:1])),
    ],
)
def split_v(draw):
    x = draw.array(draw.shape(min_rank=1))
    axis = draw.axis(x.ndim)
    ends = sorted(draw.randint(0, x.shape[axis]) for _ in range(draw.randint(0, 3)))
    return x, tuple(np.diff([0, *ends, x.shape[axis]]).tolist()), axis


def _counts_within(draw, length, limit):
    counts = [draw.choice((1, 1, 2, 2, 3, draw.randint(0, 20))) for _ in range(length)]
    while prod(filter(None, counts)) > limit:
        counts[draw.randrange(length)] = 1
    return tuple(counts)


@row(
    np.tile,
    upstream=lambda x, reps: (
        [form(x, iargs=reps), form(x, reps)] * (len(reps) == x.ndim and 0 not in reps)
    ),
    failing=[
        (ValueError, MATRIX, (-1, -1)),
        (ValueError, MATRIX, (2**40, 2**40)),
        (TypeError, MATRIX, 1.5),
        (ValueError, form(MATRIX, iargs=[2])),
        (ValueError, form(MATRIX, iargs=[2, 0])),
    ],
)
def tile(draw):
    x = draw.array(draw.shape(growth=8))
    return x, _counts_within(draw, draw.choice((x.ndim, x.ndim, draw.randint(0, 4))), 24)


@row(
    lambda x, counts, axis: np.repeat(x, np.asarray(counts).astype("i8"), axis),
    upstream=lambda x, counts, axis: (
        [] if axis is None else [form(x, iargs=[*np.ravel(counts).tolist(), axis])]
    ),
    failing=[
        (ValueError, VECTOR, -1),
        (ValueError, VECTOR, [1, 2]),
        (ValueError, VECTOR, [1, -1, 1, 1]),
        (ValueError, VECTOR, [2**62] * 4),
        (ValueError, VECTOR, [[1, 1, 1, 1]]),
        (TypeError, VECTOR, 1.5),
        (IndexError, MATRIX, 2, 2),
        (IndexError, form(SCALAR, iargs=[2, 0])),
        (ValueError, form(VECTOR, iargs=[0])),
        (ValueError, form(VECTOR.copy(), iargs=[1, 0], inplace=True)),
    ],
)
def repeat(draw):
    x = draw.array(draw.shape(growth=3))
    axis = draw.axis(x.ndim) if x.ndim and draw.chance(0.75) else None
    if draw.chance(0.5):
        return x, draw.choice((0, 1, 2, 2, 3, 4, 9)), axis
    length = x.size if axis is None else x.shape[axis]
    counts = np.resize([draw.choice((0, 1, 1, 2, 3, 11)) for _ in range(min(length, 37))], length)
    return x, draw.place(counts.astype(draw.choice(("i8", "i4", "u1")))), axis


def _padded(x, widths, mode, values=None):
    """``np.pad`` of the positions, since it cannot pad every dtype."""
    positions = np.arange(x.size).reshape(x.shape)
    if mode != "constant":
        return x.reshape(-1)[np.pad(positions, widths, mode), ...]
    values = np.zeros((), x.dtype) if values is None else cast(values, x.dtype)
    slots = x.size + np.arange(values.size).reshape(values.shape)
    positions = np.pad(positions, widths, constant_values=slots)
    return np.concatenate([x.reshape(-1), values.reshape(-1)])[positions, ...]


def _widths(draw, shape, mode):
    if not shape:
        return 0
    widths = [(0, 0)] * len(shape)
    for count, axis in enumerate(draw.sample(range(len(shape)), min(len(shape), 3))):
        most = 0 if mode != "constant" and not shape[axis] else 2 if count else 3 * shape[axis] + 4
        widths[axis] = tuple(draw.randint(0, min(most, draw.choice((2, 40)))) for _ in range(2))
    return tuple(widths)


def _reflects_once(shape, widths, mode):
    return all(max(w) <= n - (mode == "reflect") for n, w in zip(shape, widths, strict=True))


def _pad_forms(x, widths, mode, values=None):
    amounts = np.broadcast_to(np.int32(widths), (x.ndim, 2))
    if mode in ("reflect", "symmetric") and _reflects_once(x.shape, amounts, mode):
        return [form(x, amounts, iargs=[1 if mode == "reflect" else 2])]
    if mode != "constant" or np.ndim(values) or type(values) in (int, bool):
        return []
    if isinstance(values, np.ndarray):
        return [form(x, amounts, values, iargs=[0], targs=[9.0])]
    return [form(x, amounts, iargs=[0], targs=[] if values is None else [values])]


@row(
    _padded,
    upstream=_pad_forms,
    casts=True,
    failing=[
        (ValueError, VECTOR, -1),
        (ValueError, VECTOR, (1, 2, 3)),
        (ValueError, MATRIX, [(1, 1)] * 3),
        (ValueError, VECTOR, 2**62),
        (TypeError, VECTOR, 1.5),
        (ValueError, VECTOR, 1, "mean"),
        (ValueError, VECTOR[:0], 1, "edge"),
        (ValueError, VECTOR, 1, "constant", (1, 2, 3)),
        (ValueError, form(VECTOR, ((4, 0),), iargs=[1])),
        (ValueError, form(VECTOR, ((0, 5),), iargs=[2])),
        (ValueError, form(VECTOR[:0], ((0, 0),), iargs=[1])),
        (ValueError, form(VECTOR, ((1, 1),), iargs=[3])),
        (ValueError, form(VECTOR, (1, 1), iargs=[0])),
        (TypeError, form(VECTOR, np.int8([[1, 1]]), iargs=[0])),
        (TypeError, form(VECTOR, ((1, 1),), np.float64(1), iargs=[0])),
    ],
)
def pad(draw):
    x = draw.array(draw.shape(growth=4))
    mode = draw.choice(("constant", "constant", "edge", "reflect", "symmetric", "wrap"))
    arguments = (x, _widths(draw, x.shape, mode), mode)
    if mode != "constant" or (draw.dtype.kind not in "SU" and draw.chance(0.3)):
        return arguments
    if draw.dtype in CASTABLE and draw.chance(0.4):
        return *arguments, draw.number(x.dtype)
    return *arguments, draw.array(draw.choice(((), (), (2,), (x.ndim, 2))) if x.ndim else ())


@row(
    lambda x, widths, mode: _padded(np.atleast_1d(x), widths, mode),
    upstream=lambda x, widths, mode: (
        [form(x, widths, iargs=[0 if mode == "reflect" else 7])]
        * _reflects_once(x.shape or (1,), widths, mode)
    ),
    failing=[
        (ValueError, VECTOR, 1, "wrap"),
        (ValueError, VECTOR, -1),
        (ValueError, form(VECTOR, (4, 0), iargs=[0])),
        (ValueError, form(VECTOR, (1, 1, 1), iargs=[0])),
        (ValueError, form(MATRIX, (1, 1, 1, 1), iargs=[0])),
    ],
)
def mirror_pad(draw):
    x, mode = draw.array(draw.shape(growth=4)), draw.choice(("reflect", "symmetric"))
    return x, _widths(draw, x.shape or (1,), mode), mode


@row(
    lambda x, axis: np.flip(x, axis) if x.ndim else x,
    upstream=lambda x, axis: [] if axis is None else [form(x, iargs=axis), form(x, axis * 2)],
    failing=[
        (IndexError, MATRIX, 2),
        (IndexError, SCALAR, 0),
        (ValueError, MATRIX, (0, -2)),
        (TypeError, form(MATRIX, np.int8([0]))),
    ],
)
def reverse(draw):
    x = draw.array()
    return x, None if draw.chance(0.2) else draw.axes(x.ndim)


def _rolled(x, shift, axis):
    if axis is None:
        return np.roll(x.reshape(-1), shift).reshape(x.shape)
    # One axis at a time, because NumPy's time doubles with each further axis of a call.
    for amount, along in zip(shift, axis, strict=True):
        x = np.roll(x, amount, along)
    return x


@row(
    _rolled,
    upstream=lambda x, shift, axis: [
        form(x, iargs=[shift]) if axis is None else form(x, np.int32(shift), np.int32(axis))
    ],
    failing=[
        (IndexError, MATRIX, 1, 2),
        (ValueError, MATRIX, (1, 2, 3), (0, 1)),
        (TypeError, MATRIX, 1.5),
        (TypeError, form(MATRIX)),
        (TypeError, form(MATRIX, np.int32([1]))),
        (TypeError, form(MATRIX, (1,), (0,))),
        (ValueError, form(MATRIX, np.int32([1]), np.int32([0, 1]))),
    ],
)
def roll(draw):
    x = draw.array()
    if not x.ndim or draw.chance(0.3):
        return x, draw.randint(-x.size - 2, 2 * x.size + 2), None
    axes = draw.axes(x.ndim, draw.randint(1, x.ndim)) + (draw.axis(x.ndim),) * draw.chance(0.2)
    return x, tuple(draw.randint(-x.shape[k] - 1, 2 * x.shape[k]) for k in axes), axes


def _in_format(function):
    def reference(x, block, data_format):
        if data_format == "NHWC":
            return function(x, block)
        return function(x.transpose(0, 2, 3, 1), block).transpose(0, 3, 1, 2)

    return reference


def _to_depth(x, block):
    return np.concatenate([x[:, i::block, j::block] for i, j in np.ndindex(block, block)], 3)


def _from_depth(x, block):
    n, h, w, c = x.shape
    result = np.empty((n, h * block, w * block, c // block**2), x.dtype)
    for (i, j), part in zip(np.ndindex(block, block), np.split(x, block**2, 3), strict=True):
        result[:, i::block, j::block] = part
    return result


def _image_arguments(draw, factors):
    block, data_format = draw.choice((1, 2, 2, 3, 4)), draw.choice(("NHWC", "NCHW"))
    shape = draw.shape(4, 4, block**2)
    n, h, w, c = (extent * factor for extent, factor in zip(shape, factors(block), strict=True))
    return draw.array((n, h, w, c) if data_format == "NHWC" else (n, c, h, w)), block, data_format


_DEPTH = {
    "upstream": lambda x, block, name: [form(x, iargs=[block, 1 if name == "NHWC" else 0])],
    "upstream_order": c_order,
    "failing": [
        (ValueError, IMAGE, 0),
        (ValueError, IMAGE, 4),
        (ValueError, MATRIX, 1),
        (ValueError, IMAGE, 1, "HWC"),
        (TypeError, form(IMAGE, iargs=[1])),
    ],
}


@row(_in_format(_to_depth), **_DEPTH)
def space_to_depth(draw):
    return _image_arguments(draw, lambda block: (1, block, block, 1))


@row(_in_format(_from_depth), **_DEPTH)
def depth_to_space(draw):
    return _image_arguments(draw, lambda block: (1, 1, 1, block**2))
