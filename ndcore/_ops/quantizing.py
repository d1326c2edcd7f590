"""Block formats: codes of 8 or 4 bits, with one scale for each block of them."""

from __future__ import annotations

from typing import Any

from ndcore._core.arguments import integers, shown
from ndcore._core.block_steps import CODEBOOK_LENGTH, PACKINGS, Dequantize, Quantize
from ndcore._core.dtypes import (
    BYTE,
    FLOAT4_PAIR,
    FLOAT32,
    POWERS_OF_TWO,
    Array,
    as_dtype,
    is_castable,
    is_float,
    is_float8,
    is_integer,
    name_of,
)
from ndcore._core.errors import ArgumentError, DTypeError, ShapeError
from ndcore._core.layout import Layout, Shape
from ndcore._core.plan import Plan
from ndcore._core.symbols import larger, smaller
from ndcore._dispatch.calling import call, prepare
from ndcore._dispatch.planner import planned
from ndcore._interop.importing import import_array
from ndcore._interop.kinds import ArrayLike, DTypeLike, Integers, one_to_one

__all__ = ["dequantize", "quantize"]

_FORMATS = ("int8", "int4", "float8_e4m3fn", "float8_e5m2", "float4_e2m1fn")
_BYTES = ("int8", "uint8")
_MAX_ZERO_POINT = 2**24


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
        if name not in (None, "float4_e2m1fn"):
            raise DTypeError(f"q holds pairs of float4_e2m1fn, but packed says {name}")
        name = "float4_e2m1fn"
    elif name is not None:
        if name_of(q.dtype) not in _BYTES:
            raise DTypeError(f"a packed q must be uint8, got {q.dtype}")
    elif name_of(q.dtype) not in _BYTES and not (is_float8(q.dtype) and is_castable(q.dtype)):
        raise DTypeError(f"q must be int8, uint8 or a float8 that can be cast; got {q.dtype}")
    if name is not None and not q.ndim:
        raise ShapeError("a packed q needs an axis for its pairs")
    return PACKINGS.index(name)


def _for_each_block(
    what: str, values: Layout, block: object, shape: Shape, lengths: Shape, counts: Shape
) -> Layout:
    if block is None and values.size == 1:
        return values.view((), ()).broadcast(counts)
    if values.shape != counts:
        given = "one block, as block=None says," if block is None else f"blocks of {lengths}"
        raise ShapeError(
            f"shape {shape} in {given} needs {what} of shape {counts}, got {values.shape}"
        )
    return values


def _check_zero_points(zero_points: Layout, code_name: str) -> None:
    if code_name not in (*_BYTES, "int4", "uint4"):
        raise DTypeError(f"zero_points need integer codes, got {code_name}")
    if not (is_integer(zero_points.dtype) or is_float(zero_points.dtype)):
        raise DTypeError(f"zero_points must hold integers or floats, got {zero_points.dtype}")


def _check_codebook(codebook: Layout, code_name: str) -> None:
    if code_name != "uint4":
        raise DTypeError(f"a codebook needs packed='uint4', but the codes are {code_name}")
    if not is_float(codebook.dtype):
        raise DTypeError(f"the codebook must hold floats, got {codebook.dtype}")
    if codebook.shape != (CODEBOOK_LENGTH,):
        raise ShapeError(f"the codebook needs shape ({CODEBOOK_LENGTH},), got {codebook.shape}")


@planned("dequantize", varying=["block"])
def _dequantize(
    plan: Plan, block: object, dtype: object, packed: object, operands: tuple[str, ...]
) -> None:
    q, scales, *others = plan.inputs
    optional = dict(zip(operands, others, strict=True))
    zero_points, codebook = optional.get("zero_points"), optional.get("codebook")
    if len(optional) > 1:
        raise ArgumentError("takes zero_points or a codebook, not both")
    packing = _packing(q, packed)
    code_name = PACKINGS[packing] or name_of(q.dtype)
    shape = (*q.shape[:-1], 2 * q.shape[-1]) if packing else q.shape
    lengths, counts = _blocks(block, shape)
    if not is_float(scales.dtype):
        raise DTypeError(f"scales must hold floats, got {scales.dtype}")
    scales = _for_each_block("scales", scales, block, shape, lengths, counts)
    if zero_points is not None:
        _check_zero_points(zero_points, code_name)
        zero_points = _for_each_block("zero_points", zero_points, block, shape, lengths, counts)
    if codebook is not None:
        _check_codebook(codebook, code_name)
    target = plan.typed_output(shape, dtype, FLOAT32)
    if not (is_float(target.dtype) and is_castable(target.dtype)):
        raise DTypeError(f"the result must have a float dtype, got {target.dtype}")
    codes = q.retype(BYTE) if packing else q
    plan.steps.append(Dequantize(codes, target, scales, lengths, packing, zero_points, codebook))


def _exact_in_float32(zero_points: ArrayLike) -> Array:
    """The steps subtract in float32, where a wider integer would be rounded before its time."""
    array = import_array(zero_points)
    is_wide = array.dtype.kind in "iu" and array.dtype.itemsize > 2 and array.size > 0
    if is_wide and max(int(array.max()), -int(array.min())) > _MAX_ZERO_POINT:
        raise ArgumentError(f"integer zero_points must lie within +-{_MAX_ZERO_POINT}")
    return array


@one_to_one
def dequantize(
    q: ArrayLike,
    scales: ArrayLike,
    block: Integers | None = None,
    dtype: DTypeLike | None = None,
    *,
    packed: DTypeLike | None = None,
    zero_points: ArrayLike | None = None,
    codebook: ArrayLike | None = None,
    out: ArrayLike | None = None,
) -> Any:
    """``float32(q - zero_point) * float32(scale)``, rounded to ``dtype``.

    q is int8, uint8 or a float8, or uint8 pairs that ``packed`` names as ``"int4"``, ``"uint4"`` or
    ``"float4_e2m1fn"``. ``block`` is as in ``quantize``, and counts unpacked elements. Integer
    codes may have ``zero_points``, shaped like ``scales``. In their place, uint4 codes may have a
    ``codebook``: the 16 floats that they stand for. ``dtype`` defaults to that of ``out``, else
    float32.

    >>> nd.dequantize(np.uint8([0x21, 0x7F]), np.float32([1, 10]), (2,), packed="int4")
    array([  1.,   2., -10.,  70.], dtype=float32)
    >>> nd.dequantize(np.uint8([0, 128, 255]), 0.5, zero_points=128)
    array([-64. ,   0. ,  63.5], dtype=float32)
    """
    optional = {}
    if zero_points is not None:
        optional["zero_points"] = prepare(_dequantize, _exact_in_float32, zero_points)
    if codebook is not None:
        optional["codebook"] = codebook
    arrays = (q, scales, *optional.values())
    return call(_dequantize, arrays, (block, dtype, packed, tuple(optional)), out)
