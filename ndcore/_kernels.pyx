# cython: language_level=3, cdivision=True, wraparound=False, initializedcheck=False
# cython: auto_pickle=False, autotestdict=False, freethreading_compatible=True
"""The compiled backend. ``_backends/seam.py`` says what it offers; the parts are in ``_engine``."""

cimport cython
cimport numpy as cnp
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.exc cimport PyErr_Clear
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.mem cimport PyMem_Calloc, PyMem_Free, PyMem_Malloc, PyMem_Realloc
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_IsValid
from cpython.ref cimport Py_DECREF, Py_INCREF, PyObject, PyTypeObject
from cpython.sequence cimport PySequence_Fast_ITEMS, PySequence_GetItem
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from libc.stdint cimport INT64_MAX, int64_t, uint8_t, uint32_t, uint64_t, uintptr_t
from libc.stdlib cimport llabs
from libc.string cimport memcpy as copy_bytes
from libc.string cimport memcmp, memmove, memset

from ndcore._core import dtypes, plan_cache, steps, symbols, workspace
from ndcore._core.dtypes import name_of
from ndcore._core.errors import ArgumentError, BoundsError, DTypeError, ExtentError, OutputError
from ndcore._core.layout import MAX_BYTES, Layout
from ndcore._core.lists import Rows

cnp.import_array()

NAME = "cython"

include "_engine/runtime/parts.pxi"
include "_engine/kernels/parts.pxi"
include "_engine/copy/parts.pxi"
include "_engine/steps/parts.pxi"
include "_engine/call/parts.pxi"
