"""``convert_file`` on checkpoints and their folders."""

import io
import json
import os
from pathlib import Path

import nd4j_writer
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from peak_memory import peak_bytes
from safetensors_writer import INDEX, encoded, header_of, write_folder

import ndcore as nd

W = np.random.default_rng(0).normal(size=(6, 10)).astype("float32")
MODEL = {"a.weight": W, "a.bias": W[0], "b.weight": W.T * 2, "ids": np.arange(3), "mask": W > 0}
SHARDS = {
    "one.safetensors": {name: MODEL[name] for name in ("a.weight", "a.bias")},
    "sub/two.safetensors": {name: MODEL[name] for name in ("b.weight", "ids", "mask")},
}
HALVED = {name: x.astype("bfloat16") if x.dtype == W.dtype else x for name, x in MODEL.items()}
FILE, FOLDER, OUT = Path("in.safetensors"), Path("in"), Path("out.safetensors")


@pytest.fixture(autouse=True)
def _a_file_and_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FILE.write_bytes(encoded(MODEL, {"format": "pt", "é": "€"}))
    write_folder(FOLDER, SHARDS)


def assert_holds(path, expected):
    found = nd.load_all(path)
    assert found.keys() == expected.keys()
    for name, x in expected.items():
        assert_array_equal(found[name], x, strict=True)


def assert_nothing_was_made():
    assert sorted(os.listdir()) == ["in", "in.safetensors"]


def listing(folder):
    return sorted(p.relative_to(folder).as_posix() for p in Path(folder).rglob("*") if p.is_file())


@pytest.mark.parametrize("target", [OUT, FILE])
def test_only_floats_are_cast_and_metadata_is_kept(target):
    nd.convert_file(FILE, target, dtype="bfloat16")
    assert_holds(target, HALVED)
    assert header_of(target)["__metadata__"] == {"format": "pt", "é": "€"}


def test_only_picks_what_the_options_apply_to():
    nd.convert_file(FILE, OUT, only=["a.w*", "mask"], axes=(1, 0), dtype="float64", scale=2)
    assert_holds(OUT, MODEL | {"a.weight": W.T.astype("float64") * 2, "mask": (W.T > 0) * 2.0})


def test_rounding():
    nd.convert_file(FILE, OUT, only="a.bias", dtype="int8", scale=9, rounding="nearest")
    assert_holds(OUT, MODEL | {"a.bias": np.rint(W[0] * 9).astype("int8")})


def test_outside_a_checkpoint_integers_are_cast_too():
    np.savez("x.npz", ids=MODEL["ids"])
    nd.convert_file("x.npz", OUT, dtype="float32")
    assert_holds(OUT, {"ids": np.float32([0, 1, 2])})


def test_from_a_pipe_to_a_pipe():
    pipe = nd4j_writer.Pipe()
    pipe.name = "x.safetensors"
    nd.convert_file(nd4j_writer.Pipe(FILE.read_bytes()), pipe, dtype="bfloat16")
    assert_holds(io.BytesIO(pipe.content.getvalue()), HALVED)


@pytest.mark.parametrize("source", [FILE, FOLDER])
@pytest.mark.parametrize("target", ["x.npz", "x.safetensors"])
def test_into_one_file(source, target):
    nd.convert_file(source, target)
    assert_holds(target, MODEL)


@pytest.mark.once
@pytest.mark.parametrize("source", [FILE, FOLDER])
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"only": "c.*"}, r"'c\.\*' matches none of the names, such as 'a.weight'"),
        ({"only": []}, "one glob or several"),
        ({"axes": (1, 0)}, r"a\.bias: axis 1 is out of range"),
        ({"axes": (1.0, 0.0)}, "integers"),
        ({"scale": W}, "one number"),
        ({"order": "F"}, "no Fortran order"),
        ({"rounding": "up"}, "rounding must be"),
        ({"block": (2, 2)}, "needs --quantize or --dequantize"),
        ({"dtype": "complex64"}, "cannot be cast"),
    ],
)
def test_bad_options(source, options, cause):
    with pytest.raises(nd.NdcoreError, match=cause):
        nd.convert_file(source, OUT if source == FILE else "out", **options)
    assert_nothing_was_made()


@pytest.mark.once
def test_no_tensor_is_held_whole():
    x = np.broadcast_to(np.float32(1), (1 << 12, 1 << 11))
    nd.save(FILE, {"a": x})
    assert peak_bytes(nd.convert_file, FILE, OUT, dtype="float16") < x.nbytes / 4
    assert (nd.load(OUT) == 1).all()


class TestFolders:
    @pytest.mark.parametrize("source", [FOLDER, FOLDER / INDEX])
    @pytest.mark.parametrize("exists", [False, True])
    def test_shards_index_and_other_files(self, source, exists):
        (FOLDER / "sub" / ".notes").write_text("hello")
        expected = listing(FOLDER)
        (FOLDER / ".git").mkdir()
        (FOLDER / ".git" / "HEAD").touch()
        if exists:
            os.mkdir("out")
        calls = []
        nd.convert_file(source, "out", dtype="bfloat16", progress=lambda *pair: calls.append(pair))
        assert listing("out") == expected
        assert_holds("out", HALVED)
        assert Path("out/sub/.notes").read_text() == "hello"
        assert header_of(Path("out/one.safetensors"))["__metadata__"] == {"format": "pt"}
        size = sum(x.nbytes for x in HALVED.values())
        assert json.loads(Path("out", INDEX).read_text()) == {
            "metadata": {"total_size": size, "note": "kept"},
            "weight_map": json.loads((FOLDER / INDEX).read_text())["weight_map"],
        }
        assert calls == sorted(calls)
        assert (calls[0], calls[-1]) == ((0, size + 7), (size + 7, size + 7))

    def test_the_result_may_lie_inside_the_source(self):
        expected = listing(FOLDER)
        nd.convert_file(FOLDER, FOLDER / "half", dtype="bfloat16")
        assert listing(FOLDER / "half") == expected

    @pytest.mark.parametrize("target", ["in", "in/sub", "in/one.safetensors", "in/config.json"])
    def test_nothing_that_exists_is_replaced(self, target):
        with pytest.raises((OSError, nd.ArgumentError), match=r"new or empty|a shard|\.json"):
            nd.convert_file(FOLDER, target, dtype="bfloat16")
        assert_holds(FOLDER, MODEL)
        assert_nothing_was_made()

    @pytest.mark.parametrize("exists", [False, True])
    def test_an_interrupt_leaves_nothing(self, exists):
        def interrupt(done, total):
            assert not Path("out/one.safetensors").exists()
            if done == total:
                raise KeyboardInterrupt

        if exists:
            os.mkdir("out")
        with pytest.raises(KeyboardInterrupt):
            nd.convert_file(FOLDER, "out", progress=interrupt)
        if exists:
            os.rmdir("out")
        assert_nothing_was_made()

    @pytest.mark.once
    @pytest.mark.parametrize(
        ("places", "cause"),
        [
            ({"ids": "../in.safetensors"}, "outside its folder"),
            ({"ids": "sub/../../in.safetensors"}, "outside its folder"),
            ({"ids": "..\\in.safetensors"}, "outside its folder"),
            ({"ids": "/in.safetensors"}, "outside its folder"),
            ({"ids": "C:in.safetensors"}, "outside its folder"),
            *(({"ids": name}, "no file in its folder") for name in ("absent", "sub", "", "a\0")),
            ({"ids": "one.safetensors"}, "lacks 'ids'"),
            ({"ids": "config.json"}, "must be safetensors"),
            ({"a.bias": "one.safetensors", "ids": "all"}, "is also in all"),
            ({"ids": 1}, "needs a weight_map"),
            (None, "needs a weight_map"),
        ],
    )
    def test_a_bad_index(self, places, cause):
        (FOLDER / "all").write_bytes(FILE.read_bytes())
        (FOLDER / INDEX).write_text(json.dumps({"weight_map": places}))
        for use in (nd.load_all, lambda folder: nd.convert_file(folder, "out")):
            with pytest.raises(nd.FileFormatError, match=cause):
                use(FOLDER)
        assert_nothing_was_made()

    @pytest.mark.once
    def test_a_folder_that_is_no_checkpoint(self):
        os.mkdir("empty")
        with pytest.raises(nd.FileFormatError, match=f"needs {INDEX}"):
            nd.load("empty")
        (FOLDER / INDEX).rename(FOLDER / "three.safetensors")
        with pytest.raises(nd.FileFormatError, match=r"has 2 \.safetensors files"):
            nd.load_all(FOLDER)
