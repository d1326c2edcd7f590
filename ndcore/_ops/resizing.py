"""Resampling images."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, SupportsIndex

from ndcore._core.arguments import choice, distinct_axes, integers, shown
from ndcore._core.dtypes import BYTE
from ndcore._core.errors import ArgumentError, DTypeError, ShapeError
from ndcore._core.plan import Plan
from ndcore._core.resize_step import FILTERS, MAX_SIDE, Resize
from ndcore._dispatch.calling import call
from ndcore._dispatch.planner import planned
from ndcore._interop import pillow
from ndcore._interop.kinds import ArrayLike, one_to_one

__all__ = ["resize"]

# Palette indices, and bytes that are signed, have no meaningful average as uint8.
_NEAREST_ONLY_MODES = ("P", "PA", "LAB")


@planned("resize", varying=["size"])
def _resize(plan: Plan, size: object, curve: object, axes: object, first: object) -> None:
    (image,) = plan.inputs
    name = choice(curve, FILTERS, "filter")
    if image.dtype != BYTE:
        raise DTypeError(f"resizes only uint8, got {image.dtype}")
    if image.ndim < 2:
        raise ShapeError(f"needs a height and a width, got shape {image.shape}")
    sides, pair = integers(size, "size", least=1), distinct_axes(axes, image.ndim)
    if len(sides) != 2:
        raise ArgumentError(f"size must be (height, width), got {shown(size)}")
    if len(pair) != 2:
        raise ArgumentError(f"axes must be those of the height and the width, got {shown(axes)}")
    if 0 in image.shape:
        raise ShapeError(f"cannot resize an empty array, of shape {image.shape}")
    (height, width), (old_height, old_width) = sides, (image.shape[axis] for axis in pair)
    if any(side > MAX_SIDE for side in (height, width, old_height, old_width)):
        raise ShapeError(f"a height or width is above the limit of {MAX_SIDE}")
    if first is None:
        is_height_first = old_height > height and old_height - height > 2 * (old_width - width)
    else:
        is_height_first = choice(first, ("height", "width"), "first") == "height"

    shape = list(image.shape)
    shape[pair[0]], shape[pair[1]] = sides
    target = plan.output(tuple(shape), BYTE)
    if height == old_height and width == old_width:
        plan.copy(image, target)
        return
    order = (*pair, *(axis for axis in range(image.ndim) if axis not in pair))
    plan.steps.append(
        Resize(image.permute(order), target.permute(order), FILTERS.index(name), is_height_first)
    )


@one_to_one
def resize(
    image: ArrayLike,
    size: Sequence[SupportsIndex],
    filter: Literal["nearest", "box", "bilinear", "bicubic", "lanczos"] = "bilinear",  # noqa: A002
    *,
    axes: Sequence[SupportsIndex] = (0, 1),
    first: Literal["height", "width"] | None = None,
    out: ArrayLike | None = None,
) -> Any:
    """A uint8 image at a new (height, width), with the very bytes of Pillow 13's ``resize``.

    ``axes`` are the height's and the width's. All others are independent, so an alpha channel is
    not premultiplied. Each axis is rounded in turn, and ``first="width"`` gives Pillow 12's order.

    >>> nd.resize(np.array([[0, 100], [100, 200]], "uint8"), (1, 4))
    array([[ 50,  75, 125, 150]], dtype=uint8)
    """
    if pillow.is_image(image):
        if image.mode in _NEAREST_ONLY_MODES and filter != "nearest":
            raise ArgumentError(
                f"resize: an image of mode {image.mode} takes only the nearest filter; "
                'call its convert("RGB") first'
            )
        image = pillow.pixels_of(image)
    return call(_resize, (image,), (size, filter, axes, first), out)
