"""What a model's folder holds: checkpoints, which are files or indexes of shards, and the rest."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Any

from ndcore._core.errors import FileFormatError
from ndcore._files.atomic import is_litter
from ndcore._files.formats.safetensors import INDEX_NAME, SAFETENSORS, is_index_name, json_file
from ndcore._files.links import is_followed
from ndcore._files.new_files import Link, NewFile, copy_of
from ndcore._files.source import file_error, is_path, name_of_file, open_source

MAIN_FILE = f"model{SAFETENSORS}"
MAIN_INDEX = f"{MAIN_FILE}.index.json"

_SHARD_NUMBER = re.compile(r"[-_]\d+[-_]of[-_](?!0*1\b)\d+")


def is_sharded(file: Any) -> bool:
    """Whether it is a folder or an index."""
    if not is_path(file):
        return False
    path = name_of_file(file)
    if is_index_name(path) and os.path.isfile(path):
        with open_source(path) as source:  # By any name, an array file is still an array file.
            return source.peek(1) != b"\0"
    return os.path.isdir(path)


def is_weights_name(path: str) -> bool:
    name = os.path.basename(path).lower()
    return not name.startswith(".") and (name.endswith(SAFETENSORS) or is_index_name(name))


def is_shard_name(path: str) -> bool:
    """Whether it is named as one of several shards."""
    return _SHARD_NUMBER.search(os.path.basename(path)) is not None


def weights_in(folder: str) -> list[str]:
    """The names of its checkpoints, beginning with the one that a loader takes.

    As in transformers, a single file wins over an index of the same name, which is often stale.
    """
    names = [name for name in os.listdir(folder) if is_weights_name(name)]
    lowered = {name.lower() for name in names}
    indexes = [name for name in names if is_index_name(name) and _single(name) not in lowered]
    shards: dict[str, list[str]] = {}
    for index in indexes:
        with suppress(FileFormatError):
            shards[index] = list(shards_of(os.path.join(folder, index)))
    indexed = {shard for listed in shards.values() for shard in listed}
    loose = [name for name in names if not is_index_name(name) and name not in indexed]
    found = [*shards, *(name for name in loose if not is_shard_name(name))]
    # Beside a whole copy of the same weights, a variant that was not downloaded is no fault.
    stems = set(map(_stem, found))
    found += [index for index in indexes if _stem(index) not in stems]
    stems = set(map(_stem, found))
    for name in sorted(loose):
        if _stem(name) not in stems:
            raise file_error(folder, f"has the shard {name}, and no index of the shards")
    return sorted(found, key=lambda name: (_rank(name), len(name), name))


def main_weights(folder: str) -> str:
    """The path of the checkpoint that the folder stands for."""
    # The listing has a dangling link, which is a download that did not finish and that the error
    # should name. It also has each name's own spelling, where the file system ignores case.
    listed = os.listdir(folder)
    for name in (MAIN_FILE, MAIN_INDEX):
        if name in listed:
            return os.path.join(folder, name)
    names = weights_in(folder)
    if not names:
        raise file_error(
            folder,
            f"a folder needs {MAIN_INDEX} or one {SAFETENSORS} file; "
            "for a model whose parts are in subfolders, use ndcore convert-model",
        )
    if len(rivals := [name for name in names if _rank(name) == _rank(names[0])]) > 1:
        kind = "index" if is_index_name(names[0]) else SAFETENSORS
        raise file_error(
            folder,
            f"has {len(rivals)} {kind} files and no {MAIN_INDEX}; "
            f"name one of them, such as {names[0]}",
        )
    return os.path.join(folder, names[0])


def _single(index: str) -> str:
    """``model.fp16.safetensors`` for ``model.safetensors.index.fp16.json``."""
    return INDEX_NAME.sub(rf"\g<variant>{SAFETENSORS}", index).lower()


def _stem(name: str) -> str:
    return _SHARD_NUMBER.sub("", name).partition(".")[0].lower()


def _rank(name: str) -> tuple[bool, bool, bool]:
    index = INDEX_NAME.search(name)
    return name.lower() not in (MAIN_FILE, MAIN_INDEX), not index, bool(index and index["variant"])


def shards_of(index: str) -> dict[str, list[str]]:
    """By each shard's path within the index's folder, the tensors that the index places there."""
    places = json_file(index).get("weight_map")
    if type(places) is not dict or any(type(shard) is not str for shard in places.values()):
        raise file_error(index, "the index needs a weight_map from tensors' names to files' names")
    paths = {shard: _inside(index, shard) for shard in dict.fromkeys(places.values())}
    shards: dict[str, list[str]] = {path: [] for path in sorted(paths.values())}
    for name, shard in places.items():
        shards[paths[shard]].append(name)
    return shards


def _inside(index: str, shard: str) -> str:
    # Windows' rules are the stricter ones: they know both slashes, and drives.
    parsed = PureWindowsPath(shard)
    if parsed.anchor or ".." in parsed.parts:
        raise file_error(index, f"the index names {shard[:200]!r}, which is outside its folder")
    if not os.path.isfile(os.path.join(os.path.dirname(index), *parsed.parts)):
        raise file_error(index, f"the index names {shard[:200]!r}, which is no file in its folder")
    return posixpath.join(*parsed.parts)


def copied_files(folder: str) -> dict[str, NewFile | Link]:
    """A copy of every file under it, by its path there. A link that leads elsewhere stays one."""
    return dict(_copies(Path(folder), folder, ()))


def _copies(
    folder: Path, top: str, above: tuple[Path, ...]
) -> Iterator[tuple[str, NewFile | Link]]:
    above = (*above, folder.resolve())
    for path in sorted(folder.iterdir()):
        # A clone's history holds the old weights once more.
        if path.name == ".git" or is_litter(path.name):
            continue
        if path.is_symlink() and not (path.exists() and is_followed(str(path), top)):
            yield path.name, Link(str(path))
        elif path.is_dir() and path.resolve() not in above:
            yield from ((f"{path.name}/{name}", file) for name, file in _copies(path, top, above))
        elif path.is_file():
            yield path.name, copy_of(str(path))
