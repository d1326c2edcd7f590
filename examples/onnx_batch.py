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
MEAN = np.float32([0.485, 0.456, 0.406]).reshape(3, 1, 1)
STD = np.float32([0.229, 0.224, 0.225]).reshape(3, 1, 1)


def load_batch(paths: Sequence[str]) -> np.ndarray:
    batch = np.empty((len(paths), 3, SIDE, SIDE), "float32")
    for path, slot in zip(paths, batch, strict=True):
        with Image.open(path) as image:
            pixels = image.convert("RGB").resize((SIDE, SIDE))
        # uint8 HWC to normalised float32 CHW in one pass, straight into the batch.
        nd.convert(pixels, (2, 0, 1), scale=1 / (255 * STD), offset=-MEAN / STD, out=slot)
    return batch


def main(model: str, *paths: str) -> None:
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    scores = session.run(None, {session.get_inputs()[0].name: load_batch(paths)})[0]
    for path, row in zip(paths, scores, strict=True):
        print(f"{path}: class {row.argmax()}, score {row.max():.3f}")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
