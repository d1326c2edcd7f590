"""Ops whose axes go by name."""

import exact_casts
import numpy as np
from exact_casts import CASTABLE

from op_table.row import MATRIX, VECTOR, in_floats, row


def _value_options(draw, shape):
    if draw.dtype not in CASTABLE or draw.chance(0.5):
        return {}
    options = {"dtype": draw.castable()}
    options |= {"scale": draw.factor(shape)} if draw.chance(0.5) else {}
    return in_floats(draw.dtype, options)


def _pattern(axes):
    names = [f"a{axis}" for axis in range(len(axes))]
    return f"{' '.join(names)} -> {' '.join(names[axis] for axis in axes)}"


def _axes_of(pattern):
    return [int(name[1:]) for name in pattern.split("->")[1].split()]


def _rearranged(x, pattern, reverse=(), **options):
    return exact_casts.convert(np.flip(np.array(x), reverse)[...], _axes_of(pattern), **options)


@row(
    _rearranged,
    upstream=None,
    casts=True,
    failing=[
        (ValueError, MATRIX, "a -> a"),
        (ValueError, MATRIX, "a b -> b"),
        (TypeError, MATRIX, 5),
        (ValueError, [], "a -> a"),
    ],
)
def rearrange(draw):
    source = draw.table_source() if draw.chance(0.2) else None
    if draw.chance(0.3):
        shape = draw.shape(min_rank=1, max_rank=31, growth=4)
        x = [draw.array(shape, source) for _ in range(draw.randint(1, 4))]
        shape = (len(x), *shape)
    else:
        x = draw.array(draw.shape(min_rank=1), source)
        shape = x.shape
    axes = draw.axes(len(shape), len(shape))
    if source is None:
        options = _value_options(draw, [shape[axis] for axis in axes])
    else:
        options = draw.table(source, shape, range(len(shape)))
    return x, _pattern(axes), options | {"reverse": draw.axes(len(shape))}


def _batched(items, pattern, ragged, align, **options):
    longest = np.max([item.shape for item in items], axis=0)
    converted = [exact_casts.convert(item, None, **options) for item in items]
    result = np.zeros((len(items), *longest), converted[0].dtype)
    for k, item in enumerate(converted):
        starts = (longest - item.shape) * ["start", "center", "end"].index(align) // 2
        result[k, *map(slice, starts, starts + item.shape)] = item
    return result.transpose(0, *[axis + 1 for axis in _axes_of(pattern)])


@row(
    _batched,
    upstream=None,
    casts=True,
    failing=[
        (ValueError, [VECTOR, VECTOR[1:]]),
        (ValueError, [VECTOR], {"ragged": 1}),
        (TypeError, [VECTOR], None, "c8"),
        (TypeError, 5),
    ],
)
def batch(draw):
    shape = draw.shape(min_rank=1, max_rank=31, growth=4)
    ragged = [axis % len(shape) for axis in draw.axes(len(shape))]
    source = draw.table_source() if draw.chance(0.2) else None
    shapes = [
        [draw.randint(n // 2, n) if k in ragged else n for k, n in enumerate(shape)]
        for _ in range(draw.randint(1, 4))
    ]
    items = [draw.array(each, source) for each in shapes]
    options = {"ragged": tuple(ragged), "align": draw.choice(("start", "center", "end"))}
    if source is None:
        options |= _value_options(draw, ())
    else:
        options |= draw.table(source, shape, sorted(set(range(len(shape))) - set(ragged)))
    return items, _pattern(draw.axes(len(shape), len(shape))), options
