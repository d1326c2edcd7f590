"""bitsandbytes' 4 bits: codes into a table, in blocks along the flattened weight."""

from __future__ import annotations

import json
from functools import partial
from math import prod

import numpy as np

from ndcore._core.blocks import Box
from ndcore._core.dtypes import BYTE, FLOAT32, Array
from ndcore._files.lazy_tensor import Derived, LazyTensor
from ndcore._files.quantized import Dequantized
from ndcore._models.weights.inventory import FLOATS, Inventory, Weights
from ndcore._models.weights.settings import Settings, quoted
from ndcore._models.weights.views import as_bytes, mapped, reshaped
from ndcore._ops.converting import convert

_STATE = ".quant_state.bitsandbytes__"
_KINDS = ("nf4", "fp4")
_MAX_RANK = 8
_MAX_STATE_BYTES = 10_000
_LARGEST = float(np.finfo(FLOAT32).max)


def weights(settings: Settings, stored: Inventory) -> Weights:
    settings.refuse("load_in_8bit", "only bitsandbytes' 4 bits are read")
    settings.choice("load_in_4bit", (True,), "_load_in_4bit")
    settings.choice("bnb_4bit_quant_type", _KINDS, default="fp4")
    for name in stored.stems(*[_STATE + kind for kind in _KINDS], ".quant_map", ".absmax"):
        state = _state(stored, name)
        shape, block = state.lengths("shape"), state.length("blocksize")
        if block % 2:
            raise state.error(f"blocksize must be even, got {block}")
        if not 1 <= len(shape) <= _MAX_RANK:
            raise state.error(f"shape must have 1 to {_MAX_RANK} lengths")
        size = prod(shape)
        codebook = stored.take(f"{name}.quant_map", FLOATS, (16,)).load()
        codes, scales = _codes(stored, name, size), _scales(stored, name, state, size, block)
        flat = Dequantized(codes, scales, (block,), stored.dtype, name, codebook=codebook)
        yield name, reshaped(flat, shape)


def _state(stored: Inventory, name: str) -> Settings:
    names = [name + _STATE + kind for kind in _KINDS]
    state_name = next((each for each in names if each in stored.left), names[0])
    text = stored.take(state_name, ("uint8",), rank=1)
    if text.nbytes > _MAX_STATE_BYTES:
        raise stored.error(state_name, f"is above the limit of {_MAX_STATE_BYTES} bytes")
    try:
        fields = json.loads(text.load().tobytes())
    except (ValueError, RecursionError):
        fields = None
    if type(fields) is not dict:
        raise stored.error(state_name, "must hold a JSON object")
    state = Settings({f"{stored.place}: tensor {quoted(state_name)}": fields})
    state.choice("quant_type", (state_name.rpartition("__")[2],))
    return state


def _codes(stored: Inventory, name: str, size: int) -> LazyTensor:
    """The first of a pair is in the high half, and the bytes may be labelled as any dtype."""
    column = stored.take(name, ("uint8", "int8", *FLOATS))
    if column.nbytes != -(-size // 2) or column.shape[1:] not in ((), (1,)):
        raise stored.error(name, f"must be a column of {-(-size // 2)} bytes, as its state says")
    pairs = as_bytes(reshaped(column, column.shape[:1]))
    return mapped(pairs, BYTE, _low_first, "uint4")


def _low_first(pairs: Array) -> Array:
    swapped: Array = pairs * 16 | pairs >> 4
    return swapped


def _scales(stored: Inventory, name: str, state: Settings, size: int, block: int) -> LazyTensor:
    count = -(-size // block)
    if state.get("nested_blocksize") is None:
        return stored.take(f"{name}.absmax", FLOATS, (count,))
    length, offset = state.length("nested_blocksize"), state.get("nested_offset")
    if type(offset) not in (int, float) or not abs(offset) <= _LARGEST:
        raise state.error(f"nested_offset must be a finite number, got {quoted(offset)}")
    codes = stored.take(f"{name}.absmax", ("uint8",), (count,))
    table = stored.take(f"{name}.nested_quant_map", ("float32",), (256,))
    factors = stored.take_scales(f"{name}.nested_absmax", (count,), (length,), ("float32",))
    length = count if length == -1 else min(length, count)
    return Derived((count,), FLOAT32, partial(_read_scales, codes, table, factors, length, offset))


def _read_scales(
    codes: LazyTensor, table: LazyTensor, factors: LazyTensor, length: int, offset: float, box: Box
) -> Array:
    """With double quantisation the scales are codes too. Each step is rounded to float32."""
    start, stop = box[0].start, box[0].stop
    scales: Array = convert(codes.read(box), table=table.load())
    spread = factors.read((slice(start // length, -(-stop // length)),)).repeat(length)
    with np.errstate(all="ignore"):
        scales *= spread[start % length :][: stop - start]
        scales += np.float32(offset)
    return scales
