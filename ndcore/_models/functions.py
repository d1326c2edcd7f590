"""The public functions of this layer. Each imports what does its work when it is first called."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, SupportsIndex, TypeVar

from ndcore._core.dtypes import Array
from ndcore._core.locks import IMPORT_LOCK
from ndcore._files.functions import Path
from ndcore._interop.kinds import ArrayLike, DTypeLike

__all__ = ["accelerate", "convert_model", "normalization", "open_checkpoint"]

if TYPE_CHECKING:
    from ndcore._files.checkpoint import Checkpoint
    from ndcore._models.weights.converting import Report

_Processor = TypeVar("_Processor")


def accelerate(processor: _Processor) -> _Processor:
    """A copy of an image or video processor of transformers 5, with the same results, faster.

    It is an instance of a subclass of the processor's class, so it is used, saved and pickled as
    the original is. Only the steps that all processors share are replaced, each after a check
    against the original. Inputs that a step does not handle, such as floats, go to the original.
    """
    with IMPORT_LOCK:
        from ndcore._models.processors import accelerated

    result: _Processor = accelerated(processor)
    return result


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


def open_checkpoint(path: Path, *, to: DTypeLike | None = None) -> Checkpoint:
    """A safetensors file or a model's folder, as a read-only mapping and a context manager.

    Its values have ``shape``, ``dtype``, slicing and ``np.asarray``, which read only what they
    need. Its ``metadata`` is that of the files. With ``to``, which is float32, float16 or
    bfloat16, it shows the tensors that ``convert_model`` would write: the plain model, whatever
    quantised format its config describes.
    """
    if to is None:
        with IMPORT_LOCK:
            from ndcore._files.checkpoint import open_weights

        return open_weights(path)
    with IMPORT_LOCK:
        from ndcore._models.weights.plain import open_plain

    return open_plain(path, to)


def convert_model(
    source: Path,
    target: Path,
    to: DTypeLike,
    *,
    exclude: str | Iterable[str] = (),
    max_shard_size: SupportsIndex | str | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Report:
    """Write a model's folder anew, so that transformers loads it as it is.

    The source is plain, or in any quantised format that ndcore reads. ``to`` is float32, float16,
    bfloat16 or ``"fp8-block"``. ``exclude`` has globs of tensors to leave as they are, though a
    quantised one is still dequantised. ``max_shard_size`` is as in ``save``, and defaults to the
    size of the source's shards. ``progress`` is called with the bytes done and their total.

    The target must be new or empty, and is as it was after a failure. The result lists the tensors
    that were ``converted``, ``kept`` and ``dropped``, and the files that were ``left_out``.
    """
    with IMPORT_LOCK:
        from ndcore._models.weights.converting import convert_folder

    return convert_folder(source, target, to, exclude, max_shard_size, progress)
