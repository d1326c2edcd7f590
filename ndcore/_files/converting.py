"""Conversion from one file, or one checkpoint's folder, to another."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from ndcore._core.errors import ArgumentError
from ndcore._files.checkpoint import Checkpoint, open_weights
from ndcore._files.folders import (
    copied_files,
    is_shard_name,
    is_sharded,
    is_weights_name,
    weights_in,
)
from ndcore._files.formats.detecting import contents_of, require_one
from ndcore._files.formats.npz import NPZ
from ndcore._files.formats.safetensors import SAFETENSORS, json_file
from ndcore._files.lazy_tensor import LazyTensor
from ndcore._files.model_config import CONFIG, ModelConfig
from ndcore._files.new_files import Link, NewFile, write_folder
from ndcore._files.options import Options
from ndcore._files.planning import Conversion
from ndcore._files.quantized import SCALES
from ndcore._files.shards import index_file, shard_file, total_bytes
from ndcore._files.sink import open_sink
from ndcore._files.source import Source, is_path, name_of_file, open_source, printable
from ndcore._files.targets import (
    SUFFIXES,
    WITH_NAMES,
    format_to_write,
    require_no_foreign_suffix,
    suffix_of,
    writer_for,
)
from ndcore._files.writing import Progress, counter

# A loader falls back on these where a folder has no safetensors.
_PICKLED_WEIGHTS = re.compile(r"(pytorch|adapter)_model[^/]*\.bin$")


def convert_files(
    source: Any, target: Any, options: Options, *, parameters: bool, progress: Progress
) -> None:
    if parameters or not is_sharded(source):
        _convert_file(source, target, options, parameters, progress)
    elif is_path(target) and (suffix_of(target) not in SUFFIXES or os.path.isdir(target)):
        _convert_folder(name_of_file(source), name_of_file(target), options, progress)
    else:
        _merge_folder(name_of_file(source), target, options, progress)


def _convert_file(
    file: Any, output: Any, options: Options, parameters: bool, progress: Progress
) -> None:
    target = format_to_write(output)
    _require_order(target, options)
    like = [name_of_file(file)] if is_path(file) and os.path.isfile(file) else []
    # The input is closed before the output is replaced, which Windows needs when they are one file.
    with open_sink(output, like) as sink, open_source(file) as source:
        is_in_place = _is_same_file(source, output)
        if is_in_place and not sink.can_seek:
            raise ArgumentError(
                f"{source.name}: an open file cannot be both IN and OUT; give its path"
            )
        contents = contents_of(source, parameters=parameters)
        if contents.other_files and target == NPZ:
            raise source.error(
                f"{contents.other_files[0][:200]!r} is no array, so the new {NPZ} would lack it"
            )
        tensors = {}
        for name, tensor in contents.entries:
            tensor.keep()
            tensors[name] = tensor
        is_partial = is_shard_name(source.name)
        if contents.format == SAFETENSORS and like:
            config = ModelConfig(os.path.dirname(source.name))
            if is_in_place:
                config.require_true_after(options)
            config.require_agreement(options, tensors)
            is_partial |= config.is_quantized
        conversion = Conversion(options)
        is_checkpoint = parameters or contents.format == SAFETENSORS
        tensors = conversion.of(tensors, is_checkpoint=is_checkpoint, is_partial=is_partial)
        conversion.finish()
        _require_fit(source.name, tensors, target, options)
        write = writer_for(target, tensors, contents.metadata, is_compressed=contents.is_compressed)
        write(sink, counter(progress, total_bytes(tensors)))


def _is_same_file(source: Source, output: Any) -> bool:
    with suppress(AttributeError, OSError):
        written = os.stat(output if is_path(output) else output.fileno())
        return source.seekable and os.path.samestat(os.fstat(source.file.fileno()), written)
    return source.file is output


def _require_order(target: str, options: Options) -> None:
    if options.order == "f" and target == SAFETENSORS:
        raise ArgumentError(f"{target} has no Fortran order; use --axes to transpose")


def _require_fit(
    name: str, tensors: Mapping[str, LazyTensor], target: str, options: Options
) -> None:
    if target not in WITH_NAMES:
        require_one(name, list(tensors), "give OUT the suffix .npz or .safetensors")
    is_packed = any(tensor.packed for tensor in tensors.values())
    if options.quantize is not None and is_packed and target != SAFETENSORS:
        raise ArgumentError(f"only {SAFETENSORS} can record {options.quantize}")


def _merge_folder(path: str, output: Any, options: Options, progress: Progress) -> None:
    target = format_to_write(output)
    _require_order(target, options)
    with open_weights(path) as checkpoint:
        is_replaced = is_path(output) and os.path.exists(output)
        if is_replaced and any(os.path.samefile(each, output) for each in checkpoint.paths):
            raise ArgumentError(f"{name_of_file(output)} is a shard of IN; give another name")
        config, tensors = ModelConfig(_folder_of(path)), dict(checkpoint)
        config.require_agreement(options, tensors)
        conversion = Conversion(options)
        tensors = conversion.of(tensors, is_checkpoint=True, is_partial=config.is_quantized)
        conversion.finish()
        _require_fit(path, tensors, target, options)
        write = writer_for(target, tensors, checkpoint.metadata)
        with open_sink(output, checkpoint.paths) as sink:
            write(sink, counter(progress, total_bytes(tensors)))


def _convert_folder(path: str, output: str, options: Options, progress: Progress) -> None:
    """Every checkpoint under the folder is converted, since some loader reads each of them."""
    if not os.path.isdir(output):
        require_no_foreign_suffix(output)
    _require_order(SAFETENSORS, options)
    top, conversion = _folder_of(path), Conversion(options)
    with ExitStack() as stack:
        main = stack.enter_context(open_weights(path))
        copies = copied_files(top)
        # The weights that are not written again are shards that a single file has superseded.
        files = {name: file for name, file in copies.items() if not is_weights_name(name)}
        for checkpoint in _checkpoints(main, top, copies, stack):
            folder = os.path.dirname(checkpoint.paths[-1])
            config, tensors = ModelConfig(folder), dict(checkpoint)
            config.require_true_after(options)
            results = conversion.of(tensors, is_checkpoint=True)
            files |= _new_shards(checkpoint, tensors, results, top)
            if options.dtype is not None and (new_config := config.with_dtype_of(results)):
                name = _within(top, os.path.join(folder, CONFIG))
                if isinstance(files[name], Link):
                    raise ArgumentError(f"{name} links out of the folder, and names another dtype")
                files[name] = new_config
        conversion.finish()
        if options.changes_tensors:
            _require_no_other_weights(top, files)
        write_folder(output, files, like=top, progress=progress)


def _checkpoints(
    main: Checkpoint, top: str, copies: Mapping[str, NewFile | Link], stack: ExitStack
) -> Iterator[Checkpoint]:
    yield main
    taken = {_within(top, path) for path in main.paths}
    for folder in sorted({posixpath.dirname(name) for name in filter(is_weights_name, copies)}):
        if all(name in taken for name in copies if _is_weights_in(name, folder)):
            continue
        for name in weights_in(os.path.join(top, folder)):
            if posixpath.join(folder, name) not in taken:
                checkpoint = stack.enter_context(open_weights(os.path.join(top, folder, name)))
                taken.update(_within(top, path) for path in checkpoint.paths)
                yield checkpoint


def _is_weights_in(name: str, folder: str) -> bool:
    return posixpath.dirname(name) == folder and is_weights_name(name)


def _new_shards(
    checkpoint: Checkpoint,
    tensors: Mapping[str, LazyTensor],
    results: Mapping[str, LazyTensor],
    top: str,
) -> dict[str, NewFile]:
    """Each result stays in the shard of the tensor that it comes from."""
    groups: dict[str | None, dict[str, LazyTensor]] = {path: {} for path in checkpoint.paths}
    for name, result in results.items():
        origin = name if name in tensors else name.removesuffix(SCALES)
        groups[tensors[origin].file_like][name] = result
    index, files = checkpoint.index, {}
    for file, metadata in checkpoint.shards:
        if groups[file.name] or not index:  # A shard that held only scales may now be empty.
            files[_within(top, file.name)] = shard_file(groups[file.name], metadata, [file.name])
    if index:
        shards = {_within(os.path.dirname(index), str(path)): groups[path] for path in groups}
        files[_within(top, index)] = index_file(shards, json_file(index), [index])
    return files


def _require_no_other_weights(top: str, files: Mapping[str, NewFile | Link]) -> None:
    """A part of the model that is only pickled, or is in a linked folder, would stay as it is."""
    converted = {posixpath.dirname(name) for name in filter(is_weights_name, files)}
    for name, file in files.items():
        path = os.path.join(top, name)
        is_pickled = _PICKLED_WEIGHTS.search(name) and posixpath.dirname(name) not in converted
        is_linked = isinstance(file, Link) and name not in converted
        is_linked = is_linked and os.path.isdir(path) and not _is_above(path, top)
        if is_pickled or (is_linked and any(map(is_weights_name, os.listdir(path)))):
            raise ArgumentError(
                f"{printable(path)} holds weights that would stay unconverted; "
                "convert the files one by one, or use ndcore convert-model"
            )


def _is_above(path: str, folder: str) -> bool:
    return Path(folder).resolve().is_relative_to(Path(path).resolve())


def _folder_of(path: str) -> str:
    """``path`` is a folder or its index."""
    return path if os.path.isdir(path) else os.path.dirname(path) or os.curdir


def _within(folder: str, path: str) -> str:
    return Path(os.path.relpath(path, folder or os.curdir)).as_posix()
