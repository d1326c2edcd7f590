"""What a model's folder holds: parts that have weights, other weights, and files to copy."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Collection
from typing import NamedTuple

from ndcore._files.folders import copied_files, is_weights_name, main_weights, weights_in
from ndcore._files.model_config import CONFIG, SIDE_CONFIGS
from ndcore._files.new_files import Link, NewFile
from ndcore._files.source import file_error

_STEMS = ("model", "diffusion_pytorch_model")
_OTHER_FORM = re.compile(
    r"\.(bin|pth?|ckpt|h5|msgpack|gguf|ot|tflite|mlmodel|onnx([._]data(_\d+)?)?)"
    r"(\.index(\.\w+)?\.json)?$",
    re.IGNORECASE,
)
# These safetensors files have other names for the tensors than the config's model has.
_OTHER_MODEL = re.compile(r"adapter|consolidated", re.IGNORECASE)
# Publishers put a copy in their own layout here, with a config of its own.
_SECOND_COPY = "original"
# A loader that finds this file looks for the adapter's weights, which are left out.
_ADAPTER_CONFIG = "adapter_config.json"
# diffusers and sentence-transformers list the subfolders of a model's parts in these.
_PIPELINE, _MODULES = "model_index.json", "modules.json"


class Part(NamedTuple):
    prefix: str  # This is empty, or a subfolder's path and a slash.
    folder: str
    weights: str

    @property
    def stem(self) -> str:
        """How its loader expects the names of the files of weights to begin."""
        name = os.path.basename(self.weights)
        return next((stem for stem in _STEMS if name.startswith(stem)), _STEMS[0])


class Contents(NamedTuple):
    parts: list[Part]
    copies: dict[str, NewFile | Link]
    left_out: list[str]  # These include the parts' own weights.


def contents_of(source: str) -> Contents:
    files = copied_files(source)
    folders: dict[str, list[str]] = {"": []}
    for path in files:
        folders.setdefault(posixpath.dirname(path), []).append(posixpath.basename(path))
    is_composite = _PIPELINE in files or _MODULES in files
    parts = [
        part
        for inner, names in folders.items()
        if (part := _part(source, inner, names, is_composite)) is not None
    ]
    # A pipeline may have a second copy of all its parts in one file at the top.
    lacks_config = CONFIG not in files and not is_composite and any(map(_is_weights, folders[""]))
    if not parts or lacks_config:
        raise file_error(source, f"a model's folder needs {CONFIG} and safetensors weights")
    for file in files.values():
        if isinstance(file, Link) and os.path.isdir(file.original) and weights_in(file.original):
            raise file_error(
                file.original, "links to weights outside the folder; copy them into it"
            )
    stale = {part.prefix + name for part in parts for name in (*SIDE_CONFIGS, _ADAPTER_CONFIG)}
    left_out = [path for path in files if path in stale or _is_weights(path)]
    for path in left_out:
        del files[path]
    return Contents(parts, files, left_out)


def _part(source: str, inner: str, names: Collection[str], is_composite: bool) -> Part | None:
    folder = os.path.join(source, inner) if inner else source
    if _SECOND_COPY in inner.split("/") or _PIPELINE in names:
        return None
    # sentence-transformers numbers its parts' folders. Not every such part has a config.
    is_component = is_composite or re.match(r"\d+_", inner) is not None
    has_usual_name = any(f"{stem}.safetensors" in names for stem in _STEMS)
    if CONFIG not in names and not (is_component and has_usual_name):
        return None
    if (weights := _own_weights(folder, names)) is not None:
        return Part(inner and f"{inner}/", folder, weights)
    # Leaving such weights out would give a model that lacks a part.
    for name in names:
        is_needed = not inner or (is_component and "pytorch_model" in name)
        if is_needed and _is_weights(name):
            cause = "is not read, and the model has no safetensors weights of its own beside it"
            raise file_error(os.path.join(folder, name), cause)
    return None


def _is_weights(path: str) -> bool:
    return is_weights_name(path) or _OTHER_FORM.search(path) is not None


def _own_weights(folder: str, names: Collection[str]) -> str | None:
    for stem in _STEMS:
        for name in (f"{stem}.safetensors", f"{stem}.safetensors.index.json"):
            if name in names:
                return os.path.join(folder, name)
    if all(map(_OTHER_MODEL.match, filter(is_weights_name, names))):
        return None
    path = main_weights(folder)
    return None if _OTHER_MODEL.match(os.path.basename(path)) else path
