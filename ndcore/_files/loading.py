"""The arrays in a file or in a checkpoint's folder."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ndcore._core.dtypes import Array
from ndcore._files.checkpoint import open_weights
from ndcore._files.folders import is_sharded
from ndcore._files.formats.detecting import contents_of, require_one
from ndcore._files.formats.safetensors import SAFETENSORS
from ndcore._files.source import is_path, name_of_file, open_source
from ndcore._files.stored import Contents


@contextmanager
def open_contents(file: Any, *, parameters: bool = False) -> Iterator[tuple[Contents, list[str]]]:
    """What a file or a folder holds, and the paths of the regular files that hold it."""
    if not parameters and is_sharded(file):
        with open_weights(file) as weights:
            yield Contents(SAFETENSORS, iter(weights.items()), weights.metadata), weights.paths
    else:
        with open_source(file) as source:
            paths = [source.name] if is_path(file) and source.seekable else []
            yield contents_of(source, parameters=parameters), paths


def load_every(file: Any, *, parameters: bool = False) -> dict[str, Array]:
    with open_contents(file, parameters=parameters) as (contents, _):
        return {name: tensor.load() for name, tensor in contents.entries}


def load_one(file: Any) -> Array:
    """Further arrays are skipped, and listed in the error."""
    names: list[str] = []
    with open_contents(file) as (contents, _):
        for name, tensor in contents.entries:
            if tensor.is_raw:
                continue
            if not names:
                array = tensor.load()
            names.append(name)
    require_one(name_of_file(file), names, "use load_all for several")
    return array
