"""``rearrange`` of a Dask array: split the axes, convert and permute each block, and merge them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import dask.array as da

from ndcore._core.errors import DTypeError
from ndcore._core.layout import Layout
from ndcore._ops.lazy import moves
from ndcore._ops.lazy.blockwise import as_dtype, converted
from ndcore._ops.lazy.conversion import Conversion
from ndcore._ops.patterns import Group, flat, named_axes, parsed
from ndcore._ops.rearranging import axis_lengths


def rearranged(inputs: Sequence[Any], result: Layout, args: tuple[Any, ...]) -> Any:
    text, named, given, reverse, _, names, rounding, along = args
    x, operands = inputs[0], dict(zip(names, inputs[1:], strict=True))
    x = _stacked(x, result, operands, rounding) if type(x) is tuple else moves.lazy(x)
    pattern = parsed(text).for_rank(x.ndim)
    lengths = axis_lengths(pattern, x.shape, dict(zip(named, given, strict=True)))

    def long(group: Group) -> Group:
        return tuple(name for name in group if lengths[name] > 1)

    before, after = long(flat(pattern.left)), long(flat(pattern.right))
    backward = long(flat(named_axes(reverse, pattern.left, "reverse")))
    group = None if along is None else long(named_axes(along, pattern.left, "along")[0])
    if "table" in operands and operands["table"].ndim > 1 and len(group or ()) > 1:
        assert group is not None
        axis = next(k for k, each in enumerate(pattern.left) if group[0] in each)
        table = _table_along(operands.pop("table"), x.ndim, axis, group, backward, lengths)
        x = converted(x, Conversion(tuple(range(x.ndim)), result.dtype, {"table": table}, rounding))

    x = moves.reshaped(x, tuple(lengths[name] for name in before))
    x = moves.flipped(x, map(before.index, backward))
    sources = (*(name for name in after if name not in before), *before)
    x = moves.broadcast(x, tuple(lengths[name] for name in sources))
    for name, operand in operands.items():
        entries = operand.shape[-1:] * (name == "table")
        shape = operand.shape[: operand.ndim - len(entries)]
        sides = [group] if group is not None and len(shape) == 1 else pattern.right
        pairs = zip(reversed(shape), reversed(sides), strict=False)
        varying = long(flat(reversed([names for extent, names in pairs if extent > 1])))
        operands[name] = _along(operand, varying, after, lengths, entries)
    axes = tuple(map(sources.index, after))
    x = converted(x, Conversion(axes, result.dtype, operands, rounding))
    return moves.reshaped(x, result.shape)


def _stacked(items: Sequence[Any], result: Layout, operands: Mapping[str, Any], how: str) -> Any:
    dtypes = {item.dtype.newbyteorder("=") for item in items}
    if len(dtypes) > 1 and operands:
        raise DTypeError("scales Dask arrays of only one dtype at a time; cast them first")
    dtype = dtypes.pop() if len(dtypes) == 1 else result.dtype.newbyteorder("=")
    return da.stack([as_dtype(moves.lazy(item), dtype, how) for item in items])


def _along(
    operand: Any, varying: Group, after: Group, lengths: Mapping[str, int], entries: tuple[int, ...]
) -> Any:
    """From the order of ``varying`` to all of the result's split axes."""
    operand = moves.reshaped(operand, (*(lengths[name] for name in varying), *entries))
    order = [varying.index(name) for name in after if name in varying]
    operand = operand.transpose([*order, *range(len(order), operand.ndim)])
    shape = tuple(lengths[name] if name in varying else 1 for name in after)
    return moves.reshaped(operand, shape + entries)


def _table_along(
    table: Any, rank: int, axis: int, group: Group, backward: Group, lengths: Mapping[str, int]
) -> Any:
    """A table's rows go along one axis, so this one must be used before that axis is split."""
    if len(table) > 1:
        rows = moves.reshaped(table, (*(lengths[name] for name in group), table.shape[-1]))
        rows = rows[tuple(slice(None, None, -1 if name in backward else 1) for name in group)]
        table = moves.reshaped(rows, table.shape)
    return table[(*[None] * axis, slice(None), *[None] * (rank - axis - 1))]
