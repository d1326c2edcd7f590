"""``DataBuffer``: flat typed storage."""

from __future__ import annotations

from typing import Any, SupportsIndex

import numpy as np

from ndcore._backends.array_core import compiled_first, known_to_core
from ndcore._core.arguments import integer
from ndcore._core.byte_order import is_swapped
from ndcore._core.dtypes import Array, DType, require_plain
from ndcore._core.errors import ArgumentTypeError, ExtentError
from ndcore._core.memory import flat_bytes, may_share_a_file, note_write, require_writable
from ndcore._interop.freezing import freeze
from ndcore._interop.importing import OwnArray
from ndcore._interop.kinds import ArrayLike
from ndcore._interop.stores import import_shared
from ndcore._libnd4j.fields import BufferFields
from ndcore._ops.making import identity


@known_to_core
class DataBuffer(BufferFields, OwnArray):
    """The memory under an array, from its lowest element to its highest, as a flat sequence.

    >>> target = nd.asarray(np.zeros(4, "int16"))
    >>> nd.DataBuffer.memcpy(target.buffer, nd.DataBuffer(np.int16([7, 8, 9])), 1, 1)
    >>> np.asarray(target)
    array([0, 8, 9, 0], dtype=int16)
    """

    __slots__ = ()

    def __init__(self, array: ArrayLike) -> None:
        if type(array) is not np.ndarray:
            array = import_shared(array)
        require_plain(array.dtype)
        self._hold(flat_bytes(array)[0], array.dtype)

    @property
    def dtype(self) -> DType:
        return self._dtype

    @property
    def nbytes(self) -> int:
        return len(self._bytes)

    def __len__(self) -> int:
        return self.nbytes // (self._dtype.itemsize or 1)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(np.ndarray(len(self), self._dtype, self._bytes), dtype, copy=copy)

    def __reduce__(self) -> tuple[Any, ...]:
        values = np.asarray(self)  # made native, for the reason that NDArray's pickles are
        return DataBuffer, (identity(values) if is_swapped(self._dtype) else values,)

    def __repr__(self) -> str:
        return f"DataBuffer(length={len(self)}, dtype={self._dtype})"

    @compiled_first
    @staticmethod
    def memcpy(
        dst: DataBuffer,
        src: DataBuffer,
        dst_offset: SupportsIndex = 0,
        src_offset: SupportsIndex = 0,
    ) -> None:
        """Copy the bytes of ``src`` from ``src_offset`` on to ``dst`` at ``dst_offset``.

        Each offset counts its own buffer's elements. Nothing is converted; the two may overlap.
        """
        if not (isinstance(dst, DataBuffer) and isinstance(src, DataBuffer)):
            raise ArgumentTypeError("memcpy: needs two DataBuffers, such as a.buffer")
        start, source = dst._byte_at(dst_offset), src._bytes[src._byte_at(src_offset) :]
        if len(source) > dst.nbytes - start:
            raise ExtentError(
                f"memcpy: the source has {len(source)} bytes, "
                f"the target has room for {dst.nbytes - start}"
            )
        require_writable(dst._bytes)
        target = dst._bytes[start : start + len(source)]
        # NumPy sees an overlap by address, which two maps of one file do not have.
        target[...] = source.copy() if may_share_a_file(source, target) else source
        note_write(target)

    def _byte_at(self, offset: SupportsIndex) -> int:
        if type(offset) is int and offset == 0:
            return 0
        position = integer(freeze(offset), "memcpy: an offset")
        if not 0 <= position <= len(self):
            raise ExtentError(f"memcpy: offset {position} is outside {len(self)} elements")
        return position * self._dtype.itemsize
