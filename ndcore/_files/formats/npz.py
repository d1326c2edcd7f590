"""NumPy's ``.npz``: a zip of ``.npy`` files."""

from __future__ import annotations

import warnings
import zipfile
from collections.abc import Mapping
from typing import IO, cast

from ndcore._core.dtypes import Array
from ndcore._core.errors import ArgumentError
from ndcore._files.blockwise import Advance, Tensor, Writer, write_tensor
from ndcore._files.entries import Contents, Entry, entry_at
from ndcore._files.formats.npy import npy_header, read_npy_header
from ndcore._files.formats.zips import Zip
from ndcore._files.sink import Sink

NPZ = ".npz"
_MAX_NAME_BYTES = 2**16 - 1 - len(".npy")


def is_npz(archive: Zip) -> bool:
    return not archive.names or any(map(_is_array, archive.names))


def _is_array(name: str) -> bool:
    # macOS adds a twin of each file to the zips that it makes.
    return name.endswith(".npy") and not name.startswith("__MACOSX/")


def npz_contents(archive: Zip) -> Contents:
    """Masks and labels deflate a thousandfold, so the only limit is that members do not overlap."""
    source = archive.source
    if sum(info.compress_size for info in archive.members) > archive.size:
        raise source.error("damaged zip: its members are larger than the file")
    names = list(filter(_is_array, archive.names))
    if len(set(names)) < len(names):
        raise source.error("two arrays have the same name")
    others = [name for name in archive.names if not (_is_array(name) or name.endswith("/"))]
    if others:
        message = f"{source.name}: skipped {len(others)} other files, such as {others[0]!r}"
        warnings.warn(message, stacklevel=1)
    entries = ((name.removesuffix(".npy"), _entry(archive, name)) for name in names)
    return Contents("a zip of arrays and other files" if others else NPZ, entries)


def _entry(archive: Zip, name: str) -> Entry:
    with archive.member(name) as member:
        layout = read_npy_header(member)
        start, nbytes = member.position, layout.size * layout.dtype.itemsize
        member.require(nbytes, f"the data of {layout.size} elements")
        if member.remaining != nbytes:
            raise member.error(f"unexpected bytes follow the data, from byte {start + nbytes}")

    def read() -> Array:
        with archive.member(name) as member:
            return entry_at(member, start, layout, layout.size).read()

    def verify() -> None:
        with archive.member(name) as member:
            member.skip_to(start + nbytes, "the data")

    position = archive.position(name)
    return Entry(layout, read, None if position is None else position + start, True, verify)


def npz_writer(tensors: Mapping[str, Tensor], metadata: Mapping[str, str]) -> Writer:
    for name in tensors:
        if "\0" in name or len(name.encode()) > _MAX_NAME_BYTES:
            raise ArgumentError(f"a zip cannot hold the name {name[:80]!r}")
    headers = [npy_header(x.shape, x.dtype, x.order) for x in tensors.values()]

    def write(sink: Sink, advance: Advance) -> None:
        with zipfile.ZipFile(cast(IO[bytes], sink), "w") as archive:
            for (name, tensor), (header, dtype) in zip(tensors.items(), headers, strict=True):
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    member.write(header)
                    write_tensor(tensor, Sink(member), dtype, advance)

    return write
