"""The tensors of a quantised model, from which a format takes those that it understands."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from math import prod
from typing import TypeAlias

from ndcore._core.dtypes import POWERS_OF_TWO, DType, name_of
from ndcore._core.errors import FileFormatError
from ndcore._core.layout import Shape
from ndcore._files.lazy_tensor import LazyTensor
from ndcore._files.source import file_error
from ndcore._models.weights.settings import quoted
from ndcore._models.weights.views import ReadAhead, reshaped

# What a format gives: each plain weight, by its name.
Weights: TypeAlias = Iterator[tuple[str, LazyTensor]]

FLOATS = ("float32", "bfloat16", "float16")
FLOAT8 = ("float8_e4m3fn",)
EXPONENTS = (POWERS_OF_TWO, "uint8")
WORDS = ("int32",)


class Inventory:
    def __init__(self, place: str, tensors: Mapping[str, LazyTensor], dtype: DType) -> None:
        self.place = place
        self.left = dict(tensors)  # those that no format has taken
        self.dtype = dtype  # of the plain weights
        self.read_ahead = ReadAhead()

    def error(self, name: str, message: str) -> FileFormatError:
        return file_error(self.place, f"tensor {quoted(name)} {message}")

    def stems(self, *suffixes: str) -> list[str]:
        """What precedes any of the suffixes in the names that are left, once each."""
        found = (
            name.removesuffix(suffix)
            for name in self.left
            for suffix in suffixes
            if name.endswith(suffix)
        )
        return list(dict.fromkeys(found))

    def modules(self, *suffixes: str) -> list[str]:
        """Those with a tensor that has any of the suffixes, or whose weight can only be codes."""
        coded = [m for m in self.stems(".weight") if self.left[f"{m}.weight"].dtype.itemsize == 1]
        return list(dict.fromkeys(self.stems(*suffixes) + coded))

    def take(
        self,
        name: str,
        dtypes: Collection[str],
        shape: Shape | None = None,
        *,
        rank: int | None = None,
    ) -> LazyTensor:
        """A single element may be stored with any rank."""
        if name not in self.left:
            raise self.error(name, "is missing")
        tensor = self.left.pop(name)
        if (dtype := tensor.packed or name_of(tensor.dtype)) not in dtypes:
            raise self.error(name, f"must be {' or '.join(dtypes)}, but is {dtype}")
        if rank not in (None, len(tensor.shape)):
            raise self.error(name, f"must have {rank} axes, but has shape {tensor.shape}")
        if shape is None or shape == tensor.shape:
            return tensor
        if prod(shape) == prod(tensor.shape) == 1:
            return reshaped(tensor, shape)
        raise self.error(
            name, f"has shape {tensor.shape}, but the config and the weight need {shape}"
        )

    def take_scales(
        self, name: str, shape: Shape, block: Shape, dtypes: Collection[str] = FLOATS
    ) -> LazyTensor:
        """One scale for each block of a weight."""
        return self.take(name, dtypes, grid(shape, block))


def grid(shape: Shape, block: Shape) -> Shape:
    """The number of blocks along each axis, where a length of -1 is the whole axis."""
    return tuple(
        min(extent, 1) if length == -1 else -(-extent // length)
        for extent, length in zip(shape, block, strict=True)
    )
