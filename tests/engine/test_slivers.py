"""Transposes beyond the caches with AVX2, which go by way of slivers, against NumPy."""

import numpy as np
import pytest
from engine_settings import SIMD_LEVELS, engine_settings
from exact_casts import assert_same
from test_kernels import check

import ndcore as nd
from ndcore._backends.selection import compiled

pytestmark = [
    pytest.mark.once,
    pytest.mark.skipif("avx2" not in SIMD_LEVELS, reason="only AVX2 has this mover"),
]


@pytest.fixture(params=[1, 3], ids="{} threads".format)
def lowered(request):
    with engine_settings("avx2", request.param, lowered=True):
        yield


def check_slivers(shape, dtype, axes, result=None, **options):
    factors = {name: options[name] for name in ("scale", "offset") if name in options}
    x = np.flip(np.empty(shape, dtype), options.get("flip", ()))
    assert "slivers" in nd.explain(nd.convert, x, axes, result, **factors)
    check(shape, dtype, axes, result=result, **options)


@pytest.mark.parametrize("item", [1, 2, 4, 8, 16])
@pytest.mark.parametrize("row_bytes", [1024, 1088, 1152, 1216, 1040, 1200])
def test_rows_at_every_alignment(lowered, item, row_bytes):
    dtype = f"u{item}" if item < 16 else "V16"
    for start in (*range(256, 320, 8), 257, 258, 260, 319, None):
        check_slivers((row_bytes // item, 131), dtype, (1, 0), out_start=start)


@pytest.mark.parametrize("dtype", ["u1", "u2", "u4", "u8"])
def test_sides_that_end_inside_a_square_or_a_step(lowered, dtype):
    item = np.dtype(dtype).itemsize
    for extra in (1, 3, 15, 17, 31, 33, 63):
        shape = (1024 // item + extra, max(32, 128 // item) + extra)
        check_slivers(shape, dtype, (1, 0))
        check_slivers(shape, dtype, (1, 0), flip=(0, 1), start=0, out_start=None)


@pytest.mark.parametrize("depth", [96, 100, 112, 128])
def test_volumes_whose_rows_have_few_bands(lowered, depth):
    for start in (256, 272, 260):
        check_slivers((depth, 7, 41), "u4", (2, 1, 0), out_start=start)
        check_slivers((2, depth, 7, 41), "u4", (0, 3, 2, 1), flip=(1, 3), out_start=start)
    check_slivers((6, 5, 4, depth // 6, 7, 9), "u8", (5, 2, 4, 1, 3, 0))


@pytest.mark.parametrize(
    ("dtype", "result"), [(">i2", "i2"), (">i4", "f4"), ("f4", "f2"), ("f8", "u1"), ("u2", "f2")]
)
@pytest.mark.parametrize("rows", [131, 1024, 1100, 2047])
def test_values_converted_as_they_are_read(dtype, result, rows):
    """A long stretch is converted in several pieces."""
    with engine_settings("avx2", 2, lowered=True):
        compiled.set_thresholds({"tile_bytes": 128 << 10})
        check_slivers((1031 // np.dtype(result).itemsize + 1, rows), dtype, (1, 0), result)


@pytest.mark.parametrize("factor_type", ["f2", "f4", "f8"])
def test_factors_for_each_row_or_layer(lowered, factor_type):
    random = np.random.default_rng(0)
    for shape in ((), (3, 1, 1, 1), (1, 70, 1, 1), (3, 1, 4, 1), (3, 70, 4, 1)):
        scale = random.random(shape).astype(factor_type)
        offset = random.random((70, 1, 1), "f4")[::-1] if shape else 0.5
        check_slivers((3, 140, 4, 70), "f4", (0, 3, 2, 1), "f4", scale=scale)
        check_slivers((3, 140, 4, 70), "f4", (0, 3, 2, 1), "f4", flip=3, scale=scale, offset=offset)


def test_columns_that_are_gathered_or_belong_to_several_arrays(lowered):
    random = np.random.default_rng(0)
    x, indices = random.random((500, 70), "f4"), random.integers(0, 500, 301)
    assert "slivers" in nd.explain(nd.gather, x.T, indices, 1)
    assert_same(nd.gather(x.T, indices, 1), x.T[:, indices])
    assert_same(nd.stack(list(x), -1), x.T)
    assert_same(np.array(nd.unstack(x, axis=-1)), x.T)
