"""Static types that let a function's result keep the kind of its first array."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import (
    TYPE_CHECKING,
    Any,
    Concatenate,
    Literal,
    ParamSpec,
    Protocol,
    SupportsIndex,
    TypeAlias,
    TypeVar,
    overload,
)

import numpy as np


class _HasArray(Protocol):
    def __array__(self) -> Any: ...


class _TorchDType(Protocol):
    @property
    def is_floating_point(self) -> bool: ...


ArrayLike: TypeAlias = Any  # an ndarray, tensor, NDArray, buffer, image, list or DLPack producer
DTypeLike: TypeAlias = "str | type | np.dtype[Any] | _TorchDType | Sequence[tuple[object, ...]]"
Axis: TypeAlias = SupportsIndex
Integers: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | _HasArray
PadWidth: TypeAlias = Integers | Sequence[Integers] | Mapping[Any, Integers]
NamedAxes: TypeAlias = str | SupportsIndex | Sequence[str | SupportsIndex]
Alignment: TypeAlias = Literal["start", "center", "end"]
Order: TypeAlias = Literal["C", "F", "c", "f"]
ReadingOrder: TypeAlias = Order | Literal["A", "a"]
Rounding: TypeAlias = Literal["trunc", "nearest"]
PadMode: TypeAlias = Literal["constant", "reflect", "symmetric", "edge", "wrap"]
DataFormat: TypeAlias = Literal["NHWC", "NCHW"]

if TYPE_CHECKING:
    from ndcore._core.dtypes import Array

    class _NDArray(Protocol):
        def size_at(self, axis: int) -> int: ...

    class _Function(Protocol):
        __name__: str
        __qualname__: str

    class _Tensor(Protocol):
        def data_ptr(self) -> int: ...

    class _DaskArray(Protocol):
        def __dask_graph__(self) -> Any: ...

    _P = ParamSpec("_P")
    _Kind = TypeVar("_Kind", bound=_NDArray | _Tensor | _DaskArray)

    class _OneToOne(_Function, Protocol[_P]):
        @overload
        def __call__(self, x: _Kind, *args: _P.args, **kwargs: _P.kwargs) -> _Kind: ...  # type: ignore[overload-overlap]
        @overload
        def __call__(self, x: object, *args: _P.args, **kwargs: _P.kwargs) -> Array: ...

    class _ManyToOne(_Function, Protocol[_P]):
        @overload
        def __call__(  # type: ignore[overload-overlap]
            self, arrays: Sequence[_Kind] | _Kind, *args: _P.args, **kwargs: _P.kwargs
        ) -> _Kind: ...
        @overload
        def __call__(self, arrays: object, *args: _P.args, **kwargs: _P.kwargs) -> Array: ...

    class _OneToList(_Function, Protocol[_P]):
        @overload
        def __call__(self, x: _Kind, *args: _P.args, **kwargs: _P.kwargs) -> list[_Kind]: ...  # type: ignore[overload-overlap]
        @overload
        def __call__(self, x: object, *args: _P.args, **kwargs: _P.kwargs) -> list[Array]: ...

    class _OneToTuple(_Function, Protocol[_P]):
        @overload
        def __call__(self, x: _Kind, *args: _P.args, **kwargs: _P.kwargs) -> tuple[_Kind, ...]: ...  # type: ignore[overload-overlap]
        @overload
        def __call__(self, x: object, *args: _P.args, **kwargs: _P.kwargs) -> tuple[Array, ...]: ...

    class _Conditional(_Function, Protocol[_P]):
        @overload
        def __call__(  # type: ignore[overload-overlap]
            self, condition: _Kind, x: object, *args: _P.args, **kwargs: _P.kwargs
        ) -> _Kind: ...
        @overload
        def __call__(  # type: ignore[overload-overlap]
            self, condition: object, x: _Kind, *args: _P.args, **kwargs: _P.kwargs
        ) -> _Kind: ...
        @overload
        def __call__(
            self, condition: object, x: object, *args: _P.args, **kwargs: _P.kwargs
        ) -> Array: ...

    def one_to_one(function: Callable[Concatenate[Any, _P], Any]) -> _OneToOne[_P]: ...
    def conditional(function: Callable[Concatenate[Any, Any, _P], Any]) -> _Conditional[_P]: ...
    def many_to_one(function: Callable[Concatenate[Any, _P], Any]) -> _ManyToOne[_P]: ...
    def one_to_list(function: Callable[Concatenate[Any, _P], Any]) -> _OneToList[_P]: ...
    def one_to_tuple(function: Callable[Concatenate[Any, _P], Any]) -> _OneToTuple[_P]: ...

else:

    def one_to_one(function):
        return function

    conditional = many_to_one = one_to_list = one_to_tuple = one_to_one
