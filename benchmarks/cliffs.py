"""Ordinary calls that lie off the main paths, against the faster of NumPy and OpenCV."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import numpy as np
from cases import Case

import ndcore


def _values(shape: Any, dtype: Any) -> np.ndarray:
    return np.random.default_rng(0).integers(0, 120, shape).astype(dtype)


def _opencv(run: Callable[[Any], Any]) -> dict[str, Callable[[], Any]]:
    if not find_spec("cv2"):
        return {}
    import cv2

    cv2.setNumThreads(ndcore.get_num_threads())
    return {"OpenCV": partial(run, cv2)}


def _copied(out: np.ndarray, values: Any) -> np.ndarray:
    np.copyto(out, values)
    return out


def _scaled(out: np.ndarray, x: np.ndarray, scale: np.ndarray) -> np.ndarray:
    return np.multiply(x, scale, out=out)


def _repeats(nd: ModuleType) -> Iterator[Case]:
    counts = np.random.default_rng(0).integers(100, 1000, 2000)
    for dtype in ("u1", ">f4"):
        args = (_values(2000, dtype), counts, 0)
        peers = {"NumPy": partial(np.repeat, *args)}
        yield Case(f"repeat {dtype} by large counts", partial(nd.repeat, *args), peers)
    for dtype, count in (("u1", 33), ("u1", 1000), ("i2", 100), ("f4", 40), ("f4", 300)):
        x = _values((1_000_000 // count, 1), dtype)
        peers = {"NumPy": partial(np.repeat, x, count, 1)}
        yield Case(f"repeat {dtype} by {count}", partial(nd.repeat, x, count, 1), peers)
        out, theirs = np.ones((2, len(x), count), dtype)
        ours = partial(nd.broadcast_to, x, out.shape, out=out)
        yield Case(f"broadcast {dtype} to {count}", ours, {"NumPy": partial(_copied, theirs, x)})
    for dtype in ("u1", "f4"):
        out, theirs = np.ones((2, 1000, 500), dtype)
        ours = partial(nd.fill_as, out, 7, out=out)
        yield Case(f"fill {dtype}", ours, {"NumPy": partial(_copied, theirs, theirs.dtype.type(7))})


def _gathers(nd: ModuleType) -> Iterator[Case]:
    for dtype, index in (("u1", "u1"), ("f4", "u1"), ("f4", "i8"), (">f4", "i8")):
        table, image = _values(256, dtype), _values((720, 1280), index)
        peers = {"NumPy": partial(np.take, table, image)}
        if index == "u1":
            peers |= _opencv(lambda cv2, image=image, table=table: cv2.LUT(image, table))
        yield Case(f"gather {dtype} by {index}", partial(nd.gather, table, image), peers)


def _factors(nd: ModuleType) -> Iterator[Case]:
    for name, dtype, shape, factor_shape in (
        ("pixel", "u1", (480, 640, 3), (480, 640, 1)),
        ("pixel", "f4", (480, 640, 4), (480, 640, 1)),
        ("block of 32", "i1", (1024, 32, 32), (1024, 32, 1)),
        ("block of 128", "i1", (1024, 8, 128), (1024, 8, 1)),
    ):
        x, scale = _values(shape, dtype), _values(factor_shape, "f4") / 7
        out, theirs = np.ones((2, *shape), "f4")
        ours = partial(nd.convert, x, scale=scale, out=out)
        peers = {"NumPy": partial(_scaled, theirs, x, scale)}
        yield Case(f"scale {dtype} for each {name}", ours, peers)
    x, y = np.ones((2, 1000, 1000), "f4")
    peers = {"NumPy": partial(_scaled, y, y, np.float32(1))}
    yield Case("scale in place", partial(nd.convert, x, scale=1, out=x), peers)


def _byte_orders(nd: ModuleType) -> Iterator[Case]:
    record = np.dtype([("time", ">i8"), ("value", ">f4"), ("flag", ">i2")])
    for name, dtype in (
        ("records", record), ("dates", ">M8[s]"), ("complex64", ">c8"), ("complex128", ">c16")
    ):  # fmt: skip
        x = _values((500, 400), dtype)
        out, theirs = np.ones((2, 400, 500), x.dtype.newbyteorder("="))
        peers = {"NumPy": partial(_copied, theirs, x.T)}
        yield Case(f"transpose big-endian {name}", partial(nd.transpose, x, out=out), peers)


def _channels(nd: ModuleType) -> Iterator[Case]:
    image = _values((1080, 1920, 3), "u1")
    out, theirs = np.ones((2, *image.shape), "u1")
    peers = {"NumPy": partial(_copied, theirs, image[:, ::-1])}
    peers |= _opencv(lambda cv2: cv2.flip(image, 1, theirs))
    yield Case("reverse an image's width", partial(nd.reverse, image, 1, out=out), peers)
    for dtype, channels in (("u1", 3), ("u1", 4), ("u2", 3), ("u2", 4)):
        yield from _planes(nd, _values((1080, 1920, channels), dtype))


def _planes(nd: ModuleType, pixels: np.ndarray) -> Iterator[Case]:
    planes, name = pixels.transpose(2, 0, 1).copy(), f"{pixels.shape[2]} channels of {pixels.dtype}"
    split, merged = np.ones_like(planes), np.ones_like(pixels)
    peers = {"NumPy": partial(_copied, split, pixels.transpose(2, 0, 1))}
    peers |= _opencv(lambda cv2: (cv2.split(pixels, list(split)), split)[1])
    yield Case(f"split {name}", partial(nd.permute, pixels, (2, 0, 1), out=split.copy()), peers)
    peers = {"NumPy": partial(_copied, merged, planes.transpose(1, 2, 0))}
    peers |= _opencv(lambda cv2: cv2.merge(list(planes), merged))
    yield Case(f"merge {name}", partial(nd.permute, planes, (1, 2, 0), out=merged.copy()), peers)


def _elements(nd: ModuleType) -> Iterator[Case]:
    x = _values((100, 100), "f4")
    a, key = nd.asarray(x.copy()), (3, 4)
    for name, ours, theirs in (
        ("a.p(i, j, v)", lambda: a.p(3, 4, 1.5) or 0, lambda: x.__setitem__(key, 1.5) or 0),
        ("a[i] = v", lambda: a.__setitem__(7, 1.5) or 0, lambda: x.__setitem__(7, 1.5) or 0),
        ("a.e(i, j)", lambda: a.e(5, 6), lambda: x.item(5, 6)),
    ):
        yield Case(name, ours, {"NumPy": theirs})


def cliff_cases(nd: ModuleType = ndcore) -> Iterator[Case]:
    for group in (_repeats, _gathers, _factors, _byte_orders, _channels, _elements):
        yield from group(nd)
