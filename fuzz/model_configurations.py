"""``load_parameters`` with any bytes as ``configuration.json``.

The input is a JSON text with edits, as ``json_edits`` reads it.
"""

import io
import json
import re
from collections.abc import Iterator

import dl4j_writer as dl4j
import numpy as np
from json_edits import edited

import ndcore as nd
from ndcore._files.formats.dl4j.layers import LAYERS

_MAX_LENGTH = 100_000
_VALUES = [
    *(None, True, False, -1, 0, 1, 2, 33, 2**31, 2**63, 1.5, float("nan")),
    *("", "in", "a", "\ud800", [], [1], [2, 1], [[]], ["a", "a"], [1] * 33, {}, {"dense": {}}),
    *(f"{dl4j.PACKAGE}{name}" for name in (*LAYERS, "LayerVertex", "FrozenVertex")),
    *(entry for entry, _ in dl4j.SAMPLES),
]


def seeds() -> Iterator[bytes]:
    sources = {"a": ["in"], "b": ["in", "a"], "c": ["a", "b"]}
    frozen = dl4j.vertex("FrozenVertex", underlying=dl4j.holding(dl4j.SAMPLES[0][0]))
    configurations = [
        *(dl4j.stack(entry) for entry, _ in dl4j.SAMPLES),
        dl4j.stack({"batchNormalization": {"nout": 2}}, signs=["redistributeParams"]),
        dl4j.graph(sources, {"b": dl4j.vertex("MergeVertex"), "c": frozen}),
        dl4j.graph(sources, topologicalOrderStr=["in", *sources]),
        dl4j.graph({f"v{k}": ["in"] for k in range(14)}),
    ]
    for index, configuration in enumerate(configurations):
        text = json.dumps(configuration, separators=(",", ":")).encode()
        yield b"\0" + text
        yield bytes([1, 0, index, 5]) + text


def check(data: bytes) -> None:
    text = edited(data, _VALUES)
    try:
        assert nd.load_parameters(io.BytesIO(dl4j.model(text, 0))) == {}
        return
    except nd.FileFormatError as error:
        message = str(error)
    assert len(message) < 2000
    # With a vector of the length that the message asks for, each value must come back once.
    needed = re.match(r"[^:]*: coefficients.bin: has 0 values.*? add up to (\d+)", message)
    if needed and (length := int(needed[1])) <= _MAX_LENGTH:
        arrays = nd.load_parameters(io.BytesIO(dl4j.model(text, length)))
        values = np.concatenate([array.ravel() for array in arrays.values()])
        assert np.array_equal(np.sort(values), np.arange(length))
