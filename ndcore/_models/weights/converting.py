"""``convert_model``: each part's plain weights, perhaps quantised anew, and a config to match."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable
from contextlib import ExitStack
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from ndcore._core.dtypes import DType, name_of
from ndcore._core.errors import ArgumentError, ArgumentTypeError
from ndcore._files.checkpoint import Checkpoint, open_weights
from ndcore._files.formats.safetensors import FOR_PYTORCH
from ndcore._files.lazy_tensor import LazyTensor
from ndcore._files.model_config import CONFIG
from ndcore._files.new_files import Link, NewFile, write_folder
from ndcore._files.quantized import SCALES
from ndcore._files.shards import shard_files, size_in_bytes
from ndcore._files.source import file_error, is_path
from ndcore._files.writing import Progress
from ndcore._models.weights import fp8_writing
from ndcore._models.weights.config import Config
from ndcore._models.weights.parts import Part, contents_of
from ndcore._models.weights.plain import decoded, model_dtype, plain_dtype

FP8_BLOCK = "fp8-block"


class Report(NamedTuple):
    """What became of a model. A name in a subfolder begins with that folder and a slash."""

    converted: list[str]  # These are tensors that were dequantised, cast or quantised.
    kept: list[str]  # These are tensors whose dtype and bits are unchanged.
    dropped: list[str]  # These are the source's tensors that the result lacks, such as scales.
    left_out: list[str]  # These are files: weights in other forms, and side configs.


def convert_folder(
    source: Any, target: Any, to: Any, exclude: Any, max_shard_size: Any, progress: Progress
) -> Report:
    if not (is_path(source) and is_path(target)):
        raise ArgumentTypeError("source and target must be the paths of folders")
    if not (progress is None or callable(progress)):
        raise ArgumentTypeError("progress must be a function of the bytes done and their total")
    source, target = os.fsdecode(source), os.fsdecode(target)
    dtype = None if isinstance(to, str) and to == FP8_BLOCK else plain_dtype(to, FP8_BLOCK)
    shard_size = None if max_shard_size is None else size_in_bytes(max_shard_size)
    conversion = _Conversion(dtype, _globs(exclude), shard_size)
    if os.path.isfile(source):
        raise file_error(source, "is a file, and a model is converted as a whole folder")
    contents = contents_of(source)
    with ExitStack() as opened:
        for part in contents.parts:
            config = Config(part.folder, source)
            conversion.add(part, opened.enter_context(open_weights(part.weights)), config)
        conversion.require_effect()
        write_folder(target, contents.copies | conversion.files, like=source, progress=progress)
    read = set(map(os.path.normpath, conversion.paths_read))
    conversion.report.left_out.extend(
        name
        for name in contents.left_out
        if os.path.normpath(os.path.join(source, name)) not in read
    )
    return conversion.report


def _globs(exclude: Any) -> tuple[str, ...]:
    is_several = isinstance(exclude, Iterable) and not isinstance(exclude, str)
    globs = tuple(exclude) if is_several else () if exclude is None else (exclude,)
    if not all(isinstance(glob, str) for glob in globs):
        raise ArgumentTypeError("exclude must be one glob or several, as strings")
    return globs


class _Conversion:
    """Collects the new files of each part, without writing any. No dtype means block FP8."""

    def __init__(self, dtype: DType | None, globs: tuple[str, ...], shard_size: int | None) -> None:
        self._dtype, self._globs, self._shard_size = dtype, globs, shard_size
        self._unmatched = dict.fromkeys(globs)
        self._has_quantized = False
        self.files: dict[str, NewFile | Link] = {}
        self.paths_read: list[str] = []
        self.report = Report([], [], [], [])

    def add(self, part: Part, checkpoint: Checkpoint, config: Config) -> None:
        dtype = model_dtype(checkpoint, config) if self._dtype is None else self._dtype
        # A checkpoint may describe a tensor anew each time, and the report goes by identity.
        checkpoint = checkpoint.with_tensors(dict(checkpoint))
        model = decoded(checkpoint, config, dtype)
        excluded = self._excluded(part, [*model.weights, *model.others])
        description = None
        if self._dtype is not None:
            tensors = model.joined(model.cast(dtype, excluded))
        else:
            tensors = model.joined(model.others)
            if config.is_for_transformers:
                tensors, description = fp8_writing.quantize(tensors, excluded, config.model_types)
                self._has_quantized |= description is not None
        files = shard_files(
            tensors,
            checkpoint.metadata | FOR_PYTORCH,
            self._shard_size or _largest_shard(checkpoint),
            stem=part.stem,
            like=checkpoint.paths,
        )
        if config.exists:
            # Block FP8 changes the dtype of no part of the model.
            keeps_dtype = self._dtype is None and config.dtype is not None
            files[CONFIG] = config.converted(None if keeps_dtype else name_of(dtype), description)
        self.files |= {part.prefix + name: file for name, file in files.items()}
        self.paths_read += checkpoint.paths
        self._record(part, checkpoint, tensors)

    def _excluded(self, part: Part, names: Collection[str]) -> set[str]:
        excluded: set[str] = set()
        for glob in self._globs:
            for name in names:
                if glob == name or fnmatchcase(name, glob) or fnmatchcase(part.prefix + name, glob):
                    excluded.add(name)
                    self._unmatched.pop(glob, None)
        return excluded

    def _record(self, part: Part, checkpoint: Checkpoint, tensors: dict[str, LazyTensor]) -> None:
        for name, tensor in tensors.items():
            if name in checkpoint and checkpoint[name] is tensor:
                self.report.kept.append(part.prefix + name)
            elif not name.endswith(SCALES):
                self.report.converted.append(part.prefix + name)
        self.report.dropped.extend(part.prefix + name for name in checkpoint if name not in tensors)

    def require_effect(self) -> None:
        for glob in self._unmatched:
            raise ArgumentError(f"exclude {glob!r:.200} matches the name of no tensor")
        if self._dtype is None and not self._has_quantized:
            raise ArgumentError(
                f"nothing in this model can become {FP8_BLOCK}: that takes linear layers of "
                f"transformers whose lengths are multiples of {fp8_writing.BLOCK[0]}"
            )


def _largest_shard(checkpoint: Checkpoint) -> int | None:
    """A model that came in shards is written in shards of that size."""
    sizes = [os.path.getsize(shard.file.name) for shard in checkpoint.shards]
    return max(sizes) if len(sizes) > 1 else None
