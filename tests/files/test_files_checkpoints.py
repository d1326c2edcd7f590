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
from ndcore._files import planning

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


@pytest.mark.parametrize("only", [None, "image", "im*"])
def test_integers_are_converted_where_they_are_named_or_are_all_there_is(only):
    image, others = np.uint8([0, 255]), {} if only is None else {"w": W}
    FILE.write_bytes(encoded({"image": image, **others}))
    nd.convert_file(FILE, OUT, only=only, dtype="float32", scale=0.5)
    assert_holds(OUT, {"image": np.float32([0, 127.5]), **others})


@pytest.mark.parametrize(
    ("values", "options", "cause"),
    [
        (np.float32([1, np.inf, 1e5]), {"dtype": "float16"}, "100000 would become infinite"),
        (np.float32([np.nan, -1e5]), {"dtype": "float8_e5m2"}, "-100000 would become infinite"),
        (np.float32([-3.4e38]), {"dtype": "bfloat16"}, "would become infinite in bfloat16"),
        (np.float64([1e39]), {"dtype": ">f4"}, "would become infinite in float32"),
        (np.float16([2]), {"scale": 4e4}, "would become infinite"),
        (np.int32([70_000]), {"dtype": "float16"}, "would become infinite"),
        (np.int64([1, 50257]), {"dtype": "float16"}, "the integer 50257 would change"),
        (np.int64([2**63 - 1]), {"dtype": "float64"}, "would change"),
        (np.int16([-1]), {"dtype": "uint16"}, "the integer -1 would change"),
        (np.int16([300]), {"dtype": "int8", "rounding": "nearest"}, "would change"),
        (np.uint8([2]), {"dtype": "bool"}, "would change"),
    ],
)
def test_a_value_that_would_be_lost_is_an_error_that_names_its_tensor(values, options, cause):
    FILE.write_bytes(content := encoded({"first": values[:0], "second": values}))
    with pytest.raises(nd.ArgumentError, match=f"^second: .*{cause}"):
        nd.convert_file(FILE, FILE, **options)
    assert FILE.read_bytes() == content


def test_so_it_is_outside_a_checkpoint():
    np.savez("x.npz", w=W, ids=[50257])
    with pytest.raises(nd.ArgumentError, match=r"^ids: the integer 50257 would change in float16"):
        nd.convert_file("x.npz", "x.npz", dtype="float16")
    assert_holds("x.npz", {"w": W, "ids": np.array([50257])})


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        (np.float32([np.inf, -np.inf, np.nan, 65519]), "float16"),
        (np.int64([-(2**40), 2**24 + 2]), "float32"),
        (np.int64([0, 255]), "uint8"),
    ],
)
def test_values_that_are_kept_pass(values, dtype):
    FILE.write_bytes(encoded({"x": values}))
    nd.convert_file(FILE, OUT, dtype=dtype)
    assert_holds(OUT, {"x": values.astype(dtype)})


def test_weights_become_integers_only_by_a_scale_or_a_rounding():
    with pytest.raises(nd.DTypeError, match=r"a\.weight: its floats would be cut to int8"):
        nd.convert_file(FILE, OUT, dtype="int8")
    nd.convert_file(FILE, OUT, dtype="int8", only="a.bias", rounding="trunc")
    assert_holds(OUT, MODEL | {"a.bias": W[0].astype("int8")})


@pytest.mark.once
def test_many_names_are_not_each_compared_with_every_tensor(monkeypatch):
    names, compared = [f"layers.{k}.w[0]" for k in range(200)], []
    FILE.write_bytes(encoded(dict.fromkeys(names, W[0])))
    matches = planning.fnmatchcase
    monkeypatch.setattr(planning, "fnmatchcase", lambda *pair: compared.append(1) or matches(*pair))
    only = names[:100] + [f"layers.{k}.*" for k in range(100, 150)]
    only += [f"*.{k}.[vw]*" for k in range(150, 199)]
    nd.convert_file(FILE, OUT, only=only, dtype="float16")
    assert [x.dtype for x in nd.load_all(OUT).values()] == ["float16"] * 199 + ["float32"]
    assert len(compared) < 200


@pytest.mark.once
def test_a_name_in_an_error_cannot_steer_the_terminal():
    FILE.write_bytes(encoded({"a\x1b[2J": W[0], "b\x9b": W[0]}))
    for use in (lambda: nd.load(FILE), lambda: nd.convert_file(FILE, OUT, axes=(1, 0))):
        with pytest.raises(nd.NdcoreError, match=r"a\\x1b") as caught:
            use()
        assert str(caught.value).isprintable()


@pytest.mark.once
@pytest.mark.parametrize("name", ["x.safetensors", "x.npy", "x.bin"])
def test_a_file_that_is_rewritten_during_its_conversion(name):
    def rewrite(done, total):
        with open(name, "r+b") as file:
            file.seek(-1, os.SEEK_END)
            file.write(b"\1")

    nd.save(name, W)
    os.utime(name, (0, 0))
    with pytest.raises(nd.FileFormatError, match="changed while it was being read"):
        nd.convert_file(name, OUT, progress=rewrite)
    assert not OUT.exists()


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
    @pytest.mark.parametrize("index", [INDEX, "model.safetensors.index.fp16.json"])
    def test_the_index_is_moved_into_place_last(self, index, monkeypatch):
        (FOLDER / INDEX).rename(FOLDER / index)
        (FOLDER / "z.txt").touch()
        os.mkdir("out")
        moved, rename = [], os.rename
        monkeypatch.setattr(os, "rename", lambda a, b: (moved.append(Path(b).name), rename(a, b)))
        nd.convert_file(FOLDER, "out")
        assert moved[-2:] == ["one.safetensors", index]
        assert_holds("out", MODEL)

    @pytest.mark.once
    def test_what_a_file_system_or_a_kill_left_is_no_content(self):
        for folder in ("in", "out"):
            Path(folder, "lost+found").mkdir(parents=True)
            Path(folder, ".DS_Store").touch()
            Path(folder, ".ndcore-0123456789abcdef.tmp").write_text("half")
        nd.convert_file(FOLDER, "out")
        assert_holds("out", MODEL)

    @pytest.mark.once
    def test_a_folder_gets_no_name_of_a_format(self):
        with pytest.raises(nd.ArgumentError, match=r"does not write \.gguf"):
            nd.convert_file(FOLDER, "m.gguf")
        assert_nothing_was_made()

    @pytest.mark.parametrize("source", ["in", "in/" + INDEX])
    def test_every_checkpoint_under_it_is_converted(self, source):
        others = ["adapter_model.safetensors", "2_Dense/model.safetensors"]
        for name in others:
            (FOLDER / name).parent.mkdir(exist_ok=True)
            (FOLDER / name).write_bytes(FILE.read_bytes())
        write_folder(FOLDER / "encoder", SHARDS)
        nd.convert_file(source, "out", dtype="bfloat16")
        assert listing("out") == listing(FOLDER)
        for name in [".", "encoder", *others]:
            assert_holds(Path("out", name), HALVED)

    def test_a_file_of_integers_is_spared_like_those_among_floats(self):
        ids = {"positions": np.arange(3)}
        (FOLDER / "ids.safetensors").write_bytes(encoded(ids))
        nd.convert_file(FOLDER, "out", dtype="bfloat16")
        assert_holds("out/ids.safetensors", ids)
        (FOLDER / "ids.safetensors").rename(shard := Path("m-00001-of-00002.safetensors"))
        nd.convert_file(shard, OUT, dtype="bfloat16")
        assert_holds(OUT, ids)

    @pytest.mark.once
    def test_weights_that_would_stay_unconverted_are_refused(self):
        (FOLDER / "pytorch_model.bin").touch()  # A loader prefers the safetensors beside it.
        nd.convert_file(FOLDER, "out", dtype="bfloat16")
        (FOLDER / "2_Dense").mkdir()
        (FOLDER / "2_Dense/pytorch_model.bin").touch()
        with pytest.raises(nd.ArgumentError, match=r"2_Dense.*unconverted.*convert-model"):
            nd.convert_file(FOLDER, "other", dtype="bfloat16")

    @pytest.mark.parametrize("has_shards", [True, False])
    def test_a_single_file_wins_over_an_index(self, has_shards):
        shard = "model-00001-of-00002.safetensors"
        write_folder(Path("both"), {shard: {"old": W}})
        Path("both/model.safetensors").write_bytes(FILE.read_bytes())
        if not has_shards:
            Path("both", shard).unlink()
        assert_holds("both", MODEL)
        nd.convert_file("both", "out", dtype="bfloat16")
        assert listing("out") == ["config.json", "model.safetensors"]
        assert_holds("out", HALVED)

    def test_the_index_of_a_variant_that_was_not_downloaded(self):
        stale = json.dumps({"weight_map": {"w": "model.fp16-00001-of-00002.safetensors"}})
        (FOLDER / "model.safetensors.index.fp16.json").write_text(stale)
        nd.convert_file(FOLDER, "out", dtype="bfloat16")
        assert_holds("out", HALVED)

    @pytest.mark.parametrize("name", ["MODEL.SAFETENSORS", "model-00001-of-00001.safetensors"])
    def test_other_names_of_the_one_file(self, name):
        os.mkdir("single")
        FILE.rename(Path("single", name))
        assert_holds("single", MODEL)
        nd.convert_file("single", "out", dtype="bfloat16")
        assert_holds(Path("out", name), HALVED)

    @pytest.mark.once
    @pytest.mark.parametrize("name", ["model-00001-of-00002", "weights_2_of_12"])
    def test_one_shard_does_not_pass_for_the_model(self, name):
        os.mkdir("part")
        FILE.rename(f"part/{name}.safetensors")
        for use in (nd.load_all, lambda folder: nd.convert_file(folder, "out")):
            with pytest.raises(nd.FileFormatError, match="no index of the shards"):
                use("part")

    @pytest.mark.parametrize("picked", ["a", "b"])
    def test_an_index_may_pick_a_copy_and_list_a_tied_weight_that_is_absent(self, picked):
        shards = {"a": {"w": W, "x": W}, "b": {"w": -W, "y": W}}
        write_folder(Path("copies"), shards)
        places = {"w": picked, "x": "a", "y": "b", "lm_head.weight": "a"}
        places |= dict.fromkeys(["vocab_projector.weight", "lm_head.out_proj.weight"], "b")
        Path("copies", INDEX).write_text(json.dumps({"weight_map": places}))
        nd.convert_file("copies", "out")
        for folder in ("copies", "out"):
            assert_holds(folder, {"w": shards[picked]["w"], "x": W, "y": W})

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
