"""Records: moving their fields, and leaving alone the bytes between them.

A hole may be padding, or a field of the array from which a view was taken.
"""

from __future__ import annotations

from collections.abc import Iterator

from ndcore._core.byte_order import ordered_words, raw_dtype
from ndcore._core.dtypes import DType
from ndcore._core.errors import DTypeError
from ndcore._core.layout import Layout, dense_strides

Pair = tuple[Layout, Layout]


def _fields(dtype: DType) -> list[tuple[DType, int]]:
    """Each field's dtype and offset."""
    return [(dtype.fields[name][0], dtype.fields[name][1]) for name in dtype.names or ()]  # type: ignore[index]


def _spans(fields: list[tuple[DType, int]]) -> list[tuple[int, int]]:
    """The start and stop of each run of bytes that fields without holes of their own cover."""
    spans: list[tuple[int, int]] = []
    solid = [(at, at + each.itemsize) for each, at in fields if not has_holes(each.base)]
    for start, stop in sorted(solid):
        if spans and start <= spans[-1][1]:
            start, stop = spans[-1][0], max(spans.pop()[1], stop)
        spans.append((start, stop))
    return spans


def has_holes(dtype: DType) -> bool:
    if dtype.names is None or not dtype.itemsize:
        return False
    return _spans(_fields(dtype)) != [(0, dtype.itemsize)]


def require_no_holes(out: Layout | None) -> None:
    """For the ops that write whole elements as bytes."""
    if out is not None and has_holes(out.dtype):
        raise DTypeError(
            f"out has bytes between its fields, which would be overwritten: {out.dtype}"
        )


def raw_pairs(source: Layout, target: Layout) -> Iterator[Pair]:
    """Views whose plain copies, made in turn, move values that differ at most in byte order."""
    if source.dtype == target.dtype and not has_holes(source.dtype):
        yield source, target
        return
    if source.dtype.names is None:
        yield ordered_words(source), ordered_words(target)
        return
    pairs = list(zip(_fields(source.dtype), _fields(target.dtype), strict=True))
    alike = [read for read, written in pairs if read[0] == written[0]]
    others = [pair for pair in pairs if pair[0] not in alike or has_holes(pair[0][0].base)]
    # A record of no fields still gets a step, which may have indices to check.
    for start, stop in _spans(alike) or ([] if others else [(0, 0)]):
        run = raw_dtype(stop - start)
        yield source.retype(run, shift=start), target.retype(run, shift=start)
    pieces = [
        piece
        for read, written in others
        for piece in raw_pairs(_field(source, *read), _field(target, *written))
    ]
    yield from _with_neighbours_joined(pieces, source.ndim)


def _with_neighbours_joined(pairs: list[Pair], rank: int) -> list[Pair]:
    """Adjacent words of one size are swapped in one pass, and not in a pass for each field."""
    joined: list[Pair] = []
    for pair in pairs:
        if joined and all(_continues(*each, rank) for each in zip(joined[-1], pair, strict=True)):
            read, written = (
                words._replace(shape=(*words.shape[:-1], words.shape[-1] + pair[0].shape[-1]))
                for words in joined.pop()
            )
            pair = read, written
        joined.append(pair)
    return joined


def _continues(words: Layout, more: Layout, rank: int) -> bool:
    return (
        words.ndim == more.ndim == rank + 1
        and words.dtype == more.dtype
        and words.strides[-1] == more.strides[-1] == words.dtype.itemsize
        and more.offset == words.offset + words.shape[-1] * words.dtype.itemsize
    )


def _field(record: Layout, dtype: DType, shift: int) -> Layout:
    return record.retype(
        dtype.base, dtype.shape, dense_strides(dtype.shape, dtype.base.itemsize), shift
    )
