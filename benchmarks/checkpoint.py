"""Convert a generated checkpoint beside ``cp``, or check a real one against PyTorch.

python benchmarks/checkpoint.py [--gigabytes 4] [--folder WHERE]
python benchmarks/checkpoint.py --model openai-community/gpt2
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import ndcore as nd

BLOCK = 128
TO_BFLOAT16 = "--dtype bfloat16"
QUANTIZE = f"--quantize float8_e4m3fn --block {BLOCK},{BLOCK}"
DEQUANTIZE = f"--dequantize --block {BLOCK},{BLOCK}"
# The kernel's count for a child starts from its parent's size, so the child reports its own.
CONVERT = """
import sys
from ndcore._cli.main import main
status = main(["convert", *sys.argv[1:]])
print(next(line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line))
sys.exit(status)
"""


def timed(*command: object) -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True)
    return time.perf_counter() - start, done.stdout


def convert(source: Path, target: Path, options: str) -> tuple[float, float]:
    """The seconds, with Python's start, and the largest resident megabytes."""
    seconds, kibibytes = timed(sys.executable, "-c", CONVERT, source, target, *options.split())
    return seconds, int(kibibytes) * 1024 / 1e6


def generate(folder: Path, gigabytes: float) -> None:
    """Four shards of float32. The first is one embedding, and each other has eight matrices."""
    row = np.random.default_rng(0).standard_normal(8192, "float32")
    rows = round(gigabytes * 1e9 / 32 / row.nbytes)
    folder.mkdir()
    places = {}
    for number in range(4):
        shard, count = f"model-{number}.safetensors", 8 if number else 1
        matrix = np.broadcast_to(row, (8 // count * rows, row.size))
        tensors = {f"layers.{number}.{k}.weight": matrix for k in range(count)}
        nd.save(folder / shard, tensors)
        places |= dict.fromkeys(tensors, shard)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))


def beside_cp(work: Path, gigabytes: float) -> None:
    generate(source := work / "source", gigabytes)
    copying, _ = timed("cp", "-r", "--reflink=never", source, work / "copy")
    syncing, _ = timed("sync", *(work / "copy").iterdir())
    shutil.rmtree(work / "copy")
    print(f"| {gigabytes:g} GB of float32 | Seconds | Times `cp` and `sync` | Peak MB |")
    print("|---|--:|--:|--:|")
    print(f"| `cp` | {copying:.1f} | | |\n| `cp` and `sync` | {copying + syncing:.1f} | 1 | |")
    for start, end, options in [
        (source, "same", ""),
        (source, "half", TO_BFLOAT16),
        (source, "fp8", QUANTIZE),
        (work / "fp8", "back", f"{DEQUANTIZE} {TO_BFLOAT16}"),
    ]:
        seconds, megabytes = convert(start, work / end, options)
        cells = f"{seconds:.1f} | {seconds / (copying + syncing):.2f} | {megabytes:.0f}"
        print(f"| `{options or 'convert'}` | {cells} |", flush=True)
        if end != "fp8":
            shutil.rmtree(work / end)


def against_pytorch(work: Path, model: str) -> None:
    import torch
    from huggingface_hub import snapshot_download
    from safetensors.torch import load_file

    def tensors_in(folder: Path) -> dict[str, torch.Tensor]:
        return {k: x for path in folder.glob("*.safetensors") for k, x in load_file(path).items()}

    source = Path(model)
    if not source.is_dir():
        source = Path(snapshot_download(model, allow_patterns=["model*.safetensors*", "config*"]))
    original = tensors_in(source)
    half = {k: x.bfloat16() if x.is_floating_point() else x for k, x in original.items()}
    fp8, back = dict(original), dict(original)
    for name, x in original.items():
        if x.ndim == 2 and x.is_floating_point():
            rows, columns = x.shape
            padded = torch.nn.functional.pad(x.float(), (0, -columns % BLOCK, 0, -rows % BLOCK))
            peaks = padded.unflatten(1, (-1, BLOCK)).unflatten(0, (-1, BLOCK)).abs().amax((1, 3))
            scales = torch.where(peaks > 0, peaks / 448, 1)
            spread = scales.repeat_interleave(BLOCK, 0).repeat_interleave(BLOCK, 1)[:rows, :columns]
            q = (x.float() / spread).clamp(-448, 448).to(torch.float8_e4m3fn)
            fp8[name], fp8[f"{name}_scale_inv"], back[name] = q, scales, q.float() * spread
    print(f"| {model} | Seconds | Peak MB | Tensors equal to PyTorch's |\n|---|--:|--:|--:|")
    for start, end, options, expected in [
        (source, "half", TO_BFLOAT16, half),
        (source, "fp8", QUANTIZE, fp8),
        (work / "fp8", "back", DEQUANTIZE, back),
    ]:
        seconds, megabytes = convert(start, work / end, options)
        found = tensors_in(work / end)
        assert found.keys() == expected.keys()
        for name, x in expected.items():
            assert (found[name].dtype, found[name].shape) == (x.dtype, x.shape), name
            assert torch.equal(*(y.flatten().view(torch.uint8) for y in (x, found[name]))), name
        print(f"| `{options}` | {seconds:.1f} | {megabytes:.0f} | all {len(found)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=4)
    parser.add_argument("--folder", default=os.curdir, help="on a disk with thrice that room")
    parser.add_argument("--model", help="a model's name on Hugging Face, or its folder")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as work:
        if arguments.model:
            against_pytorch(Path(work), arguments.model)
        else:
            beside_cp(Path(work), arguments.gigabytes)


if __name__ == "__main__":
    main()
