# The outside calls that Cython does not declare.

cdef extern from "<string.h>" nogil:
    int memcmp(const void*, const void*, size_t)

cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object text)
    const char* PyUnicode_AsUTF8AndSize(object text, Py_ssize_t* size) except NULL

cdef extern from "numpy/arrayobject.h":
    enum:
        NPY_HALF
    PyTypeObject PyArray_Type
    # These two take over a reference to the dtype.
    object PyArray_NewFromDescr(
        PyTypeObject*, cnp.dtype, int, const cnp.npy_intp*, const cnp.npy_intp*, void*, int, void*
    )
    object PyArray_Zeros(int, const cnp.npy_intp*, cnp.dtype, int)
    bint has_references "PyDataType_REFCHK"(cnp.dtype dtype)


cdef void* zeroed(int64_t count, size_t size) except NULL:
    """The caller releases this memory with ``PyMem_Free``."""
    cdef void* memory = PyMem_Calloc(max(count, 1), size)
    if memory == NULL:
        raise MemoryError()
    return memory
