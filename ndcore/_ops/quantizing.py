"""Block formats: codes of 8 or 4 bits, with one scale for each block of them."""

from __future__ import annotations

from typing import Any

from ndcore._core.arguments import integers, shown
from ndcore._core.block_steps import PACKINGS, Dequantize, Quantize
from ndcore._core.dtypes import (
    BYTE,
    FLOAT4_PAIR,
    FLOAT32,
    POWERS_OF_TWO,
    as_dtype,
    is_castable,
    is_float,
    is_float8,
    name_of,
)
from ndcore._core.errors import ArgumentError, DTypeError, ShapeError
from ndcore._core.layout import Layout, Shape
from ndcore._core.plan import Plan
from ndcore._core.symbols import larger, smaller
from ndcore._dispatch.calling import call
from ndcore._dispatch.planner import planned
from ndcore._interop.kinds import ArrayLike, DTypeLike, Integers, one_to_one

__all__ = ["dequantize", "quantize"]

_FORMATS = ("int8", "int4", "float8_e4m3fn", "float8_e5m2", "float4_e2m1fn")


def _one_of(spec: object, names: tuple[str | None, ...], what: str) -> str:
    """The name of a dtype. PyTorch has only the pairs of ``float4_e2m1fn``, so they mean it."""
    dtype = as_dtype(spec)
    name = "float4_e2m1fn" if dtype == FLOAT4_PAIR else name_of(dtype)
    if name not in names:
        raise DTypeError(f"{what} must be one of {', '.join(filter(None, names))}; got {name}")
    return name


def _blocks(block: object, shape: Shape) -> tuple[Shape, Shape]:
    """A block's lengths, and the number of blocks along each axis."""
    given = (-1,) * len(shape) if block is None else integers(block, "block")
    if len(given) != len(shape):
        raise ShapeError(f"block {shown(block)} needs a length for each of the {len(shape)} axes")
    if any(length < 1 and length != -1 for length in given):
        raise ArgumentError(f"the lengths of block {shown(block)} must be positive, or -1")
    lengths = [
        larger(1, extent if length == -1 else smaller(length, extent))
        for length, extent in zip(given, shape, strict=True)
    ]
    counts = [-(-extent // length) for length, extent in zip(lengths, shape, strict=True)]
    return tuple(lengths), tuple(counts)


@planned("quantize", varying=["block"])
def _quantize(plan: Plan, dtype: object, block: object, scale_dtype: object) -> None:
    (x,) = plan.inputs
    name = _one_of(dtype, _FORMATS, "the dtype")
    scale_name = _one_of(scale_dtype, ("float32", POWERS_OF_TWO), "scale_dtype")
    if not is_float(x.dtype):
        raise DTypeError(f"x must hold floats, got {x.dtype}")
    lengths, counts = _blocks(block, x.shape)
    packing = PACKINGS.index(name) if name in PACKINGS else 0
    if packing and (not x.ndim or x.shape[-1] % 2):
        raise ShapeError(f"{name} is packed in pairs, so x needs a last axis of even length")
    plan.expect_outputs(2)
    if packing:
        codes = plan.output((*x.shape[:-1], x.shape[-1] // 2), BYTE)
    else:
        codes = plan.output(x.shape, as_dtype(name))
    scales = plan.output(counts, as_dtype(scale_name))
    plan.steps.append(Quantize(x, codes, scales, lengths, packing))


def quantize(
    x: ArrayLike,
    dtype: DTypeLike,
    block: Integers | None = None,
    *,
    scale_dtype: DTypeLike = "float32",
) -> tuple[Any, Any]:
    """``(q, scales)``: x in a format of 8 or 4 bits, and one scale for each block.

    ``dtype`` is int8, int4, float8_e4m3fn, float8_e5m2 or float4_e2m1fn. A 4-bit q is uint8, with
    pairs along the last axis and the first in the low half. ``block`` has a length for each axis,
    or -1 for all of it; None is the whole array. A float32 scale maps a block's largest magnitude
    to the format's largest value, and a ``"float8_e8m0fnu"`` one is the power of two of the MX
    formats. x is taken as float32, and must be finite.

    >>> nd.quantize(np.float32([[1, -2, 254, 100]]), "int8", (1, 4))
    (array([[  0,  -1, 127,  50]], dtype=int8), array([[2.]], dtype=float32))
    """
    q, scales = call(_quantize, (x,), (dtype, block, scale_dtype))
    return q, scales


def _packing(q: Layout, packed: object) -> int:
    name = None if packed is None else _one_of(packed, PACKINGS, "packed")
    if q.dtype == FLOAT4_PAIR:
        if name == "int4":
            raise DTypeError("q holds pairs of float4_e2m1fn, but packed says int4")
        name = "float4_e2m1fn"
    elif name is not None:
        if name_of(q.dtype) not in ("uint8", "int8"):
            raise DTypeError(f"a packed q must be uint8, got {q.dtype}")
    elif name_of(q.dtype) != "int8" and not (is_float8(q.dtype) and is_castable(q.dtype)):
        raise DTypeError(
            "q must be int8 or a float8 that can be cast, or uint8 with packed='int4' or "
            f"packed='float4_e2m1fn'; got {q.dtype}"
        )
    if name is not None and not q.ndim:
        raise ShapeError("a packed q needs an axis for its pairs")
    return PACKINGS.index(name)


@planned("dequantize", varying=["block"])
def _dequantize(plan: Plan, block: object, dtype: object, packed: object) -> None:
    q, scales = plan.inputs
    packing = _packing(q, packed)
    shape = (*q.shape[:-1], 2 * q.shape[-1]) if packing else q.shape
    lengths, counts = _blocks(block, shape)
    if not is_float(scales.dtype):
        raise DTypeError(f"scales must hold floats, got {scales.dtype}")
    if block is None and scales.size == 1:
        scales = scales.view((), ()).broadcast(counts)
    if scales.shape != counts:
        given = "one block, as block=None says," if block is None else f"blocks of {lengths}"
        raise ShapeError(
            f"shape {shape} in {given} needs scales of shape {counts}, got {scales.shape}"
        )
    target = plan.typed_output(shape, dtype, FLOAT32)
    if not (is_float(target.dtype) and is_castable(target.dtype)):
        raise DTypeError(f"the result must have a float dtype, got {target.dtype}")
    codes = q.retype(BYTE) if packing else q
    plan.steps.append(Dequantize(codes, target, scales, lengths, packing))


@one_to_one
def dequantize(
    q: ArrayLike,
    scales: ArrayLike,
    block: Integers | None = None,
    dtype: DTypeLike | None = None,
    *,
    packed: DTypeLike | None = None,
    out: ArrayLike | None = None,
) -> Any:
    """``float32(q) * float32(scale)``, rounded to ``dtype``: that of ``out``, else float32.

    q is int8 or a float8, or uint8 pairs that ``packed`` names as ``"int4"`` or
    ``"float4_e2m1fn"``. ``block`` is as in ``quantize``, and counts unpacked elements.

    >>> nd.dequantize(np.uint8([0x21, 0x7F]), np.float32([1, 10]), (2,), packed="int4")
    array([  1.,   2., -10.,  70.], dtype=float32)
    """
    return call(_dequantize, (q, scales), (block, dtype, packed), out)
