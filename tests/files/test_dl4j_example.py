"""``examples/dl4j_weights.py`` computes what DL4J computed."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from dl4j_writer import layer, model, stack
from numpy.testing import assert_allclose

import ndcore as nd

torch = pytest.importorskip("torch")
functional = torch.nn.functional
pytestmark = pytest.mark.once

SCRIPT = str(Path(__file__).parents[2] / "examples" / "dl4j_weights.py")
load_layers = runpy.run_path(SCRIPT)["load_layers"]


def perceptron(layers, x):
    return layers["1"](layers["0"](x))


def convolutional(layers, x):
    x = functional.max_pool2d(layers["1"](layers["0"](x)), 3, stride=2)
    x = functional.interpolate(functional.pad(x, [4] * 4), scale_factor=3)
    x = functional.max_pool2d(layers["5"](x), 2)
    return layers["8"](x[..., 3:-3, 2:-2])


def recurrent(layers, x):
    x = x.transpose(1, 2)
    return layers["out"](torch.cat([layers["rnn1"](x), layers["rnn2"](x)], dim=2).amax(dim=1))


@pytest.mark.parametrize(
    ("name", "forward"),
    [
        ("longshape_mlp", perceptron),
        ("beta6_separable_depthwise", convolutional),
        ("beta4_graph_bidirectional", recurrent),
    ],
)
def test_stored_outputs(name, forward, reference_data):
    folder = reference_data / "models"
    if forward is perceptron:
        x = np.loadtxt(folder / f"{name}_input.csv", "float32", delimiter=",")[:10, 1:]
    else:
        x = nd.load(folder / f"{name}_input.bin")
    with torch.no_grad():
        found = forward(load_layers(folder / f"{name}.zip"), torch.from_numpy(x))
    assert_allclose(found.numpy(), nd.load(folder / f"{name}_output.bin"), atol=1e-6, strict=True)


def test_an_lstm_has_pytorchs_own_layout(tmp_path):
    entry = layer("LSTM", nin=2, nout=3, activationFn="tanh", gateActivationFn="sigmoid")
    (tmp_path / "model.zip").write_bytes(model(stack(entry), np.sin(np.arange(72.0))))
    (module,) = load_layers(tmp_path / "model.zip").values()
    builtin = torch.nn.LSTM(2, 3, batch_first=True, dtype=torch.float64)
    builtin.load_state_dict({f"{name}_l0": x for name, x in module.cell.state_dict().items()})
    x = torch.arange(20.0, dtype=torch.float64).cos().reshape(2, 5, 2)
    torch.testing.assert_close(module(x), builtin(x)[0])


def test_the_script_prints_the_modules(tmp_path, monkeypatch, capsys):
    sizes = {"nin": 2, "nout": 3, "activationFunction": "relu"}
    entries = [{"convolution": sizes | {"kernelSize": [1, 2]}}, {"dropout": {}}, {"output": sizes}]
    (tmp_path / "model.zip").write_bytes(model(stack(*entries), 24))
    monkeypatch.setattr(sys, "argv", [SCRIPT, str(tmp_path / "model.zip")])
    runpy.run_path(SCRIPT, run_name="__main__")
    first, second = capsys.readouterr().out.split("layer 2: ")
    assert "Conv2d(2, 3, kernel_size=(1, 2)" in first
    assert "Linear(in_features=2, out_features=3" in second


def test_other_layers_are_refused(tmp_path):
    (tmp_path / "model.zip").write_bytes(model(stack(layer("BatchNormalization", nout=1)), 4))
    with pytest.raises(NotImplementedError, match="BatchNormalization"):
        load_layers(tmp_path / "model.zip")
