"""Tiny model folders in each quantised format, with the weights that a plain reading gives.

A format's function takes a generator and a shape. It returns the ``quantization_config``, one
module's tensors by the ends of their names, and that module's weight in float32.
"""

import json
from functools import partial

import numpy as np
from exact_casts import BFLOAT16
from safetensors_writer import INDEX, encoded
from small_floats import E8M0

MODULE = "model.layers.0.mlp.down_proj"
E2M1 = np.float32([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])


def packed(fields, bits, axis=-1, word="<i4"):
    """Unsigned fields in words along an axis, low first, and padded with zeros."""
    fields, each = np.moveaxis(fields, axis, -1), 8 * np.dtype(word).itemsize // bits
    fields = np.pad(fields, [(0, 0)] * (fields.ndim - 1) + [(0, -fields.shape[-1] % each)])
    words = sum(fields[..., k::each].astype("u8") << np.uint64(k * bits) for k in range(each))
    return np.moveaxis(words.astype(word), -1, axis)


def grid(shape, block):
    return tuple(-(-extent // length) for extent, length in zip(shape, block, strict=True))


def spread(values, shape, block):
    """Each block's value for each of its elements, in float32."""
    numbers = [np.arange(extent) // length for extent, length in zip(shape, block, strict=True)]
    return values.astype("f4").reshape(grid(shape, block))[np.ix_(*numbers)]


def random_scales(rng, shape, dtype="f4"):
    if dtype == E8M0:
        return rng.integers(115, 128, shape, "u1").view(E8M0)
    return np.asarray(rng.uniform(0.02, 1, shape)).astype(dtype)


def random_float8(rng, shape):
    return rng.uniform(-448, 448, shape).astype("float8_e4m3fn")


def random_float4(rng, shape):
    codes = rng.integers(0, 16, shape)
    return packed(codes, 4, word="u1"), E2M1[codes]


def fp8(rng, shape, block=(16, 32), scale=".weight_scale_inv", scale_dtype="f4", stored=None):
    q = random_float8(rng, shape)
    scales = random_scales(rng, grid(shape, block) if block else (), scale_dtype)
    config = {"quant_method": "fp8", "activation_scheme": "static", "weight_block_size": block}
    tensors = {
        ".weight": q,
        scale: scales.view(stored or scale_dtype),
        ".activation_scale": np.float32(3),
    }
    return config, tensors, q.astype("f4") * spread(scales, shape, block or shape)


def fp8_fused_experts(rng, shape):
    shape, block = (3, *shape), (1, 16, 32)
    q, scales = random_float8(rng, shape), random_scales(rng, grid(shape, block))
    config = {"quant_method": "fp8", "weight_block_size": block[1:]}
    return config, {"": q, "_scale_inv": scales}, q.astype("f4") * spread(scales, shape, block)


def fp8_with_float4(rng, shape):
    q, values = random_float4(rng, shape)
    scales = random_scales(rng, grid(shape, (1, 32)), E8M0)
    config = {"quant_method": "fp8", "weight_block_size": [128, 128], "scale_fmt": "ue8m0"}
    tensors = {".weight": q.view("i1"), ".scale": scales}
    return config, tensors, values * spread(scales, shape, (1, 32))


def compressed_config(layout, **weights):
    return {
        "quant_method": "compressed-tensors",
        "format": layout,
        "quantization_status": "compressed",
        "config_groups": {"group_0": {"targets": ["Linear"], "weights": weights}},
        "sparsity_config": {},
        "transform_config": {},
    }


def compressed_block(strategy, shape, group):
    blocks = {"tensor": shape, "channel": (1, shape[1]), "group": (1, group), "block": (16, 32)}
    lengths = {"group": {"group_size": group}, "block": {"block_structure": [16, 32]}}
    return blocks[strategy], {"strategy": strategy, **lengths.get(strategy, {})}


def compressed_bytes(rng, shape, kind="int", strategy="channel", symmetric=True):
    block, settings = compressed_block(strategy, shape, 32)
    q = rng.integers(-128, 128, shape, "i1") if kind == "int" else random_float8(rng, shape)
    scales = random_scales(rng, (1,) if strategy == "tensor" else grid(shape, block), BFLOAT16)
    tensors = {".weight": q, ".weight_scale": scales, ".input_scale": np.float32([1])}
    values = q.astype("f4")
    if not symmetric:
        tensors[".weight_zero_point"] = rng.integers(-128, 128, scales.shape, "i1")
        values -= spread(tensors[".weight_zero_point"], shape, block)
    settings |= {"num_bits": 8, "type": kind, "symmetric": symmetric}
    config = compressed_config(f"{kind}-quantized", **settings)
    return config, tensors, values * spread(scales, shape, block)


def compressed_packed(
    rng, shape, bits=4, strategy="group", group=32, symmetric=True, reorders=False
):
    block, settings = compressed_block(strategy, shape, group)
    counts = grid(shape, block)
    fields, scales = rng.integers(0, 2**bits, shape), random_scales(rng, counts, BFLOAT16)
    zeros = np.full(counts, 2 ** (bits - 1)) if symmetric else rng.integers(0, 2**bits, counts)
    tensors = {
        ".weight_packed": packed(fields, bits),
        ".weight_scale": scales,
        ".weight_shape": np.int64(shape),
    }
    if not symmetric:
        tensors[".weight_zero_point"] = packed(zeros, bits, 0)
    columns = rng.permutation(shape[1]) if reorders else np.arange(shape[1])
    if reorders:
        tensors[".weight_g_idx"] = (columns // group).astype("i4")
        settings["actorder"] = "group"
    settings |= {"num_bits": bits, "type": "int", "symmetric": symmetric}
    zeros, scales = (spread(each, shape, block)[:, columns] for each in (zeros, scales))
    config = compressed_config("pack-quantized", **settings)
    return config, tensors, (fields.astype("f4") - zeros) * scales


def compressed_nvfp4(rng, shape):
    q, values = random_float4(rng, shape)
    scales, divisor = random_scales(rng, grid(shape, (1, 16)), "float8_e4m3fn"), np.float32([7.3])
    settings = {"num_bits": 4, "type": "float", "strategy": "tensor_group", "group_size": 16}
    tensors = {".weight_packed": q, ".weight_scale": scales, ".weight_global_scale": divisor}
    weight = values * (spread(scales, shape, (1, 16)) / divisor)
    return compressed_config("nvfp4-pack-quantized", **settings), tensors, weight


def compressed_mxfp4(rng, shape):
    (q, values), scales = random_float4(rng, shape), random_scales(rng, grid(shape, (1, 32)), E8M0)
    settings = {"num_bits": 4, "type": "float", "strategy": "group", "group_size": 32}
    tensors = {".weight_packed": q, ".weight_scale": scales.view("u1")}
    weight = values * spread(scales, shape, (1, 32))
    return compressed_config("mxfp4-pack-quantized", **settings), tensors, weight


def gpt_oss(rng, shape):
    shape = (3, shape[0], shape[1] // 32 * 32)
    q, values = random_float4(rng, shape)
    scales = random_scales(rng, grid(shape, (1, 1, 32)), E8M0)
    tensors = {"_blocks": q.reshape(*scales.shape, 16), "_scales": scales.view("u1")}
    weight = values * spread(scales, shape, (1, 1, 32))
    return {"quant_method": "mxfp4"}, tensors, weight.transpose(0, 2, 1)


def modelopt_fp8(rng, shape):
    _, tensors, weight = fp8(rng, shape, None, ".weight_scale")
    return {"quant_method": "modelopt", "quant_algo": "FP8"}, tensors, weight


def modelopt_nvfp4(rng, shape):
    q, values = random_float4(rng, shape)
    scales, factor = random_scales(rng, grid(shape, (1, 16)), "float8_e4m3fn"), np.float32(0.37)
    config = {"quant_method": "modelopt", "quant_algo": "NVFP4", "group_size": 16}
    tensors = {".weight": q, ".weight_scale": scales, ".weight_scale_2": factor}
    return config, tensors, values * (spread(scales, shape, (1, 16)) * factor)


def gptq(rng, shape, bits=4, group=32, version="gptq", reorders=False, has_index=True, skew=1):
    outputs, inputs = shape
    length = inputs if group == -1 else group
    groups = (rng.permutation(inputs) if reorders else np.arange(inputs)) // length
    counts = (-(-inputs // length), outputs)
    groups = groups**skew % counts[0]
    q, zeros = rng.integers(0, 2**bits, (inputs, outputs)), rng.integers(0, 2**bits, counts)
    scales = random_scales(rng, counts, "f2")
    tensors = {".qweight": packed(q, bits, 0), ".qzeros": packed(zeros, bits), ".scales": scales}
    if has_index:
        tensors[".g_idx"] = groups.astype("i4")
    config = {"quant_method": "gptq", "bits": bits, "group_size": group, "desc_act": reorders}
    weight = (q - (zeros + (version == "gptq"))[groups]).astype("f4") * scales[groups].astype("f4")
    return config | {"checkpoint_format": version}, tensors, weight.T


def awq(rng, shape, group=16):
    outputs, inputs = shape
    groups = np.arange(inputs) // (inputs if group == -1 else group)
    counts = (groups[-1] + 1, outputs)
    q, zeros = rng.integers(0, 16, (inputs, outputs)), rng.integers(0, 16, counts)
    scales = random_scales(rng, counts, "f2")
    order = np.arange(outputs).reshape(-1, 8)[:, [0, 2, 4, 6, 1, 3, 5, 7]].ravel()
    tensors = {".qweight": packed(q[:, order], 4), ".qzeros": packed(zeros[:, order], 4)}
    config = {"quant_method": "awq", "bits": 4, "group_size": group, "version": "GEMM"}
    weight = (q - zeros[groups]).astype("f4") * scales[groups].astype("f4")
    return config, tensors | {".scales": scales}, weight.T


def bitsandbytes(rng, shape, kind="nf4", is_nested=False, storage="u1"):
    size = shape[0] * shape[1]
    codes, table = rng.integers(0, 16, size + size % 2), rng.uniform(-1, 1, 16).astype("f4")
    state = {"quant_type": kind, "blocksize": 64, "dtype": "bfloat16", "shape": shape}
    pairs = (codes[::2] << 4 | codes[1::2]).astype("u1")
    maxima = random_scales(rng, grid([size], [64]))
    tensors = {
        ".weight": pairs.view(storage).reshape(-1, 1),
        ".weight.quant_map": table,
        ".weight.absmax": maxima,
    }
    if is_nested:
        state |= {"nested_blocksize": 8, "nested_dtype": "float32", "nested_offset": 0.3}
        outer = random_scales(rng, grid(maxima.shape, [8]))
        inner, inner_table = rng.integers(0, 256, maxima.shape, "u1"), random_scales(rng, 256)
        maxima = inner_table[inner] * spread(outer, maxima.shape, [8]) + np.float32(0.3)
        tensors[".weight.absmax"], tensors[".weight.nested_absmax"] = inner, outer
        tensors[".weight.nested_quant_map"] = inner_table
    tensors[f".weight.quant_state.bitsandbytes__{kind}"] = as_text(state)
    weight = (table[codes[:size]] * spread(maxima, [size], [64])).reshape(shape)
    return {"quant_method": "bitsandbytes", "load_in_4bit": True}, tensors, weight


def as_text(document):
    return np.frombuffer(json.dumps(document).encode(), "u1")


# The last block or group is short in all of these shapes.
SHAPE, ODD_SHAPE = (40, 112), (37, 75)
VARIANTS = {
    "fp8": (fp8, ODD_SHAPE),
    "fp8-e8m0": (partial(fp8, scale_dtype=E8M0, scale=".scale"), SHAPE),
    "fp8-e8m0-as-bytes": (partial(fp8, scale_dtype=E8M0, stored="u1"), SHAPE),
    "fp8-per-tensor": (partial(fp8, block=None, scale=".weight_scale"), SHAPE),
    "fp8-fused-experts": (fp8_fused_experts, ODD_SHAPE),
    "fp8-float4": (fp8_with_float4, SHAPE),
    "ct-fp8-tensor": (partial(compressed_bytes, kind="float", strategy="tensor"), SHAPE),
    "ct-fp8-block": (partial(compressed_bytes, kind="float", strategy="block"), ODD_SHAPE),
    "ct-int8": (compressed_bytes, ODD_SHAPE),
    "ct-int8-asymmetric": (partial(compressed_bytes, strategy="group", symmetric=False), SHAPE),
    "ct-int4": (compressed_packed, SHAPE),
    "ct-int4-channel": (partial(compressed_packed, strategy="channel"), ODD_SHAPE),
    "ct-int4-asymmetric": (partial(compressed_packed, group=15, symmetric=False), ODD_SHAPE),
    "ct-int4-reordered": (partial(compressed_packed, symmetric=False, reorders=True), ODD_SHAPE),
    "ct-packed-int8": (partial(compressed_packed, bits=8, symmetric=False), ODD_SHAPE),
    "ct-nvfp4": (compressed_nvfp4, (37, 72)),
    "ct-mxfp4": (compressed_mxfp4, SHAPE),
    "gpt-oss": (gpt_oss, SHAPE),
    "modelopt-fp8": (modelopt_fp8, ODD_SHAPE),
    "modelopt-nvfp4": (modelopt_nvfp4, SHAPE),
    "gptq": (gptq, SHAPE),
    "gptq-padded": (gptq, ODD_SHAPE),
    "gptq-v2-one-group": (partial(gptq, version="gptq_v2", group=-1, has_index=False), SHAPE),
    "gptq-reordered": (partial(gptq, reorders=True), SHAPE),
    "gptq-uneven-groups": (partial(gptq, group=16, reorders=True, skew=3), ODD_SHAPE),
    "gptq-8-bits": (partial(gptq, bits=8, reorders=True), SHAPE),
    "gptq-2-bits": (partial(gptq, bits=2), SHAPE),
    "awq": (awq, SHAPE),
    "awq-one-group": (partial(awq, group=-1), SHAPE),
    "bnb-nf4": (bitsandbytes, ODD_SHAPE),
    "bnb-fp4-nested": (partial(bitsandbytes, kind="fp4", is_nested=True), ODD_SHAPE),
    "bnb-relabelled": (partial(bitsandbytes, storage=BFLOAT16), SHAPE),
}


def sample(variant, shape=None, module=MODULE):
    """The config and the tensors of a model, and its plain weights by name."""
    make, usual_shape = VARIANTS[variant]
    rng = np.random.default_rng(list(variant.encode()))
    settings, parts, weight = make(rng, shape or usual_shape)
    tensors = {module + end: np.asarray(array) for end, array in parts.items()}
    config = {"model_type": "llama", "dtype": "bfloat16", "quantization_config": settings}
    name = module if weight.ndim == 3 else f"{module}.weight"
    return json.loads(json.dumps(config)), tensors, {name: weight}


def write_model(folder, config, tensors, shards=1, stem="model"):
    """With several shards, the tensors take turns, which parts each weight from its scales."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    files = [f"{stem}-{k + 1:05}-of-{shards:05}.safetensors" for k in range(shards)]
    files = files if shards > 1 else [f"{stem}.safetensors"]
    places = {name: files[k % shards] for k, name in enumerate(tensors)}
    for file in files:
        held = {name: x for name, x in tensors.items() if places[name] == file}
        (folder / file).write_bytes(encoded(held))
    if shards > 1:
        index = {"metadata": {"total_size": 1}, "weight_map": places}
        (folder / INDEX.replace("model", stem)).write_text(json.dumps(index))
    return folder
