"""Ops that move spatial blocks to the channel or batch axis, and back."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from typing import Any, SupportsIndex

from ndcore._core.arguments import choice, integer, integers, pairs
from ndcore._core.dtypes import native
from ndcore._core.errors import ShapeError
from ndcore._core.layout import Layout, Shape
from ndcore._core.plan import Plan
from ndcore._core.symbols import smaller
from ndcore._dispatch.calling import call
from ndcore._dispatch.planner import planned
from ndcore._interop.kinds import ArrayLike, DataFormat, Integers, PadWidth, one_to_one
from ndcore._ops.common import MAX_BLOCKS

__all__ = ["batch_to_space_nd", "depth_to_space", "space_to_batch_nd", "space_to_depth"]

# The axes that show each format as NHWC, and those that undo it.
_TO_NHWC = {"NHWC": (0, 1, 2, 3), "NCHW": (0, 2, 3, 1)}
_FROM_NHWC = {"NHWC": (0, 1, 2, 3), "NCHW": (0, 3, 1, 2)}


def _image_input(plan: Plan, block: Any, data_format: Any) -> Layout:
    (x,) = plan.inputs
    integer(block, "the block size", least=1)
    if x.ndim != 4:
        raise ShapeError(f"needs rank 4, got rank {x.ndim}")
    return x.permute(_TO_NHWC[choice(data_format, _TO_NHWC, "data_format")])


def _image_output(plan: Plan, nhwc: Shape, data_format: str) -> Layout:
    shape = tuple(nhwc[axis] for axis in _FROM_NHWC[data_format])
    return plan.output(shape, plan.inputs[0].dtype).permute(_TO_NHWC[data_format])


def _as_blocks(space: Layout, depth: Layout, block: int) -> tuple[Layout, Layout]:
    """Both NHWC images as (N, rows, columns, block, block, C)."""
    _, rows, columns, _ = depth.shape
    split = space.split(2, columns, block).split(1, rows, block)
    return split.permute((0, 1, 3, 2, 4, 5)), depth.split(3, block, block, space.shape[3])


@planned("space_to_depth")
def plan_space_to_depth(plan: Plan, block: int, data_format: str) -> None:
    x = _image_input(plan, block, data_format)
    n, h, w, c = x.shape
    if h % block or w % block:
        raise ShapeError(f"height {h} and width {w} must be multiples of the block size {block}")
    target = _image_output(plan, (n, h // block, w // block, c * block * block), data_format)
    plan.copy(*_as_blocks(x, target, block))


@one_to_one
def space_to_depth(
    x: ArrayLike,
    block_size: SupportsIndex,
    data_format: DataFormat = "NHWC",
    *,
    out: ArrayLike = None,
) -> Any:
    """Move each square of pixels into the channels, in TensorFlow's order. ``"NCHW"`` works too.

    >>> nd.space_to_depth(np.arange(4).reshape(1, 2, 2, 1), 2)
    array([[[[0, 1, 2, 3]]]])
    """
    return call(plan_space_to_depth, (x,), (block_size, data_format), out)


@planned("depth_to_space")
def plan_depth_to_space(plan: Plan, block: int, data_format: str) -> None:
    x = _image_input(plan, block, data_format)
    n, h, w, c = x.shape
    if c % (block * block):
        raise ShapeError(f"{c} channels must be a multiple of {block} x {block}")
    target = _image_output(plan, (n, h * block, w * block, c // (block * block)), data_format)
    space, depth = _as_blocks(target, x, block)
    plan.copy(depth, space)


@one_to_one
def depth_to_space(
    x: ArrayLike,
    block_size: SupportsIndex,
    data_format: DataFormat = "NHWC",
    *,
    out: ArrayLike = None,
) -> Any:
    """The inverse of ``space_to_depth``; ONNX's DCR mode.

    >>> nd.depth_to_space(np.zeros((1, 2, 3, 8)), 2).shape
    (1, 4, 6, 2)
    """
    return call(plan_depth_to_space, (x,), (block_size, data_format), out)


def _block_arguments(x: Layout, block_shape: Any, amounts: Any) -> tuple[Shape, list[Shape]]:
    blocks = integers(block_shape, "the block sizes", least=1)
    if len(blocks) >= x.ndim:
        raise ShapeError(f"{len(blocks)} block sizes need rank {len(blocks) + 1} or more")
    return blocks, pairs(amounts, len(blocks), "the amounts")


def _as_grid(batched: Layout, blocks: Shape) -> Layout:
    """The batched array as (N, quotient 1, block 1, quotient 2, block 2, ..., the rest)."""
    count = len(blocks)
    split = batched.split(0, *blocks, batched.shape[0] // prod(blocks))
    spatial = [axis for k in range(count) for axis in (count + 1 + k, k)]
    return split.permute([count, *spatial, *range(2 * count + 1, split.ndim)])


def _spans(start: int, stop: int, block: int) -> list[Shape]:
    """A range of positions as up to three (first position, whole blocks, length of each)."""
    head = smaller(-start % block, stop - start)
    whole, tail = divmod(stop - start - head, block)
    spans = [(start, 1, head), (start + head, whole, block), (stop - tail, 1, tail)]
    return [span for span in spans if span[1] * span[2]]


def _in_grid(grid: Layout, k: int, span: Shape) -> Layout:
    quotient, remainder = divmod(span[0], grid.shape[2 * k + 2])
    return grid.slice(2 * k + 1, quotient, span[1]).slice(2 * k + 2, remainder, span[2])


def _pieces(
    space: Layout, grid: Layout, starts: Sequence[int], spans: Sequence[list[Shape]]
) -> Iterator[tuple[Layout, Layout]]:
    """Matching views of the plain array and of the grid, which together cover the former."""
    for chosen in product(*spans):
        plain, gridded = space, grid
        for k, span in reversed(list(enumerate(chosen))):
            position, count, length = span
            plain = plain.slice(k + 1, position - starts[k], count * length)
            plain, gridded = plain.split(k + 1, count, length), _in_grid(gridded, k, span)
        yield plain, gridded


def _exchange(
    plan: Plan, space: Layout, grid: Layout, amounts: Sequence[Shape], *, to_grid: bool
) -> None:
    """Copy between an unpadded array and its place in a grid."""
    starts, blocks = [before for before, _ in amounts], grid.shape[2 : 2 * len(amounts) + 1 : 2]
    spans = [_spans(s, s + space.shape[k + 1], blocks[k]) for k, s in enumerate(starts)]
    if prod(map(len, spans)) <= MAX_BLOCKS:
        moves = list(_pieces(space, grid, starts, spans))
    else:
        widened = [space.shape[k + 1] + sum(pair) for k, pair in enumerate(amounts)]
        shape = (space.shape[0], *widened, *space.shape[len(starts) + 1 :])
        whole = middle = plan.temporary(shape, native(space.dtype))
        for k, start in reversed(list(enumerate(starts))):
            middle = middle.slice(k + 1, start, space.shape[k + 1])
            whole = whole.split(k + 1, widened[k] // blocks[k], blocks[k])
        moves = [(space, middle), (whole, grid)]
    for pair in moves if to_grid else [move[::-1] for move in reversed(moves)]:
        plan.copy(*pair)


@planned("space_to_batch_nd", varying=["paddings"])
def plan_space_to_batch(plan: Plan, block_shape: object, paddings: object) -> None:
    (x,) = plan.inputs
    blocks, amounts = _block_arguments(x, block_shape, paddings)
    padded = [x.shape[k + 1] + sum(pair) for k, pair in enumerate(amounts)]
    if any(length % block for length, block in zip(padded, blocks, strict=True)):
        raise ShapeError(f"padded lengths {tuple(padded)} must be multiples of the blocks {blocks}")
    quotients = [length // block for length, block in zip(padded, blocks, strict=True)]
    shape = (x.shape[0] * prod(blocks), *quotients, *x.shape[len(blocks) + 1 :])
    grid = _as_grid(plan.output(shape, x.dtype), blocks)
    _exchange(plan, x, grid, amounts, to_grid=True)
    for k, (before, after) in enumerate(amounts):
        for start, stop in ((0, before), (padded[k] - after, padded[k])):
            for span in _spans(start, stop, blocks[k]):
                plan.zero(_in_grid(grid, k, span))


@one_to_one
def space_to_batch_nd(
    x: ArrayLike, block_shape: Integers, paddings: PadWidth = 0, *, out: ArrayLike = None
) -> Any:
    """Pad the axes after the first with zeros, and move each position in a block to the batch.

    >>> nd.space_to_batch_nd(np.array([[1, 2, 3]]), [2], [(0, 1)])
    array([[1, 3],
           [2, 0]])
    """
    return call(plan_space_to_batch, (x,), (block_shape, paddings), out)


@planned("batch_to_space_nd", varying=["crops"])
def plan_batch_to_space(plan: Plan, block_shape: object, crops: object) -> None:
    (x,) = plan.inputs
    blocks, amounts = _block_arguments(x, block_shape, crops)
    if x.shape[0] % prod(blocks):
        raise ShapeError(
            f"batch {x.shape[0]} must be a multiple of the {prod(blocks)} block positions"
        )
    lengths = [x.shape[k + 1] * blocks[k] - sum(pair) for k, pair in enumerate(amounts)]
    if any(length < 0 for length in lengths):
        raise ShapeError(f"crops {amounts} are longer than the axes")
    shape = (x.shape[0] // prod(blocks), *lengths, *x.shape[len(blocks) + 1 :])
    _exchange(plan, plan.output(shape, x.dtype), _as_grid(x, blocks), amounts, to_grid=False)


@one_to_one
def batch_to_space_nd(
    x: ArrayLike, block_shape: Integers, crops: PadWidth = 0, *, out: ArrayLike = None
) -> Any:
    """The inverse of ``space_to_batch_nd``, with crops in place of paddings.

    >>> nd.batch_to_space_nd(np.array([[1, 3], [2, 0]]), [2], [(0, 1)])
    array([[1, 2, 3]])
    """
    return call(plan_batch_to_space, (x,), (block_shape, crops), out)
