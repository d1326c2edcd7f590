# cython: language_level=3, cdivision=True, wraparound=False, initializedcheck=False
# cython: auto_pickle=False, autotestdict=False, freethreading_compatible=True
"""The compiled backend. ``_backends/seam.py`` says what it offers; the parts are in ``_engine``."""

cimport cython
cimport numpy as cnp
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.mem cimport PyMem_Calloc, PyMem_Free, PyMem_Malloc, PyMem_Realloc
from cpython.ref cimport Py_INCREF, PyObject, PyTypeObject
from libc.stdint cimport INT64_MAX, int64_t, uint8_t, uint64_t, uintptr_t
from libc.stdlib cimport llabs
from libc.string cimport memcpy as copy_bytes
from libc.string cimport memmove, memset

import numpy as np

from ndcore import _dtypes
from ndcore._backends import workspace
from ndcore._backends.memory import flat_bytes
from ndcore._dtypes import number_of
from ndcore._errors import ArgumentError, BoundsError, DTypeError, ExtentError, OutputError
from ndcore._planning.steps import Copy, Gather, Reflow, Repeat

cnp.import_array()

NAME = "cython"

# Foundations
include "_engine/declarations.pxi"
include "_engine/settings.pxi"
include "_engine/pool.pxi"
include "_engine/nest.pxi"
include "_engine/conversion.pxi"

# One strided copy: what it is, how it is planned, how it runs
include "_engine/job.pxi"
include "_engine/shuffle_pattern.pxi"
include "_engine/grouping.pxi"
include "_engine/strategy.pxi"
include "_engine/tiling.pxi"
include "_engine/factors.pxi"
include "_engine/worker.pxi"
include "_engine/movers.pxi"
include "_engine/finishing.pxi"
include "_engine/running.pxi"

# The seam
include "_engine/extents.pxi"
include "_engine/indices.pxi"
include "_engine/steps.pxi"
include "_engine/indexed_steps.pxi"
include "_engine/program.pxi"
include "_engine/keys.pxi"
include "_engine/element_access.pxi"
include "_engine/storage.pxi"
