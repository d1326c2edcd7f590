"""safetensors files of small tensors, where the time goes into the header and not the bytes."""

from collections.abc import Iterator
from functools import cache
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from harness import Case, Library, scratch_folder, table

import ndcore as nd

safetensors, safetensors_numpy = Library("safetensors"), Library("safetensors.numpy")
NAME = "layers.1.weight"
FILES = 70  # That is more than the headers that ndcore remembers.


def tensors(count: int) -> dict[str, np.ndarray]:
    return {f"layers.{k}.weight": np.full((16, 16), k, "f4") for k in range(count)}


@cache
def saved(count: int) -> Iterator[Path]:
    """Files of the same tensors, each with a header of its own, in turn."""
    paths = [scratch_folder() / f"{count}-{k}.safetensors" for k in range(FILES)]
    for k, path in enumerate(paths):
        nd.save(path, tensors(count), metadata={"copy": str(k)})
    return cycle(paths)


def one_by_ndcore(build: Any, path: Path) -> np.ndarray:
    with build.open_checkpoint(path) as file:
        return file[NAME][...]


def one_by_safetensors(path: Path) -> np.ndarray:
    with safetensors.safe_open(path, "np") as file:
        return file.get_tensor(NAME)


@table("µs")
def small_tensors() -> Iterator[Case]:
    """Reading files of float32 (16, 16) tensors, which the system has cached."""
    for count in (3, 300, 3000):
        setup = f"paths = saved({count})"
        yield Case(
            f"one tensor of {count:,}",
            setup,
            "one_by_ndcore(nd, next(paths))",
            {"safetensors": "one_by_safetensors(next(paths))"},
            needs=("safetensors",),
        )
        yield Case(
            f"all of {count:,}",
            setup,
            "nd.load_all(next(paths))",
            {"safetensors": "safetensors_numpy.load_file(next(paths))"},
            read=lambda result: result[NAME],
            needs=("safetensors",),
        )
