"""``convert_model`` of a model whose layers repeat one quantised weight from the tests."""

import json
import shutil
import sys
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from harness import Case, Library, scratch_folder, settings, table

import ndcore as nd
from cases.checkpoints import copy_and_sync  # noqa: F401 (the yardstick calls it)

sys.path.append(str(Path(__file__).parents[2] / "tests" / "helpers"))
samples = Library("quantized_models")
# These are the function that makes each format, and its options.
FORMATS: dict[str, tuple[str, dict[str, Any]]] = {
    "block FP8": ("fp8", {"block": (128, 128)}),
    "compressed-tensors int4": ("compressed_packed", {"group": 128}),
    "compressed-tensors NVFP4": ("compressed_nvfp4", {}),
    "gpt-oss": ("gpt_oss", {}),
    "GPTQ": ("gptq", {"group": 128}),
    "GPTQ with desc_act": ("gptq", {"group": 128, "reorders": True}),
    "AWQ": ("awq", {"group": 128}),
    "bitsandbytes NF4": ("bitsandbytes", {}),
}


@lru_cache(maxsize=1)
def generated(name: str, gigabytes: float, side: int) -> tuple[Path, Path, np.ndarray]:
    """The model, a file of the result's size, and the weight in bfloat16."""
    function, options = FORMATS[name]
    make = getattr(samples, function)
    description, parts, weight = make(np.random.default_rng(0), (side, side), **options)
    weight = nd.convert(weight, dtype="bfloat16")
    modules = [f"layers.{k}.fc" for k in range(max(int(gigabytes * 1e9 / weight.nbytes), 1))]
    folder, plain = scratch_folder() / "quantized", scratch_folder() / "plain.safetensors"
    shutil.rmtree(folder, ignore_errors=True)
    tensors = {module + end: np.asarray(x) for module in modules for end, x in parts.items()}
    nd.save(folder, tensors, max_shard_size="1TB")
    (folder / "config.json").write_text(json.dumps({"quantization_config": description}))
    nd.save(plain, dict.fromkeys(modules, weight))
    return folder, plain, weight


def converted(build: Any, source: Path) -> Any:
    """The last weight, unread."""
    shutil.rmtree(target := scratch_folder() / "converted", ignore_errors=True)
    build.convert_model(source, target, "bfloat16")
    return list(build.open_checkpoint(target).values())[-1]


@table("cp and sync")
def model_folders() -> Iterator[Case]:
    """convert_model to bfloat16, beside a copy of its result."""
    gigabytes, side = (0.02, 1024) if settings.quick else (2, 4096)
    for name in FORMATS if sys.platform == "linux" else ():
        yield Case(
            f"{name}, to {gigabytes} GB",
            f"source, plain, weight = generated('{name}', {gigabytes}, {side})",
            "converted(nd, source)",
            yardsticks={"cp and sync": "copy_and_sync(plain)"},
            expected="weight",
            read=np.asarray,
        )
