"""Seeded inputs for the rows of the op table."""

from functools import cache
from math import prod
from random import Random

import ml_dtypes
import numpy as np
from exact_casts import BFLOAT16, CASTABLE, FORMATS, INTEGERS, bits, cast, edge_values
from guarded_memory import GUARD_BYTES, Placed, extent, noise, region

RECORD = np.dtype([("tag", "u1"), ("value", "i4"), ("pair", "u2", (2,))])
RAW = [np.dtype(name) for name in ("S1", "V2", "V3", "S5", "V6", "V7", "U3", "c8", "c16", "M8[s]")]
RAW += [np.dtype(name) for name in ("V17", "V40", ml_dtypes.float8_e4m3fn)] + [RECORD]
LAYOUTS = ["C", "Fortran", "sliced", "reversed", "broadcast", "empty", "rank 0", "foreign"]
_POOL = 1 << 14


@cache
def _pools(dtype):
    """Everyday values, any bits, and a mixture with the values at which casts turn."""
    wild = noise(_POOL * dtype.itemsize).view(dtype)
    generator = np.random.default_rng(1)
    tame = cast(generator.integers(-600, 1200, _POOL) / 4, dtype)
    if dtype.kind == "b":
        tame = generator.random(_POOL) < 0.5
    edges = np.resize(generator.permutation(bits(edge_values(dtype))), _POOL)
    mixed = np.choose(generator.integers(0, 3, _POOL), [bits(tame), bits(wild), edges])
    return tame, wild, mixed.view(dtype)


class Draw(Random):
    """One call's inputs. ``dtype`` and ``layout`` (one of LAYOUTS) are random unless given.

    Seeds 2k and 2k + 1 give the same layouts and arguments, with other values at other addresses,
    so the second call meets the plan that the first one cached.
    """

    def __init__(self, seed, dtype=None, layout=None):
        super().__init__(seed // 2)
        self.data = Random(f"data {seed}")
        self.layout = layout
        self.dtype = self.choice(CASTABLE if self.chance(0.8) else RAW) if dtype is None else dtype
        self.budget = 200 if layout else self.choices((400, 4000, 50_000), (30, 48, 22))[0]
        if not layout and self.chance(0.001):
            self.budget = 4_000_000 // max(self.dtype.itemsize, 4)
        self.inputs = []

    def chance(self, probability):
        return self.random() < probability

    def castable(self):
        return self.choice(CASTABLE)

    def source_dtype(self):
        """The call's dtype, for an op that needs a castable one."""
        return self.dtype if self.dtype in CASTABLE else self.castable()

    def axis(self, rank):
        return self.randrange(-rank, rank)

    def axes(self, rank, count=None):
        """Distinct axes, some counted from the end."""
        chosen = self.sample(range(rank), self.randint(0, rank) if count is None else count)
        return tuple(axis - rank if self.chance(0.2) else axis for axis in chosen)

    def _extent(self):
        if self.chance(0.05 if self.budget <= 400 else 0.3 if self.budget <= 4000 else 0.6):
            return self.choice((32, 64, 128, 256)) if self.chance(0.2) else self.randint(30, 300)
        return self.randint(1, 4) if self.chance(0.4) else self.randint(1, 17)

    def shape(self, min_rank=0, max_rank=32, growth=1):
        """A shape that still fits the budget when the op multiplies its size by ``growth``."""
        if self.layout:
            rank = 0 if self.layout == "rank 0" else self.randint(1, 4)
        elif self.chance(0.04):
            rank = self.randint(7, 32)
        else:
            rank = self.choices(range(7), (2, 10, 28, 30, 18, 8, 4))[0]
        rank = min(max(rank, min_rank), max_rank)
        shape = [self._extent() if rank < 7 else self.randint(1, 3) for _ in range(rank)]
        budget = max(self.budget // growth, 1)
        if shape and self.budget > 4000 and self.chance(0.2 if self.budget < 10**5 else 1):
            shape[self.randrange(rank)] *= max(budget // prod(shape), 1)
        while prod(shape) > budget:
            axis = self.randrange(rank)
            shape[axis] = self.randint(1, max(shape[axis] - 1, 1))
        if shape and (self.layout == "empty" if self.layout else self.chance(0.03)):
            shape[self.randrange(rank)] = 0
        return tuple(shape)

    def reshaped(self, shape):
        """Another shape of the same size."""
        size, extents = prod(shape), [1] * self.randint(int(prod(shape) != 1), 5)
        if size == 0:
            return (*(self.randint(0, 3) for _ in extents[1:]), 0)
        for factor in (2, 3, 5, 7, 11, 13, 17):
            while size % factor == 0:
                extents[self.randrange(len(extents))] *= factor
                size //= factor
        if size > 1:
            extents[self.randrange(len(extents))] *= size
        return tuple(extents)

    def narrowed(self, shape):
        """A shape that broadcasts to ``shape``."""
        kept = shape[self.randint(0, len(shape)) :] if self.chance(0.4) else shape
        return tuple(1 if self.chance(0.4) else n for n in kept)

    def values(self, shape, dtype, tame=False):
        size, start = prod(shape), self.data.randrange(_POOL)
        if dtype not in CASTABLE:
            return noise(size * dtype.itemsize, start).view(dtype).reshape(shape)
        pool = bits(_pools(dtype)[0 if tame else self.data.randrange(3)])
        part = pool[start : start + size] if start + size <= _POOL else np.resize(pool[1:], size)
        return part.view(dtype).reshape(shape)

    def number(self, dtype=None):
        """A Python number, which fits the dtype if one is given."""
        kind = self.choice((bool, int, float, float, float))
        if kind is float:
            return self.data.choice((1 / 255, -0.0, 0.0, 1.0, 0.5, -2.5, 1e10, self.data.random()))
        number = self.data.choice((0, 1, -1, 3, 300, -(2**31) - 5, 2**53 + 1))
        if dtype is not None and dtype.kind in "iu":
            number = min(max(number, np.iinfo(dtype).min), np.iinfo(dtype).max)
        return kind(number)

    def array(self, shape=None, dtype=None, tame=False):
        """An input, of the call's dtype and of any shape unless told otherwise."""
        shape = self.shape() if shape is None else tuple(shape)
        return self.place(self.values(shape, self.dtype if dtype is None else dtype, tame))

    def indices(self, shape, lengths):
        """Valid indices of any integer dtype. ``lengths`` broadcasts against the shape."""
        dtype, lengths = self.choice(INTEGERS), np.asarray(lengths, "i8")
        reach = np.minimum(lengths, min(np.iinfo(dtype).max, 2**62))
        values = noise(4 * prod(shape), self.data.randrange(_POOL)).view("u4").reshape(shape)
        values = values % (2 * reach) - reach if dtype.kind == "i" else values % reach
        values = np.asarray(values).astype(dtype)
        # A repeated element could be a valid index for one axis and not for another.
        placed = self.place(values, may_repeat=lengths.ndim == 0)
        if np.isin(placed, values).all():
            return placed
        # Windows that overlap by part of an element have mixed the bytes of two indices.
        self.inputs.pop()
        return self.place(values, may_repeat=False)

    def place(self, values, may_repeat=True):
        placed = self._placed(values.shape, values.dtype, may_repeat)
        placed.window[:] = noise(len(placed.window), self.data.randrange(_POOL))
        placed.write(values)
        placed.array.flags.writeable = self.data.random() < 0.7
        self.inputs.append(placed)
        return placed.array

    def output(self, shape, dtype, slot=0, may_overlap=True):
        """A target, sometimes laid over an input."""
        placed = self._placed(shape, dtype, may_repeat=False, slot=f"output {slot}")
        placed.window[:] = noise(len(placed.window), self.data.randrange(_POOL))
        if not (may_overlap and self.inputs and self.data.random() < 0.2):
            return placed
        under = self.data.choice(self.inputs)
        near = self.data.choice((0, dtype.itemsize, -dtype.itemsize, 1))
        anywhere = self.data.randint(-placed.length, under.length)
        room = len(under.memory) - placed.length
        start = min(max(under.start + self.data.choice((near, anywhere)), 0), room)
        if start < 0:
            return placed
        return Placed(under.memory, start, shape, placed.array.strides, placed.array.dtype)

    def _placed(self, shape, dtype, may_repeat, slot=None):
        layout, size = self.layout, dtype.itemsize
        strides = self._strides(shape, size, may_repeat)
        can_swap = size > 1 and (dtype.kind not in "SV" or dtype in (RECORD, BFLOAT16))
        if can_swap and (layout == "foreign" if layout else self.chance(0.15)):
            dtype = dtype.newbyteorder()
        length = extent(shape, strides, size)[0]
        memory = region(len(self.inputs) if slot is None else slot, length)
        if layout:
            start = GUARD_BYTES + (layout == "foreign")
        else:
            aligned = GUARD_BYTES + self.data.randrange(0, 64, min(size & -size, 16))
            misaligned = GUARD_BYTES + self.data.randrange(64)
            ends = (0, len(memory) - length, len(memory) - length)
            start = self.data.choice((*ends, GUARD_BYTES, aligned, aligned, misaligned))
        return Placed(memory, start, shape, strides, dtype)

    def _strides(self, shape, itemsize, may_repeat):
        rank, layout = len(shape), self.layout
        fastest_first = list(range(rank))[:: 1 if layout == "Fortran" else -1]
        if layout:
            features = {layout}
        else:
            if self.chance(0.4):
                self.shuffle(fastest_first) if self.chance(0.6) else fastest_first.reverse()
            odds = {"sliced": 0.25, "reversed": 0.25, "broadcast": 0.08, "foreign": 0.05}
            features = {name for name, odd in odds.items() if self.chance(odd)}
            features |= {"windows"} if self.chance(0.02) else set()
        strides, stride = [0] * rank, itemsize + ("foreign" in features)
        gaps = self.sample(range(rank), min(rank, self.randint(1, 2)) * ("sliced" in features))
        for axis in fastest_first:
            if axis in gaps and self.chance(0.5):
                stride *= self.randint(2, 4)
            elif axis in gaps:
                stride += itemsize * self.randint(1, 3)
            strides[axis] = stride
            if not (may_repeat and "windows" in features and self.chance(0.5)):
                stride *= max(shape[axis], 1)
        for feature, factor in (("reversed", -1), ("broadcast", 0 if may_repeat else 1)):
            if rank and feature in features:
                for axis in self.sample(range(rank), self.randint(1, min(rank, 3))):
                    strides[axis] *= factor
        return tuple(strides)

    def factor(self, shape):
        """A scale or an offset for a result of this shape: a number, per channel, or full."""
        kind = self.choice(("number", "number", "channel", "channel", "some axes", "full"))
        if kind == "number" or not shape:
            return self.number()
        if kind == "channel":
            axis = self.randrange(len(shape))
            shape = (shape[axis],) + (1,) * (len(shape) - axis - 1)
        elif kind == "some axes":
            shape = self.narrowed(shape)
        dtype = self.choice(list(FORMATS)[2:]) if self.chance(0.8) else self.castable()
        return self.array(shape, dtype, tame=self.data.random() < 0.8)

    def table_source(self):
        """The dtype of an input that a table can be looked up by."""
        return np.dtype("u1" if self.chance(0.85) else "u2")

    def table(self, source, shape, axes):
        """The options for a table of the call's dtype, perhaps with rows along one of the axes."""
        axes = [axis for axis in axes if shape[axis] <= (16 if source.itemsize == 1 else 2)]
        options = {"along": self.choice(axes)} if axes and self.chance(0.6) else {}
        rows = [shape[axis] for axis in options.values()]
        entries = np.arange(256**source.itemsize, dtype="f4")
        if self.dtype in FORMATS and self.chance(0.5):
            # The engine computes such a table, in place of looking it up.
            mean, std = (
                np.float32([self.data.uniform(0.2, 0.6) for _ in range(prod(rows))]) for _ in "ms"
            )
            values = (entries / 255 - mean[:, None]) / std[:, None]
            table = self.place(cast(values.reshape(*rows, len(entries)), self.dtype))
        else:
            table = self.array((*rows, len(entries)))
        return options | {"table": table}
