"""NumPy's ``.npz``: a zip of ``.npy`` files."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Mapping
from typing import IO, cast

from ndcore._core.errors import ArgumentError
from ndcore._files.formats.npy import NPY, NPY_MARK, npy_header, read_npy_header
from ndcore._files.formats.zips import Member, Zip
from ndcore._files.lazy_tensor import LazyTensor
from ndcore._files.sink import Sink
from ndcore._files.source import require_unicode
from ndcore._files.stored import Contents, recorded_block
from ndcore._files.writing import Advance, Writer, write_tensor

NPZ = ".npz"
_MAX_NAME_BYTES = 2**16 - 1
_BLOCK_MARK = b"ndcore.block="  # A member's comment records the block of a quantized tensor.
# These are folders, and the twin of each file that macOS adds to the zips that it makes.
_NO_CONTENT = re.compile(r".*/|__MACOSX/(.*/)?\._.*")
# Unzipping a member of such a name would write outside the folder.
_ESCAPING = re.compile(r"^([A-Za-z]:)?[/\\]|(^|[/\\])\.\.([/\\]|$)")


def npz_contents(archive: Zip) -> Contents | None:
    """None for a zip of other files only.

    Masks and labels deflate a thousandfold, so the only limit is that members do not overlap.
    """
    source = archive.source
    if sum(info.compress_size for info in archive.members.values()) > archive.size:
        raise source.error("damaged zip: its members are larger than the file")
    files = [name for name in archive.names if not _NO_CONTENT.fullmatch(name)]
    arrays = {name for name in files if _is_array(archive, name)}
    if files and not arrays:
        return None
    if len({name.removesuffix(NPY) for name in files}) < len(files):
        raise source.error("two arrays have the same name")
    entries = (
        (name.removesuffix(NPY), _tensor(archive, name) if name in arrays else archive.raw(name))
        for name in files
    )
    methods = {info.compress_type for info in archive.members.values()}
    return Contents(NPZ, entries, is_compressed=bool(methods - {zipfile.ZIP_STORED}))


def _is_array(archive: Zip, name: str) -> bool:
    if name.endswith(NPY):
        return True
    with archive.member(name) as member:
        return member.peek(len(NPY_MARK)) == NPY_MARK


def _tensor(archive: Zip, name: str) -> LazyTensor:
    with archive.member(name) as member:
        layout = read_npy_header(member)
        start, nbytes = member.position, layout.size * layout.dtype.itemsize
        member.require(nbytes, f"the data of {layout.size} elements")
        if member.remaining != nbytes:
            raise member.error(f"unexpected bytes follow the data, from byte {start + nbytes}")
    tensor, comment = Member(archive, name, start, layout), archive.members[name].comment
    if comment.startswith(_BLOCK_MARK):
        tensor.block = recorded_block(comment[len(_BLOCK_MARK) :].decode("latin-1"), layout.ndim)
    return tensor


def npz_writer(tensors: Mapping[str, LazyTensor], is_compressed: bool) -> Writer:
    require_unicode(list(tensors))
    members = {name if x.is_raw else name + NPY: x for name, x in tensors.items()}
    for name in members:
        if "\0" in name or len(name.encode()) > _MAX_NAME_BYTES or _ESCAPING.search(name):
            raise ArgumentError(f"a zip cannot hold the name {name[:80]!r}")
    headers = [npy_header(x.shape, x.dtype, x.order) for x in tensors.values()]
    method = zipfile.ZIP_DEFLATED if is_compressed else zipfile.ZIP_STORED

    def write(sink: Sink, advance: Advance) -> None:
        with zipfile.ZipFile(cast(IO[bytes], sink), "w", method) as archive:
            for (name, tensor), (header, dtype) in zip(members.items(), headers, strict=True):
                with archive.open(name, "w", force_zip64=True) as member:
                    member.write(b"" if tensor.is_raw else header)
                    write_tensor(tensor, Sink(member), dtype, tensor.order, advance)
                if tensor.block:
                    lengths = ",".join(map(str, tensor.block))
                    archive.getinfo(name).comment = _BLOCK_MARK + lengths.encode()

    return write
