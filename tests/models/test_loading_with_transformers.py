"""transformers loads what ``convert_model`` writes, with no missing or unexpected key."""

import numpy as np
import pytest
from quantized_models import sample, write_model

import ndcore as nd

pytestmark = pytest.mark.once

TEXT = {
    "hidden_size": 128,
    "intermediate_size": 256,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "head_dim": 64,
    "vocab_size": 128,
}
EXPERTS = {"num_experts": 2, "num_experts_per_tok": 1, "moe_intermediate_size": 128}
VISION = {
    "model_type": "clip_vision_model",
    "hidden_size": 128,
    "intermediate_size": 128,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "image_size": 8,
    "patch_size": 4,
}
MODELS = {
    "dense": ("LlamaForCausalLM", TEXT),
    "tied": ("Qwen2ForCausalLM", TEXT | {"tie_word_embeddings": True}),
    "experts": ("Qwen3MoeForCausalLM", TEXT | EXPERTS),
    "multimodal": (
        "LlavaForConditionalGeneration",
        {"text_config": TEXT | {"model_type": "llama"}, "vision_config": VISION},
    ),
}


@pytest.fixture(scope="module")
def transformers():
    pytest.importorskip("torch")
    pytest.importorskip("accelerate")
    return pytest.importorskip("transformers", minversion="5")


def saved_model(transformers, kind, folder):
    class_name, settings = MODELS[kind]
    model_class = getattr(transformers, class_name)
    transformers.set_seed(0)
    model = model_class(model_class.config_class(**settings))
    model.save_pretrained(folder, max_shard_size="300KB")
    return model


def loaded_weights(model_class, folder):
    model, info = model_class.from_pretrained(folder, output_loading_info=True)
    assert not any(info.values()), info
    return model.state_dict()


@pytest.mark.parametrize("kind", MODELS)
def test_to_a_dtype_and_to_block_fp8_and_back(kind, transformers, tmp_path):
    model = saved_model(transformers, kind, tmp_path / "in")
    nd.convert_model(tmp_path / "in", tmp_path / "half", "bfloat16")
    report = nd.convert_model(tmp_path / "half", tmp_path / "fp8", "fp8-block")
    nd.convert_model(tmp_path / "fp8", tmp_path / "back", "bfloat16")
    half, fp8, back = (loaded_weights(type(model), tmp_path / k) for k in ("half", "fp8", "back"))
    assert len(report.converted) == (10 if kind == "experts" else 7)
    for name, weight in model.state_dict().items():
        assert half[name].dtype == back[name].dtype == weight.bfloat16().dtype
        assert half[name].equal(weight.bfloat16())
        assert back[name].equal(fp8[name])
        assert (back[name] - weight).abs().max() <= weight.abs().max() / 16


@pytest.mark.parametrize("kind", MODELS)
def test_a_gpu_would_replace_exactly_the_layers_that_have_scales(kind, transformers, tmp_path):
    """On a CPU the list of ignored modules is not used, so the replacement is run by itself."""
    fp8 = pytest.importorskip("transformers.quantizers.quantizer_finegrained_fp8")
    model = saved_model(transformers, kind, tmp_path / "in")
    nd.convert_model(tmp_path / "in", tmp_path / "fp8", "fp8-block")
    description = transformers.AutoConfig.from_pretrained(tmp_path / "fp8").quantization_config
    settings = transformers.FineGrainedFP8Config.from_dict(description)
    before, after = model.state_dict(), loaded_weights(type(model), tmp_path / "fp8")
    changed = {name for name in before if not before[name].equal(after[name].float())}
    fp8.FineGrainedFP8HfQuantizer(settings, pre_quantized=True).preprocess_model(model)
    assert {name for name in before if f"{name}_scale_inv" in model.state_dict()} == changed


def test_a_quantised_source(transformers, tmp_path):
    model = saved_model(transformers, "dense", tmp_path / "plain")
    config, tensors, weights = sample("gptq-reordered", (128, 256))
    others = {name: x for name, x in nd.load_all(tmp_path / "plain").items() if name not in weights}
    config = model.config.to_dict() | {"quantization_config": config["quantization_config"]}
    write_model(tmp_path / "in", config, others | tensors)
    nd.convert_model(tmp_path / "in", tmp_path / "out", "float32")
    for name, weight in loaded_weights(type(model), tmp_path / "out").items():
        assert np.array_equal(weight, (others | weights)[name])
