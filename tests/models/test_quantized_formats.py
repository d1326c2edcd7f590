"""Reading each quantised format, against a plain statement of its layout."""

import hashlib
import json
import pickle

import numpy as np
import pytest
from exact_casts import BFLOAT16, assert_same
from quantized_models import MODULE, VARIANTS, as_text, sample, write_model

import ndcore as nd
from ndcore._files import writing
from ndcore._files.shared_file import SharedFile
from ndcore._models.weights import views

WEIGHT = f"{MODULE}.weight"


def read_plain(folder, to="float32"):
    with nd.open_checkpoint(folder, to=to) as model:
        return {name: np.asarray(tensor) for name, tensor in model.items()}


def assert_same_tensors(got, expected):
    assert sorted(got) == sorted(expected)
    for name, array in expected.items():
        assert_same(got[name], np.asarray(array))


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_weight_is_computed_in_float32_and_rounded_once(variant, tmp_path):
    config, tensors, weights = sample(variant)
    write_model(tmp_path, config, tensors, shards=2)
    for dtype in ("float32", "float16", BFLOAT16):
        expected = {name: weight.astype(dtype) for name, weight in weights.items()}
        assert_same_tensors(read_plain(tmp_path, dtype), expected)


@pytest.mark.parametrize("variant", VARIANTS)
def test_any_slice_of_a_weight(variant, tmp_path):
    config, tensors, weights = sample(variant)
    ((name, weight),) = weights.items()
    with nd.open_checkpoint(write_model(tmp_path, config, tensors), to="float32") as model:
        tensor = model[name]
        assert (tensor.shape, tensor.dtype) == (weight.shape, weight.dtype)
        for key in np.s_[1, ..., 3:], np.s_[..., 17:35, 5:38], np.s_[..., -1], np.s_[::2, 1::7]:
            assert_same(tensor[key], weight[key])
        assert tensor[:0].shape == weight[:0].shape
        assert_same(pickle.loads(pickle.dumps(tensor))[2:], weight[2:])


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_weight_that_is_written_in_many_pieces(variant, tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "_IN_ORDER_BYTES", 3000)
    monkeypatch.setattr(views, "_BAND_BYTES", 1000)
    config, tensors, weights = sample(variant)
    nd.convert_model(write_model(tmp_path / "in", config, tensors), tmp_path / "out", "float32")
    assert_same_tensors(nd.load_all(tmp_path / "out"), weights)


@pytest.mark.once
@pytest.mark.parametrize("variant", ["fp8", "ct-int4", "gptq", "awq", "gpt-oss", "bnb-nf4"])
def test_a_few_rows_read_a_small_part_of_the_file(variant, tmp_path, monkeypatch):
    config, tensors, weights = sample(variant, (512, 512))
    counts, read_runs = [], SharedFile.read_runs

    def counted(file, starts, values):
        counts.append(values.nbytes)
        read_runs(file, starts, values)

    with nd.open_checkpoint(write_model(tmp_path, config, tensors), to="float32") as model:
        monkeypatch.setattr(SharedFile, "read_runs", counted)
        ((name, weight),) = weights.items()
        assert_same(model[name][..., 40:44, :], weight[..., 40:44, :])
    assert 0 < sum(counts) < sum(array.nbytes for array in tensors.values()) / 5


def test_what_was_never_quantised(tmp_path):
    config, tensors, weights = sample("ct-int8")
    values = np.float32([1 + 2**-20, 3])
    kept = {
        "model.layers.0.mlp.gate.e_score_correction_bias": values,
        "model.layers.0.layer_scale": values,
        "model.q_scale": values,
        "model.position_ids": np.arange(3),
    }
    cast = {"model.norm.weight": values.astype(BFLOAT16), f"{MODULE}.bias": values.astype(BFLOAT16)}
    attention = "model.layers.0.self_attn"
    dropped = dict.fromkeys([f"{attention}.k_scale", f"{attention}.v_proj.v_scale"], values[:1])
    write_model(tmp_path, config, tensors | kept | cast | dropped)
    expected = {name: array.astype("f2") for name, array in (weights | cast).items()}
    assert_same_tensors(read_plain(tmp_path, "float16"), expected | kept)


def test_groups_of_compressed_tensors_that_differ(tmp_path):
    targets = {
        "ct-int8": ("a.up_proj", "Linear"),
        "ct-nvfp4": ("b.up_proj", r"re:b\..*_proj$"),
        "ct-int4": ("b.down_proj", "b.down_proj"),
    }
    groups, tensors, weights = {}, {}, {}
    for variant, (module, target) in targets.items():
        config, more_tensors, more_weights = sample(variant, module=module)
        settings = config["quantization_config"]
        changes = {"targets": [target], "format": settings["format"]}
        groups[variant] = settings["config_groups"]["group_0"] | changes
        tensors, weights = tensors | more_tensors, weights | more_weights
    settings |= {"format": "mixed-precision", "config_groups": groups}
    assert_same_tensors(read_plain(write_model(tmp_path, config, tensors)), weights)

    groups["ct-nvfp4"]["targets"] = ["re:(.*)*x"]
    with pytest.raises(nd.FileFormatError, match="nests one repeat in another"):
        read_plain(write_model(tmp_path, config, tensors))


OLD_CONFIGS = {
    "gptq": ("quantize_config.json", {"bits": 4, "group_size": 32}),
    "awq": ("quant_config.json", {"w_bit": 4, "q_group_size": 16, "version": "GEMM"}),
    "modelopt-nvfp4": ("hf_quant_config.json", {"quantization": {"quant_algo": "NVFP4"}}),
}


@pytest.mark.parametrize("variant", OLD_CONFIGS)
def test_a_side_config_may_be_the_only_description(variant, tmp_path):
    _, tensors, weights = sample(variant)
    name, settings = OLD_CONFIGS[variant]
    (write_model(tmp_path / "in", {}, tensors) / name).write_text(json.dumps(settings))
    assert nd.convert_model(tmp_path / "in", tmp_path / "out", "float32").left_out == [name]
    assert_same_tensors(nd.load_all(tmp_path / "out"), weights)


def test_a_side_config_that_disagrees(tmp_path):
    write_model(tmp_path, *sample("gptq")[:2])
    (tmp_path / "quantize_config.json").write_text('{"checkpoint_format": "gptq_v2"}')
    with pytest.raises(nd.FileFormatError, match="checkpoint_format is both 'gptq' and 'gptq_v2'"):
        read_plain(tmp_path)


def assert_refused(tmp_path, config, tensors, message):
    source = write_model(tmp_path / "in", config, tensors)
    with pytest.raises(nd.FileFormatError, match=message):
        nd.open_checkpoint(source, to="float32")
    with pytest.raises(nd.FileFormatError, match=message):
        nd.convert_model(source, tmp_path / "out", "float32")
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


BAD_SETTINGS = [
    ("fp8", {"quant_method": "hqq"}, "quant_method 'hqq' is not supported"),
    ("fp8", {"quant_method": None}, "quant_method is missing"),
    ("fp8", {"fmt": "e5m2"}, "fmt 'e5m2'"),
    ("fp8", {"weight_block_size": [32, 32]}, r"weight_scale_inv' has shape \(3, 3\)"),
    ("fp8", {"weight_block_size": [16, 0]}, "weight_block_size must be"),
    ("fp8", {"weight_block_size": None}, r"need \(1, 1\)"),
    ("ct-int4", {"format": "marlin-24"}, "format 'marlin-24'"),
    ("ct-int4", {"transform_config": {"config_groups": {"R1": {}}}}, "transform_config"),
    ("ct-int4", {"sparsity_config": {"format": "sparse-24-bitmask"}}, "sparse-24-bitmask"),
    ("ct-int4", {"quantization_status": "frozen"}, "quantization_status 'frozen'"),
    ("ct-int4", {"config_groups": {}}, "no entry of config_groups targets"),
    ("modelopt-fp8", {"quant_algo": "W4A8_AWQ"}, "W4A8_AWQ"),
    ("gptq", {"bits": 3}, "bits 3 is not supported"),
    ("gptq", {"bits": 8}, "scales' has shape"),
    ("gptq", {"checkpoint_format": "marlin"}, "'marlin'"),
    ("gptq", {"dynamic": {"+:.*down.*": {"bits": 8}}}, "dynamic is not supported"),
    ("gptq", {"group_size": True}, "group_size must be"),
    ("awq", {"version": "gemv"}, "'gemv'"),
    ("awq", {"zero_point": False}, "zero_point False"),
    ("gptq", {"quant_method": "awq", "checkpoint_format": None}, "scales' has shape"),
    ("bnb-nf4", {"load_in_4bit": False, "load_in_8bit": True}, "load_in_8bit"),
]


@pytest.mark.once
@pytest.mark.parametrize(("variant", "changes", "message"), BAD_SETTINGS)
def test_a_setting_is_refused_by_name(variant, changes, message, tmp_path):
    config, tensors, _ = sample(variant)
    config["quantization_config"] |= changes
    assert_refused(tmp_path, config, tensors, message)


STATE = ".weight.quant_state.bitsandbytes__nf4"
BAD_TENSORS = [
    ("fp8", ".weight", np.zeros((37, 75), BFLOAT16), "weight_scale_inv' has no place"),
    ("fp8-float4", ".scale", np.ones((40, 4), "f4"), "must be float8_e8m0fnu or uint8"),
    ("modelopt-nvfp4", ".pre_quant_scale", np.ones(112, "f4"), "pre_quant_scale' has no place"),
    ("ct-nvfp4", ".weight_global_scale", np.float32([0]), "weight_global_scale' is 0"),
    ("ct-int8", ".weight_zero_point", np.ones((37, 1), "i1"), "config says symmetric"),
    ("ct-int4", ".weight_shape", np.int64([40, 2**40]), "weight_packed' has shape"),
    ("ct-int4", ".weight", np.zeros((40, 112), "f2"), "down_proj.weight' has no place"),
    ("gptq", ".g_idx", np.arange(112, dtype="i4"), "from 0 to 3"),
    ("gptq", ".g_idx", np.full(112, -1, "i4"), "from 0 to 3"),
    ("awq", ".rotation", np.ones(3, "f2"), "rotation' has no place"),
    ("bnb-nf4", STATE, np.uint8([255, 1]), "must hold a JSON object"),
    ("bnb-nf4", STATE, as_text({"quant_type": "nf4", "shape": [9], "blocksize": 64}), "5 bytes"),
]


@pytest.mark.once
@pytest.mark.parametrize(("variant", "suffix", "array", "message"), BAD_TENSORS)
def test_a_tensor_is_refused_by_name(variant, suffix, array, message, tmp_path):
    config, tensors, _ = sample(variant)
    assert_refused(tmp_path, config, tensors | {MODULE + suffix: array}, message)


@pytest.mark.once
@pytest.mark.parametrize("variant", VARIANTS)
def test_no_part_of_a_weight_may_be_missing(variant, tmp_path):
    config, tensors, _ = sample(variant)
    optional = ["input_scale", "activation_scale"]
    if variant in ("gptq", "gptq-padded", "gptq-2-bits"):
        optional.append("g_idx")
    for missing in tensors.keys() - {f"{MODULE}.{last}" for last in optional}:
        rest = {name: array for name, array in tensors.items() if name != missing}
        assert_refused(tmp_path, config, rest, "down_proj")


@pytest.mark.once
@pytest.mark.parametrize("variant", VARIANTS)
def test_codes_are_not_taken_for_weights_when_the_config_says_nothing(variant, tmp_path):
    assert_refused(tmp_path, {}, sample(variant)[1], "no config describes its format")


@pytest.mark.once
def test_awqs_scaled_activations_are_refused(tmp_path):
    config, tensors, _ = sample("awq")
    tensors["model.layers.0.mlp.act.scales"] = np.ones(112, "f2")
    assert_refused(tmp_path, config, tensors, "act.scales' scales an activation")


@pytest.mark.once
def test_mlx_is_refused(tmp_path):
    config = {"quantization": {"group_size": 64, "bits": 4}}
    assert_refused(tmp_path, config, {WEIGHT: np.zeros((2, 8), "u4")}, "MLX")


def test_the_shared_folders_give_their_libraries_results(reference_data, tmp_path):
    folder = reference_data.parent / "checkpoints" / "models"
    manifest = json.loads((folder / "manifest.json").read_text("utf-8"))
    assert len(manifest) >= 18
    for name, entry in manifest.items():
        if entry.get("refused"):
            with pytest.raises(nd.FileFormatError, match="MLX"):
                nd.convert_model(folder / name, tmp_path / name, "bfloat16")
            continue
        nd.convert_model(folder / name, tmp_path / name, entry["to"])
        tensors = nd.load_all(tmp_path / name)
        assert_same_tensors(read_plain(folder / name, entry["to"]), tensors)
        assert sorted(tensors) == sorted(entry["tensors"]), name
        inexact = {} if entry["exact"] else nd.load_all(folder / name / "expected.safetensors")
        for key, expected in entry["tensors"].items():
            array = tensors[key]
            assert (array.dtype.name, list(array.shape)) == (expected["dtype"], expected["shape"])
            if key in inexact:
                steps = ordinals(array) - ordinals(inexact[key])
                assert np.abs(steps).max() <= entry["max_ulp"], (name, key)
            else:
                assert hashlib.sha256(array.tobytes()).hexdigest() == expected["sha256"], key


def ordinals(halves):
    """Neighbouring 16-bit floats differ by one, and the two zeros are equal."""
    bits = halves.view("u2").astype(int)
    return np.where(bits >> 15, -(bits & 0x7FFF), bits)
