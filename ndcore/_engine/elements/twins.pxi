# How this module meets the Python layers, which it may not import.

cdef extern from *:
    """
    #define new_instance(base, kind, arguments) \\
        (((PyTypeObject*)(base))->tp_new((PyTypeObject*)(kind), (arguments), NULL))
    """
    # Makes an instance of a subclass without calling its __new__ or __init__.
    object new_instance(base, kind, tuple arguments)

cdef extern from "Python.h":
    ctypedef void* PyCFunction
    ctypedef struct PyMethodDef:
        const char* ml_name
        PyCFunction ml_meth
        int ml_flags
        const char* ml_doc
    int METH_FASTCALL
    object PyDescr_NewMethod(PyTypeObject* owner, PyMethodDef* definition)
    object PyObject_Vectorcall(function, PyObject** arguments, size_t count, PyObject* names)
    object PyType_GenericAlloc(PyTypeObject* kind, Py_ssize_t length)

cdef dict twins = {}  # The Python form of each operation, by its qualified name.
cdef dict special_forms = {}  # The compiled forms that a Cython class cannot define.
cdef object backend_variable, settle_threads
cdef object ndarray_class, buffer_class, shape_info_class, operand_class, invocation_class


def connect(backend, settle, /):
    """Learn the context variable that holds the backend, and what sets a worker's thread count."""
    global backend_variable, settle_threads
    backend_variable, settle_threads = backend, settle


def adopt(type kind not None, /):
    """Learn a class of the Python layers, of which this module makes instances."""
    global ndarray_class, buffer_class, shape_info_class, operand_class, invocation_class
    if issubclass(kind, NDArray):
        ndarray_class = kind
    elif issubclass(kind, DataBuffer):
        buffer_class = kind
    elif issubclass(kind, ShapeInfo):
        shape_info_class = kind
    elif issubclass(kind, Invocation):
        invocation_class = kind
    else:
        operand_class = kind


def compiled_form(twin, /):
    """The function, method or property that stands in front of this Python function."""
    name = twin.__qualname__
    twins[name] = twin
    if name in special_forms:
        return special_forms[name]
    owner, _, member = name.rpartition(".")
    return vars(globals()[owner])[member] if owner else globals()[member]


cdef object compiled_backend = _kernels


cdef inline bint is_active() except -1:
    return value_in_context(backend_variable) is compiled_backend


cdef add_variadic_method(type owner, PyMethodDef* definition):
    """Cython would gather the arguments of such a method in a tuple, which doubles its time."""
    name = f"{owner.__name__}.{definition.ml_name.decode()}"
    special_forms[name] = PyDescr_NewMethod(<PyTypeObject*>owner, definition)


cdef call_twin(str name, self, PyObject** arguments, Py_ssize_t count):
    return PyObject_Vectorcall(twins[name].__get__(self), arguments, count, NULL)


cdef inline new_named_tuple(kind, tuple fields):
    result = PyType_GenericAlloc(<PyTypeObject*>kind, len(fields))
    for k in range(len(fields)):
        Py_INCREF(fields[k])
        PyTuple_SET_ITEM(result, k, fields[k])
    return result
