"""Resampling images."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from math import prod
from typing import Any, Literal, SupportsIndex, TypeAlias

import numpy as np

from ndcore._core.arguments import choice, distinct_axes, integers, shown
from ndcore._core.dtypes import BYTE
from ndcore._core.errors import ArgumentError, DTypeError, ShapeError
from ndcore._core.layout import Shape
from ndcore._core.plan import Plan
from ndcore._core.records import has_holes
from ndcore._core.resize_step import FILTERS, LIBRARIES, MAX_SIDE, Resize
from ndcore._dispatch.calling import call
from ndcore._dispatch.planner import planned
from ndcore._interop import pillow
from ndcore._interop.freezing import freeze
from ndcore._interop.kinds import ArrayLike, one_to_one

__all__ = ["resize"]

Filter: TypeAlias = Literal["nearest", "box", "bilinear", "bicubic", "lanczos"] | int | Enum

_FILTERS_OF = {
    "pillow": FILTERS,
    "torch": ("nearest", "bilinear", "bicubic", "lanczos"),
    "opencv": ("nearest", "bilinear"),
}
_PILLOW_CONSTANTS = {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic", 4: "box"}
# Palette indices, and bytes that are signed, have no meaningful average as uint8.
_NEAREST_ONLY_MODES = ("P", "PA", "LAB")
_ALPHA_MODES = ("RGBA", "LA")
_USUAL_CHANNELS = 4  # grey, colour, and either with alpha
_MOST_CHANNELS = 512


def _starts_with_sides(shape: Shape) -> bool:
    """Whether the first two axes can well be a height and a width, and not a batch or planes."""
    first, second, *others = shape
    if all(extent <= _USUAL_CHANNELS for extent in others):
        return True
    if len(others) > 1:
        return all(4 * extent <= first and 4 * extent <= second for extent in others)
    if second <= _USUAL_CHANNELS:
        return True
    (last,) = others
    has_few_planes = first <= _USUAL_CHANNELS or (2 * first <= second and 2 * first <= last)
    return not has_few_planes and last <= _MOST_CHANNELS


def _side_axes(shape: Shape, axes: object) -> Shape:
    if len(shape) < 2:
        raise ShapeError(f"needs a height and a width, got shape {shape}")
    if 0 in shape:
        raise ShapeError(f"cannot resize an empty array, of shape {shape}")
    if axes is None and not _starts_with_sides(shape):
        raise ShapeError(
            f"shape {shape} does not seem to start with a height and a width; name them by axes, "
            "such as axes=(-2, -1) for channels first, or axes=(-3, -2) for channels last"
        )
    pair = (0, 1) if axes is None else distinct_axes(axes, len(shape))
    if len(pair) != 2:
        raise ArgumentError(f"axes must be those of the height and the width, got {shown(axes)}")
    return pair


def _is_height_first(old: Shape, new: Shape, library: str, first: object) -> bool:
    if first is not None:
        if library != "pillow":
            raise ArgumentError(f"first is only for like='pillow'; {library} has one order")
        return choice(first, ("height", "width"), "first") == "height"
    return library == "pillow" and old[0] > new[0] and old[0] - new[0] > 2 * (old[1] - new[1])


def _rounds_to_even(old: Shape, new: Shape, channels: Shape) -> bool:
    """OpenCV halves by averaging, and rounds ties up only for the channels that it vectorises."""
    return old[0] == 2 * new[0] and old[1] == 2 * new[1] and prod(channels) not in (1, 3, 4)


def _plan_resize(
    plan: Plan,
    size: object,
    curve: object,
    like: object,
    axes: object,
    first: object,
    mode: str,
) -> None:
    (image,) = plan.inputs
    listed_rows = plan.items.totals[0] if plan.items else 0
    shape = (listed_rows, *image.shape[1:]) if plan.items else image.shape
    library = choice(like, _FILTERS_OF, "like")
    name = choice(curve, _FILTERS_OF[library], f"with like={library!r}, filter")
    if image.dtype != BYTE and name != "nearest":
        raise DTypeError(f"resizes only uint8, got {image.dtype}; the nearest filter takes any")
    new = integers(size, "size", least=1)
    if len(new) != 2:
        raise ArgumentError(f"size must be (height, width), got {shown(size)}")
    pair = _side_axes(shape, axes)
    old = (shape[pair[0]], shape[pair[1]])
    if any(side > MAX_SIDE for side in (*old, *new)):
        raise ShapeError(f"a height or width is above the limit of {MAX_SIDE}")
    is_height_first = _is_height_first(old, new, library, first)

    sides = dict(zip(pair, new, strict=True))
    result = plan.output(tuple(sides.get(axis, n) for axis, n in enumerate(shape)), image.dtype)
    if old == new:
        return plan.join(result, 0) if plan.items else plan.copy(image, result)
    # The step moves whole elements as they are.
    is_direct = result.dtype == image.dtype and not has_holes(image.dtype)
    target = result if is_direct else plan.temporary(result.shape, image.dtype)
    order = (*pair, *(axis for axis in range(image.ndim) if axis not in pair))
    averages, pillow_mode = name != "nearest", mode if library == "pillow" else ""
    step = Resize(
        image.permute(order),
        target.permute(order),
        FILTERS.index(name),
        LIBRARIES.index("pillow16" if pillow_mode.startswith("I;16") else library),
        is_height_first,
        averages and pillow_mode in _ALPHA_MODES and 2 not in pair,
        averages and library == "opencv" and _rounds_to_even(old, new, shape[max(pair) + 1 :]),
        listed_rows,
    )
    plan.steps.append(step)
    return None if is_direct else plan.copy(target, result)


_resize = planned("resize", varying=["size"])(_plan_resize)
_resize_blocks = planned("resize", varying=["size"], takes_list=True)(_plan_resize)


def _filter_name(constant: object, like: object) -> object:
    if isinstance(constant, Enum):
        return constant.name.lower()
    # OpenCV's own constants are the same numbers as Pillow's, with other meanings.
    if like == "opencv" or isinstance(constant, bool) or not isinstance(constant, int | np.integer):
        return constant
    return _PILLOW_CONSTANTS.get(int(constant), constant)


@one_to_one
def resize(
    image: ArrayLike,
    size: Sequence[SupportsIndex],
    filter: Filter = "bilinear",  # noqa: A002
    *,
    like: Literal["pillow", "torch", "opencv"] = "pillow",
    axes: Sequence[SupportsIndex] | None = None,
    first: Literal["height", "width"] | None = None,
    out: ArrayLike | None = None,
) -> Any:
    """An image at a new (height, width), with the very bytes of Pillow 13, torchvision or OpenCV.

    ``axes`` are the height's and the width's: (0, 1), unless the shape shows that they are not.
    The image is uint8, or for ``"nearest"`` of any dtype. ``filter`` may be one of Pillow's
    constants. ``first`` is the axis that Pillow resamples first, which differs between releases.

    >>> nd.resize(np.array([[0, 100], [100, 200]], "uint8"), (1, 4))
    array([[ 50,  75, 125, 150]], dtype=uint8)
    >>> nd.resize(np.array([[7, -1, 300]]), (1, 6), "nearest", like="opencv")
    array([[  7,   7,  -1,  -1, 300, 300]])
    """
    name = filter if type(filter) is str else _filter_name(filter, like)
    if not pillow.is_image(image):
        return call(_resize, (image,), (size, name, like, axes, first, ""), out)
    blocks = pillow.blocks_of(image)
    if image.mode in _NEAREST_ONLY_MODES and name != "nearest":
        raise ArgumentError(
            f"resize: an image of mode {image.mode} takes only the nearest filter; "
            'call its convert("RGB") first'
        )
    args = (size, name, like, axes, first, image.mode)
    if len(blocks) == 1:
        return call(_resize, blocks, args, out)
    if axes is None or freeze(axes) in ((0, 1), (-blocks[0].ndim, 1 - blocks[0].ndim)):
        return call(_resize_blocks, (blocks,), args, out)
    return call(_resize, (np.concatenate(blocks),), args, out)
