"""A DL4J model archive (``ModelSerializer``): a zip of array streams and a normalizer."""

from __future__ import annotations

from collections.abc import Iterable

from ndcore._files.formats.array_stream import next_array
from ndcore._files.formats.normalizer import UNREAD_MARKS, normalizer_entries
from ndcore._files.formats.zips import Zip
from ndcore._files.source import HEAD_BYTES
from ndcore._files.stored import Entries

# A member may inflate to the larger of these. The ratio is to the whole archive, because a fresh
# updater state is all zeros, while the weights beside it hardly compress.
MAX_INFLATED_BYTES = 256 << 20
MAX_INFLATION = 100

_NORMALIZER = "normalizer.bin"
_MEMBERS = ("coefficients.bin", "updaterState.bin", _NORMALIZER)


def is_archive(archive: Zip) -> bool:
    return _MEMBERS[0] in archive.names


def require_ordinary_inflation(archive: Zip, names: Iterable[str]) -> None:
    limit = max(MAX_INFLATED_BYTES, MAX_INFLATION * archive.size)
    for name in names:
        if (size := archive.members[name].file_size) > limit:
            raise archive.source.error(
                f"{name} inflates to {size} bytes, above the limit of {limit}; "
                "if you trust the archive, unzip it and load that file"
            )


def archive_entries(archive: Zip) -> Entries:
    names = [name for name in _MEMBERS if name in archive.members]
    if "noParams.marker" in archive.members:
        names = [name for name in names if archive.members[name].file_size]
    require_ordinary_inflation(archive, names)
    for name in names:
        with archive.member(name) as member:
            if name != _NORMALIZER:
                yield from next_array(member, name.removesuffix(".bin"))
                member.require_end()
            elif member.peek(HEAD_BYTES).startswith(UNREAD_MARKS):
                yield name, archive.raw(name)
            else:
                yield from normalizer_entries(member, "normalizer/")
