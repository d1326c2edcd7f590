from dataclasses import replace

import pytest

import ndcore as nd
from ndcore._cli import bench
from ndcore._cli.main import main


def test_the_default_table(capsys, monkeypatch, backend):
    small = [replace(w, shape=tuple(min(n, 20) for n in w.shape)) for w in bench.WORKLOADS]
    monkeypatch.setattr(bench, "WORKLOADS", small)
    assert main(["bench"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].startswith(f"backend {backend}, simd ")
    assert lines[0].endswith(f"threads {nd.get_num_threads()}")
    assert [line.split("  ")[0] for line in lines[2:-1]] == list(bench._SHOWN)


@pytest.mark.parametrize("dtype", ["uint8", "bool", "bfloat16", "complex64"])
def test_a_workload_of_the_user(capsys, dtype):
    assert main(["bench", "--shape", "20,30,3", "--axes", "2,0,-2", "--dtype", dtype]) == 0
    assert f"{dtype} (20, 30, 3) to axes (2, 0, 1)" in capsys.readouterr().out


def test_a_wrong_answer_is_reported(capsys, monkeypatch):
    monkeypatch.setattr(nd, "convert", lambda x, out, **_: out)
    assert main(["bench", "--shape", "20,30"]) == 1
    assert "differs from NumPy" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--axes 1,0", "need a --shape"),
        ("--shape 3,0", "no elements"),
        ("--shape 3,-2", "negative"),
        ("--shape 3,4 --axes 0,0", "axes"),
        ("--shape 3,4 --dtype S3", "type of number"),
        ("--shape 1000000000,1000000", "out of memory"),
    ],
)
def test_bad_arguments(capsys, words, cause):
    assert main(["bench", *words.split()]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
