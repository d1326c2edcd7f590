"""``Nd4j.writeTxt`` as Java spells it, in any locale, and in little memory."""

import io
import json
import random

import nd4j_writer as writer
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from peak_memory import peak_bytes

import ndcore as nd
from ndcore._files.formats import text

pytestmark = pytest.mark.once


@pytest.fixture(params=[1, 1 << 16], autouse=True)
def _pieces_of_any_size(request, monkeypatch):
    monkeypatch.setattr(text, "_PIECE_BYTES", request.param)


def load(shape, data, encoding="utf-8"):
    head = f'{{\n"filefrom": "dl4j",\n"ordering": "c",\n"shape":\t{shape},\n"data":\n'
    return nd.load(io.BytesIO(f"{head}{data}\n}}\n".encode(encoding)))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_the_symbols_of_decimal_format(encoding):
    array = load([5], "[ ∞, -∞, \ufffd, NaN, \u22121.5E\u22121]", encoding)
    assert_array_equal(array, np.array([np.inf, -np.inf, np.nan, np.nan, -0.15]), strict=True)


def test_bools():
    array = load([2, 2], "[[  true, false], \n [ false,  true]]")
    assert_array_equal(array, np.eye(2, dtype=bool), strict=True)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ("[9007199254740993, 0]", np.int64([2**53 + 1, 0])),
        ("[9.007199254740993000E15, -1.000000000000000000E0]", np.int64([2**53 + 1, -1])),
        ("[9,007199254740993000E15, 0]", np.int64([2**53 + 1, 0])),
        ("[9.223372036854775807E18, -9.223372036854775808E18]", np.int64([2**63 - 1, -(2**63)])),
        ("[18446744073709551615, 1]", np.uint64([2**64 - 1, 1])),
        # What float64 holds exactly, or what is no long, stays float64.
        ("[9007199254740992, 3]", np.float64([2**53, 3])),
        ("[9007199254740993, 0.5]", np.float64([2**53, 0.5])),
        ("[1.2345678901234567e18, 1]", np.float64([1.2345678901234567e18, 1])),
        ("[1.000000000000000000E30, ∞]", np.float64([1e30, np.inf])),
    ],
)
def test_longs_are_exact(data, expected):
    assert_array_equal(load([2], data), expected, strict=True)


@pytest.mark.parametrize(
    ("shape", "data", "expected"),
    [
        ([3], "[ 1,500000000000000000E0,   0, -2,500000000000000000E-1]", [1.5, 0, -0.25]),
        ([2, 2], "[[0,50,  2,00],\n [-3,25,  0,125]]", [[0.5, 2], [-3.25, 0.125]]),
        ([1, 3], "[1,234.50,  -12,345,678.00, 7.00]", [[1234.5, -12345678, 7]]),
        ([2], "[1.234,50,  2,00]", [1234.5, 2]),
        ([2], "[1\u202f234,50,  2\xa0000,00]", [1234.5, 2000]),
        ([], "1,50", 1.5),
        ([2], "[1,234.50]", [1, 234.5]),
        ([4], "[1,5, 2,5]", [1, 5, 2, 5]),
    ],
)
def test_commas_inside_numbers(shape, data, expected):
    assert load(shape, data).tolist() == expected


@pytest.mark.parametrize(
    ("shape", "data", "cause"),
    [
        ([2], "[1,234, 5,678]", "decimal commas or thousands separators"),
        ([2], "[1,50,2,50]", "decimal commas or thousands separators"),
        ([2], "[1.0, -?]", "file.encoding"),
        ([2], "[true, 1]", "only true and false; got '1'"),
        ([2], "[1, true]", "got 'true'"),
        ([2], "[1, null]", "got 'null'"),
        ([2], "[1, 2, ]", "ends in a comma"),
        ([2], "[1 2, 3]", "got '1 2'"),
        ([2], "[1_0, 3]", "underscore"),
        ([2, 1], "[1[], [2]]", "comma is missing"),
        ([2, 1], "[[1], []2]", "comma is missing"),
        ([2, 2], "[[1, 2], [3, 4]", "differ in length"),
        ([2, 2], "[[1, 2, 3], [4]]", "differ in length"),
        ([2, 3], "[[1, 2], [3, 4], [5, 6]]", r"nested as \(3, 2\)"),
        ([0], "[1]", "nested as"),
        ([1], "[]", "only numbers"),
        ([1], "[" * 99 + "1" + "]" * 99, "differ in length"),
    ],
)
def test_refused_by_cause(shape, data, cause):
    with pytest.raises(nd.FileFormatError, match=cause):
        load(shape, data)


def test_any_arrangement_that_json_allows():
    generator = random.Random(0)
    for _ in range(100):
        shape = generator.choices([1, 2, 3], k=generator.randrange(5))
        x = np.random.default_rng(0).normal(size=shape)
        fields = [("ordering", "f"), ("shape", shape), ("data", x.tolist()), ("note", '"data": }')]
        generator.shuffle(fields)
        style = generator.choice([{}, {"indent": 2}, {"separators": (",", ":")}])
        content = json.dumps(dict(fields), **style).encode()
        assert_array_equal(nd.load(io.BytesIO(content)), x, strict=True)


def test_memory_is_a_small_multiple_of_the_result(monkeypatch):
    monkeypatch.setattr(text, "_PIECE_BYTES", 1 << 12)
    x = np.ones((400, 250))
    assert peak_bytes(nd.load, io.BytesIO(writer.text(x))) < 3 * x.nbytes
