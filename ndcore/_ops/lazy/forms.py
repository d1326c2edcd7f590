"""The table from each op to its lazy form over Dask's own functions.

The op's planner runs first, on stand-ins, so every error comes at the call and a form is given
checked arguments and the layout of its result.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod
from typing import Any, NamedTuple, TypeAlias

import dask.array as da
import numpy as np

from ndcore._core.arguments import distinct_axes, integers, one_axis, order_letter
from ndcore._core.dtypes import BOOL, BYTE, native
from ndcore._core.errors import ArgumentError, ExchangeError
from ndcore._core.layout import Layout
from ndcore._core.plan import Plan
from ndcore._dispatch.calling import run
from ndcore._dispatch.operands import Operand, as_operand
from ndcore._dispatch.planner import Planner, part_bounds
from ndcore._interop.pytorch import is_tensor
from ndcore._interop.stores import Store, as_store, stand_in, zeros_in_no_memory
from ndcore._ops import padding, reordering
from ndcore._ops.converting import cast
from ndcore._ops.lazy import blockwise, moves, store_parts
from ndcore._ops.lazy.conversion import CONVERSIONS, Conversion, conversion_of
from ndcore._ops.lazy.patterns import rearranged


class Call(NamedTuple):
    planner: Planner
    inputs: Sequence[Any]  # Dask arrays and ndarrays; the first may be a tuple of them
    args: tuple[Any, ...]
    plan: Plan

    @property
    def result(self) -> Layout:
        return self.plan.outputs[0]

    @property
    def x(self) -> Any:
        """Input 0, as a Dask array in native byte order."""
        return blockwise.as_dtype(moves.lazy(self.inputs[0]), native(self.inputs[0].dtype))

    @property
    def items(self) -> list[Any]:
        """Those that have elements, in the result's dtype."""
        present = [moves.lazy(item) for item in self.inputs[0] if item.size]
        return [blockwise.as_dtype(item, self.result.dtype) for item in present]


Form: TypeAlias = Callable[..., Any]  # takes a Call, and then the planner's arguments

FORMS: dict[str, Form] = {}
INSTEAD = {
    "batch": "use pad and stack",
    "space_to_depth": "use rearrange",
    "depth_to_space": "use rearrange",
    "space_to_batch_nd": "use pad and rearrange",
    "batch_to_space_nd": "use rearrange and slice",
    "linear_copy": "use reshape or bitcast",
    "resize": "use map_blocks on chunks that hold whole images",
    "scatter": "use where, or assign to the Dask array by index",
    "scatter_nd": "use where, or assign to the Dask array by index",
    "scatter_along_axis": "use map_blocks on chunks that hold the whole axis",
    "take_along_axis": "use gather_nd, or map_blocks on chunks that hold the whole axis",
    "argwhere": "use dask.array.argwhere, whose result has chunks of unknown length",
    "compress": "use gather, or dask.array.compress",
    "quantize": "use convert_file for a checkpoint",
    "dequantize": "use convert_file for a checkpoint",
}


def lazily(planner: Planner, arrays: Sequence[Any], args: tuple[Any, ...], out: Any) -> Any:
    name = planner.name
    if name not in FORMS:
        advice = f"{INSTEAD[name]}, or call" if name in INSTEAD else "call"
        raise ExchangeError(f"takes no Dask array, having no lazy form; {advice} compute() first")
    if out is not None:
        raise ArgumentError("takes no out with a Dask array; use dask.array.store")
    imported = _each(_imported, planner, arrays)
    described = list(imported)
    if name in CONVERSIONS and isinstance(x := imported[0], da.Array):
        # An axis of unknown length counts as 1, so that no factor can vary along it.
        described[0] = zeros_in_no_memory(tuple(n if n == n else 1 for n in x.shape), x.dtype)
    plan = planner.plan(_each(_described, planner, described), args)
    inputs = _each(_checked, planner, imported)
    if isinstance(imported[0], da.Array) and _names_its_dtype(name, args):
        inputs[0] = blockwise.checked(imported[0], keeps_dtype=False)
    call = Call(planner, inputs, args, plan)
    # Only a conversion works on the blocks of an empty array, or of one of unknown shape.
    if plan.parts is None and not call.result.size and name not in (*CONVERSIONS, *_GATHERS):
        return _nothing(call.result)
    return FORMS[name](call, *args)


def _each(function: Callable[[Any], Any], planner: Planner, arrays: Sequence[Any]) -> list[Any]:
    items = [tuple(map(function, arrays[0]))] if planner.takes_list else []
    return [*items, *map(function, arrays[len(items) :])]


def _imported(value: Any) -> Any:
    if isinstance(value, da.Array):
        if hasattr(value, "expr"):
            raise ExchangeError(
                "takes no Dask array that plans its queries; "
                "leave Dask's setting array.query-planning off"
            )
        return value
    if is_tensor(value):
        return as_operand(value).array.copy()  # the tensor may be resized before the graph is run
    store = as_store(value)
    return store if type(store) is Store else as_operand(value).array


def _described(value: Any) -> Any:
    return stand_in(value) if isinstance(value, da.Array | Store) else value


def _checked(value: Any) -> Any:
    if type(value) is Store:
        return moves.lazy_store(value)
    return blockwise.checked(value) if isinstance(value, da.Array) else value


def _names_its_dtype(name: str, args: tuple[Any, ...]) -> bool:
    """Whether the result is the same whichever dtype a block of x has."""
    return name == "cast" or (name == "convert" and args[1] is not None)


def _nothing(result: Layout) -> Any:
    return da.from_array(np.empty(result.shape, result.dtype), -1)


def form(*names: str) -> Callable[[Form], Form]:
    def add(function: Form) -> Form:
        FORMS.update(dict.fromkeys(names, function))
        return function

    return add


@form(*CONVERSIONS)
def _convert(call: Call, *args: Any) -> Any:
    x, *operands = call.inputs
    conversion = conversion_of(call.planner.name, x.ndim, call.result.dtype, operands, args)
    if 0 in x.shape and not any(extent != extent for extent in x.shape):
        return _nothing(call.result)
    return blockwise.converted(x if isinstance(x, da.Array) else moves.lazy(x), conversion)


@form("identity", "order", "ascontiguousarray", "asfortranarray")
def _copy(call: Call, order: str = "C") -> Any:
    """The order is that of each block."""
    (x,) = call.inputs
    same = tuple(range(x.ndim))
    return blockwise.converted(x, Conversion(same, call.result.dtype, order=order))


@form("bitcast")
def _bitcast(call: Call, dtype: object) -> Any:
    return blockwise.reinterpreted(call.x, call.result.dtype)


@form("rearrange")
def _rearrange(call: Call, *args: Any) -> Any:
    return rearranged(call.inputs, call.result, args)


@form("reshape", "reshape_no_copy")
def _reshape(call: Call, shape: object, order: object) -> Any:
    return moves.reshaped(call.x, call.result.shape, order_letter(order))


@form("reshapeas", "expand_dims", "squeeze", "flatten_2d", "set_shape")
def _reshape_in_c_order(call: Call, *args: Any) -> Any:
    return moves.reshaped(call.x, call.result.shape)


@form("concat")
def _concat(call: Call, axis: int | None) -> Any:
    return _flatten(call, "C") if axis is None else da.concatenate(call.items, axis)


@form("flatten")
def _flatten(call: Call, order: object) -> Any:
    rows = [moves.reshaped(item, (item.size,), order_letter(order)) for item in call.items]
    return da.concatenate(rows)


@form("stack")
def _stack(call: Call, axis: int) -> Any:
    return da.stack(call.items, axis)


@form("split", "split_v", "unstack")
def _split(call: Call, *args: Any) -> list[Any]:
    x, parts, results = call.x, call.plan.parts, []
    assert parts is not None
    for start, length in parts.ranges(part_bounds(call.plan, list(map(Operand, call.inputs)))):
        layout = Layout(parts.shape_for(length), (), x.dtype)
        part = moves.cut(x, parts.axis, slice(start, start + length))
        results.append(moves.reshaped(part, layout.shape) if layout.size else _nothing(layout))
    return results


@form("slice", "strided_slice")
def _slice(call: Call, *args: Any) -> Any:
    ranges = store_parts.ranges_of(call.planner.name, call.plan, args)
    x = moves.lazy(call.x[tuple(map(store_parts.ascending, ranges))])
    backward = [axis for axis, positions in enumerate(ranges) if positions.step < 0]
    return moves.reshaped(moves.flipped(x, backward), call.result.shape)


@form("reverse")
def _reverse(call: Call, axis: object) -> Any:
    x = call.x
    return moves.flipped(x, range(x.ndim) if axis is None else distinct_axes(axis, x.ndim))


@form("roll")
def _roll(call: Call, shift: object, axis: object) -> Any:
    x, shifts = call.x, integers(shift, "the shifts")
    if axis is None:
        x, totals = moves.reshaped(x, (x.size,)), {0: sum(shifts)}
    else:
        totals = reordering.shifts_by_axis(shifts, integers(axis, "the axes"), x.ndim)
    for k, total in totals.items():
        x = da.roll(x, moved, k) if (moved := total % x.shape[k]) else x
    return moves.reshaped(x, call.result.shape)


@form("tile")
def _tile(call: Call, reps: object) -> Any:
    x = call.x
    x = moves.reshaped(x, (1,) * (call.result.ndim - x.ndim) + x.shape)
    for axis, extent in enumerate(call.result.shape):
        x = da.concatenate([x] * (extent // x.shape[axis]), axis)
    return x


@form("repeat")
def _repeat(call: Call, amount: int, axis: int | None) -> Any:
    x = call.x
    x = moves.reshaped(x, (x.size,)) if axis is None or not x.ndim else x
    axis = one_axis(axis or 0, x.ndim)
    if len(call.inputs) == 1:
        return moves.lazy(da.repeat(x, amount, axis))
    return moves.lazy(blockwise.repeated(x, call.inputs[1], axis))


_GATHERS = ("gather", "gather_nd")


@form(*_GATHERS)
def _gather(call: Call, axis: int | None = None) -> Any:
    x, indices = call.inputs
    depth, axis = (indices.shape[-1], 0) if axis is None else (1, one_axis(axis, x.ndim))
    extents = x.shape[axis : axis + depth]
    if not indices.size:
        return _nothing(call.result) if depth else _broadcast(call)
    indices = moves.lazy(indices) if isinstance(indices, da.Array) else indices
    positions = blockwise.positions(
        moves.reshaped(indices, (indices.size // depth, depth)), extents
    )
    if not call.result.size:
        return _nothing(call.result)
    if not x.size:
        blockwise.positions(np.zeros((1, depth), int), extents)  # no index can be in range
    x = moves.reshaped(call.x, (*x.shape[:axis], prod(extents), *x.shape[axis + depth :]))
    if isinstance(positions, da.Array) and x.dtype.kind not in "biuf":
        # Dask casts a sample of x to its indices' dtype, which only a real number allows.
        raw = moves.taken(blockwise.reinterpreted(x, BYTE), positions, axis)
        return moves.reshaped(blockwise.reinterpreted(raw, x.dtype), call.result.shape)
    return moves.reshaped(moves.taken(x, positions, axis), call.result.shape)


@form("where")
def _where(call: Call, dtype: object) -> Any:
    pairs = zip(call.inputs, (BOOL, call.result.dtype, call.result.dtype), strict=True)
    return da.where(*[blockwise.as_dtype(moves.lazy(each), wanted) for each, wanted in pairs])


@form("broadcast_to", "tile_to_shape", "fill")
def _broadcast(call: Call, *args: Any) -> Any:
    if not call.result.size:
        return _nothing(call.result)
    return moves.broadcast(blockwise.as_dtype(call.x, call.result.dtype), call.result.shape)


@form("assign", "fill_as")
def _assign(call: Call) -> Any:
    like, value = call.inputs
    return _spread(call, blockwise.as_dtype(moves.lazy(value), call.result.dtype), like)


@form("zeros_as", "ones_as")
def _constant(call: Call, *args: Any) -> Any:
    (like,) = call.inputs
    value = run(call.planner, [np.zeros((), like.dtype)], args, None)
    return _spread(call, moves.lazy(value), like)


def _spread(call: Call, value: Any, like: Any) -> Any:
    has_chunks = isinstance(like, da.Array) and like.shape == call.result.shape
    return moves.broadcast(value, call.result.shape, like.chunks if has_chunks else "auto")


@form("pad", "mirror_pad")
def _pad(call: Call, pad_width: object, mode: str) -> Any:
    x, rank = call.x, call.result.ndim
    x = x if x.ndim == rank else moves.reshaped(x, (1,))
    widths = padding.widths_of(pad_width, rank)
    values = cast(call.inputs[1], x.dtype) if len(call.inputs) > 1 else np.zeros((), x.dtype)
    values = np.broadcast_to(values.reshape(()) if values.size == 1 else values, (rank, 2)).copy()
    if not x.size:
        return moves.lazy(padding.pad(stand_in(x), widths, "constant", values))
    narrow = [_fits_in_blocks(*each, mode) for each in zip(widths, x.chunks, strict=True)]
    if all(narrow):
        is_uniform = values.tobytes() == values[:1, :1].tobytes() * values.size
        return blockwise.padded(x, widths, mode, values[:1, :1] if is_uniform and rank else values)
    for axis, (before, after) in enumerate(widths):  # later axes own the corners
        extent = x.shape[axis]
        if narrow[axis]:
            alone = [(before, after) if k == axis else (0, 0) for k in range(rank)]
            x = blockwise.padded(x, alone, mode, values)
            continue
        pieces = [x]
        for side, (start, stop) in enumerate([(-before, 0), (extent, extent + after)]):
            if start < stop and mode == "constant":
                border = blockwise.filled(values[axis, side, ...], x, axis, stop - start)
                pieces.insert(2 * side, border)
            elif start < stop:
                border = moves.taken(x, moves.continued(start, stop, extent, mode), axis)
                pieces.insert(2 * side, border)
        x = da.concatenate(pieces, axis)
    return x


def _fits_in_blocks(width: Sequence[int], lengths: Sequence[int], mode: str) -> bool:
    """Whether each border needs only the block beside it, and at most doubles that."""
    if mode == "wrap" and len(lengths) > 1:
        return not any(width)
    spare = mode == "reflect"
    return all(
        n <= length - spare for n, length in zip(width, (lengths[0], lengths[-1]), strict=True)
    )
