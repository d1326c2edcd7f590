"""Casts to and from the 8-bit floats: every 8- and 16-bit source, and the edges of the rest."""

from functools import cache

import exact_casts
import ml_dtypes
import numpy as np
import pytest
from engine_settings import SIMD_LEVELS, engine_settings
from exact_casts import CASTABLE, assert_same, bits, edge_values
from guarded_memory import noise
from small_floats import E8M0, FLOAT8S, as_float64, every_code, nearest, ties_and_limits

import ndcore as nd

E4M3, E5M2 = FLOAT8S[:2]
each_float8 = pytest.mark.parametrize("dtype", FLOAT8S, ids=str)
each_readable = pytest.mark.parametrize("dtype", [*FLOAT8S, E8M0], ids=str)


@pytest.fixture
def levels(backend):
    return SIMD_LEVELS if backend == "cython" else [None]


@cache
def sources(dtype):
    if dtype.itemsize <= 2:
        return np.arange(256**dtype.itemsize).astype(f"u{dtype.itemsize}").view(dtype)
    return np.concatenate([edge_values(dtype), ties_and_limits(dtype), noise(1 << 13).view(dtype)])


def exactly(values):
    """As float64. An integer that this rounds is far beyond every float8."""
    return as_float64(bits(values) != 0 if values.dtype.kind == "b" else values)


def in_short_rows(values, dtype):
    """Rows with gaps between them cannot merge, so every value passes through a kernel's tail."""
    rows = np.resize(bits(values), (-(-len(values) // 7), 7))
    spaced = np.pad(rows, ((0, 0), (0, 1))).view(values.dtype)[:, :-1]
    out = nd.cast(spaced, out=np.empty((len(rows), 8), dtype)[:, :-1])
    return bits(out).reshape(-1)[: len(values)].view(dtype)


@pytest.mark.once
@each_float8
def test_the_reference_is_ml_dtypes_but_for_saturation(dtype):
    for source in map(np.dtype, ("f2", "f4", ml_dtypes.bfloat16)):
        values = sources(source)
        with np.errstate(all="ignore"):
            theirs = values.astype(dtype)
        overflowed = np.isnan(as_float64(theirs)) & ~np.isnan(as_float64(values))
        assert overflowed.any() == (dtype != E5M2)
        largest = float(ml_dtypes.finfo(dtype).max)
        theirs[overflowed] = np.copysign(largest, as_float64(values)[overflowed])
        assert_same(nearest(as_float64(values), dtype), theirs)


@each_float8
def test_every_dtype_rounds_once(dtype, levels):
    for source in {*CASTABLE, *FLOAT8S, E8M0} - {dtype}:
        values = sources(source)
        expected = nearest(exactly(values), dtype)
        swapped = bits(values).byteswap().view(source.newbyteorder())
        for level in levels:
            with engine_settings(level):
                assert_same(nd.cast(values, dtype), expected)
                assert_same(nd.cast(swapped, dtype), expected)
                assert_same(in_short_rows(values, dtype), expected)


@each_readable
def test_every_code_is_read(dtype, levels):
    codes = every_code(dtype)
    for target in CASTABLE:
        expected = exact_casts.cast(as_float64(codes), target)
        rounded = exact_casts.cast(as_float64(codes), target, nearest=True)
        for level in levels:
            with engine_settings(level):
                assert_same(nd.cast(codes, target), expected)
                assert_same(in_short_rows(codes, target), expected)
                assert_same(nd.convert(codes, None, target, rounding="nearest"), rounded)


@each_float8
def test_scaling_on_the_way_in_and_out(dtype):
    values = ties_and_limits(np.dtype("f4"))
    values = values[np.isfinite(values)]
    got = nd.convert(values, None, dtype, scale=0.3, offset=1)
    assert_same(got, nearest(as_float64(values * np.float32(0.3) + np.float32(1)), dtype))
    codes = every_code(dtype).reshape(16, 16)
    scale = np.arange(120, 136, dtype="u1").view(E8M0)
    expected = codes.T.astype("f4") * scale.astype("f4")
    assert_same(nd.convert(codes, (1, 0), "f4", scale=scale), expected, any_nan=True)


@each_float8
def test_elements(dtype):
    values = ties_and_limits(np.dtype("f8"))[::5]
    array = nd.asarray(np.zeros(len(values), dtype))
    for position, number in enumerate(values.tolist()):
        array.p(position, number)
    expected = nearest(values, dtype)
    assert_same(array, expected)
    read = [array.e(position) for position in range(len(values))]
    assert list(map(repr, read)) == list(map(repr, as_float64(expected).tolist()))
    array.p([0, 1], [3, -(10**6)])
    array.p(2, 10**30)
    assert_same(array.e([0, 1, 2]), nearest(np.array([3, -1e6, 1e30]), dtype))


@each_float8
def test_other_ops_cast_too(dtype):
    x = np.array([1.0, -2.0]).astype(dtype)
    assert_same(nd.pad(x, 1, constant_values=1e6), nearest(np.array([1e6, 1, -2, 1e6]), dtype))
    assert_same(nd.concat([x, np.float32([0.1])]), np.float32([1, -2, 0.1]))
    assert_same(nd.assign(x, np.array([3, 4])), np.array([3.0, 4.0]).astype(dtype))
    assert_same(nd.fill((), 1.5, dtype), np.array(1.5).astype(dtype))


@each_readable
@pytest.mark.parametrize(
    "two",
    [2, 2.0, np.longdouble(2), ml_dtypes.float8_e4m3(2), ml_dtypes.int4(2), np.array(2.0, object)],
    ids=lambda value: type(value).__name__,
)
def test_fill_values_that_only_ml_dtypes_can_cast(dtype, two):
    x = np.array([1.0]).astype(dtype)
    assert_same(nd.pad(x, (0, 1), constant_values=two), np.array([1.0, 2.0]).astype(dtype))
    assert_same(nd.ones_as(nd.fill_as(x, two)), x)


@each_readable
def test_bits_are_kept_within_one_dtype(dtype):
    codes = every_code(dtype)
    assert_same(nd.convert(codes, rounding="nearest"), codes)
    assert_same(nd.cast(codes.view(dtype.newbyteorder()), dtype), codes)


def test_powers_of_two_are_no_target():
    with pytest.raises(nd.DTypeError, match="float8_e8m0fnu"):
        nd.cast(np.ones(3), E8M0)
    with pytest.raises(nd.DTypeError, match="float8_e8m0fnu"):
        nd.convert(every_code(E8M0), scale=2)


@pytest.mark.parametrize("dtype", [E4M3, E5M2], ids=str)
def test_tensors_get_pytorchs_bits(dtype):
    torch = pytest.importorskip("torch", "2.13")
    values = torch.from_numpy(ties_and_limits(np.dtype("f4")))
    values, target = values[~values.isnan()], getattr(torch, dtype.name)
    assert torch.equal(
        nd.cast(values, target).view(torch.uint8), values.to(target).view(torch.uint8)
    )
