"""Ops that change the dtype, and ``convert``, which fuses that with a permutation and scaling."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ndcore._core.arguments import choice, order_letter, permutation
from ndcore._core.byte_order import common_words, is_swapped
from ndcore._core.dtypes import (
    FLOAT64,
    from_number,
    is_castable,
    is_float,
    is_integer,
    native,
    require_plain,
)
from ndcore._core.errors import DTypeError, ShapeError
from ndcore._core.layout import Layout, Shape
from ndcore._core.plan import Plan
from ndcore._dispatch.calling import Planner, call
from ndcore._dispatch.operands import Operand, as_operand
from ndcore._interop.kinds import ArrayLike, DTypeLike, Integers, one_to_one
from ndcore._interop.operand_values import narrowed
from ndcore._libnd4j.invocation import Adapted, Invocation
from ndcore._libnd4j.planned_op import op

__all__ = ["BitCast", "Cast", "bitcast", "cast", "convert", "test_scalar"]


def _plan_convert(
    plan: Plan, axes: Any, dtype: Any, factors: Sequence[str], rounding: Any, order: Any
) -> None:
    x = plan.inputs[0]
    source = x if axes is None else x.permute(permutation(axes, x.ndim))
    nearest = choice(rounding, ("trunc", "nearest"), "rounding") == "nearest"
    if (
        factors
        and dtype is None
        and plan.out is None
        and is_castable(x.dtype)
        and not is_float(x.dtype)
    ):
        raise DTypeError(f"scaling {x.dtype} needs a dtype or an out, such as dtype='float32'")
    target = plan.output(source.shape, plan.result_dtype(dtype, x.dtype), order_letter(order))
    views = {
        name: _broadcast_factor(name, factor, target.shape)
        for name, factor in zip(factors, plan.inputs[1:], strict=True)
    }
    if views or (nearest and is_float(x.dtype) and is_integer(target.dtype)):
        plan.convert(source, target, views.get("scale"), views.get("offset"), nearest=nearest)
    else:
        plan.copy(source, target)


def _broadcast_factor(name: str, factor: Layout, shape: Shape) -> Layout:
    try:
        return factor.broadcast(shape)
    except ShapeError:
        lengths = [extent for extent in factor.shape if extent != 1]
        fits = [
            str((extent, *[1] * (len(shape) - axis - 1)))
            for axis, extent in enumerate(shape)
            if lengths == [extent]
        ]
        hint = f"; give it shape {' or '.join(fits)}" if fits else ""
        raise ShapeError(
            f"{name} of shape {factor.shape} does not broadcast to the result's {shape}{hint}"
        ) from None


def _convert_lazily(
    arrays: Any, axes: Any, dtype: Any, factors: Sequence[str], rounding: Any, order: Any
) -> Any:
    from ndcore._interop.dask_arrays import convert_lazily

    x, operands = arrays[0], [as_operand(factor) for factor in arrays[1:]]
    # An axis of unknown length (NaN) counts as 1, so no factor can vary along it.
    shape = tuple(extent if isinstance(extent, int) else 1 for extent in x.shape)
    described = Operand(Layout(shape, (0,) * x.ndim, x.dtype))
    plan = _CONVERT.plan([described, *operands], (axes, dtype, factors, rounding, order))
    return convert_lazily(
        x,
        tuple(range(x.ndim)) if axes is None else permutation(axes, x.ndim),
        plan.outputs[0].dtype,
        {name: operand.array for name, operand in zip(factors, operands, strict=True)},
        rounding=rounding,
        order=order,
    )


_CONVERT = Planner("convert", _plan_convert, lazily=_convert_lazily)


def _factor(value: Any) -> Any:
    kind = type(value)
    if kind is np.ndarray:
        return value
    if kind is float or isinstance(value, np.generic):
        return np.asarray(value)
    return np.asarray(narrowed(value, FLOAT64)) if kind is int else value


@one_to_one
def convert(
    x: ArrayLike,
    axes: Integers = None,
    dtype: DTypeLike = None,
    *,
    scale: ArrayLike = None,
    offset: ArrayLike = None,
    rounding: str = "trunc",
    order: str = "C",
    out: ArrayLike = None,
) -> Any:
    """Permute, swap bytes, scale, offset and cast, in one pass over memory. Lazy for a Dask array.

    ``dtype`` defaults to that of ``out``, else that of x. ``scale`` and ``offset`` broadcast
    against the result. The value is ``x * scale + offset`` with each step rounded: in float64 if
    x or the result is float64 or a 32- or 64-bit integer, else in float32. An integer result is
    truncated, or rounded to even with ``rounding="nearest"``, and saturates.

    >>> hwc = np.array([[[0, 100, 200]]], "uint8")
    >>> nd.convert(hwc, (2, 0, 1), "float32", scale=0.5, offset=-1).ravel()
    array([-1., 49., 99.], dtype=float32)
    """
    arrays: tuple[Any, ...]
    factors: tuple[str, ...]
    if offset is None:
        arrays, factors = ((x,), ()) if scale is None else ((x, _factor(scale)), ("scale",))
    elif scale is None:
        arrays, factors = (x, _factor(offset)), ("offset",)
    else:
        arrays, factors = (x, _factor(scale), _factor(offset)), ("scale", "offset")
    return call(_CONVERT, arrays, (axes, dtype, factors, rounding, order), out)


def _adapt_cast(call: Invocation) -> Adapted:
    if call.outs is not None:
        return [call.x], (None,)
    return [call.x], (call.dargs[0] if call.dargs else from_number(call.iarg(0, "the dtype")),)


def _cast_lazily(arrays: Any, dtype: Any) -> Any:
    _require_dtype(dtype, None)
    return convert(arrays[0], dtype=dtype)


def _require_dtype(dtype: Any, out: Layout | None) -> None:
    if dtype is None and out is None:
        raise DTypeError("needs a dtype or an out")


@op(
    "cast",
    _adapt_cast,
    synonyms=["Cast"],
    iargs=-2,
    output_types=None,
    takes_shapeless=True,
    lazily=_cast_lazily,
)
def _cast(plan: Plan, dtype: Any) -> None:
    (x,) = plan.inputs
    _require_dtype(dtype, plan.out)
    plan.copy(x, plan.output_like(x, plan.result_dtype(dtype, x.dtype)))


@one_to_one
def cast(x: ArrayLike, dtype: DTypeLike = None, *, out: ArrayLike = None) -> Any:
    """x in another dtype, in x's order. Lazy for a Dask array.

    Floats round once, to nearest even. A float becomes an integer by truncating and saturating,
    with 0 for NaN. Integers wrap.

    >>> nd.cast(np.array([-1.5, 99.9, 300, np.nan]), "uint8")
    array([  0,  99, 255,   0], dtype=uint8)
    """
    return call(_cast, (x,), (dtype,), out)


def _adapt_bitcast(call: Invocation) -> Adapted:
    return [call.x], (from_number(call.iargs[0]), True)


@op("bitcast", _adapt_bitcast, synonyms=["BitCast"], iargs=1, takes_shapeless=True)
def _bitcast(plan: Plan, dtype: Any, as_upstream: bool) -> None:
    (x,) = plan.inputs
    _require_dtype(dtype, plan.out)
    require_plain(x.dtype)
    dtype = plan.result_dtype(dtype, x.dtype)
    old, new = x.dtype.itemsize, dtype.itemsize
    if not old or not new or max(old, new) % min(old, new):
        raise DTypeError(f"the item sizes of {x.dtype} and {dtype} do not divide")
    if new > old and not x.shapeless and x.shape[-1:] != (new // old,):
        raise ShapeError(f"the last dimension must be {new // old} to make one {dtype}")
    if x.shapeless or (as_upstream and not x.size):
        plan.output_like(x, dtype)
        return
    shape = x.shape[:-1] if new > old else (*x.shape, old // new) if new < old else x.shape
    target = plan.output(shape, dtype, x.order if as_upstream else "c")
    if old == new and not is_swapped(x.dtype):
        plan.copy(x.retype(native(dtype)), target)
    else:
        plan.copy_flat(*common_words(x, target))


@one_to_one
def bitcast(x: ArrayLike, dtype: DTypeLike = None, *, out: ArrayLike = None) -> Any:
    """The bytes of x, in native order, read as another dtype.

    A narrower dtype adds a last axis. A wider one removes the last axis, which must fit it exactly.

    >>> nd.bitcast(np.float32([1.0]), "uint32")
    array([1065353216], dtype=uint32)
    """
    return call(_bitcast, (x,), (dtype, False), out)


Cast = cast
BitCast = bitcast


@op("test_scalar", same_mode=True, takes_shapeless=True)
def _test_scalar(plan: Plan) -> None:
    (x,) = plan.inputs
    if not x.size:
        raise ShapeError("needs at least one element")
    target = plan.output((1, 1), x.dtype)
    total = plan.temporary((), FLOAT64)
    plan.convert(x.view((), ()), total, None, plan.constant(2, FLOAT64), nearest=False)
    plan.copy(total, target)


@one_to_one
def test_scalar(x: ArrayLike, *, out: ArrayLike = None) -> Any:  # noqa: PT028
    """Element 0 as float64, plus 2, in a ``(1, 1)`` array of x's dtype: libnd4j's smallest op.

    >>> nd.test_scalar(np.array([5, 0]))
    array([[7]])
    """
    return call(_test_scalar, (x,), (), out)


# Otherwise pytest would collect it from any test module that imports it.
test_scalar.__test__ = False  # type: ignore[attr-defined]
