"""Files that are described but not yet written, and writing a folder of them all at once."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ndcore._files.access import mode_like
from ndcore._files.atomic import creating, filling_folder
from ndcore._files.formats.safetensors import SAFETENSORS, is_index_name
from ndcore._files.sink import Sink
from ndcore._files.source import CHUNK_BYTES, file_error
from ndcore._files.targets import require_folder_name
from ndcore._files.writing import Advance, Progress, Writer, counter


class NewFile(NamedTuple):
    write: Writer
    nbytes: int  # as ``write`` will count them
    like: Sequence[str] = ()  # Nobody who cannot read these files may read the new one.


class Link(NamedTuple):
    """A symbolic link that is to lead where the one at ``original`` does."""

    original: str


def file_of_json(document: Any, like: Sequence[str]) -> NewFile:
    try:
        content = f"{json.dumps(document, indent=2)}\n".encode()
    except RecursionError:
        raise file_error(like[0], "is nested too deeply") from None
    return NewFile(lambda sink, _: sink.write(content), 0, like)


def copy_of(path: str) -> NewFile:
    def write(sink: Sink, advance: Advance) -> None:
        with open(path, "rb") as file:
            while part := file.read(CHUNK_BYTES):
                advance(sink.write(part))

    return NewFile(write, os.path.getsize(path), [path])


def write_folder(
    path: str,
    files: Mapping[str, NewFile | Link],
    *,
    like: str | None = None,
    progress: Progress = None,
) -> None:
    """The keys are paths within the folder. Each folder is as private as its twin in ``like``."""
    require_folder_name(path)
    with filling_folder(path, _twin(like, ""), _turn) as temporary:
        total = sum(file.nbytes for file in files.values() if isinstance(file, NewFile))
        advance = counter(progress, total)
        # Links come last, so that nothing is written through one. A folder of new files wins.
        for name, file in sorted(files.items(), key=lambda item: isinstance(item[1], Link)):
            folder = _made_folder(temporary, os.path.dirname(name), like)
            place = os.path.join(temporary, name)
            if isinstance(file, Link):
                if not os.path.lexists(place):
                    os.symlink(_text_of(file, os.path.join(path, name)), place)
                continue
            with creating(place, mode_like(file.like, folder)) as opened:
                file.write(Sink(opened, seekable=True), advance)


def _turn(name: str) -> tuple[bool, bool]:
    """A loader starts from the index, or from the one file of weights, so that comes last."""
    return is_index_name(name), name.lower().endswith(SAFETENSORS)


def _twin(like: str | None, inner: str) -> list[str]:
    path = None if like is None else os.path.join(like, inner)
    return [path] if path is not None and os.path.isdir(path) else []


def _made_folder(top: str, inner: str, like: str | None) -> str:
    path = os.path.join(top, inner)
    if not os.path.isdir(path):
        parent = _made_folder(top, os.path.dirname(inner), like)
        os.mkdir(path, mode_like(_twin(like, inner), parent, 0o777))
    return path


def _text_of(link: Link, place: str) -> str:
    """The link's own text, if that leads to the same file from the new place."""
    text, target = os.readlink(link.original), os.path.realpath(link.original)
    is_same = os.path.realpath(os.path.join(os.path.dirname(place), text)) == target
    return text if is_same else target
