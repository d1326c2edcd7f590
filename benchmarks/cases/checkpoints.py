"""``ndcore convert`` of a checkpoint, in a process of its own, checked against PyTorch."""

import os
import subprocess
import sys
import zlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from harness import Case, Library, scratch_folder, settings, table, torch

import ndcore as nd

hub, safetensors = Library("huggingface_hub"), Library("safetensors")
BLOCK = 128
QUANTIZE = f"--quantize float8_e4m3fn --block {BLOCK},{BLOCK}"
DEQUANTIZE = f"--dequantize --block {BLOCK},{BLOCK} --dtype bfloat16"
# The kernel's count for a child starts from its parent's size, so the child reports its own.
CONVERT = """
import sys
from ndcore._cli.main import main
status = main(["convert", *sys.argv[1:]])
print(next(line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line))
sys.exit(status)
"""


def convert(build: Any, source: Path, options: str) -> tuple[Path, float]:
    """The new file, and the peak in MB. The child finds the build in its working directory."""
    target = scratch_folder() / f"{id(build)}-{source.stem}.safetensors"
    command = [sys.executable, "-c", CONVERT, source, target, *options.split()]
    folder, variables = Path(build.__file__).parents[1], {"NDCORE_BACKEND": build.get_backend()}
    return target, int(
        subprocess.check_output(command, cwd=folder, env=os.environ | variables)
    ) / 976.6


def copy_and_sync(source: Path) -> None:
    """The fair peer, since ndcore syncs what it writes."""
    subprocess.check_call(["cp", "--reflink=never", source, copy := scratch_folder() / "copy"])
    subprocess.check_call(["sync", copy])


@cache
def generated(gigabytes: float) -> Path:
    """One embedding, and 24 matrices of an eighth of its size."""
    row = np.random.default_rng(0).standard_normal(8192, "float32")
    rows = round(gigabytes * 1e9 / 32 / row.nbytes)
    shapes = {f"{k}.weight": ((1 if k else 8) * rows, row.size) for k in range(25)}
    path = scratch_folder() / "generated.safetensors"
    nd.save(path, {name: np.broadcast_to(row, shape) for name, shape in shapes.items()})
    return path


def downloaded(model: str) -> Path:
    path = Path(model).absolute() / "model.safetensors"
    return path if path.exists() else Path(hub.hf_hub_download(model, path.name))


def _tensors_in(path: Path) -> Iterator[tuple[str, Any]]:
    with safetensors.safe_open(path, "pt") as file:
        yield from ((name, file.get_tensor(name)) for name in file.keys())  # noqa: SIM118


def _fingerprints(result: Any) -> list[str]:
    """Checksums, because a checkpoint need not fit in memory."""
    return sorted(
        f"{name} {x.dtype} {x.shape} {zlib.crc32(x.flatten().view(torch.uint8).numpy())}"
        for name, x in (_tensors_in(result[0]) if isinstance(result, tuple) else result())
    )


def by_pytorch(options: str, source: Path) -> Iterator[tuple[str, Any]]:
    """What the options make of an unquantised source; dequantising follows quantising."""
    for name, x in _tensors_in(source):
        if options not in (QUANTIZE, DEQUANTIZE) or x.ndim < 2 or not x.is_floating_point():
            is_cast = options.startswith("--dtype") and x.is_floating_point()
            yield name, x.bfloat16() if is_cast else x
            continue
        rows, columns = x.shape[-2:]
        padded = torch.nn.functional.pad(x.float(), (0, -columns % BLOCK, 0, -rows % BLOCK))
        peaks = padded.unflatten(-1, (-1, BLOCK)).unflatten(-3, (-1, BLOCK)).abs().amax((-1, -3))
        scales = torch.where(peaks > 0, peaks / 448, 1)
        spread = scales.repeat_interleave(BLOCK, -2).repeat_interleave(BLOCK, -1)
        spread = spread[..., :rows, :columns]
        q = (x.float() / spread).clamp(-448, 448).to(torch.float8_e4m3fn)
        if options == QUANTIZE:
            yield from ((name, q), (f"{name}_scale_inv", scales))
        else:
            yield name, (q.float() * spread).bfloat16()


@table("cp and sync")
def checkpoints() -> Iterator[Case]:
    """ndcore convert, with Python's start. --dequantize reads what --quantize wrote."""
    gigabytes = 0.125 if settings.quick else 4
    sources = {f"{gigabytes} GB of float32": f"generated({gigabytes})"}
    sources |= {settings.model: "downloaded(settings.model)"} if settings.model else {}
    for words, source in sources.items() if sys.platform == "linux" else ():
        for options in ("", "--dtype bfloat16", QUANTIZE, DEQUANTIZE):
            first = "x, _ = convert(nd, x, QUANTIZE); " * (options == DEQUANTIZE)
            yield Case(
                f"{words}, `{options or 'convert'}`",
                f"x = {source}",
                f"{first}convert(nd, x, '{options}')",
                yardsticks={"cp and sync": "copy_and_sync(x)"},
                expected=f"lambda: by_pytorch('{options}', x)",
                read=_fingerprints,
                notes=lambda result: {"Peak MB": result[1]},
                needs=("torch", "safetensors"),
            )
