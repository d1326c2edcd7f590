"""``open_checkpoint`` reads only what is asked for, and ``save`` writes its stores in pieces."""

import io
import json
import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from exact_casts import assert_same
from peak_memory import peak_bytes
from safetensors_writer import INDEX, described, encoded, header_of, raw, write_folder

import ndcore as nd
from ndcore._files import checkpoint, shared_file, slicing

X = np.arange(7 * 6 * 5, dtype="float32").reshape(7, 6, 5)
MODEL = {"x": X, "half": X[0].astype("bfloat16"), "scalar": np.array(3), "empty": X[:0]}
FILE = Path("in.safetensors")


@pytest.fixture(autouse=True)
def _a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FILE.write_bytes(encoded(MODEL, {"format": "pt", "é": "€"}))


@pytest.fixture(params=["held open", "opened for each read"])
def either_way(request, monkeypatch):
    """The second way is that of Windows, and of a model's later shards."""
    if request.param != "held open":
        monkeypatch.setattr(shared_file, "_CAN_SHARE", False)


def assert_holds(path, expected):
    found = nd.load_all(path)
    assert found.keys() == expected.keys()
    for name, x in expected.items():
        assert_same(found[name], x)


@pytest.mark.usefixtures("either_way")
def test_it_is_a_mapping_of_stores():
    with nd.open_checkpoint(FILE) as model:
        assert (list(model), len(model), "x" in model) == (list(MODEL), 4, True)
        assert model.get("absent") is None
        assert model.metadata == {"format": "pt", "é": "€"}
        for name, x in MODEL.items():
            assert (model[name].shape, model[name].dtype) == (x.shape, x.dtype)
            assert_same(np.asarray(model[name]), x)
            assert_same(model[name][...], x)
        assert_same(np.array(list(model["x"])), X)
        assert_same(nd.permute(model["x"], (2, 0, 1)), X.transpose(2, 0, 1))
        with pytest.raises(TypeError):
            model["x"][0] = 1
    with pytest.raises(nd.ArgumentError, match="closed"):
        model["x"][0]


KEYS = np.s_[
    (),
    3,
    -1,
    np.int8(2),
    np.s_[1, 2, 3],
    2:5,
    5:2,
    -99:99,
    ::-1,
    np.s_[::3, 5:0:-2],
    np.s_[..., 1],
    np.s_[1, ..., None, ::4],
    np.s_[None, :, 2],
    [6, 0, -1, 0],
    [],
    np.s_[[[0], [5]], :, [4, 1]],
    np.s_[2, :, [4, 1]],
    X[:, 0, 0] > 50,
]


@pytest.mark.once
@pytest.mark.parametrize("cheap_bytes", [0, 1 << 20])
@pytest.mark.parametrize("key", KEYS, ids=str)
def test_it_is_indexed_as_numpy_is(key, cheap_bytes, monkeypatch):
    monkeypatch.setattr(slicing, "_CHEAP_BYTES", cheap_bytes)
    with nd.open_checkpoint(FILE) as model:
        found = model["x"][key]
    assert type(found) is type(X[key])
    assert_same(np.asarray(found), np.asarray(X[key]))
    assert min(found.strides, default=0) >= 0


@pytest.mark.once
@pytest.mark.parametrize("key", [7, -8, [0, 7], (0,) * 4, (..., ...), 1.0, "a", True, X > 0])
def test_a_bad_index(key):
    with nd.open_checkpoint(FILE) as model, pytest.raises(nd.NdcoreError):
        model["x"][key]


@pytest.mark.once
def test_memory_is_that_of_what_is_read():
    shape, size = (4096, 4096), 1 << 24
    FILE.write_bytes(raw({"a": described("U8", shape, (0, size))}))
    os.truncate(FILE, FILE.stat().st_size + size)
    with nd.open_checkpoint(FILE) as model:
        for key in np.s_[9:11, ::2000, [0, 4000], np.s_[::9, ::2000]]:
            assert peak_bytes(model["a"].__getitem__, key) < size / 16
        assert peak_bytes(nd.save, "out.safetensors", model) < size / 3


@pytest.mark.once
@pytest.mark.usefixtures("either_way")
def test_threads_and_other_processes_may_read(monkeypatch):
    with nd.open_checkpoint(FILE) as model, ThreadPoolExecutor(4) as pool:
        os.mkdir("elsewhere")
        monkeypatch.chdir("elsewhere")
        rows = list(range(7)) * 20
        assert_same(np.stack(list(pool.map(model["x"].__getitem__, rows))), X[rows])
        copy = pickle.loads(pickle.dumps(model))
    assert_same(copy["x"][1], X[1])


@pytest.mark.once
@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("by_rename", [True, False])
def test_a_file_that_changes_gives_the_old_values_or_an_error(by_rename):
    with nd.open_checkpoint(FILE) as model:
        other = Path("other") if by_rename else FILE
        other.write_bytes(encoded(MODEL, {"a long note": "x" * 999}))
        os.replace(other, FILE)
        if by_rename and shared_file._CAN_SHARE:
            assert_same(model["x"][:], X)
        else:
            with pytest.raises(nd.FileFormatError, match="replaced or changed"):
                model["x"][:]


@pytest.mark.once
def test_a_shard_that_is_replaced_during_a_conversion(monkeypatch):
    def replace(done, total):
        Path("other").write_bytes(encoded({"b": X}, {"a long note": "x" * 999}))
        os.replace("other", "in/b")

    monkeypatch.setattr(checkpoint, "_MAX_HELD_FILES", 1)
    write_folder(Path("in"), {"a": {"a": X}, "b": {"b": X}})
    with pytest.raises(nd.FileFormatError, match="replaced or changed"):
        nd.convert_file("in", "out", progress=replace)
    assert not Path("out").exists()


@pytest.mark.once
@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="counts descriptors in /proc")
def test_descriptors_are_few_and_none_is_held_where_that_would_block_a_replacement(monkeypatch):
    def count():
        return len(os.listdir("/proc/self/fd"))

    folder, before = write_folder(Path("in"), {str(k): {str(k): X} for k in range(50)}), count()
    with nd.open_checkpoint(folder) as model:
        assert count() - before <= 32
        assert all(tensor[1, 0, 0] == 30 for tensor in model.values())
    assert count() <= before
    monkeypatch.setattr(shared_file, "_CAN_SHARE", False)
    with nd.open_checkpoint(folder) as model:
        assert model["0"][1, 0, 0] == 30
        assert count() <= before


@pytest.mark.once
def test_what_is_no_checkpoint():
    np.save("x.npy", X)
    Path("cut.safetensors").write_bytes(FILE.read_bytes()[:-1])
    for path, cause in [("x.npy", r"safetensors, not \.npy"), ("cut.safetensors", "truncated")]:
        with pytest.raises(nd.FileFormatError, match=cause):
            nd.open_checkpoint(path)
    with pytest.raises(nd.ArgumentTypeError, match="by its path"):
        nd.open_checkpoint(io.BytesIO(FILE.read_bytes()))


class TestSaving:
    @pytest.mark.usefixtures("either_way")
    def test_over_the_open_file(self):
        with nd.open_checkpoint(FILE) as model:
            nd.save(FILE, {f"new.{name}": x for name, x in model.items()}, metadata=model.metadata)
        assert_holds(FILE, {f"new.{name}": x for name, x in MODEL.items()})
        assert header_of(FILE)["__metadata__"] == {"format": "pt", "é": "€"}

    def test_pairs_of_4_bits_and_blocks_keep_their_meaning_under_new_names(self):
        for dtype in ("float4_e2m1fn", "int4"):
            nd.save(FILE, {"w": X[:, :, :4]})
            nd.convert_file(FILE, FILE, quantize=dtype, block=(2, 2))
            with nd.open_checkpoint(FILE) as model:
                assert model.metadata == {"format": "pt"}
                nd.save("new.safetensors", {f"a.{name}": x for name, x in model.items()})
            for name in ("in", "new"):
                nd.convert_file(f"{name}.safetensors", f"{name}.npy", dequantize=True)
            assert_same(nd.load("new.npy"), nd.load("in.npy"))

    def test_any_store_is_read_in_pieces(self):
        class Ones:
            shape, dtype, largest = (2048, 1024), np.dtype(">i4"), 0

            def __getitem__(self, box):
                block = np.ones(np.broadcast_to(0, self.shape)[box].shape, self.dtype)
                self.largest = max(self.largest, block.nbytes)
                return block

        nd.save(FILE, {"a": (store := Ones())})
        assert store.largest <= 2 << 20
        assert_same(nd.load(FILE), np.ones(store.shape, "int32"))

    @pytest.mark.parametrize("size", [1000, np.int64(1000), "1KB", "0.001 mb", "1KiB"])
    def test_shards(self, size):
        arrays = {"a": X[0], "b": X, "c": X[1], "big": np.tile(X, 2), "d": X[2]}
        nd.save("out", arrays, metadata={"k": "v"}, max_shard_size=size)
        names = [f"model-0000{k}-of-00004.safetensors" for k in (1, 1, 2, 3, 4)]
        assert json.loads(Path("out", INDEX).read_text()) == {
            "metadata": {"total_size": sum(x.nbytes for x in arrays.values())},
            "weight_map": dict(zip(arrays, names, strict=True)),
        }
        assert set(os.listdir("out")) == {*names, INDEX}
        assert all(header_of(Path("out", name))["__metadata__"] == {"k": "v"} for name in names)
        assert_holds("out", arrays)

    def test_one_shard_is_the_single_file(self):
        nd.save("out", MODEL, max_shard_size="5GB")
        assert os.listdir("out") == ["model.safetensors"]
        assert header_of(Path("out/model.safetensors"))["__metadata__"] == {"format": "pt"}
        assert_holds("out", MODEL)

    @pytest.mark.once
    @pytest.mark.parametrize(
        ("file", "options", "cause"),
        [
            ("out.npz", {"metadata": {"a": "b"}}, "only .safetensors can record"),
            ("out.safetensors", {"metadata": {"a": 1}}, "strings to strings"),
            ("out.safetensors", {"metadata": "pt"}, "strings to strings"),
            ("out.safetensors", {"metadata": {"a": "\udc80"}}, "not valid Unicode"),
            ("out.safetensors", {"max_shard_size": 9}, "is a folder"),
            ("out.gguf", {"max_shard_size": 9}, "does not write"),
            (io.BytesIO(), {"max_shard_size": 9}, "path of a folder"),
            (".", {"max_shard_size": 9}, "new or empty"),
            *(("out", {"max_shard_size": n}, "positive") for n in (0, -1, True, "big", "5 XB")),
        ],
    )
    def test_refusals(self, file, options, cause):
        with pytest.raises((nd.ArgumentError, OSError), match=cause):
            nd.save(file, MODEL, **options)
        assert os.listdir() == [FILE.name]
