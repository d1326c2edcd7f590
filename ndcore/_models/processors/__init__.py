"""``accelerate``: a subclass of a transformers processor, with quicker shared steps.

The steps go between the user's class and its backend. So a class that overrides one of them keeps
its own code, and reaches ours where it calls ``super()``.
"""

from __future__ import annotations

import copy
import inspect
import sys
from functools import partialmethod
from typing import Any

from ndcore._core.errors import ArgumentTypeError
from ndcore._core.locks import IMPORT_LOCK
from ndcore._models.functions import accelerate
from ndcore._models.processors.patches import patchify


def accelerated(processor: Any) -> Any:
    if not _is_instance(processor, "image_processing_utils", "BaseImageProcessor"):
        parts = [
            name for name in ("image_processor", "video_processor") if hasattr(processor, name)
        ]
        advice = f"; pass its {parts[0]}, and assign the result to that" if parts else ""
        given = processor if isinstance(processor, type) else type(processor).__name__
        raise ArgumentTypeError(
            f"accelerate: needs an image or video processor of transformers 5, got {given}{advice}"
        )
    result = copy.deepcopy(processor)
    if not hasattr(processor, "_ndcore_memo"):
        with IMPORT_LOCK:
            steps = _steps_for(processor)
        result.__class__ = _subclass(type(processor), steps)
    return result


def _is_instance(processor: object, module: str, name: str) -> bool:
    return isinstance(processor, getattr(sys.modules.get(f"transformers.{module}"), name, ()))


def _steps_for(processor: object) -> type | None:
    """Each module is imported only for a processor that already has what it needs."""
    if _is_instance(processor, "video_processing_utils", "BaseVideoProcessor"):
        from ndcore._models.processors.video_steps import VideoSteps

        return VideoSteps
    if _is_instance(processor, "image_processing_backends", "TorchvisionBackend"):
        from ndcore._models.processors.torch_steps import TorchSteps

        return TorchSteps
    if _is_instance(processor, "image_processing_backends", "PilBackend"):
        from ndcore._models.processors.pil_steps import PilSteps

        return PilSteps
    return None


def _subclass(original: type, steps: type | None) -> type:
    """It takes the original's name and module, because transformers saves those."""

    def reduce(self: object, protocol: int) -> tuple[Any, ...]:
        plain: object = object.__new__(original)
        vars(plain).update(vars(self))
        return accelerate, (plain,)

    members: dict[str, Any] = {
        "__module__": original.__module__,
        "__doc__": original.__doc__,
        "__reduce_ex__": reduce,
        "_ndcore_memo": {},  # on the class, because an instance's attributes are saved as settings
    }
    if steps is None:
        return type(original.__name__, (original,), members)
    own_patchify = inspect.getattr_static(original, "patchify", None)
    # A user's own might depend on state that no probe would reveal.
    if inspect.isfunction(own_patchify) and own_patchify.__module__.startswith("transformers."):
        members["patchify"] = partialmethod(patchify, own_patchify)
    bases = (steps,) if issubclass(steps, original) else (original, steps)
    return type(original.__name__, bases, members)
