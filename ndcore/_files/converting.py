"""Conversion from one file, or one checkpoint's folder, to another."""

from __future__ import annotations

import os
import posixpath
import re
import stat
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any

from ndcore._core.errors import ArgumentError
from ndcore._files import folders
from ndcore._files.checkpoint import Checkpoint, open_weights
from ndcore._files.formats.detecting import require_one
from ndcore._files.formats.safetensors import SAFETENSORS, json_file
from ndcore._files.loading import open_contents
from ndcore._files.model_config import ModelConfig
from ndcore._files.new_files import Link, NewFile, write_folder
from ndcore._files.options import Options
from ndcore._files.planning import Tensors, converted
from ndcore._files.quantized import SCALES
from ndcore._files.shards import index_file, shard_file, total_bytes
from ndcore._files.sink import open_sink
from ndcore._files.source import is_path, name_of_file, printable
from ndcore._files.targets import SUFFIXES, WITH_NAMES, format_to_write, suffix_of, writer_for
from ndcore._files.writing import Progress, counter

# A loader falls back on these where a folder has no safetensors.
_PICKLED_WEIGHTS = re.compile(r"(pytorch|adapter)_model[^/]*\.bin$")


def convert_files(
    source: Any, output: Any, options: Options, *, parameters: bool, progress: Progress
) -> None:
    may_be_folder = is_path(output) and (suffix_of(output) not in SUFFIXES or os.path.isdir(output))
    is_folder = may_be_folder and not parameters and folders.is_sharded(source)
    target = SAFETENSORS if is_folder else format_to_write(output)
    if options.order == "f" and target == SAFETENSORS:
        raise ArgumentError(f"{target} has no Fortran order; use --axes to transpose")
    if is_folder:
        _to_folder(name_of_file(source), name_of_file(output), options, progress)
    else:
        _to_file(source, output, target, options, parameters, progress)


def _to_file(
    file: Any, output: Any, target: str, options: Options, parameters: bool, progress: Progress
) -> None:
    name, written = name_of_file(file), _file_id(output)
    is_in_place = written == _file_id(file)
    # The input is closed before the output is replaced, which Windows needs when they are one file.
    with ExitStack() as stack, open_contents(file, parameters=parameters) as (contents, paths):
        if not is_in_place and written in map(_file_id, paths):
            raise ArgumentError(f"{name_of_file(output)} is a shard of IN; give another name")
        entries = ((key, x) for key, x in contents.entries if target in WITH_NAMES or not x.is_raw)
        tensors = {key: tensor.kept() for key, tensor in entries}
        is_partial = folders.is_shard_name(name)
        if contents.format == SAFETENSORS and paths:
            config = ModelConfig(os.path.dirname(paths[-1]))
            if is_in_place or _is_main_file_beside(paths[-1], output):
                config.require_true_after(options)
            config.require_agreement(options, tensors)
            is_partial |= config.is_quantized
        is_checkpoint = parameters or contents.format == SAFETENSORS
        (tensors,) = converted([tensors], options, is_checkpoint, is_partial=is_partial)
        if target not in WITH_NAMES:
            require_one(name, list(tensors), "give OUT the suffix .npz or .safetensors")
        is_packed = any(tensor.packed for tensor in tensors.values())
        if options.quantize is not None and is_packed and target != SAFETENSORS:
            raise ArgumentError(f"only {SAFETENSORS} can record {options.quantize}")
        write = writer_for(target, tensors, contents.metadata, is_compressed=contents.is_compressed)
        sink = stack.enter_context(open_sink(output, paths))
        if is_in_place and not sink.can_seek:
            raise ArgumentError(f"{name}: an open file cannot be both IN and OUT; give its path")
        write(sink, counter(progress, total_bytes(tensors)))


def _file_id(file: Any) -> object:
    """Two paths or file objects share it if a write to one changes what the other holds."""
    with suppress(AttributeError, OSError):
        status = os.stat(file if is_path(file) else file.fileno())
        return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else object()
    return id(file)


def _is_main_file_beside(path: str, output: Any) -> bool:
    """Whether a loader of the folder that holds ``path`` would take the output for the model."""
    main = os.path.join(os.path.dirname(path), folders.MAIN_FILE)
    return os.path.realpath(name_of_file(output)) == os.path.realpath(main)


def _to_folder(path: str, output: str, options: Options, progress: Progress) -> None:
    """Every checkpoint under the folder is converted, since some loader reads each of them."""
    top = path if os.path.isdir(path) else os.path.dirname(path) or os.curdir
    with ExitStack() as stack:
        checkpoints = [stack.enter_context(open_weights(path))]
        files = folders.copied_files(top)
        taken = {_within(top, each) for each in checkpoints[0].paths}
        weights_in = cache(folders.weights_in)
        for name in sorted(filter(folders.is_weights_name, files), key=posixpath.dirname):
            del files[name]  # What is not written again is a shard that a single file superseded.
            folder, last = os.path.split(os.path.join(top, name))
            if name not in taken and last in weights_in(folder):
                checkpoints.append(stack.enter_context(open_weights(os.path.join(folder, last))))
                taken.update(_within(top, each) for each in checkpoints[-1].paths)
        configs = [ModelConfig(os.path.dirname(each.paths[-1])) for each in checkpoints]
        for config in configs:
            config.require_true_after(options)
        all_results = converted(list(map(dict, checkpoints)), options, is_checkpoint=True)
        for checkpoint, config, results in zip(checkpoints, configs, all_results, strict=True):
            files |= _new_shards(checkpoint, results, top)
            if options.dtype is not None and (new_config := config.with_dtype_of(results)):
                name = _within(top, config.path)
                if isinstance(files[name], Link):
                    raise ArgumentError(f"{name!r} links out of the folder and names another dtype")
                files[name] = new_config
        if options.changes_tensors:
            _require_no_other_weights(top, files)
        write_folder(output, files, like=top, progress=progress)


def _new_shards(checkpoint: Checkpoint, results: Tensors, top: str) -> dict[str, NewFile]:
    """Each result stays in the shard of the tensor that it comes from."""
    groups: dict[str | None, Tensors] = {path: {} for path in checkpoint.paths}
    for name, result in results.items():
        origin = name if name in checkpoint else name.removesuffix(SCALES)
        groups[checkpoint[origin].file_like][name] = result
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
    rewritten = {posixpath.dirname(name) for name in filter(folders.is_weights_name, files)}
    for name, file in files.items():
        path = os.path.join(top, name)
        is_pickled = _PICKLED_WEIGHTS.search(name) and posixpath.dirname(name) not in rewritten
        is_linked = isinstance(file, Link) and name not in rewritten and os.path.isdir(path)
        is_linked = is_linked and not Path(top).resolve().is_relative_to(Path(path).resolve())
        if is_pickled or (is_linked and any(map(folders.is_weights_name, os.listdir(path)))):
            raise ArgumentError(
                f"{printable(path)} holds weights that would stay unconverted; "
                "convert the files one by one, or use ndcore convert-model"
            )


def _within(folder: str, path: str) -> str:
    return Path(os.path.relpath(path, folder or os.curdir)).as_posix()
