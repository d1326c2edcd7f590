"""``Nd4j.writeTxt``: JSON with an order, a shape and nested lists of numbers."""

from __future__ import annotations

import json
import re
from itertools import chain
from typing import Any

import numpy as np

from ndcore._core.dtypes import FLOAT64
from ndcore._core.layout import Layout, Shape
from ndcore._files.entries import Entries, Entry, require_shape
from ndcore._files.source import Source
from ndcore._ops.converting import convert

MAX_TEXT_BYTES = 256 << 20  # parsing takes many times this much memory

_MISPLACED_COLON = re.compile(r'"(filefrom|ordering):"(?!\s*:)')  # as 0.9.1 writes its keys


def is_text(head: bytes) -> bool:
    return head.decode(json.detect_encoding(head), "replace").lstrip().startswith("{")


def text_entries(source: Source) -> Entries:
    document = _parse(source)
    if missing := [key for key in ("ordering", "shape", "data") if key not in document]:
        raise source.error(f"JSON without {', '.join(missing)} is not an ND4J text file")
    order, extents = document["ordering"], document["shape"]
    if order not in ("c", "f"):
        raise source.error('the ordering must be "c" or "f"')
    if type(extents) is not list or not all(type(n) is float and n.is_integer() for n in extents):
        raise source.error("the shape must be a list of integers")
    shape = tuple(map(int, extents))
    require_shape(source, shape, FLOAT64)
    array = convert(np.array(_values(source, document["data"], shape)).reshape(shape), order=order)
    yield "0", Entry(Layout(shape, array.strides, FLOAT64, letter=order), lambda: array)


def _parse(source: Source) -> Any:
    too_long = (source.remaining or 0) > MAX_TEXT_BYTES
    if too_long or len(data := source.peek(MAX_TEXT_BYTES + 1)) > MAX_TEXT_BYTES:
        raise source.error(f"a text file is limited to {MAX_TEXT_BYTES} bytes")
    try:
        text = _MISPLACED_COLON.sub(r'"\1":', data.decode(json.detect_encoding(data)))
        return json.loads(text, parse_int=float)
    except (ValueError, RecursionError) as error:
        raise source.error(f"damaged or truncated text: {error}") from error


def _values(source: Source, data: Any, shape: Shape) -> list[float]:
    """The numbers in C order."""
    level, nesting = [data], []
    while level and type(level[0]) is list:
        nesting.append(len(level[0]))
        if any(type(row) is not list or len(row) != nesting[-1] for row in level):
            raise source.error("the rows of the data differ in length")
        level = list(chain.from_iterable(level))
    if not set(map(type, level)) <= {float}:
        raise source.error("the data must hold only numbers")
    # Old releases print a (1, n) array as a flat list, and a (1, 1) as a bare number.
    fits = [n for n in nesting if n != 1] == [n for n in shape if n != 1]
    if not (fits if level else 0 in shape):
        raise source.error(f"the shape is {shape}, but the data is nested as {tuple(nesting)}")
    return level
