# Elements by linear index, one at a time or in batches.

cdef union Scalar:
    int64_t signed_integer
    uint64_t unsigned_integer
    double real


cdef inline void convert_one(
    const Conversion* conversion, char* target, const char* source
) noexcept nogil:
    if conversion.count == 0:  # one side is a Scalar, so both are as wide
        copy_bytes(target, source, sizeof(Scalar))
    else:
        convert_run(conversion, target, source, 1)


@cython.final
cdef class Elements:
    cdef object array
    cdef const uint8_t[::1] memory
    cdef int64_t origin  # where in it the first element lies
    cdef Walk walk
    cdef Element element
    cdef int scalar_number  # the type through which a value passes to Python
    cdef Conversion to_scalar, from_real, from_integer

    def __cinit__(self, array):
        self.array = array
        self.element = element_of(array.dtype)
        self.memory, self.origin = flat_bytes(array)
        self.walk = Walk(array.shape, array.strides)
        self.scalar_number = FLOAT64
        if self.element.number == UINT64:
            self.scalar_number = UINT64
        elif is_integer(self.element.number) or self.element.number == BOOLEAN:
            self.scalar_number = INT64
        if self.element.number != RAW:
            self.to_scalar = plan_conversion(self.element, native_element(self.scalar_number, 8))
            self.from_real = plan_conversion(native_element(FLOAT64, 8), self.element)
            self.from_integer = plan_conversion(native_element(INT64, 8), self.element)

    cdef inline char* address(self, index) except NULL:
        cdef int overflow
        cdef int64_t position = PyLong_AsLongLongAndOverflow(index, &overflow)
        if self.element.number == RAW:
            raise DTypeError(f"dtype {self.array.dtype} is not a number")
        if overflow or not -self.walk.size <= position < self.walk.size:
            raise out_of_range(index, self.walk.size)
        if position < 0:
            position += self.walk.size
        return <char*>&self.memory[self.origin + self.walk.offset_of(position)]

    cdef inline int require_writable(self) except -1:
        if not cnp.PyArray_ISWRITEABLE(<cnp.ndarray>self.array):
            raise OutputError("the target is read-only")
        return 0

    cdef inline load(self, const char* address):
        cdef Scalar value
        convert_one(&self.to_scalar, <char*>&value, address)
        if self.scalar_number == FLOAT64:
            return value.real
        if self.scalar_number == UINT64:
            return value.unsigned_integer
        if self.element.number == BOOLEAN:
            return value.signed_integer != 0
        return value.signed_integer

    cdef inline void store(self, char* address, const Scalar* value, int number) noexcept:
        cdef Conversion from_unsigned
        cdef float single
        if number == FLOAT64 and self.element.number == FLOAT32 and not self.element.is_swapped:
            single = <float>value.real
            copy_bytes(address, &single, sizeof(single))
        elif number != FLOAT64 and self.element.number in (INT8, UINT8):
            address[0] = <char>value.unsigned_integer
        elif number == UINT64:
            from_unsigned = plan_conversion(native_element(UINT64, 8), self.element)
            convert_one(&from_unsigned, address, <char*>value)
        else:
            convert_one(
                &self.from_real if number == FLOAT64 else &self.from_integer, address, <char*>value
            )

    def get(self, index, /):
        return self.load(self.address(index))

    def set(self, index, value, /):
        cdef char* address = self.address(index)
        cdef Scalar scalar
        cdef int number
        self.require_writable()
        if isinstance(value, float):
            scalar.real, number = value, FLOAT64
        elif value <= INT64_MAX:
            scalar.signed_integer, number = value, INT64
        else:
            scalar.unsigned_integer, number = value, UINT64
        self.store(address, &scalar, number)

    def take(self, indices, /):
        values = np.empty(len(indices), self.array.dtype)
        self.move(indices, values, False)
        return values

    def put(self, indices, values, /):
        self.require_writable()
        if values.shape != indices.shape or values.dtype != self.array.dtype:
            raise ExtentError("needs one value of the array's dtype for each index")
        self.move(indices, np.ascontiguousarray(values), True)

    cdef int move(self, cnp.ndarray indices, cnp.ndarray values, bint is_put) except -1:
        cdef IntegerReader reader = IntegerReader(
            (<object>indices).shape, (<object>indices).strides, indices.dtype
        )
        cdef int64_t k, zero = 0, count = reader.walk.size
        cdef int64_t[::1] offsets = np.empty(count, np.int64)
        cdef const char* index_data = cnp.PyArray_BYTES(indices)
        cdef Grid listed, adjacent = Grid(cnp.PyArray_BYTES(values), &zero, NULL)
        cdef const Kernels* kernels = kernels_by_level[level]
        cdef Axis linear = new_axis(self.walk.size, 1, 0)
        cdef Fault fault
        cdef bint is_valid
        if count != cnp.PyArray_SIZE(values):
            raise ExtentError("the indices must be a vector")
        if count == 0:
            return 0
        with nogil:
            is_valid = reader.add_offsets(&offsets[0], index_data, 0, count, linear, True, &fault)
            if is_valid and self.element.size:
                for k in range(count):
                    offsets[k] = self.walk.offset_of(offsets[k])
                listed = Grid(<char*>&self.memory[self.origin], &zero, &offsets[0])
                if is_put:
                    kernels.move_grid(&listed, &adjacent, 1, count, self.element.size)
                else:
                    kernels.move_grid(&adjacent, &listed, 1, count, self.element.size)
        if not is_valid:
            raise error_for(fault)
        return 0


def elements(array, /):
    return Elements(array)
