# The way into every op, and the plumbing of ``execute`` and ``infer``: reading a call's arrays and
# arguments, and describing arrays to shape functions. The registry, the type rules and the adapters
# are Python.

cdef enum:
    MAX_LISTED = 1024  # The twin reads a longer input of integers.


def call(planner, arrays, tuple args not None, out=None, /):
    """The twin's frame would add a tenth to a small call. It finds any error again."""
    try:
        result = replay_call(planner, arrays, args, out) if is_active() else None
    except NdcoreError:
        result = None
    return twins["call"](planner, arrays, args, out) if result is None else result


cdef class Invocation:
    cdef public list inputs
    cdef public tuple iargs, targs, bargs, dargs
    cdef public object outs
    cdef public bint is_inference

    @property
    def x(self):
        return self.inputs[0] if self.inputs else twins["Invocation.x"](self)

    @property
    def signature(self):
        cdef tuple signature = PyTuple_New(2 + len(self.inputs))
        for k in range(len(signature)):
            if k < 2:
                entry = <object>len(self.iargs if k else self.targs)
            else:
                array = (<tuple>self.inputs[k - 2])[0]
                entry = type(dtype_of(array) if cnp.PyArray_Check(array) else array.dtype)
            Py_INCREF(entry)
            PyTuple_SET_ITEM(signature, k, entry)
        return signature

    def has(self, Py_ssize_t position, /):
        return position < len(self.inputs)

    def integers(self, Py_ssize_t position, /):
        cdef cnp.ndarray values = None
        if 0 <= position < len(self.inputs):
            array = (<tuple>self.inputs[position])[0]
            if cnp.PyArray_CheckExact(array) and size_of(<cnp.ndarray>array) <= MAX_LISTED:
                values = contiguous_indices(array)
        if values is None or not is_active():
            return twins["Invocation.integers"](self, position)
        return tuple_of(<const int64_t*>cnp.PyArray_BYTES(values), size_of(values))


cdef tuple plain_arguments(values, type kind):
    """A list or tuple whose entries all have exactly this type, as a tuple; else None."""
    cdef int64_t number
    if type(values) is not tuple and type(values) is not list:
        return None
    cdef tuple entries = <tuple>values if type(values) is tuple else tuple(<list>values)
    for entry in entries:
        if type(entry) is not kind or (kind is int and not read_integer(&number, entry)):
            return None
    return entries


cdef tuple plain_dtypes(values):
    if type(values) is not tuple and type(values) is not list:
        return None
    if not values:
        return ()
    cdef list dtypes = [dtype_meant_by(entry) for entry in values]
    for dtype in dtypes:
        if dtype is None:
            return None
    return tuple(dtypes)


cdef operand_without_data(ShapeInfo info):
    """None for a shape info that the twin must turn into a layout."""
    cdef const int64_t* words = info.word_array()
    cdef int64_t rank = words[0], item = info._dtype.itemsize
    if words[2 * rank + 1] & EMPTY_FLAG:
        return None
    for axis in range(rank):
        if abs(<double>words[1 + rank + axis]) * item >= MAX_BYTES:
            return None
    with cython.critical_section(info):
        operand = info.operand
    if operand is not None:
        return operand
    letter = "f" if words[2 * rank + 3] == FORTRAN_LETTER else "c"
    shape, strides = tuple_of(words + 1, rank), tuple_of(words + 1 + rank, rank, item)
    layout = new_named_tuple(layout_class, (shape, strides, info._dtype, 0, 0, letter, False))
    operand = new_named_tuple(operand_class, (layout, letter, False, None))
    with cython.critical_section(info):
        info.operand = operand
    return operand


cdef object layout_class = Layout


def read_call(inputs, iargs, targs, bargs, dargs, outs, read, bint is_inference, /):
    cdef Invocation made = <Invocation>new_instance(Invocation, invocation_class, ())
    made.iargs, made.targs = plain_arguments(iargs, int), plain_arguments(targs, float)
    made.bargs, made.dargs = plain_arguments(bargs, bool), plain_dtypes(dargs)
    if (
        made.iargs is None or made.targs is None or made.bargs is None or made.dargs is None
        or not is_active()
    ):
        return twins["read_call"](inputs, iargs, targs, bargs, dargs, outs, read, is_inference)
    made.inputs, made.outs, made.is_inference = [], outs, is_inference
    for value in inputs:
        if cnp.PyArray_CheckExact(value):
            operand = new_named_tuple(operand_class, (value, "c", False, None))
        elif type(value) is ndarray_class:
            operand = new_named_tuple(operand_class, fields_of(value))
        elif is_inference and type(value) is shape_info_class:
            operand = operand_without_data(<ShapeInfo>value)
        else:
            operand = None
        made.inputs.append(read(value) if operand is None else operand)
    return made


def output_infos(planner, inputs, tuple args not None, /):
    cdef list infos = None
    if is_active():
        infos = describe_outputs(planner, inputs, args, describe_layout)
    return twins["output_infos"](planner, inputs, args) if infos is None else infos


def dense_info(operand, /):
    array, letter, shapeless, _ = operand[:]
    if not (cnp.PyArray_CheckExact(array) and is_native(dtype_of(array)) and is_active()):
        return twins["dense_info"](operand)
    cdef int rank = cnp.PyArray_NDIM(array)
    if shapeless or rank > MAX_RANK:
        return twins["dense_info"](operand)
    cdef bint is_fortran = is_fortran_order(rank, shape_of(array), strides_of(array), letter == "f")
    return build_info(rank, shape_of(array), NULL, dtype_of(array), is_fortran, False)


def as_ndarray(operand, bint may_write, /):
    value, letter, shapeless, _ = operand[:]
    cdef cnp.ndarray array = <cnp.ndarray?>value
    array = view_of(
        array, dtype_of(array), cnp.PyArray_NDIM(array), shape_of(array), strides_of(array),
        cnp.PyArray_BYTES(array), may_write,
    )
    return new_ndarray(array, letter == "f", shapeless)
