"""Refusing arrays whose bare values would mislead: those with a mask, with nulls or with units."""

from __future__ import annotations

from typing import Any

import numpy as np

from ndcore._core.dtypes import Array
from ndcore._core.errors import ExchangeError
from ndcore._core.import_hooks import is_instance

# Arrow's, Polars's and pandas's names for the method that marks a type as one that has nulls.
_NULL_DROPPERS = ("drop_null", "drop_nulls", "dropna")


def is_masked(value: Any) -> bool:
    return is_instance(value, "numpy.ma", "MaskedArray")


def has_masked_elements(value: Any) -> bool:
    return is_masked(value) and bool(np.ma.flatten_mask(np.ma.getmask(value)).any())


def refuse_mask(array: Array) -> None:
    if is_masked(array) or hasattr(type(array), "unmasked"):  # the latter is Astropy's
        raise ExchangeError("a masked array would lose its mask; pass x.filled(value) or x.data")


def refuse_units(value: Any) -> None:
    # xarray wraps the arrays of other libraries, and strips a quantity when NumPy asks for it.
    if is_instance(value, "xarray", "DataArray") or is_instance(value, "xarray", "Variable"):
        value = value.data
    for name in ("unit", "units"):
        # A table would answer with its column of that name, if it were asked directly.
        if hasattr(type(value), name) or name in getattr(value, "__dict__", ()):
            unit = getattr(value, name, None)
            # Text is only a label, such as the resolution of pandas's dates.
            if not (unit is None or isinstance(unit, str) or callable(unit)):
                raise ExchangeError(
                    f"this {type(value).__name__} would lose its units; "
                    "convert it to the unit that you want, and pass its plain values"
                )


def refuse_nulls(value: Any, array: Array) -> None:
    """``array`` is what NumPy made of ``value``: floats, if there are nulls among integers."""
    if array.dtype.kind not in "fO" or isinstance(getattr(value, "dtype", None), np.dtype):
        return
    if not any(hasattr(type(value), name) for name in _NULL_DROPPERS):
        return
    # An empty slice has no nulls, so it shows the dtype that the values really have.
    if np.asarray(value[:0]).dtype.kind in "biu":
        raise nulls_error(value)


def nulls_error(value: Any) -> ExchangeError:
    return ExchangeError(f"this {type(value).__name__} has nulls; fill them in or drop them first")
