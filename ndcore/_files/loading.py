"""The arrays in a file or in a checkpoint's folder."""

from __future__ import annotations

from typing import Any

from ndcore._core.dtypes import Array
from ndcore._files.checkpoint import open_weights
from ndcore._files.folders import is_sharded
from ndcore._files.formats.detecting import contents_of, require_one
from ndcore._files.source import name_of_file, open_source
from ndcore._files.stored import Entries


def entries_in(file: Any, *, parameters: bool = False) -> Entries:
    if is_sharded(file) and not parameters:
        with open_weights(file) as checkpoint:
            yield from checkpoint.items()
    else:
        with open_source(file) as source:
            yield from contents_of(source, parameters=parameters).entries


def load_one(file: Any) -> Array:
    """Further entries are skipped, and listed in the error."""
    names: list[str] = []
    arrays: list[Array] = []
    for name, tensor in entries_in(file):
        names.append(name)
        if not arrays:
            arrays.append(tensor.load())
    require_one(name_of_file(file), names, "use load_all for several")
    return arrays[0]
