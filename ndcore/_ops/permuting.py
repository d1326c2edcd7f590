"""Ops that reorder axes or storage."""

from __future__ import annotations

from typing import Any

import numpy as np

from ndcore._core.arguments import order_letter, permutation
from ndcore._core.layout import Layout
from ndcore._core.plan import Plan
from ndcore._dispatch.calling import call, prepare
from ndcore._dispatch.operands import as_operand
from ndcore._dispatch.planner import Planner
from ndcore._interop.importing import is_dask_array
from ndcore._interop.kinds import ArrayLike, Integers, Order, one_to_one

__all__ = ["ascontiguousarray", "asfortranarray", "order", "permute", "transpose"]


def permuted(x: Layout, axes: object) -> Layout:
    """With the axes reversed for None."""
    rank = len(x.reported_shape)
    order = range(rank)[::-1] if axes is None else permutation(axes, rank)
    return x if x.shapeless else x.permute(order)


def _plan_permutation(plan: Plan, axes: object, order: str = "c") -> None:
    (x,) = plan.inputs
    plan.emit(permuted(x, axes), order, shapeless=x.shapeless)


plan_permute = Planner("permute", _plan_permutation, takes_shapeless=True)
plan_transpose = Planner("transpose", _plan_permutation, takes_shapeless=True)


@one_to_one
def permute(x: ArrayLike, axes: Integers, *, out: ArrayLike = None) -> Any:
    """A C-order copy whose axis k is axis ``axes[k]`` of x.

    >>> nd.permute(np.zeros((480, 640, 3)), (2, 0, 1)).shape
    (3, 480, 640)
    """
    return call(plan_permute, (x,), (axes,), out)


@one_to_one
def transpose(x: ArrayLike, axes: Integers | None = None, *, out: ArrayLike = None) -> Any:
    """As ``permute``, with the axes reversed by default.

    >>> nd.transpose(np.array([[1, 2], [3, 4]]))
    array([[1, 3],
           [2, 4]])
    """
    return call(plan_transpose, (x,), (axes,), out)


def _plan_order(plan: Plan, order: object) -> None:
    (x,) = plan.inputs
    plan.emit(x, order_letter(order), shapeless=x.shapeless)


plan_order = Planner("order", _plan_order, takes_shapeless=True)
_TO_C = Planner("ascontiguousarray", _plan_order, takes_shapeless=True)
_TO_FORTRAN = Planner("asfortranarray", _plan_order, takes_shapeless=True)


@one_to_one
def order(x: ArrayLike, order: Order = "C", *, out: ArrayLike = None) -> Any:
    """A copy of x stored in ``"C"`` or ``"F"`` order.

    >>> nd.order(np.zeros((2, 3)), "F").strides
    (8, 16)
    """
    return call(plan_order, (x,), (order,), out)


def _in_order(planner: Planner, x: Any, letter: str, out: Any) -> Any:
    if type(x) is np.ndarray:
        array = x
    elif is_dask_array(x):
        return call(planner, (x,), (letter,), out)
    else:
        array, _, _, export = prepare(planner, as_operand, x)
        x = array if export is None else x
    if out is None and (array.flags.c_contiguous if letter == "c" else array.flags.f_contiguous):
        return x
    return call(planner, (x,), (letter,), out)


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
