"""Which dtypes an op takes: stated once, for its named function and for ``execute``."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeAlias

from ndcore._core.dtypes import DType, name_of
from ndcore._core.errors import DTypeError

Types: TypeAlias = frozenset[str] | None  # dtype names; None allows any
TypeRule: TypeAlias = Types | Mapping[int, Types]

# In a set of output types: the dtype of any input.
INHERIT = "inherit"


def types_at(rule: TypeRule, position: int) -> Types:
    return rule if rule is None or type(rule) is frozenset else rule.get(position)  # type: ignore[union-attr]


def check_type(what: str, dtype: DType, allowed: Types) -> None:
    if allowed is not None and name_of(dtype) not in allowed:
        names = ", ".join(sorted(allowed)).replace(INHERIT, "the dtype of an input")
        raise DTypeError(f"{what} has dtype {dtype}, needs one of: {names}")
