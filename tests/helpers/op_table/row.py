"""What a row holds, and the few things that rows share."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from exact_casts import BFLOAT16
from guarded_memory import order_of

ROWS = {}
EXECUTE_ROWS = {}  # of the ops that have no named function

_NUMBERED = "? f2 f4 f8 i1 i2 i4 i8 u1 u2 u4 u8"
NUMBERS = dict(zip(map(np.dtype, _NUMBERED.split()), (1, 3, *range(5, 15)), strict=True))
NUMBERS[BFLOAT16] = 17

# Inputs for calls that must fail.
SCALAR = np.array(1, "f4")
VECTOR = np.arange(4, dtype="f4")
MATRIX = np.arange(6, dtype="f4").reshape(2, 3)
IMAGE = np.zeros((2, 4, 6, 3), "f4")


def c_order(*args, **kwargs):
    return "C"


def like_first(x, *args, **kwargs):
    return order_of(x[0] if isinstance(x, list) else x)


class Form(NamedTuple):
    """A call of ``execute``."""

    inputs: list
    arguments: dict


def form(*inputs, **arguments):
    """Tuples among the inputs become int64 arrays."""
    return Form([np.array(x, "i8") if type(x) is tuple else x for x in inputs], arguments)


class Row(NamedTuple):
    name: str
    # A Draw -> the named function's arguments; a dict at the end holds the keywords.
    sample: Callable
    # The next five take those arguments. The reference gets dense native copies of the arrays.
    reference: Callable
    upstream: Callable = lambda x: [form(x)]  # the same call in each of libnd4j's encodings
    order: Callable = c_order
    upstream_order: Callable = like_first
    into: Callable | None = None  # takes out first: what out must hold, where that depends on out
    # An error class, then the named function's arguments or a Form.
    failing: Sequence[tuple] = ()
    casts: bool = False
    may_be_view: bool = False
    needs_values: bool = False  # of its data, for infer


def row(reference, table=ROWS, **fields):
    """Add a row for the op that the decorated sampling function is named after."""

    def add(sample):
        name = sample.__name__.removesuffix("_")
        table[name] = Row(name, sample, reference, **fields)
        return sample

    return add


def keywords_apart(arguments):
    has_keywords = bool(arguments) and type(arguments[-1]) is dict
    return (arguments[:-1], arguments[-1]) if has_keywords else (arguments, {})


def replaced(shape, axis, *extents):
    axis %= len(shape)
    return (*shape[:axis], *extents, *shape[axis + 1 :])


def in_floats(source, options):
    """The options, with a float among the factors unless integers alone are sure to be exact."""
    factors = [np.asarray(options[name]) for name in ("scale", "offset") if name in options]
    if not factors or any(each.dtype.kind not in "biu" for each in (np.empty(0, source), *factors)):
        return options
    if source.itemsize < 8 and all(each.ndim == 0 and abs(int(each)) < 256 for each in factors):
        return options
    return options | {"offset" if "scale" in options else "scale": 1.0}
