# cython: language_level=3, cdivision=True, wraparound=False, initializedcheck=False
# cython: auto_pickle=False, autotestdict=False, freethreading_compatible=True, binding=False
# cython: infer_types=True
"""libnd4j's array core, compiled: buffer ``memcpy``, ``e`` and ``p``, and shape infos.

Each operation here stands in front of its pure-Python twin in ``_libnd4j``, and runs a valid,
ordinary call from start to end. It hands any other call to the twin before it has written
anything, so every error has one source. The parts are in ``_engine/elements``.
"""

cimport cython
cimport numpy as cnp
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from cpython.contextvars cimport get_value as value_in_context
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.ref cimport Py_INCREF, PyObject, PyTypeObject
from cpython.sequence cimport PySequence_Fast_ITEMS
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from cpython.weakref cimport PyWeakref_NewRef
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint64_t, uintptr_t
from libc.stdlib cimport llabs
from libc.string cimport memcpy as copy_bytes
from libc.string cimport memmove

from ndcore._kernels cimport (
    are_mapped_apart,
    convert_number,
    copy_buffer,
    describe_outputs,
    is_plainly_nested,
    note_write,
    replay_call,
)

import numpy as np

import ndcore._kernels as _kernels
from ndcore._core.dtypes import as_dtype, native, row_of
from ndcore._core.errors import NdcoreError
from ndcore._core.layout import Layout

cnp.import_array()

include "_engine/elements/parts.pxi"
