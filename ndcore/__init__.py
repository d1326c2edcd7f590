"""libnd4j's array core and shape ops: tensor data moved on a CPU at the speed of memory.

>>> image = np.zeros((480, 640, 3), "uint8")
>>> nd.convert(image, (2, 0, 1), "float32", scale=1 / 255).shape
(3, 480, 640)
"""

# ruff: noqa: F403, F405

from ndcore._backends import threadpoolctl_support as _threadpoolctl_support  # noqa: F401
from ndcore._backends.selection import get_backend, use_backend
from ndcore._backends.threads import get_num_threads, set_num_threads
from ndcore._core.errors import (
    ArgumentError,
    ArgumentTypeError,
    ArityError,
    AxisError,
    BackendError,
    BoundsError,
    DTypeError,
    ExchangeError,
    ExtentError,
    FileFormatError,
    NdcoreError,
    OutputError,
    ShapeError,
    UnknownOpError,
)
from ndcore._core.workspace import Workspace
from ndcore._dispatch.explaining import explain
from ndcore._files.functions import *
from ndcore._libnd4j import adapters as _adapters  # noqa: F401
from ndcore._libnd4j.custom_op import custom_op
from ndcore._libnd4j.data_buffer import DataBuffer
from ndcore._libnd4j.invocation import OpArguments
from ndcore._libnd4j.ndarray import NDArray, asarray
from ndcore._libnd4j.op import Op
from ndcore._libnd4j.registry import Registry, execute, infer, registry
from ndcore._libnd4j.shape_info import ShapeInfo
from ndcore._models.functions import *
from ndcore._ops import lazy as _lazy  # noqa: F401
from ndcore._ops.batching import *
from ndcore._ops.blocks import *
from ndcore._ops.converting import *
from ndcore._ops.gathering import *
from ndcore._ops.joining import *
from ndcore._ops.making import *
from ndcore._ops.masking import *
from ndcore._ops.padding import *
from ndcore._ops.permuting import *
from ndcore._ops.quantizing import *
from ndcore._ops.questions import *
from ndcore._ops.rearranging import *
from ndcore._ops.reordering import *
from ndcore._ops.repeating import *
from ndcore._ops.reshaping import *
from ndcore._ops.resizing import *
from ndcore._ops.scattering import *
from ndcore._ops.slicing import *
from ndcore._ops.splitting import *

__version__ = "0.1.0"

# fmt: off
__all__ = [
    "ArgumentError", "ArgumentTypeError", "ArityError", "AxisError", "BackendError", "BitCast",
    "BoundsError", "Cast", "DTypeError", "DataBuffer", "ExchangeError", "ExtentError",
    "FileFormatError", "NDArray", "NdcoreError", "Op", "OpArguments", "OutputError", "Pack",
    "ParallelConcat", "Registry", "ShapeError", "ShapeInfo", "UnknownOpError", "Workspace",
    "accelerate", "argwhere", "asarray", "ascontiguousarray", "asfortranarray", "assign", "batch",
    "batch_to_space_nd", "bitcast", "broadcast_dynamic_shape", "broadcast_to", "cast", "compress",
    "concat", "concat_v2", "concatenate", "concatv2", "convert", "convert_file", "convert_model",
    "create", "custom_op", "depth_to_space", "dequantize", "evaluate_reduction_shape", "execute",
    "expand_dims", "explain", "fill", "fill_as", "fill_like", "filllike", "flatten", "flatten_2d",
    "gather", "gather_nd", "get_backend", "get_num_threads", "identity", "infer", "linear_copy",
    "load", "load_all", "load_parameters", "mirror_pad", "normalization", "ones_as",
    "open_checkpoint", "order", "pack", "pad", "permute", "quantize", "rank", "rearrange",
    "registry", "repeat", "reshape", "reshape_as", "reshape_no_copy", "reshapeas", "resize",
    "reverse", "reverse_v2", "roll", "save", "scatter", "scatter_along_axis", "scatter_nd",
    "set_num_threads", "set_shape", "shape", "shape_n", "shape_of", "shapes_of", "size", "size_at",
    "slice", "space_to_batch_nd", "space_to_depth", "split", "split_v", "squeeze", "stack",
    "strided_slice", "stridedslice", "take_along_axis", "test_scalar", "tile", "tile_to_shape",
    "transpose", "unpack", "unstack", "use_backend", "where", "zeros_as", "zeros_like", "zeroslike",
]
# fmt: on

# A pickle names a function or a class by its module, and only this one is sure to stay.
for _value in map(globals().get, __all__):
    if callable(_value) and not hasattr(_value, "__self__"):
        _value.__module__ = __name__
del _value
