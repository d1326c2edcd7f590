# A step's fields as C sees them: taking each by its name, and checking the bytes that it reaches.

cdef double MAX_REACH = 2.0 ** 60  # This keeps every sum of offsets inside 64 bits.

cdef enum:
    MAX_RANK = 32
    # These stand in for a buffer's number.
    IN_ITEMS = -1  # The view is a piece of each element of the call's list.
    ABSENT = -2  # The field is None.
    NUMBERS_ONLY = -3  # It is an integer, in `offset`, or a tuple of them, in `shape`.

cdef struct View:
    Py_ssize_t buffer
    int rank
    bint is_writable
    int64_t offset
    const int64_t* shape
    const int64_t* strides
    Element element

# These are distances from the first element. They cover nothing if low >= high.
cdef struct Reach:
    int64_t low, high


@cython.internal
@cython.no_gc
cdef class Fields:
    """The fields of a named tuple of ``_core``. Its views have been admitted, and outlive this."""

    cdef const View* fields
    cdef tuple names
    cdef uint64_t taken

    cdef int bind(self, const View* fields, tuple names) except -1:
        self.fields, self.names = fields, names
        self.prepare()
        return require(self.taken + 1 == <uint64_t>1 << len(names), "a step ignores a field")

    cdef int prepare(self) except -1:
        """Take every field, check them against each other, and plan."""
        return 0

    cdef const View* take(self, str name) except NULL:
        cdef PyObject** names = PySequence_Fast_ITEMS(self.names)
        cdef Py_ssize_t k
        for k in range(len(self.names)):
            if names[k] == <PyObject*>name:  # Both are interned.
                self.taken |= <uint64_t>1 << k
                return &self.fields[k]
        raise ExtentError(f"a step has no field named {name}")

    cdef const View* take_input(self, str name) except NULL:
        cdef const View* view = self.take(name)
        if view.buffer < 0:
            raise ExtentError(f"a step's {name} is not a view of a buffer")
        return view

    cdef const View* take_optional(self, str name) except? NULL:
        if self.take(name).buffer == ABSENT:
            return NULL
        return self.take_input(name)

    cdef const View* take_output(self, str name) except NULL:
        cdef const View* view = self.take_input(name)
        if not view.is_writable:
            raise ExtentError(f"a step's {name} is in an input, which may not be written")
        return view

    cdef int64_t take_integer(self, str name, int64_t most=INT64_MAX) except -1:
        cdef const View* field = self.take(name)
        if field.buffer != NUMBERS_ONLY or not 0 <= field.offset <= most:
            raise ExtentError(f"a step's {name} is not an integer from 0 to {most}")
        return field.offset

    cdef bint take_flag(self, str name) except -1:
        return self.take_integer(name, 1)

    cdef const int64_t* take_integers(self, str name, int count) except NULL:
        cdef const View* field = self.take(name)
        if field.buffer != NUMBERS_ONLY or field.rank != count:
            raise ExtentError(f"a step's {name} is not a tuple of {count} integers")
        return field.shape


cdef inline int require(bint holds, str fault) except -1:
    """No right plan fails such a check, and no wrong one gets past them to memory."""
    if not holds:
        raise ExtentError(fault)
    return 0


cdef inline int require_shape(const View* view, const View* target, int more_axes=0) except -1:
    return require(
        view == NULL
        or (
            view.rank == target.rank + more_axes
            and same_words(view.shape, target.shape, target.rank)
        ),
        "a step pairs views of different shapes",
    )


cdef inline int require_convertible(Element source, Element target) except -1:
    if (source.number == RAW or target.number == RAW) and (
        source.number != target.number or source.size != target.size
    ):
        raise DTypeError("a step casts a dtype that can only be moved")
    return 0


cdef inline Reach reach_of(
    int rank, const int64_t* shape, const int64_t* strides, int64_t item
) noexcept nogil:
    cdef Reach reach = Reach(0, item)
    for k in range(rank):
        if shape[k] == 0:
            return Reach(0, 0)
        if strides[k] < 0:
            reach.low += (shape[k] - 1) * strides[k]
        else:
            reach.high += (shape[k] - 1) * strides[k]
    return reach


cdef inline bint is_void(const View* view) noexcept nogil:
    for k in range(view.rank):
        if view.shape[k] == 0:
            return True
    return view.element.size == 0


cdef inline int64_t product(const int64_t* shape, int64_t rank) noexcept nogil:
    """This wraps round, since the other extents of an empty array may be of any size."""
    cdef uint64_t count = 1
    for k in range(rank):
        count *= <uint64_t>shape[k]
    return <int64_t>count


cdef inline int64_t count_of(const View* view) noexcept nogil:
    return product(view.shape, view.rank)


cdef int admit(const View* view, Reach buffer) except -1:
    """Refuse a view that reaches outside a buffer, or is too large to reckon with."""
    cdef double size = view.element.size, far = abs(<double>view.offset) + size
    cdef Reach reach
    for k in range(view.rank):
        require(view.shape[k] >= 0, "a step's view has a negative extent")
        size *= <double>view.shape[k]
        far += (<double>view.shape[k] - 1) * abs(<double>view.strides[k])
    if is_void(view):
        return 0
    require(far <= MAX_REACH and size < 8 * MAX_REACH, "a step's view is too large")
    reach = reach_of(view.rank, view.shape, view.strides, view.element.size)
    return require(
        buffer.low <= view.offset + reach.low and view.offset + reach.high <= buffer.high,
        "a step would leave its buffer",
    )
