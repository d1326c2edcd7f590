"""The single-loop kernels for pixels, between guard pages, against exact arithmetic."""

from itertools import product

import exact_casts
import numpy as np
import pytest
from engine_settings import SIMD_LEVELS, SMALL_TUNINGS, engine_settings, tuning_id
from exact_casts import BFLOAT16, assert_same, edge_values
from guarded_memory import Placed, extent, noise, region

import ndcore as nd
from ndcore._backends.selection import compiled

pytestmark = pytest.mark.once
VECTOR_LEVELS = [level for level in SIMD_LEVELS if level != "portable"]
NUMBERS = [np.dtype(name) for name in ("u1", "i2", "u2", "f2", BFLOAT16, "f4")]
FORMS = ["to planes", "from planes", "between pixels"]


@pytest.fixture(
    params=list(product(VECTOR_LEVELS, SMALL_TUNINGS)), ids=lambda p: f"{p[0]}-{tuning_id(p[1])}"
)
def settings(request):
    simd, tuning = request.param
    with engine_settings(simd, 2, **tuning):
        yield


def fenced(slot, like, start):
    """With the strides of ``like``, ``start`` bytes after a fence, or for None, ending at one."""
    length, _ = extent(like.shape, like.strides, like.itemsize)
    memory = region(slot, length)
    start = len(memory) - length if start is None else start
    return Placed(memory, start, like.shape, like.strides, like.dtype)


def fenced_copies(x):
    """Against the fence after it, and then against the one before it."""
    for start in (None, 0):
        source = fenced(0, x, start)
        exact_casts.bits(source.array)[...] = exact_casts.bits(x)
        yield source.array


def random(shape, dtype):
    dtype = np.dtype(dtype)
    return noise(np.prod(shape) * dtype.itemsize, sum(shape)).view(dtype).reshape(shape)


def image(form, channels, dtype, rows=9, width=71):
    """A crop, with its channels last, and the axes that give the form's result."""
    if form == "from planes":
        whole = random((channels, rows, width + 3), dtype).transpose(1, 2, 0)
    else:
        whole = random((rows, width + 3, channels), dtype)
    return whole[:, :width], (2, 0, 1) if form == "to planes" else (0, 1, 2)


def for_each_channel(form, channels):
    steps = np.arange(channels, dtype="f4").reshape((-1, 1, 1) if form == "to planes" else -1)
    return {"scale": 1.7 / (steps + 1), "offset": steps * 3.25 - 4}


def check(x, axes, dtype=None, *, out_start=272, like=None, **options):
    """Returns the description of the call."""
    values = x.astype(x.dtype.newbyteorder("="))
    expected = exact_casts.convert(values, axes, dtype=dtype, **options)
    for source in fenced_copies(x):
        target = fenced(
            1, np.empty(expected.shape, expected.dtype) if like is None else like, out_start
        )
        target.array[...] = 1
        target.remember()
        nd.convert(source, axes, out=target.array, **options)
        assert_same(target.array, expected, any_nan=dtype is not None)
        assert target.guards_are_unchanged()
    return nd.explain(nd.convert, source, axes, out=target.array, **options)


@pytest.mark.parametrize("form", FORMS)
def test_every_pair_of_types_for_every_count_of_channels(settings, form):
    for source, target, channels in product(NUMBERS, NUMBERS, (1, 2, 3, 4)):
        x, axes = image(form, channels, source, rows=5, width=37 if channels > 1 else 15)
        plan = check(x, axes, target, rounding="nearest", **for_each_channel(form, channels))
        # Beyond the caches, short runs of one channel are left to the movers that prefetch.
        assert "fused" in plan or (channels == 1 and not compiled.get_thresholds()["stream_bytes"])
        check(x[:, ::-1, ::-1], axes, target)
        if channels == 1:  # Longer runs may take another mover.
            x, axes = image(form, channels, source, rows=3, width=29)
            check(x, axes, target, rounding="nearest", **for_each_channel(form, channels))
            check(x[:, ::-1, ::-1], axes, target)


@pytest.mark.parametrize("channels", [5, 6, 7, 8])
def test_pixels_of_more_than_four_channels(settings, channels):
    cases = [("to planes", source, "f4") for source in [*NUMBERS[:-1], ">i2"]]
    cases += [("from planes", "f4", target) for target in NUMBERS[1:-1]]
    for (form, source, target), width in zip(cases * 2, range(23, 400, 17), strict=False):
        x, axes = image(form, channels, source, rows=3, width=width)
        factors = for_each_channel(form, channels)
        assert "fused" in check(x, axes, target, rounding="nearest", **factors)
        check(x[:, ::-1, ::-1], axes, target)
        check(x[..., 1:], axes, target)
        check(x[..., 2:4], axes)


@pytest.mark.parametrize("rounding", ["trunc", "nearest"])
def test_limits_ties_and_nans(settings, rounding):
    for source, target in product(NUMBERS, NUMBERS):
        values = edge_values(source)
        for channels in (2, 3):
            planes = np.resize(values, (channels, len(values) + 65))
            check(planes, (1, 0), target, rounding=rounding)
            check(planes.T.copy(), (1, 0), target, rounding=rounding, scale=1.0)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("dtype", ["u1", "u2", "f4", "f8"])
def test_bits_moved_in_every_order(settings, form, dtype):
    for channels, width in product((1, 2, 3, 4), (7, 14, 16, 33, 64, 131)):
        x, axes = image(form, channels, dtype, width=width)
        for view in (x, x[:, ::-1], x[::-1, :, ::-1], x[:, ::-1, ::-1]):
            check(view, axes)
        check(x.view(x.dtype.newbyteorder()), axes)


@pytest.mark.parametrize(("source", "target"), [("u1", "f4"), ("f4", "u1"), (">i2", "f2")])
def test_rows_of_every_length(settings, source, target):
    for form, width in product(FORMS, range(5, 50)):
        x, axes = image(form, 3, source, width=width)
        check(x[:, :: (-1) ** width], axes, target, **for_each_channel(form, 3))


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4"])
def test_channels_left_out_or_repeated(settings, dtype):
    for channels, axes, result in product((2, 3, 4), [(2, 0, 1), None], [None, "f2"]):
        x = random((5, 67, channels), dtype)
        for view in (x[..., :1], x[..., 1:], x[:, ::-1, :-1], x[..., ::-2], x[:, ::2]):
            check(view, axes, result)
        check(np.broadcast_to(x[..., 0].copy()[..., None], x.shape), axes, result)


@pytest.mark.parametrize("side", [14, 16])
@pytest.mark.parametrize(("source", "target"), [("u1", "f4"), ("u1", None), ("f4", None)])
def test_patches(settings, side, source, target):
    factors = for_each_channel("to planes", 3) if target else {}
    pixels, planes = (
        random(shape, source) for shape in [(2, side, 5, side, 3), (3, 2, side, 5, side)]
    )
    assert "fused" in check(pixels, (0, 2, 4, 1, 3), target, **factors)
    assert "fused" in check(planes, (1, 3, 2, 4, 0), target)
    check(planes, (1, 3, 0, 2, 4), target, **factors)
    check(pixels[..., ::-1], (0, 2, 1, 3, 4), target)


@pytest.mark.parametrize("form", FORMS)
def test_long_rows_to_every_alignment(settings, form):
    for start in range(256, 320):
        x, axes = image(form, 2 + start % 3, "u1", rows=2, width=1088)
        check(x[..., ::-1], axes, out_start=start)
        check(x, axes, "f4", out_start=start, scale=0.5)


@pytest.mark.parametrize("form", FORMS)
def test_a_target_with_gaps_between_its_rows(settings, form):
    x, axes = image(form, 3, "u1", width=150)
    padded = np.empty(np.add(x.transpose(axes).shape, (0, 2, 9 * (form == "to planes"))), "f4")
    inside = padded[tuple(slice(n) for n in x.transpose(axes).shape)]
    assert "fused" in check(x, axes, "f4", like=inside, **for_each_channel(form, 3))


@pytest.mark.parametrize("factor_type", ["f4", ">f8", "i8", "f2"])
def test_factors_for_each_image_and_channel(settings, factor_type):
    x = random((5, 6, 20, 3), "u1")
    factors = np.arange(1, 16).reshape(5, 3, 1, 1).astype(factor_type)
    expected = x.transpose(0, 3, 1, 2) * factors.astype("f4") + factors[:, :1].astype("f4")
    options = {"axes": (0, 3, 1, 2), "dtype": "f4", "scale": factors, "offset": factors[:, :1]}
    assert_same(nd.convert(x, **options), expected)
    assert "fused" in nd.explain(nd.convert, x, **options)


def test_planes_in_arrays_of_their_own(settings):
    for channels in (2, 3, 4):
        x = random((40, 53, channels), "u1")
        planes = nd.unstack(x, axis=-1)
        assert_same(np.stack(planes, -1), x)
        assert_same(nd.stack(planes, -1), x)
        assert "fused" in nd.explain(nd.stack, planes, -1)
