"""The base classes that hold the fields of the array core's objects.

They are the compiled core's, so that one object serves both backends. These stand in for them
where the extension is missing.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from ndcore._backends.array_core import core
from ndcore._core.dtypes import Array, DType
from ndcore._core.locks import fork_safe_lock
from ndcore._dispatch.operands import Operand


class ArrayFields:
    __slots__ = ("_array", "_letter", "_root", "_shapeless")

    _array: Array
    _root: ArrayFields | None  # the array that this one is a view of
    _letter: str  # the order, where the strides do not tell
    _shapeless: bool


class BufferFields:
    __slots__ = ("_bytes", "_dtype")

    def _hold(self, flat_bytes: Array, dtype: DType) -> None:
        self._bytes, self._dtype = flat_bytes, dtype


class ShapeInfoFields:
    __slots__ = ("__weakref__", "_dtype", "_words")

    _dtype: DType
    _words: tuple[int, ...]

    @classmethod
    def _intern(cls, words: tuple[int, ...], dtype: DType, /) -> Any:
        """The one shape info with these words and this dtype."""
        info = object.__new__(cls)
        object.__setattr__(info, "_dtype", dtype)
        object.__setattr__(info, "_words", words)
        with _lock:
            return _interned.setdefault((words, dtype), info)


class InvocationFields:
    __slots__ = ("bargs", "dargs", "iargs", "inputs", "is_inference", "outs", "targs")

    inputs: list[Operand]
    iargs: tuple[int, ...]
    targs: tuple[float, ...]
    bargs: tuple[bool, ...]
    dargs: tuple[DType, ...]
    outs: Sequence[Any] | None
    is_inference: bool


_interned: WeakValueDictionary[Any, ShapeInfoFields] = WeakValueDictionary()
_lock = fork_safe_lock()

if not TYPE_CHECKING and core is not None:
    ArrayFields, BufferFields = core.NDArray, core.DataBuffer
    ShapeInfoFields, InvocationFields = core.ShapeInfo, core.Invocation
