"""A safetensors file, or the shards of an index, as one mapping of lazy tensors."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

from ndcore._core.errors import ArgumentTypeError
from ndcore._files.folders import is_sharded, main_weights, shards_of
from ndcore._files.formats.detecting import contents_of
from ndcore._files.formats.safetensors import SAFETENSORS, Header, is_index_name, is_safetensors
from ndcore._files.lazy_tensor import LazyTensor
from ndcore._files.shared_file import SharedFile
from ndcore._files.source import HEAD_BYTES, file_error, is_path

# A model may have more shards than a process has descriptors. The rest are opened for each read.
_MAX_HELD_FILES = 32
# Some writers drop a weight that is tied to another, and leave its name in the index.
_TIED = re.compile(
    r"(head|embed|shared|wte|vocab|pred_layer)\w*(\.\w*(proj|dense))?\.(weight|bias)$"
    r"|\b(output\w*|decoder|proj_out|lm_loss)\.(weight|bias)$"
)


class Shard(NamedTuple):
    file: SharedFile
    metadata: dict[str, str]


class Checkpoint(Mapping[str, LazyTensor]):
    """Tensors by name, each read only as far as it is sliced. They last until it is closed."""

    def __init__(
        self, tensors: Mapping[str, LazyTensor], shards: Sequence[Shard], index: str | None = None
    ) -> None:
        self._tensors, self.shards, self.index = tensors, shards, index

    @property
    def metadata(self) -> dict[str, str]:
        """That of all its files."""
        return {key: value for shard in self.shards for key, value in shard.metadata.items()}

    @property
    def paths(self) -> list[str]:
        return [shard.file.name for shard in self.shards] + ([self.index] if self.index else [])

    def with_tensors(self, tensors: Mapping[str, LazyTensor]) -> Checkpoint:
        """A checkpoint of tensors that were made from these, which closes the same files."""
        return Checkpoint(tensors, self.shards, self.index)

    def __getitem__(self, name: str) -> LazyTensor:
        return self._tensors[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._tensors)

    def __len__(self) -> int:
        return len(self._tensors)

    def __repr__(self) -> str:
        return f"<checkpoint of {len(self)} tensors in {len(self.shards)} files>"

    def close(self) -> None:
        for shard in self.shards:
            shard.file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_weights(path: Any) -> Checkpoint:
    """``path`` is a safetensors file, an index, or a folder that has one of them."""
    if not is_path(path):
        raise ArgumentTypeError(f"a checkpoint is opened by its path, got {type(path).__name__}")
    path = os.fsdecode(path)
    if os.path.isdir(path):
        path = main_weights(path)
    if is_index_name(path) and is_sharded(path):
        return _open_shards(path)
    file = SharedFile(path)
    header = _header_of(file, hold=True)
    return Checkpoint(header, [Shard(file, header.metadata)])


def _header_of(file: SharedFile, *, hold: bool) -> Header:
    source = file.open(hold=hold)
    if not is_safetensors(source.peek(HEAD_BYTES)):
        found = contents_of(source).format if source.peek(1) != b"{" else "JSON"
        raise source.error(f"a checkpoint's file must be {SAFETENSORS[1:]}, not {found}")
    return Header(source, file)


def _open_shards(index: str) -> Checkpoint:
    """Every tensor of every shard. Where two shards have a name, the index must pick one."""
    promised = {
        os.path.join(os.path.dirname(index), shard): names
        for shard, names in shards_of(index).items()
    }
    place_of = {name: path for path, names in promised.items() for name in names}
    tensors: dict[str, LazyTensor] = {}
    shards: list[Shard] = []
    copies: dict[str, str] = {}
    for path in promised:
        file = SharedFile(path)
        header = _header_of(file, hold=len(shards) < _MAX_HELD_FILES)
        shards.append(Shard(file, header.metadata))
        for name in header:
            if place_of.get(name) == path or name not in tensors:
                tensors[name] = header[name]
            else:
                copies[name] = path
    for name, path in copies.items():
        if (first := tensors[name].file_like) != place_of.get(name):
            raise file_error(path, f"{name[:200]!r} is also in {os.path.basename(str(first))}")
    for name, path in place_of.items():
        if name not in tensors and not _TIED.search(name):
            raise file_error(path, f"lacks {name[:200]!r}, which the index places here")
    return Checkpoint(tensors, shards, index)
