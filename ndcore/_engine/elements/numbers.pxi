# One element, to and from a Python number.

cdef int64_t EXACT_INTEGERS = 2 ** 53  # A float64 holds every integer below this.
cdef object FLOAT32_SCALAR = np.float32
cdef object FLOAT16_SCALAR = np.float16

# Room for one element of any dtype that can be cast.
cdef union Element:
    int8_t int8
    int16_t int16
    int32_t int32
    int64_t int64
    float float32
    double float64


cdef inline bint holds_numbers(cnp.dtype dtype) noexcept:
    """Whether NumPy reads an element as a number. It misreads the swapped dtypes of ml_dtypes."""
    if dtype.type_num >= NPY_USERDEF:
        return is_native(dtype)
    return 0 <= dtype.type_num < cnp.NPY_OBJECT or dtype.type_num == NPY_HALF


cdef inline void copy_element(char* target, const char* source, int64_t size) noexcept nogil:
    """A copy of constant size compiles to one move."""
    if size == 4:
        copy_bytes(target, source, 4)
    elif size == 8:
        copy_bytes(target, source, 8)
    elif size == 2:
        copy_bytes(target, source, 2)
    elif size == 1:
        target[0] = source[0]
    else:
        copy_bytes(target, source, size)


cdef inline bint fits_integers(int64_t number, cnp.dtype dtype) noexcept:
    cdef int64_t bits = 8 * dtype.itemsize
    if dtype.kind == b"u":
        return number >= 0 and (bits == 64 or number >> bits == 0)
    return number >> (bits - 1) in (0, -1)


cdef bint encode_integer(Element* element, cnp.dtype dtype, int64_t number) except -1:
    if cnp.PyTypeNum_ISINTEGER(dtype.type_num):
        if not fits_integers(number, dtype):
            return False
        if is_native(dtype):
            element.int64 = number  # On a little-endian machine the narrower types come first.
            return True
    elif -EXACT_INTEGERS < number < EXACT_INTEGERS:
        return encode_real(element, dtype, <double>number)
    return convert_number(<char*>element, dtype, <char*>&number, INT64)


cdef bint encode_real(Element* element, cnp.dtype dtype, double number) except -1:
    if cnp.PyTypeNum_ISINTEGER(dtype.type_num):
        return abs(number) < MAX_BYTES and encode_integer(element, dtype, <int64_t>number)
    if dtype.type_num == cnp.NPY_DOUBLE and is_native(dtype):
        element.float64 = number
    elif dtype.type_num == cnp.NPY_FLOAT and is_native(dtype):
        element.float32 = <float>number
    else:
        return convert_number(<char*>element, dtype, <char*>&number, FLOAT64)
    return True


cdef inline bint encode(Element* element, cnp.dtype dtype, value) except -1:
    """Cast a number to the dtype. False for anything else, and for a number that may not fit."""
    cdef int64_t number
    cdef double real
    if isinstance(value, float):
        return encode_real(element, dtype, value)
    if read_integer(&number, value):
        return encode_integer(element, dtype, number)
    if type(value) is bool:
        return encode_integer(element, dtype, value is True)
    if type(value) is FLOAT32_SCALAR or type(value) is FLOAT16_SCALAR:
        real = value
        # The twin keeps the payload of a NaN that has the array's dtype.
        return real == real and encode_real(element, dtype, real)
    return False


cdef inline bint store(char* address, cnp.dtype dtype, value) except -1:
    """False, with nothing written, if ``encode`` declines the value."""
    cdef Element element
    if not encode(&element, dtype, value):
        return False
    copy_element(address, <char*>&element, dtype.itemsize)
    return True
