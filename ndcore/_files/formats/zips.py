"""A zip whose members are read as sources, with damage reported as ours."""

from __future__ import annotations

import errno
import io
import os
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from ndcore._core.dtypes import BYTE, Array
from ndcore._core.layout import Layout
from ndcore._files.lazy_tensor import LazyTensor
from ndcore._files.source import CHUNK_BYTES, Source, file_error
from ndcore._files.stored import Encoded, dense_layout, require_shape

_ENCRYPTED = 1
_ORDINARY_INFLATION = 4
_LOCAL_HEADER = struct.Struct("<26x2H")  # ends in the lengths of the name and the extra field
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OverflowError, ValueError)


class Zip:
    """It owns no file, so it needs no closing and is usable while the source is."""

    def __init__(self, source: Source) -> None:
        self.source = source
        file = source.file
        if not source.seekable:  # a zip's directory is at its end, so a pipe has to be read whole
            file = io.BytesIO()
            while part := source.read(len(source.peek(CHUNK_BYTES)), "the zip"):
                file.write(part)
        file.seek(0, os.SEEK_END)
        self.size: int = file.tell()
        with _reporting_damage(source.name):
            self._zip = zipfile.ZipFile(file)
        self.members = {info.filename: info for info in self._zip.infolist()}
        self.names = self._zip.namelist()

    @contextmanager
    def member(self, name: str) -> Iterator[Source]:
        """Its checksum is compared when its end is read."""
        info, label = self.members[name], f"{self.source.name}: {name}"
        if info.flag_bits & _ENCRYPTED:
            raise self.source.error(f"{name} is encrypted")
        # zipfile puts no bound on what one read of the other methods inflates to.
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise self.source.error(f"{name} is compressed by a method other than deflate")
        with _reporting_damage(label):
            opened = self._zip.open(info)
        with opened:
            member = Source(_Inflating(opened, label), label, info.file_size)
            member.has_honest_size = info.file_size <= _ORDINARY_INFLATION * self.size
            yield member

    def raw(self, name: str) -> LazyTensor:
        """The bytes of a member, so that what we do not understand is not lost."""
        layout = dense_layout((self.members[name].file_size,), BYTE)
        require_shape(self.source, layout.shape, BYTE)
        tensor = Member(self, name, 0, layout)
        tensor.is_raw = True
        return tensor


class Member(Encoded):
    """The dense array that fills a member of a zip from byte ``start`` on."""

    def __init__(self, archive: Zip, name: str, start: int, layout: Layout) -> None:
        super().__init__(archive.source, start, layout, layout.size)
        self._archive, self._name = archive, name

    def load(self) -> Array:
        with self._archive.member(self._name) as member:
            return self._read_from(member)

    def kept(self) -> LazyTensor:
        return self

    def _position(self) -> int | None:
        """One that is not compressed is read where it lies, once its checksum is found right."""
        source, info = self._source, self._archive.members[self._name]
        if not source.seekable or info.compress_type != zipfile.ZIP_STORED:
            return None
        with self._archive.member(self._name) as member:
            member.skip_to(info.file_size, "the data")
        source.seek(info.header_offset)
        lengths = _LOCAL_HEADER.unpack(source.read(_LOCAL_HEADER.size, "a member's header"))
        return source.position + int(sum(lengths)) + self._start


class _Inflating:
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
        raise file_error(name, f"damaged or truncated zip ({error!r})") from error
