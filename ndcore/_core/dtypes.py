"""The table of dtypes, and the spellings that users may pass."""

from __future__ import annotations

import re
import reprlib
import sys
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from ndcore._core.errors import DTypeError
from ndcore._core.locks import IMPORT_LOCK

DType: TypeAlias = "np.dtype[Any]"
Array: TypeAlias = "np.ndarray[Any, np.dtype[Any]]"


class Row(NamedTuple):
    """One number format. NumPy, ``ml_dtypes`` and PyTorch all know it by ``name``."""

    name: str
    kind: Literal["bool", "int", "uint", "float", "complex"]
    bits: int
    largest: float | None  # finite magnitude
    is_castable: bool  # the engine has kernels to read it and to round to it
    dlpack: int | None  # type code
    safetensors: str | None = None
    libnd4j: int | None = None  # DataType number
    nd4j: str | None = None  # in ND4J's files
    extras: int | None = None  # in the extras word of a shape info


_UNSIGNED = 1 << 23

# fmt: off
TABLE = {row.name: row for row in (
    Row("bool", "bool", 8, 1, True, 6, "BOOL", 1, "BOOL", 1 << 19),
    Row("float16", "float", 16, 65504, True, 2, "F16", 3, "HALF", 1 << 12),
    Row("float32", "float", 32, 2.0**128 - 2.0**104, True, 2, "F32", 5, "FLOAT", 1 << 13),
    Row("float64", "float", 64, sys.float_info.max, True, 2, "F64", 6, "DOUBLE", 1 << 14),
    Row("int8", "int", 8, 2**7 - 1, True, 0, "I8", 7, "BYTE", 1 << 15),
    Row("int16", "int", 16, 2**15 - 1, True, 0, "I16", 8, "SHORT", 1 << 16),
    Row("int32", "int", 32, 2**31 - 1, True, 0, "I32", 9, "INT", 1 << 17),
    Row("int64", "int", 64, 2**63 - 1, True, 0, "I64", 10, "LONG", 1 << 18),
    Row("uint8", "uint", 8, 2**8 - 1, True, 1, "U8", 11, "UBYTE", 1 << 15 | _UNSIGNED),
    Row("uint16", "uint", 16, 2**16 - 1, True, 1, "U16", 12, "UINT16", 1 << 16 | _UNSIGNED),
    Row("uint32", "uint", 32, 2**32 - 1, True, 1, "U32", 13, "UINT32", 1 << 17 | _UNSIGNED),
    Row("uint64", "uint", 64, 2**64 - 1, True, 1, "U64", 14, "UINT64", 1 << 18 | _UNSIGNED),
    Row("bfloat16", "float", 16, 2.0**128 - 2.0**120, True, 4, "BF16", 17, "BFLOAT16", 1 << 11),
    Row("complex64", "complex", 64, None, False, 5, "C64"),
    Row("float8_e3m4", "float", 8, 15.5, False, 7),
    Row("float8_e4m3", "float", 8, 240, False, 8),
    Row("float8_e4m3b11fnuz", "float", 8, 30, False, 9),
    Row("float8_e4m3fn", "float", 8, 448, True, 10, "F8_E4M3"),
    Row("float8_e4m3fnuz", "float", 8, 240, True, 11, "F8_E4M3FNUZ"),
    Row("float8_e5m2", "float", 8, 57344, True, 12, "F8_E5M2"),
    Row("float8_e5m2fnuz", "float", 8, 57344, True, 13, "F8_E5M2FNUZ"),
    Row("float8_e8m0fnu", "float", 8, 2.0**127, False, 14, "F8_E8M0"),
    Row("float4_e2m1fn", "float", 4, 6, False, 17, "F4"),
    Row("float4_e2m1fn_x2", "float", 8, 6, False, 17),  # PyTorch's pairs, held as a record
    Row("int4", "int", 4, 7, False, None),
)}
# fmt: on

# libnd4j's dtypes by number, and the groups that its type rules name.
NAMES = {row.libnd4j: name for name, row in TABLE.items() if row.libnd4j}
INTEGERS = frozenset(name for name in NAMES.values() if "int" in TABLE[name].kind)
FLOATS = frozenset(name for name in NAMES.values() if TABLE[name].kind == "float")
INDICES = frozenset({"int32", "int64"})
NUMERIC = INTEGERS | FLOATS

BOOL = np.dtype(np.bool)
BYTE = np.dtype(np.uint8)
INT64 = np.dtype(np.int64)
FLOAT32 = np.dtype(np.float32)
FLOAT64 = np.dtype(np.float64)

POWERS_OF_TWO = "float8_e8m0fnu"  # can be read, but is no cast's target
_PAIR_NAME = "float4_e2m1fn_x2"
FLOAT4_PAIR = np.dtype([(_PAIR_NAME, BYTE)])  # NumPy has no type for it

# A unit such as ``M8[s/0]`` or ``M8[0s]`` makes NumPy divide by zero and end the process.
ODD_TIME_UNIT = re.compile(r"([Mm]8|datetime64|timedelta64)\[(?!([1-9]\d{0,8})?[A-Za-zμ]+\])")

# Keyed by scalar type because ``dtype.name`` takes microseconds.
_ROW_BY_TYPE = {
    np.dtype(char).type: TABLE[np.dtype(char).name]
    for char in "?efdgbhilqBHILQF"
    if np.dtype(char).name in TABLE
}
_BY_SPELLING: dict[object, DType] = {
    spelling: np.dtype(spelling)
    for kind, row in _ROW_BY_TYPE.items()
    for spelling in (kind, row.name, np.dtype(kind).str[1:])
}


def row_of(dtype: DType) -> Row | None:
    """The table's row for a dtype in either byte order."""
    if dtype.names is not None:
        return TABLE[_PAIR_NAME] if dtype == FLOAT4_PAIR else None
    return _ROW_BY_TYPE.get(dtype.type) or TABLE.get(dtype.type.__name__)


def is_castable(dtype: DType) -> bool:
    row = row_of(dtype)
    return row is not None and row.is_castable


def is_readable(dtype: DType) -> bool:
    """Whether a cast can start from it."""
    row = row_of(dtype)
    return row is not None and (row.is_castable or row.name == POWERS_OF_TWO)


def is_coded(dtype: DType) -> bool:
    """Whether it is a small type of ``ml_dtypes`` that a cast can read only by a table."""
    return dtype.itemsize == 1 and dtype.type.__module__ == "ml_dtypes" and not is_readable(dtype)


def values_of_codes(dtype: DType) -> Array:
    """What each of the 256 bytes stands for in a coded dtype, exactly."""
    codes = np.arange(256, dtype=BYTE).view(dtype)
    return codes.astype(np.int8 if "int" in dtype.name else FLOAT32)


def can_cast(source: DType, target: DType) -> bool:
    return is_readable(source) and is_castable(target)


def name_of(dtype: DType) -> str:
    """The name under which type rules know a dtype."""
    row = row_of(dtype)
    return dtype.name if row is None else row.name


def is_integer(dtype: DType) -> bool:
    row = row_of(dtype)
    return row is not None and row.is_castable and row.kind in ("int", "uint")


def is_float(dtype: DType) -> bool:
    row = row_of(dtype)
    return row is not None and row.kind == "float" and is_readable(dtype)


def is_float8(dtype: DType) -> bool:
    return dtype.itemsize == 1 and is_float(dtype)


def native(dtype: DType) -> DType:
    # ``isnative`` overlooks the subarray fields of a record.
    return dtype if dtype.isnative and dtype.names is None else dtype.newbyteorder("=")


def from_number(number: int) -> DType:
    if number not in NAMES:
        raise DTypeError(f"{number} is not a dtype number; the numbers are {NAMES}")
    return as_dtype(NAMES[number])


def as_dtype(spec: Any, *, keep_order: bool = False) -> DType:
    """The dtype meant by a name, a NumPy dtype or type, or a PyTorch dtype.

    It is native, unless ``keep_order`` keeps a byte order that was asked for.
    """
    if type(spec) in (str, type) and (known := _BY_SPELLING.get(spec)) is not None:
        return known
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(spec, torch.dtype):
        spec = str(spec).removeprefix("torch.")
    if isinstance(spec, str) and spec == _PAIR_NAME:
        spec = [(_PAIR_NAME, BYTE)]  # a new record, because its field can be renamed
    if spec is None:
        raise DTypeError("needs a dtype, got None")
    try:
        dtype = _numpy_dtype(_with_field_lists(spec))
    except (TypeError, ValueError, SyntaxError):
        # NumPy's own message quotes the whole argument.
        raise DTypeError(f"{reprlib.repr(spec)} is not a dtype") from None
    if dtype.subdtype is not None:
        raise DTypeError(f"{dtype} is a subarray dtype; put its dimensions in the shape")
    return dtype if keep_order else native(dtype)


def _numpy_dtype(spec: Any) -> DType:
    if isinstance(spec, str | bytes | tuple | list | dict) and ODD_TIME_UNIT.search(str(spec)):
        raise ValueError("the time unit is invalid")
    try:
        dtype: DType = np.dtype(spec)
    except TypeError:
        import_ml_dtypes()  # which teaches NumPy its names
        dtype = np.dtype(spec)
    return dtype


def import_ml_dtypes() -> Any:
    """Its import can take a second, so only a call that needs its types pays for it."""
    with IMPORT_LOCK:
        import ml_dtypes

    return ml_dtypes


def _with_field_lists(spec: Any) -> Any:
    """Arguments reach a planner frozen into tuples, and NumPy reads fields only from a list."""
    if type(spec) is tuple and all(type(field) is tuple and len(field) > 1 for field in spec):
        return [(field[0], _with_field_lists(field[1]), *field[2:]) for field in spec]
    return spec


def require_plain(dtype: DType) -> None:
    if dtype.hasobject:
        raise DTypeError(f"dtype {dtype} holds references; only fixed-size values can be moved")


def working_dtype(source: DType, target: DType) -> DType:
    """The float type in which ``convert`` scales and offsets."""
    wide = any(d.itemsize == 8 or (d.itemsize == 4 and is_integer(d)) for d in (source, target))
    return FLOAT64 if wide else FLOAT32
