"""Static types that let a function's result keep the kind of its first array."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import (
    TYPE_CHECKING,
    Any,
    Concatenate,
    ParamSpec,
    Protocol,
    SupportsIndex,
    TypeAlias,
    TypeVar,
    overload,
)

ArrayLike: TypeAlias = Any  # an ndarray, tensor, NDArray, buffer, image, list or DLPack producer
DTypeLike: TypeAlias = Any  # a name, a NumPy dtype or type, or a PyTorch dtype
Integers: TypeAlias = Any  # an integer, or a sequence or array of them
Axis: TypeAlias = SupportsIndex

if TYPE_CHECKING:
    from ndcore._core.dtypes import Array
    from ndcore._libnd4j.ndarray import NDArray

    class _Tensor(Protocol):
        def data_ptr(self) -> int: ...

    class _DaskArray(Protocol):
        def __dask_graph__(self) -> Any: ...

    _P = ParamSpec("_P")
    _Kind = TypeVar("_Kind", bound=NDArray | _Tensor | _DaskArray)

    class _OneToOne(Protocol[_P]):
        @overload
        def __call__(self, x: _Kind, *args: _P.args, **kwargs: _P.kwargs) -> _Kind: ...  # type: ignore[overload-overlap]
        @overload
        def __call__(self, x: object, *args: _P.args, **kwargs: _P.kwargs) -> Array: ...

    class _ManyToOne(Protocol[_P]):
        @overload
        def __call__(  # type: ignore[overload-overlap]
            self, arrays: Sequence[_Kind] | _Kind, *args: _P.args, **kwargs: _P.kwargs
        ) -> _Kind: ...
        @overload
        def __call__(self, arrays: object, *args: _P.args, **kwargs: _P.kwargs) -> Array: ...

    class _OneToMany(Protocol[_P]):
        @overload
        def __call__(self, x: _Kind, *args: _P.args, **kwargs: _P.kwargs) -> Sequence[_Kind]: ...  # type: ignore[overload-overlap]
        @overload
        def __call__(self, x: object, *args: _P.args, **kwargs: _P.kwargs) -> Sequence[Array]: ...

    def one_to_one(function: Callable[Concatenate[Any, _P], Any]) -> _OneToOne[_P]: ...
    def many_to_one(function: Callable[Concatenate[Any, _P], Any]) -> _ManyToOne[_P]: ...
    def one_to_many(function: Callable[Concatenate[Any, _P], Any]) -> _OneToMany[_P]: ...

else:

    def one_to_one(function):
        return function

    many_to_one = one_to_many = one_to_one
