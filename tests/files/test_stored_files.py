"""Files that release 0.1.0 saved. Every later release must open them: add rows, never edit one."""

import base64
import io

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ndcore as nd

# A file's name, its array, and its bytes in Base64.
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
