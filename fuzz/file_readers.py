"""``load_all`` and ``convert_file`` of any bytes. The first byte says how the rest is wrapped."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

import nd4j_writer as writer
import numpy as np
import safetensors_writer

import ndcore as nd

_WRAPPINGS = range(7)
_BARE, _AS_COEFFICIENTS, _AS_NORMALIZER, _AS_NPY_HEADER, _IN_NPZ, _AS_TENSORS, _AS_DATA = _WRAPPINGS
_OPTIONS: list[dict[str, Any]] = [
    {"dequantize": True},
    {"quantize": "int4", "block": (2,)},
    {"dtype": "float16"},
]


def seeds() -> Iterator[bytes]:
    x = np.arange(24.0).reshape(2, 3, 4)
    record = np.zeros(2, [("a", ">i2", (2,)), ("é€", "U2"), ("t", "M8[s]")])
    streams = [
        *(writer.stream(x[0].astype(dtype)) for dtype in writer.TYPES),
        *(writer.stream(x, "f", mode) for mode in writer.MODES),
        *(writer.stream(np.ones(shape)) for shape in [(), (0, 3), (1,) * 32]),
        writer.strided(x.ravel(), (2, 3, 4), (1, 8, 2)),
    ]
    normalizers = [
        writer.normalizer("STANDARDIZE", *x[0, :2], *x[1, :2]),
        writer.normalizer("IMAGE_MIN_MAX"),
        writer.normalizer("CUSTOM"),
    ]
    arrays = [writer.npy(x.T, (2, 0)), writer.npy(record, (3, 0)), writer.npy(x > 3, (2, 0))]
    others = [*writer.one_of_each_format().values(), writer.dataset(0x3D, *x[0]), writer.text(x)]
    checkpoints = [
        *(safetensors_writer.encoded({"a": x[0].astype(name)}) for name in ("bool", "bfloat16")),
        safetensors_writer.encoded({"a": x.astype("f4"), "é": x[:0], "c": x[0, 0, 0]}, {"k": "v"}),
        safetensors_writer.encoded({"a": x.astype("u1")}, {"ndcore.packed.a": "int4"}),
        safetensors_writer.raw({"a": safetensors_writer.described("F4", (2, 4))}, bytes(4)),
        safetensors_writer.encoded(
            {"m.w": x[0].astype("i1"), "m.w_scale_inv": x[0, :2, :2].astype("f4")},
            {"ndcore.block.m.w": "2,2"},
        ),
    ]
    # A header without spaces takes another way through the reader.
    checkpoints += [_compacted(file) for file in checkpoints]
    numbers = [
        "[[1,5E0, 0], [∞, 2,25]]",
        "[[true,false],[true,true]]",
        "[[9007199254740993, 1], [1.0E1, 2]]",
        "[[1,234.50, 1], [\ufffd, 2]]",
    ]
    for wrapping, files in (
        (_BARE, [*streams, *normalizers, *arrays, *others, *checkpoints, writer.samediff()]),
        (_BARE, [writer.archive({"x.npy": arrays[0], "meta.json": "{}"}, zipfile.ZIP_STORED)]),
        (_IN_NPZ, arrays),
        (_AS_TENSORS, [file[8:].replace(b"]}}", b"]}}\0", 1) for file in checkpoints]),
        (_AS_DATA, [text.encode() for text in numbers]),
        (_AS_COEFFICIENTS, streams[:2]),
        (_AS_NORMALIZER, normalizers),
        (_AS_NPY_HEADER, [file[12:].partition(b"\n")[0].strip() for file in arrays]),
    ):
        yield from (bytes([wrapping]) + file for file in files)


def _compacted(file: bytes) -> bytes:
    end = 8 + int.from_bytes(file[:8], "little")
    return safetensors_writer.raw(file[8:end].replace(b" ", b""), file[end:])


def _wrapped(wrapping: int, content: bytes) -> bytes:
    """Mutations would not get past a checksum or a length that is out of date."""
    if wrapping == _AS_COEFFICIENTS:
        return writer.archive({"coefficients.bin": content})
    if wrapping == _AS_NORMALIZER:
        members = {"coefficients.bin": writer.stream(np.ones(2)), "normalizer.bin": content}
        return writer.archive(members)
    if wrapping == _AS_NPY_HEADER:
        return b"\x93NUMPY\3\0" + len(content).to_bytes(4, "little") + content + bytes(192)
    if wrapping == _IN_NPZ:
        return writer.archive({"x.npy": content}, zipfile.ZIP_STORED)
    if wrapping == _AS_TENSORS:
        header, _, data = content.partition(b"\0")
        return safetensors_writer.raw(header, data)
    if wrapping == _AS_DATA:
        return b'{"ordering": "c", "shape": [2, 2], "data": %b}' % content
    return content


def _outcome(file: Any) -> dict[str, Any] | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            arrays = nd.load_all(file)
    except nd.NdcoreError:
        return None
    assert all(x.flags.writeable and x.flags.forc and x.dtype.isnative for x in arrays.values())
    # A record's padding is not a value.
    return {name: (x.shape, x.dtype, x.dtype.names or x.tobytes()) for name, x in arrays.items()}


def _converted(content: bytes, name: str, **options: Any) -> io.BytesIO | None:
    target = io.BytesIO()
    target.name = name
    try:
        with warnings.catch_warnings(action="ignore"):
            nd.convert_file(io.BytesIO(content), target, **options)
    except nd.NdcoreError:
        return None
    return io.BytesIO(target.getvalue())


def check(data: bytes) -> None:
    content = _wrapped(data[0] % len(_WRAPPINGS) if data else _BARE, data[1:])
    arrays = _outcome(io.BytesIO(content))
    assert arrays == _outcome(writer.Pipe(content, step=100))
    if converted := _converted(content, "x.safetensors" if len(data) % 2 else "x.npz"):
        assert arrays is not None
        assert _outcome(converted) == arrays
    if changed := _converted(content, "x.safetensors", **_OPTIONS[len(data) % len(_OPTIONS)]):
        assert _outcome(changed) is not None
