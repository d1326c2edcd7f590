"""A checkpoint's folder: safetensors shards, and an index whose ``weight_map`` names them."""

from __future__ import annotations

import json
import os
import posixpath
from collections.abc import Iterator, Mapping
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from ndcore._core.errors import FileFormatError
from ndcore._files.blockwise import Tensor
from ndcore._files.entries import Contents
from ndcore._files.formats.detecting import contents_of
from ndcore._files.formats.safetensors import MAX_HEADER_BYTES, SAFETENSORS, json_object
from ndcore._files.source import Source, is_path, name_of_file, open_source

_INDEX = f"{SAFETENSORS}.index.json"


class Folder(NamedTuple):
    path: str
    promised: Mapping[str, list[str]]  # by a shard's path within the folder, the tensors' names
    index_name: str | None = None
    index_fields: Mapping[str, Any] = {}

    def shards(self) -> Iterator[tuple[str, Contents]]:
        """One is open at a time, since a model may have more shards than a process has files."""
        seen: dict[str, str] = {}
        for shard, promised in self.promised.items():
            with open_source(os.path.join(self.path, shard)) as source:
                contents = contents_of(source)
                if contents.format != SAFETENSORS:
                    raise source.error(f"a shard must be safetensors, not {contents.format}")
                entries = dict(contents.entries)
                for name in promised:
                    if name not in entries:
                        raise source.error(f"lacks {name[:200]!r}, which the index places here")
                for name in entries:
                    if seen.setdefault(name, shard) != shard:
                        raise source.error(f"{name[:200]!r} is also in {seen[name]}")
                yield shard, contents._replace(entries=iter(entries.items()))

    def other_files(self) -> list[str]:
        """Their paths within the folder. Links are followed: a hub's cache is made of them."""
        own = {*self.promised, self.index_name}
        return [name for name in _files_under(Path(self.path)) if name not in own]

    def new_index(self, shards: Mapping[str, Mapping[str, Tensor]]) -> bytes:
        metadata = self.index_fields.get("metadata")
        size = sum(tensor.nbytes for tensors in shards.values() for tensor in tensors.values())
        places = {name: shard for shard, tensors in shards.items() for name in tensors}
        index = {
            **self.index_fields,
            "metadata": {**(metadata if type(metadata) is dict else {}), "total_size": size},
            "weight_map": dict(sorted(places.items())),
        }
        return (json.dumps(index, indent=2) + "\n").encode()


def is_sharded(file: Any) -> bool:
    if not is_path(file):
        return False
    path = name_of_file(file)
    if path.endswith(_INDEX):
        with open_source(path) as source:  # by any name, an array file is still an array file
            return source.peek(1) != b"\0"
    return os.path.isdir(path)


def open_folder(path: str) -> Folder:
    """``path`` is the folder or its index."""
    if not os.path.isdir(path):
        return _indexed(*os.path.split(path))
    names = sorted(name for name in os.listdir(path) if not name.startswith("."))
    for suffix in (_INDEX, SAFETENSORS):
        found = [name for name in names if name.endswith(suffix)]
        if f"model{suffix}" in found:
            found = [f"model{suffix}"]
        if len(found) > 1:
            raise FileFormatError(
                f"{path}: has {len(found)} {suffix} files and no model{_INDEX}; "
                f"name one of them, such as {found[0]}"
            )
        if found:
            return _indexed(path, found[0]) if suffix == _INDEX else Folder(path, {found[0]: []})
    raise _NoCheckpointError(f"{path}: a folder needs model{_INDEX} or one {SAFETENSORS} file")


class _NoCheckpointError(FileFormatError, IsADirectoryError):
    """A folder given for a file is also what ``open`` would call it."""


def _indexed(folder: str, index_name: str) -> Folder:
    with open_source(os.path.join(folder, index_name)) as source:
        if source.remaining is None or source.remaining > MAX_HEADER_BYTES:
            raise source.error(f"an index must be a file of at most {MAX_HEADER_BYTES} bytes")
        index = json_object(source, source.read(source.remaining, "the index"), "the index")
        places = index.get("weight_map")
        if type(places) is not dict or any(type(shard) is not str for shard in places.values()):
            raise source.error("the index needs a weight_map from tensors' names to files' names")
        shards = {shard: _inside(source, folder, shard) for shard in dict.fromkeys(places.values())}
    promised: dict[str, list[str]] = {shard: [] for shard in sorted(shards.values())}
    for name, shard in places.items():
        promised[shards[shard]].append(name)
    return Folder(folder or os.curdir, promised, index_name, index)


def _inside(index: Source, folder: str, shard: str) -> str:
    # Windows' rules are the stricter ones: they know both slashes, and drives.
    parsed = PureWindowsPath(shard)
    if parsed.anchor or ".." in parsed.parts:
        raise index.error(f"the index names {shard[:200]!r}, which is outside its folder")
    if not os.path.isfile(os.path.join(folder, *parsed.parts)):
        raise index.error(f"the index names {shard[:200]!r}, which is no file in its folder")
    return posixpath.join(*parsed.parts)


def _files_under(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[str]:
    above = (*above, folder.resolve())
    for path in sorted(folder.iterdir()):
        # A clone's history holds the old weights once more.
        if path.name == ".git":
            continue
        if path.is_dir() and not any(each.is_relative_to(path.resolve()) for each in above):
            yield from (f"{path.name}/{name}" for name in _files_under(path, above))
        elif path.is_file():
            yield path.name
