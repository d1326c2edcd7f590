"""Ops on arrays that are not in memory."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ndcore._core.arguments import permutation
from ndcore._core.errors import ArgumentError
from ndcore._core.layout import Layout
from ndcore._dispatch.calling import detours
from ndcore._dispatch.operands import Operand, as_operand
from ndcore._dispatch.planner import Planner
from ndcore._interop.importing import is_dask_array
from ndcore._ops.converting import plan_convert


def _lazily(planner: Planner, arrays: Sequence[Any], args: tuple[Any, ...], out: Any) -> Any:
    if planner.name not in ("convert", "cast", "permute") or not is_dask_array(arrays[0]):
        return NotImplemented
    from ndcore._interop.dask_arrays import convert_lazily

    if out is not None:
        raise ArgumentError("takes no out with a Dask array; use dask.array.store")
    x, operands = arrays[0], [as_operand(factor) for factor in arrays[1:]]
    # An axis of unknown length (NaN) counts as 1, so no factor can vary along it.
    shape = tuple(extent if isinstance(extent, int) else 1 for extent in x.shape)
    plan = planner.plan([Operand(Layout(shape, (0,) * x.ndim, x.dtype)), *operands], args)
    axes, names, rounding, order = None, (), "trunc", "C"
    if planner is plan_convert:
        axes, _, names, rounding, order, _ = args
    elif planner.name == "permute":
        axes = tuple(range(x.ndim))[::-1] if args[0] is None else args[0]
    return convert_lazily(
        x,
        tuple(range(x.ndim)) if axes is None else permutation(axes, x.ndim),
        plan.outputs[0].dtype,
        {name: operand.array for name, operand in zip(names, operands, strict=True)},
        rounding=rounding,
        order=order,
    )


detours.append(_lazily)
