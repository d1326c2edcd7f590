"""Ops that copy a part of an array, or cut it into a batch."""

from math import prod

import numpy as np

from op_table.row import IMAGE, MATRIX, SCALAR, VECTOR, c_order, form, row


def _box(x, begin, size):
    return x[*(slice(b, None if n < 0 else b + n) for b, n in zip(begin, size, strict=True)), ...]


@row(
    _box,
    upstream=lambda x, begin, size: [form(x, begin, size), form(x, iargs=begin + size)],
    upstream_order=c_order,
    failing=[
        (ValueError, VECTOR, [-1], [1]),
        (IndexError, VECTOR, [2], [3]),
        (IndexError, VECTOR, [5], [-1]),
        (ValueError, VECTOR, [0], [-2]),
        (ValueError, MATRIX, [0], [1]),
        (TypeError, form(MATRIX, iargs=[0, 0, 1])),
    ],
)
def slice_(draw):
    x = draw.array()
    begin = tuple(draw.randint(0, n // draw.choice((1, 2, 4, 8))) for n in x.shape)
    rooms = [n - start for n, start in zip(x.shape, begin, strict=True)]
    return x, begin, tuple(draw.choice((-1, draw.randint(room // 2, room))) for room in rooms)


def encoded(key):
    """The arguments of ``strided_slice`` that mean ``x[key]``."""

    def mask(is_set):
        return sum(1 << k for k, entry in enumerate(key) if is_set(entry))

    ranges = [e if type(e) is slice else slice(e if type(e) is int else 7, 7) for e in key]
    return (
        tuple(7 if each.start is None else each.start for each in ranges),
        tuple(-7 if each.stop is None else each.stop for each in ranges),
        tuple(each.step or 1 for each in ranges),
        {
            "begin_mask": mask(lambda entry: type(entry) is slice and entry.start is None),
            "ellipsis_mask": mask(lambda entry: entry is ...),
            "end_mask": mask(lambda entry: type(entry) is slice and entry.stop is None),
            "new_axis_mask": mask(lambda entry: entry is None),
            "shrink_axis_mask": mask(lambda entry: type(entry) is int),
        },
    )


def _indexed(x, begin, end, strides, **masks):
    key = []
    for k, (start, stop, step) in enumerate(zip(begin, end, strides, strict=True)):
        no_start, ellipsis, no_stop, new_axis, shrink = (mask >> k & 1 for mask in masks.values())
        bounds = slice(None if no_start else start, None if no_stop else stop, step)
        key.append(... if ellipsis else None if new_axis else start if shrink else bounds)
    return x[tuple(key) if ... in key else (*key, ...)]


@row(
    _indexed,
    upstream=lambda x, begin, end, strides, **masks: (
        [
            form(x, begin, end, strides, iargs=list(masks.values())),
            form(x, iargs=[*masks.values(), *begin, *end, *strides]),
        ]
        * bool(begin)
    ),
    upstream_order=c_order,
    failing=[
        (ValueError, VECTOR, [0], [1], [0]),
        (ValueError, VECTOR, [0], [1, 2]),
        (IndexError, VECTOR, [0, 0], [1, 1]),
        (IndexError, VECTOR, [4], [5], {"shrink_axis_mask": 1}),
        (ValueError, VECTOR, [0], [1], [-1], {"shrink_axis_mask": 1}),
        (ValueError, MATRIX, [0, 0], [0, 0], {"ellipsis_mask": 3}),
        (TypeError, form(VECTOR, iargs=[0] * 5)),
        (TypeError, form(VECTOR, iargs=[0] * 5 + [0, 1])),
        (IndexError, form(VECTOR, iargs=[0] * 5 + [0, 5, 1])),
        (ValueError, form(VECTOR, (0,), (1,), (1,), iargs=[0] * 5 + [0, 1, 1])),
    ],
)
def strided_slice(draw):
    x = draw.array(draw.shape(max_rank=30))
    key = []
    for n in x.shape:
        start, stop = (None if draw.chance(0.7) else draw.randint(-n - 2, n) for _ in range(2))
        bounds = slice(start, stop, draw.choice((1, 1, 1, -1, -1, 2, -2, 3, -5)))
        key.append(draw.axis(n) if n and draw.chance(0.15) else bounds)
    start = draw.randint(0, x.ndim)
    if draw.chance(0.4):
        key[start : draw.randint(start, x.ndim)] = [...]
    elif draw.chance(0.3):
        del key[start:]
    for _ in range(draw.choice((0, 0, 1, 2))):
        key.insert(draw.randint(0, len(key)), None)
    return x, *encoded(key)


def batch_shape(draw, lengths, block):
    """A shape for the indices, with which the result stays within the budget."""
    if 0 in lengths:
        return (0,)
    return draw.shape(max_rank=3, growth=max(block, 1))


def _gather_forms(x, indices, axis):
    forms = [form(x, indices, iargs=[axis]), form(x, indices.astype("f8"), (axis,), iargs=[9])]
    if indices.ndim == 0 or (indices.ndim == 1 and indices.size > 1):
        forms.append(form(x, iargs=[axis, *indices.ravel().tolist()]))
    return forms


@row(
    lambda x, indices, axis: x[*[slice(None)] * (axis % x.ndim), indices.astype("i8"), ...],
    upstream=_gather_forms,
    failing=[
        (IndexError, VECTOR, [0, 4]),
        (IndexError, VECTOR, [0, -5]),
        (IndexError, VECTOR, np.uint64([2**64 - 1])),
        (IndexError, VECTOR, [2**64]),
        (IndexError, VECTOR[:0], [0]),
        (IndexError, MATRIX[:0], [3], 1),
        (IndexError, SCALAR, [0]),
        (IndexError, MATRIX, [0], -3),
        (TypeError, VECTOR, [0.0]),
        (TypeError, VECTOR, np.array([True])),
        (TypeError, form(VECTOR, iargs=[0])),
        (IndexError, form(VECTOR, np.array([np.nan]))),
    ],
)
def gather(draw):
    x = draw.array(draw.shape(1, 29))
    axis = draw.axis(x.ndim)
    length = x.shape[axis]
    return x, draw.indices(batch_shape(draw, [length], x.size // (length or 1)), length or 1), axis


def _looked_up(x, indices):
    if not indices.shape[-1]:
        return np.broadcast_to(x, indices.shape[:-1] + x.shape)
    return x[*np.moveaxis(indices.astype("i8"), -1, 0), ...]


@row(
    _looked_up,
    upstream=lambda x, indices: [form(x, indices)],
    upstream_order=c_order,
    failing=[
        (IndexError, MATRIX, [[0, 0], [2, 0]]),
        (IndexError, MATRIX, [[0, -4]]),
        (ValueError, MATRIX, [0, 0, 0]),
        (ValueError, MATRIX, 0),
        (TypeError, MATRIX, VECTOR[:1]),
        (TypeError, form(MATRIX)),
    ],
)
def gather_nd(draw):
    x = draw.array(draw.shape(max_rank=29))
    depth = draw.randint(min(x.ndim, draw.chance(0.9)), x.ndim)
    batch = batch_shape(draw, x.shape[:depth], prod(x.shape[depth:]) * depth or x.size)
    return x, draw.indices((*batch, depth), [n or 1 for n in x.shape[:depth]])


def _phases(blocks):
    """For each position in a block, in C order, the index of the elements that have it."""
    for phase in np.ndindex(*blocks):
        yield slice(None), *(slice(p, None, b) for p, b in zip(phase, blocks, strict=True))


def _inside(shape, amounts):
    spatial = zip(shape[1:], amounts, strict=False)
    return slice(None), *(slice(before, n - after) for n, (before, after) in spatial)


def to_batch(x, blocks, amounts):
    added = [0, *map(sum, amounts)] + [0] * (x.ndim - len(blocks) - 1)
    padded = np.zeros(np.add(x.shape, added), x.dtype)
    padded[_inside(padded.shape, amounts)] = x
    return np.concatenate([padded[phase] for phase in _phases(blocks)])


def from_batch(x, blocks, amounts):
    factors = [*blocks] + [1] * (x.ndim - len(blocks) - 1)
    whole = np.empty((len(x) // prod(blocks), *map(int.__mul__, x.shape[1:], factors)), x.dtype)
    for phase, part in zip(_phases(blocks), np.split(x, prod(blocks)), strict=True):
        whole[phase] = part
    return whole[_inside(whole.shape, amounts)]


def _grid(draw):
    """The shape of one position's batch, the blocks, and margins that fit the whole."""
    shape = draw.shape(2, 8, growth=8)
    blocks = [draw.choice((1, 2, 2, 3, 4)) for _ in range(draw.randint(1, len(shape) - 1))]
    while prod(blocks) > 36:
        blocks[draw.randrange(len(blocks))] = 1
    amounts = []
    for n, block in zip(shape[1:], blocks, strict=False):
        before = draw.randint(0, min(n * block // 2, 5))
        amounts.append((before, draw.randint(0, min(n * block - before, draw.choice((1, 5))))))
    return shape, tuple(blocks), tuple(amounts)


_BATCH = {
    "upstream": lambda x, blocks, amounts: [form(x, blocks, amounts)],
    "upstream_order": c_order,
}
_BAD_BATCHES = [
    (ValueError, IMAGE, [0]),
    (ValueError, IMAGE, [3]),
    (ValueError, IMAGE, [1, 1, 1, 1]),
    (ValueError, IMAGE, [2], [(-1, 1)]),
    (ValueError, IMAGE, [2], [(0, 0), (0, 0)]),
    (ValueError, form(IMAGE, (2,), (0, 0))),
    (ValueError, form(IMAGE, ((2,),), ((0, 0),))),
    (TypeError, form(IMAGE, (2,))),
]


@row(to_batch, **_BATCH, failing=_BAD_BATCHES)
def space_to_batch_nd(draw):
    shape, blocks, amounts = _grid(draw)
    spatial = [n * b - sum(pair) for n, b, pair in zip(shape[1:], blocks, amounts, strict=False)]
    return draw.array((shape[0], *spatial, *shape[len(blocks) + 1 :])), blocks, amounts


@row(from_batch, **_BATCH, failing=[*_BAD_BATCHES, (ValueError, IMAGE, [2], [(5, 4)])])
def batch_to_space_nd(draw):
    shape, blocks, amounts = _grid(draw)
    return draw.array((shape[0] * prod(blocks), *shape[1:])), blocks, amounts
