"""``ShapeInfo.from_words`` of any words, eight bytes each."""

import pickle
from collections.abc import Iterator

import numpy as np

import ndcore as nd


def seeds() -> Iterator[bytes]:
    shapes = [(), (5,), (1, 5), (2, 3, 4), (3, 0, 2), (2**31, 2**20), (1,) * 32]
    dtypes = ["float32", "uint8", "bool", "bfloat16", "int64"]
    listed = [nd.ShapeInfo(s, d, order).words for s in shapes for d in dtypes for order in "cf"]
    listed += [(0, 0, 1, 8192, 1, 99), (0, 8200, 1, 99), (2, 2, 3, -3, 0, 8192, 0, 99)]
    return (np.array(words, "<i8").tobytes() for words in listed)


def check(data: bytes) -> None:
    words = np.frombuffer(data, "<i8", len(data) // 8).tolist()
    if len(data) % 8 == 1:  # also the integers that no int64 holds
        words = [word * 3 if abs(word) > 2**62 else word for word in words]
    try:
        info = nd.ShapeInfo.from_words(words)
    except nd.NdcoreError:
        return
    assert info.shape == tuple(words[1 : words[0] + 1])
    assert nd.ShapeInfo.from_words(info.words) is info
    assert pickle.loads(pickle.dumps(info)) is info
    assert nd.infer("identity", [info])[0].shape == info.shape
