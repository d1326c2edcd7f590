"""``convert`` of a Dask array: lazy, block by block."""

from __future__ import annotations

from typing import Any

import numpy as np

import ndcore
from ndcore._core.dtypes import Array, DType
from ndcore._core.layout import Shape


def convert_lazily(
    x: Any, axes: Shape, dtype: DType, factors: dict[str, Array], **options: str
) -> Any:
    """The arguments are already checked, and ``factors`` broadcast against the result."""
    import dask.array

    operands: list[Any] = [x, tuple(range(x.ndim))]
    for factor in factors.values():
        # Give each factor only the axes along which it varies, cut like those of x.
        result_axes = axes[len(axes) - factor.ndim :]
        varying = tuple(axis for axis, n in zip(result_axes, factor.shape, strict=True) if n != 1)
        chunks = tuple(x.chunks[axis] for axis in varying)
        operands += [dask.array.from_array(factor.squeeze().copy(), chunks), varying]
    return dask.array.blockwise(
        _convert_block,
        axes,
        *operands,
        token="ndcore-convert",
        meta=np.empty((0,) * x.ndim, dtype),
        align_arrays=False,
        axes=axes,
        result_dtype=dtype,
        factor_shapes={name: factor.shape for name, factor in factors.items()},
        **options,
    )


def _convert_block(
    block: Array,
    *factors: Array,
    axes: Shape,
    result_dtype: DType,
    factor_shapes: dict[str, Shape],
    **options: Any,
) -> Array:
    for (name, shape), factor in zip(factor_shapes.items(), factors, strict=True):
        extents = iter(np.shape(factor))
        options[name] = np.reshape(factor, [1 if n == 1 else next(extents) for n in shape])
    return ndcore.convert(block, axes, result_dtype, **options)
