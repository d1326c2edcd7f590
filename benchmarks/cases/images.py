"""Resizing, and the whole way from JPEG files to a model's input."""

import io
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import Any
from unittest import SkipTest

import numpy as np
from harness import Case, Library, settings, table, tensor, torch

Image, transformers = Library("PIL.Image"), Library("transformers")
torchvision, v2 = Library("torchvision"), Library("torchvision.transforms.v2.functional")

# The height and the width, the channels, the new size and the filter.
PHOTOGRAPHS = [
    ((375, 500), 3, (224, 224), "bilinear"),
    ((1080, 1920), 3, (360, 640), "bilinear"),
    ((1080, 1920), 3, (224, 398), "bicubic"),
    ((1080, 1920), 3, (1092, 1932), "bicubic"),
    ((3000, 4000), 3, (864, 1152), "bicubic"),
]
OTHERS = [
    ((64, 64), 3, (32, 32), "bilinear"),
    ((32, 32), 3, (224, 224), "bicubic"),
    ((224, 224), 3, (1024, 1024), "bilinear"),
    ((1920, 1080), 3, (448, 448), "bicubic"),
    ((2160, 3840), 3, (64, 64), "bilinear"),
    ((1024, 1024), 4, (512, 512), "bilinear"),
    ((1080, 1920), 1, (540, 960), "bicubic"),
    ((512, 512), "planes", (384, 384), "bicubic"),
    ((375, 500), 3, (224, 224), "lanczos"),
    ((1080, 1920), 3, (270, 480), "box"),
    ((1080, 1920), 3, (360, 640), "nearest"),
    ((512, 512), 1, (1024, 1024), "nearest"),
]
PYTORCH_MODES = {"bilinear": "'bilinear', antialias=True", "bicubic": "'bicubic', antialias=True"}
PYTORCH_MODES["nearest"] = "'nearest-exact'"
JPEG_SHAPES = [(375, 500), (500, 333), (480, 640), (768, 1024), (427, 640), (1080, 1920)] * 3
PROCESSORS = {
    "ViT": "ViTImageProcessor()",
    "CLIP": "CLIPImageProcessor()",
    "SigLIP": "SiglipImageProcessor()",
    "DINOv2": "BitImageProcessor(size={'shortest_edge': 256})",
    "DETR": "DetrImageProcessor()",
    "SAM": "SamImageProcessor()",
    "Qwen2-VL": "Qwen2VLImageProcessor()",
    "Gemma 3": "Gemma3ImageProcessor(size={'height': 896, 'width': 896})",
}
VIT_SIZE, HALF = (224, 224), [0.5] * 3
VIT_TABLE = ((np.arange(256) * (1 / 255)).astype("f4") - np.float32(0.5)) / np.float32(0.5)


def _resize(shape: tuple[int, int], channels: Any, size: tuple[int, int], name: str) -> Case:
    is_planar, count = channels == "planes", 3 if channels == "planes" else channels
    # Four channels are CMYK, because Pillow would also premultiply an alpha channel.
    image = (
        f"Image.frombytes('{ {1: 'L', 3: 'RGB', 4: 'CMYK'}[count] }', {shape[::-1]}, x.tobytes())"
    )
    peers = {"Pillow": f"x = {image}; x.resize({size[::-1]}, Image.{name.upper()})"}
    planes = "x = x.transpose(2, 0, 1)" + ".copy()" * is_planar
    if mode := PYTORCH_MODES.get(name):
        call = f"torch.nn.functional.interpolate(x, {size}, mode={mode})"
        peers["PyTorch"] = f"{planes}; x = tensor(x)[None]; {call}"
    ours = f"nd.resize(x, {size}, '{name}', axes={(1, 2) if is_planar else (0, 1)})"

    def as_pixels(result: Any) -> np.ndarray:
        array = np.asarray(result).squeeze()
        return array if array.shape[:2] == size else array.transpose(1, 2, 0)

    words = f"{(3, *shape) if is_planar else (*shape, count)} to {size}, {name}"
    setup = f"x = integers(0, 256, {(*shape, count)}, 'u1')"
    # PyTorch rounds its weights otherwise, and breaks ties otherwise.
    return Case(
        words, setup, f"{planes}; " * is_planar + ours, peers, tolerance=0.05, read=as_pixels
    )


@table("ms")
def resize() -> Iterator[Case]:
    """resize of photographs, with the weights computed in every call."""
    return (_resize(*row) for row in PHOTOGRAPHS)


@table("ms")
def resize_others() -> Iterator[Case]:
    """resize with other sizes, channels and filters."""
    return (_resize(*row) for row in OTHERS)


@table("ms")
def resize_like() -> Iterator[Case]:
    """resize with the bytes of torchvision, on planes, and of OpenCV's bilinear filter."""
    for shape, _, size, name in PHOTOGRAPHS:
        setup = f"x = tensor(integers(0, 256, {(3, *shape)}, 'u1'))"
        ours = f"nd.resize(x, {size}, '{name}', like='torch', axes=(1, 2))"
        peer = {"torchvision": f"mode = v2.InterpolationMode('{name}'); v2.resize(x, {size}, mode)"}
        yield Case(f"{(3, *shape)} to {size}, {name}", setup, ours, peer)
    for shape, size in [
        ((375, 500), (480, 640)),
        ((720, 1280), (360, 640)),
        ((3000, 4000), (480, 640)),
    ]:
        setup, peer = f"x = integers(0, 256, {(*shape, 3)}, 'u1')", f"cv2.resize(x, {size[::-1]})"
        ours = f"nd.resize(x, {size}, like='opencv')"
        yield Case(f"{(*shape, 3)} to {size}", setup, ours, {"OpenCV": peer})


@table("ms")
def processors() -> Iterator[Case]:
    """accelerate of transformers' default processors, on one decoded photo."""
    for (model, made), shape in product(PROCESSORS.items(), [(480, 640), (3000, 4000)]):
        if settings.quick and shape[0] > 1000 and model != "ViT":
            continue
        setup = f"file = jpeg_file({shape}, 0); x = by_pillow([file]); p = transformers.{made}"
        call = "p(x, return_tensors='pt').pixel_values"
        ours, decoding = f"p = nd.accelerate(p); {call}", {"Decoding": "by_pillow([file])"}
        needs = ("transformers", "torchvision")
        yield Case(f"{model}, {shape}", setup, ours, {"transformers": call}, decoding, needs=needs)


@cache
def jpeg_file(shape: tuple[int, int], seed: int) -> bytes:
    """Smooth shapes under a little grain, which compress about as a photograph does."""
    random, file = np.random.default_rng(seed), io.BytesIO()
    scene = Image.fromarray(random.integers(0, 240, (24, 32, 3), "u1")).resize(shape[::-1])
    Image.fromarray(scene + random.integers(0, 16, (*shape, 1), "u1")).save(
        file, "jpeg", quality=85
    )
    return file.getvalue()


def by_pillow(files: list[bytes]) -> list[Any]:
    return [image for image in map(Image.open, map(io.BytesIO, files)) if image.load()]


def by_torchvision(files: list[bytes]) -> list[Any]:
    try:
        return torchvision.io.decode_jpeg([tensor(np.array(bytearray(file))) for file in files])
    except RuntimeError as error:  # Its decoder loads only beside the PyTorch it was built for.
        raise SkipTest(str(error)) from error


def classic_transforms(images: list[Any]) -> Any:
    steps = torchvision.transforms
    chain = steps.Compose([steps.Resize(VIT_SIZE), steps.ToTensor(), steps.Normalize(HALF, HALF)])
    return torch.stack([chain(image) for image in images])


def v2_transforms(images: list[Any]) -> Any:
    stacked = torch.stack([v2.resize(v2.to_image(image), VIT_SIZE) for image in images])
    return v2.normalize(v2.to_dtype(stacked, scale=True), HALF, HALF, inplace=True)


@table("ms")
def jpeg() -> Iterator[Case]:
    """18 JPEG files of 0.2 to 2 megapixels to ViT's input. All in a row use the same decoder."""
    setup = "files = [jpeg_file(shape, seed) for seed, shape in enumerate(JPEG_SHAPES)]"
    for decoder, axes, names in (("Pillow", (0, 1), "h w c"), ("torchvision", (1, 2), "c h w")):
        images = f"by_{decoder.lower()}(files)"
        resized = f"[nd.resize(x, VIT_SIZE, axes={axes}) for x in {images}]"
        processor = f"processor({images}, return_tensors='pt').pixel_values"
        peers = {"transformers": f"processor = transformers.ViTImageProcessorPil(); {processor}"}
        peers["torchvision"] = f"classic_transforms({images})" * (decoder == "Pillow")
        peers["torchvision v2 on tensors"] = f"v2_transforms({images})"
        ours = f"torch.as_tensor(nd.batch({resized}, '{names} -> c h w', table=VIT_TABLE))"
        # torchvision's resize of a tensor has other bytes than Pillow's.
        options = {"tolerance": 0.02, "needs": ("Pillow", "torch", decoder)}
        yield Case(
            f"decoded by {decoder}", setup, ours, peers, {"Decoding alone": images}, **options
        )
