"""A language model's perplexity before and after a trip through block FP8.

python benchmarks/perplexity.py EleutherAI/pythia-160m

The model is a folder or a name on Hugging Face. The text is the start of Python's own reference.
"""

import math
import os
import sys
import tempfile
from pydoc_data.topics import topics

import torch
from huggingface_hub import snapshot_download
from transformers import AutoModelForCausalLM, AutoTokenizer

import ndcore as nd

WINDOWS, LENGTH = 4, 512


def perplexity(folder: str, windows: torch.Tensor) -> float:
    model, info = AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, output_loading_info=True
    )
    assert not any(info.values()), info
    with torch.inference_mode():
        losses = [model(window[None], labels=window[None]).loss.item() for window in windows]
    return math.exp(sum(losses) / len(losses))


def main(source: str) -> None:
    if not os.path.isdir(source):
        source = snapshot_download(source, allow_patterns=["*.json", "*.txt", "*.safetensors"])
    text = " ".join(topics["execmodel"].split() + topics["objects"].split())
    tokens = AutoTokenizer.from_pretrained(source)(text, return_tensors="pt").input_ids
    windows = tokens[0, : WINDOWS * LENGTH].reshape(WINDOWS, LENGTH)
    with tempfile.TemporaryDirectory() as scratch:
        small, back = os.path.join(scratch, "small"), os.path.join(scratch, "back")
        report = nd.convert_model(source, small, "fp8-block")
        nd.convert_model(small, back, "float32")
        print(f"{len(report.converted)} tensors were quantised, and {len(report.kept)} kept")
        for words, folder in (("before", source), ("as block FP8", small), ("and back", back)):
            print(f"{words}: {perplexity(folder, windows):.3f}")


if __name__ == "__main__":
    main(sys.argv[1])
