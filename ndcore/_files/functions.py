"""The public functions. They import the formats on first use, to keep ``import ndcore`` cheap."""

from __future__ import annotations

from os import PathLike
from typing import IO, TYPE_CHECKING, TypeAlias

from ndcore._core.dtypes import Array
from ndcore._interop.kinds import ArrayLike

__all__ = ["load", "load_all", "save"]

if TYPE_CHECKING:
    from io import BufferedIOBase, RawIOBase

Path: TypeAlias = str | bytes | PathLike[str] | PathLike[bytes]
File: TypeAlias = "Path | IO[bytes] | BufferedIOBase | RawIOBase"


def load(file: File) -> Array:
    """The one array in a file, given as a path or a binary file object.

    The content tells the format: ND4J's array stream, model archive, normalizer, ``DataSet`` or
    text, or ``.npy``. The result is writable and in native byte order. A file that is damaged,
    foreign or has several arrays raises ``FileFormatError``.
    """
    from ndcore._files.formats import only_entry
    from ndcore._files.source import open_source

    with open_source(file) as source:
        return only_entry(source, lambda entry: entry.read())


def load_all(file: File) -> dict[str, Array]:
    """Every array in a file that ``load`` understands, by name.

    A model archive has ``"coefficients"``, and may have ``"updaterState"`` and ``"normalizer/0"``
    onward. Other files number their arrays from ``"0"``.
    """
    from ndcore._files.formats import entries_in
    from ndcore._files.source import open_source

    with open_source(file) as source:
        return {name: entry.read() for name, entry in entries_in(source)}


def save(file: File, array: ArrayLike) -> None:
    """Write an array as ND4J 1.0.0-M2.1 does, or as ``.npy`` if the file's name ends so.

    A path is replaced atomically. A binary file object is written at its position and left open.

    >>> import io
    >>> file = io.BytesIO()
    >>> nd.save(file, np.float32([1, 2]))
    >>> nd.load(io.BytesIO(file.getvalue()))
    array([1., 2.], dtype=float32)
    """
    from ndcore._files.saving import save_array

    save_array(file, array)
