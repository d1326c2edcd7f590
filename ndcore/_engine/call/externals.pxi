# These are the functions of Python and NumPy that Cython does not declare.

cdef extern from "Python.h":
    int PyUnicode_KIND(object text)
    void* PyUnicode_DATA(object text)

cdef extern from "numpy/arrayobject.h":
    enum:
        NPY_HALF, NPY_USERDEF
    PyTypeObject PyArray_Type
    # These two take over a reference to the dtype.
    object PyArray_NewFromDescr(
        PyTypeObject*, cnp.dtype, int, const cnp.npy_intp*, const cnp.npy_intp*, void*, int, void*
    )
    object PyArray_Zeros(int, const cnp.npy_intp*, cnp.dtype, int)
    void* dtype_metadata "PyDataType_METADATA"(cnp.dtype dtype)
    bint has_fields "PyDataType_HASFIELDS"(cnp.dtype dtype)
    bint has_references "PyDataType_REFCHK"(cnp.dtype dtype)

cdef extern from *:
    """
    #define new_instance(type, arguments) ((type)->tp_new((type), (arguments), NULL))
    """
    object new_instance(PyTypeObject* kind, tuple arguments)
