"""``resize`` of Pillow's own images: their modes, their alpha, and where their rows lie."""

import gc

import numpy as np
import pytest
from engine_settings import engine_settings
from exact_casts import assert_same
from peak_memory import peak_bytes
from plain_resizing import FILTERS_OF, noise, plain_resize, settings_for

import ndcore as nd
from ndcore._interop import pillow

Image = pytest.importorskip("PIL.Image", minversion="12")

BYTE_MODES = ["L", "RGB", "YCbCr", "HSV", "CMYK", "RGBX", "RGBA", "LA", "RGBa", "La"]
OTHER_MODES = ["1", "P", "PA", "LAB", "I", "F", "I;16", "I;16B"]


def pillow_image(mode, height=37, width=53):
    if mode == "La":
        return pillow_image("LA", height, width).convert(mode)
    pixels = noise(height, width, 4)
    pixels[::3, :, 3], pixels[:9, :20, 3], pixels[-9:, :, 3] = 1, 0, 255
    return Image.frombytes(mode, (width, height), pixels.tobytes())


def as_pillow_gives(image, size, name):
    return np.asarray(image.resize(size[::-1], Image.Resampling[name.upper()]))


@pytest.fixture(params=["one block", "many blocks"])
def blocks(request):
    """Pillow then cuts a small image into blocks, as it otherwise does one of over 16 MB."""
    usual = Image.core.get_block_size()
    Image.core.set_block_size(4096 if request.param == "many blocks" else usual)
    yield
    Image.core.set_block_size(usual)


@pytest.mark.usefixtures("blocks")
@pytest.mark.parametrize("mode", BYTE_MODES)
def test_every_mode_of_bytes(backend, mode):
    image = pillow_image(mode, 97, 53)
    cases = [((80, 20), name) for name in FILTERS_OF["pillow"]]
    cases += [(size, "bicubic") for size in [(97, 53), (97, 30), (30, 53), (200, 70), (1, 1)]]
    for settings in settings_for(backend):
        with engine_settings(**settings):
            for size, name in cases:
                result = nd.resize(image, size, name, first="width")
                assert_same(result, as_pillow_gives(image, size, name))


@pytest.mark.usefixtures("blocks")
@pytest.mark.skipif(Image.__version__ < "13", reason="older releases do the width first")
@pytest.mark.parametrize("mode", ["RGB", "RGBA", "LA"])
@pytest.mark.parametrize("shape", [(150, 30), (300, 1)])
def test_the_height_first(mode, shape):
    image = pillow_image(mode, *shape)
    assert_same(nd.resize(image, (20, 25), "lanczos"), as_pillow_gives(image, (20, 25), "lanczos"))


@pytest.mark.usefixtures("blocks")
@pytest.mark.parametrize("mode", OTHER_MODES)
def test_other_modes_take_the_nearest_filter(mode):
    image = pillow_image(mode, 98, 54)
    for size in [(n, n + 9) for n in range(1, 120, 2)]:
        expected = as_pillow_gives(image, size, "nearest")
        result = nd.resize(image, size, Image.Resampling.NEAREST)
        assert result.astype(expected.dtype).tobytes() == expected.tobytes()
    with pytest.raises(nd.NdcoreError, match=r"^resize: .*the nearest filter"):
        nd.resize(image, (31, 41))


@pytest.mark.usefixtures("blocks")
@pytest.mark.parametrize("like", ["torch", "opencv"])
@pytest.mark.parametrize("name", ["nearest", "bilinear"])
def test_other_libraries_treat_alpha_as_any_channel(like, name):
    image = pillow_image("RGBA", 97, 53)
    for size in [(30, 40), (120, 70)]:
        expected = plain_resize(np.asarray(image), size, name, like=like)
        assert_same(nd.resize(image, size, name, like=like), expected)


def test_an_array_has_no_alpha():
    pixels = np.asarray(pillow_image("RGBA"))
    assert_same(nd.resize(pixels, (30, 40)), plain_resize(pixels, (30, 40)))


@pytest.mark.usefixtures("blocks")
def test_alpha_with_any_out_and_axes():
    image = pillow_image("RGBA")
    expected = as_pillow_gives(image, (30, 40), "bilinear")
    planes = np.empty((4, 30, 40), "u1").transpose(1, 2, 0)
    for out in (planes, planes[..., ::-1], np.empty_like(expected)[::-1, ::-1, ::-1]):
        assert_same(nd.resize(image, (30, 40), axes=(-3, -2), out=out), expected)
    assert_same(nd.resize(image, (40, 30), axes=(1, 0), first="height"), expected)


@pytest.mark.once
@pytest.mark.parametrize("suffix", ["png", "jpg", "bmp", "tiff", "ppm"])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_files_not_yet_loaded(tmp_path, mode, suffix):
    """Pillow maps some of these, and a bitmap's rows are padded and upside down."""
    pillow_image(mode).save(path := tmp_path / f"image.{suffix}")
    with Image.open(path) as ours, Image.open(path) as theirs:
        assert_same(nd.resize(ours, (30, 40)), as_pillow_gives(theirs, (30, 40), "bilinear"))


def test_an_image_over_the_memory_of_out():
    pixels = noise(60, 50)
    expected = plain_resize(pixels[:30], (60, 50))
    assert_same(nd.resize(Image.fromarray(pixels[:30]), (60, 50), out=pixels), expected)


@pytest.mark.measures_memory
@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_a_large_image_is_not_copied(mode):
    image = pillow_image(mode, 2100, 2100)
    assert len(pillow.blocks_of(image)) == 2
    out = np.empty((64, 64, len(mode)), "u1")
    with engine_settings():
        assert peak_bytes(nd.resize, image, (64, 64), out=out) < 5e6
    assert_same(out, as_pillow_gives(image, (64, 64), "bilinear"))


@pytest.mark.once
def test_an_image_is_read_in_place_and_kept_alive():
    image = pillow_image("RGB")
    (pixels,) = pillow.blocks_of(image)
    image.putpixel((0, 0), (1, 2, 3))
    expected = np.asarray(image)
    image.close()
    del image
    gc.collect()
    Image.new("RGB", (53, 37), "red")
    assert_same(pixels, expected)


@pytest.mark.once
def test_a_struct_of_another_layout_is_not_followed(monkeypatch):
    image, other = pillow_image("RGB"), pillow_image("L", 5, 5)
    monkeypatch.setattr(image, "getim", other.getim)
    assert_same(nd.resize(image, (30, 40)), as_pillow_gives(image, (30, 40), "bilinear"))


@pytest.mark.once
def test_the_engine_refuses_blocks_that_do_not_fit_together(monkeypatch):
    pixels = noise(20, 30, 3)
    for other in (pixels[:, :9], pixels[:, ::-1], pixels.view("i1")):
        monkeypatch.setattr(pillow, "blocks_of", lambda image, other=other: (pixels, other))
        with pytest.raises(nd.ExtentError, match="do not make up its image"):
            nd.resize(pillow_image("RGB"), (5, 5))
