# NDArray: its views, and reading and writing its elements.

cdef enum:
    SMALL_BYTES = 16384  # A larger assignment is worth planning.


cdef class NDArray:
    cdef public cnp.ndarray _array
    cdef public NDArray _root  # The array that this one is a view of, or None.
    cdef public str _letter
    cdef public bint _shapeless
    cdef DataBuffer storage  # A root makes it on first need, and its views share it.

    cdef inline cnp.ndarray array(self):
        """None where the twin must do the work. Another thread may be changing the shape."""
        cdef cnp.ndarray array
        with cython.critical_section(self):
            array = self._array
        if array is None or self._shapeless or cnp.PyArray_NDIM(array) > MAX_RANK:
            return None
        return array if is_active() else None

    cdef inline DataBuffer data_buffer(self):
        cdef NDArray root = self if self._root is None else self._root
        cdef DataBuffer storage
        cdef cnp.ndarray array
        with cython.critical_section(root):
            storage, array = root.storage, root._array
        if storage is None:
            storage = buffer_under(array)
            with cython.critical_section(root):
                root.storage = storage
        return storage

    cdef inline bint is_fortran(self, cnp.ndarray array) except -1:
        return is_fortran_order(
            cnp.PyArray_NDIM(array), shape_of(array), strides_of(array), self._letter == "f"
        )

    cdef NDArray view(self, cnp.ndarray array, cnp.ndarray part):
        cdef NDArray view = new_ndarray(part, self.is_fortran(array), False)
        view._root = self if self._root is None else self._root
        return view

    cdef inline char* address_at(
        self, cnp.ndarray array, PyObject** indices, Py_ssize_t count
    ) except? NULL:
        """The element at a coordinate for each axis, or at one linear index; else NULL."""
        cdef DataBuffer buffer = self.data_buffer()
        cdef int64_t position, offset = cnp.PyArray_BYTES(array) - cnp.PyArray_BYTES(buffer._bytes)
        cdef Walk walk
        if cnp.PyArray_ITEMSIZE(array) == 0:
            return NULL
        if count == cnp.PyArray_NDIM(array):
            for axis in range(count):
                position = position_in(<object>indices[axis], shape_of(array)[axis])
                if position < 0:
                    return NULL
                offset += position * strides_of(array)[axis]
            return <char*>&buffer.memory[offset]
        position = position_in(<object>indices[0], size_of(array)) if count == 1 else -1
        if position < 0:
            return NULL
        if cnp.PyArray_IS_C_CONTIGUOUS(array):
            return <char*>&buffer.memory[offset + position * cnp.PyArray_ITEMSIZE(array)]
        start_walk(&walk, array, buffer)
        return <char*>&buffer.memory[offset_in(&walk, position)]

    cdef inline bint store_at(
        self, cnp.ndarray array, PyObject** indices, Py_ssize_t count, value
    ) except -1:
        cdef char* address = self.address_at(array, indices, count)
        if address == NULL or not store(address, dtype_of(array), value):
            return False
        note_write(array)
        return True

    @property
    def buffer(self):
        """The storage. A view made by indexing has that of its parent."""
        cdef cnp.ndarray array = self.array()
        if array is None or has_references(dtype_of(array)):
            return twins["NDArray.buffer"](self)
        return self.data_buffer()

    @property
    def shape_info(self):
        cdef cnp.ndarray array = self.array()
        info = None if array is None else describe_layout(
            cnp.PyArray_NDIM(array), shape_of(array), strides_of(array), dtype_of(array),
            self._letter == "f", False,
        )
        return twins["NDArray.shape_info"](self) if info is None else info

    @property
    def T(self):
        cdef cnp.ndarray array = self.array()
        if array is None:
            return twins["NDArray.T"](self)
        return self.view(array, cnp.PyArray_Transpose(array, NULL))

    def __getitem__(self, key):
        cdef cnp.ndarray array = self.array()
        cdef cnp.ndarray part = None if array is None else indexed(array, key)
        return twins["NDArray.__getitem__"](self, key) if part is None else self.view(array, part)

    def __setitem__(self, key, value):
        cdef cnp.ndarray part, array = self.array()
        cdef PyObject* only = <PyObject*>key
        cdef PyObject** entries = PySequence_Fast_ITEMS(key) if type(key) is tuple else &only
        cdef Py_ssize_t count = len(<tuple>key) if type(key) is tuple else 1
        if array is not None and is_plainly_writable(array):
            if count == cnp.PyArray_NDIM(array) and self.store_at(array, entries, count, value):
                return
            part = indexed(array, key)
            if part is not None and assign_small(part, value):
                note_write(array)
                return
        twins["NDArray.__setitem__"](self, key, value)


cdef read_elements(NDArray self, PyObject** indices, Py_ssize_t count):
    cdef cnp.ndarray values, array = self.array()
    cdef char* address
    if array is not None and count and is_integer(<object>indices[0]):
        address = self.address_at(array, indices, count)
        if address != NULL and holds_numbers(dtype_of(array)):
            return cnp.PyArray_GETITEM(array, address)
    elif array is not None and count == 1 and is_native(dtype_of(array)):
        values = take_elements(array, self.data_buffer(), <object>indices[0])
        if values is not None and cnp.PyArray_NDIM(values):
            return values
    return call_twin("NDArray.e", self, indices, count)


cdef write_elements(NDArray self, PyObject** arguments, Py_ssize_t count):
    cdef cnp.ndarray array = self.array()
    if array is not None and count > 1 and is_plainly_writable(array):
        index, value = <object>arguments[0], <object>arguments[count - 1]
        if is_integer(index):
            if self.store_at(array, arguments, count - 1, value):
                return None
        elif count == 2 and put_elements(array, self.data_buffer(), index, value):
            return None
    return call_twin("NDArray.p", self, arguments, count)


cdef PyMethodDef READ_METHOD = PyMethodDef(
    "e", <PyCFunction>read_elements, METH_FASTCALL,
    "e($self, index=..., /, *more)\n--\n\n"
    "Read ``e(i)`` in C order, ``e(i, j, ...)``, or an ``ndarray`` by ``e(indices)``.",
)
cdef PyMethodDef WRITE_METHOD = PyMethodDef(
    "p", <PyCFunction>write_elements, METH_FASTCALL,
    "p($self, index, /, *rest)\n--\n\n"
    "Write ``p(i, value)``, ``p(i, j, ..., value)`` or ``p(indices, values)``, with a cast.",
)
add_variadic_method(NDArray, &READ_METHOD)
add_variadic_method(NDArray, &WRITE_METHOD)


cdef NDArray new_ndarray(cnp.ndarray array, bint is_fortran, bint is_shapeless):
    cdef NDArray result = <NDArray>new_instance(NDArray, ndarray_class, ())
    result._array, result._shapeless = array, is_shapeless
    result._letter = "f" if is_fortran and cnp.PyArray_NDIM(array) and not is_shapeless else "c"
    return result


cdef cnp.ndarray indexed(cnp.ndarray array, key):
    """The view that integers, slices, None and an ellipsis select; None for any other key."""
    cdef int rank = cnp.PyArray_NDIM(array)
    cdef Py_ssize_t integers = 0
    cdef int64_t position
    cdef tuple entries
    if rank and is_integer(key):
        position = position_in(key, shape_of(array)[0])
        return None if position < 0 else view_of(
            array, dtype_of(array), rank - 1, shape_of(array) + 1, strides_of(array) + 1,
            cnp.PyArray_BYTES(array) + position * strides_of(array)[0],
        )
    entries = <tuple>key if type(key) is tuple else (key,)
    for entry in entries:
        if is_integer(entry):
            integers += 1
        elif type(entry) is not slice and entry is not None and entry is not Ellipsis:
            return None
    try:
        # With an ellipsis, a single element is a view too.
        part = array[entries + (Ellipsis,) if integers == len(entries) else entries]
    except (IndexError, OverflowError, TypeError, ValueError):
        return None
    return <cnp.ndarray>part if cnp.PyArray_NDIM(<cnp.ndarray>part) <= MAX_RANK else None


cdef bint assign_small(cnp.ndarray part, value) except -1:
    """Fill a small view with a number, or with an array that needs no cast and lies elsewhere."""
    cdef cnp.ndarray source
    cdef Element element
    cdef int64_t item = cnp.PyArray_ITEMSIZE(part), size = size_of(part) * item
    cdef bint is_contiguous = cnp.PyArray_IS_C_CONTIGUOUS(part)
    if not 0 < size <= SMALL_BYTES or not holds_numbers(dtype_of(part)):
        return False
    if cnp.PyArray_CheckExact(value):
        source = <cnp.ndarray>value
        if dtype_of(source) is not dtype_of(part) or not cnp.PyArray_SAMESHAPE(source, part):
            return False
        if may_share_memory(source, part):
            return False
        if is_contiguous and cnp.PyArray_IS_C_CONTIGUOUS(source):
            copy_bytes(cnp.PyArray_BYTES(part), cnp.PyArray_BYTES(source), size)
            return True
    elif not encode(&element, dtype_of(part), value):
        return False
    elif is_contiguous:
        repeat_element(cnp.PyArray_BYTES(part), <char*>&element, item, size)
        return True
    else:
        source = new_array(dtype_of(part), 0, NULL)
        copy_element(cnp.PyArray_BYTES(source), <char*>&element, item)
    cnp.PyArray_CopyInto(part, source)
    return True


cdef inline void repeat_element(
    char* target, const char* element, int64_t item, int64_t size
) noexcept:
    cdef int64_t done = item
    copy_element(target, element, item)
    while done < size:
        copy_bytes(target + done, target, min(done, size - done))
        done *= 2


def wrap(cnp.ndarray array not None, str letter="c", bint shapeless=False):
    return new_ndarray(array, letter == "f", shapeless)


def fields_of(NDArray array not None, /):
    with cython.critical_section(array):
        return array._array, array._letter, array._shapeless, export_ndarray


cdef object export_ndarray = wrap


def take(NDArray array not None, indices, /):
    cdef cnp.ndarray plain = array.array()
    values = None if plain is None else take_elements(plain, array.data_buffer(), indices)
    return twins["take"](array, indices) if values is None else values


def put(NDArray array not None, indices, values, /):
    cdef cnp.ndarray plain = array.array()
    if not (
        plain is not None
        and is_plainly_writable(plain)
        and put_elements(plain, array.data_buffer(), indices, values)
    ):
        twins["put"](array, indices, values)


def relabel(x, shape, /):
    """Give a contiguous NDArray another shape, in its own order."""
    cdef int64_t dimensions[MAX_RANK]
    cdef int64_t strides[MAX_RANK]
    cdef cnp.ndarray array = (<NDArray>x).array() if isinstance(x, NDArray) else None
    if array is None or not can_batch(array):
        return twins["relabel"](x, shape)
    cdef int64_t size = cnp.PyArray_ITEMSIZE(array), length = 1
    cdef int k, axis, rank = read_shape(dimensions, shape, size)
    cdef bint is_fortran = (<NDArray>x).is_fortran(array)
    cdef int contiguous = cnp.NPY_ARRAY_F_CONTIGUOUS if is_fortran else cnp.NPY_ARRAY_C_CONTIGUOUS
    for k in range(rank):
        axis = k if is_fortran else rank - 1 - k
        strides[axis] = length * size
        length *= dimensions[axis]
    if rank < 0 or length != size_of(array) or not cnp.PyArray_CHKFLAGS(array, contiguous):
        return twins["relabel"](x, shape)
    array = view_of(array, dtype_of(array), rank, dimensions, strides, cnp.PyArray_BYTES(array))
    with cython.critical_section(x):
        (<NDArray>x)._array, (<NDArray>x)._letter = array, "f" if is_fortran and rank else "c"
    return x
