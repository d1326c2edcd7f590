# ``NDArray.e``, ``p`` and item assignment for a few numbers, where one Python frame would cost more
# than NumPy's whole call. Anything unusual, a bad index included, goes to the method in Python.

from cpython.contextvars cimport get_value as value_in_context
from cpython.sequence cimport PySequence_Fast_ITEMS

cdef extern from "Python.h":
    ctypedef void* MethodFunction "PyCFunction"
    ctypedef struct MethodDefinition "PyMethodDef":
        const char* ml_name
        MethodFunction ml_meth
        int ml_flags
        const char* ml_doc
    int METH_FASTCALL
    object PyDescr_NewMethod(PyTypeObject* owner, MethodDefinition* definition)
    object PyObject_Vectorcall(function, PyObject** arguments, size_t count, PyObject* names)
    object PyMethod_New(function, self)

cdef enum:
    READING, WRITING, WRITING_ITEM, QUICK_METHODS
    QUICK_BYTES = 16384  # a larger assignment is worth planning

cdef MethodDefinition quick_definitions[QUICK_METHODS]
cdef list quick_texts = []  # which the definitions point into
cdef tuple general_methods
cdef object backend_variable
cdef object FLOAT32_SCALAR = np.float32


cdef inline Elements accessor_of(array, bint to_write):
    """The accessor that an NDArray keeps, if it may be used as it is."""
    cdef tuple access = array._access
    if type(access[1]) is not Elements or access[0] is not value_in_context(backend_variable):
        return None
    if to_write and not (
        access[2] is True and cnp.PyArray_ISWRITEABLE(<cnp.ndarray>(<Elements>access[1]).array)
    ):
        return None
    return <Elements>access[1]


cdef inline bint is_integer_object(value) noexcept:
    return type(value) is int or (
        isinstance(value, cnp.integer) and not cnp.is_timedelta64_object(value)
    )


cdef inline int64_t position_in(index, int64_t extent) except? -2:
    """An index counted from the start, or -1 if it is not an integer in range."""
    cdef int overflow
    cdef int64_t position
    if not is_integer_object(index):
        return -1
    position = PyLong_AsLongLongAndOverflow(index, &overflow)
    if overflow or not -extent <= position < extent:
        return -1
    return position + extent if position < 0 else position


cdef inline char* address_at(Elements elements, PyObject** indices, Py_ssize_t count) except? NULL:
    """The element at a coordinate for each axis or at one linear index, or else NULL."""
    cdef cnp.ndarray array = <cnp.ndarray>elements.array
    cdef char* address = cnp.PyArray_BYTES(array)
    cdef int64_t position
    cdef Py_ssize_t axis
    if count != cnp.PyArray_NDIM(array):
        position = position_in(<object>indices[0], elements.walk.size) if count == 1 else -1
        return NULL if position < 0 else address + elements.walk.offset_of(position)
    for axis in range(count):
        position = position_in(<object>indices[axis], cnp.PyArray_DIM(array, axis))
        if position < 0:
            return NULL
        address += position * cnp.PyArray_STRIDE(array, axis)
    return address


cdef inline bint store_number(Elements elements, char* address, value) except -1:
    """False, with nothing written, unless the value is a number that a Scalar holds exactly."""
    cdef Scalar scalar
    cdef int overflow
    if address == NULL:
        return False
    if isinstance(value, float) or (type(value) is FLOAT32_SCALAR and value == value):
        scalar.real = value
        elements.store(address, &scalar, FLOAT64)
        return True
    if not is_integer_object(value) and type(value) is not bool:
        return False
    scalar.signed_integer = PyLong_AsLongLongAndOverflow(value, &overflow)
    if not overflow:
        elements.store(address, &scalar, INT64)
    return not overflow


cdef bint store_in_view(Elements elements, cnp.ndarray view, value) except -1:
    """Fill a small view with a number, or with an array that needs no cast and lies elsewhere."""
    cdef cnp.ndarray source
    cdef Scalar converted
    cdef int64_t stride, size = elements.element.size, count = cnp.PyArray_SIZE(view)
    if not 0 < count * size <= QUICK_BYTES:
        return False
    if type(value) is cnp.ndarray:
        source = <cnp.ndarray>value
        if cnp.PyArray_DESCR(source) != cnp.PyArray_DESCR(view):
            return False
        if not cnp.PyArray_SAMESHAPE(source, view) or bounds_meet(source, view):
            return False
        if cnp.PyArray_IS_C_CONTIGUOUS(source) and cnp.PyArray_IS_C_CONTIGUOUS(view):
            copy_bytes(cnp.PyArray_BYTES(view), cnp.PyArray_BYTES(source), count * size)
            return True
    elif not store_number(elements, <char*>&converted, value):
        return False
    elif cnp.PyArray_NDIM(view) == 1 or cnp.PyArray_IS_C_CONTIGUOUS(view):
        stride = cnp.PyArray_STRIDE(view, 0) if cnp.PyArray_NDIM(view) == 1 else size
        repeat_element(cnp.PyArray_BYTES(view), stride, <char*>&converted, count, size)
        return True
    else:
        source = np.empty((), view.dtype)
        copy_bytes(cnp.PyArray_BYTES(source), &converted, size)
    cnp.PyArray_CopyInto(view, source)
    return True


cdef inline void repeat_element(
    char* target, int64_t stride, const char* element, int64_t count, int64_t size
) noexcept:
    cdef int64_t length, done = size, total = count * size
    if stride != size:
        kernels_by_level[level].move_strided(target, stride, element, 0, count, size)
        return
    copy_bytes(target, element, size)
    while done < total:
        length = min(done, total - done)
        copy_bytes(target + done, target, length)
        done += length


cdef inline uintptr_t byte_bound(cnp.ndarray array, bint is_upper) noexcept:
    cdef uintptr_t bound = <uintptr_t>cnp.PyArray_BYTES(array)
    cdef int64_t travel, size = cnp.PyArray_ITEMSIZE(array)
    cdef int axis
    for axis in range(cnp.PyArray_NDIM(array)):
        travel = (cnp.PyArray_DIM(array, axis) - 1) * cnp.PyArray_STRIDE(array, axis)
        bound += <uintptr_t>(max(travel, 0) if is_upper else min(travel, 0))
    return bound + <uintptr_t>size if is_upper else bound


cdef inline bint bounds_meet(cnp.ndarray first, cnp.ndarray second) noexcept:
    return (
        byte_bound(first, False) < byte_bound(second, True)
        and byte_bound(second, False) < byte_bound(first, True)
    )


cdef inline call_in_python(int method, self, PyObject** arguments, Py_ssize_t count):
    return PyObject_Vectorcall(PyMethod_New(general_methods[method], self), arguments, count, NULL)


cdef quick_read(self, PyObject** arguments, Py_ssize_t count):
    cdef Elements elements = accessor_of(self, False)
    cdef char* address = NULL
    if elements is not None and count:
        address = address_at(elements, arguments, count)
    if address == NULL:
        return call_in_python(READING, self, arguments, count)
    return elements.load(address)


cdef quick_write(self, PyObject** arguments, Py_ssize_t count):
    cdef Elements elements = accessor_of(self, True)
    if elements is not None and count > 1 and store_number(
        elements, address_at(elements, arguments, count - 1), <object>arguments[count - 1]
    ):
        return None
    return call_in_python(WRITING, self, arguments, count)


cdef quick_write_item(self, PyObject** arguments, Py_ssize_t count):
    cdef Elements elements = accessor_of(self, True)
    if elements is not None and count == 2:
        if store_item(elements, <object>arguments[0], <object>arguments[1]):
            return None
    return call_in_python(WRITING_ITEM, self, arguments, count)


cdef inline bint store_item(Elements elements, key, value) except -1:
    cdef PyObject* only = <PyObject*>key
    cdef PyObject** entries = PySequence_Fast_ITEMS(key) if type(key) is tuple else &only
    cdef Py_ssize_t k, integers = 0, count = len(<tuple>key) if type(key) is tuple else 1
    for k in range(count):
        if is_integer_object(<object>entries[k]):
            integers += 1
        elif type(<object>entries[k]) is not slice and <object>entries[k] is not Ellipsis:
            return False
    if integers == count == cnp.PyArray_NDIM(<cnp.ndarray>elements.array):
        return store_number(elements, address_at(elements, entries, count), value)
    try:
        view = elements.array[key]
    except (IndexError, OverflowError, TypeError, ValueError):
        return False
    return store_in_view(elements, view, value)


cdef add_quick_method(owner, int method, str name, str parameters, void* function):
    name_text = name.encode()
    text = f"{name}($self, {parameters})\n--\n\n{general_methods[method].__doc__ or ''}".encode()
    quick_texts.extend((name_text, text))
    quick_definitions[method] = MethodDefinition(
        name_text, <MethodFunction>function, METH_FASTCALL, text
    )
    setattr(owner, name, PyDescr_NewMethod(<PyTypeObject*>owner, &quick_definitions[method]))


def quicken_element_methods(type owner not None, active_backend, /):
    """Put these methods in front of those of the class, which is NDArray."""
    global general_methods, backend_variable
    general_methods = (owner.e, owner.p, owner.__setitem__)
    backend_variable = active_backend.__self__
    add_quick_method(owner, READING, "e", "index=..., /, *more", <void*>quick_read)
    add_quick_method(owner, WRITING, "p", "index, /, *rest", <void*>quick_write)
    add_quick_method(owner, WRITING_ITEM, "__setitem__", "key, value, /", <void*>quick_write_item)
