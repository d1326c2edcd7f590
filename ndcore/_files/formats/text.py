"""``Nd4j.writeTxt``: nearly JSON, with an order, a shape and nested lists of numbers.

Python's JSON parser reads only what surrounds the numbers. It would make an object of each, and
does not know how Java spells them.
"""

from __future__ import annotations

import codecs
import json
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from math import prod
from typing import Any, TypeAlias

import numpy as np

from ndcore._core.dtypes import FLOAT64, Array, DType
from ndcore._core.errors import FileFormatError
from ndcore._core.layout import MAX_RANK, Shape
from ndcore._files.lazy_tensor import Held
from ndcore._files.source import CHUNK_BYTES, Source
from ndcore._files.stored import Entries, require_shape
from ndcore._ops.converting import convert

MAX_TEXT_BYTES = 256 << 20  # it is held in memory beside the result

_MAX_OTHER_BYTES = 1 << 20  # of what surrounds the numbers
_PIECE_BYTES = 1 << 16
_EXACT_BELOW = 2**53

_MISPLACED_COLON = re.compile(rb'"(filefrom|ordering):"(?!\s*:)')  # as 0.9.1 writes its keys
_DATA_KEY = re.compile(rb'"data"\s*:')
_BLANKS = b" \t\r\n"
_NO_PUNCTUATION = bytes(set(range(256)) - set(b"[],"))
_STRAY_BRACKET = re.compile(rb"\[(?<=[^\[,]\[)"), re.compile(rb"\][^\],]")
# DecimalFormat's infinity, its NaN up to Java 8, and some locales' minus and thousands separators.
_SPELLINGS = str.maketrans(
    {"\u221e": "inf", "\ufffd": "nan", "\u2212": "-"} | dict.fromkeys("\xa0\u202f\u2019", "")
)
_BOOLS = {b"true": True, b"false": False}

_INNER_COMMA = re.compile(rb",(?<=\d,)(?=\d)")
_NO_INNER_COMMA = re.compile(rb",(?:(?<!\d,)|(?!\d))")
_THOUSANDS = re.compile(rb"\s*-?\d{1,3}(,\d{3})+\.\d+\s*")
_DECIMAL = re.compile(rb"\s*-?(\d+,(\d\d?|\d{4,}|\d+E-?\d+)|0,\d+|\d{1,3}(\.\d{3})+,\d+)\s*")

Words: TypeAlias = Callable[[], Iterator[list[bytes]]]


def is_text(head: bytes) -> bool:
    return head.decode(json.detect_encoding(head), "replace").lstrip().startswith("{")


def text_entries(source: Source) -> Entries:
    text = _read(source)
    start, stop = _data_span(source, text)
    order, shape = _header(source, text, start, stop)
    del text[stop:], text[:start]
    values = _values(source, text, shape).reshape(shape)
    del text
    yield "0", Held(values if order == "c" else convert(values, order="F"), order)


def _read(source: Source) -> bytearray:
    """In UTF-8, with Java's symbols spelled as Python's ``float`` knows them."""
    decoder = codecs.getincrementaldecoder(json.detect_encoding(source.peek(4)))()
    text, size = bytearray(), 0
    while True:
        part = source.read(len(source.peek(CHUNK_BYTES)), "the text")
        size += len(part)
        if size + (source.remaining or 0) > MAX_TEXT_BYTES:
            raise source.error(f"a text file is limited to {MAX_TEXT_BYTES} bytes")
        try:
            decoded = decoder.decode(part, final=not part)
        except UnicodeError as error:
            raise source.error(f"damaged or truncated text: {error}") from error
        text += (decoded if decoded.isascii() else decoded.translate(_SPELLINGS)).encode()
        if not part:
            return text


def _data_span(source: Source, text: bytearray) -> tuple[int, int]:
    """The data holds no string and no object, so it ends before the next quote or brace."""
    if not (key := _DATA_KEY.search(text)):
        return 0, 0
    stop = text.find(b"}", key.end())
    if stop < 0:
        raise source.error("damaged or truncated text: it ends inside the data")
    if (quote := text.find(b'"', key.end(), stop)) >= 0:
        stop = text.rfind(b",", key.end(), quote)
        if stop < 0 or text.count(b"[", key.end(), stop) > text.count(b"]", key.end(), stop):
            raise source.error("the data must hold only numbers")
    return key.end(), stop


def _header(source: Source, text: bytearray, start: int, stop: int) -> tuple[str, Shape]:
    if len(text) - (stop - start) > _MAX_OTHER_BYTES:
        raise source.error("JSON with this much besides its data is not an ND4J text file")
    rest = _MISPLACED_COLON.sub(rb'"\1":', text[:start] + b"0" * bool(start) + text[stop:])
    try:
        document: Any = json.loads(rest.decode(), parse_int=float)
    except (ValueError, RecursionError) as error:
        raise source.error(f"damaged or truncated text: {error}") from error
    if missing := [key for key in ("ordering", "shape", "data") if key not in document]:
        hint = "; for a checkpoint, give its folder" if "weight_map" in document else ""
        raise source.error(f"JSON without {', '.join(missing)} is not an ND4J text file{hint}")
    if not start or document["data"] != 0:
        raise source.error('the key "data" must occur once, spelled so')
    order, extents = document["ordering"], document["shape"]
    if order not in ("c", "f"):
        raise source.error('the ordering must be "c" or "f"')
    if type(extents) is not list or not all(type(n) is float and n.is_integer() for n in extents):
        raise source.error("the shape must be a list of integers")
    shape = tuple(map(int, extents))
    require_shape(source, shape, FLOAT64)
    return order, shape


def _values(source: Source, data: bytearray, shape: Shape) -> Array:
    """The numbers in C order."""
    size = prod(shape)
    if not size and not any(piece.translate(None, b"[]," + _BLANKS) for piece in _pieces(data)):
        return np.empty(0, FLOAT64)
    # Only a count can tell "1,5" as one number from "1,5" as two.
    has_commas = data.count(b",") >= size and _INNER_COMMA.search(data) is not None

    def pieces() -> Iterator[bytes]:
        return map(_without_commas, _pieces(data, has_commas)) if has_commas else _pieces(data)

    try:
        _require_nesting(source, _punctuation(source, pieces()), shape)
    except FileFormatError as error:
        if not has_commas:
            raise
        raise FileFormatError(
            f"{error}; if its numbers have decimal commas or thousands separators that cannot be "
            "told from the commas between them, write it again under Locale.US"
        ) from None
    return _numbers(
        source, lambda: (piece.translate(None, b"[]").split(b",") for piece in pieces()), size
    )


def _pieces(data: bytearray, has_commas: bool = False) -> Iterator[bytes]:
    """The data, cut at some of the commas between its numbers."""
    separator, start = _NO_INNER_COMMA if has_commas else re.compile(b","), 0
    while found := separator.search(data, start + _PIECE_BYTES):
        yield bytes(memoryview(data)[start : found.start()])
        start = found.end()
    yield bytes(memoryview(data)[start:])


def _without_commas(piece: bytes) -> bytes:
    """``1,234.50`` and ``1234,50`` as ``1234.50``. What is ambiguous, like ``1,234``, stays."""

    def plain(word: re.Match[bytes]) -> bytes:
        if _THOUSANDS.fullmatch(word[0]):
            return word[0].replace(b",", b"")
        if _DECIMAL.fullmatch(word[0]):
            return word[0].replace(b".", b"").replace(b",", b".")
        return word[0]

    return re.sub(rb"[^\s\[\],]+(?:,(?<=\d,)\d[^\s\[\],]*){0,120}", plain, piece)


def _punctuation(source: Source, pieces: Iterator[bytes]) -> bytearray:
    marks = bytearray()
    for piece in pieces:
        packed = piece.translate(None, _BLANKS)
        if any(pattern.search(packed) for pattern in _STRAY_BRACKET):
            raise source.error("damaged text: a comma is missing beside a bracket of the data")
        if b",]" in packed or packed.startswith(b"]"):
            raise source.error("damaged text: a row of the data ends in a comma")
        if b"_" in packed:  # which Python's ``float`` would pass over
            raise source.error("the data must hold only numbers, and has an underscore")
        marks += packed.translate(None, _NO_PUNCTUATION) + b","
    del marks[-1]
    if marks.endswith(b"],"):
        raise source.error("damaged text: a comma follows the data")
    return marks


def _require_nesting(source: Source, marks: bytearray, shape: Shape) -> None:
    start = marks[: MAX_RANK + 2]
    depth = len(start) - len(start.lstrip(b"["))
    nesting: list[int] = []
    row = b""
    # The first row of each level tells its length, and all the rest must repeat that pattern.
    for level in range(1, depth + 1):
        length = marks.find(b"]" * level) + level - (depth - level)
        count = max((length - 1) // (len(row) + 1), 1)
        nesting.insert(0, count)
        row = b"[%b%b]" % ((row + b",") * (count - 1), row)
    if row != marks:
        raise source.error("the rows of the data differ in length")
    # Old releases print a (1, n) array as a flat list, and a (1, 1) as a bare number.
    if [n for n in nesting if n != 1] != [n for n in shape if n != 1]:
        raise source.error(f"the shape is {shape}, but the data is nested as {tuple(nesting)}")


def _numbers(source: Source, words: Words, size: int) -> Array:
    """float64, unless the text is of bools, or of longs that float64 would round."""
    is_bool = next(words())[0].strip() in _BOOLS
    values = np.empty(size, np.bool_ if is_bool else FLOAT64)
    parse: Callable[[bytes], float] = (lambda word: _BOOLS[word.strip()]) if is_bool else float
    start, are_whole, low, high = 0, not is_bool, 0.0, 0.0
    for some in words():
        part = values[start : (start := start + len(some))]
        try:
            part[:] = np.fromiter(map(parse, some), values.dtype, len(some))
        except (KeyError, ValueError):
            raise source.error(_why_no_number(some, parse)) from None
        if are_whole := are_whole and bool((part == np.trunc(part)).all()):
            low, high = min(low, part.min()), max(high, part.max())
    if are_whole and max(-low, high) >= _EXACT_BELOW and low >= -(2**63) and high <= 2**64:
        longs = _longs(words, size, np.dtype(np.int64))
        if longs is None and low == 0:
            longs = _longs(words, size, np.dtype(np.uint64))
        return values if longs is None else longs
    return values


def _longs(words: Words, size: int, dtype: DType) -> Array | None:
    """None if some number is no such integer, or if float64 loses none that has all its digits."""
    longs, start, is_needed = np.empty(size, dtype), 0, False
    low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    for some in words():
        try:
            exact = [Decimal(word.decode()) for word in some]
        except ArithmeticError:  # an exponent of twenty digits
            return None
        if not all(low <= number <= high and number == int(number) for number in exact):
            return None
        longs[start : (start := start + len(some))] = list(map(int, exact))
        is_needed = is_needed or any(
            int(number) != float(number) and int(number.as_tuple().exponent) <= 0
            for number in exact
        )
    return longs if is_needed else None


def _why_no_number(words: list[bytes], parse: Callable[[bytes], float]) -> str:
    for word in words:
        try:
            parse(word)
        except (KeyError, ValueError):
            break
    shown = word.strip()[:40].decode(errors="replace")
    if shown in ("?", "-?"):
        return (
            f"the data has {shown!r}, where Java's charset lacked the sign for infinity or NaN; "
            "write it again with -Dfile.encoding=UTF-8"
        )
    return f"the data must hold only numbers, or only true and false; got {shown!r}"
