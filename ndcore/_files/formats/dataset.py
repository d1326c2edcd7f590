"""``DataSet.save``: a byte of flags, then the arrays that it announces."""

from __future__ import annotations

from ndcore._files.formats.array_stream import next_array
from ndcore._files.source import Source
from ndcore._files.stored import Entries

_FEATURES, _LABELS, _LABELS_ARE_FEATURES, _FEATURE_MASK, _LABEL_MASK, _METADATA = 1, 2, 4, 8, 16, 32


def dataset_entries(source: Source) -> Entries:
    flags = source.number("B", "the DataSet's flags")
    if flags >= 2 * _METADATA or not flags & ~(_LABELS_ARE_FEATURES | _METADATA):
        raise source.error(f"{flags:#04x} is not the flag byte of a DataSet with arrays")
    if flags & _LABELS_ARE_FEATURES:
        flags &= ~_LABELS
    # Each role keeps its number when another is absent, or the masks could not be told apart.
    for index, flag in enumerate((_FEATURES, _LABELS, _FEATURE_MASK, _LABEL_MASK)):
        if flags & flag:
            yield from next_array(source, str(index))
    if not flags & _METADATA:
        source.require_end()
