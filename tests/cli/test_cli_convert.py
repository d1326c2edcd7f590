"""``ndcore convert``."""

import os
import random
import signal
import sys
from pathlib import Path

import dl4j_writer
import nd4j_writer as writer
import numpy as np
import pytest
from child_process import run_python
from numpy.testing import assert_array_equal

import ndcore as nd
from ndcore._cli.main import main
from ndcore._files import writing

X = np.arange(60, dtype="uint8").reshape(3, 4, 5)
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, limits and pipes")


@pytest.fixture(autouse=True)
def _folder_with_in_and_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("in.npy", X)
    Path("out.npy").write_bytes(b"old")


def convert(line):
    return main(["convert", *line.split()])


def assert_nothing_changed():
    assert sorted(os.listdir()) == ["in.npy", "out.npy"]
    assert Path("out.npy").read_bytes() == b"old"


def test_between_npy_and_nd4j(capsys):
    assert convert("in.npy x.bin") == convert("x.bin out.npy") == 0
    assert Path("x.bin").read_bytes() == writer.stream(X)
    assert Path("out.npy").read_bytes() == writer.npy(X)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    "content",
    [
        writer.npy(X),
        writer.stream(X, "f"),
        writer.strided(X.ravel().repeat(2), X.shape, (40, 10, 2)),
        writer.archive({"coefficients.bin": writer.stream(X)}),
        writer.dataset(1, X),
        writer.text(X),
    ],
    ids=["npy", "stream", "stream with gaps", "archive", "dataset", "text"],
)
def test_every_option_from_every_format(content):
    Path("x").write_bytes(content)
    options = "--axes -1,0,1 --dtype float32 --scale 0.5 --offset -1e1 --order f"
    assert convert(f"x out.npy {options}") == 0
    expected = X.transpose(2, 0, 1) * np.float32(0.5) - 10
    assert_array_equal(np.load("out.npy"), expected, strict=True)
    assert np.load("out.npy").flags.f_contiguous


@pytest.mark.parametrize("seed", range(40))
def test_small_blocks_of_any_layout(seed, monkeypatch):
    generator = random.Random(seed)
    monkeypatch.setattr(writing, "BLOCK_BYTES", generator.choice([1, 24, 100, 700]))
    rank = seed % 5
    shape = generator.choices([1, 2, 3, 5, 7], k=rank)
    stored, axes = (generator.sample(range(rank), rank) for _ in range(2))
    values = np.arange(np.prod(shape), dtype="int16")
    x = values.reshape(shape).transpose(stored)
    Path("x").write_bytes(writer.strided(values, x.shape, [stride // 2 for stride in x.strides]))
    order = generator.choice("cf")
    permuting = f"--axes {','.join(map(str, axes))}" if rank else ""
    assert convert(f"x y --dtype float64 --order {order} {permuting}") == 0
    expected = x.transpose(axes).astype("float64")
    assert Path("y").read_bytes() == writer.stream(expected, order if rank else "c")


@pytest.mark.parametrize("x", [X[:, :0], X.astype(">c8"), X.astype("u1,>i4"), X > 9])
def test_empty_arrays_and_other_dtypes(x):
    np.save("in.npy", x)
    assert convert("in.npy out.npy --axes 2,1,0") == 0
    assert_array_equal(np.load("out.npy"), x.T.astype(x.dtype.newbyteorder("=")), strict=True)


def test_bfloat16():
    assert convert("in.npy x.bin --dtype bfloat16") == 0
    assert Path("x.bin").read_bytes() == writer.stream(X.astype("bfloat16"))


def test_an_archive_to_npz():
    Path("model.zip").write_bytes(writer.one_of_each_format()["archive"])
    assert convert("model.zip model.npz --dtype float64") == 0
    with np.load("model.npz") as arrays:
        assert arrays.files == ["coefficients", "updaterState", "normalizer/0", "normalizer/1"]
        for name, expected in nd.load_all("model.zip").items():
            assert_array_equal(arrays[name], expected.astype("float64"), strict=True)


def test_the_parameters_of_a_model(capsys):
    network = dl4j_writer.stack(dl4j_writer.layer("DenseLayer", nin=2, nout=3))
    Path("model.zip").write_bytes(dl4j_writer.model(network, 9))
    assert convert("model.zip x.safetensors --parameters --only *_W --axes 1,0") == 0
    found, expected = nd.load_all("x.safetensors"), nd.load_parameters("model.zip")
    assert_array_equal(found["0_W"], expected["0_W"].T, strict=True)
    assert_array_equal(found["0_b"], expected["0_b"], strict=True)
    assert main(["show", "--parameters", "model.zip"]) == 0
    rows = capsys.readouterr().out.splitlines()[1:]
    assert [row[:11] for row in rows] == ["0_W   (2, 3", "0_b   (1, 3"]
    assert convert("in.npy x.safetensors --parameters") == 1


def test_out_may_be_in(monkeypatch):
    monkeypatch.setattr(writing, "BLOCK_BYTES", 16)
    assert convert("in.npy in.npy --axes 2,1,0 --dtype int16") == 0
    assert_array_equal(np.load("in.npy"), X.T.astype("int16"), strict=True)


@pytest.mark.once
@pytest.mark.parametrize(
    "name", sorted(set(writer.one_of_each_format()) - {"stream", "old stream"})
)
@pytest.mark.parametrize("target", ["model.zip", "./model.zip", "link"])
def test_a_file_never_changes_its_format_in_place(name, target, capsys):
    Path("model.zip").write_bytes(content := writer.one_of_each_format()[name])
    os.link("model.zip", "link")
    assert convert(f"model.zip {target} --dtype float16") == 1
    assert "in place would replace it with an ND4J array stream" in capsys.readouterr().err
    assert Path("model.zip").read_bytes() == Path("link").read_bytes() == content


@pytest.mark.once
def test_a_suffix_that_we_do_not_write(capsys):
    assert convert("in.npy x.csv") == 1
    assert capsys.readouterr().err.startswith("ndcore: x.csv: ndcore does not write .csv")
    assert_nothing_changed()


def test_rounding_and_a_byte_order():
    assert convert("in.npy out.npy --scale 0.3 --dtype >i2 --rounding nearest") == 0
    assert_array_equal(np.load("out.npy"), np.rint(X * np.float32(0.3)).astype(">i2"), strict=True)


def test_only_may_be_repeated():
    np.savez("x.npz", a=X, b=X, c=X)
    assert convert("x.npz x.safetensors --only a --only [c-z] --dtype int8") == 0
    assert [x.dtype for x in nd.load_all("x.safetensors").values()] == ["int8", "uint8", "int8"]


@pytest.mark.once
@posix_only
@pytest.mark.parametrize("names", [("in.npy", "/dev/stdout"), ("-", "-")])
def test_standard_output_is_appended_to(names):
    with open("in.npy", "rb") as source, open("out.npy", "ab") as log:
        result = run_python(
            "-m", "ndcore", "convert", *names, "--axes", "2,1,0", stdin=source, stdout=log
        )
    assert (result.returncode, result.stderr) == (0, "")
    assert Path("out.npy").read_bytes() == b"old" + writer.stream(X.T)
    assert sorted(os.listdir()) == ["in.npy", "out.npy"]


@pytest.mark.once
@posix_only
def test_from_a_pipe_to_a_pipe():
    words = ["-m", "ndcore", "convert", "/dev/stdin", "/dev/stdout", "--axes", "2,1,0"]
    result = run_python(*words, input=writer.npy(X), text=False)
    assert (result.stdout, result.stderr) == (writer.stream(X.T), b"")


@pytest.mark.once
@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (writer.npy(X), "--axes 0,1", "each of the 3 axes"),
        (writer.npy(X), "--axes 0,1,3", "axis 3 is out of range"),
        (writer.npy(X), "--scale 2", "--dtype float32"),
        (writer.npy(X), "--dtype complex64", "complex64 cannot be cast"),
        (writer.npy(X.astype("S3")), "--offset 1", "S3 cannot be cast or scaled"),
        (writer.npy(X), "--dtype bfloat16", ".npy cannot record"),
        (writer.npy(X)[:-1], "", "in.npy: truncated"),
        (writer.dataset(3, X, X), "", "2 arrays (0, 1); give OUT the suffix .npz"),
    ],
    ids=range(8),
)
def test_an_error_is_one_line_and_changes_nothing(content, options, cause, capsys):
    Path("in.npy").write_bytes(content)
    assert convert(f"in.npy out.npy {options}") == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("ndcore: ")
    assert cause in line
    assert_nothing_changed()


def after_each_block(monkeypatch, action):
    write = writing._Region.__setitem__
    monkeypatch.setattr(writing, "BLOCK_BYTES", 20)
    monkeypatch.setattr(
        writing._Region, "__setitem__", lambda *arguments: (write(*arguments), action())
    )


@pytest.mark.once
class TestBeingStopped:
    def test_ctrl_c(self, monkeypatch, capsys):
        after_each_block(monkeypatch, lambda: signal.default_int_handler(signal.SIGINT, None))
        assert convert("in.npy out.npy") == 130
        assert capsys.readouterr().err == "ndcore: interrupted\n"
        assert_nothing_changed()

    @posix_only
    def test_kill(self):
        code = """if True:
            import signal
            from ndcore._cli import main
            from ndcore._files import writing
            writing.BLOCK_BYTES = 20
            writing._Region.__setitem__ = lambda *_: signal.raise_signal(signal.SIGTERM)
            main.main(["convert", "in.npy", "out.npy"])
        """
        assert run_python("-c", code).returncode == 143
        assert_nothing_changed()

    @posix_only
    def test_a_disk_that_takes_no_more(self):
        code = """if True:
            import resource, sys
            from ndcore._cli import convert, main
            sys.dont_write_bytecode = True
            resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))
            sys.exit(main.main(["convert", "in.npy", "out.npy", "--dtype", "float64"]))
        """
        result = run_python("-c", code)
        assert (result.returncode, result.stderr) == (1, "ndcore: out.npy: File too large\n")
        assert_nothing_changed()

    @posix_only
    def test_an_input_that_shrinks(self, monkeypatch, capsys):
        np.save("in.npy", np.zeros(1 << 18, "uint8"))
        after_each_block(monkeypatch, lambda: os.truncate("in.npy", 200))
        assert convert("in.npy out.npy") == 1
        assert "truncated while it was being read" in capsys.readouterr().err
        assert_nothing_changed()


@pytest.mark.once
def test_a_terminal_gets_a_progress_bar_that_is_erased(monkeypatch, capsys):
    monkeypatch.setattr(writing, "BLOCK_BYTES", 20)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert convert("in.npy out.npy") == 0
    *bars, erased = capsys.readouterr().err.strip("\r").split("\r")
    assert [bar.partition("%")[0][-3:] for bar in bars] == ["  0", " 33", " 66", "100"]
    assert erased == " " * len(bars[-1])


@pytest.mark.once
@pytest.mark.skipif(sys.platform != "linux", reason="limits memory in Linux's way")
@pytest.mark.measures_memory
def test_a_file_larger_than_memory():
    # 512 MiB, nearly all of it a hole, for a process that may grow by 192 MiB.
    x = np.lib.format.open_memmap("in.npy", "w+", "float64", (8192, 8192))
    rows, columns = np.random.default_rng(0).integers(8192, size=(2, 50))
    x[rows, columns] = np.arange(1, 51)
    x.flush()
    code = """if True:
        import resource, sys, ndcore
        from ndcore._cli import convert, main
        ndcore.set_num_threads(1)
        pages = int(open("/proc/self/statm").read().split()[0])
        limit = pages * resource.getpagesize() + (192 << 20)
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        sys.exit(main.main("convert in.npy out.npy --axes 1,0 --dtype uint8".split()))
    """
    result = run_python("-c", code)
    assert (result.returncode, result.stderr) == (0, "")
    converted = np.load("out.npy", mmap_mode="r")
    assert converted[columns, rows].tolist() == list(range(1, 51))
    assert np.count_nonzero(converted) == 50
