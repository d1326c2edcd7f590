"""The weights and biases of a DL4J network of dense layers, as NumPy arrays.

python examples/dl4j_weights.py MODEL.zip
"""

import json
import sys
import zipfile
from collections.abc import Iterator
from typing import Any

import numpy as np

import ndcore as nd

DENSE_KINDS = {"dense", "output", "DenseLayer", "OutputLayer"}


def dense_settings(path: str) -> Iterator[dict[str, Any]]:
    with zipfile.ZipFile(path) as archive:
        configuration = json.loads(archive.read("configuration.json"))
    if "confs" not in configuration:
        raise ValueError("needs a stack of layers, got a computation graph")
    for entry in configuration["confs"]:
        layer = entry["layer"]
        if "@class" in layer:
            kind = layer["@class"].rpartition(".")[2]
        else:  # older releases wrap the settings in their kind
            ((kind, layer),) = layer.items()
        if kind not in DENSE_KINDS:
            raise ValueError(f"needs dense layers, got {kind}")
        yield {key.lower(): value for key, value in layer.items()}


def dense_layers(path: str) -> list[tuple[np.ndarray, np.ndarray]]:
    """The weights and biases of each layer, which computes ``x @ weights + biases``."""
    rest = nd.load_all(path)["coefficients"].ravel()
    layers = []
    for settings in dense_settings(path):
        inputs, outputs = settings["nin"], settings["nout"]
        bias_count = outputs if settings.get("hasbias", True) else 0
        weights, biases, rest = np.split(rest, np.cumsum([inputs * outputs, bias_count]))
        biases = biases if bias_count else np.zeros(outputs, rest.dtype)
        # DL4J stores each matrix in Fortran order.
        layers.append((weights.reshape((inputs, outputs), order="F"), biases))
    if rest.size:
        raise ValueError(f"{rest.size} parameters belong to no weight or bias")
    return layers


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for index, (weights, biases) in enumerate(dense_layers(sys.argv[1])):
        print(f"layer {index}: weights {weights.shape}, biases {biases.shape}, {weights.dtype}")
