"""Whole steps give the very bits of the tools that they replace, and the examples of them run."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from child_process import run_python
from exact_casts import assert_same
from plain_resizing import plain_resize

import ndcore as nd

EXAMPLES = Path(__file__).parents[2] / "examples"
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def images(*sides):
    random = np.random.default_rng(0)
    return [random.integers(0, 256, (*each, 3), "u1") for each in sides]


def table_of(processor):
    return nd.normalization(processor.image_mean, processor.image_std)


@pytest.fixture
def processor():
    transformers = pytest.importorskip("transformers")
    return lambda model: getattr(transformers, f"{model}ImageProcessorPil")(do_resize=False)


@pytest.fixture
def recipes(monkeypatch, tmp_path):
    """The names that the manual's recipes for images define."""
    pytest.importorskip("PIL")
    monkeypatch.chdir(tmp_path)
    page = (EXAMPLES.parent / "docs" / "recipes.md").read_text("utf-8").partition("## Video")[0]
    exec(
        "\n".join(re.findall(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE)), names := {}
    )
    return names


@pytest.mark.parametrize(("suffix", "like"), [("", "torch"), ("Pil", "pillow")])
def test_the_recipes_equal_each_backend_of_transformers(recipes, suffix, like):
    transformers = pytest.importorskip("transformers", minversion="5.4")
    pytest.importorskip(*{"torch": ("torchvision",), "pillow": ("PIL", "13")}[like])
    vit = getattr(transformers, f"ViTImageProcessor{suffix}")(image_mean=MEAN, image_std=STD)
    batch = images((375, 500), (97, 130), (800, 230))
    table = recipes["fused"] if like == "torch" else recipes["normalise"]["table"]
    resized = [nd.resize(image, (224, 224), like=like) for image in batch]
    result = nd.batch(resized, "h w c -> c h w", table=table, along="c")
    assert_same(result, vit(batch, return_tensors="np")["pixel_values"])


@pytest.mark.once
def test_a_photo_is_opened_upright_and_opaque(recipes):
    pytest.importorskip("onnxruntime")
    pillow, (pixels,) = recipes["Image"], images((4, 6))
    exif = pillow.Exif()
    exif[0x0112] = 6  # the orientation of a phone that is held upright
    pillow.fromarray(pixels).save("turned.png", exif=exif)
    for names in (recipes, runpy.run_path(str(EXAMPLES / "onnx_batch.py"))):
        assert_same(np.asarray(names["as_seen"](pillow.open("turned.png"))), np.rot90(pixels, -1))
        assert names["as_seen"](pillow.new("LA", (2, 2))).getpixel((0, 0)) == (255, 255, 255)


def test_vit(processor):
    vit, batch = processor("ViT"), images(*[(224, 224)] * 3)
    result = nd.batch(batch, "h w c -> c h w", table=table_of(vit), along="c")
    assert_same(result, vit(batch, return_tensors="np")["pixel_values"])


def test_detr_with_its_pixel_mask(processor):
    detr, batch = processor("Detr"), images((120, 75), (64, 160), (120, 160), (33, 47))
    expected = detr(batch, return_tensors="np")
    pixels, mask = nd.batch(
        batch, "h w c -> c h w", ragged="h w", table=table_of(detr), along="c", mask=True
    )
    assert_same(pixels, expected["pixel_values"])
    assert_same(nd.cast(mask, "int64"), expected["pixel_mask"])


def test_qwen2_vl(processor):
    qwen, (image,) = processor("Qwen2VL"), images((84, 140))
    pattern, lengths = (
        "(h m p) (w n q) c -> (h w m n) (c 2 p q)",
        {"m": 2, "n": 2, "p": 14, "q": 14},
    )
    patches = nd.rearrange(image, pattern, **lengths, table=table_of(qwen), along="c")
    assert_same(patches, qwen([image], return_tensors="np")["pixel_values"])


@pytest.mark.once
def test_the_loader_example():
    pytest.importorskip("torch")
    done = run_python(EXAMPLES / "ragged_loader.py")
    assert done.returncode == 0, done.stderr
    expected = []
    for first, shape in ((0, (64, 96)), (4, (96, 96)), (8, (96, 96))):
        labels = list(range(first, first + 4))
        area = sum((40 + 5 * k) * (90 - 3 * k) for k in labels)
        red = (20 * labels[-1] / 255 - MEAN[0]) / STD[0]
        expected.append(f"{labels} {(4, 3, *shape)} {area} {red:.4f}")
    assert done.stdout.splitlines() == expected


def test_the_letterbox_example():
    batch = runpy.run_path(str(EXAMPLES / "letterbox.py"), run_name="__main__")["batch"]
    expected = np.full((2, 3, 640, 640), np.float32(114) / 255)
    expected[0, :, 140:500] = np.reshape([0, 0, 1], (3, 1, 1))
    expected[1, :, :, 80:560] = np.reshape([1, 0, 0], (3, 1, 1))
    assert_same(batch, expected)


def test_the_letterbox_example_is_opencvs_resize_and_border():
    letterbox = runpy.run_path(str(EXAMPLES / "letterbox.py"))["letterbox"]
    (frame,) = images((91, 160))
    expected = np.full((96, 96, 3), 114, "u1")
    expected[20:75] = plain_resize(frame, (55, 96), like="opencv")  # the odd row goes below
    assert_same(letterbox([frame], 96)[0], expected.transpose(2, 0, 1)[::-1] / np.float32(255))


def test_the_token_example():
    names = runpy.run_path(str(EXAMPLES / "token_rows.py"))
    assert names["ids"].tolist() == [[50256] * (8 - len(row)) + row for row in names["rows"]]
    assert_same(names["attention_mask"], (names["ids"] != 50256).astype("i8"))
