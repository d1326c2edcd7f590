"""Casts between all castable dtypes: every 8- and 16-bit source, and the edges of the rest."""

import math
from fractions import Fraction
from functools import cache

import exact_casts
import numpy as np
import pytest
from engine_settings import SIMD_LEVELS, engine_settings
from exact_casts import CASTABLE, FORMATS, INTEGERS, assert_same, bits, edge_values, widened
from guarded_memory import clean, noise

import ndcore as nd

each_source = pytest.mark.parametrize("source", CASTABLE, ids=str)


@pytest.fixture
def levels(backend):
    return SIMD_LEVELS if backend == "cython" else [None]


@cache
def sources(dtype):
    if dtype.itemsize <= 2:
        return np.arange(256**dtype.itemsize).astype(f"u{dtype.itemsize}").view(dtype)
    return np.concatenate([edge_values(dtype), noise(1 << 15).view(dtype)])


def reordered(values):
    """The same values in the other byte order."""
    return bits(values).byteswap().view(values.dtype.newbyteorder())


def by_definition(value, dtype, nearest):
    """One Python number as ``dtype``, by rational arithmetic."""
    if dtype.kind == "b":
        return value != 0
    if dtype in INTEGERS:
        low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
        if type(value) is not float:
            return (value - low) % (high - low + 1) + low
        bounded = 0 if math.isnan(value) else min(max(value, low), high)
        return round(bounded) if nearest else int(bounded)
    if value == 0 or not math.isfinite(value):
        return float(value)
    precision, least, greatest = FORMATS[dtype]
    exponent = abs(value).bit_length() if type(value) is int else math.frexp(value)[1]
    unit = Fraction(2) ** (max(exponent, least) - precision)
    rounded = abs(round(Fraction(value) / unit) * unit)
    return math.copysign(math.inf if rounded >= 2**greatest else float(rounded), value)


@pytest.mark.once
@each_source
def test_the_reference_follows_the_definition(source):
    values = edge_values(source)
    values = values[:: len(values) // 1500 | 1]
    numbers = (widened(values) if source in FORMATS else values).tolist()
    for target in CASTABLE:
        for nearest in (False, True)[: 1 + (target in INTEGERS)]:
            got = exact_casts.cast(values, target, nearest)
            got = (widened(got) if target in FORMATS else got).tolist()
            wanted = [by_definition(number, target, nearest) for number in numbers]
            assert list(map(repr, got)) == list(map(repr, wanted)), target


@each_source
def test_vector_bodies(source, levels):
    values = sources(source)
    for target in CASTABLE:
        expected = exact_casts.cast(values, target)
        for level in levels:
            with engine_settings(level):
                assert_same(nd.cast(values, target), expected, any_nan=source != target)


@each_source
def test_tails_and_strides(source, levels):
    """Rows with gaps between them cannot merge, so each value also passes through a short tail."""
    values = sources(source)
    for target in CASTABLE:
        expected = exact_casts.cast(values, target)
        for level in levels:
            with engine_settings(level):
                for width in (1, 7, 37):
                    shape = (-(-len(values) // width), width + 1)
                    rows = np.resize(bits(values), (shape[0], width))
                    spaced = np.pad(rows, ((0, 0), (0, 1))).view(source)[:, :-1]
                    out = nd.cast(spaced, out=np.empty(shape, target)[:, :-1])
                    got = clean(out).reshape(-1)[: len(values)]
                    assert_same(got, expected, any_nan=source != target)


@each_source
def test_every_short_length(source, levels):
    values = np.resize(np.random.default_rng(0).permutation(bits(edge_values(source))), 2500)
    pieces = np.split(values.view(source), np.cumsum(range(1, 70)))
    for target in CASTABLE:
        expected = exact_casts.cast(values.view(source), target)
        for level in levels:
            with engine_settings(level):
                got = np.concatenate([nd.cast(piece, target) for piece in pieces])
                assert_same(got, expected, any_nan=source != target)


@each_source
def test_either_byte_order(source, levels):
    values = sources(source)
    for target in CASTABLE:
        expected, any_nan = exact_casts.cast(values, target), source != target
        for level in levels:
            with engine_settings(level):
                assert_same(nd.cast(reordered(values), target), expected, any_nan=any_nan)
                out = nd.cast(values, out=np.empty(values.shape, target.newbyteorder()))
                assert_same(clean(out), expected, any_nan=any_nan)


@pytest.mark.parametrize("source", FORMATS, ids=str)
def test_rounding_to_nearest(source, levels):
    values = sources(source)
    for target in INTEGERS:
        expected = exact_casts.cast(values, target, nearest=True)
        for level in levels:
            with engine_settings(level):
                assert_same(nd.convert(values, None, target, rounding="nearest"), expected)


@each_source
def test_scaling_rounds_each_step(source, levels):
    values, factors = sources(source), {"scale": 1 / 255, "offset": -0.485}
    for target in CASTABLE:
        expected = exact_casts.convert(values, dtype=target, **factors)
        for level in levels:
            with engine_settings(level):
                assert_same(nd.convert(values, None, target, **factors), expected, any_nan=True)


@pytest.mark.parametrize("source", [np.dtype("i8"), np.dtype("u8"), np.dtype("f8")], ids=str)
def test_python_numbers_are_cast_by_the_same_rules(source):
    values = edge_values(source)
    values = values[:: len(values) // 300 | 1]
    for target in CASTABLE:
        fitting = values
        if target.kind in "iu" and source.kind == "f":
            fitting = values[np.isfinite(values)]
        elif target.kind in "iu":
            fitting = values[(values >= np.iinfo(target).min) & (values <= np.iinfo(target).max)]
        array = nd.asarray(np.zeros(len(fitting), target))
        for position, number in enumerate(fitting.tolist()):
            array.p(position, number)
        assert_same(array, exact_casts.cast(fitting, target), any_nan=True)


@pytest.mark.parametrize("target", [each for each in CASTABLE if each.kind not in "iu"], ids=str)
def test_integers_beyond_64_bits(target):
    near_ties = [((2**p + 1) << 70) + step for p in (8, 11, 24, 53) for step in (-1, 0, 1)]
    for number in (2**64, -(2**63) - 1, 2**1024 - 2**970 - 1, *near_ties, -near_ties[2]):
        got = nd.fill((), number, target)
        assert (widened(got) if target in FORMATS else got) == by_definition(number, target, False)
    if target in FORMATS:
        assert widened(nd.fill((), -(10**400), target)) == -math.inf
