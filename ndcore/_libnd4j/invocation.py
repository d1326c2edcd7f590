"""One call in libnd4j's convention, as an op's adapter reads it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ndcore._backends.array_core import compiled_first, known_to_core
from ndcore._core.arguments import integers, shown
from ndcore._core.dtypes import (
    INT64,
    Array,
    DType,
    as_dtype,
    from_number,
    is_castable,
    is_float,
    is_integer,
)
from ndcore._core.errors import (
    ArgumentError,
    ArgumentTypeError,
    ArityError,
    BoundsError,
    DTypeError,
)
from ndcore._core.layout import Layout, Shape
from ndcore._dispatch.operands import Operand, as_operand
from ndcore._interop.freezing import LONG_LIST, freeze
from ndcore._interop.stores import Unread
from ndcore._libnd4j.fields import InvocationFields
from ndcore._ops.items import fitted

# What an adapter returns: the planner's inputs and its arguments.
Adapted: TypeAlias = tuple[Sequence[Any], tuple[Any, ...]]

# libnd4j takes an array of any of these shapes for a single number.
SCALAR_SHAPES = ((), (1,), (1, 1))


class OpArguments(NamedTuple):
    """The four argument lists of a call: integers, floats, bools and dtypes."""

    iargs: tuple[int, ...]
    targs: tuple[float, ...]
    bargs: tuple[bool, ...]
    dargs: tuple[DType, ...]


def _checked_arguments(iargs: Any, targs: Any, bargs: Any, dargs: Any) -> OpArguments:
    whole = integers(_listed(iargs, "iargs"), "iargs")
    reals, flags = _listed(targs, "targs"), _listed(bargs, "bargs")
    if reals and not all(type(t) is float or (type(t) is int and abs(t) < 2**1023) for t in reals):
        raise ArgumentTypeError(f"targs must be floats, got {shown(reals)}")
    if whole and not -(2**63) <= min(whole) <= max(whole) < 2**63:
        raise ArgumentError(f"iargs must fit 64 bits, got {shown(whole)}")
    if flags and not all(type(flag) in (bool, int) and flag in (0, 1) for flag in flags):
        raise ArgumentTypeError(f"bargs must be bools, got {shown(flags)}")
    dtypes = [from_number(d) if type(d) is int else as_dtype(d) for d in _listed(dargs, "dargs")]
    return OpArguments(whole, tuple(map(float, reals)), tuple(map(bool, flags)), tuple(dtypes))


def _listed(values: Any, what: str) -> tuple[Any, ...]:
    if type(values) is tuple and not values:
        return ()
    frozen = freeze(values, LONG_LIST)
    if type(frozen) is not tuple:
        raise ArgumentTypeError(f"{what} must be a list, got {shown(values)}")
    return frozen


@known_to_core
class Invocation(InvocationFields):
    __slots__ = ("given",)

    given: Sequence[Any]  # the inputs as the caller passed them

    @compiled_first  # type: ignore[prop-decorator]
    @property
    def x(self) -> Operand:
        return self.input(0)

    @compiled_first  # type: ignore[prop-decorator]
    @property
    def signature(self) -> tuple[Any, ...]:
        """The numbers of targs and iargs, and the class of each input's dtype."""
        return len(self.targs), len(self.iargs), *[type(each.dtype) for each in self.inputs]

    @compiled_first
    def has(self, position: int, /) -> bool:
        return position < len(self.inputs)

    def input(self, position: int) -> Operand:
        if position >= len(self.inputs):
            raise ArityError(f"needs {position + 1} inputs, got {len(self.inputs)}")
        return self.inputs[position]

    def iarg(self, position: int, what: str) -> int:
        if position >= len(self.iargs):
            raise ArityError(f"needs {what} as iarg {position}, got {len(self.iargs)} iargs")
        return self.iargs[position]

    def barg(self, position: int) -> bool:
        return position < len(self.bargs) and self.bargs[position]

    def values(self, position: int) -> Array:
        """An input of which even ``infer`` needs the elements."""
        array: Array | Layout = self.input(position).array
        if isinstance(array, Unread):
            return as_operand(array.source).array  # type: ignore[no-any-return]
        if not isinstance(array, Layout):
            return array
        if array.size:
            raise ArgumentTypeError(f"needs the values of input {position}, got only a ShapeInfo")
        return np.empty(array.shape, array.dtype)

    @compiled_first
    def integers(self, position: int, /) -> Shape:
        """The elements of an input, flat and in C order. Floats are truncated."""
        array = self.values(position)
        if array.dtype.kind in "iu" and array.size <= LONG_LIST:
            return tuple(array.ravel().tolist())
        if not is_castable(array.dtype):
            raise DTypeError(f"input {position} must hold numbers, got {array.dtype}")
        values = freeze(array.reshape(-1) if array.size <= LONG_LIST else array, LONG_LIST)
        if not all(map(math.isfinite, values)):
            raise ArgumentError(f"input {position} must be finite")
        return tuple(map(int, values))

    def require_fit(self, value: Any, dtype: DType | None) -> None:
        """A value that is spelled out must fit the supplied output, or else this dtype."""
        if type(value) is not np.ndarray and (self.outs or dtype is not None):
            fitted(value, *((None, self.outs[0]) if self.outs else (dtype, None)))

    def first_integer(self, position: int, what: str) -> int:
        values = self.integers(position)
        if not values:
            raise ArgumentError(f"needs {what} in input {position}, which is empty")
        return values[0]

    def indices(self, position: int) -> Operand:
        """An input as integer indices, whose values only the running op needs."""
        operand = self.input(position)
        array = operand.array
        if is_integer(array.dtype):
            return operand
        if not is_float(array.dtype):
            raise DTypeError(f"the indices must be integers or floats, got {array.dtype}")
        if isinstance(array, Layout) and self.is_inference:
            return operand._replace(array=array.retype(INT64))
        with np.errstate(invalid="ignore"):
            wide = self.values(position).astype(np.float64)
        if not (np.abs(wide) < 2.0**63).all():
            raise BoundsError("an index is not finite, or does not fit 64 bits")
        return operand._replace(array=wide.astype(INT64))


known_to_core(Operand)


@compiled_first
def read_call(
    inputs: Sequence[Any],
    iargs: Any,
    targs: Any,
    bargs: Any,
    dargs: Any,
    outs: Sequence[Any] | None,
    read: Callable[[Any], Operand],
    is_inference: bool,
    /,
) -> Invocation:
    """Check the arguments' types, and ``read`` each input."""
    call = Invocation()
    call.iargs, call.targs, call.bargs, call.dargs = _checked_arguments(iargs, targs, bargs, dargs)
    call.inputs, call.outs, call.is_inference = list(map(read, inputs)), outs, is_inference
    return call


def scalar(value: Any, dtype: Any = None) -> Operand:
    """An argument as a run-time operand."""
    with np.errstate(over="ignore"):
        return Operand(np.asarray(value, dtype))


def first_element(operand: Operand) -> Operand:
    array = operand.array
    if array.size == 0:
        raise ArgumentError("needs a value, got an empty array")
    if isinstance(array, Unread):
        element = Unread((), (), array.dtype)
        element.source = array.source
        return operand._replace(array=element)
    if isinstance(array, Layout):
        return operand._replace(array=array.view((), ()))
    return operand._replace(array=array[(*[0] * array.ndim, ...)])


def data_only(call: Invocation) -> Adapted:
    return (call.x,), ()


def order_from_code(code: int, c: int, f: int) -> str:
    if code not in (c, f):
        raise ArgumentError(f"the order must be {c} (c) or {f} (f), got {code}")
    return "c" if code == c else "f"


def paired(values: Shape) -> tuple[Shape, ...]:
    return tuple(zip(values[::2], values[1::2], strict=True))
