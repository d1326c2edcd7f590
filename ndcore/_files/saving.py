"""Saving arrays and stores, to a file or to a folder of shards."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from ndcore._core.dtypes import native
from ndcore._core.errors import ArgumentError, ArgumentTypeError, ShapeError
from ndcore._core.layout import MAX_RANK, check_rank
from ndcore._dispatch.operands import as_operand
from ndcore._files.formats.safetensors import SAFETENSORS
from ndcore._files.lazy_tensor import Derived, Held, LazyTensor
from ndcore._files.new_files import write_folder
from ndcore._files.shards import shard_files
from ndcore._files.sink import open_sink
from ndcore._files.source import is_path, name_of_file, naming
from ndcore._files.targets import WITH_NAMES, format_to_write, writer_for
from ndcore._interop.stores import Store, as_store


@naming("save")
def save_arrays(file: Any, value: Any, metadata: Any, max_shard_size: Any) -> None:
    if max_shard_size is not None and not is_path(file):
        raise ArgumentTypeError("with max_shard_size, file must be the path of a folder")
    target = format_to_write(file) if max_shard_size is None else SAFETENSORS
    metadata = _checked_metadata(metadata, target)
    if not isinstance(value, Mapping):
        tensors = {"0": _tensor(value, None)}
    elif target not in WITH_NAMES:
        raise ArgumentError(
            "a mapping needs a file whose name ends in .npz or .safetensors, or max_shard_size"
        )
    elif others := [name for name in value if not isinstance(name, str)]:
        raise ArgumentTypeError(f"the names of arrays must be strings, got {others[0]!r:.80}")
    else:
        tensors = {name: _tensor(array, repr(name)) for name, array in value.items()}
    # What is read from a private file stays private.
    sources = {tensor.file_like for tensor in tensors.values()}
    like = [path for path in sources if path and os.path.exists(path)]
    if max_shard_size is not None:
        shards = shard_files(tensors, metadata, max_shard_size, like=like)
        return write_folder(name_of_file(file), shards)
    write = writer_for(target, tensors, metadata)
    with open_sink(file, like) as sink:
        write(sink, lambda _: None)


def _checked_metadata(metadata: Any, target: str) -> Mapping[str, str]:
    if metadata is None:
        return {}
    is_mapping = isinstance(metadata, Mapping)
    if not is_mapping or not all(isinstance(each, str) for each in (*metadata, *metadata.values())):
        raise ArgumentTypeError("metadata must be a mapping from strings to strings")
    if metadata and target != SAFETENSORS:
        raise ArgumentError(f"only {SAFETENSORS} can record metadata")
    return dict(metadata)


def _tensor(value: Any, name: str | None) -> LazyTensor:
    if type(value) is np.ndarray and value.flags.c_contiguous and value.ndim <= MAX_RANK:
        return Held(value)  # A model has thousands of these, and the way below takes longer.
    if isinstance(value, LazyTensor):
        return value
    with naming(name):
        if type(store := as_store(value)) is Store:
            check_rank(store.ndim)
            return Derived(store.shape, native(store.dtype), store.__getitem__, store.chunks)
        operand = as_operand(value)
        if operand.shapeless:
            raise ShapeError("a shapeless array cannot be read back, even by ND4J")
        return Held(operand.array, operand.layout().order)
