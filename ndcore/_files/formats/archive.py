"""A DL4J model archive (``ModelSerializer``): a zip of array streams and a normalizer."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from ndcore._files.formats.array_stream import next_array
from ndcore._files.formats.normalizer import normalizer_entries
from ndcore._files.formats.zips import Zip
from ndcore._files.source import Source
from ndcore._files.stored import Entries

# A member may inflate to the larger of these. The ratio is to the whole archive, because a fresh
# updater state is all zeros, while the weights beside it hardly compress.
MAX_INFLATED_BYTES = 256 << 20
MAX_INFLATION = 100

_MEMBERS = ("coefficients.bin", "updaterState.bin", "normalizer.bin")


def is_archive(archive: Zip) -> bool:
    return _MEMBERS[0] in archive.names


@contextmanager
def open_zip(source: Source) -> Iterator[Zip]:
    yield _limited(Zip(source))


def _limited(archive: Zip) -> Zip:
    archive.limit = max(MAX_INFLATED_BYTES, MAX_INFLATION * archive.size)
    return archive


def archive_entries(archive: Zip) -> Entries:
    members = [_limited(archive).checked(name) for name in _MEMBERS if name in archive.names]
    if "noParams.marker" in archive.names:
        members = [info for info in members if info.file_size]
    for info in members:
        with archive.member(info.filename) as member:
            if info.filename == "normalizer.bin":
                yield from normalizer_entries(member, in_archive=True)
            else:
                yield from next_array(member, info.filename.removesuffix(".bin"))
                member.require_end()
