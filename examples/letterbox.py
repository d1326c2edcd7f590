"""YOLO's letterbox: BGR frames, fitted and centred on grey, as RGB planes from 0 to 1.

python examples/letterbox.py

It gives the input that Ultralytics makes with `LetterBox(side)`, to the bit. For its `auto=True`,
which pads frames of one size as little as it can, pass `multiple_of=32` in place of `size`.
"""

from collections.abc import Sequence

import numpy as np

import ndcore as nd

TABLE = np.arange(256, dtype="float32") / 255


def fitted(frame: np.ndarray, side: int) -> np.ndarray:
    ratio = side / max(frame.shape[:2])
    size = [max(1, round(extent * ratio)) for extent in frame.shape[:2]]
    return nd.resize(frame, size, like="opencv")


def letterbox(frames: Sequence[np.ndarray], side: int = 640) -> np.ndarray:
    return nd.batch(
        [fitted(frame, side) for frame in frames],
        "h w c -> c h w",
        ragged="h w",
        size=side,
        align="center",
        reverse="c",
        table=TABLE,
        fill=TABLE[114],
    )


if __name__ == "__main__":
    blue = np.full((720, 1280, 3), (255, 0, 0), "uint8")
    red = np.full((500, 375, 3), (0, 0, 255), "uint8")
    batch = letterbox([blue, red])
    print(batch.shape, batch.dtype)
