"""Changes the layout and the number format of tensors on a CPU, at the speed of memory.

>>> image = np.zeros((480, 640, 3), "uint8")
>>> nd.convert(image, (2, 0, 1), "float32", scale=1 / 255).shape
(3, 480, 640)
"""

from ndcore._backends import threadpoolctl_support as _threadpoolctl_support  # noqa: F401
from ndcore._backends.selection import get_backend as get_backend
from ndcore._backends.selection import use_backend as use_backend
from ndcore._backends.threads import get_num_threads as get_num_threads
from ndcore._backends.threads import set_num_threads as set_num_threads
from ndcore._core.errors import ArgumentError as ArgumentError
from ndcore._core.errors import ArgumentTypeError as ArgumentTypeError
from ndcore._core.errors import ArityError as ArityError
from ndcore._core.errors import AxisError as AxisError
from ndcore._core.errors import BackendError as BackendError
from ndcore._core.errors import BoundsError as BoundsError
from ndcore._core.errors import DTypeError as DTypeError
from ndcore._core.errors import ExchangeError as ExchangeError
from ndcore._core.errors import ExtentError as ExtentError
from ndcore._core.errors import FileFormatError as FileFormatError
from ndcore._core.errors import NdcoreError as NdcoreError
from ndcore._core.errors import OutputError as OutputError
from ndcore._core.errors import ShapeError as ShapeError
from ndcore._core.errors import UnknownOpError as UnknownOpError
from ndcore._core.workspace import Workspace as Workspace
from ndcore._dispatch.explaining import explain as explain
from ndcore._files.functions import *  # noqa: F403
from ndcore._files.parameters import *  # noqa: F403
from ndcore._libnd4j import adapters as _adapters  # noqa: F401
from ndcore._libnd4j.custom_op import custom_op as custom_op
from ndcore._libnd4j.data_buffer import DataBuffer as DataBuffer
from ndcore._libnd4j.invocation import OpArguments as OpArguments
from ndcore._libnd4j.ndarray import NDArray as NDArray
from ndcore._libnd4j.ndarray import asarray as asarray
from ndcore._libnd4j.op import Op as Op
from ndcore._libnd4j.registry import Registry as Registry
from ndcore._libnd4j.registry import execute as execute
from ndcore._libnd4j.registry import infer as infer
from ndcore._libnd4j.registry import registry as registry
from ndcore._libnd4j.shape_info import ShapeInfo as ShapeInfo
from ndcore._models.functions import *  # noqa: F403
from ndcore._ops import lazy as _lazy  # noqa: F401
from ndcore._ops.batching import *  # noqa: F403
from ndcore._ops.blocks import *  # noqa: F403
from ndcore._ops.converting import *  # noqa: F403
from ndcore._ops.gathering import *  # noqa: F403
from ndcore._ops.joining import *  # noqa: F403
from ndcore._ops.making import *  # noqa: F403
from ndcore._ops.padding import *  # noqa: F403
from ndcore._ops.permuting import *  # noqa: F403
from ndcore._ops.quantizing import *  # noqa: F403
from ndcore._ops.questions import *  # noqa: F403
from ndcore._ops.rearranging import *  # noqa: F403
from ndcore._ops.reordering import *  # noqa: F403
from ndcore._ops.repeating import *  # noqa: F403
from ndcore._ops.reshaping import *  # noqa: F403
from ndcore._ops.resizing import *  # noqa: F403
from ndcore._ops.slicing import *  # noqa: F403
from ndcore._ops.splitting import *  # noqa: F403

# isort: split
from ndcore import _moved  # noqa: F401

__version__ = "0.1.0"
