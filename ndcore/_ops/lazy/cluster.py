"""What a worker of ``dask.distributed`` must learn before it can send ndcore's results."""

from __future__ import annotations

import pickle
import sys
from importlib import import_module
from typing import Any

import numpy as np

from ndcore._core.dtypes import Array


def teach_to_send_float8() -> None:
    """It sends the dtype of a float as text, and NumPy cannot read float8_e5m2's, "<f1"."""
    if "distributed" not in sys.modules:
        return
    protocol = import_module("distributed.protocol.numpy")

    def serialize(array: Array, context: Any = None) -> Any:
        header, frames = protocol.serialize_numpy_ndarray(array, context)
        if array.dtype.kind == "f" and array.itemsize == 1:
            header["dtype"] = (1, pickle.dumps(array.dtype))  # Its own form for other dtypes.
        return header, frames

    protocol.dask_serialize.register(np.ndarray)(serialize)
