"""The arrays in a file or in a checkpoint's folder."""

from __future__ import annotations

from typing import Any

from ndcore._core.dtypes import Array
from ndcore._files.entries import Entries
from ndcore._files.formats.detecting import contents_of, require_one
from ndcore._files.sharded import is_sharded, open_folder
from ndcore._files.source import name_of_file, open_source


def entries_in(file: Any, *, parameters: bool = False) -> Entries:
    if is_sharded(file) and not parameters:
        for _, contents in open_folder(name_of_file(file)).shards():
            yield from contents.entries
    else:
        with open_source(file) as source:
            yield from contents_of(source, parameters=parameters).entries


def load_one(file: Any) -> Array:
    """Further entries are skipped, and listed in the error."""
    names: list[str] = []
    arrays: list[Array] = []
    for name, entry in entries_in(file):
        names.append(name)
        if not arrays:
            arrays.append(entry.read())
    require_one(name_of_file(file), names, "use load_all for several")
    return arrays[0]
