"""libnd4j's indexing, mask and window ops, which have no named function."""

from functools import partial
from itertools import product
from math import ceil, prod

import numpy as np
from exact_casts import CASTABLE, bits, cast
from guarded_memory import order_of

from op_table import indexing_rows as indexing
from op_table.row import EXECUTE_ROWS, IMAGE, MATRIX, NUMBERS, SCALAR, VECTOR, c_order, form
from op_table.row import row as function_row
from op_table.selecting_rows import from_batch, to_batch

BOOL = np.dtype(bool)
row = partial(function_row, table=EXECUTE_ROWS)


def _as_inputs(*inputs):
    return [form(*inputs)]


def _scatter_forms(x, indices, updates):
    forms = [form(x, indices, updates), form(x, indices, updates, bargs=[False, True])]
    if x.ndim > 1 and indices.ndim == 1 and indices.size > 1:
        forms += [form(x, indices[None], updates), form(x, indices[:, None], updates)]
    return forms


@row(
    indexing.by_slices,
    upstream=_scatter_forms,
    failing=[
        (IndexError, form(VECTOR, (0, 4), VECTOR[:2])),
        (IndexError, form(VECTOR, (-5,), VECTOR[:1])),
        (ValueError, form(SCALAR, (0,), SCALAR)),
        (ValueError, form(VECTOR, (0, 1), SCALAR)),
        (ValueError, form(VECTOR, ((0, 1),), VECTOR[:2])),
        (ValueError, form(MATRIX, ((0,),), MATRIX[:1])),
        (TypeError, form(VECTOR, (0,), np.zeros(1))),
        (TypeError, form(VECTOR, VECTOR, VECTOR)),
        (TypeError, form(VECTOR, (0,))),
    ],
)
def scatter_upd(draw):
    x = draw.array(draw.shape(1))
    indices = indexing.slice_indices(draw, x, 0)
    return x, indices, draw.array(indices.shape + x.shape[1:])


@row(
    indexing.by_coordinates,
    upstream=_as_inputs,
    failing=[
        (IndexError, form(MATRIX, ((0, 3),), VECTOR[:1])),
        (ValueError, form(MATRIX, np.array(0), SCALAR)),
        (ValueError, form(MATRIX, (0, 0, 0), SCALAR)),
        (ValueError, form(MATRIX, (), MATRIX)),
        (ValueError, form(MATRIX, ((0,),), VECTOR[:3])),
        (TypeError, form(MATRIX, (0, 0), np.array(1))),
    ],
)
def scatter_nd_update(draw):
    x = draw.array(draw.shape(1))
    depth = draw.randint(1, x.ndim)
    indices = indexing.coordinates(draw, x, depth)
    return x, indices, draw.array(indices.shape[:-1] + x.shape[depth:])


def _picked(flags, x=None, y=None):
    if x is None:
        return np.argwhere(indexing.is_set(flags))
    if flags.shape != x.shape:
        flags = flags.reshape((flags.size, *[1] * x.ndim)[: x.ndim])
    return indexing.chosen(flags, x, y, x.dtype)


def _choices(draw, other_shapes, flag_dtype):
    x = draw.array()
    shapes = [x.shape, x.shape, *other_shapes] + [draw.reshaped(x.shape[:1])] * bool(x.ndim)
    flags = indexing.condition(draw, draw.choice(shapes), flag_dtype)
    casts = draw.dtype in CASTABLE and draw.chance(0.3)
    return flags, x, draw.array(x.shape, draw.castable() if casts else None)


_PICKING = {
    "upstream": _as_inputs,
    "upstream_order": lambda flags, x=None, y=None: "C" if x is None else order_of(x),
    "casts": True,
}
_BAD_PICKS = [
    (ValueError, form(MATRIX > 0, MATRIX, MATRIX[0])),
    (ValueError, form(MATRIX[0] > 0, MATRIX, MATRIX)),
    (ValueError, form(VECTOR > 0, MATRIX[:0], MATRIX[:0])),
    (TypeError, form(MATRIX > 0, MATRIX)),
]


@row(_picked, **_PICKING, failing=[*_BAD_PICKS, (TypeError, form(MATRIX, MATRIX, MATRIX))])
def select(draw):
    return _choices(draw, [draw.choice(((), (1,), (1, 1)))], BOOL)


@row(
    _picked,
    **_PICKING,
    needs_values=True,
    failing=[
        *_BAD_PICKS,
        (ValueError, form(SCALAR, MATRIX, MATRIX)),
        (TypeError, form(*[MATRIX] * 4)),
    ],
)
def Where(draw):  # noqa: N802
    if draw.chance(0.4):
        return (indexing.condition(draw, draw.shape(), draw.dtype),)
    return _choices(draw, [], None)


def _range(start, limit, step, dtype):
    k, first, each = (
        cast(np.asarray(n), dtype) for n in (np.arange(ceil((limit - start) / step)), start, step)
    )
    return np.asarray(k * each + first, dtype)


def _range_forms(start, limit, step, dtype):
    numbers = [start, limit, step]
    numbers = numbers if step != 1 else numbers[1 if start == 0 else 0 : 2]
    return [
        form(*[np.array([[n, 9]]) for n in numbers], dargs=[dtype]),
        form(**{"iargs" if type(step) is int else "targs": numbers}, dargs=[dtype]),
    ]


@row(
    _range,
    upstream=_range_forms,
    upstream_order=c_order,
    failing=[
        (TypeError, form()),
        (TypeError, form(np.array(True))),
        (TypeError, form(iargs=[3], dargs=["bool"])),
        (ValueError, form(iargs=[0, 1, 0])),
        (ValueError, form(iargs=[0, 1, -5])),
        (ValueError, form(iargs=[-1])),
        (ValueError, form(targs=[np.inf])),
        (ValueError, form(targs=[-1e308, 1e308, 1e-308])),
        (ValueError, form(VECTOR[:0])),
    ],
)
def range_(draw):
    dtype = draw.dtype if draw.dtype in NUMBERS and draw.dtype != BOOL else np.dtype("f4")
    unit = draw.choice((1, 0.1, 0.25)) if dtype.kind not in "iu" else 1
    start, step = draw.choice((0, draw.randint(-9, 99))), draw.choice((1, 1, 2, 7, -1, -3))
    limit = start + draw.randint(0, 300) * (1 if step > 0 else -1)
    return start * unit, limit * unit, step * unit, dtype


def _windows(x, fill, sweeps):
    """[N, C, kH, kW, oH, oW] of an NCHW image. A sweep is (k, s, before, d, o)."""
    framed = np.full((*x.shape[:2], x.shape[2] + 1, x.shape[3] + 1), bits(fill))
    framed[:, :, :-1, :-1] = bits(x)
    places = []
    for (k, s, before, d, o), side in zip(sweeps, x.shape[2:], strict=True):
        at = np.arange(o) * s + np.arange(k)[:, None] * d - before
        places.append(np.where((at >= 0) & (at < side), at, side))
    return framed[:, :, places[0][:, None, :, None], places[1][None, :, None, :]].view(x.dtype)


def _positions(side, k, s, p, d, same):
    return ceil(side / s) if same else (side + 2 * p - (k - 1) * d - 1) // s + 1


def _columns(x, down, across, same, fill):
    pairs = zip(x.shape[2:], (down, across), strict=True)
    sweeps = [(*each, _positions(side, *each, same)) for side, each in pairs]
    return _windows(x, cast(np.array(fill), x.dtype) if fill else np.zeros((), x.dtype), sweeps)


def _sweep(draw, side, pads, same):
    """The size, the stride, the padding and the dilation."""
    p, d = draw.choice((0, 0, 1, 3)) * pads, draw.choice((1, 1, 2, 3))
    most = 4 if same else min((side + 2 * p - 1) // d + 1, 4)
    return draw.randint(1, most), draw.choice((1, 1, 2, 3)), p, d


def _interleaved(down, across):
    return [number for pair in zip(down, across, strict=True) for number in pair]


@row(
    _columns,
    upstream=lambda x, down, across, same, fill: [
        form(x, iargs=[*_interleaved(down, across), same], targs=[fill] * bool(fill))
    ],
    upstream_order=c_order,
    failing=[
        (ValueError, form(MATRIX, iargs=[1, 1, 1, 1, 0, 0, 1, 1, 0])),
        (ValueError, form(IMAGE, iargs=[0, 1, 1, 1, 0, 0, 1, 1, 0])),
        (ValueError, form(IMAGE, iargs=[1, 1, 1, 0, 0, 0, 1, 1, 0])),
        (ValueError, form(IMAGE, iargs=[1, 1, 1, 1, -1, 0, 1, 1, 0])),
        (ValueError, form(IMAGE, iargs=[1, 1, 1, 1, 0, 0, 1, 0, 0])),
        (ValueError, form(IMAGE, iargs=[1, 4, 1, 1, 0, 0, 1, 1, 0])),
        (ValueError, form(IMAGE, iargs=[1, 1, 2**31, 1, 2**31, 0, 1, 1, 0])),
        (TypeError, form(IMAGE, iargs=[1] * 8)),
    ],
)
def im2col(draw):
    x = draw.array(draw.shape(4, 4))
    same = int(draw.chance(0.3) or not x.size)
    fill = draw.choice((0.0, 2.0)) if draw.dtype in CASTABLE else 0.0
    return x, *[_sweep(draw, side, True, same) for side in x.shape[2:]], same, fill


def _patches(x, down, across, same):
    sweeps = []
    for side, (k, s, _, d) in zip(x.shape[1:3], (down, across), strict=True):
        o = _positions(side, k, s, 0, d, same)
        sweeps.append((k, s, max((o - 1) * s + (k - 1) * d + 1 - side, 0) // 2, d, o))
    windows = _windows(x.transpose(0, 3, 1, 2), np.zeros((), x.dtype), sweeps)
    patches = windows.transpose(0, 4, 5, 2, 3, 1)
    return patches.reshape(*patches.shape[:3], prod(patches.shape[3:]))


@row(
    _patches,
    upstream=lambda x, down, across, same: [
        form(x, iargs=[*_interleaved(down[:2], across[:2]), down[3], across[3], same])
    ],
    failing=[
        (ValueError, form(MATRIX, iargs=[1] * 7)),
        (ValueError, form(IMAGE, iargs=[1, 1, 0, 1, 1, 1, 1])),
        (ValueError, form(IMAGE, iargs=[3, 1, 1, 1, 2, 1, 0])),
    ],
)
def extract_image_patches(draw):
    x = draw.array(draw.shape(4, 4))
    same = -int(draw.chance(0.5) or not x.size)
    return x, *[_sweep(draw, side, False, same) for side in x.shape[1:3]], same


def _one_hot(indices, depth, axis, on, off):
    is_on = np.trunc(cast(indices, np.dtype("f8")))[..., None] == np.arange(depth)
    return np.moveaxis(np.where(is_on, bits(on), bits(off)), -1, axis).view(on.dtype)


@row(
    _one_hot,
    upstream=lambda indices, depth, axis, on, off: [
        form(indices, np.array(depth), on, off, iargs=[axis], dargs=[on.dtype]),
        form(indices, (0,), on, off, iargs=[axis, depth], targs=[3, 4], dargs=[on.dtype]),
    ],
    upstream_order=c_order,
    failing=[
        (TypeError, form(VECTOR)),
        (TypeError, form(VECTOR.astype("c8"), iargs=[0, 3])),
        (ValueError, form(VECTOR, iargs=[0, 0])),
        (ValueError, form(VECTOR, (-1,))),
        (IndexError, form(VECTOR, iargs=[2, 3])),
        (IndexError, form(VECTOR, iargs=[-3, 3])),
    ],
)
def onehot(draw):
    shape, depth = draw.shape(), draw.randint(1, 9)
    numbers = np.random.default_rng(draw.data.randrange(99)).integers(-8, 4 * depth + 8, shape)
    indices = draw.place(cast(np.asarray(numbers / 4), draw.castable()))
    return indices, depth, draw.axis(len(shape) + 1), draw.array(()), draw.array(())


def _kept(x, mask):
    return np.where(mask, bits(x), bits(np.zeros((), x.dtype))).view(x.dtype)


@row(
    lambda x, k: _kept(x, ~np.tri(*x.shape[-2:], k=max(min(k, 999), -999) - 1, dtype=bool)),
    upstream=lambda x, k: [form(x, iargs=[k] * bool(k))],
    failing=[(ValueError, form(SCALAR))],
)
def triu(draw):
    k = draw.choice((0, 1, -1, draw.randint(-20, 20), 2**63 - 1, -(2**63)))
    return draw.array(draw.shape(1)), k


@row(
    lambda rows, columns, k, dtype: cast(np.tri(rows, columns, k), dtype),
    upstream=lambda rows, columns, k, dtype: [form(iargs=[rows, columns, k], dargs=[dtype])],
    upstream_order=c_order,
    failing=[
        (ValueError, form(iargs=[-1])),
        (ValueError, form(iargs=[1, -1])),
        (TypeError, form()),
    ],
)
def tri(draw):
    return *draw.shape(2, 2), draw.randint(-9, 9), draw.source_dtype()


def _band(x, lower, upper):
    row, column = np.indices(x.shape[-2:])
    return _kept(
        x, ((row - column <= lower) | (lower < 0)) & ((column - row <= upper) | (upper < 0))
    )


@row(
    _band,
    upstream=lambda x, lower, upper: [
        form(x, iargs=[lower, upper]),
        form(x, np.int32(lower)[...], ((upper,),)),
    ],
    failing=[
        (ValueError, form(VECTOR, iargs=[0, 0])),
        (ValueError, form(MATRIX, iargs=[2, 0])),
        (ValueError, form(MATRIX, iargs=[0, 3])),
        (ValueError, form(MATRIX, (0, 0), (0,))),
        (TypeError, form(MATRIX, iargs=[0])),
        (TypeError, form(MATRIX, iargs=[0, 0, 0])),
        (TypeError, form(MATRIX, (0,), iargs=[0, 0])),
        (TypeError, form(MATRIX, SCALAR, SCALAR)),
    ],
)
def matrix_band_part(draw):
    x = draw.array(draw.shape(2))
    return x, *[draw.choice((-1, -99, draw.randrange(side or 9), 0)) for side in x.shape[-2:]]


def _sequence_mask(lengths, width, dtype):
    width = max(width, int(lengths.max(initial=0)))
    return cast(np.arange(width) < lengths.astype("i8")[..., None], dtype)


@row(
    _sequence_mask,
    upstream=lambda lengths, width, dtype: [
        form(lengths, iargs=[width, NUMBERS[dtype]], dargs=["f8"]),
        form(lengths, (width,), iargs=[NUMBERS[dtype]]),
        form(lengths, (width,), dargs=[dtype] * (dtype != BOOL)),
    ],
    needs_values=True,
    failing=[
        (TypeError, form(VECTOR)),
        (TypeError, form((1,), SCALAR)),
        (TypeError, form((1,), iargs=[1, 2])),
        (ValueError, form(np.uint64([2**64 - 1]))),
    ],
)
def sequence_mask(draw):
    dtype = draw.dtype if draw.dtype in NUMBERS else BOOL
    return draw.indices(draw.shape(), draw.randint(1, 20)), draw.randint(-2, 25), dtype


def _reversed_starts(x, lengths, sequence_axis, batch_axis):
    result = x.copy()
    entries = np.moveaxis(bits(result), (batch_axis, sequence_axis), (0, 1))
    for entry, length in zip(entries, lengths, strict=True):
        entry[:length] = entry[:length][::-1].copy()
    return result


@row(
    _reversed_starts,
    upstream=lambda x, lengths, *axes: [form(x, lengths, iargs=axes)],
    failing=[
        (ValueError, form(VECTOR, (1,), iargs=[0, 0])),
        (IndexError, form(MATRIX, (1, 1), iargs=[2, 0])),
        (ValueError, form(MATRIX, (1, 1, 1), iargs=[1, 0])),
        (ValueError, form(MATRIX, (1, 4), iargs=[1, 0])),
        (ValueError, form(MATRIX, (1, -1), iargs=[1, 0])),
        (TypeError, form(MATRIX, np.int16([1, 1]), iargs=[1, 0])),
        (TypeError, form(MATRIX, (1, 1), iargs=[1])),
    ],
)
def reverse_sequence(draw):
    x = draw.array(draw.shape(2))
    sequence_axis, batch_axis = draw.axes(x.ndim, 2)
    lengths = [draw.randint(0, x.shape[sequence_axis]) for _ in range(x.shape[batch_axis])]
    lengths = np.array(lengths, draw.choice(("i4", "i8")))
    return x, draw.place(lengths, may_repeat=False), sequence_axis, batch_axis


def _embedded(tables, indices):
    dtype = tables[0].dtype
    stacked = np.stack([bits(t if t.dtype == dtype else cast(t, dtype)) for t in tables])
    return (stacked if len(tables) > 1 else stacked[0])[indices.astype("i8").ravel()].view(dtype)


@row(
    _embedded,
    upstream=lambda tables, indices: [
        form(*tables, indices, iargs=[0]),
        form(*tables, indices.astype("f4"), iargs=[1]),
    ],
    casts=True,
    failing=[
        (IndexError, form(MATRIX, (2,), iargs=[0])),
        (IndexError, form(MATRIX, MATRIX, (2,), iargs=[0])),
        (ValueError, form(MATRIX, ((0,),), iargs=[0])),
        (ValueError, form(MATRIX, MATRIX.T, (0,), iargs=[0])),
        (TypeError, form(MATRIX, iargs=[0])),
        (TypeError, form(MATRIX, (0,))),
    ],
)
def embedding_lookup(draw):
    if draw.chance(0.5):
        x = draw.array(draw.shape(1))
        return [x], draw.indices((draw.randint(0, 9) * bool(len(x)),), len(x) or 1)
    tables = [draw.array(draw.shape(growth=4))]
    for _ in range(draw.randint(1, 3)):
        casts = draw.dtype in CASTABLE and draw.chance(0.2)
        tables.append(draw.array(tables[0].shape, draw.castable() if casts else None))
    return tables, draw.indices(draw.choice(((), (0,), (5,), (2, 3))), len(tables))


def _squares(draw):
    """The shape of one position's batch, the block, and margins that fit the whole."""
    shape, block = draw.shape(4, 4, growth=4), draw.randint(2, 3)
    amounts = [[draw.randint(0, min(n * block // 2, 3)) for _ in "ab"] for n in shape[1:3]]
    return shape, block, tuple(map(tuple, amounts))


_SQUARES = {
    "upstream": lambda x, block, amounts: [form(x, amounts, iargs=[block])],
    "upstream_order": c_order,
    "failing": [
        *[(ValueError, form(IMAGE, ((0, 0), (0, 0)), iargs=[block])) for block in (1, 0, -2, 5)],
        *[
            (ValueError, form(x, amounts, iargs=[2]))
            for x, amounts in product([MATRIX, IMAGE[[0] * 4]], [(0, 0, 0, 0), ((-2, 0), (0, 0))])
        ],
        (TypeError, form(IMAGE, np.zeros((2, 2)), iargs=[2])),
    ],
}


@row(lambda x, block, amounts: to_batch(x, (block, block), amounts), **_SQUARES)
def space_to_batch(draw):
    (n, h, w, c), block, amounts = _squares(draw)
    sides = [side * block - sum(pair) for side, pair in zip((h, w), amounts, strict=True)]
    return draw.array((n, *sides, c)), block, amounts


@row(lambda x, block, amounts: from_batch(x, (block, block), amounts), **_SQUARES)
def batch_to_space(draw):
    (n, *others), block, amounts = _squares(draw)
    return draw.array((n * block * block, *others)), block, amounts
