"""The public functions of this layer. Each imports what does its work when it is first called."""

from __future__ import annotations

from ndcore._core.dtypes import Array
from ndcore._interop.kinds import ArrayLike

__all__ = ["normalization"]


def normalization(mean: ArrayLike, std: ArrayLike) -> Array:
    """The float32 table of torchvision's ``ToTensor`` and ``Normalize``, a row for each channel.

    Pass it as ``table``, with ``along`` naming the channels. Two plain numbers give one vector,
    which needs no ``along``.

    >>> nd.normalization([0.5, 0.0], [0.5, 2.0])[:, [0, 255]]
    array([[-1. ,  1. ],
           [ 0. ,  0.5]], dtype=float32)
    """
    from ndcore._models.normalizing import normalization_table

    return normalization_table(mean, std)
