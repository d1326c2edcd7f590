"""``load_all`` of any bytes. The first byte says how the rest is wrapped."""

import io
import warnings
from collections.abc import Iterator
from typing import Any

import nd4j_writer as writer
import numpy as np

import ndcore as nd

_BARE, _AS_COEFFICIENTS, _AS_NORMALIZER, _AS_NPY_HEADER = range(4)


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
    for wrapping, files in (
        (_BARE, streams + normalizers + arrays + others),
        (_AS_COEFFICIENTS, streams[:2]),
        (_AS_NORMALIZER, normalizers),
        (_AS_NPY_HEADER, [file[12:].partition(b"\n")[0].strip() for file in arrays]),
    ):
        yield from (bytes([wrapping]) + file for file in files)


def _wrapped(wrapping: int, content: bytes) -> bytes:
    """Mutations would not get past a checksum or a length that is out of date."""
    if wrapping == _AS_COEFFICIENTS:
        return writer.archive({"coefficients.bin": content})
    if wrapping == _AS_NORMALIZER:
        members = {"coefficients.bin": b"", "noParams.marker": b"", "normalizer.bin": content}
        return writer.archive(members)
    if wrapping == _AS_NPY_HEADER:
        return b"\x93NUMPY\3\0" + len(content).to_bytes(4, "little") + content + bytes(192)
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


def check(data: bytes) -> None:
    content = _wrapped(data[0] % 4 if data else _BARE, data[1:])
    assert _outcome(io.BytesIO(content)) == _outcome(writer.Pipe(content, step=100))
