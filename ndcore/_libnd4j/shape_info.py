"""``ShapeInfo``: an array's description, word for word libnd4j's."""

from __future__ import annotations

from itertools import pairwise
from math import prod
from typing import Any, NoReturn
from weakref import WeakValueDictionary

from ndcore._backends.array_core import compiled_first, known_to_core
from ndcore._core.arguments import dimensions, integers, order_letter
from ndcore._core.dtypes import DType, as_dtype, name_of, native
from ndcore._core.errors import DTypeError, ShapeError
from ndcore._core.layout import MAX_BYTES, Layout, Shape, check_shape, dense_strides
from ndcore._interop.freezing import freeze
from ndcore._interop.kinds import DTypeLike, Integers
from ndcore._libnd4j.extras import DTYPE_BITS, EMPTY, dtype_in
from ndcore._libnd4j.fields import ShapeInfoFields

# Spares a repeated request its checks.
_by_request: WeakValueDictionary[Any, ShapeInfo] = WeakValueDictionary()


@known_to_core
class ShapeInfo(ShapeInfoFields):
    """Shape, strides, dtype and order, without data. Immutable, hashable and interned.

    >>> nd.ShapeInfo((3, 4), "float32", "f").words
    (2, 3, 4, 1, 3, 8192, 1, 102)
    """

    __slots__ = ()

    @compiled_first
    def __new__(cls, shape: Integers, dtype: DTypeLike, order: str = "c") -> ShapeInfo:  # noqa: PYI034
        return cls._restore(dimensions(freeze(shape)), None, as_dtype(dtype), order_letter(order))

    @classmethod
    def _restore(
        cls, shape: Shape, strides: Shape | None, dtype: DType, order: str, shapeless: bool = False
    ) -> ShapeInfo:
        """Find or build one. Pickles call this by name, so its parameters are fixed."""
        request = (shape, strides, dtype, order, shapeless)
        info = _by_request.get(request)
        if info is None:
            check_shape(shape, dtype.itemsize)
            extras = DTYPE_BITS.get(name_of(dtype), 0) | (EMPTY if shapeless else 0)
            words = _words_for(shape, strides, extras, order if shape else "c")
            info = _by_request[request] = cls._intern(words, dtype)
        return info

    @classmethod
    def from_words(cls, words: Integers) -> ShapeInfo:
        """Read libnd4j's words. The element-wise stride is worked out again from the strides.

        >>> nd.ShapeInfo.from_words([0, 0, 1, 8192, 1, 99]).words
        (0, 8192, 1, 99)
        """
        values = integers(freeze(words), "the words")
        if len(values) == 6 and values[0] == 0:
            values = (0, *values[3:])
        if not values or values[0] < 0 or len(values) != 2 * values[0] + 4:
            raise ShapeError(
                f"a shape info has 2 x rank + 4 words, got {len(values)}: {values[:8]}"
            )
        rank, (extras, _, order) = values[0], values[-3:]
        shape, strides = dimensions(values[1 : rank + 1]), values[rank + 1 : -3]
        dtype = dtype_in(extras)
        if order not in (99, 102):
            raise ShapeError(f"the order word must be 99 or 102, got {order}")
        if extras & EMPTY and rank and 0 not in shape:
            raise ShapeError(f"shape {shape} is flagged empty, and has no dimension of 0")
        reach = sum(abs(stride) * max(n - 1, 1) for n, stride in zip(shape, strides, strict=True))
        if reach > MAX_BYTES:
            raise ShapeError(f"strides {strides} overflow 63 bits")
        return cls._restore(shape, strides, dtype, chr(order), not rank and bool(extras & EMPTY))

    @property
    def words(self) -> tuple[int, ...]:
        """Rank, dimensions, strides, extras, element-wise stride and order, as in 1.0.0-M2.1."""
        if name_of(self._dtype) not in DTYPE_BITS:
            raise DTypeError(f"libnd4j has no dtype {self._dtype}, so this shape info has no words")
        return self._words

    @property
    def rank(self) -> int:
        return self._words[0]

    @compiled_first  # type: ignore[prop-decorator]
    @property
    def shape(self) -> Shape:
        words = self._words
        return words[1 : words[0] + 1]

    @property
    def strides(self) -> Shape:
        """In elements. All are 0 for an empty array."""
        words = self._words
        return words[words[0] + 1 : -3]

    @property
    def dtype(self) -> DType:
        return self._dtype

    @property
    def order(self) -> str:
        return chr(self._words[-1])

    @property
    def ews(self) -> int:
        """The one stride that walks every element, or 0 if there is none."""
        return self._words[-2]

    @property
    def is_empty(self) -> bool:
        return bool(self._words[-3] & EMPTY)

    @property
    def size(self) -> int:
        return 0 if self.is_empty else prod(self.shape)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ShapeInfo):
            return NotImplemented
        return self._words == other._words and self._dtype == other._dtype

    def __hash__(self) -> int:
        return hash(self._words)

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise AttributeError("a ShapeInfo is immutable")

    __delattr__ = __setattr__

    def __reduce__(self) -> tuple[Any, ...]:
        state = (self.shape, self.strides, self._dtype, self.order, _is_shapeless(self))
        return ShapeInfo._restore, state

    def __repr__(self) -> str:
        shape = "shapeless" if _is_shapeless(self) else f"shape={self.shape}"
        return (
            f"ShapeInfo({shape}, strides={self.strides}, dtype={self._dtype}, order={self.order!r})"
        )


def _words_for(shape: Shape, strides: Shape | None, extras: int, order: str) -> tuple[int, ...]:
    if 0 in shape:
        return len(shape), *shape, *[0] * len(shape), extras | EMPTY, 0, ord(order)
    if strides is None:
        strides = dense_strides(shape, 1, order)
    return len(shape), *shape, *strides, extras, _elementwise_stride(shape, strides), ord(order)


def _elementwise_stride(shape: Shape, strides: Shape) -> int:
    axes = [(extent, stride) for extent, stride in zip(shape, strides, strict=True) if extent != 1]
    if not axes:
        return 1
    for walk in (axes[::-1], axes):
        if all(outer == extent * inner for (extent, inner), (_, outer) in pairwise(walk)):
            return walk[0][1]
    return 0


def _is_shapeless(info: ShapeInfo) -> bool:
    return info.is_empty and not info.rank


def shape_info_of(layout: Layout) -> ShapeInfo:
    dtype, itemsize = native(layout.dtype), layout.dtype.itemsize or 1
    if layout.shapeless:
        return ShapeInfo._restore((), None, dtype, "c", True)
    if 0 in layout.shape:
        return ShapeInfo._restore(layout.shape, None, dtype, layout.order)
    if any(n > 1 and s % itemsize for n, s in zip(layout.shape, layout.strides, strict=True)):
        raise ShapeError(
            f"byte strides {layout.strides} are not whole elements of {itemsize} bytes, "
            "so this array has no shape info; dup() makes one that has"
        )
    strides = tuple([stride // itemsize for stride in layout.strides])
    return ShapeInfo._restore(layout.shape, strides, dtype, layout.order)


def layout_of(info: ShapeInfo) -> Layout:
    if _is_shapeless(info):
        return Layout((0,), (0,), info.dtype, shapeless=True)
    strides = tuple([stride * info.dtype.itemsize for stride in info.strides])
    return Layout(info.shape, strides, info.dtype, letter=info.order)
