"""The work that ndcore itself does inside the blocks of a Dask array."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import dask.array as da
import numpy as np

from ndcore._backends.python.indices import checked_indices
from ndcore._core.dtypes import INT64, Array, DType
from ndcore._core.layout import Shape, replaced
from ndcore._interop.importing import import_array
from ndcore._interop.stores import as_declared, require_no_mask
from ndcore._ops.converting import bitcast
from ndcore._ops.lazy import cluster
from ndcore._ops.lazy.conversion import Conversion
from ndcore._ops.padding import pad
from ndcore._ops.repeating import repeat

# A worker imports this module with the first task that ndcore made.
cluster.teach_to_send_float8()


def _meta(rank: int, dtype: DType) -> Array:
    """Without one, Dask would call the function on made-up blocks to learn the dtype."""
    return np.zeros((0,) * rank, dtype)


def _name(work: str, dtype: DType) -> str:
    """Dask hashes two float8 dtypes alike, and would then take their tasks for one."""
    return f"ndcore-{work}-{dtype.name}"


def checked(x: Any, *, keeps_dtype: bool = True) -> Any:
    """A new Dask array, whose blocks are plain ndarrays, or raise an error when they are computed.

    Dask never compares a block with its array's dtype, and drops a mask in some functions only.
    """
    dtype = x.dtype if keeps_dtype else None
    meta = _meta(x.ndim, x.dtype)
    return x.map_blocks(_check_block, token="ndcore-check", meta=meta, declared=dtype)


def _check_block(block: Any, declared: DType | None) -> Array:
    require_no_mask(block, "Dask array")
    array = import_array(block.data if isinstance(block, np.ma.MaskedArray) else block)
    return array if declared is None else as_declared(array, declared, "Dask array")


def converted(x: Any, conversion: Conversion) -> Any:
    """One block of the result for each block of x. The operands are cut to match."""
    axes, arguments = conversion.axes, [x, tuple(range(x.ndim))]
    for operand in conversion.operands.values():
        # An axis along which it does not vary, or a table's last, is one of its own and one chunk.
        labels = [axes[k] if k < x.ndim and n != 1 else -1 - k for k, n in enumerate(operand.shape)]
        chunks = tuple(x.chunks[label] if label >= 0 else -1 for label in labels)
        is_lazy = isinstance(operand, da.Array)
        operand = operand.rechunk(chunks) if is_lazy else da.from_array(operand.copy(), chunks)
        arguments += [operand, tuple(labels)]
    return da.blockwise(
        _convert_block,
        axes,
        *arguments,
        token=_name("convert", conversion.dtype),
        meta=_meta(x.ndim, conversion.dtype),
        align_arrays=False,
        concatenate=True,
        conversion=conversion._replace(operands=dict.fromkeys(conversion.operands))._asdict(),
    )


def _convert_block(block: Array, *operands: Array, conversion: dict[str, Any]) -> Array:
    block = np.asarray(block) if isinstance(block, np.generic) else block
    return Conversion(**conversion).of_block(block, [np.asarray(each) for each in operands])


def as_dtype(x: Any, dtype: DType, rounding: str = "trunc") -> Any:
    same = tuple(range(x.ndim))
    return x if x.dtype == dtype else converted(x, Conversion(same, dtype, {}, rounding))


def reinterpreted(x: Any, dtype: DType) -> Any:
    rank = x.ndim + (x.itemsize > dtype.itemsize) - (x.itemsize < dtype.itemsize)
    axes = tuple(range(max(x.ndim, rank)))
    return da.blockwise(
        _reinterpret_block,
        axes[:rank],
        x,
        axes[: x.ndim],
        token=_name("bitcast", dtype),
        meta=_meta(rank, dtype),
        new_axes={x.ndim: x.dtype.itemsize // dtype.itemsize} if rank > x.ndim else None,
        concatenate=True,
        result_dtype=dtype,
    )


def _reinterpret_block(block: Array, result_dtype: DType) -> Array:
    return bitcast(block, result_dtype)


def padded(x: Any, widths: Sequence[Shape], mode: str, values: Array) -> Any:
    """Each border joins the block beside it, which must hold all that the border shows."""
    chunks = [list(lengths) for lengths in x.chunks]
    for lengths, (before, after) in zip(chunks, widths, strict=True):
        lengths[0] += before
        lengths[-1] += after
    return x.map_blocks(
        _pad_block,
        chunks=tuple(map(tuple, chunks)),
        token="ndcore-pad",
        meta=_meta(x.ndim, x.dtype),
        counts=x.numblocks,
        widths=tuple(widths),
        mode=mode,
        values=values,
    )


def _pad_block(
    block: Array, counts: Shape, widths: Sequence[Shape], mode: Any, values: Array, block_id: Shape
) -> Array:
    own = [
        (before * (position == 0), after * (position == count - 1))
        for position, count, (before, after) in zip(block_id, counts, widths, strict=True)
    ]
    return pad(block, own, mode, values) if any(map(any, own)) else block


def repeated(x: Any, counts: Array, axis: int) -> Any:
    starts = np.cumsum((0, *x.chunks[axis][:-1]))
    lengths = tuple(np.add.reduceat(counts, starts).tolist())
    axes = tuple(range(x.ndim))
    return da.blockwise(
        _repeat_block,
        axes,
        *(x, axes, da.from_array(counts.copy(), (x.chunks[axis],)), (axis,)),
        token="ndcore-repeat",
        meta=_meta(x.ndim, x.dtype),
        adjust_chunks={axis: lengths},
        axis=axis,
    )


def _repeat_block(block: Array, counts: Array, axis: int) -> Array:
    return repeat(block, counts, axis)


def positions(coordinates: Any, extents: Shape) -> Any:
    """Where each row of coordinates points in C order. Those in memory are checked at once."""
    if not isinstance(coordinates, da.Array):
        return _positions(coordinates, extents)
    return coordinates.rechunk({1: -1}).map_blocks(
        _positions, drop_axis=1, token="ndcore-indices", meta=_meta(1, INT64), extents=extents
    )


def _positions(coordinates: Array, extents: Shape) -> Array:
    flat = np.zeros(len(coordinates), INT64)
    for k, extent in enumerate(extents):
        flat = flat * extent + checked_indices(coordinates[:, k], extent)
    return flat


def filled(value: Array, like: Any, axis: int, length: int) -> Any:
    """A slab of one value that goes beside ``like`` on an axis, in chunks of about its size."""
    chunks = (*like.chunks[:axis], max(like.chunks[axis]), *like.chunks[axis + 1 :])
    return da.broadcast_to(da.from_array(value), replaced(like.shape, axis, length), chunks)
