"""Images into one normalised NCHW batch for an ONNX Runtime model.

python examples/onnx_batch.py MODEL.onnx IMAGE...

Needs onnxruntime and pillow, and a classifier that takes float32 ImageNet-style batches.
"""

import sys
from collections.abc import Sequence

import numpy as np
import onnxruntime
from PIL import Image, ImageOps

import ndcore as nd

SIDE = 224
TABLE = nd.normalization([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])


def as_seen(image: Image.Image) -> Image.Image:
    """In RGB, upright, and on white where it is transparent, as a viewer shows it."""
    ImageOps.exif_transpose(image, in_place=True)
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def load_batch(paths: Sequence[str]) -> np.ndarray:
    images = []
    for path in paths:
        with Image.open(path) as image:
            images.append(nd.resize(as_seen(image), (SIDE, SIDE), "bicubic"))
    return nd.batch(images, "h w c -> c h w", table=TABLE, along="c")


def main(model: str, *paths: str) -> None:
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    scores = session.run(None, {session.get_inputs()[0].name: load_batch(paths)})[0]
    for path, row in zip(paths, scores, strict=True):
        print(f"{path}: class {row.argmax()}, score {row.max():.3f}")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
