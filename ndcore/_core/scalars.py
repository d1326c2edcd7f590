"""Single numbers of other libraries, for the layers below those that read arrays."""

from __future__ import annotations


def plain_number(value: object) -> object:
    """A NumPy scalar, an array of rank 0 or any index as Python's number. A bool stays a bool."""
    if getattr(value, "ndim", None) == 0 and hasattr(value, "item"):
        return value.item()
    if (
        not isinstance(value, bool)
        and not getattr(value, "ndim", 0)
        and hasattr(value, "__index__")
    ):
        return value.__index__()
    return value
