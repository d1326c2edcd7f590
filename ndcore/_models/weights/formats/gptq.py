"""GPTQ: unsigned fields in words along the inputs, stored transposed, with zero points."""

from __future__ import annotations

from ndcore._files.quantized import Dequantized
from ndcore._models.weights.groups import reordered_weight, take_index
from ndcore._models.weights.inventory import WORDS, Inventory, Weights
from ndcore._models.weights.settings import Settings
from ndcore._models.weights.views import plus, transposed, unpacked, unsigned_codes


def weights(settings: Settings, stored: Inventory) -> Weights:
    bits = settings.choice("bits", (2, 4, 8))
    group = settings.length("group_size")
    version = settings.choice("checkpoint_format", ("gptq", "gptq_v2"), "format", default="gptq")
    settings.refuse("is_marlin_format", "marlin's layout differs")
    # A pattern that starts with a minus only names layers that are not quantised.
    if any(not pattern.startswith("-:") for pattern in settings.section("dynamic").names()):
        settings.refuse("dynamic", "it gives some layers other settings")
    is_reordered = settings.flag("desc_act", default=False) and group != -1
    each = 32 // bits
    for module in stored.stems(".qweight", ".qzeros"):
        name, index_name = f"{module}.weight", f"{module}.g_idx"
        words = stored.take(f"{module}.qweight", WORDS, rank=2)
        inputs, outputs = each * words.shape[0], words.shape[1]
        # Only the index tells how much of the last word is padding.
        if index_name in stored.left and len(shape := stored.left[index_name].shape) == 1:
            inputs = shape[0] if inputs - each < shape[0] < inputs else inputs
        scales = stored.take_scales(f"{module}.scales", (inputs, outputs), (group, 1))
        zeros = stored.take(f"{module}.qzeros", WORDS, (scales.shape[0], -(-outputs // each)))
        index = take_index(stored, index_name, inputs, group, is_needed=is_reordered)

        words, scales, zeros = map(stored.read_ahead, (words, scales, zeros))
        words, scales = transposed(words), transposed(scales)
        zeros = transposed(unpacked(zeros, bits, outputs))
        if version == "gptq":
            zeros = plus(zeros, 1)
        if index is not None:
            codes = unpacked(words, bits, inputs)
            weight = reordered_weight(stored, name, codes, scales, zeros, index)
        else:
            codes = unsigned_codes(words, bits, inputs)
            weight = Dequantized(codes, scales, (1, group), stored.dtype, name, zero_points=zeros)
        yield name, weight
