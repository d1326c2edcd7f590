"""ND4J's files, built from the description of their bytes and without ndcore's own writer."""

import io
import json
import struct
import zipfile

import ml_dtypes  # noqa: F401
import numpy as np

# ND4J's name and flags word for each dtype.
TYPES = {
    "float64": ("DOUBLE", 0x4000),
    "float32": ("FLOAT", 0x2000),
    "float16": ("HALF", 0x1000),
    "bfloat16": ("BFLOAT16", 0x800),
    "int64": ("LONG", 0x40000),
    "int32": ("INT", 0x20000),
    "int16": ("SHORT", 0x10000),
    "int8": ("BYTE", 0x8000),
    "uint64": ("UINT64", 0x840000),
    "uint32": ("UINT32", 0x820000),
    "uint16": ("UINT16", 0x810000),
    "uint8": ("UBYTE", 0x808000),
    "bool": ("BOOL", 0x80000),
}
CURRENT = "MIXED_DATA_TYPES"
NARROW_MODES = ("JAVACPP", "HEAP", "DIRECT")
MODES = (*NARROW_MODES, "LONG_SHAPE", CURRENT)


def string(text):
    return struct.pack(">H", len(text)) + text.encode()


def buffer(type_name, count, payload=b"", mode=CURRENT):
    code = ">i" if mode in NARROW_MODES else ">q"
    return string(mode) + struct.pack(code, count) + string(type_name) + payload


def shape_buffer(words, mode=CURRENT):
    name, code = ("INT", "i") if mode in NARROW_MODES else ("LONG", "q")
    return buffer(name, len(words), struct.pack(f">{len(words)}{code}", *words), mode)


def data_buffer(values, mode=CURRENT):
    payload = values.view(f"u{values.itemsize}").astype(f">u{values.itemsize}").tobytes()
    return buffer(TYPES[values.dtype.name][0], values.size, payload, mode)


def strided(values, shape, strides, order="c", mode=CURRENT):
    """An array stream that lays any strides over a flat buffer."""
    flags = TYPES[values.dtype.name][1] | (8 if 0 in shape else 0) if mode == CURRENT else 0
    words = [len(shape), *shape, *strides, flags, int(0 not in shape), ord(order)]
    return shape_buffer(words, mode) + data_buffer(values, mode)


def stream(array, order="c", mode=CURRENT):
    axes = range(array.ndim)
    faster = [array.shape[:k] if order == "f" else array.shape[k + 1 :] for k in axes]
    strides = [int(np.prod(extents)) if array.size else 0 for extents in faster]
    return strided(array.ravel(order.upper()), array.shape, strides, order, mode)


def oldest(array):
    """The layout up to 0.4-rc3.8."""
    words = [array.ndim, *array.shape, *(stride // array.itemsize for stride in array.strides)]
    head = struct.pack(f">{len(words)}i", *words) + string("float") + string("real")
    return head + data_buffer(array.ravel("K"), "HEAP")


def samediff():
    """The start of a FlatBuffer whose root table has five fields."""
    table = struct.pack("<7H", 14, 24, 0, 4, 8, 12, 16) + struct.pack("<i4I", 14, 40, 40, 40, 40)
    return struct.pack("<IH", 20, 0) + table + bytes(80)


def normalizer(kind, *arrays):
    has_labels = bytes([len(arrays) == 4])
    body = {
        "STANDARDIZE": has_labels,
        "MIN_MAX": has_labels + struct.pack(">2d", 0, 1),
        "IMAGE_MIN_MAX": struct.pack(">3d", 0, 1, 255),
    }.get(kind, b"")
    header = string("NORMALIZER") + struct.pack(">i", 1) + string(kind)
    return header + body + b"".join(map(stream, arrays))


def dataset(flags, *arrays):
    return bytes([flags]) + b"".join(map(stream, arrays))


def archive(members, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as zipped:
        for name, content in members.items():
            zipped.writestr(zipfile.ZipInfo(name), content, method)
    return file.getvalue()


def text(array, order="c"):
    return (
        f'{{\n"filefrom": "dl4j",\n"ordering": "{order}",\n"shape":\t{list(array.shape)},\n'
        f'"data":\n{json.dumps(array.tolist())}\n}}\n'
    ).encode()


def npy(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def one_of_each_format():
    x = np.arange(6, dtype="float32").reshape(2, 3)
    members = {
        "configuration.json": "{}",
        "coefficients.bin": stream(x),
        "updaterState.bin": stream(x + 1),
        "normalizer.bin": normalizer("STANDARDIZE", x + 2, x + 3),
    }
    return {
        "stream": stream(x),
        "old stream": stream(x, "f", "JAVACPP"),
        "archive": archive(members),
        "stored archive": archive(members, zipfile.ZIP_STORED),
        "normalizer": normalizer("MIN_MAX", x, x + 1),
        "dataset": dataset(3, x, x + 1),
        "text": text(x).rstrip(),
        "npy": npy(x),
        "npz": archive({"x.npy": npy(x), "y.npy": npy(x.T)}),
        "oldest": oldest(x),
    }


class Pipe(io.RawIOBase):
    """A file that cannot seek, and moves only a few bytes at a time."""

    def __init__(self, content=b"", step=7):
        self.content = io.BytesIO(content)
        self._step = step

    def readinto(self, memory):
        return self.content.readinto(memoryview(memory)[: self._step])

    def write(self, memory):
        return self.content.write(memory[: self._step])
