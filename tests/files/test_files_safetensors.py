"""safetensors files: their values, their damage, and the ``safetensors`` package as the oracle."""

import io
import json

import nd4j_writer
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from peak_memory import peak_bytes
from safetensors_writer import CODES, described, encoded, header_of, raw

import ndcore as nd

X = np.arange(1, 16, dtype="float32").reshape(3, 5)
ARRAYS = {name: X.astype(name) for name in CODES} | {"scalar €": X[0, 0, ...], "empty": X[:0]}


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    for name, x in expected.items():
        assert (found[name].dtype, found[name].shape) == (x.dtype, x.shape), name
        assert found[name].tobytes() == x.tobytes(), name


@pytest.mark.parametrize("wrap", [io.BytesIO, nd4j_writer.Pipe])
def test_every_dtype(wrap):
    found = nd.load_all(wrap(encoded(ARRAYS, {"format": "pt"})))
    assert_same(found, ARRAYS)
    assert all(x.flags.writeable and x.flags.aligned for x in found.values())


@pytest.mark.parametrize("wrap", [io.BytesIO, nd4j_writer.Pipe])
def test_the_header_need_not_be_in_the_order_of_the_data(wrap):
    header = {"b": described(offsets=(4, 8)), "e": described("F32", (0,), (4, 4)), "a": described()}
    found = nd.load_all(wrap(raw(header | {"__metadata__": None}, bytes(range(8)))))
    assert {k: x.tolist() for k, x in found.items()} == {
        "a": [0, 1, 2, 3],
        "b": [4, 5, 6, 7],
        "e": [],
    }


@pytest.mark.parametrize("start", [b"PK", b"{\0", b"\x1f\x8b", b"\xac\xed", b"\0\x10"])
def test_a_length_that_spells_another_format(start):
    header = json.dumps({"a": described()}).encode().ljust(int.from_bytes(start, "little"))
    assert nd.load(io.BytesIO(raw(header, b"\1\2\3\4"))).tolist() == [1, 2, 3, 4]


def test_saved_tensors_keep_their_order_and_are_aligned(tmp_path):
    nd.save(path := tmp_path / "x.safetensors", ARRAYS)
    assert list(nd.load_all(path)) == list(ARRAYS)
    assert_same(nd.load_all(path), ARRAYS)
    assert path.read_bytes()[0] % 8 == 0
    for name, fields in header_of(path).items():
        assert fields["data_offsets"][0] % ARRAYS[name].itemsize == 0


def test_any_layout_is_saved_in_c_order(tmp_path):
    arrays = {"f": X.T, "swapped": X.astype(">f4"), "strided": X[::-1, ::2]}
    nd.save(tmp_path / "x.safetensors", arrays)
    expected = {name: np.array(x, "float32", order="C") for name, x in arrays.items()}
    assert_same(nd.load_all(tmp_path / "x.safetensors"), expected)


def test_f4_is_read_packed_and_passes_through(tmp_path):
    content = raw({"a": described("F4", (2, 4))}, b"\x21\x43\x65\x87")
    assert nd.load(io.BytesIO(content)).tolist() == [[0x21, 0x43], [0x65, 0x87]]
    with pytest.warns(UserWarning, match="left as they are"):
        nd.convert_file(io.BytesIO(content), path := tmp_path / "x.safetensors", dtype="float16")
    assert header_of(path)["a"] == {"dtype": "F4", "shape": [2, 4], "data_offsets": [0, 4]}


def test_f4_whose_pairs_run_across_rows_is_read_as_one_row(tmp_path):
    content = raw({"a": described("F4", (2, 3), (0, 3))}, b"\x21\x43\x65")
    assert nd.load(io.BytesIO(content)).tolist() == [0x21, 0x43, 0x65]
    nd.convert_file(io.BytesIO(content), path := tmp_path / "x.safetensors")
    assert header_of(path)["a"]["shape"] == [2, 3]


TENSOR = '{"dtype":"U8","shape":[1],"data_offsets":[%d,%d]}'
FIRST, SECOND = TENSOR % (0, 1), TENSOR % (1, 2)
LIKE_A_TENSOR = json.dumps({"k": f'"x":{FIRST}'})


@pytest.mark.once
@pytest.mark.parametrize(
    "header",
    [
        f'{{"a":{FIRST},"b":{SECOND}}}',
        f'{{"b":{SECOND},"":{FIRST}}}  ',
        f'{{"a\\"b":{FIRST},"é\\n":{SECOND}}}',
        f'{{"a":{FIRST},"__metadata__":{{"k":"v"}},"b":{SECOND}}}',
        f'{{"__metadata__":{LIKE_A_TENSOR},"a":{FIRST},"b":{SECOND}}}',
        f'{{"__metadata__":{{"a":{FIRST},"b":{SECOND}}}}}',
        f'{{"__metadata__":{{"a":{FIRST},"b":{SECOND}}}',
        f'{{"__metadata__":{FIRST},"b":{SECOND}}}',
        f'{{"x":1,"a":{FIRST},"b":{SECOND}}}',
        f'{{"a":{FIRST},"a":{SECOND}}}',
        f'{{"a":{FIRST}"b":{SECOND}}}',
        f'{{"a":{FIRST},"b":{SECOND},}}',
        f'{{"a":{FIRST},"b":{SECOND}}}\x0c',
        f'{{"a":{FIRST},"b":{SECOND.replace("[1]", "[1,]")}}}',
        f'{{"a":{FIRST},"b":{SECOND.replace("[1,2]", "[01,2]")}}}',
        f'{{"a":{FIRST},"b":{SECOND.replace("U8", "U9")}}}',
        f'{{"a":{FIRST},"b":{FIRST}}}',
        f'{{"a\\u0062":{FIRST},"c":{SECOND}}}',
        f'{{"a\n":{FIRST},"b":{SECOND}}}',
    ],
    ids=range(19),
)
def test_a_compact_header_means_what_it_means_with_spaces(header):
    def outcome(text):
        try:
            arrays = nd.load_all(io.BytesIO(raw(text.encode(), b"\7\x09")))
        except nd.FileFormatError:
            return None
        return {name: x.tolist() for name, x in arrays.items()}

    assert outcome(header) == outcome(header.replace('"dtype":', '"dtype": '))


@pytest.mark.once
class TestThePackage:
    def test_numpy_both_ways(self, tmp_path):
        package = pytest.importorskip("safetensors.numpy")
        arrays = {name: x for name, x in ARRAYS.items() if x.dtype.isbuiltin == 1}
        assert_same(nd.load_all(io.BytesIO(package.save(arrays))), arrays)
        nd.save(tmp_path / "x.safetensors", arrays)
        assert_same(package.load_file(tmp_path / "x.safetensors"), arrays)

    def test_pytorch_both_ways(self, tmp_path):
        torch = pytest.importorskip("torch")
        package = pytest.importorskip("safetensors.torch")
        tensors = {name: torch.tensor(X).to(getattr(torch, name)) for name in CODES}
        expected = {name: x.view(torch.uint8).numpy().view(name) for name, x in tensors.items()}
        assert_same(nd.load_all(io.BytesIO(package.save(tensors))), expected)
        nd.save(tmp_path / "x.safetensors", tensors)
        for name, x in package.load_file(tmp_path / "x.safetensors").items():
            assert x.dtype == tensors[name].dtype
            assert_array_equal(x.view(torch.uint8), tensors[name].view(torch.uint8))

    def test_pytorchs_pairs_of_float4(self, tmp_path):
        torch = pytest.importorskip("torch")
        package = pytest.importorskip("safetensors.torch")
        pairs = torch.tensor([[1, 2, 3]], dtype=torch.uint8).view(torch.float4_e2m1fn_x2)
        nd.save(path := tmp_path / "x.safetensors", {"a": pairs})
        assert path.read_bytes() == package.save({"a": pairs})
        assert nd.load(path).tolist() == [[1, 2, 3]]


def one(*args, size=4, **fields):
    return raw({"a": described(*args, **fields)}, bytes(size))


REFUSED = [
    (raw(b'{"a": '), "header is damaged"),
    (raw(b'{"\xff": 1}'), "header is damaged"),
    (raw(b'{"a":' + b"[" * 100_000), "header is damaged"),
    (raw(b'{"a": 1, "a": 2}'), "'a' occurs twice"),
    (raw({"a": 1}), "needs a dtype"),
    (raw({"a": {"dtype": "U8", "shape": [0]}}), "needs a dtype"),
    (raw({"__metadata__": {"a": 1}}), "metadata must map"),
    (raw({"__metadata__": []}), "metadata must map"),
    *((one(shape=shape), "whole numbers") for shape in ([-4], [4.0], [True], "4", [10**99])),
    *((one(offsets=pair), "whole numbers") for pair in ([-4, 0], [0], [0, 4, 8], None)),
    (one("F128"), "unknown or unsupported dtype 'F128'"),
    (one("F6_E2M3"), "unsupported dtype 'F6_E2M3'"),
    (one("F4", (7, 1)), "an even number of elements"),
    (one(shape=[1] * 33), "rank 33"),
    (one(shape=[2**40, 2**40]), "too large"),
    (one("F32"), "needs 16 bytes, but its offsets are 0 and 4"),
    (one(offsets=(4, 0)), "its offsets are 4 and 0"),
    (one(offsets=(4, 8), size=8), "gap before tensor 'a'"),
    (one(size=3), "truncated"),
    (one("U8", [2**40], [0, 2**40]), "truncated"),
    (one(size=5), "unexpected bytes"),
    (raw({"a": described(), "b": described(offsets=(2, 6))}, bytes(6)), "'a' and 'b' overlap"),
    (raw({"a": described(), "b": described()}, bytes(4)), "overlap"),
    ((10**8).to_bytes(8, "little") + b"{}", "truncated"),
    ((10**8 + 1).to_bytes(8, "little") + b"{}", "above the limit of 100000000"),
    (b"\xff" * 8 + b'{"a"', "above the limit of 100000000"),
    (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    (nd4j_writer.archive({"model/data.pkl": ""}), "PyTorch pickle"),
]


@pytest.mark.once
@pytest.mark.parametrize("wrap", [io.BytesIO, lambda content: nd4j_writer.Pipe(content, 4096)])
@pytest.mark.parametrize(("content", "cause"), REFUSED, ids=[cause for _, cause in REFUSED])
def test_refused_by_cause_in_little_memory(content, cause, wrap):
    def load():
        with pytest.raises(nd.FileFormatError, match=cause):
            nd.load_all(wrap(content))

    assert peak_bytes(load) < 8 << 20


@pytest.mark.once
def test_cut_at_any_byte(tmp_path):
    content = encoded({"a": X[0]})
    for length in range(len(content)):
        (tmp_path / "x.safetensors").write_bytes(content[:length])
        with pytest.raises(nd.FileFormatError, match=r"truncated|empty"):
            nd.load_all(tmp_path / "x.safetensors")
