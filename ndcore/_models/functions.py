"""The public functions of this layer. Each imports what does its work when it is first called."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ndcore._core.dtypes import Array
from ndcore._core.locks import IMPORT_LOCK
from ndcore._files.functions import Path
from ndcore._interop.kinds import ArrayLike

__all__ = ["normalization", "open_checkpoint"]

if TYPE_CHECKING:
    from ndcore._files.checkpoint import Checkpoint


def normalization(mean: ArrayLike, std: ArrayLike) -> Array:
    """The float32 table of torchvision's ``ToTensor`` and ``Normalize``, a row for each channel.

    Pass it as ``table``, with ``along`` naming the channels. Two plain numbers give one vector,
    which needs no ``along``.

    >>> nd.normalization([0.5, 0.0], [0.5, 2.0])[:, [0, 255]]
    array([[-1. ,  1. ],
           [ 0. ,  0.5]], dtype=float32)
    """
    with IMPORT_LOCK:
        from ndcore._models.normalizing import normalization_table

    return normalization_table(mean, std)


def open_checkpoint(path: Path) -> Checkpoint:
    """A safetensors file or a model's folder, as a read-only mapping and a context manager.

    Its values have ``shape``, ``dtype``, slicing and ``np.asarray``, which read only what they
    need. Its ``metadata`` is that of the files.
    """
    with IMPORT_LOCK:
        from ndcore._files.checkpoint import open_weights

    return open_weights(path)
