"""``infer`` and ``execute`` of any op, on inputs and arguments decoded from bytes."""

import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product
from math import inf, nan, prod
from typing import Any

import ml_dtypes  # noqa: F401
import numpy as np

import ndcore as nd
from ndcore._libnd4j.planned_op import PlannedOp

NAMES = sorted({op.name for op in nd.registry.values() if isinstance(op, PlannedOp)})

_MAX_RESULT_SIZE = 1 << 14
# Small values come several times, so that most calls get past the first check.
_INTEGERS = [0, 1, 2, -1] * 6 + [3, 4, 5, 6, 7, 8, 9, 10, 12, 17, -2, -3, -4, 99, 102, -99, -102]
_INTEGERS += [32, 33, 255, 2**31 - 1, 2**31, -(2**31), 2**32, 2**62, 2**63 - 1, -(2**63)]
_FLOATS = [0.0, -0.0, 1.0, 2.5, -1.0, 1e10, -1e300, inf, nan]
_DTYPES = ["int64", "int32", "float32"] * 6 + ["float64", "float16", "bfloat16", "bool", "int8"]
_DTYPES += ["int16", "uint8", "uint16", "uint32", "uint64", ">i4", ">f8", "complex64", "M8[s]"]
_DTYPES += ["S3", ">U2", "u1,>i2", "O"]
_EXTENTS = [1, 2, 2, 2, 3, 4, 4, 0]


class _Choices:
    def __init__(self, data: bytes) -> None:
        self._bytes = iter(data)

    def one(self, options: Sequence[Any]) -> Any:
        return options[next(self._bytes, 0) % len(options)]

    def some(self, options: Sequence[Any], counts: Sequence[int]) -> list[Any]:
        return [self.one(options) for _ in range(self.one(counts))]


def _array(choose: _Choices) -> Any:
    shape, dtype = choose.some(_EXTENTS, [0, 1, 1, 1, 2, 2, 3, 4]), np.dtype(choose.one(_DTYPES))
    form = choose.one(["c"] * 6 + ["f", "reversed", "broadcast", "NDArray", "shapeless", "deep"])
    if form == "shapeless":
        return nd.NDArray.shapeless(dtype)
    pool = _FLOATS if dtype.kind == "f" and choose.one([0, 0, 1]) else _INTEGERS
    values = np.resize([choose.one(pool) for _ in range(min(prod(shape), 8))], shape)
    with np.errstate(all="ignore"):
        array = values.astype(dtype)
    if form == "reversed":
        return array[(*[slice(None, None, -1)] * array.ndim, ...)]
    if form == "broadcast":
        return np.broadcast_to(array, (2, *shape))
    if form == "deep":
        return array.reshape([1] * (32 - array.ndim) + shape)
    return nd.asarray(array) if form == "NDArray" else array.copy(form.upper())


def _decode(choose: _Choices) -> tuple[str, list[Any], dict[str, Any]]:
    name = choose.one(NAMES)
    inputs = [_array(choose) for _ in range(choose.one([1, 1, 1, 2, 2, 2, 3, 3, 4, 0]))]
    arguments = {
        "iargs": choose.some(_INTEGERS, [0, 0, 1, 1, 1, 2, 2, 3, 4, 5, 6, 8, 11]),
        "targs": choose.some(_FLOATS, [0, 0, 1]),
        "bargs": choose.some([False, True], [0, 0, 1, 2]),
        "dargs": choose.some(_DTYPES, [0, 0, 0, 1]),
    }
    return name, inputs, arguments


class _Recorder(_Choices):
    """Makes the given choices, and notes the bytes that would."""

    def __init__(self, wanted: Sequence[Any]) -> None:
        self._wanted = iter(wanted)
        self.data = b""

    def one(self, options: Sequence[Any]) -> Any:
        value = next(self._wanted)
        self.data += bytes([options.index(value)])
        return value


def _encode(name: str, inputs: Sequence[Any], iargs: Sequence[int] = ()) -> bytes:
    wanted = [name, len(inputs)]
    for array in map(np.array, inputs):
        wanted += [array.ndim, *array.shape, array.dtype.name, "c", *array.ravel()[:8].tolist()]
    recorder = _Recorder([*wanted, len(iargs), *iargs, 0, 0, 0])
    _decode(recorder)
    return recorder.data


def seeds() -> Iterator[bytes]:
    """For each op, a few random inputs that it accepts; by hand where chance finds too few."""
    x = np.ones((4, 2), int)
    yield _encode("batch_to_space_nd", [x, [2], [[0, 1]]])
    yield _encode("space_to_batch_nd", [x, [3], [[0, 1]]])
    yield _encode("broadcast_dynamic_shape", [[2, 1], [3]])
    yield _encode("strided_slice", [x, [0, 1], [3, 0], [2, -1]], [0] * 5)
    yield _encode("slice", [x, [1, 0], [2, -1]])
    image = np.ones((4, 2, 2, 1), int)
    yield _encode("batch_to_space", [image, [[0, 1], [1, 0]]], [2])
    yield _encode("space_to_batch", [image, [[0, 2], [1, 1]]], [2])
    yield _encode("im2col", [image], [2, 1, 1, 2, 1, 0, 2, 1, 0, 0, 0])
    yield _encode("extract_image_patches", [image], [2, 3, 1, 2, 2, 1, 1, 0])
    yield _encode("reverse_sequence", [x, [3, 0]], [0, 1])
    yield _encode("scatter_upd", [x, [3], [[5, 6]]])
    yield _encode("scatter_nd_update", [x, [[3, 1]], [5]])
    yield _encode("Where", [x, x, x])
    yield _encode("select", [x > 0, x, x])
    yield _encode("create", [[2, 3]], [99, 5])
    for name, mode in product(["pad", "mirror_pad"], range(3)):
        yield _encode(name, [x, [[1, 2], [0, 1]]], [mode])
    generator = random.Random(0)
    for index in range(len(NAMES)):
        found = 0
        for _ in range(150):
            data = bytes([index]) + generator.randbytes(80)
            with suppress(nd.NdcoreError):
                name, inputs, arguments = _decode(_Choices(data))
                nd.infer(name, inputs, **arguments)
                yield data
                found += 1
            if found == 3:
                break


def _contents(arrays: Sequence[Any]) -> list[bytes]:
    return [np.asarray(array).tobytes() if array.size else b"" for array in arrays]


def check(data: bytes) -> None:
    choose = _Choices(data)
    with suppress(nd.NdcoreError):
        name, inputs, arguments = _decode(choose)
        way = choose.one(["new", "new", "outputs", "other outputs", "in place", "described"])
        if way == "described":
            inputs[:1] = [nd.ShapeInfo(choose.some(_INTEGERS, range(5)), "float32")]
        infos = nd.infer(name, inputs, **arguments)
        if way == "described" or sum(info.size + 1 for info in infos) > _MAX_RESULT_SIZE:
            return
        if way == "outputs":
            arguments["outputs"] = [np.zeros(info.shape, info.dtype, "F") for info in infos]
        elif way == "other outputs":
            arguments["outputs"] = [_array(choose) for _ in range(choose.one([1, 1, 1, 2, 0]))]
        before = _contents(inputs)
        results = nd.execute(name, inputs, inplace=way == "in place", **arguments)
        if way == "new":
            for result, info in zip(results, infos, strict=True):
                assert (result.size, result.dtype.newbyteorder("=")) == (info.size, info.dtype)
                # An ndarray stands for a shapeless array with shape (0,).
                assert result.shape == info.shape or (info.is_empty and not info.rank)
        assert way == "in place" or _contents(inputs) == before
