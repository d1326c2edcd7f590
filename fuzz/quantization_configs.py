"""``open_checkpoint(to=...)`` of each quantised format's tensors, with any bytes as the config.

The first byte picks the tensors. The rest is a JSON text with edits, as ``json_edits`` reads it.
For bitsandbytes, the config's key ``state`` replaces the JSON that one of the tensors holds.
"""

import contextlib
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from json_edits import edited
from quantized_models import VARIANTS, as_text, sample
from safetensors_writer import encoded

import ndcore as nd

_SAMPLES = [sample(variant, (8, 32)) for variant in VARIANTS]
_VALUES = [
    *(None, True, False, -1, 0, 1, 2, 3, 4, 8, 16, 2**31, 2**63, 10**400, 1.5, float("nan")),
    *("", "\ud800", "\x1b", "group", "block", "channel", "float", "re:(", "re:.*", "Linear"),
    *([], [1], [1, 1], [2**31, 2], [[]], ["re:[", "a"], [1] * 40, {}, {"bits": 4}),
    *("fp8", "compressed-tensors", "mxfp4", "modelopt", "gptq", "awq", "bitsandbytes", "NVFP4"),
    *(config["quantization_config"] for config, _, _ in _SAMPLES),
]


def seeds() -> Iterator[bytes]:
    for index, (config, tensors, _) in enumerate(_SAMPLES):
        states = [json.loads(x.tobytes()) for name, x in tensors.items() if "quant_state" in name]
        text = json.dumps(config | {"state": states[0]} if states else config).encode()
        yield bytes([index, 0]) + text
        yield bytes([index, 1, 0, index, index]) + text


def check(data: bytes) -> None:
    tensors, text = dict(_SAMPLES[sum(data[:1]) % len(_SAMPLES)][1]), edited(data[1:], _VALUES)
    with contextlib.suppress(ValueError, RecursionError, LookupError, TypeError):
        state = as_text(json.loads(text)["state"])
        tensors |= {name: state for name in tensors if "quant_state" in name}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.json").write_bytes(text)
        Path(folder, "model.safetensors").write_bytes(encoded(tensors))
        try:
            model = nd.open_checkpoint(folder, to="float32")
        except nd.FileFormatError as error:
            message = str(error)
        else:
            return _check_readable(model)
    assert len(message) < 2000
    assert message.isprintable()
    return None


def _check_readable(model: Any) -> None:
    """Whatever was accepted must be readable, and no codes may pass for a weight."""
    with model:
        for tensor in model.values():
            try:
                array = np.asarray(tensor)
            except nd.ArgumentError as error:
                if "would become infinite" not in str(error):
                    raise
            else:
                assert (array.shape, array.dtype) == (tensor.shape, np.float32)
