"""A normalizer, as ``NormalizerSerializer`` writes it."""

from __future__ import annotations

import warnings

from ndcore._files.formats.array_stream import next_array
from ndcore._files.source import JAVA_OBJECT_MARK, Source, java_string
from ndcore._files.stored import Entries

NORMALIZER_MARK = java_string("NORMALIZER")
_UNSUPPORTED_KINDS = ("IMAGE_VGG16", "MULTI_STANDARDIZE", "MULTI_MIN_MAX", "MULTI_HYBRID", "CUSTOM")


def normalizer_entries(source: Source, *, in_archive: bool = False) -> Entries:
    what = "the normalizer's header"
    if in_archive and source.peek(len(JAVA_OBJECT_MARK)) == JAVA_OBJECT_MARK:
        return _skip(source, "a serialised Java object")
    if source.read(len(NORMALIZER_MARK), what) != NORMALIZER_MARK:
        raise source.error("not a normalizer")
    if (version := source.number(">i", what)) != 1:
        raise source.error(f"normalizer version {version} is not supported, only version 1")
    kind = source.string(what)
    if kind in _UNSUPPORTED_KINDS and in_archive:
        return _skip(source, f"a normalizer of kind {kind}")
    if kind == "IMAGE_MIN_MAX":
        source.read(3 * 8, "the pixel range")
    elif kind in ("STANDARDIZE", "MIN_MAX"):
        has_labels = source.number("?", what)
        if kind == "MIN_MAX":
            source.read(2 * 8, "the target range")
        for index in range(4 if has_labels else 2):
            yield from next_array(source, f"normalizer/{index}" if in_archive else str(index))
    else:
        raise source.error(f"a normalizer of kind {kind[:40]!r} is not supported")
    source.require_end()


def _skip(source: Source, what: str) -> None:
    """No error, because the model's weights are still worth having."""
    warnings.warn(f"{source.name}: skipped {what}", stacklevel=1)
