"""What ``convert_model`` writes, keeps and leaves out."""

import errno
import json
import os
import stat
import sys

import numpy as np
import pytest
from child_process import run_python
from exact_casts import BFLOAT16, assert_same
from quantized_models import MODULE, sample, spread, write_model
from safetensors_writer import INDEX, encoded, header_of

import ndcore as nd
from ndcore._cli.main import main

WEIGHT = f"{MODULE}.weight"
LLAMA = {"model_type": "llama", "dtype": "float32"}
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs links and modes")


def matrix(shape=(128, 256), dtype="f4"):
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


def config_of(folder):
    return json.loads((folder / "config.json").read_text())


def files_of(folder):
    paths = (path for path in folder.rglob("*") if not path.is_dir())
    return sorted(path.relative_to(folder).as_posix() for path in paths)


@pytest.fixture
def source(tmp_path):
    return write_model(
        tmp_path / "in", LLAMA, {WEIGHT: matrix(), "model.norm.weight": matrix((9,))}
    )


@pytest.fixture
def target(tmp_path):
    return tmp_path / "out"


def test_a_plain_model_is_cast_but_for_its_integers_and_what_is_excluded(tmp_path, target):
    tensors = {"a.weight": matrix(), "b.weight": matrix(), "ids": np.arange(50_000, 50_003)}
    source = write_model(tmp_path / "in", {"model_type": "x", "torch_dtype": "float32"}, tensors)
    report = nd.convert_model(source, target, "bfloat16", exclude="b.*")
    assert report == (["a.weight"], ["b.weight", "ids"], [], [])
    for name, array in nd.load_all(target).items():
        assert_same(array, tensors[name].astype(BFLOAT16) if name == "a.weight" else tensors[name])
    assert config_of(target) == {"model_type": "x", "torch_dtype": "bfloat16"}
    assert header_of(target / "model.safetensors")["__metadata__"] == {"format": "pt"}


def test_the_description_goes_and_every_dtype_is_true(tmp_path, target):
    config, tensors, weights = sample("gptq")
    inner = {"dtype": "float16", "quantization_config": config["quantization_config"]}
    config = {"model_type": "llava", "text_config": inner, "vision_config": {"name": "é"}}
    report = nd.convert_model(
        write_model(tmp_path / "in", config, tensors), target, "bfloat16", exclude=[WEIGHT]
    )
    assert report == ([WEIGHT], [], list(tensors), [])
    assert config_of(target) == config | {"dtype": "bfloat16", "text_config": {"dtype": "bfloat16"}}
    assert_same(nd.load_all(target)[WEIGHT], weights[WEIGHT].astype(BFLOAT16))


@pytest.mark.parametrize(("shards", "size", "count"), [(3, None, 2), (1, "0.3MB", 2), (3, 1, 3)])
def test_shards_and_their_index(shards, size, count, tmp_path, target):
    tensors = {f"{name}.weight": matrix((256, 256)) for name in "abc"}
    source = write_model(tmp_path / "in", LLAMA, tensors, shards)
    nd.convert_model(source, target, "float16", max_shard_size=size)
    names = [f"model-{k + 1:05}-of-{count:05}.safetensors" for k in range(count)]
    assert files_of(target) == ["config.json", *names, INDEX]
    index = json.loads((target / INDEX).read_text())
    assert index["metadata"]["total_size"] == 3 * 2 * 256 * 256
    assert all(name in header_of(target / file) for name, file in index["weight_map"].items())
    assert sorted(index["weight_map"]) == sorted(tensors)


def test_block_fp8_has_a_scale_for_each_block(source, target):
    nd.convert_model(source, target, "fp8-block")
    tensors, x = nd.load_all(target), matrix()
    scales = np.abs(x).reshape(1, 128, 2, 128).max((1, 3)) / np.float32(448)
    assert_same(tensors.pop(f"{WEIGHT}_scale_inv"), scales)
    codes = (x / spread(scales, x.shape, (128, 128))).astype("float8_e4m3fn")
    assert_same(tensors.pop(WEIGHT), codes)
    assert_same(tensors.pop("model.norm.weight"), matrix((9,)))
    assert not tensors
    description = {
        "quant_method": "fp8",
        "activation_scheme": "dynamic",
        "weight_block_size": [128, 128],
        "modules_to_not_convert": ["lm_head"],
        "ignored_layers": ["lm_head"],
    }
    assert config_of(target) == LLAMA | {"quantization_config": description}


@pytest.mark.parametrize("variant", ["awq", "ct-nvfp4", "fp8"])
def test_a_quantised_source_becomes_block_fp8_by_way_of_the_models_dtype(variant, tmp_path):
    source = write_model(tmp_path / "in", *sample(variant, (256, 128))[:2])
    nd.convert_model(source, tmp_path / "direct", "fp8-block")
    nd.convert_model(source, tmp_path / "plain", "bfloat16")
    nd.convert_model(tmp_path / "plain", tmp_path / "stepwise", "fp8-block")
    for name in ("config.json", "model.safetensors"):
        assert (tmp_path / "direct" / name).read_bytes() == (
            tmp_path / "stepwise" / name
        ).read_bytes()


@pytest.mark.once
def test_only_what_a_loader_treats_as_quantised_is_quantised(tmp_path, target):
    chosen = ["a.q_proj", "a.gate_proj", "a.output.dense", "a.c_fc", "a.experts.0.w1", "b.o_proj"]
    spared = [
        *("model.embed_tokens", "wpe", "lm_head.dense", "score", "a.gate", "a.router.layer"),
        *("model.vision_tower.fc1", "visual.merger.mlp.0", "multi_modal_projector.linear_1"),
        *("b.q_proj", "b.v_proj", "b.experts.0.w1", "c.up_proj", "c.gate_proj", "a.my_wpe"),
    ]
    odd = ["b.k_proj", "b.experts.1.w2"]
    tensors = {f"{module}.weight": matrix((128, 128)) for module in chosen + spared}
    tensors |= {f"{module}.weight": matrix((128, 160)) for module in odd}
    tensors |= {"c.experts.down_proj": matrix((2, 128, 128)), "a.table": matrix()}
    tensors["d.input_linear.weight"] = matrix((2, 128, 128))
    nd.convert_model(
        write_model(tmp_path / "in", LLAMA, tensors), target, "fp8-block", exclude=["c.up_*"]
    )
    written = nd.load_all(target)
    assert written.keys() - tensors.keys() == {f"{each}.weight_scale_inv" for each in chosen}
    for name in tensors.keys() - {f"{module}.weight" for module in chosen}:
        assert_same(written[name], tensors[name])
    listed = config_of(target)["quantization_config"]["modules_to_not_convert"]
    assert listed == sorted([*spared, *odd, "lm_head", "b.experts", "c.experts", "d.experts"])


@pytest.mark.parametrize(("kind", "layer"), [("gpt2", "c_fc"), ("falcon", "dense")])
def test_a_model_with_nothing_to_quantise(kind, layer, tmp_path, target):
    source = write_model(tmp_path / "in", {"model_type": kind}, {f"h.0.{layer}.weight": matrix()})
    with pytest.raises(nd.ArgumentError, match="nothing in this model can become fp8-block"):
        nd.convert_model(source, target, "fp8-block")
    assert not target.exists()


@pytest.mark.once
def test_other_weights_are_left_out_and_other_files_are_copied(source, target):
    left_out = [
        *("consolidated.safetensors", "flax_model.msgpack", INDEX, "onnx/model.onnx"),
        *("original/consolidated.00.pth", "original/model.safetensors", "pytorch_model.bin"),
        *("pytorch_model.bin.index.json", "q4.gguf", "tf_model.h5"),
    ]
    copied = ["README.md", "modeling.py", "onnx/config.json", "original/config.json"]
    for name in left_out + copied:
        (source / name).parent.mkdir(exist_ok=True)
        (source / name).write_text(f"raise SystemExit('{name}')")
    assert sorted(nd.convert_model(source, target, "float16").left_out) == left_out
    assert files_of(target) == sorted([*copied, "config.json", "model.safetensors"])
    assert all((target / name).read_bytes() == (source / name).read_bytes() for name in copied)


@pytest.mark.parametrize("to", ["float16", "fp8-block"])
def test_the_parts_of_a_pipeline(to, tmp_path, target):
    source, stem = tmp_path / "in", "diffusion_pytorch_model"
    write_model(source / "text_encoder", LLAMA, {WEIGHT: matrix()})
    write_model(source / "unet", {"_class_name": "UNet"}, {WEIGHT: matrix()}, stem=stem)
    (source / "model_index.json").write_text("{}")
    second_copies = ["all.safetensors", f"unet/{stem}.fp16.safetensors"]
    for name in second_copies:
        (source / name).write_bytes(encoded({WEIGHT: matrix()}))
    assert nd.convert_model(source, target, to).left_out == second_copies
    assert config_of(target / "unet") == {"_class_name": "UNet"}
    dtypes = [
        nd.load_all(target / name)[WEIGHT].dtype.name
        for name in ("text_encoder/model.safetensors", f"unet/{stem}.safetensors")
    ]
    assert dtypes == (["float16"] * 2 if to == "float16" else ["float8_e4m3fn", "float32"])


@pytest.mark.once
def test_a_config_that_names_its_file_of_weights(source, target):
    (source / "config.json").write_text(
        json.dumps(LLAMA | {"transformers_weights": "a.safetensors"})
    )
    with pytest.raises(nd.FileFormatError, match="transformers_weights names other weights"):
        nd.convert_model(source, target, "float32")
    (source / "model.safetensors").rename(source / "a.safetensors")
    nd.convert_model(source, target, "float32")
    assert (files_of(target), config_of(target)) == (["config.json", "model.safetensors"], LLAMA)


def test_the_parts_of_a_sentence_transformer(source, target):
    (source / "modules.json").write_text("[]")
    dense = write_model(source / "2_Dense", {"in_features": 256}, {"linear.weight": matrix()})
    (write_model(source / "3_Static", {}, {"table": matrix()}) / "config.json").unlink()
    converted = nd.convert_model(source, target, "float16").converted
    assert {"2_Dense/linear.weight", "3_Static/table"} < set(converted)
    assert config_of(target / "2_Dense") == {"in_features": 256}
    assert_same(nd.load(target / "2_Dense" / "model.safetensors"), matrix().astype("f2"))

    (dense / "model.safetensors").rename(dense / "pytorch_model.bin")
    with pytest.raises(nd.FileFormatError, match=r"2_Dense.pytorch_model\.bin: is not read"):
        nd.convert_model(source, target / "again", "float16")


@pytest.mark.once
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("config.json", "params.json", "needs config.json"),
        ("model.safetensors", "pytorch_model.bin", "pytorch_model.bin: is not read"),
        ("model.safetensors", "adapter_model.safetensors", "adapter_model.safetensors: is not"),
        ("model.safetensors", "model-00001-of-00002.safetensors", "no index"),
    ],
)
def test_a_folder_that_is_no_whole_model(old, new, message, source, target):
    (source / old).rename(source / new)
    with pytest.raises(nd.FileFormatError, match=message):
        nd.convert_model(source, target, "float16")
    assert not target.exists()


@pytest.mark.once
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"to": "int8"}, "to must be one of float32, bfloat16, float16, fp8-block"),
        ({"to": "fp8"}, "got 'fp8'"),
        ({"exclude": ["lm_haed.*"]}, "'lm_haed.*' matches the name of no tensor"),
        ({"exclude": [3]}, "exclude must be"),
        ({"max_shard_size": "big"}, "max_shard_size must be"),
        ({"progress": True}, "progress must be"),
    ],
)
def test_bad_arguments(options, message, source, target):
    with pytest.raises(nd.NdcoreError, match=message):
        nd.convert_model(source, target, **{"to": "float16"} | options)
    assert not target.exists()


@pytest.mark.parametrize("is_quantized", [False, True])
def test_a_finite_value_may_not_become_infinite(is_quantized, tmp_path, target):
    config, tensors, _ = sample("fp8")
    tensors[f"{WEIGHT}_scale_inv"][-1, -1] = 1e4
    if not is_quantized:
        config, tensors = LLAMA, {WEIGHT: np.float32([1, 1e5])}
    with pytest.raises(nd.ArgumentError, match=rf"{WEIGHT}: .* become infinite in float16"):
        nd.convert_model(write_model(tmp_path / "in", config, tensors), target, "float16")
    assert os.listdir(tmp_path) == ["in"]


@pytest.mark.once
def test_a_failure_midway_leaves_no_folder(source, target):
    def progress(done, total):
        if done:
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match="No space"):
        nd.convert_model(source, target, "float16", progress=progress)
    assert os.listdir(source.parent) == ["in"]


@pytest.mark.once
def test_a_kill_leaves_no_model_and_does_not_block_the_next_try(source, target):
    target.mkdir()
    program = (
        "import os, sys, ndcore as nd\n"
        "nd.convert_model(*sys.argv[1:], progress=lambda done, total: done and os._exit(9))"
    )
    assert run_python("-c", program, str(source), str(target), "float16").returncode == 9
    assert all(name.startswith(".") for name in os.listdir(target))
    calls = []
    nd.convert_model(source, target, "float16", progress=lambda *counts: calls.append(counts))
    assert_same(nd.load_all(target)[WEIGHT], matrix().astype("f2"))
    assert calls == sorted(calls)
    assert calls[-1][0] == calls[-1][1] > 0


@pytest.mark.once
def test_the_source_is_no_target(source):
    before = (source / "model.safetensors").read_bytes()
    with pytest.raises(OSError, match="new or empty"):
        nd.convert_model(source, source, "float16")
    assert (source / "model.safetensors").read_bytes() == before


@posix_only
@pytest.mark.once
def test_nothing_private_becomes_readable(source, target, tmp_path):
    secret = tmp_path / "secret.json"
    secret.write_text('{"key": 1}')
    (source / "README.md").symlink_to(secret)
    for name in ("config.json", "model.safetensors"):
        (source / name).chmod(0o600)
    nd.convert_model(source, target, "float16")
    assert (target / "README.md").is_symlink()
    for name in ("config.json", "model.safetensors"):
        assert stat.S_IMODE((target / name).stat().st_mode) == 0o600

    (source / "config.json").unlink()
    (source / "config.json").symlink_to(secret)
    with pytest.raises(nd.FileFormatError, match="links to a file outside"):
        nd.convert_model(source, tmp_path / "again", "float16")


@posix_only
@pytest.mark.once
def test_a_snapshot_of_the_hubs_cache(source, target, tmp_path):
    (source / "tokenizer.json").write_text("{}")
    blobs, snapshot = tmp_path / "repo" / "blobs", tmp_path / "repo" / "snapshots" / "abc"
    snapshot.mkdir(parents=True)
    source.rename(blobs)
    for name in os.listdir(blobs):
        (snapshot / name).symlink_to(f"../../blobs/{name}")
    nd.convert_model(snapshot, target, "float16")
    assert files_of(target) == files_of(blobs)
    assert not any(path.is_symlink() for path in target.iterdir())


@posix_only
@pytest.mark.once
def test_a_part_that_is_linked_from_elsewhere_is_not_left_unconverted(source, target, tmp_path):
    (source / "vae").symlink_to(write_model(tmp_path / "vae", {}, {WEIGHT: matrix()}))
    with pytest.raises(nd.FileFormatError, match="vae: links to weights outside"):
        nd.convert_model(source, target, "float16")


@pytest.mark.once
def test_the_command_prints_a_report_or_one_line_of_error(source, target, capsys):
    (source / "old\x1b.bin" if sys.platform != "win32" else source / "old.bin").touch()
    words = ["convert-model", str(source), str(target), "--to", "fp8-block"]
    assert main([*words, "--exclude", "*.norm.*", "--max-shard-size", "1GB"]) == 0
    *lines, files = capsys.readouterr().out.splitlines()
    assert lines == [
        f"converted 1 tensor: {WEIGHT}",
        "kept 1 tensor: model.norm.weight",
        "dropped 0 tensors",
    ]
    assert files.startswith("left out 1 file: old")
    assert files.isprintable()
    assert main(words) == 1
    assert capsys.readouterr().err.count("\n") == 1
