"""A DL4J model archive (``ModelSerializer``): a zip of array streams and a normalizer."""

from __future__ import annotations

import errno
import io
import os
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from ndcore._core.errors import FileFormatError
from ndcore._files.array_stream import next_array
from ndcore._files.entries import Entries
from ndcore._files.normalizer import normalizer_entries
from ndcore._files.source import Source

# A member may inflate to the larger of these. The ratio is to the whole archive, because a fresh
# updater state is all zeros, while the weights beside it hardly compress.
MAX_INFLATED_BYTES = 256 << 20
MAX_INFLATION = 100

_ENCRYPTED = 1
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OverflowError, ValueError)


def archive_entries(source: Source) -> Entries:
    # A zip's directory is at its end, so a pipe has to be read whole.
    file = source.file if source.seekable else io.BytesIO(source.peek(sys.maxsize))
    file.seek(0, os.SEEK_END)
    limit = max(MAX_INFLATED_BYTES, MAX_INFLATION * file.tell())
    with _reporting_damage(source.name):
        archive = zipfile.ZipFile(file)
    with archive:
        for info in _array_members(source, archive, limit):
            name = f"{source.name}: {info.filename}"
            with _reporting_damage(name):
                opened = archive.open(info)
            with opened:
                member = Source(_Member(opened, name), name, info.file_size)
                if info.filename == "normalizer.bin":
                    yield from normalizer_entries(member, in_archive=True)
                else:
                    yield from next_array(member, info.filename.removesuffix(".bin"))
                    member.require_end()


def _array_members(source: Source, archive: zipfile.ZipFile, limit: int) -> list[zipfile.ZipInfo]:
    names = archive.namelist()
    if "coefficients.bin" not in names:
        is_npz = any(name.endswith(".npy") for name in names)
        hint = "; open an .npz with numpy.load" if is_npz else ""
        raise source.error(f"a zip without coefficients.bin is not a DL4J model archive{hint}")
    wanted = ["coefficients.bin", "updaterState.bin", "normalizer.bin"]
    members = [archive.getinfo(name) for name in wanted if name in names]
    if "noParams.marker" in names:
        members = [info for info in members if info.file_size]
    for info in members:
        if info.flag_bits & _ENCRYPTED:
            raise source.error(f"{info.filename} is encrypted")
        # zipfile puts no bound on what one read of the other methods inflates to.
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise source.error(f"{info.filename} is compressed by a method other than deflate")
        if info.file_size > limit:
            raise source.error(
                f"{info.filename} inflates to {info.file_size} bytes, above the limit of {limit}; "
                "if you trust the archive, unzip it and load that file"
            )
    return members


class _Member:
    def __init__(self, file: IO[bytes], name: str) -> None:
        self._file = file
        self._name = name

    def read(self, count: int) -> bytes:
        with _reporting_damage(self._name):
            return self._file.read(count)


@contextmanager
def _reporting_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, OSError) as error:
        # A damaged offset makes a seek invalid. Any other OSError is the disk's.
        if isinstance(error, OSError) and error.errno != errno.EINVAL:
            raise
        raise FileFormatError(f"{name}: damaged or truncated zip ({error!r})") from error
