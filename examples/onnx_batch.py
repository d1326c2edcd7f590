"""Images into one normalised NCHW batch for an ONNX Runtime model.

python examples/onnx_batch.py MODEL.onnx IMAGE...

Needs onnxruntime and pillow, and a classifier that takes float32 ImageNet-style batches.
"""

import sys
from collections.abc import Sequence

import numpy as np
import onnxruntime
from PIL import Image

import ndcore as nd

SIDE = 224
MEAN, STD = np.float32([[0.485], [0.456], [0.406]]), np.float32([[0.229], [0.224], [0.225]])
TABLE = (np.arange(256, dtype="float32") / 255 - MEAN) / STD


def load_batch(paths: Sequence[str]) -> np.ndarray:
    images = []
    for path in paths:
        with Image.open(path) as image:
            images.append(nd.resize(image.convert("RGB"), (SIDE, SIDE), "bicubic"))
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
