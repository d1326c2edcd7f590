"""Casts from the small types of ``ml_dtypes`` that have no kernel."""

import ml_dtypes
import numpy as np
import pytest
from exact_casts import CASTABLE, assert_same, cast

import ndcore as nd

BITS = {"int2": 2, "uint2": 2, "int4": 4, "uint4": 4, "float4_e2m1fn": 4, "float6_e2m3fn": 6}
BITS |= {"float6_e3m2fn": 6, "float8_e3m4": 8, "float8_e4m3": 8, "float8_e4m3b11fnuz": 8}


@pytest.fixture(params=BITS)
def codes(request):
    dtype = getattr(ml_dtypes, request.param)
    return np.arange(2 ** BITS[request.param], dtype="u1").view(dtype).reshape(2, -1).T


def values_of(codes):
    return codes.astype("i8" if "int" in codes.dtype.name else "f8")


def test_every_value_to_every_dtype(codes):
    for dtype in (*CASTABLE, np.dtype(">f4")):
        expected = cast(values_of(codes), dtype.newbyteorder("="))
        assert_same(nd.cast(codes, dtype), expected.astype(dtype), any_nan=True)


def test_the_other_ops_that_cast(codes):
    values = values_of(codes).astype("f4")
    for result, expected in [
        (nd.convert(codes, (1, 0), "f4"), values.T),
        (
            nd.convert(codes, None, "f4", scale=[0.5, 2.0], offset=1),
            values * np.float32([0.5, 2]) + 1,
        ),
        (nd.convert(codes, None, "i2", rounding="nearest"), cast(values, np.dtype("i2"), True)),
        (nd.rearrange([codes], "1 a b -> b a", dtype="f4"), values.T),
        (nd.batch([codes, codes[:0]], None, "f4", ragged=0)[0], values),
        (nd.assign(values, codes), values),
    ]:
        assert_same(result, expected, any_nan=True)


def test_they_are_no_target(codes):
    with pytest.raises(nd.DTypeError, match="cannot cast"):
        nd.cast(np.ones(2), codes.dtype)
