"""``resize`` against Pillow itself, to the byte."""

from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest
from engine_settings import engine_settings
from peak_memory import peak_bytes
from plain_resizing import FILTERS_OF, assert_resizes_into_out, noise, settings_for
from random_inputs import Draw

import ndcore as nd

Image = pytest.importorskip("PIL.Image")

FILTERS = FILTERS_OF["pillow"]
PILLOW = tuple(map(int, Image.__version__.split(".")[:2]))


def pillow_resize(image, size, name="bilinear", axes=(0, 1), passes=()):
    """Plane by plane. ``passes`` are sizes to go through on the way."""
    planes = np.moveaxis(image, axes, (-2, -1))
    result = np.empty((*planes.shape[:-2], *size), "u1")
    for index in np.ndindex(planes.shape[:-2]):
        plane = Image.fromarray(np.ascontiguousarray(planes[index]))
        for step in (*passes, size):
            plane = plane.resize(step[::-1], Image.Resampling[name.upper()])
        result[index] = plane
    return np.moveaxis(result, (-2, -1), axes)


def installed_order(height, width, size):
    """The ``first`` that the docs give for the installed Pillow."""
    if PILLOW >= (13, 0):
        return None
    return "height" if PILLOW >= (12, 2) and height > max(100 * width, size[0]) else "width"


def assert_equal(result, expected):
    np.testing.assert_array_equal(result, expected, strict=True)


def check(backend, image, size, name="bilinear", axes=(0, 1)):
    first = installed_order(*(image.shape[axis] for axis in axes), size)
    expected = pillow_resize(image, size, name, axes)
    for settings in settings_for(backend):
        with engine_settings(**settings):
            assert_equal(nd.resize(image, size, name, axes=axes, first=first), expected)


def check_random_case(backend, seed):
    """Both sides lie at random strides, often against an unreadable page."""
    draw = Draw(2 * seed)
    height, width, *size = (int(2 ** draw.uniform(0, draw.choice((6, 8, 9)))) for _ in range(4))
    size = tuple(
        old if draw.chance(0.1) else new for old, new in zip((height, width), size, strict=True)
    )
    channels = draw.choice((1, 2, 3, 3, 3, 4, 5))
    if max(height, size[0]) * max(width, size[1]) < 1000 and draw.chance(0.2):
        channels = draw.choice((17, 64, 70))
    shape, axes = draw.choice(
        [((height, width, channels), (0, 1))] * 4
        + [((height, width), (0, 1)), ((channels, height, width), (1, 2))]
        + [((2, height, width, channels), (1, 2)), ((width, channels, height), (-1, 0))]
    )
    image, name = draw.place(noise(*shape, seed=seed)), draw.choice(FILTERS)
    first = installed_order(height, width, size)
    expected = pillow_resize(image, size, name, axes)
    assert_resizes_into_out(
        expected, draw, seed, backend, image, size, name, axes=axes, first=first
    )


def test_random_cases(backend):
    for seed in range(300):
        check_random_case(backend, seed)


@pytest.mark.slow
def test_thousands_of_random_cases(backend):
    for seed in range(300, 6000):
        check_random_case(backend, seed)


@pytest.mark.parametrize("name", FILTERS)
def test_every_pair_of_short_lengths(name):
    """At the ends of short axes, weights are at their largest."""
    image = noise(64, 12, seed=1)
    for n, m in product(range(1, 13), (*range(1, 14), 97)):
        expected = pillow_resize(image[:, :n], (64, m), name)
        assert_equal(nd.resize(image[:, :n], (64, m), name), expected)
        assert_equal(nd.resize(image[:, :n].T.copy(), (m, 64), name), expected.T)


@pytest.mark.parametrize(("first", "between"), [("height", (31, 70)), ("width", (90, 45))])
def test_an_order_can_be_forced(first, between):
    image = noise(90, 70, 3, seed=1)
    expected = pillow_resize(image, (31, 45), "bicubic", passes=[between])
    assert_equal(nd.resize(image, (31, 45), "bicubic", first=first), expected)
    transposed = np.asfortranarray(image)
    assert_equal(nd.resize(transposed, (31, 45), "bicubic", first=first), expected)


@pytest.mark.parametrize(("height", "first"), [(39, "height"), (40, "width"), (70, "width")])
def test_the_default_order_turns_where_pillow_13s_does(height, first):
    image, other = noise(60, 50, seed=1), {"height": "width", "width": "height"}[first]
    result = nd.resize(image, (height, 40), "lanczos")
    assert_equal(result, nd.resize(image, (height, 40), "lanczos", first=first))
    assert not np.array_equal(result, nd.resize(image, (height, 40), "lanczos", first=other))


@pytest.mark.parametrize("name", ["nearest", "box", "lanczos"])
@pytest.mark.parametrize(
    ("shape", "size"),
    [
        ((1, 1), (10_000, 2)),
        ((2, 1, 3), (2, 10_000)),
        ((50_000, 2), (1, 2)),
        ((5, 50_000), (5, 1)),
        ((1, 20_000), (5000, 1)),
        ((20_000, 1), (1, 5000)),
    ],
)
def test_extreme_ratios(backend, shape, size, name):
    check(backend, noise(*shape), size, name)


VIEWS = {
    "crop": lambda x: x[7:-3, 11:-20],
    "BGR": lambda x: x[..., 2::-1],
    "without alpha": lambda x: x[..., :3],
    "one channel": lambda x: x[..., 1],
    "mirrored": lambda x: x[:, ::-1],
    "upside down": lambda x: x[::-1],
    "every fifth": lambda x: x[::2, ::5],
    "turned": np.rot90,
    "grey as colour": lambda x: np.broadcast_to(x[..., :1].copy(), (*x.shape[:2], 3)),
    "one row repeated": lambda x: np.broadcast_to(x[:1], x.shape),
}


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("name", ["nearest", "bicubic"])
def test_views(backend, view, name):
    image = VIEWS[view](noise(150, 210, 4, seed=1))
    for size in [(70, 100), (20, 200), (99, 450), (170, image.shape[1]), (image.shape[0], 33)]:
        check(backend, image, size, name)


def test_a_photograph_and_a_batch_are_shared_among_threads():
    with engine_settings(threads=4):
        for image, axes in [(noise(900, 700, 3), (0, 1)), (noise(5, 3, 200, 300), (2, 3))]:
            expected = pillow_resize(image, (150, 224), "bicubic", axes)
            first = installed_order(*(image.shape[axis] for axis in axes), (150, 224))
            assert_equal(nd.resize(image, (150, 224), "bicubic", axes=axes, first=first), expected)


@pytest.mark.once
def test_callers_on_several_threads():
    images = [noise(300, 400, 3, seed=seed) for seed in range(4)] * 8
    expected = [pillow_resize(image, (224, 224)) for image in images[:4]] * 8
    with ThreadPoolExecutor(4) as pool:
        assert_equal(
            np.stack(list(pool.map(nd.resize, images, [(224, 224)] * 32))), np.stack(expected)
        )


def test_out_may_be_a_slot_of_a_batch_in_either_layout():
    image = noise(50, 80, 3)
    pixels, planes = np.zeros((2, 3, 32, 40, 3), "u1"), np.zeros((3, 3, 32, 40), "u1")
    nd.resize(image, (32, 40), out=pixels[0, 1])
    nd.resize(image, (32, 40), out=planes[1].transpose(1, 2, 0))
    pixels[1] = planes.transpose(0, 2, 3, 1)
    assert (pixels[:, 1] == pillow_resize(image, (32, 40))).all()
    assert not pixels[:, ::2].any()


def test_out_may_overlap_the_image():
    image = noise(200, 90, 3)
    expected = pillow_resize(image[:100], (200, 90))
    assert_equal(nd.resize(image[:100], (200, 90), out=image), expected)


def test_the_same_size_gives_a_copy():
    image = noise(5, 6, 3)
    result = nd.resize(image, (5, 6), "lanczos")
    assert_equal(result, image)
    assert not np.shares_memory(result, image)


def test_sizes_may_be_any_integers():
    image = noise(9, 8)
    for size in ([7, 5], np.array([7, 5]), (np.int64(7), np.uint8(5))):
        assert_equal(nd.resize(image, size), pillow_resize(image, (7, 5)))


def test_tensors():
    torch = pytest.importorskip("torch")
    images = noise(2, 3, 70, 90)
    expected = pillow_resize(images, (60, 50), axes=(2, 3))
    for layout in (torch.contiguous_format, torch.channels_last):
        tensor = torch.from_numpy(images).contiguous(memory_format=layout)
        result = nd.resize(tensor, tensor.new_empty(60, 50).shape, axes=(-2, -1))
        assert type(result) is torch.Tensor
        assert_equal(result.numpy(), expected)
        out = torch.empty_like(result, memory_format=layout)
        assert nd.resize(tensor, (60, 50), axes=(2, 3), out=out) is out
        assert_equal(out.numpy(), expected)


@pytest.mark.measures_memory
@pytest.mark.parametrize("first", ["height", "width"])
@pytest.mark.parametrize(
    ("shape", "size"),
    [((6000, 1000), (5000, 900)), ((20000, 100, 3), (1, 2000)), ((100, 20000, 3), (2000, 1))],
)
def test_scratch_does_not_grow_with_the_image(shape, size, first):
    image, out = np.zeros(shape, "u1"), np.empty(size + shape[2:], "u1")
    # A strip has up to 64 rows, and a filter that reaches the whole row has it transposed whole.
    most = max(5e6, 2 * 64 * image[0].nbytes + 1e6)
    with engine_settings():
        assert peak_bytes(nd.resize, image, size, first=first, out=out) < most


@pytest.mark.parametrize("out_axes", [(0, 1, 2), (2, 0, 1)])
def test_a_long_reach_is_taken_in_sections_of_the_width(out_axes):
    image = noise(3000, 40, 3)
    expected = pillow_resize(image, (2, 333), passes=[(3000, 333)])
    out = np.empty_like(expected.transpose(out_axes), order="C").transpose(np.argsort(out_axes))
    assert_equal(nd.resize(image, (2, 333), first="width", out=out[:, ::-1]), expected)
    assert_equal(nd.resize(image, (2, 333), first="width", out=out), expected)


@pytest.mark.parametrize("name", FILTERS)
def test_pillows_constants_name_filters(name):
    image, constant = noise(9, 8), Image.Resampling[name.upper()]
    for given in (constant, int(constant), np.int64(constant)):
        assert_equal(nd.resize(image, (7, 5), given), pillow_resize(image, (7, 5), name))


@pytest.mark.parametrize(
    "shape",
    [
        (3, 48, 64),
        (1, 28, 28),
        (16, 48, 64),
        (700, 480, 640),
        (8, 3, 48, 64),
        (1, 48, 64, 3),
        (300, 24, 32, 3),
        (2, 3, 8, 48, 64),
    ],
)
def test_planes_and_batches_need_axes(shape):
    images = np.broadcast_to(np.uint8(0), shape)
    with pytest.raises(nd.ShapeError, match="name them by axes"):
        nd.resize(images, (2, 5))
    assert nd.resize(images[..., :9], (2, 5), "nearest", axes=(0, 1)).shape[:2] == (2, 5)


@pytest.mark.parametrize("shape", [(3, 64), (1, 1, 3), (3, 64, 4), (30, 40, 50), (48, 64, 5, 3)])
def test_a_height_and_a_width_need_no_axes(shape):
    assert nd.resize(np.zeros(shape, "u1"), (2, 5)).shape == (2, 5, *shape[2:])


GREY = np.zeros((4, 6), "u1")


@pytest.mark.parametrize(
    ("image", "size", "options", "error", "words"),
    [
        (GREY.astype("f4"), (2, 2), {}, nd.DTypeError, "only uint8, got float32"),
        (GREY.astype(bool), (4, 6), {}, nd.DTypeError, "only uint8, got bool"),
        (Image.new("I;16", (6, 4)), (2, 2), {}, nd.DTypeError, "only uint8, got uint16"),
        (GREY[0], (2, 2), {}, nd.ShapeError, "a height and a width"),
        (GREY[:, :0], (2, 2), {}, nd.ShapeError, "empty"),
        (np.zeros((4, 6, 0), "u1"), (2, 2), {}, nd.ShapeError, "empty"),
        (Image.new("RGB", (0, 4)), (2, 2), {}, nd.ShapeError, "empty"),
        (GREY, (0, 2), {}, nd.ArgumentError, "size must be at least 1"),
        (GREY, (2, -1), {}, nd.ArgumentError, "size must be at least 1"),
        (GREY, 2, {}, nd.ArgumentError, r"size must be \(height, width\)"),
        (GREY, (2, 2, 1), {}, nd.ArgumentError, r"size must be \(height, width\)"),
        (GREY, (2.0, 2), {}, nd.ArgumentError, "size must be integers"),
        (GREY, (2, 2**70), {}, nd.ShapeError, "limit"),
        (np.broadcast_to(GREY[:1], (2**40, 6)), (2, 2), {}, nd.ShapeError, "limit"),
        (GREY, (2, 2), {"filter": "hamming"}, nd.ArgumentError, "filter must be one of"),
        (GREY, (2, 2), {"filter": Image.Resampling.HAMMING}, nd.ArgumentError, "got 'hamming'"),
        (GREY, (2, 2), {"filter": True}, nd.ArgumentError, "filter must be one of"),
        (
            GREY,
            (2, 2),
            {"filter": "box", "like": "torch"},
            nd.ArgumentError,
            "like='torch', filter",
        ),
        (
            GREY,
            (2, 2),
            {"filter": 2, "like": "opencv"},
            nd.ArgumentError,
            "nearest, bilinear; got 2",
        ),
        (GREY, (2, 2), {"like": "skimage"}, nd.ArgumentError, "like must be one of"),
        (GREY, (2, 2), {"like": "torch", "first": "width"}, nd.ArgumentError, "first is only for"),
        (GREY.astype(object), (2, 2), {"filter": "nearest"}, nd.DTypeError, "object"),
        (GREY, (2, 2), {"first": "rows"}, nd.ArgumentError, "first must be one of"),
        (GREY, (2, 2), {"axes": 0}, nd.ArgumentError, "axes must be those of"),
        (GREY, (2, 2), {"axes": (1, -1)}, nd.ArgumentError, "repeat"),
        (GREY, (2, 2), {"axes": (0, 2)}, nd.AxisError, "out of range"),
        (GREY, (2, 3), {}, nd.ShapeError, "out has shape"),
    ],
)
def test_errors_name_the_cause_and_write_nothing(image, size, options, error, words):
    out = np.full((2, 2), 7, "u1")
    with pytest.raises(error, match=f"^resize: .*{words}"):
        nd.resize(image, size, **options, out=out)
    assert (out == 7).all()
