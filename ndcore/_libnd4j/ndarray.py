"""``NDArray``: libnd4j's array, over memory that it shares with its source."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from numbers import Number
from typing import TYPE_CHECKING, Any, Self, SupportsIndex

import numpy as np

from ndcore._backends.selection import active_backend, compiled
from ndcore._core.arguments import one_axis
from ndcore._core.byte_order import is_swapped, raw_dtype
from ndcore._core.dtypes import Array, DType, as_dtype, is_castable, require_plain
from ndcore._core.errors import (
    ArgumentTypeError,
    BoundsError,
    ExchangeError,
    OutputError,
    ShapeError,
)
from ndcore._core.layout import Layout, Shape, check_rank, order_of
from ndcore._core.memory import flat_bytes, require_writable
from ndcore._dispatch.calling import call
from ndcore._interop import dlpack
from ndcore._interop.freezing import freeze
from ndcore._interop.importing import OwnArray, import_array
from ndcore._interop.kinds import ArrayLike, DTypeLike
from ndcore._interop.operand_values import narrowed
from ndcore._libnd4j import element_access
from ndcore._libnd4j.data_buffer import DataBuffer
from ndcore._libnd4j.shape_info import ShapeInfo, shape_info_of
from ndcore._ops.making import assign_into, identity
from ndcore._ops.permuting import plan_order

if TYPE_CHECKING:
    from ndcore._backends.seam import Backend, Elements

_NO_INDEX: Any = object()
_NO_ACCESS = (None, None, False)
_WANTS_FORMAT = 4  # PyBUF_FORMAT
_new = object.__new__


class NDArray(OwnArray):
    """An array with libnd4j's accessors. It does no arithmetic: use ``np.asarray(a)`` for that.

    >>> a = nd.asarray(np.arange(6).reshape(2, 3))
    >>> a.p(5, a.e(0, 1) + 20)
    >>> a.T
    NDArray([[ 0,  3],
             [ 1,  4],
             [ 2, 21]], dtype=int64, order='f')
    """

    __module__ = "ndcore"
    __slots__ = ("__weakref__", "_access", "_array", "_letter", "_shapeless", "_storage")

    _array: Array
    _storage: Array  # the array that this one was sliced from, or its own
    _letter: str
    _shapeless: bool
    # For single elements: the backend last used, its accessor, and whether writing is known safe.
    _access: tuple[Backend | None, Any, bool]

    def __init__(self, obj: ArrayLike) -> None:
        self._adopt(import_array(obj).view())

    def _adopt(self, array: Array, letter: str = "c") -> Self:
        check_rank(array.ndim)
        self._array = self._storage = array
        self._letter = letter if array.ndim else "c"
        self._shapeless, self._access = False, _NO_ACCESS
        return self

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

    @property
    def shape_info(self) -> ShapeInfo:
        array = self._array
        return shape_info_of(
            Layout(array.shape, array.strides, array.dtype, 0, 0, self._letter, self._shapeless)
        )

    @property
    def buffer(self) -> DataBuffer:
        """The storage. A view made by indexing has that of its parent."""
        return DataBuffer(self._storage)

    @property
    def data(self) -> memoryview:
        """The elements; as unsigned integers or bytes if the buffer protocol lacks their dtype."""
        array = self._exported()
        try:
            return array.data
        except ValueError:
            return array.view(raw_dtype(array.itemsize)).data

    @property
    def T(self) -> NDArray:  # noqa: N802
        return self._view(self._array.T)

    def size_at(self, axis: SupportsIndex) -> int:
        return self.shape[one_axis(freeze(axis), self.ndim)]

    def e(self, index: Any = _NO_INDEX, /, *more: SupportsIndex) -> Any:
        """Read ``e(i)`` in C order, ``e(i, j, ...)``, or an ``ndarray`` by ``e(indices)``."""
        access = self._access
        if type(index) is int and access[0] is active_backend() and not more:
            return access[1].get(index)
        indices = () if index is _NO_INDEX else (index, *more)
        return element_access.read(self._array, self._elements(), indices)

    def p(self, index: Any, /, *rest: Any) -> None:
        """Write ``p(i, value)``, ``p(i, j, ..., value)`` or ``p(indices, values)``, with a cast."""
        backend, elements, is_writable = self._access
        if type(index) is int and backend is active_backend() and is_writable and len(rest) == 1:
            (value,) = rest
            if type(value) is float:
                return elements.set(index, value)  # type: ignore[no-any-return]
            if type(value) is int:
                return elements.set(index, narrowed(value, self._array.dtype))  # type: ignore[no-any-return]
        *indices, value = index, *rest
        element_access.write(self._array, self._elements(), tuple(indices), value)
        self._allow_writes()
        return None

    def _allow_writes(self) -> None:
        if is_castable(self.dtype):
            self._access = (active_backend(), self._elements(), True)

    def _elements(self) -> Elements:
        backend = active_backend()
        if self._access[0] is not backend:
            require_plain(self.dtype)
            elements = backend.elements(self._array)
            if not is_castable(self.dtype):
                return elements
            self._access = (backend, elements, False)
        return self._access[1]  # type: ignore[no-any-return]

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
        view._storage = self._storage
        return view

    def __getitem__(self, key: Any) -> NDArray:
        entries = [_basic_index(entry) for entry in (key if type(key) is tuple else (key,))]
        if Ellipsis not in entries:
            entries.append(Ellipsis)  # so that a single element is a view too
        if self._shapeless:
            raise BoundsError("a shapeless array cannot be indexed")
        try:
            array = self._array[tuple(entries)]
        except IndexError as error:
            raise BoundsError(str(error)) from None
        except (TypeError, ValueError) as error:
            raise ArgumentTypeError(str(error)) from None
        check_rank(array.ndim)
        return self._view(array)

    def __setitem__(self, key: Any, value: ArrayLike) -> None:
        self[key].assign(value)
        if not self._access[2]:
            with suppress(OutputError):  # a view may be writable where the whole overlaps itself
                require_writable(self._array)
                self._allow_writes()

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


if compiled is not None:
    compiled.quicken_element_methods(NDArray, active_backend)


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
    if entry is None or entry is Ellipsis or isinstance(entry, slice):
        return entry
    if isinstance(entry, int | np.integer) and not isinstance(entry, bool):
        return int(entry)
    raise ArgumentTypeError(
        f"an NDArray takes integers, slices, None and ... as indices, got {type(entry).__name__}; "
        "use gather() or e() for arrays of indices"
    )


def wrap(array: Array, letter: str = "c", shapeless: bool = False) -> NDArray:
    """An ``NDArray`` around an ``ndarray`` that nobody else holds."""
    result = _new(NDArray)
    result._array = result._storage = array
    result._letter = letter if letter == "c" or (array.ndim and not shapeless) else "c"
    result._shapeless = shapeless
    result._access = _NO_ACCESS
    return result


def asarray(obj: ArrayLike) -> NDArray:
    """An ``NDArray`` that shares the memory of ``obj`` and keeps it alive.

    >>> x = np.zeros(3)
    >>> nd.asarray(x).p(-1, 7)
    >>> x
    array([0., 0., 7.])
    """
    return obj if isinstance(obj, NDArray) else NDArray(obj)
