"""Dtypes: libnd4j's numbers and groups, and the spellings that users may pass."""

from __future__ import annotations

import sys
from typing import Any, TypeAlias

import numpy as np

from ndcore._errors import DTypeError

DType: TypeAlias = "np.dtype[Any]"
Array: TypeAlias = "np.ndarray[Any, np.dtype[Any]]"

# libnd4j's number for each castable dtype. The compiled engine uses the same numbers.
NUMBERS = {
    "bool": 1,
    "float16": 3,
    "float32": 5,
    "float64": 6,
    "int8": 7,
    "int16": 8,
    "int32": 9,
    "int64": 10,
    "uint8": 11,
    "uint16": 12,
    "uint32": 13,
    "uint64": 14,
    "bfloat16": 17,
}
NAMES = {number: name for name, number in NUMBERS.items()}

INTEGERS = frozenset(name for name in NUMBERS if "int" in name)
FLOATS = frozenset(name for name in NUMBERS if "float" in name)
INDICES = frozenset({"int32", "int64"})
NUMERIC = INTEGERS | FLOATS
CASTABLE = frozenset(NUMBERS)

BYTE = np.dtype(np.uint8)
INT64 = np.dtype(np.int64)
FLOAT32 = np.dtype(np.float32)
FLOAT64 = np.dtype(np.float64)

# Keyed by scalar type because ``dtype.name`` takes microseconds.
_NUMBER_BY_TYPE = {np.dtype(char).type: NUMBERS[np.dtype(char).name] for char in "?efdbhilqBHILQ"}
_ML_DTYPE_PREFIXES = ("bfloat16", "float8_")


def number_of(dtype: DType) -> int:
    """libnd4j's number for a castable dtype, in either byte order; 0 for any other."""
    number = _NUMBER_BY_TYPE.get(dtype.type)
    if number is not None:
        return number
    return NUMBERS["bfloat16"] if dtype.type.__name__ == "bfloat16" else 0


def name_of(dtype: DType) -> str:
    """The name under which type rules know a dtype."""
    return NAMES.get(number_of(dtype)) or dtype.name


def is_integer(dtype: DType) -> bool:
    return NAMES.get(number_of(dtype)) in INTEGERS


def is_float(dtype: DType) -> bool:
    return NAMES.get(number_of(dtype)) in FLOATS


def native(dtype: DType) -> DType:
    # ``isnative`` overlooks the subarray fields of a record.
    return dtype if dtype.isnative and dtype.names is None else dtype.newbyteorder("=")


def from_number(number: int) -> DType:
    if number not in NAMES:
        raise DTypeError(f"{number} is not a dtype number; the numbers are {NAMES}")
    return as_dtype(NAMES[number])


def as_dtype(spec: Any) -> DType:
    """The native dtype meant by a name, a NumPy dtype or type, or a PyTorch dtype."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(spec, torch.dtype):
        spec = str(spec).removeprefix("torch.")
    if isinstance(spec, str) and spec.startswith(_ML_DTYPE_PREFIXES):
        import ml_dtypes  # noqa: F401  (teaches NumPy these names)
    if spec is None:
        raise DTypeError("needs a dtype, got None")
    try:
        dtype: DType = np.dtype(_with_field_lists(spec))
    except (TypeError, ValueError, SyntaxError) as error:
        raise DTypeError(f"{spec!r} is not a dtype") from error
    if dtype.subdtype is not None:
        raise DTypeError(f"{dtype} is a subarray dtype; put its dimensions in the shape")
    return native(dtype)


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
