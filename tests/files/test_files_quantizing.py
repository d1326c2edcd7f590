"""``convert_file`` quantizes and dequantizes, and never rounds what is already quantized."""

import json
import os
import warnings
from pathlib import Path

import nd4j_writer
import numpy as np
import pytest
from exact_casts import assert_same
from peak_memory import peak_bytes
from safetensors_writer import encoded, header_of, write_folder

import ndcore as nd
from ndcore._files import writing
from ndcore._files.lazy_tensor import Derived
from ndcore._files.quantized import quantized

W = np.random.default_rng(0).normal(size=(10, 12)).astype("float32")
FP8 = "float8_e4m3fn"
IN, MID, OUT = (Path(f"{name}.safetensors") for name in ("in", "mid", "out"))


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def spread(scales, block, shape):
    """A scale for each element."""
    for axis, length in enumerate(block):
        scales = scales.repeat(length, axis)
    return scales[tuple(map(slice, shape))]


@pytest.mark.parametrize("block_bytes", [40, 1 << 20])
@pytest.mark.parametrize("block", [None, (4, 5), (1, -1), (3, 1)])
@pytest.mark.parametrize("dtype", ["int8", FP8, "int4", "float4_e2m1fn"])
def test_there_and_back_as_in_memory(dtype, block, block_bytes, monkeypatch):
    monkeypatch.setattr(writing, "BLOCK_BYTES", block_bytes)
    IN.write_bytes(encoded({"w": W.T.copy(), "ids": np.eye(2, dtype="int64")}))
    nd.convert_file(IN, MID, quantize=dtype, block=block, axes=(1, 0))
    codes, scales = nd.quantize(W, dtype, block)
    found = nd.load_all(MID)
    assert list(found) == ["w", "w_scale_inv", "ids"]
    assert_same(found["w"], codes)
    assert_same(found["w_scale_inv"], scales)
    nd.convert_file(MID, OUT, dequantize=True, block=block, dtype="bfloat16")
    packed = dtype if "4" in dtype[:6] else None
    assert list(nd.load_all(OUT)) == ["w", "ids"]
    assert_same(
        nd.load_all(OUT)["w"], nd.dequantize(codes, scales, block, "bfloat16", packed=packed)
    )


def test_to_a_pipe(monkeypatch):
    monkeypatch.setattr(writing, "BLOCK_BYTES", 40)
    IN.write_bytes(encoded({"w": W}))
    pipe = nd4j_writer.Pipe()
    pipe.name = "x.safetensors"
    nd.convert_file(IN, pipe, quantize="int8", block=(4, 5))
    nd.convert_file(IN, OUT, quantize="int8", block=(4, 5))
    assert pipe.content.getvalue() == OUT.read_bytes()


@pytest.mark.parametrize("turns", ["cs", "sc", "pscs"])
def test_codes_and_scales_are_right_in_any_order(turns):
    read = []
    source = Derived(W.shape, W.dtype, lambda box: read.append(W[box].size) or W[box])
    codes, scales = quantized(source, np.dtype("int8"), (4, 5), "w")
    expected = nd.quantize(W, "int8", (4, 5))
    for turn in turns:
        if turn == "p":
            assert_same(codes[5:7, 1::3], expected[0][5:7, 1::3])
        else:
            assert_same(np.asarray((codes, scales)[turn == "s"]), expected[turn == "s"])
    assert turns != "cs" or sum(read) == W.size


def test_a_block_of_lower_rank_applies_to_the_last_axes():
    experts = np.stack([W, W * 100, W / 7])
    IN.write_bytes(encoded({"w": W, "experts": experts, "bias": W[0]}))
    nd.convert_file(IN, MID, quantize=FP8, block=(4, 8))
    found = nd.load_all(MID)
    assert (found["experts_scale_inv"].shape, found["bias"].dtype) == ((3, 3, 2), "float32")
    MID.write_bytes(encoded(found))  # as another tool would, with no record of the block
    nd.convert_file(MID, OUT, dequantize=True, block=(4, 8))
    scales = spread(found["experts_scale_inv"], (1, 4, 8), experts.shape)
    assert_same(nd.load_all(OUT)["experts"], found["experts"].astype("float32") * scales)


def test_scales_in_uint8_are_exponents():
    exponents = np.uint8([[127, 130], [120, 126]])
    IN.write_bytes(encoded({"w": W.astype(FP8), "w_scale_inv": exponents}))
    nd.convert_file(IN, OUT, dequantize=True, block=(8, 8))
    scales = spread(np.float32(2) ** (exponents - np.float32(127)), (8, 8), W.shape)
    assert_same(nd.load(OUT), W.astype(FP8).astype("float32") * scales)


def test_the_block_is_recorded_and_checked():
    IN.write_bytes(encoded({"w": W}))
    nd.convert_file(IN, MID, quantize="int8", block=(5, 6))
    with pytest.raises(nd.ShapeError, match="w: it was quantized with --block 5,6"):
        nd.convert_file(MID, OUT, dequantize=True, block=(8, 8))
    assert not OUT.exists()
    nd.convert_file(MID, OUT, dequantize=True)
    assert_same(nd.load(OUT), nd.dequantize(*nd.quantize(W, "int8", (5, 6)), (5, 6)))
    assert set(header_of(OUT)["__metadata__"]) == {"format"}


def test_so_it_is_in_an_npz():
    IN.write_bytes(encoded({"w": W}))
    nd.convert_file(IN, "q.npz", quantize="int8", block=(5, 6))
    with pytest.raises(nd.ShapeError, match="w: it was quantized with --block 5,6"):
        nd.convert_file("q.npz", OUT, dequantize=True, block=(8, 8))
    nd.convert_file("q.npz", OUT, dequantize=True)
    with np.load("q.npz") as stored:
        assert_same(nd.load(OUT), nd.dequantize(*stored.values(), (5, 6)))


def test_the_metadata_of_int4_names_a_format():
    IN.write_bytes(encoded({"w": W}))
    nd.convert_file(IN, OUT, quantize="int4")
    assert header_of(OUT)["__metadata__"] == {"format": "pt", "ndcore.packed.w": "int4"}


def test_the_dtype_of_dequantizing_is_that_of_its_result_alone():
    codes, scales = nd.quantize(W, FP8)
    IN.write_bytes(encoded({"w": codes, "w_scale_inv": scales, "router_bias": W[0]}))
    nd.convert_file(IN, OUT, dequantize=True, dtype="bfloat16")
    assert nd.load_all(OUT)["w"].dtype == "bfloat16"
    assert_same(nd.load_all(OUT)["router_bias"], W[0])


def test_scales_may_lie_in_another_shard():
    codes, scales = nd.quantize(W, FP8, (4, 4))
    shards = {"a.safetensors": {"w": codes}, "b.safetensors": {"w_scale_inv": scales}}
    nd.convert_file(write_folder(Path("in"), shards), "out", dequantize=True, block=(4, 4))
    assert not Path("out/b.safetensors").exists()
    assert_same(nd.load("out"), nd.dequantize(codes, scales, (4, 4)))
    for shard in shards:
        with pytest.raises(nd.ArgumentError, match="is missing"):
            nd.convert_file(f"in/{shard}", OUT, dequantize=True)


BYTES, WORDS, SCALES = W.view("uint8"), W.view("int32"), W[:, :2] / 3
QUANTIZED = {
    "ours": {"fc.weight": W.astype("int8"), "fc.weight_scale_inv": SCALES},
    "fp8": {"fc.weight": W.astype(FP8), "fc.weight_scale": SCALES, "fc.input_scale": SCALES},
    "fp8 by another name": {"fc.weight": W.astype(FP8), "fc.scale": SCALES},
    "without modules": {"w": W.astype("int8"), "w_scale": SCALES},
    "gptq": {"fc.qweight": WORDS, "fc.qzeros": WORDS, "fc.scales": SCALES.astype("float16")},
    "nvfp4": {
        "fc.weight_packed": BYTES,
        "fc.weight_scale": SCALES.astype(FP8),
        "fc.weight_global_scale": SCALES,
    },
    "nf4": {"fc.weight": BYTES, "fc.weight.absmax": SCALES, "fc.weight.quant_map": SCALES},
    "nf4 stored as floats": {"fc.weight": W.astype("float16"), "fc.weight.absmax": SCALES},
    "mlx": {"fc.weight": W.view("uint32"), "fc.scales": SCALES, "fc.biases": SCALES},
    "exl3": {"fc.trellis": W.view("int16"), "fc.suh": W[0].astype("float16"), "fc.svh": W[1]},
    "a shard of scales": {"fc.weight_scale": SCALES},
}


@pytest.mark.parametrize("options", [{"dtype": "bfloat16"}, {"quantize": "int8"}])
@pytest.mark.parametrize("name", QUANTIZED)
def test_quantized_tensors_keep_their_bits(name, options):
    plain = {"norm.scale": W, "fc.bias": W[0]}
    IN.write_bytes(encoded(QUANTIZED[name] | plain))
    with pytest.warns(UserWarning, match="were left as they are"):
        nd.convert_file(IN, OUT, **options)
    found = nd.load_all(OUT)
    for key, x in QUANTIZED[name].items():
        assert_same(found[key], x)
    assert {found[key].dtype.name for key in plain} == set(options.values())


def test_so_do_those_of_an_npz():
    np.savez("x.npz", **QUANTIZED["ours"])
    with pytest.warns(UserWarning, match="were left as they are"):
        nd.convert_file("x.npz", "x.npz", dtype="float16")
    assert_same(nd.load_all("x.npz")["fc.weight_scale_inv"], SCALES)


@pytest.mark.once
@pytest.mark.parametrize("options", [{"axes": (1, 0)}, {"scale": 2}, {"only": "fc.weight"}])
def test_what_cannot_leave_them_alone_is_refused(options):
    IN.write_bytes(encoded(QUANTIZED["fp8"]))
    with pytest.raises(nd.ArgumentError, match=r"fc\.weight: is part of a quantized tensor"):
        nd.convert_file(IN, OUT, dtype="bfloat16", **options)


def test_a_norm_in_float8_is_no_scale_of_codes():
    tensors = {"fc.weight": W.astype(FP8), "query_norm.scale": W[0].astype(FP8)}
    IN.write_bytes(encoded(tensors))
    nd.convert_file(IN, OUT, dtype="bfloat16")
    for name, found in nd.load_all(OUT).items():
        assert_same(found, tensors[name].astype("bfloat16"))


def test_scales_keep_their_bits_in_a_shard_without_their_codes():
    (shard := Path("m-00002-of-00002.safetensors")).write_bytes(encoded({"fc.scales": SCALES}))
    with pytest.warns(UserWarning, match="were left as they are"):
        nd.convert_file(shard, OUT, dtype="bfloat16")
    assert_same(nd.load(OUT), SCALES)


def test_float8_without_scales_is_cast_unless_they_may_be_in_another_shard():
    for name, dtype in ((IN, "bfloat16"), (Path("m-00001-of-00002.safetensors"), FP8)):
        name.write_bytes(encoded({"fc.weight": W.astype(FP8)}))
        with warnings.catch_warnings(action="ignore"):
            nd.convert_file(name, OUT, dtype="bfloat16")
        assert_same(nd.load(OUT), W.astype(FP8).astype(dtype))


@pytest.mark.parametrize(
    ("tensors", "options", "cause"),
    [
        ({"w": W * np.nan}, {"quantize": "int8"}, "w: .*a NaN"),
        ({"w": W[:, :3]}, {"quantize": "int4"}, "even last axis"),
        ({"w": W[0]}, {"quantize": "int8", "block": (2, 2)}, "nothing to quantize"),
        ({"w": W}, {"dequantize": True}, "nothing to dequantize"),
        (QUANTIZED["ours"], {"dequantize": True}, r"needs scales of shape \(1, 1\)"),
        (QUANTIZED["fp8"], {"dequantize": True}, "convert-model"),
        (
            {"w": np.int8([100]), "w_scale_inv": np.float32([1e3])},
            {"dequantize": True, "dtype": "float16"},
            "w: a finite value would become infinite",
        ),
    ],
)
def test_refusals(tensors, options, cause):
    IN.write_bytes(encoded(tensors))
    with pytest.raises(nd.NdcoreError, match=cause):
        nd.convert_file(IN, OUT, **options)
    assert os.listdir() == [IN.name]


@pytest.mark.once
class TestModelFolders:
    BLOCK_FP8 = {"quant_method": "fp8", "weight_block_size": [8, 8]}  # noqa: RUF012

    def model(self, tensors, **config):
        Path("model").mkdir()
        Path("model/model.safetensors").write_bytes(encoded(tensors))
        Path("model/config.json").write_text(json.dumps({"model_type": "llama", **config}))
        return "model"

    @pytest.mark.parametrize(
        "options",
        [{"quantize": FP8}, {"axes": (1, 0)}, {"scale": 2}, {"offset": 1}, {"dtype": FP8}],
    )
    def test_what_would_make_the_config_false(self, options):
        self.model({"w": W})
        for source, target in [("model", "out"), ("model/model.safetensors",) * 2]:
            with pytest.raises(nd.ArgumentError, match=r"not be true .* convert-model"):
                nd.convert_file(source, target, **options)
        assert os.listdir() == ["model"]
        assert_same(nd.load("model"), W)

    @pytest.mark.parametrize("name", ["adapter_config.json", "params.json"])
    def test_the_config_of_another_loader(self, name):
        Path(self.model({"w": W}), "config.json").rename(Path("model", name))
        with pytest.raises(nd.ArgumentError, match="not be true"):
            nd.convert_file("model", "out", quantize=FP8)

    def test_a_result_that_a_loader_would_take_instead_of_the_shards(self):
        write_folder(Path("model"), {"a.safetensors": {"w": W}})
        Path("model/config.json").write_text('{"model_type": "llama"}')
        with pytest.raises(nd.ArgumentError, match="not be true"):
            nd.convert_file("model", "model/model.safetensors", quantize=FP8)
        nd.convert_file("model", "model/fp8.safetensors", quantize=FP8)

    @pytest.mark.parametrize("options", [{"dequantize": True, "block": (8, 8)}, {"dtype": "f2"}])
    def test_a_quantized_model(self, options):
        tensors = dict(zip(("w", "w_scale_inv"), nd.quantize(W, FP8, (8, 8)), strict=True))
        self.model(tensors, text_config={"quantization_config": self.BLOCK_FP8})
        with pytest.raises(nd.ArgumentError, match="convert-model"):
            nd.convert_file("model", "out", **options)
        nd.convert_file("model", OUT, dequantize=True, block=(8, 8))
        assert_same(nd.load(OUT), nd.dequantize(*tensors.values(), (8, 8)))

    @pytest.mark.parametrize("source", ["model", "model/model.safetensors"])
    @pytest.mark.parametrize(
        ("dtype", "config", "block", "cause"),
        [
            (FP8, BLOCK_FP8, (5, 6), r"blocks of \[8, 8\]"),
            ("int8", BLOCK_FP8, (8, 8), "pairs of 4-bit floats"),
            (FP8, {"quant_method": "other"}, (8, 8), "'other'"),
        ],
    )
    def test_dequantizing_must_agree_with_the_config(self, source, dtype, config, block, cause):
        tensors = dict(zip(("w", "w_scale_inv"), nd.quantize(W, dtype, (8, 8)), strict=True))
        self.model(tensors, quantization_config=config)
        with pytest.raises(nd.ArgumentError, match=cause):
            nd.convert_file(source, OUT, dequantize=True, block=block)

    def test_a_cast_is_told_to_the_config(self):
        self.model({"w": W}, dtype="float32", text_config={"torch_dtype": "float32"})
        nd.convert_file("model", "out", dtype="bfloat16")
        assert json.loads(Path("out/config.json").read_text()) == {
            "model_type": "llama",
            "dtype": "bfloat16",
            "text_config": {"torch_dtype": "bfloat16"},
        }


@pytest.mark.once
def test_a_tiny_tensor_costs_little_memory():
    count = 3000
    nd.save(IN, {f"model.layers.{k}.weight": W[:2, :4] for k in range(count)})
    nd.convert_file(IN, OUT, only="model.layers.1.weight", quantize="int8")  # for the imports
    assert peak_bytes(nd.convert_file, IN, OUT, quantize="int8") < 1500 * count
