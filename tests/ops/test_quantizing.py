"""Block formats, against a plain NumPy statement of their rules."""

import math

import exact_casts
import ml_dtypes
import numpy as np
import pytest
from engine_settings import SIMD_LEVELS, engine_settings
from exact_casts import BFLOAT16, assert_same, bits
from guarded_memory import Placed, clean, extent, region
from small_floats import E8M0, FLOAT4, FLOAT8S, as_float64, every_code, magnitudes, nearest

import ndcore as nd

LARGEST = {"int8": 127, "int4": 7, "float8_e4m3fn": 448, "float8_e5m2": 57344, "float4_e2m1fn": 6}
PACKED = ("int4", "uint4", "float4_e2m1fn")
READ = [*LARGEST, "uint8", "uint4", "float8_e4m3fnuz", "float8_e5m2fnuz"]
# Each format by itself, and with each option that it takes.
READINGS = [
    *((name, None) for name in READ),
    *((name, "zero_points") for name in READ if "int" in name),
    ("uint4", "codebook"),
]
SCALE_DTYPES = ("float32", "float8_e8m0fnu")
FLOATS = [*map(np.dtype, ("f4", "f4", BFLOAT16, BFLOAT16, "f2", "f8")), FLOAT8S[0]]


@pytest.fixture
def levels(backend):
    return SIMD_LEVELS if backend == "cython" else [None]


def block_numbers(shape, block):
    """For each axis, the block that each position lies in."""
    block = (-1,) * len(shape) if block is None else block
    return [np.arange(n) // (n if b == -1 else b) for n, b in zip(shape, block, strict=True)]


def as_float32(values):
    with np.errstate(all="ignore"):
        return values.astype("f4")


def rounded(values, dtype):
    if dtype in FLOAT8S:
        return nearest(as_float64(values), dtype)
    return exact_casts.cast(values, dtype)


def plain_quantize(x, name, block, scale_dtype="float32"):
    x, numbers, largest = as_float32(x), block_numbers(x.shape, block), LARGEST[name]
    a = np.abs(x)
    for axis, number in enumerate(numbers):
        a = np.maximum.reduceat(a, np.flatnonzero(np.diff(number, prepend=-1)), axis)
    if scale_dtype == "float32":
        scales = np.where(a / np.float32(largest) == 0, np.float32(1), a / np.float32(largest))
    else:
        with np.errstate(divide="ignore"):
            powers = np.floor(np.log2(as_float64(a))) - math.floor(math.log2(largest))
        scales = as_float32(2 ** np.maximum(powers, -127))
    ratios = np.clip(as_float64(x / scales[np.ix_(*numbers)]), -largest, largest)
    q = np.rint(ratios).astype("i1") if "int" in name else nearest(ratios, np.dtype(name))
    if name in PACKED:
        q = bits(q)[..., ::2] & 15 | bits(q)[..., 1::2] << 4
    if scale_dtype != "float32":
        scales = (np.maximum(powers, -127) + 127).astype("u1").view(E8M0)
    return q, scales


def plain_dequantize(q, scales, block, dtype, packed, zero_points=None, codebook=None):
    if packed:
        q = np.stack([q & 15, q >> 4], -1).reshape(*q.shape[:-1], -1).view(packed)
    blocks = np.ix_(*block_numbers(q.shape, block))
    with np.errstate(all="ignore"):
        if codebook is not None:
            q = codebook[bits(q)]
        if zero_points is not None:
            q = as_float64(q) - as_float64(zero_points)[blocks]
        values = as_float32(q) * as_float32(scales)[blocks]
    return rounded(values, dtype)


def assert_same_values(got, expected):
    assert got.dtype == expected.dtype
    assert_same(as_float64(got), as_float64(expected), any_nan=True)


def placed(rng, values, slot):
    """The values in a random layout, against one of the unreadable pages of their memory."""
    shape, dtype = values.shape, values.dtype
    strides, step = [0] * len(shape), dtype.itemsize
    is_odd = rng.random() < 0.5
    for axis in rng.permutation(len(shape)) if is_odd else reversed(range(len(shape))):
        step *= int(rng.choice([1, 1, 1, 2])) if is_odd else 1
        strides[axis] = -step if is_odd and rng.random() < 0.2 else step
        step = step * shape[axis] + (3 if is_odd and rng.random() < 0.2 else 0)
    length = extent(shape, strides, dtype.itemsize)[0]
    memory = region(slot, length)
    start = len(memory) - length if rng.random() < 0.5 else 0
    is_swapped = dtype.itemsize > 1 and rng.random() < 0.1
    result = Placed(memory, start, shape, strides, dtype.newbyteorder() if is_swapped else dtype)
    result.write(values)
    result.remember()
    return result


def shape_and_block(rng, is_packed):
    while True:
        extents = [1, 2, 3, 6, 16, 32, 37, 64, 100, 256, 600, 1100]
        shape = rng.choice(extents, rng.integers(1, 5)).tolist()
        shape[-1] += is_packed and shape[-1] % 2
        if math.prod(shape) <= 20000:
            block = rng.choice([-1, -1, 1, 1, 1, 2, 3, 16, 20, 32, 128], len(shape)).tolist()
            return tuple(shape), None if rng.random() < 0.1 else tuple(block)


def each_setting(rng, levels):
    for level in levels:
        with engine_settings(level, threads=int(rng.integers(1, 4)), lowered=rng.random() < 0.6):
            yield


@pytest.mark.parametrize("name", LARGEST)
def test_quantize_in_any_layout(name, levels):
    rng = np.random.default_rng(list(name.encode()))
    for _ in range(40):
        shape, block = shape_and_block(rng, name in PACKED)
        x = rng.normal(size=shape) * 2.0 ** rng.integers(-9, 5, shape) * (rng.random(shape) < 0.9)
        x = rounded(x, FLOATS[rng.integers(len(FLOATS))])
        scale_dtype = str(rng.choice(SCALE_DTYPES))
        expected = plain_quantize(x, name, block, scale_dtype)
        source = placed(rng, x, 0)
        for _ in each_setting(rng, levels):
            q, scales = nd.quantize(source.array, name, block, scale_dtype=scale_dtype)
            assert_same(scales, expected[1])
            assert_same(q, expected[0])
        assert source.is_unchanged()


def random_option(rng, option, counts):
    if option == "codebook":
        return {option: rounded(rng.normal(size=16), FLOATS[rng.integers(len(FLOATS))])}
    dtype = rng.choice(["u1", "i1", "i2", "i4", "i8", "f2", "f4"])
    return {option: rng.uniform(0, 127, counts).astype(dtype)} if option else {}


@pytest.mark.parametrize(("name", "option"), READINGS)
def test_dequantize_in_any_layout(name, option, levels):
    rng = np.random.default_rng(list(name.encode()))
    packed = name if name in PACKED else None
    for _ in range(30):
        shape, block = shape_and_block(rng, bool(packed))
        q = rng.integers(0, 256, (*shape[:-1], shape[-1] // 2) if packed else shape, "u1")
        q = q if packed else q.view(name)
        counts = [number[-1] + 1 for number in block_numbers(shape, block)]
        scales = rounded(rng.normal(size=counts), FLOATS[rng.integers(len(FLOATS))])
        if rng.random() < 0.2:
            scales = rng.integers(0, 256, counts, "u1").view(E8M0)
        dtype = FLOATS[rng.integers(len(FLOATS))]
        options = random_option(rng, option, counts)
        expected = plain_dequantize(q, scales, block, dtype, packed, **options)
        options = {key: placed(rng, values, 3).array for key, values in options.items()}
        inputs = [placed(rng, q, 0).array, placed(rng, scales, 1).array]
        for _ in each_setting(rng, levels):
            out = placed(rng, np.zeros(shape, dtype), 2)
            result = nd.dequantize(*inputs, block, packed=packed, out=out.array, **options)
            assert result is out.array
            assert_same_values(clean(out.array), expected)
            assert out.guards_are_unchanged()


@pytest.mark.parametrize("block", [(128, 128), (1, 32), (1, -1), (-1, 1), None], ids=str)
@pytest.mark.parametrize("order", "CF")
def test_matrices_of_many_tiles(block, order):
    x = np.random.default_rng(0).standard_normal((530, 640), "f4").astype(BFLOAT16, order)
    with engine_settings(threads=2):
        q, scales = nd.quantize(x, "int8", block)
        back = nd.dequantize(q, scales, block, out=np.empty_like(x))
    for got, expected in zip((q, scales), plain_quantize(x, "int8", block), strict=True):
        assert_same(got, expected)
    assert_same(back, (q * scales[np.ix_(*block_numbers(x.shape, block))]).astype(BFLOAT16))


@pytest.mark.parametrize("name", LARGEST)
@pytest.mark.parametrize("scale_dtype", SCALE_DTYPES)
def test_ties_at_every_size_of_scale(name, scale_dtype, levels):
    """The scales run from those that vanish or are subnormal to the largest."""
    largest = LARGEST[name]
    steps = np.arange(largest + 1) if "int" in name else magnitudes(np.dtype(name))
    ties = as_float32((steps[:-1] + steps[1:]) / 2 / largest)
    ties = np.concatenate([bits(ties) - 1, bits(ties), bits(ties) + 1]).view("f4")
    row = np.resize(
        np.concatenate([np.float32([1, 0, -0.0]), ties[ties < 1], -ties[ties < 1]]), 790
    )
    tops = [0, 1e-45, 1e-43, 1e-40, 1e-37, 1e-35, 1, 0.7, 1.999, largest, 3 * largest, 3.4e38]
    x = as_float32(np.outer(tops, as_float64(row)))
    expected = plain_quantize(x, name, (1, -1), scale_dtype)
    for level in levels:
        with engine_settings(level):
            got = nd.quantize(x, name, (1, -1), scale_dtype=scale_dtype)
        assert_same(got[1], expected[1])
        assert_same(got[0], expected[0])


@pytest.mark.parametrize("name", READ)
def test_every_code_with_extreme_scales(name, levels):
    packed = name if name in PACKED else None
    odd_nans = np.uint32([0x7FFFFFFF, 0x7F800001, 0xFFFFFFFF]).view("f4")
    scales = np.float32([1, 1 + 2**-8, -0.3, 0, 1e-45, 1e-40, 3e38, np.inf, *odd_nans])[:, None]
    q = np.tile(np.arange(256, dtype="u1"), (len(scales), 1)).view("u1" if packed else name)
    for dtype in set(FLOATS):
        expected = plain_dequantize(q, scales, (1, -1), dtype, packed)
        for level in levels:
            with engine_settings(level):
                assert_same_values(
                    nd.dequantize(q, scales, (1, -1), dtype, packed=packed), expected
                )


@pytest.mark.parametrize("length", [16, 32, 128])
@pytest.mark.parametrize("scale", [1, 0.3])
def test_zero_points_and_codebooks_of_every_kind_under_one_scale(length, scale, levels):
    """Neither a table of products nor a power of two may hide them."""
    odd = np.uint32([0x7FFFFFFF, 0x7F800000, 0x80000000, 1, 0x3F808000, 0x3F808001]).view("f4")
    q = np.tile(np.arange(256, dtype="u1"), (2, 4))
    scales = np.full((2, 2048 // length), scale, "f4")
    for options in (
        {"zero_points": np.resize(np.int32([3, 3, -300, 2**24, -(2**24)]), scales.shape)},
        {"zero_points": np.resize(odd, scales.shape)},
        {"codebook": np.resize(odd, 16)},
    ):
        for dtype in ("f4", BFLOAT16):
            expected = plain_dequantize(q, scales, (1, length), np.dtype(dtype), "uint4", **options)
            for level in levels:
                with engine_settings(level):
                    got = nd.dequantize(q, scales, (1, length), dtype, packed="uint4", **options)
                assert_same_values(got, expected)


def test_a_power_of_two_that_overflows_gives_infinity(levels):
    q = np.full((2, 256), 448, "float8_e4m3fn")
    for block in ((1, 32), (1, 128)):
        scales = np.full((2, 256 // block[1]), 2.0**121, "f4")
        for level in levels:
            with engine_settings(level):
                assert np.isposinf(nd.dequantize(q, scales, block, BFLOAT16).astype("f4")).all()


@pytest.mark.parametrize("name", LARGEST)
@pytest.mark.parametrize("scale_dtype", SCALE_DTYPES)
def test_the_ends_of_a_float_come_back_finite(name, scale_dtype, levels):
    packed = name if name in PACKED else None
    for dtype in map(np.dtype, ("f4", "f2", BFLOAT16)):
        x = np.tile(np.array([[1], [-1]], dtype) * ml_dtypes.finfo(dtype).max, 40)
        for level in levels:
            with engine_settings(level):
                q, scales = nd.quantize(x, name, (1, -1), scale_dtype=scale_dtype)
                back = nd.dequantize(q, scales, (1, -1), dtype, packed=packed)
            tolerance = 1e-6 if scale_dtype == "float32" else 0.25
            assert np.allclose(as_float64(back), as_float64(x), rtol=tolerance)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 1e39])
@pytest.mark.parametrize("block", [None, (1, 1), (1, 32), (-1, 5)], ids=str)
def test_what_is_not_finite_is_refused(bad, block, levels):
    rng = np.random.default_rng(0)
    for position in (0, 1234, -1):
        x = np.ones((40, 70))
        x.flat[position] = bad
        for _ in each_setting(rng, levels):
            for given in (x, rounded(x, BFLOAT16)):
                with pytest.raises(nd.ArgumentError, match="NaN, an infinity"):
                    nd.quantize(given, "float8_e4m3fn", block)


def test_scalars_and_empty_arrays():
    q, scale = nd.quantize(np.array(-254.0), "int8")
    assert (q.shape, q.item(), scale.shape, scale.item()) == ((), -127, (), 2)
    assert_same(nd.dequantize(q, scale), np.float32(-254))
    q, scales = nd.quantize(np.empty((0, 64), "f4"), "int4", (-1, 32))
    assert (q.shape, scales.shape) == ((0, 32), (0, 2))
    assert nd.dequantize(q, scales, (-1, 32), packed="int4").shape == (0, 64)


def test_one_scale_for_the_whole_array_may_have_any_rank():
    q = np.int8([[1, 2], [3, 4]])
    for scale in (0.5, np.float16([0.5]), np.float32([[0.5]])):
        assert_same(nd.dequantize(q, scale), np.float32([[0.5, 1], [1.5, 2]]))


def test_one_zero_point_for_the_whole_array_may_be_a_number():
    assert_same(nd.dequantize(np.uint8([0, 255]), 2.0, zero_points=128), np.float32([-256, 254]))


def test_a_block_may_be_longer_than_its_axis():
    x = np.float32([[1, 2], [3, 127]])
    assert nd.quantize(x, "int8", (2**70, 128))[1].tolist() == [[1]]


def test_an_out_that_overlaps_the_inputs():
    out = np.zeros(4000, "f4")
    q, scales = out.view("i1")[-4000:], out[:125]
    q[:], scales[:] = np.arange(4000) % 100, np.arange(125)
    expected = q * scales.repeat(32)
    assert_same(nd.dequantize(q, scales, (32,), out=out), expected)


def test_results_are_of_the_inputs_kind():
    q, scales = nd.quantize(nd.asarray(np.float32([3, -6])), "float4_e2m1fn")
    back = nd.dequantize(q, scales, packed=FLOAT4)
    assert {type(q), type(scales), type(back)} == {nd.NDArray}
    assert_same(back, np.float32([3, -6]))


X, Q, ONE = np.ones((4, 6), "f4"), np.ones((4, 6), "i1"), np.ones((1, 1), "f4")
REFUSALS = {
    "must hold floats, got int8": lambda: nd.quantize(Q, "int8"),
    "dtype must be one of int8, int4": lambda: nd.quantize(X, "float16"),
    "scale_dtype must be one of": lambda: nd.quantize(X, "int8", scale_dtype="float16"),
    "each of the 2 axes": lambda: nd.quantize(X, "int8", 32),
    "must be positive": lambda: nd.quantize(X, "int8", (0, 2)),
    "block must be integers": lambda: nd.quantize(X, "int8", (1.0, 2)),
    "even length": lambda: nd.quantize(X[:, :5], "int4"),
    r"needs scales of shape \(2, 2\), got \(1, 1\)": lambda: nd.dequantize(Q, ONE, (2, 4)),
    "block=None": lambda: nd.dequantize(Q, X[:, :1]),
    "int8, uint8 or a float8": lambda: nd.dequantize(Q.astype("i2"), ONE),
    r"needs zero_points of shape \(1, 1\)": lambda: nd.dequantize(Q, ONE, (4, 6), zero_points=Q),
    "zero_points need integer codes": lambda: nd.dequantize(Q.view(FLOAT8S[0]), ONE, zero_points=0),
    "zero_points must hold": lambda: nd.dequantize(Q, ONE, zero_points=1j),
    "must lie within": lambda: nd.dequantize(Q, ONE, zero_points=2**24 + 1),
    "needs packed='uint4'": lambda: nd.dequantize(bits(Q), ONE, codebook=np.ones(16)),
    r"needs shape \(16,\)": lambda: nd.dequantize(Q, ONE, packed="uint4", codebook=np.ones(8)),
    "codebook must hold": lambda: nd.dequantize(Q, ONE, packed="uint4", codebook=np.arange(16)),
    "not both": lambda: nd.dequantize(Q, ONE, packed="uint4", zero_points=8, codebook=np.ones(16)),
    "got float8_e8m0fnu": lambda: nd.dequantize(every_code(E8M0), 1.0),
    "packed q must be uint8": lambda: nd.dequantize(X, ONE, packed="int4"),
    "packed must be one of": lambda: nd.dequantize(bits(Q), ONE, packed="int8"),
    "needs an axis": lambda: nd.dequantize(np.uint8(1), 1.0, packed="int4"),
    "scales must hold floats": lambda: nd.dequantize(Q, Q[:1, :1]),
    "float dtype, got int32": lambda: nd.dequantize(Q, ONE, dtype="int32"),
    "out has shape": lambda: nd.dequantize(bits(Q), ONE, packed="int4", out=X.copy()),
    "out has dtype": lambda: nd.dequantize(Q, ONE, dtype=ml_dtypes.bfloat16, out=X.copy()),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusals(message):
    with pytest.raises(nd.NdcoreError, match=message):
        REFUSALS[message]()


@pytest.mark.parametrize("name", ["float8_e4m3fn", "float8_e5m2", "float4_e2m1fn_x2"])
def test_mx_formats_have_torchaos_bytes(name):
    torch = pytest.importorskip("torch")
    mx = pytest.importorskip("torchao.prototype.mx_formats.mx_tensor")
    dtype, generator = getattr(torch, name), torch.Generator().manual_seed(0)
    x = torch.randn(60, 256, generator=generator) * 4.0 ** torch.arange(-30, 30)[:, None]
    x[3, :64] = 0
    for given in (x, x.bfloat16()):
        their_scales, their_q = mx.to_mx(given, dtype, 32)
        q, scales = nd.quantize(given, dtype, (1, 32), scale_dtype=torch.float8_e8m0fnu)
        assert scales.dtype == torch.float8_e8m0fnu
        assert torch.equal(scales.view(torch.uint8), their_scales.view(torch.uint8))
        assert torch.equal(q.view(torch.uint8), their_q.view(torch.uint8))
        theirs = mx.to_dtype(their_q, their_scales, dtype, 32, torch.bfloat16)
        assert torch.equal(nd.dequantize(q.view(dtype), scales, (1, 32), torch.bfloat16), theirs)
