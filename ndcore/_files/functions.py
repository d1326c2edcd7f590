"""The public functions. They import the formats on first use, to keep ``import ndcore`` cheap."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import IO, TYPE_CHECKING, Literal, SupportsIndex, TypeAlias

from ndcore._core.dtypes import Array
from ndcore._core.locks import IMPORT_LOCK
from ndcore._interop.kinds import ArrayLike, DTypeLike

__all__ = ["convert_file", "load", "load_all", "load_parameters", "save"]

if TYPE_CHECKING:
    from io import BufferedIOBase, RawIOBase

Path: TypeAlias = str | bytes | PathLike[str] | PathLike[bytes]
File: TypeAlias = "Path | IO[bytes] | BufferedIOBase | RawIOBase"


def load(file: File) -> Array:
    """The one array in a file, given as a path or a binary file object.

    The content tells the format: ND4J's array stream, model archive, normalizer, ``DataSet`` or
    text, ``.npy``, ``.npz`` or safetensors. The result is writable and in native byte order. A file
    that is damaged, foreign or has several arrays raises ``FileFormatError``.
    """
    with IMPORT_LOCK:
        from ndcore._files.loading import load_one

    return load_one(file)


def load_all(file: File) -> dict[str, Array]:
    """Every array in a file that ``load`` understands, or in a checkpoint's folder, by name.

    A model archive has ``"coefficients"``, and may have ``"updaterState"`` and ``"normalizer/0"``
    onward. Files without names number their arrays from ``"0"``. A member of an ``.npz`` that is no
    array, and a normalizer of a kind that is not read, come as their bytes in uint8.
    """
    with IMPORT_LOCK:
        from ndcore._files.loading import load_every

    return load_every(file)


def load_parameters(file: File) -> dict[str, Array]:
    """The parameters in a DL4J model archive, under the names and shapes of ``paramTable()``.

    A name is the layer's position in a stack, or its name in a graph, then the parameter's, as in
    ``"0_W"``. The arrays are writable and in C order, and are listed as they are stored. A layer of
    an unknown type, or sizes that do not add up to what is stored, raise ``FileFormatError``.
    """
    with IMPORT_LOCK:
        from ndcore._files.loading import load_every

    return load_every(file, parameters=True)


def save(
    file: File,
    array: ArrayLike | Mapping[str, ArrayLike],
    *,
    metadata: Mapping[str, str] | None = None,
    max_shard_size: SupportsIndex | str | None = None,
) -> None:
    """Write ``.npy``, ``.npz`` or ``.safetensors`` by the file's suffix, else as ND4J does.

    ``.npz`` and ``.safetensors`` also take a mapping of names to arrays, and ``.safetensors`` takes
    ``metadata``. A store is read a piece at a time. With ``max_shard_size``, in bytes or as in
    ``"5GB"``, ``file`` is a new folder of safetensors shards with Hugging Face's names and index.
    A path is replaced atomically. A binary file object is written at its position and left open.

    >>> import io
    >>> file = io.BytesIO()
    >>> nd.save(file, np.float32([1, 2]))
    >>> nd.load(io.BytesIO(file.getvalue()))
    array([1., 2.], dtype=float32)
    """
    with IMPORT_LOCK:
        from ndcore._files.saving import save_arrays

    save_arrays(file, array, metadata, max_shard_size)


def convert_file(
    source: File,
    target: File,
    *,
    axes: Sequence[SupportsIndex] | None = None,
    dtype: DTypeLike | None = None,
    scale: float | None = None,
    offset: float | None = None,
    rounding: Literal["trunc", "nearest"] | None = None,
    order: Literal["C", "F", "c", "f"] = "C",
    only: str | Sequence[str] | None = None,
    quantize: DTypeLike | None = None,
    dequantize: bool = False,
    block: Sequence[SupportsIndex] | None = None,
    parameters: bool = False,
    progress: Callable[[int, int], object] | None = None,
) -> None:
    """Convert a file or a checkpoint's folder, in bounded memory, as ``ndcore convert`` does.

    ``axes`` to ``order`` are those of ``convert``. They apply to the arrays whose names match a
    glob in ``only``, or else to all; among a checkpoint's floats, its integers keep their values.
    ``quantize`` writes, and ``dequantize`` consumes, the scales of each ``block`` as
    ``NAME_scale_inv``. ``parameters`` reads a DL4J archive as ``load_parameters`` does.
    ``progress`` is called with the bytes done and their total. A finite value that would become
    infinite, or an unscaled integer that would change, is an error. After a failure, a path as
    ``target`` is as it was.

    >>> import io
    >>> source, target = io.BytesIO(), io.BytesIO()
    >>> nd.save(source, np.uint8([[1, 2]]))
    >>> _ = source.seek(0)
    >>> nd.convert_file(source, target, axes=(1, 0), dtype="float32", scale=0.5)
    >>> nd.load(io.BytesIO(target.getvalue())).tolist()
    [[0.5], [1.0]]
    """
    with IMPORT_LOCK:
        from ndcore._files.converting import convert_files
        from ndcore._files.options import Options

    options = Options(
        axes, dtype, scale, offset, rounding, order, only, quantize, dequantize, block
    )
    convert_files(source, target, options, parameters=parameters, progress=progress)
