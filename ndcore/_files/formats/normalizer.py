"""A normalizer, as ``NormalizerSerializer`` writes it."""

from __future__ import annotations

from ndcore._files.formats.array_stream import next_array
from ndcore._files.source import JAVA_OBJECT_MARK, Source, java_string
from ndcore._files.stored import Entries

NORMALIZER_MARK = java_string("NORMALIZER")
_VERSION = 1
# The normalizers that we do not read begin in these ways.
UNREAD_MARKS = (
    JAVA_OBJECT_MARK,
    *(
        NORMALIZER_MARK + _VERSION.to_bytes(4) + java_string(kind)
        for kind in ("IMAGE_VGG16", "MULTI_STANDARDIZE", "MULTI_MIN_MAX", "MULTI_HYBRID", "CUSTOM")
    ),
)


def normalizer_entries(source: Source, prefix: str = "") -> Entries:
    what = "the normalizer's header"
    if source.read(len(NORMALIZER_MARK), what) != NORMALIZER_MARK:
        raise source.error("not a normalizer")
    if (version := source.number(">i", what)) != _VERSION:
        raise source.error(f"normalizer version {version} is not supported, only version 1")
    kind = source.string(what)
    if kind == "IMAGE_MIN_MAX":
        source.read(3 * 8, "the pixel range")
    elif kind in ("STANDARDIZE", "MIN_MAX"):
        has_labels = source.number("?", what)
        if kind == "MIN_MAX":
            source.read(2 * 8, "the target range")
        for index in range(4 if has_labels else 2):
            yield from next_array(source, f"{prefix}{index}")
    else:
        raise source.error(f"a normalizer of kind {kind[:40]!r} is not supported")
    source.require_end()
