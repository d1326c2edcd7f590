"""A model's ``config.json``: the format that it describes, and the config of a converted model."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TypeAlias

from ndcore._files.formats.safetensors import json_file
from ndcore._files.links import is_followed
from ndcore._files.model_config import (
    CONFIG,
    DESCRIPTIONS,
    DTYPE_KEYS,
    SIDE_CONFIGS,
    Json,
    parts_of,
)
from ndcore._files.new_files import NewFile, file_of_json
from ndcore._files.source import file_error
from ndcore._models.weights.formats import (
    awq,
    bitsandbytes,
    compressed_tensors,
    fp8,
    gpt_oss,
    gptq,
    modelopt,
)
from ndcore._models.weights.inventory import FLOATS, Inventory, Weights
from ndcore._models.weights.settings import Settings

Format: TypeAlias = Callable[[Settings, Inventory], Weights]

METHODS: dict[str, Format] = {
    "fp8": fp8.weights,
    "compressed-tensors": compressed_tensors.weights,
    "mxfp4": gpt_oss.weights,
    "modelopt": modelopt.weights,
    "gptq": gptq.weights,
    "awq": awq.weights,
    "bitsandbytes": bitsandbytes.weights,
}
_WEIGHTS_FILE = "transformers_weights"


class Config:
    def __init__(self, folder: str | None, top: str | None = None) -> None:
        """``top`` holds the whole model. A lone file has no folder, and so an empty config."""
        self._top, self._is_top = top or folder or "", top in (None, folder)
        self.path = os.path.join(folder or "", CONFIG)
        self.exists = folder is not None and os.path.lexists(self.path)
        self.fields: Json = json_file(self.path) if self.exists else {}
        self.method: str | None = None
        self.settings = Settings({})
        if folder is not None:
            self._find_description(folder)

    @property
    def dtype(self) -> str | None:
        given = (part.get(key) for _, part in parts_of(self.fields) for key in DTYPE_KEYS)
        return next((name for name in given if name in FLOATS), None)

    @property
    def model_types(self) -> list[str]:
        given = (part.get("model_type") for _, part in parts_of(self.fields))
        return [kind for kind in given if type(kind) is str]

    @property
    def is_for_transformers(self) -> bool:
        """Other libraries read no block FP8, and pass every key of a config to a constructor."""
        if "model_type" in self.fields:
            return True
        return self.exists and self._is_top and "_class_name" not in self.fields

    def _find_description(self, folder: str) -> None:
        places: dict[str, Json] = {}
        for prefix, part in parts_of(self.fields):
            holder = Settings({self.path: part})
            if type(mlx := part.get("quantization")) is dict and "bits" in mlx:
                raise holder.error("MLX's quantization is not supported")
            for key in DESCRIPTIONS:
                if holder.section(key).names():
                    places[f"{self.path}, {prefix}{key}"] = part[key]
        implied = "bitsandbytes" if Settings(places).get("load_in_4bit") else None
        for name, method in SIDE_CONFIGS.items():
            if os.path.lexists(path := os.path.join(folder, name)):
                fields = json_file(path)
                inner = fields.get("quantization")  # where ModelOpt's file has its settings
                places[path] = inner if type(inner) is dict else fields
                implied = implied or method
        if places:
            self.settings = Settings(places)
            self.method = self.settings.choice("quant_method", METHODS, default=implied)

    def require_weights(self, path: str) -> None:
        """A config may send its loader to another file than the usual one."""
        if self.fields.get(_WEIGHTS_FILE) not in (None, os.path.basename(path)):
            cause = f"{_WEIGHTS_FILE} names other weights than {os.path.basename(path)}"
            raise file_error(self.path, cause)

    def converted(self, dtype: str | None, description: Json | None) -> NewFile:
        """With another description or none, and with ``dtype`` unless that is None."""
        names_model = "model_type" in self.fields or "_class_name" in self.fields
        if not (names_model or is_followed(self.path, self._top)):
            raise file_error(self.path, "links to a file outside the folder that names no model")
        fields = json_file(self.path)
        fields.pop(_WEIGHTS_FILE, None)
        for _, part in parts_of(fields):
            for key in DESCRIPTIONS:
                part.pop(key, None)
            if dtype is not None:
                part.update({key: dtype for key in DTYPE_KEYS if key in part})
        if dtype is not None and self.is_for_transformers and not fields.keys() & DTYPE_KEYS:
            fields["dtype"] = dtype
        if description is not None:
            fields["quantization_config"] = description
        return file_of_json(fields, [self.path])
