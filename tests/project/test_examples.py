"""The scripts in ``examples/`` do what they say. Others are tested beside their subjects."""

import runpy
import sys
from pathlib import Path

import pytest
from child_process import run_python
from numpy.testing import assert_array_equal

FOLDER = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(monkeypatch):
    def run_example(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        return runpy.run_path(str(FOLDER / name), run_name="__main__")

    return run_example


def test_onnx_batch(run, tmp_path, capsys):
    onnx, pillow = pytest.importorskip("onnx"), pytest.importorskip("PIL.Image")
    pytest.importorskip("onnxruntime")
    # Its scores are the means of the three channels.
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 13]>
        means (float[N, 3, 224, 224] x) => (float[N, 3] y) {
            y = ReduceMean<axes = [2, 3], keepdims = 0>(x)
        }
    """)
    onnx.save(model, tmp_path / "model.onnx")
    pillow.new("RGB", (40, 30), "red").save(tmp_path / "red.png")
    pillow.new("RGBA", (300, 500), "blue").save(tmp_path / "blue.png")
    run("onnx_batch.py", tmp_path / "model.onnx", tmp_path / "red.png", tmp_path / "blue.png")
    red, blue = capsys.readouterr().out.splitlines()
    assert red.endswith(f"class 0, score {(1 - 0.485) / 0.229:.3f}")
    assert blue.endswith(f"class 2, score {(1 - 0.406) / 0.225:.3f}")


def test_fortran_volume(run):
    names = run("fortran_volume.py")
    assert names["volume"].flags.c_contiguous
    assert_array_equal(names["volume"], names["scan"].astype("float32") / 2 - 1024, strict=True)


def test_custom_op():
    # In a process of its own, because an op stays registered.
    values, shape, error = run_python(FOLDER / "custom_op.py").stdout.splitlines()
    assert (values, shape) == ("[ 1. -1.  2. -2.  3. -3.]", "(96000,)")
    assert error.startswith("interleave: input 1 has dtype int32")
