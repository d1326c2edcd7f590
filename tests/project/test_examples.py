"""The scripts in ``examples/`` do what they say."""

import json
import runpy
import sys
from pathlib import Path

import nd4j_writer as writer
import numpy as np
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


def test_dl4j_weights(run, tmp_path, capsys):
    layers = [
        {"dense": {"nin": 2, "nout": 3}},
        {"@class": "org.deeplearning4j.OutputLayer", "nIn": 3, "nOut": 1, "hasBias": False},
    ]
    members = {
        "configuration.json": json.dumps({"confs": [{"layer": layer} for layer in layers]}),
        "coefficients.bin": writer.stream(np.arange(12, dtype="float32")[None]),
    }
    (tmp_path / "model.zip").write_bytes(writer.archive(members))
    found = run("dl4j_weights.py", tmp_path / "model.zip")["dense_layers"](tmp_path / "model.zip")
    assert "layer 1: weights (3, 1), biases (1,), float32" in capsys.readouterr().out
    assert [[part.tolist() for part in layer] for layer in found] == [
        [[[0, 2, 4], [1, 3, 5]], [6, 7, 8]],
        [[[9], [10], [11]], [0]],
    ]


@pytest.mark.once
@pytest.mark.parametrize(
    "name", ["v050_mlp_model.zip", "iris_model_no_updater.zip", "longshape_model_normalizer.zip"]
)
def test_dl4j_weights_of_real_models(name, run, reference_data, capsys):
    run("dl4j_weights.py", reference_data / "files" / name)
    assert "layer 1: weights" in capsys.readouterr().out


def test_custom_op():
    # In a process of its own, because an op stays registered.
    values, shape, error = run_python(FOLDER / "custom_op.py").stdout.splitlines()
    assert (values, shape) == ("[ 1. -1.  2. -2.  3. -3.]", "(96000,)")
    assert error.startswith("interleave: input 1 has dtype int32")
