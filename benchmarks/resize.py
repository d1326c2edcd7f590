"""Resizing beside Pillow and PyTorch, and JPEGs to a model's input beside the usual tools.

    python benchmarks/resize.py [sizes | pipeline]

Everything runs on one thread, with fresh results, and each call computes its weights anew.
torchvision is timed where it is installed.
"""

import io
import sys
from importlib.util import find_spec
from statistics import geometric_mean

import numpy as np
import torch
from PIL import Image

import ndcore as nd
from ndcore._cli.timing import best_seconds

# Height and width, channels, the new size and the filter.
LISTED = [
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
PYTORCH_MODES = {
    "bilinear": {"mode": "bilinear", "antialias": True},
    "bicubic": {"mode": "bicubic", "antialias": True},
    "nearest": {"mode": "nearest-exact"},
}
PHOTOGRAPHS = [(375, 500), (500, 333), (480, 640), (768, 1024), (427, 640), (1080, 1920)]


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def time_resize(shape, channels, size, name):
    count = 3 if channels == "planes" else channels
    pixels = np.random.default_rng(0).integers(0, 256, (*shape, count), "u1")
    # CMYK, because Pillow would also premultiply an alpha channel.
    image = Image.frombytes({1: "L", 3: "RGB", 4: "CMYK"}[count], shape[::-1], pixels.tobytes())
    tensor = torch.from_numpy(pixels[None]).permute(0, 3, 1, 2)
    source, axes = pixels, (0, 1)
    if channels == "planes":
        tensor = tensor.contiguous()
        source, axes = tensor[0].numpy(), (1, 2)
    resampling = Image.Resampling[name.upper()]
    contenders = {
        "ndcore": lambda: nd.resize(source, size, name, axes=axes),
        "Pillow": lambda: image.resize(size[::-1], resampling),
    }
    if options := PYTORCH_MODES.get(name):
        contenders["PyTorch"] = lambda: torch.nn.functional.interpolate(tensor, size, **options)
    ours = np.moveaxis(contenders["ndcore"](), axes, (0, 1))
    assert np.array_equal(ours, np.atleast_3d(contenders["Pillow"]()))
    return best_seconds(contenders, rounds=3)


def sizes():
    print_row(
        "Case",
        "Channels",
        "ndcore, ms",
        "Pillow, ms",
        "PyTorch, ms",
        "Lead over Pillow",
        "Lead over PyTorch",
    )
    print("|---|---|--:|--:|--:|--:|--:|")
    for title, cases in (("the five above", LISTED), ("the others", OTHERS)):
        leads = {"Pillow": [], "PyTorch": []}
        for shape, channels, size, name in cases:
            seconds = time_resize(shape, channels, size, name)
            lead = {peer: seconds[peer] / seconds["ndcore"] for peer in leads if peer in seconds}
            for peer, ratio in lead.items():
                leads[peer].append(ratio)
            print_row(
                "{} x {} to {} x {}, {}".format(*shape, *size, name),
                str(channels),
                *(f"{seconds[k] * 1e3:.3g}" if k in seconds else "" for k in ("ndcore", *leads)),
                *(f"{lead[peer]:.1f}" if peer in lead else "" for peer in leads),
            )
        means = [f"**{geometric_mean(ratios):.1f}**" for ratios in leads.values()]
        print_row(f"**geometric mean of {title}**", "", "", "", "", *means)


def jpeg(shape, seed):
    """Smooth shapes under a little grain, which compress about as a photograph does."""
    random = np.random.default_rng(seed)
    scene = nd.resize(random.integers(0, 240, (24, 32, 3), "u1"), shape, "bilinear")
    file = io.BytesIO()
    Image.fromarray(scene + random.integers(0, 16, (*shape, 1), "u1")).save(
        file, "jpeg", quality=85
    )
    return file.getvalue()


def torchvision_contenders(files, opened):
    from torchvision import transforms
    from torchvision.io import decode_jpeg
    from torchvision.transforms.v2 import functional

    half = [0.5] * 3
    steps = [transforms.Resize((224, 224)), transforms.ToTensor(), transforms.Normalize(half, half)]
    classic = transforms.Compose(steps)
    encoded = [torch.frombuffer(bytearray(file), dtype=torch.uint8) for file in files]

    def on_tensors():
        batch = torch.stack([functional.resize(x, [224, 224]) for x in decode_jpeg(encoded)])
        return functional.normalize(functional.to_dtype(batch, scale=True), half, half, True)

    return {
        "torchvision on Pillow images": lambda: torch.stack([classic(x) for x in opened()]),
        "torchvision's own decoder and v2 on tensors": on_tensors,
    }


def pipeline():
    from transformers import ViTImageProcessorPil

    files = [jpeg(shape, seed) for seed, shape in enumerate(PHOTOGRAPHS * 3)]
    table = ((np.arange(256) * (1 / 255)).astype("f4") - np.float32(0.5)) / np.float32(0.5)
    processor = ViTImageProcessorPil()

    def opened():
        return (Image.open(io.BytesIO(file)) for file in files)

    def ours():
        images = [nd.resize(image, (224, 224)) for image in opened()]
        return torch.from_numpy(nd.batch(images, "h w c -> c h w", table=table))

    def theirs():
        return processor(list(opened()), return_tensors="pt").pixel_values

    contenders = {"ndcore": ours, "transformers' ViTImageProcessorPil": theirs}
    if find_spec("torchvision"):
        contenders |= torchvision_contenders(files, opened)
    expected = theirs()
    assert torch.equal(ours(), expected)
    differing = {name: (run() != expected).float().mean() for name, run in contenders.items()}
    contenders["Pillow's decoding alone"] = lambda: all(image.load() for image in opened())
    seconds = best_seconds(contenders)

    title = f"{len(files)} JPEGs of mixed sizes to ViT's input"
    print_row(title, "ms for each image", "Times ndcore", "Values unlike the processor's")
    print("|---|--:|--:|--:|")
    for name, taken in seconds.items():
        unlike = f"{differing[name]:.1%}" if name in differing else ""
        print_row(
            name, f"{taken / len(files) * 1e3:.2f}", f"{taken / seconds['ndcore']:.2f}", unlike
        )


if __name__ == "__main__":
    nd.set_num_threads(1)
    torch.set_num_threads(1)
    for part in sys.argv[1:] or ["sizes", "pipeline"]:
        {"sizes": sizes, "pipeline": pipeline}[part]()
        print()
