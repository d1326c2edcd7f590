"""``NDArray``: libnd4j's array, over memory that it shares with its source."""

from __future__ import annotations

from collections.abc import Iterator
from numbers import Number
from typing import Any, Self, SupportsIndex

import numpy as np

from ndcore._backends.array_core import compiled_first, known_to_core
from ndcore._core.arguments import one_axis
from ndcore._core.byte_order import is_swapped, raw_dtype
from ndcore._core.dtypes import Array, DType, as_dtype, require_plain
from ndcore._core.errors import (
    ArgumentTypeError,
    BoundsError,
    ExchangeError,
    ShapeError,
)
from ndcore._core.layout import Layout, Shape, check_rank, order_of
from ndcore._core.memory import flat_bytes
from ndcore._dispatch.calling import call
from ndcore._dispatch.operands import KINDS
from ndcore._interop import dlpack
from ndcore._interop.freezing import freeze
from ndcore._interop.importing import OwnArray, import_array
from ndcore._interop.kinds import ArrayLike, DTypeLike
from ndcore._interop.stores import import_shared
from ndcore._libnd4j import element_access
from ndcore._libnd4j.data_buffer import DataBuffer
from ndcore._libnd4j.fields import ArrayFields
from ndcore._libnd4j.shape_info import ShapeInfo, shape_info_of
from ndcore._ops.making import assign_into, identity
from ndcore._ops.permuting import plan_order

_NO_INDEX: Any = object()
_PLAIN_NUMBERS = frozenset(map(np.dtype, "?bhiqBHIQefd"))
_WANTS_FORMAT = 4  # PyBUF_FORMAT


@known_to_core
class NDArray(ArrayFields, OwnArray):
    """An array with libnd4j's accessors. It does no arithmetic: use ``np.asarray(a)`` for that.

    >>> a = nd.asarray(np.arange(6).reshape(2, 3))
    >>> a.p(5, a.e(0, 1) + 20)
    >>> a.T
    NDArray([[ 0,  3],
             [ 1,  4],
             [ 2, 21]], dtype=int64, order='f')
    """

    __slots__ = ("__weakref__",)

    def __init__(self, obj: ArrayLike) -> None:
        array = (obj if type(obj) is np.ndarray else import_shared(obj)).view()
        check_rank(array.ndim)
        if getattr(self, "_array", None) is not None:
            raise ArgumentTypeError("an NDArray cannot be given other memory")
        self._array, self._root, self._letter, self._shapeless = array, None, "c", False

    @staticmethod
    def shapeless(dtype: DTypeLike) -> NDArray:
        """libnd4j's rank-0 empty array: shape ``()`` and no element. It cannot be exported."""
        return wrap(np.empty(0, as_dtype(dtype)), shapeless=True)

    @property
    def shape(self) -> Shape:
        return () if self._shapeless else self._array.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return self._array.size

    @property
    def dtype(self) -> DType:
        return self._array.dtype

    @property
    def order(self) -> str:
        """``"c"`` or ``"f"``."""
        return order_of(self._array.shape, self._array.strides, self._letter)

    @property
    def is_empty(self) -> bool:
        return self._array.size == 0

    @compiled_first  # type: ignore[prop-decorator]
    @property
    def shape_info(self) -> ShapeInfo:
        array = self._array
        return shape_info_of(
            Layout(array.shape, array.strides, array.dtype, 0, 0, self._letter, self._shapeless)
        )

    @compiled_first  # type: ignore[prop-decorator]
    @property
    def buffer(self) -> DataBuffer:
        """The storage. A view made by indexing has that of its parent."""
        return DataBuffer((self if self._root is None else self._root)._array)

    @property
    def data(self) -> memoryview:
        """The elements; as unsigned integers or bytes if the buffer protocol lacks their dtype."""
        array = self._exported()
        try:
            return array.data
        except ValueError:
            return array.view(raw_dtype(array.itemsize)).data

    @compiled_first  # type: ignore[prop-decorator]
    @property
    def T(self) -> NDArray:  # noqa: N802
        return self._view(self._array.T)

    def size_at(self, axis: SupportsIndex) -> int:
        return self.shape[one_axis(freeze(axis), self.ndim)]

    @compiled_first
    def e(self, index: Any = _NO_INDEX, /, *more: SupportsIndex) -> Any:
        """Read ``e(i)`` in C order, ``e(i, j, ...)``, or an ``ndarray`` by ``e(indices)``."""
        if type(index) is int and not more and self._array.dtype in _PLAIN_NUMBERS:
            try:
                return self._array.item(index)
            except (IndexError, OverflowError, ValueError):
                pass  # The general form gives our own error.
        return element_access.read(self, () if index is _NO_INDEX else (index, *more))

    @compiled_first
    def p(self, index: Any, /, *rest: Any) -> None:
        """Write ``p(i, value)``, ``p(i, j, ..., value)`` or ``p(indices, values)``, with a cast."""
        *indices, value = index, *rest
        element_access.write(self, tuple(indices), value)

    def assign(self, value: ArrayLike) -> Self:
        """Overwrite the elements, with a cast.

        ``value`` is broadcast; one of another shape but equal length is paired in C order.
        """
        assign_into(self, value)
        return self

    def dup(self, order: str | None = None) -> NDArray:
        """A dense copy, in this array's order unless another is given."""
        copy: NDArray = call(plan_order, (self,), (self.order if order is None else order,))
        return copy

    def _view(self, array: Array) -> NDArray:
        view = wrap(array, self.order, shapeless=self._shapeless)
        view._root = self if self._root is None else self._root
        return view

    @compiled_first
    def __getitem__(self, key: Any) -> NDArray:
        entries = [_basic_index(entry) for entry in (key if type(key) is tuple else (key,))]
        if Ellipsis not in entries:
            entries.append(Ellipsis)  # so that a single element is a view too
        if self._shapeless:
            raise BoundsError("a shapeless array cannot be indexed")
        try:
            array = self._array[tuple(entries)]
        except (IndexError, OverflowError) as error:
            raise BoundsError(str(error)) from None
        except (TypeError, ValueError) as error:
            raise ArgumentTypeError(str(error)) from None
        check_rank(array.ndim)
        return self._view(array)

    @compiled_first
    def __setitem__(self, key: Any, value: ArrayLike) -> None:
        view = self[key]
        if view._array.ndim == 0 and type(value) in (int, float):
            element_access.write(view, (0,), value)
        else:
            view.assign(value)

    def __len__(self) -> int:
        if not self.shape:
            raise ArgumentTypeError("an array of rank 0 has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[NDArray]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: object) -> bool:
        return not self._shapeless and _is_comparable(value) and _values(value) in _values(self)

    def __eq__(self, other: object) -> Any:
        """Whether another ``NDArray`` has this shape and these values, as in libnd4j.

        With a number or any other kind of array, the result is NumPy's: one for each element.
        """
        if isinstance(other, NDArray):
            return self is other or (
                self._shapeless == other._shapeless
                and np.array_equal(_values(self), _values(other))
            )
        if self._shapeless or not _is_comparable(other):
            return NotImplemented
        return _values(self) == _values(other)

    def __ne__(self, other: object) -> Any:
        equal = self.__eq__(other)
        if equal is NotImplemented:
            return NotImplemented
        return not equal if isinstance(equal, bool) else ~equal

    __hash__ = object.__hash__

    def _only_element(self) -> Any:
        if self.size != 1:
            raise ShapeError(f"an array of {self.size} elements is not one value")
        return self.e(0)

    def __bool__(self) -> bool:
        return bool(self._only_element())

    def __int__(self) -> int:
        return int(self._only_element())

    def __float__(self) -> float:
        return float(self._only_element())

    def __repr__(self) -> str:
        if self._shapeless:
            return f"NDArray.shapeless({str(self.dtype)!r})"
        values = np.array2string(self._array, separator=", ", prefix="NDArray(")
        summarised = self.size == 0 or self.size > np.get_printoptions()["threshold"]
        shape = f", shape={self.shape}" if summarised else ""
        return f"NDArray({values}{shape}, dtype={self.dtype}, order={self.order!r})"

    def _exported(self) -> Array:
        if self._shapeless:
            raise ExchangeError("a shapeless array cannot be exported: no other library has one")
        return self._array.view()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self._exported(), dtype, copy=copy)

    def __buffer__(self, flags: int) -> memoryview:
        # No substitute dtype here: NumPy tries this before ``__array__``, and would believe it.
        view = self._exported().data
        if self.dtype.kind == "V" and flags & _WANTS_FORMAT and not _describes(view, self.dtype):
            raise ExchangeError(f"a buffer cannot describe {self.dtype}; use np.asarray(a)")
        return view

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        return dlpack.to_capsule(
            self._exported(), stream=stream, max_version=max_version, dl_device=dl_device, copy=copy
        )

    def __dlpack_device__(self) -> tuple[int, int]:
        return dlpack.CPU

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        import pickle

        require_plain(self.dtype)
        array, order = self._array, self.order
        # Always native: unpickling a swapped bfloat16 dtype makes NumPy swap the shared native one.
        if is_swapped(array.dtype) or not array.flags["F" if order == "f" else "C"]:
            array = self.dup()._array
        raw = flat_bytes(array)[0].data
        data = pickle.PickleBuffer(raw) if int(protocol) >= 5 else bytearray(raw)
        return NDArray._restore, (data, array.shape, array.dtype, order, self._shapeless)

    @classmethod
    def _restore(
        cls, data: Any, shape: Shape, dtype: DType, order: str, shapeless: bool
    ) -> NDArray:
        """Pickles call this by name, so its parameters are fixed."""
        memory = np.frombuffer(data, np.uint8)
        array: Array = np.ndarray(shape, dtype, memory, order="F" if order == "f" else "C")
        return wrap(array, order, shapeless=shapeless)


def _describes(view: memoryview, dtype: DType) -> bool:
    """Whether NumPy reads the dtype back. A buffer's format makes padding of raw bytes."""
    try:
        return bool(np.asarray(view).dtype == dtype)
    except (RuntimeError, ValueError):
        return False


def _is_comparable(value: object) -> bool:
    return isinstance(value, Number | str | bytes | list | tuple) or (
        not isinstance(value, type) and hasattr(value, "__array__")
    )


def _values(value: Any) -> Any:
    """What NumPy can compare. It misreads the swapped dtypes of ``ml_dtypes``."""
    if not hasattr(value, "__array__"):
        return value
    array = value._array if isinstance(value, NDArray) else import_array(value)
    return identity(array) if is_swapped(array.dtype) else array


def _basic_index(entry: Any) -> Any:
    if type(entry) is int or entry is None or entry is Ellipsis or isinstance(entry, slice):
        return entry
    if isinstance(entry, int | np.integer) and not isinstance(entry, bool):
        return int(entry)
    raise ArgumentTypeError(
        f"an NDArray takes integers, slices, None and ... as indices, got {type(entry).__name__}; "
        "use gather() or e() for arrays of indices"
    )


@compiled_first
def wrap(array: Array, letter: str = "c", shapeless: bool = False) -> NDArray:
    """An ``NDArray`` around an ``ndarray`` that nobody else holds."""
    result = NDArray.__new__(NDArray)
    result._array, result._root, result._shapeless = array, None, shapeless
    result._letter = letter if array.ndim and not shapeless else "c"
    return result


@compiled_first
def fields_of(array: NDArray, /) -> tuple[Any, ...]:
    """How the dispatcher reads an ``NDArray``, and how it returns one."""
    return array._array, array._letter, array._shapeless, wrap


KINDS[NDArray] = fields_of


def asarray(obj: ArrayLike) -> NDArray:
    """An ``NDArray`` that shares the memory of ``obj`` and keeps it alive.

    >>> x = np.zeros(3)
    >>> nd.asarray(x).p(-1, 7)
    >>> x
    array([0., 0., 7.])
    """
    return obj if isinstance(obj, NDArray) else NDArray(obj)
