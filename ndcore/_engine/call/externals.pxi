# These are the functions of Python and NumPy that only this folder needs, and Cython lacks.

cdef extern from "Python.h":
    int PyUnicode_KIND(object text)
    void* PyUnicode_DATA(object text)

cdef extern from "numpy/arrayobject.h":
    enum:
        NPY_USERDEF
    void* dtype_metadata "PyDataType_METADATA"(cnp.dtype dtype)
    bint has_fields "PyDataType_HASFIELDS"(cnp.dtype dtype)

cdef extern from *:
    """
    #define new_instance(type, arguments) ((type)->tp_new((type), (arguments), NULL))
    """
    object new_instance(PyTypeObject* kind, tuple arguments)
