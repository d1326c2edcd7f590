"""The command as a whole, and ``info``, ``ops`` and ``show``."""

import os
import re
from pathlib import Path

import nd4j_writer as writer
import numpy as np
import pytest
from child_process import run_python

import ndcore as nd
from ndcore._cli.main import main
from ndcore._libnd4j.planned_op import PlannedOp

DOCS = Path(__file__).parents[2] / "docs"
BUILT_IN = {name: op for name, op in nd.registry.items() if isinstance(op, PlannedOp)}


def test_info(capsys, backend):
    assert main(["info"]) == 0
    facts = dict(line.split() for line in capsys.readouterr().out.splitlines())
    assert (facts.pop("simd") == "none") == (backend == "python")
    assert (facts.pop("tuning") == "none") == (backend == "python")
    threads = str(nd.get_num_threads())
    assert facts == {"version": nd.__version__, "backend": backend, "threads": threads}


@pytest.mark.once
class TestOps:
    def test_lists_every_op_and_synonym(self, capsys):
        assert main(["ops"]) == 0
        lines = {line.split()[0]: line for line in capsys.readouterr().out.splitlines()}
        assert "convert" in lines
        for name, op in BUILT_IN.items():
            assert name in re.findall(r"\w+", lines[op.name])

    def test_the_reference_is_current(self, capsys):
        main(["ops", "--markdown"])
        is_current = capsys.readouterr().out == (DOCS / "ops.md").read_text(encoding="utf-8")
        assert is_current, "run: ndcore ops --markdown > docs/ops.md"

    def test_the_arguments_of_every_op_are_documented(self):
        page = (DOCS / "execute.md").read_text(encoding="utf-8")
        first_cells = " ".join(re.findall(r"^\|([^|]*)\|", page, re.MULTILINE))
        assert {op.name for op in BUILT_IN.values()} <= set(re.findall(r"`(\w+)`", first_cells))


@pytest.mark.once
class TestShow:
    def test_an_archive(self, tmp_path, capsys):
        members = {
            "coefficients.bin": writer.stream(np.ones((2, 3), "float16"), "f"),
            "updaterState.bin": writer.stream(np.ones(12)),
        }
        (tmp_path / "model.zip").write_bytes(writer.archive(members))
        assert main(["show", str(tmp_path / "model.zip")]) == 0
        assert capsys.readouterr().out.splitlines() == [
            "name          shape   dtype    order",
            "coefficients  (2, 3)  float16  f",
            "updaterState  (12,)   float64  c",
        ]

    @pytest.mark.parametrize("name", writer.one_of_each_format())
    def test_agrees_with_load_all(self, name, tmp_path, capsys):
        (tmp_path / "file").write_bytes(writer.one_of_each_format()[name])
        main(["show", str(tmp_path / "file")])
        rows = [re.split(r"  +", line) for line in capsys.readouterr().out.splitlines()[1:]]
        assert rows == [
            [key, str(x.shape), str(x.dtype), nd.asarray(x).order]
            for key, x in nd.load_all(tmp_path / "file").items()
        ]

    def test_a_name_cannot_steer_the_terminal(self, tmp_path, capsys):
        nd.save(tmp_path / "x.safetensors", {"a\x1b[2J\n": np.ones(2, "bfloat16")})
        assert main(["show", str(tmp_path)]) == 0
        assert capsys.readouterr().out.splitlines()[1:] == [r"'a\x1b[2J\n'  (2,)   bfloat16  c"]

    def test_a_warning_is_one_line(self, tmp_path, capsys, monkeypatch):
        monkeypatch.chdir(tmp_path)
        nd.save("x.npz", {"w": np.ones(1, "int8"), "w_scale_inv": np.ones(1)})
        assert main(["convert", "x.npz", "y.npz", "--dtype", "float16"]) == 0
        (line,) = capsys.readouterr().err.splitlines()
        assert line.startswith("ndcore: warning: quantized tensors and their scales")


@pytest.mark.once
class TestErrors:
    @pytest.mark.parametrize(
        ("words", "cause"),
        [
            ([], "COMMAND"),
            (["shwo"], "invalid choice"),
            (["show"], "FILE"),
            (["convert", "a", "b", "--axes", "x"], "such as 2,0,1"),
            (["convert", "a", "b", "--dtype", "flaot"], "'flaot' is not a dtype"),
            (["convert", "a", "b", "--order", "K"], "invalid choice"),
        ],
    )
    def test_bad_usage(self, words, cause, capsys):
        with pytest.raises(SystemExit, match="2"):
            main(words)
        (line,) = capsys.readouterr().err.splitlines()
        assert cause in line

    def test_a_missing_file_through_python_m(self, tmp_path):
        result = run_python("-m", "ndcore", "show", "absent", cwd=tmp_path)
        assert (result.returncode, result.stdout) == (1, "")
        assert result.stderr == "ndcore: absent: No such file or directory\n"

    @pytest.mark.skipif(os.name != "posix", reason="needs SIGPIPE")
    def test_a_closed_pipe_is_quiet(self):
        reading, writing = os.pipe()
        os.close(reading)
        with open(writing, "wb") as pipe:
            result = run_python("-m", "ndcore", "ops", stdout=pipe)
        assert (result.returncode, result.stderr) == (141, "")

    @pytest.mark.skipif(os.name != "posix", reason="closes descriptors in the child")
    @pytest.mark.parametrize(
        ("closed", "words", "status", "message"),
        [
            (0, "show -", 1, "ndcore: standard input is closed\n"),
            (1, "show x.npy", 1, "ndcore: standard output is closed\n"),
            (1, "convert x.npy -", 1, "ndcore: standard output is closed\n"),
            (1, "convert x.npy y.npy", 0, ""),
            (2, "convert x.npy y.npy", 0, ""),
            (2, "show absent", 1, ""),
            (2, "shwo", 2, ""),
        ],
    )
    def test_a_closed_stream(self, closed, words, status, message, tmp_path):
        np.save(tmp_path / "x.npy", np.ones(2))
        result = run_python(
            "-m", "ndcore", *words.split(), cwd=tmp_path, preexec_fn=lambda: os.close(closed)
        )
        assert (result.returncode, result.stdout, result.stderr) == (status, "", message)
        if not status:
            assert nd.load(tmp_path / words.split()[-1]).tolist() == [1, 1]

    @pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
    def test_a_full_standard_output(self):
        with open("/dev/full", "wb") as full:
            result = run_python("-m", "ndcore", "info", stdout=full)
        assert (result.returncode, result.stderr) == (1, "ndcore: No space left on device\n")
