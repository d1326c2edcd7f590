"""Ops that change the dtype, and ``convert``, which fuses that with a permutation and scaling."""

from __future__ import annotations

from typing import Any

import numpy as np

from ndcore._backends.selection import active_backend
from ndcore._core.arguments import one_axis, order_letter, permutation, shown
from ndcore._core.byte_order import common_words, is_swapped
from ndcore._core.dtypes import DType, native, require_plain
from ndcore._core.errors import ArgumentTypeError, DTypeError, ShapeError
from ndcore._core.layout import Layout, Shape
from ndcore._core.plan import Plan
from ndcore._core.records import require_no_holes
from ndcore._dispatch.calling import call, prepare
from ndcore._dispatch.planner import planned
from ndcore._interop.kinds import ArrayLike, Axis, DTypeLike, Integers, Order, Rounding, one_to_one
from ndcore._ops.exactness import require_exact
from ndcore._ops.items import PYTHON_VALUES, fitted
from ndcore._ops.values import ValueOptions, value_operands

__all__ = ["BitCast", "Cast", "bitcast", "cast", "convert"]


@planned("convert")
def plan_convert(
    plan: Plan,
    axes: object,
    dtype: object,
    operands: tuple[str, ...],
    rounding: object,
    order: object,
    along: object,
) -> None:
    x = plan.inputs[0]
    if isinstance(axes, str | type | np.dtype):
        raise ArgumentTypeError(f"the second argument is axes; write dtype={shown(axes)}")
    axes = tuple(range(x.ndim)) if axes is None else permutation(axes, x.ndim)
    source = x.permute(axes)
    values = ValueOptions(plan, (x.dtype,), dtype, operands, rounding)
    target = values.output(source.shape, order_letter(order))
    axis = None if along is None else (axes.index(one_axis(along, x.ndim)),)
    plan.copy(source, target, values.stage(target, axis))


@one_to_one
def convert(
    x: ArrayLike,
    axes: Integers | None = None,
    dtype: DTypeLike | None = None,
    *,
    scale: ArrayLike = None,
    offset: ArrayLike = None,
    table: ArrayLike = None,
    along: Axis | None = None,
    rounding: Rounding = "trunc",
    order: Order = "C",
    out: ArrayLike = None,
) -> Any:
    """Permute, swap bytes, scale, offset and cast, in one pass over memory.

    ``dtype`` defaults to that of ``out``, else that of x. ``scale`` and ``offset`` broadcast
    against the result. The value is ``x * scale + offset`` with each step rounded: in float64 if
    x or the result is float64 or a 32- or 64-bit integer, else in float32. A float, or a scaled
    value, becomes an integer by truncating, or rounding to even with ``rounding="nearest"``, and
    saturating. An integer that is not scaled wraps. Integer factors on integers must give an exact
    result, or the call is refused.

    In place of the factors, ``table`` gives the result for each value of a uint8 or uint16 x.
    With ``along``, an axis of x, a factor may be a vector of that axis's length, and the table may
    have a row for each position.

    >>> hwc = np.array([[[0, 100, 200]]], "uint8")
    >>> nd.convert(hwc, (2, 0, 1), "float32", scale=0.5, offset=-1).ravel()
    array([-1., 49., 99.], dtype=float32)
    """
    if scale is None and offset is None and table is None:
        if type(x) in PYTHON_VALUES:
            x = prepare(plan_convert, fitted, x, dtype, out)
        return call(plan_convert, (x,), (axes, dtype, (), rounding, order, along), out)
    arrays, names = value_operands(scale, offset, table)
    if not active_backend().is_plainly_exact((x,), arrays, names):
        require_exact(plan_convert, (x,), arrays, names, dtype, out)
    return call(plan_convert, (x, *arrays), (axes, dtype, names, rounding, order, along), out)


def _require_dtype(dtype: object, out: Layout | None) -> None:
    if dtype is None and out is None:
        raise DTypeError("needs a dtype or an out")


@planned("cast", takes_shapeless=True)
def plan_cast(plan: Plan, dtype: object) -> None:
    (x,) = plan.inputs
    _require_dtype(dtype, plan.out)
    plan.copy(x, plan.typed_output(x.shape, dtype, x.dtype, x.order, shapeless=x.shapeless))


@one_to_one
def cast(x: ArrayLike, dtype: DTypeLike | None = None, *, out: ArrayLike = None) -> Any:
    """x in another dtype, in x's order.

    Floats round once, to nearest even. A float becomes an integer by truncating and saturating,
    with 0 for NaN. The integers of an array wrap; those of a list must fit.

    >>> nd.cast(np.array([-1.5, 99.9, 300, np.nan]), "uint8")
    array([  0,  99, 255,   0], dtype=uint8)
    """
    if type(x) in PYTHON_VALUES:
        x = prepare(plan_cast, fitted, x, dtype, out)
    return call(plan_cast, (x,), (dtype,), out)


def bitcast_shape(x: Layout, dtype: DType) -> Shape:
    require_plain(x.dtype)
    old, new = x.dtype.itemsize, dtype.itemsize
    if not old or not new or max(old, new) % min(old, new):
        raise DTypeError(f"the item sizes of {x.dtype} and {dtype} do not divide")
    if x.shapeless or new == old:
        return x.shape
    if new > old and x.shape[-1:] != (new // old,):
        raise ShapeError(f"the last dimension must be {new // old} to make one {dtype}")
    return x.shape[:-1] if new > old else (*x.shape, old // new)


@planned("bitcast", takes_shapeless=True)
def plan_bitcast(plan: Plan, dtype: object, order: str = "c") -> None:
    (x,) = plan.inputs
    _require_dtype(dtype, plan.out)
    wanted = plan.result_dtype(dtype, x.dtype)
    shape = bitcast_shape(x, wanted)
    target = plan.typed_output(shape, dtype, x.dtype, order, shapeless=x.shapeless)
    require_no_holes(plan.out)
    if is_swapped(wanted):
        # The bytes mean what they do in the order that was asked for, whichever order out has.
        is_as_asked = target.dtype == wanted
        if not is_as_asked and wanted.names is not None:
            raise DTypeError(f"out has dtype {target.dtype}, the result has dtype {wanted}")
        target = target.retype(native(wanted) if is_as_asked else wanted)
    plan.copy_flat(*common_words(x, target))


@one_to_one
def bitcast(x: ArrayLike, dtype: DTypeLike | None = None, *, out: ArrayLike = None) -> Any:
    """The bytes of x, in native order, read as another dtype.

    A narrower dtype adds a last axis. A wider one removes the last axis, which must fit it exactly.

    >>> nd.bitcast(np.float32([1.0]), "uint32")
    array([1065353216], dtype=uint32)
    """
    return call(plan_bitcast, (x,), (dtype,), out)


Cast = cast
BitCast = bitcast
