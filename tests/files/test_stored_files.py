"""Files that releases saved. Every later release must open them: add rows, never edit one."""

import base64
import io

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ndcore as nd

# Format version 1: a file's name, its array, and its bytes in Base64.
STORED = [
    (
        "vector.bin",
        np.float32([1.5, -2, np.inf]),
        "ABBNSVhFRF9EQVRBX1RZUEVTAAAAAAAAAAYABExPTkcAAAAAAAAAAQAAAAAAAAADAAAAAAAAAAEAAAAAAAAgAAAA"
        "AAAAAAABAAAAAAAAAGMAEE1JWEVEX0RBVEFfVFlQRVMAAAAAAAAAAwAFRkxPQVQ/wAAAwAAAAH+AAAA=",
    ),
    (
        "fortran.bin",
        np.array([[1, 2, 3], [-4, -5, -6]], "int16", order="F"),
        "ABBNSVhFRF9EQVRBX1RZUEVTAAAAAAAAAAgABExPTkcAAAAAAAAAAgAAAAAAAAACAAAAAAAAAAMAAAAAAAAAAQAA"
        "AAAAAAACAAAAAAABAAAAAAAAAAAAAQAAAAAAAABmABBNSVhFRF9EQVRBX1RZUEVTAAAAAAAAAAYABVNIT1JUAAH/"
        "/AAC//sAA//6",
    ),
    (
        "scalar.bin",
        np.array(2**64 - 1, "uint64"),
        "ABBNSVhFRF9EQVRBX1RZUEVTAAAAAAAAAAQABExPTkcAAAAAAAAAAAAAAAAAhAAAAAAAAAAAAAEAAAAAAAAAYwAQ"
        "TUlYRURfREFUQV9UWVBFUwAAAAAAAAABAAZVSU5UNjT//////////w==",
    ),
    (
        "empty.bin",
        np.zeros((2, 0)),
        "ABBNSVhFRF9EQVRBX1RZUEVTAAAAAAAAAAgABExPTkcAAAAAAAAAAgAAAAAAAAACAAAAAAAAAAAAAAAAAAAAAAAA"
        "AAAAAAAAAAAAAAAAQAgAAAAAAAAAAAAAAAAAAABjABBNSVhFRF9EQVRBX1RZUEVTAAAAAAAAAAAABkRPVUJMRQ==",
    ),
    (
        "bool.bin",
        np.array([True, False]),
        "ABBNSVhFRF9EQVRBX1RZUEVTAAAAAAAAAAYABExPTkcAAAAAAAAAAQAAAAAAAAACAAAAAAAAAAEAAAAAAAgAAAAA"
        "AAAAAAABAAAAAAAAAGMAEE1JWEVEX0RBVEFfVFlQRVMAAAAAAAAAAgAEQk9PTAEA",
    ),
    (
        "bfloat16.bin",
        np.array([0.5, -3], ml_dtypes.bfloat16),
        "ABBNSVhFRF9EQVRBX1RZUEVTAAAAAAAAAAYABExPTkcAAAAAAAAAAQAAAAAAAAACAAAAAAAAAAEAAAAAAAAIAAAA"
        "AAAAAAABAAAAAAAAAGMAEE1JWEVEX0RBVEFfVFlQRVMAAAAAAAAAAgAIQkZMT0FUMTY/AMBA",
    ),
    (
        "fortran.npy",
        np.array([[1, 2], [3, 4]], "uint8", order="F"),
        "k05VTVBZAQB2AHsnZGVzY3InOiAnfHUxJywgJ2ZvcnRyYW5fb3JkZXInOiBUcnVlLCAnc2hhcGUnOiAoMiwgMiks"
        "IH0gICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgIAoBAwIE",
    ),
]
every_file = pytest.mark.parametrize(
    ("name", "array", "content"), STORED, ids=[name for name, *_ in STORED]
)


@every_file
def test_still_opens(name, array, content):
    loaded = nd.load(io.BytesIO(base64.b64decode(content)))
    assert_array_equal(loaded, array, strict=True)
    assert loaded.flags.f_contiguous == array.flags.f_contiguous


@every_file
def test_still_saved_as_the_same_bytes(name, array, content, tmp_path):
    nd.save(tmp_path / name, array)
    assert (tmp_path / name).read_bytes() == base64.b64decode(content)


# Format version 2, which added .npz, safetensors, block formats and folders.
STORED_2 = {
    "arrays.npz": (
        "UEsDBC0AAAgAAAAAIQA5w0Y///////////8IABQAYS/DqS5ucHkBABAAiAAAAAAAAACIAAAAAAAAAJNOVU1QWQEA"
        "dgB7J2Rlc2NyJzogJzxpMicsICdmb3J0cmFuX29yZGVyJzogVHJ1ZSwgJ3NoYXBlJzogKDIsIDIpLCB9ICAgICAg"
        "ICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAKAQACAAMABABQSwME"
        "LQAAAAAAAAAhAIIt+NP//////////wgAFABmbGFnLm5weQEAEACBAAAAAAAAAIEAAAAAAAAAk05VTVBZAQB2AHsn"
        "ZGVzY3InOiAnfGIxJywgJ2ZvcnRyYW5fb3JkZXInOiBGYWxzZSwgJ3NoYXBlJzogKCksIH0gICAgICAgICAgICAg"
        "ICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgIAoBUEsBAi0DLQAACAAAAAAh"
        "ADnDRj+IAAAAiAAAAAgAAAAAAAAAAAAAAIABAAAAAGEvw6kubnB5UEsBAi0DLQAAAAAAAAAhAIIt+NOBAAAAgQAA"
        "AAgAAAAAAAAAAAAAAIABwgAAAGZsYWcubnB5UEsFBgAAAAACAAIAbAAAAH0BAAAAAA=="
    ),
    "arrays.safetensors": (
        "6AAAAAAAAAB7Im9kZCI6eyJkdHlwZSI6IlU4Iiwic2hhcGUiOlszXSwiZGF0YV9vZmZzZXRzIjpbMTIsMTVdfSwi"
        "XHUwMGU5Ijp7ImR0eXBlIjoiQkYxNiIsInNoYXBlIjpbMl0sImRhdGFfb2Zmc2V0cyI6WzgsMTJdfSwiZjgiOnsi"
        "ZHR5cGUiOiJGOF9FNE0zIiwic2hhcGUiOlsxXSwiZGF0YV9vZmZzZXRzIjpbMTUsMTZdfSwibiI6eyJkdHlwZSI6"
        "Ikk2NCIsInNoYXBlIjpbXSwiZGF0YV9vZmZzZXRzIjpbMCw4XX19ICAgBwAAAAAAAAAAP0DAAQIDfg=="
    ),
    "int4.safetensors": (
        "qAAAAAAAAAB7Il9fbWV0YWRhdGFfXyI6eyJuZGNvcmUucGFja2VkLnciOiJpbnQ0In0sInciOnsiZHR5cGUiOiJV"
        "OCIsInNoYXBlIjpbMiwyXSwiZGF0YV9vZmZzZXRzIjpbOCwxMl19LCJ3X3NjYWxlX2ludiI6eyJkdHlwZSI6IkYz"
        "MiIsInNoYXBlIjpbMiwxXSwiZGF0YV9vZmZzZXRzIjpbMCw4XX19ICAgICAAAIA/AAAAQOF0cCw="
    ),
    "float4_e2m1fn.safetensors": (
        "gAAAAAAAAAB7InciOnsiZHR5cGUiOiJGNCIsInNoYXBlIjpbMiw0XSwiZGF0YV9vZmZzZXRzIjpbOCwxMl19LCJ3"
        "X3NjYWxlX2ludiI6eyJkdHlwZSI6IkYzMiIsInNoYXBlIjpbMiwxXSwiZGF0YV9vZmZzZXRzIjpbMCw4XX19ICAg"
        "ICAgIFVVlT9VVRVAsnVwPQ=="
    ),
    "float8_e4m3fn.safetensors": (
        "gAAAAAAAAAB7InciOnsiZHR5cGUiOiJGOF9FNE0zIiwic2hhcGUiOlsyLDRdLCJkYXRhX29mZnNldHMiOlswLDhd"
        "fSwid19zY2FsZV9pbnYiOnsiZHR5cGUiOiJGMzIiLCJzaGFwZSI6WzIsMl0sImRhdGFfb2Zmc2V0cyI6WzgsMjRd"
        "fX0gIHD4fn4AfvZ+AAAAPAAAgDwAAAA9AAAAPA=="
    ),
    "stream.h5": (
        "ABBNSVhFRF9EQVRBX1RZUEVTAAAAAAAAAAYABExPTkcAAAAAAAAAAQAAAAAAAAAEAAAAAAAAAAEAAAAAAAAgAAAA"
        "AAAAAAABAAAAAAAAAGMAEE1JWEVEX0RBVEFfVFlQRVMAAAAAAAAABAAFRkxPQVQ/gAAAwAAAAEBgAABA4AAA"
    ),
    "folder/a.safetensors": (
        "OAAAAAAAAAB7ImEiOnsiZHR5cGUiOiJGMTYiLCJzaGFwZSI6WzRdLCJkYXRhX29mZnNldHMiOlswLDhdfX0gIAA8"
        "AMAAQwBH"
    ),
    "folder/b.safetensors": (
        "OAAAAAAAAAB7ImIiOnsiZHR5cGUiOiJJOCIsInNoYXBlIjpbMV0sImRhdGFfb2Zmc2V0cyI6WzAsMV19fSAgIAU="
    ),
    "folder/model.safetensors.index.json": (
        "ewogICJ3ZWlnaHRfbWFwIjogewogICAgImEiOiAiYS5zYWZldGVuc29ycyIsCiAgICAiYiI6ICJiLnNhZmV0ZW5z"
        "b3JzIgogIH0sCiAgIm1ldGFkYXRhIjogewogICAgInRvdGFsX3NpemUiOiA5CiAgfQp9Cg=="
    ),
}
WEIGHT = np.float32([[1, -2, 3.5, 7], [0, 14, -7, 3.5]])


@pytest.fixture
def version_2(tmp_path):
    (tmp_path / "folder").mkdir()
    for name, content in STORED_2.items():
        (tmp_path / name).write_bytes(base64.b64decode(content))
    return tmp_path


@pytest.mark.parametrize(
    ("name", "arrays"),
    [
        ("arrays.npz", {"a/é": np.int16([[1, 3], [2, 4]]), "flag": np.array(True)}),
        (
            "arrays.safetensors",
            {
                "odd": np.uint8([1, 2, 3]),
                "é": np.array([0.5, -3], ml_dtypes.bfloat16),
                "f8": np.array([448], ml_dtypes.float8_e4m3fn),
                "n": np.array(7),
            },
        ),
        ("stream.h5", {"0": WEIGHT[0]}),
        ("folder", {"a": WEIGHT[0].astype("float16"), "b": np.int8([5])}),
    ],
)
def test_version_2_still_opens(name, arrays, version_2):
    loaded = nd.load_all(version_2 / name)
    assert list(loaded) == list(arrays)
    for key, array in arrays.items():
        assert_array_equal(loaded[key], array, strict=True)


@pytest.mark.parametrize(
    ("dtype", "block", "expected"),
    [
        ("int4", (1, 4), [[1, -2, 4, 7], [0, 14, -8, 4]]),
        ("float4_e2m1fn", (1, 4), [[7 / 6, -1.75, 3.5, 7], [0, 14, -7, 3.5]]),
        ("float8_e4m3fn", (1, 3), WEIGHT),
    ],
)
def test_its_block_formats_still_dequantize(dtype, block, expected, version_2):
    result = version_2 / "result.npy"
    nd.convert_file(version_2 / f"{dtype}.safetensors", result, dequantize=True, block=block)
    assert_allclose(nd.load(result), expected, rtol=1e-6)
