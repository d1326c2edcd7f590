"""Tensors as new safetensors shards and their index, under Hugging Face's names."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from fractions import Fraction
from numbers import Integral
from typing import Any

from ndcore._core.errors import ArgumentError
from ndcore._files.formats.safetensors import FOR_PYTORCH, SAFETENSORS, safetensors_writer
from ndcore._files.lazy_tensor import LazyTensor
from ndcore._files.new_files import NewFile, file_of_json

_SIZE = re.compile(r"\s*(\d{1,20}(?:\.\d{1,20})?)\s*(?:([KMGT])(I?))?B?\s*", re.IGNORECASE)


def shard_files(
    tensors: Mapping[str, LazyTensor],
    metadata: Mapping[str, str],
    max_shard_size: int | str | None,
    *,
    stem: str = "model",
    like: Sequence[str] = (),
) -> dict[str, NewFile]:
    """The tensors in their order. If they fit one shard, that is the one file, with no index."""
    groups = (
        [tensors] if max_shard_size is None else _groups(tensors, size_in_bytes(max_shard_size))
    )
    metadata = metadata or FOR_PYTORCH
    if len(groups) == 1:
        return {stem + SAFETENSORS: shard_file(groups[0], metadata, like)}
    shards = {
        f"{stem}-{number:05}-of-{len(groups):05}{SAFETENSORS}": group
        for number, group in enumerate(groups, 1)
    }
    files = {name: shard_file(group, metadata, like) for name, group in shards.items()}
    return {**files, f"{stem}{SAFETENSORS}.index.json": index_file(shards, {}, like)}


def shard_file(
    tensors: Mapping[str, LazyTensor], metadata: Mapping[str, str], like: Sequence[str]
) -> NewFile:
    return NewFile(safetensors_writer(tensors, metadata), total_bytes(tensors), like)


def index_file(
    shards: Mapping[str, Mapping[str, LazyTensor]], old: Mapping[str, Any], like: Sequence[str]
) -> NewFile:
    """An index of these shards, which keeps the other fields of an ``old`` one."""
    metadata = old["metadata"] if type(old.get("metadata")) is dict else {}
    places = {name: shard for shard, tensors in shards.items() for name in tensors}
    index = {
        **old,
        "metadata": {**metadata, "total_size": sum(map(total_bytes, shards.values()))},
        "weight_map": dict(sorted(places.items())),
    }
    return file_of_json(index, like)


def total_bytes(tensors: Mapping[str, LazyTensor]) -> int:
    return sum(tensor.nbytes for tensor in tensors.values())


def size_in_bytes(size: object) -> int:
    """As on the hub, a GB is 10^9 bytes and a GiB is 2^30."""
    count = 0
    if isinstance(size, str) and (match := _SIZE.fullmatch(size)):
        number, prefix, is_binary = match.groups()
        power = "KMGT".index(prefix.upper()) + 1 if prefix else 0
        count = int(Fraction(number) * (1024 if is_binary else 1000) ** power)
    elif isinstance(size, Integral) and not isinstance(size, bool):
        count = int(size)
    if count < 1:
        raise ArgumentError(
            f'max_shard_size must be a positive number of bytes, or text such as "5GB"; '
            f"got {size!r:.80}"
        )
    return count


def _groups(tensors: Mapping[str, LazyTensor], limit: int) -> list[Mapping[str, LazyTensor]]:
    """A tensor above the limit has a shard of its own."""
    group: dict[str, LazyTensor] = {}
    groups: list[Mapping[str, LazyTensor]] = [group]
    size = 0
    for name, tensor in tensors.items():
        if group and size + tensor.nbytes > limit:
            group, size = {}, 0
            groups.append(group)
        group[name] = tensor
        size += tensor.nbytes
    return groups
