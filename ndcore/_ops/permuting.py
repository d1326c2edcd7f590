"""Ops that reorder axes or storage."""

from __future__ import annotations

from typing import Any

import numpy as np

from ndcore._core.arguments import order_letter, permutation
from ndcore._core.dtypes import INTEGERS
from ndcore._core.plan import Plan
from ndcore._dispatch.calling import Planner, call, prepare
from ndcore._dispatch.operands import as_operand
from ndcore._interop import pytorch
from ndcore._interop.kinds import ArrayLike, Integers, one_to_one
from ndcore._libnd4j.invocation import Adapted, Invocation
from ndcore._libnd4j.ndarray import NDArray
from ndcore._libnd4j.planned_op import op
from ndcore._ops.common import AS_INPUT, result_order
from ndcore._ops.converting import convert

__all__ = ["ascontiguousarray", "asfortranarray", "order", "permute", "transpose"]


def _adapt_axes(call: Invocation) -> Adapted:
    return [call.x], ((call.integers(1) if call.has(1) else call.iargs) or None, AS_INPUT)


def _plan_permutation(plan: Plan, axes: Any, order: Any) -> None:
    (x,) = plan.inputs
    rank = len(x.reported_shape)
    axes = range(rank)[::-1] if axes is None else permutation(axes, rank)
    view = x if x.shapeless else x.permute(axes)
    plan.copy(view, plan.output_like(view, order=result_order(order, x)))


def _permute_lazily(arrays: Any, axes: Any, order: Any) -> Any:
    return convert(arrays[0], range(arrays[0].ndim)[::-1] if axes is None else axes)


_permute = op(
    "permute",
    _adapt_axes,
    iargs=-2,
    input_types={1: INTEGERS},
    same_mode=True,
    takes_shapeless=True,
    lazily=_permute_lazily,
)(_plan_permutation)
_transpose = op("transpose", _adapt_axes, same_mode=True, takes_shapeless=True)(_plan_permutation)


@one_to_one
def permute(x: ArrayLike, axes: Integers, *, out: ArrayLike = None) -> Any:
    """A C-order copy whose axis k is axis ``axes[k]`` of x. Lazy for a Dask array.

    >>> nd.permute(np.zeros((480, 640, 3)), (2, 0, 1)).shape
    (3, 480, 640)
    """
    return call(_permute, (x,), (axes, "c"), out)


@one_to_one
def transpose(x: ArrayLike, axes: Integers = None, *, out: ArrayLike = None) -> Any:
    """As ``permute``, with the axes reversed by default.

    >>> nd.transpose(np.array([[1, 2], [3, 4]]))
    array([[1, 3],
           [2, 4]])
    """
    return call(_transpose, (x,), (axes, "c"), out)


def _plan_order(plan: Plan, order: Any) -> None:
    (x,) = plan.inputs
    plan.copy(x, plan.output_like(x, order=order_letter(order)))


_order = op(
    "order",
    lambda call: ([call.x], ("f" if call.iargs[0] == 1 else "c",)),
    iargs=1,
    same_mode=True,
    takes_shapeless=True,
)(_plan_order)
_TO_C = Planner("ascontiguousarray", _plan_order, takes_shapeless=True)
_TO_FORTRAN = Planner("asfortranarray", _plan_order, takes_shapeless=True)


@one_to_one
def order(x: ArrayLike, order: str = "C", *, out: ArrayLike = None) -> Any:
    """A copy of x stored in ``"C"`` or ``"F"`` order.

    >>> nd.order(np.zeros((2, 3)), "F").strides
    (8, 16)
    """
    return call(_order, (x,), (order,), out)


def _in_order(planner: Planner, x: Any, letter: str, out: Any) -> Any:
    array = x if type(x) is np.ndarray else prepare(planner, as_operand, x).array
    keeps_kind = array is not x and (isinstance(x, NDArray) or pytorch.is_tensor(x))
    source = x if keeps_kind else array
    if out is None and (array.flags.c_contiguous if letter == "c" else array.flags.f_contiguous):
        return source
    return call(planner, (source,), (letter,), out)


@one_to_one
def ascontiguousarray(x: ArrayLike, *, out: ArrayLike = None) -> Any:
    """x itself if it is C-contiguous, else a copy that is.

    >>> nd.ascontiguousarray(np.zeros((2, 3)).T).strides
    (16, 8)
    """
    return _in_order(_TO_C, x, "c", out)


@one_to_one
def asfortranarray(x: ArrayLike, *, out: ArrayLike = None) -> Any:
    """x itself if it is Fortran-contiguous, else a copy that is.

    >>> nd.asfortranarray(np.zeros((2, 3))).strides
    (8, 16)
    """
    return _in_order(_TO_FORTRAN, x, "f", out)
