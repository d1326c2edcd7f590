"""The shortcuts that kernels take on their way to bfloat16."""

import ml_dtypes
import numpy as np
import pytest
from engine_settings import SIMD_LEVELS, engine_settings
from exact_casts import BFLOAT16, assert_same

import ndcore as nd

pytestmark = pytest.mark.once


@pytest.fixture(params=SIMD_LEVELS, autouse=True)
def level(request):
    with engine_settings(request.param):
        yield


@pytest.mark.parametrize("name", ["e4m3fn", "e5m2", "e4m3fnuz", "e5m2fnuz"])
def test_finite_codes_under_a_wide_scale_of_every_exponent(name):
    """A code that is not finite would send all its neighbours the long way."""
    codes = np.arange(256, dtype="u1").view(getattr(ml_dtypes, f"float8_{name}"))
    finite = np.resize(codes[np.isfinite(codes.astype("f4"))], 256)
    exponents = np.arange(255, dtype="u4")[:, None] << 23
    scales = (exponents | np.uint32([0, 0x12345, 0x807FFFFF])).view("f4").reshape(-1, 1)
    q = np.tile(finite, (len(scales), 1))
    with np.errstate(all="ignore"):
        expected = (q.astype("f4") * scales).astype(BFLOAT16)
    assert_same(nd.dequantize(q, scales, (1, -1), BFLOAT16), expected)


@pytest.mark.parametrize("axes", [(0, 1, 2), (2, 0, 1)])
@pytest.mark.parametrize("tied", [None, 0, 1, 2])
def test_bytes_with_and_without_a_tie(tied, axes):
    """In the tied channel only the last byte gives a tie, 254.5, which rounds down."""
    x = np.resize(np.arange(256, dtype="u1"), (16, 64, 3))
    scale, offset = np.float32([0.01712, 0.01751, 0.01743]), np.float32([-2.1179, -2.0357, -1.8044])
    if tied is not None:
        scale[tied], offset[tied] = 1 + 2**-12, -0.5 - 255 * 2**-12
    expected = (x * scale + offset).astype(BFLOAT16).transpose(axes)
    assert_same(nd.convert(x, axes, BFLOAT16, scale=scale, offset=offset, along=2), expected)


@pytest.mark.parametrize("factor", ["scale", "offset"])
@pytest.mark.parametrize("source", ["u1", "i2", "f2", "f4"])
def test_a_factor_whose_nan_would_carry_when_rounded(source, factor):
    x = np.ones((9, 70, 3), source)
    nans = np.uint32([0x7FFFFFFF, 0xFFFF8001, 0x7F80FFFF]).view("f4")
    result = nd.convert(x, (2, 0, 1), BFLOAT16, along=2, **{factor: nans})
    assert np.isnan(result.astype("f4")).all()
