"""Whole steps give the very bits of the tools that they replace, and the examples of them run."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from child_process import run_python
from exact_casts import assert_same

import ndcore as nd

EXAMPLES = Path(__file__).parents[2] / "examples"
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def images(*sides):
    random = np.random.default_rng(0)
    return [random.integers(0, 256, (*each, 3), "u1") for each in sides]


def table_of(processor):
    """transformers rescales in float64, and normalises in float32."""
    mean, std = (np.float32(each)[:, None] for each in (processor.image_mean, processor.image_std))
    return ((np.arange(256) * processor.rescale_factor).astype("f4") - mean) / std


@pytest.fixture
def processor():
    transformers = pytest.importorskip("transformers")
    return lambda model: getattr(transformers, f"{model}ImageProcessorPil")(do_resize=False)


def test_to_tensor_and_normalize():
    torch = pytest.importorskip("torch")
    (image,) = images((61, 83))
    mean, std = torch.tensor(MEAN).view(3, 1, 1), torch.tensor(STD).view(3, 1, 1)
    pixels = torch.from_numpy(image)
    expected = pixels.permute(2, 0, 1).contiguous().to(torch.float32).div(255).sub_(mean).div_(std)
    table = (np.arange(256, dtype="f4") / 255 - np.float32(MEAN)[:, None]) / np.float32(STD)[
        :, None
    ]
    assert torch.equal(nd.convert(pixels, (2, 0, 1), table=table, along=2), expected)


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


def test_the_token_example():
    names = runpy.run_path(str(EXAMPLES / "token_rows.py"))
    assert names["ids"].tolist() == [[50256] * (8 - len(row)) + row for row in names["rows"]]
    assert_same(names["attention_mask"], names["ids"] != 50256)
