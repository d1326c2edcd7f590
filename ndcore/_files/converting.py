"""Conversion from one file, or one checkpoint's folder, to another."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from functools import partial
from typing import Any, NamedTuple, TypeAlias

from ndcore._core.errors import ArgumentError
from ndcore._files.atomic import filling_folder
from ndcore._files.blockwise import Advance, Tensor, Writer, tensor_of
from ndcore._files.entries import Contents
from ndcore._files.formats.detecting import contents_of, require_one
from ndcore._files.formats.safetensors import SAFETENSORS
from ndcore._files.options import Options, converted
from ndcore._files.saving import BY_SUFFIX, Target, suffix_of, target_for, warn_of_foreign_suffix
from ndcore._files.sharded import Folder, is_sharded, open_folder
from ndcore._files.sink import Sink, open_sink
from ndcore._files.source import CHUNK_BYTES, Source, is_path, name_of_file, open_source

Progress: TypeAlias = Callable[[int, int], object] | None


class _Shard(NamedTuple):
    tensors: dict[str, Tensor]
    metadata: Mapping[str, str]


def convert_files(
    source: Any, target: Any, options: Options, *, parameters: bool, progress: Progress
) -> None:
    if parameters or not is_sharded(source):
        _convert_file(source, target, options, parameters, progress)
    elif is_path(target) and (suffix_of(target) not in BY_SUFFIX or os.path.isdir(target)):
        _convert_folder(open_folder(name_of_file(source)), name_of_file(target), options, progress)
    else:
        _merge_folder(open_folder(name_of_file(source)), target, options, progress)


def _convert_file(
    file: Any, output: Any, options: Options, parameters: bool, progress: Progress
) -> None:
    target = _target(output, options)
    # The input is closed before the output is replaced, which Windows needs when they are one file.
    with open_sink(output) as sink, open_source(file) as source:
        contents = contents_of(source, parameters=parameters)
        if _is_same_file(source, output):
            _require_safe_in_place(source, contents, target, sink.can_seek)
        tensors = {
            name: tensor_of(entry, lambda: nullcontext(source)) for name, entry in contents.entries
        }
        is_checkpoint = parameters or contents.format == SAFETENSORS
        tensors = _flat(converted(tensors, options, is_checkpoint=is_checkpoint))
        write = _writer(source.name, _Shard(tensors, contents.metadata), target, options)
        warn_of_foreign_suffix(output)
        write(sink, _counter(progress, _size(tensors)))


def _target(output: Any, options: Options) -> Target:
    target = target_for(output)
    _require_order(target, options)
    return target


def _require_order(target: Target, options: Options) -> None:
    if options.order == "f" and not target.has_fortran_order:
        raise ArgumentError(f"{target.format} has no Fortran order; use --axes to transpose")


def _is_same_file(source: Source, output: Any) -> bool:
    with suppress(AttributeError, OSError):
        written = os.stat(output if is_path(output) else output.fileno())
        return source.seekable and os.path.samestat(os.fstat(source.file.fileno()), written)
    return source.file is output


def _require_safe_in_place(
    source: Source, contents: Contents, target: Target, is_replaced: bool
) -> None:
    if not is_replaced:
        raise ArgumentError(f"{source.name}: an open file cannot be both IN and OUT; give its path")
    if contents.format != target.format:
        raise ArgumentError(
            f"{source.name} is {contents.format}, and converting it in place would replace it "
            f"with {target.format}; give OUT another name"
        )


def _writer(name: str, shard: _Shard, target: Target, options: Options) -> Writer:
    if not target.has_names:
        require_one(name, list(shard.tensors), "give OUT the suffix .npz or .safetensors")
    is_packed = any(tensor.packed for tensor in shard.tensors.values())
    if options.quantize is not None and is_packed and target.format != SAFETENSORS:
        raise ArgumentError(f"only {SAFETENSORS} can record {options.quantize}")
    return target.writer(*shard)


def _converted_shards(folder: Folder, options: Options) -> dict[str, _Shard]:
    """All are planned together, because a tensor's scales may be in another shard."""
    shards = {}
    for shard, contents in folder.shards():
        opener = partial(open_source, os.path.join(folder.path, shard))
        tensors = {name: tensor_of(entry, opener) for name, entry in contents.entries}
        shards[shard] = _Shard(tensors, contents.metadata)
    every = _flat({name: shard.tensors for name, shard in shards.items()})
    results = converted(every, options, is_checkpoint=True)
    return {
        name: shard._replace(tensors=_flat({key: results[key] for key in shard.tensors}))
        for name, shard in shards.items()
    }


def _merge_folder(folder: Folder, output: Any, options: Options, progress: Progress) -> None:
    target, shards = _target(output, options), _converted_shards(folder, options)
    if is_path(output) and os.path.exists(output):
        for name in shards:
            if os.path.samefile(os.path.join(folder.path, name), output):
                raise ArgumentError(f"{name_of_file(output)} is a shard of IN; give another name")
    merged = _Shard(
        _flat({name: shard.tensors for name, shard in shards.items()}),
        {key: value for shard in shards.values() for key, value in shard.metadata.items()},
    )
    write = _writer(folder.path, merged, target, options)
    with open_sink(output) as sink:
        write(sink, _counter(progress, _size(merged.tensors)))


def _convert_folder(folder: Folder, path: str, options: Options, progress: Progress) -> None:
    target = BY_SUFFIX[SAFETENSORS]
    _require_order(target, options)
    shards = _converted_shards(folder, options)
    if folder.index_name:  # a shard that held only scales may now be empty
        shards = {name: shard for name, shard in shards.items() if shard.tensors}
    writers = {name: target.writer(*shard) for name, shard in shards.items()}
    total = sum(_size(shard.tensors) for shard in shards.values())
    for name in folder.other_files():
        writers[name] = partial(_copy, os.path.join(folder.path, name))
        total += os.path.getsize(os.path.join(folder.path, name))
    with filling_folder(path) as temporary:
        advance = _counter(progress, total)
        for name, write in writers.items():
            os.makedirs(os.path.dirname(os.path.join(temporary, name)), exist_ok=True)
            with open_sink(os.path.join(temporary, name)) as sink:
                write(sink, advance)
        if folder.index_name:
            with open_sink(os.path.join(temporary, folder.index_name)) as sink:
                sink.write(folder.new_index({key: shard.tensors for key, shard in shards.items()}))


def _copy(path: str, sink: Sink, advance: Advance) -> None:
    with open(path, "rb") as file:
        while part := file.read(CHUNK_BYTES):
            advance(sink.write(part))


def _flat(groups: Mapping[str, Mapping[str, Tensor]]) -> dict[str, Tensor]:
    return {name: tensor for group in groups.values() for name, tensor in group.items()}


def _size(tensors: Mapping[str, Tensor]) -> int:
    return sum(tensor.nbytes for tensor in tensors.values())


def _counter(progress: Progress, total: int) -> Advance:
    done = 0

    def advance(count: int) -> None:
        nonlocal done
        done += count
        if progress is not None:
            progress(done, total)

    advance(0)
    return advance
