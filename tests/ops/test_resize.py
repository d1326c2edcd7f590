"""``resize`` against Pillow itself, to the byte."""

import gc
import io
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest
from engine_settings import SIMD_LEVELS, engine_settings
from random_inputs import Draw

import ndcore as nd
from ndcore._interop.pillow import pixels_of

Image = pytest.importorskip("PIL.Image")

FILTERS = ("nearest", "box", "bilinear", "bicubic", "lanczos")
PILLOW = int(Image.__version__.partition(".")[0])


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
    if PILLOW >= 13:
        return None
    return "height" if height > 100 * width and size[0] < height else "width"


def noise(*shape, seed=0):
    """Of any values for even seeds. For odd ones it is black and white, which overshoots most."""
    values = np.random.default_rng(seed).integers(0, 256, shape, "u1")
    return (values >> 7) * np.uint8(255) if seed % 2 else values


def assert_equal(result, expected):
    np.testing.assert_array_equal(result, expected, strict=True)


def settings_for(backend):
    if backend == "python":
        return [{}]
    return [{"simd": s, "threads": n, "lowered": n > 1} for s, n in product(SIMD_LEVELS, (1, 3))]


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
    for settings in settings_for(backend):
        out = draw.output(expected.shape, expected.dtype, may_overlap=False)
        out.remember()
        with engine_settings(**settings):
            nd.resize(image, size, name, axes=axes, first=first, out=out.array)
        case = f"seed {seed}, {name}, {settings}: {draw.inputs[0]} to {out}"
        assert np.array_equal(out.array, expected), case
        assert out.guards_are_unchanged(), case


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
def test_scratch_does_not_grow_with_the_image(first):
    image, out = np.zeros((6000, 1000), "u1"), np.empty((5000, 900), "u1")
    with engine_settings():
        tracemalloc.start()
        nd.resize(image, out.shape, first=first, out=out)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert peak < 0.8 * out.nbytes


def pillow_image(mode, height=37, width=53):
    return Image.frombytes(mode, (width, height), noise(height, width, 4).tobytes())


@pytest.mark.parametrize("mode", ["L", "RGB", "YCbCr", "HSV", "CMYK", "RGBX", "RGBa", "La"])
def test_pillow_images(mode):
    image = pillow_image(mode) if mode != "La" else pillow_image("LA").convert("La")
    expected = np.asarray(image.resize((40, 30), Image.Resampling.BICUBIC))
    assert_equal(nd.resize(image, (30, 40), "bicubic"), expected)


def test_alpha_is_a_channel_like_any_other():
    image = pillow_image("RGBA")
    assert_equal(nd.resize(image, (30, 40)), pillow_resize(np.asarray(image), (30, 40)))
    image.putalpha(255)
    opaque = np.asarray(image.resize((40, 30), Image.Resampling.BILINEAR))
    assert_equal(nd.resize(image, (30, 40)), opaque)


@pytest.mark.parametrize("mode", ["P", "PA", "LAB"])
def test_modes_that_cannot_be_averaged(mode):
    image = pillow_image(mode)
    expected = np.asarray(image.resize((40, 30), Image.Resampling.NEAREST))
    assert_equal(nd.resize(image, (30, 40), "nearest"), expected)
    with pytest.raises(nd.ArgumentError, match=f"^resize: .*mode {mode} takes only the nearest"):
        nd.resize(image, (30, 40))


@pytest.mark.once
@pytest.mark.parametrize("suffix", ["png", "jpg", "bmp", "tiff", "ppm"])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_files_not_yet_loaded(tmp_path, mode, suffix):
    """Pillow maps some of these, and a bitmap's rows are padded and upside down."""
    pillow_image(mode).save(path := tmp_path / f"image.{suffix}")
    with Image.open(path) as ours, Image.open(path) as theirs:
        assert_equal(nd.resize(ours, (30, 40)), pillow_resize(np.asarray(theirs), (30, 40)))


@pytest.mark.once
def test_images_over_an_array_or_in_several_blocks():
    for array in (noise(40, 50), noise(40, 50, 4), noise(2100, 2100, 3)):
        assert_equal(nd.resize(Image.fromarray(array), (30, 20)), nd.resize(array, (30, 20)))


@pytest.mark.once
@pytest.mark.skipif(PILLOW < 13, reason="older releases are read through a copy")
def test_an_image_is_read_in_place_and_kept_alive():
    image = pillow_image("RGB")
    pixels = pixels_of(image)
    image.putpixel((0, 0), (1, 2, 3))
    expected = np.asarray(image)
    image.close()
    del image
    gc.collect()
    Image.new("RGB", (53, 37), "red")
    assert_equal(pixels, expected)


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
        (GREY, (2, 2), {"filter": Image.Resampling.BOX}, nd.ArgumentError, "filter must be one of"),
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


def test_jpegs_to_the_tensor_of_transformers_vit_processor():
    transformers = pytest.importorskip("transformers", minversion="5.4")
    files = []
    for seed, shape in enumerate([(375, 500), (640, 427), (224, 224), (97, 130), (800, 230)]):
        scene = Image.fromarray(noise(20, 30, 3, seed=seed)).resize(shape[::-1])
        files.append(io.BytesIO())
        scene.save(files[-1], "jpeg")
    mean, std = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
    processor = transformers.ViTImageProcessorPil(image_mean=mean.tolist(), image_std=std.tolist())
    expected = processor([Image.open(file) for file in files], return_tensors="np").pixel_values

    table = ((np.arange(256) * (1 / 255)).astype("f4") - mean[:, None]) / std[:, None]
    first = None if PILLOW >= 13 else "width"
    images = [nd.resize(Image.open(file), (224, 224), first=first) for file in files]
    pixels = nd.batch(images, "h w c -> c h w", table=table, along="c")
    assert_equal(pixels.view("u4"), expected.view("u4"))
