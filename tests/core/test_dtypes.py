"""The spellings of a dtype."""

import numpy as np
import pytest
from child_process import run_python

import ndcore as nd
from ndcore._core.dtypes import FLOAT4_PAIR, as_dtype, name_of

pytestmark = pytest.mark.once


def test_a_byte_order_is_kept_on_request():
    swapped = np.dtype("i2").newbyteorder()
    assert as_dtype(swapped.str) == np.dtype("i2")
    assert as_dtype(swapped.str, keep_order=True) == swapped


def test_a_huge_argument_is_not_printed_whole():
    with pytest.raises(nd.DTypeError, match="is not a dtype") as caught:
        as_dtype(tuple(range(10**5)))
    assert len(str(caught.value)) < 200


def test_pairs_of_float4_are_one_byte():
    pairs = as_dtype("float4_e2m1fn_x2")
    assert (pairs, pairs.itemsize, name_of(pairs)) == (FLOAT4_PAIR, 1, "float4_e2m1fn_x2")


@pytest.mark.skipif(np.dtype("g").itemsize != 8, reason="longdouble is wider than float64 here")
def test_longdouble_casts_where_it_is_float64():
    assert nd.cast(np.array([1.5], "g"), "f4").tolist() == [1.5]


@pytest.mark.parametrize("spec", ["int4", "float8_e5m2", [("a", "bfloat16")]], ids=str)
def test_names_from_ml_dtypes_work_before_it_is_imported(spec):
    done = run_python("-c", f"import ndcore as nd; nd.create((2,), {spec!r})")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("spec", ["M8[s/0]", "m8[0s]", "i4, M8[s/0]", [("t", "M8[D/0]")]], ids=str)
def test_a_time_unit_that_would_crash_numpy(spec):
    with pytest.raises(nd.DTypeError, match="is not a dtype"):
        nd.create(1, spec)
    assert nd.create(1, "M8[25ms]").dtype == "M8[25ms]"
