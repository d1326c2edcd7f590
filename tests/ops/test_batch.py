"""``batch`` against a loop over NumPy."""

from random import Random

import numpy as np
import pytest
from engine_settings import SIMD_LEVELS, engine_settings
from exact_casts import assert_same
from peak_memory import peak_bytes

import ndcore as nd

TABLE = np.random.default_rng(1).standard_normal((3, 256)).astype("f4")


def images(*sides):
    random = np.random.default_rng(len(sides))
    return [random.integers(0, 256, (*each, 3), "u1") for each in sides]


def reference(items, axes, ragged, extents, align, fill):
    """The items are converted already, and ``fill`` broadcasts against one of them."""
    shape = [extents.get(axis, n) for axis, n in enumerate(items[0].shape)]
    data = np.empty((len(items), *shape), items[0].dtype)
    data[...] = fill
    mask = np.zeros((len(items), *[shape[axis] for axis in axes if axis in ragged]), bool)
    for k, item in enumerate(items):
        spare = [room - n for room, n in zip(shape, item.shape, strict=True)]
        starts = [{"start": 0, "center": each // 2, "end": each}[align] for each in spare]
        box = [slice(start, start + n) for start, n in zip(starts, item.shape, strict=True)]
        data[k, *box] = item
        mask[k, *[box[axis] for axis in axes if axis in ragged]] = True
    return data.transpose(0, *[axis + 1 for axis in axes]), mask


def check_random_batch(seed):
    random, numbers = Random(seed), np.random.default_rng(seed)
    rank = random.randint(1, 3)
    axes, names = random.sample(range(rank), rank), "abc"[:rank]
    ragged = random.sample(range(rank), random.randint(0, rank))
    flipped = random.sample(range(rank), random.randint(0, rank))
    fixed = [random.choice([1, 2, 3, 4, 19, 0][: 5 + (seed % 9 == 0)]) for _ in range(rank)]
    items = []
    for _ in range(random.choice([1, 2, 5, 9])):
        shape = [random.randint(0, 40) if k in ragged else fixed[k] for k in range(rank)]
        item = numbers.integers(0, 256, shape[::-1], "u1").T
        items.append(random.choice([item, item.copy(), np.flip(item)]))
    options = {
        "align": random.choice(["start", "center", "end"]),
        "multiple_of": random.choice([1, 8]),
    }
    unit = options["multiple_of"]
    extents = {k: -(-max(x.shape[k] for x in items) // unit) * unit for k in ragged}
    if ragged and random.random() < 0.3:
        extents = {k: random.randint(40, 45) for k in ragged}
        options["size"] = list(extents.values())
    converted, fill = [np.flip(x, flipped) for x in items], random.choice([0, 9])
    options["fill"] = fill
    if (steady := [k for k in range(rank) if k not in ragged]) and random.random() < 0.7:
        along = random.choice(steady)
        column = (-1, *[1] * (rank - 1 - along))
        vector = numbers.standard_normal(fixed[along]).astype("f4")
        options |= {"along": random.choice([along, names[along]]), "fill": -vector}
        fill = -vector.reshape(column)
        if random.random() < 0.5:
            options |= {"scale": vector, "offset": 0.5, "dtype": "f4"}
            converted = [x * vector.reshape(column) + np.float32(0.5) for x in converted]
        else:
            table = options["table"] = numbers.standard_normal((fixed[along], 256)).astype("f4")
            converted = [table[np.arange(fixed[along]).reshape(column), x] for x in converted]
    expected = reference(converted, axes, ragged, extents, options["align"], fill)
    out = np.flip(np.full_like(expected[0], 99)) if random.random() < 0.4 else None
    pattern = f"{' '.join(names)} -> {' '.join(names[axis] for axis in axes)}"
    listed = " ".join(names[k] for k in ragged) if seed % 2 else ragged
    results = nd.batch(
        items, pattern, ragged=listed, reverse=flipped, mask=True, out=out, **options
    )
    assert type(results) is tuple
    assert out is None or results[0] is out
    for result, wanted in zip(results, expected, strict=True):
        assert_same(result, wanted)


@pytest.mark.parametrize("simd", SIMD_LEVELS)
@pytest.mark.parametrize("lowered", [False, True])
def test_random_batches(backend, simd, lowered):
    first = 1000 * (2 * SIMD_LEVELS.index(simd) + lowered)
    with engine_settings(simd, 3 if lowered else 1, lowered):
        for seed in range(first, first + (150 if backend == "cython" else 40)):
            check_random_batch(seed)


def test_token_rows_as_lists():
    ids = nd.batch([[5, 6, 7], [], [8]], ragged=0, fill=-1, align="end", multiple_of=4)
    assert_same(ids, np.array([[-1, 5, 6, 7], [-1] * 4, [-1, -1, -1, 8]]))


def test_dtypes_promote_as_in_stack_unless_one_is_given():
    items = [np.ones(2, "u1"), np.ones(1, "f2"), np.ones(2, ">i2")]
    assert_same(nd.batch(items, ragged=0), np.float32([[1, 1], [1, 0], [1, 1]]))
    assert_same(
        nd.batch(items, None, "i1", ragged=0, fill=300.0), np.int8([[1, 1], [1, 127], [1, 1]])
    )


@pytest.mark.parametrize(
    ("dtype", "fill"),
    [(">c8", 2j), ("U2", "ab"), (np.dtype([("a", "u1"), ("b", ">f4")], align=True), (1, 2.0))],
    ids=["complex", "text", "record"],
)
def test_dtypes_that_can_only_be_moved(dtype, fill):
    items = [np.arange(n).astype(dtype) for n in (3, 1)]
    result = nd.batch(items, ragged=0, fill=fill)
    assert result.dtype == np.dtype(dtype).newbyteorder("=")
    assert result.tolist() == [items[0].tolist(), [*items[1].tolist(), fill, fill]]


def test_more_items_than_are_read_at_once():
    rows = [np.arange(k % 7) + k for k in range(5000)]
    expected = reference(rows, [0], [0], {0: 6}, "end", 0)
    for result, wanted in zip(
        nd.batch(rows, ragged=0, align="end", mask=True), expected, strict=True
    ):
        assert_same(result, wanted)


def test_an_item_may_lie_in_out():
    out = np.arange(6).reshape(2, 3)
    nd.batch([out[1, :2], out[0]], ragged=0, out=out)
    assert out.tolist() == [[3, 4, 0], [0, 1, 2]]


@pytest.mark.parametrize(
    ("items", "options", "words"),
    [
        ([*images((4, 4)), np.zeros((4, 4, 4), "u1")], {}, r"item 1 has shape \(4, 4, 4\)"),
        ([*images((4, 4)), np.zeros((4, 4), "u1")], {}, r"item 1 has shape \(4, 4\)"),
        (images((4, 4), (4, 3)), {"ragged": "h"}, r"item 1 has shape \(4, 3, 3\)"),
        (images((4, 4), (2, 5)), {}, "item 1 has length 5 on axis w, above the size of 4"),
        (images((4, 4), (2, 2)), {"ragged": "h x"}, "unknown axis 'x'"),
        (images((4, 4), (2, 2)), {"ragged": "h h"}, "twice"),
        (images((4, 4), (2, 2)), {"size": (4, 4, 4)}, "one number or 2"),
        (images((4, 4), (2, 2)), {"table": TABLE[:, 1:]}, "256 entries"),
        (images((4, 4), (2, 2)), {"fill": [1, 2]}, "fill has 2 values"),
        (images((4, 4), (2, 2)), {"align": "left"}, "align must be one of"),
        (images((4, 4), (2, 2)), {"multiple_of": 0}, "at least 1"),
        (images((4, 4), (2, 2)), {"pattern": "h w c -> c (h w)"}, "only permute"),
        ([*images((4, 4)), np.zeros((4, 4, 3), "u2")], {}, "uint16 and uint8"),
        ([], {}, "at least one"),
    ],
)
@pytest.mark.parametrize("mask", [False, True])
def test_bad_input_writes_nothing(items, options, words, mask):
    out = np.full((2, 3, 4, 4), 7, "f4")
    usual = {"pattern": "h w c -> c h w", "ragged": "h w", "size": 4, "table": TABLE, "along": "c"}
    with pytest.raises(nd.NdcoreError, match=f"^batch: .*{words}"):
        nd.batch(items, out=out, mask=mask, **usual | options)
    assert (out == 7).all()


@pytest.mark.once
def test_memory_is_that_of_the_result():
    items = images((600, 300), (300, 600), (500, 500))

    def collate():
        return nd.batch(items, "h w c -> c h w", ragged="h w", table=TABLE, along="c", mask=True)

    with engine_settings(threads=1):
        assert peak_bytes(collate) < 3 * 600 * 600 * (3 * 4 + 1) + 2**20


@pytest.mark.once
def test_items_are_shared_among_threads():
    with engine_settings(threads=2):
        text = nd.explain(nd.batch, images(*[(200, 200 + k) for k in range(8)]), ragged=1)
    assert "8 items, shared among threads=2" in text


def test_tensors_equal_pad_sequence():
    torch = pytest.importorskip("torch")
    for dtype in (torch.int64, torch.bfloat16):
        rows = [torch.arange(2 * n).to(dtype).reshape(n, 2) for n in (3, 0, 7, 1)]
        for side, align in (("right", "start"), ("left", "end")):
            expected = torch.nn.utils.rnn.pad_sequence(rows, True, -1, side)
            result, mask = nd.batch(rows, ragged=0, fill=-1, align=align, mask=True)
            assert result.dtype == dtype
            assert torch.equal(result, expected)
            assert torch.equal(mask, expected[..., 0] != -1)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "int64", "complex128", ">i4"])
@pytest.mark.parametrize("align", ["start", "center", "end"])
def test_long_rows_with_their_fill_between_them(dtype, align):
    random = np.random.default_rng(5)
    for rank in (1, 2, 3, 4):
        shapes = [(*random.integers(0, 4, rank - 1), random.integers(60, 90)) for _ in range(5)]
        shapes += [(2,) * (rank - 1) + (0,), (3,) * (rank - 1) + (70,)]
        items = [random.integers(0, 99, shape).astype(dtype) for shape in shapes]
        items[-1] = items[-1][::-1]
        longest = np.max(shapes, 0)
        expected = np.full((len(items), *longest), 113, dtype)
        covered = np.zeros(expected.shape, bool)
        for k, item in enumerate(items):
            starts = (longest - item.shape) * ["start", "center", "end"].index(align) // 2
            place = (k, *map(slice, starts, starts + item.shape))
            expected[place], covered[place] = item, True
        result, mask = nd.batch(items, ragged=list(range(rank)), align=align, fill=113, mask=True)
        assert np.array_equal(result, expected)
        assert np.array_equal(mask, covered)
