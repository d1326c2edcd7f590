# Composing a conversion from passes, and running it through buffers that stay in the first cache.

cdef enum:
    RAW = -1  # as a number type: bytes, which can only be moved
    MAX_PASSES = 7
    CHUNK = 512  # elements that go through all the passes together
    BATCH = 64  # elements that every pass takes in whole vectors
    WIDEST = 8  # bytes in the widest number

cdef struct Element:
    int number
    bint is_swapped
    int64_t size

cdef struct Conversion:
    const Kernels* kernels
    int64_t source_size, target_size
    int count  # of passes; 0 for a copy of the bits
    Pass passes[MAX_PASSES]

cdef dict ENGINE_NUMBERS = {
    name: number
    for number, name in enumerate(
        "int8 int16 int32 int64 uint8 uint16 uint32 uint64 "
        "float32 float64 float16 bfloat16 bool "
        "float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e5m2fnuz float8_e8m0fnu".split()
    )
}


cdef Element element_of(cnp.dtype dtype) except *:
    if has_references(dtype):
        raise ExtentError("a step would move references")
    cdef int number = ENGINE_NUMBERS.get(name_of(dtype), RAW)
    cdef int64_t size = dtype.itemsize
    return Element(number, number != RAW and size > 1 and not dtype.isnative, size)


cdef inline Element native_element(int number, int64_t size) noexcept nogil:
    return Element(number, False, size)


cdef inline bint is_integer(int number) noexcept nogil:
    return INT8 <= number <= UINT64


cdef inline bint is_half(int number) noexcept nogil:
    return number == FLOAT16 or number == BFLOAT16


cdef inline bint is_float8(int number) noexcept nogil:
    return FLOAT8_E4M3FN <= number <= FLOAT8_E8M0FNU


cdef inline bint is_float(int number) noexcept nogil:
    return FLOAT32 <= number <= BFLOAT16 or is_float8(number)


cdef bint needs_float64(Element element) noexcept nogil:
    return element.size == 8 or (element.size == 4 and is_integer(element.number))


cdef Element working_float(Element source, Element target) noexcept nogil:
    if needs_float64(source) or needs_float64(target):
        return native_element(FLOAT64, 8)
    return native_element(FLOAT32, 4)


cdef inline void add_pass(Conversion* conversion, Pass step) noexcept nogil:
    conversion.passes[conversion.count] = step
    conversion.count += 1


cdef Conversion plan_conversion(
    Element source, Element target, int factors=NO_FACTORS, bint nearest=False
) noexcept nogil:
    cdef Conversion conversion
    cdef const Kernels* kernels = kernels_by_level[level]
    cdef bint keeps_bits = source.number == target.number and factors == NO_FACTORS
    memset(&conversion, 0, sizeof(Conversion))
    conversion.kernels = kernels
    conversion.source_size = source.size
    conversion.target_size = target.size
    if keeps_bits and source.is_swapped == target.is_swapped:
        return conversion
    if source.is_swapped:
        add_pass(&conversion, kernels.swap_bytes[source.size])
    if not keeps_bits:
        add_value_passes(&conversion, source, target, factors, nearest)
    if target.is_swapped:
        add_pass(&conversion, kernels.swap_bytes[target.size])
    return conversion


cdef void add_value_passes(
    Conversion* conversion, Element source, Element target, int factors, bint nearest
) noexcept nogil:
    cdef const Kernels* kernels = conversion.kernels
    cdef const LowPrecision* low = low_precision_kernels(level)
    cdef int number = source.number, working = working_float(source, target).number
    if factors == NO_FACTORS and low.casts[number][target.number] != NULL:
        add_pass(conversion, low.casts[number][target.number])
        return
    if number == BOOLEAN:
        add_pass(conversion, kernels.to_boolean[UINT8])
        number = UINT8
    elif is_float8(number):
        add_pass(conversion, low.casts[number][FLOAT32])
        number = FLOAT32
    elif is_half(number):
        add_pass(conversion, kernels.to_float[False][NO_FACTORS][number])
        number = FLOAT32
    if factors == ONE_FACTOR and number == working == FLOAT32 and is_integer(target.number):
        add_pass(conversion, kernels.scale_to_integer[nearest][target.number])
        return
    if factors != NO_FACTORS:
        add_pass(conversion, kernels.to_float[working == FLOAT64][factors][number])
        number = working

    if number == target.number:
        pass
    elif target.number == BOOLEAN:
        add_pass(conversion, kernels.to_boolean[number])
    elif is_half(target.number):
        add_passes_to_float32(conversion, number, target.number)
        add_pass(conversion, kernels.from_float[False][False][target.number])
    elif is_float8(target.number):
        add_passes_to_float32(conversion, number, target.number)
        add_pass(conversion, low.casts[FLOAT32][target.number])
    elif not is_integer(target.number):
        add_pass(conversion, kernels.to_float[target.number == FLOAT64][NO_FACTORS][number])
    elif not is_integer(number):
        add_pass(conversion, kernels.from_float[number == FLOAT64][nearest][target.number])
    elif source.size != target.size:
        add_pass(conversion, kernels.to_integer[number][target.size])


cdef void add_passes_to_float32(Conversion* conversion, int number, int goal) noexcept nogil:
    """On the way to a narrower float, so that only the step that follows rounds to nearest."""
    cdef const Kernels* kernels = conversion.kernels
    # An integer that float32 would round is too large for float16 or a float8 either way.
    if goal == BFLOAT16 and number in (INT64, UINT64):
        add_pass(conversion, kernels.round_to_odd[number])
        number = FLOAT64
    elif goal == BFLOAT16 and number in (INT32, UINT32):
        add_pass(conversion, kernels.to_float[True][NO_FACTORS][number])
        number = FLOAT64
    if number == FLOAT64:
        add_pass(conversion, kernels.round_to_odd[number])
    elif number != FLOAT32:
        add_pass(conversion, kernels.to_float[False][NO_FACTORS][number])


cdef inline void convert_run(
    const Conversion* conversion,
    char* target,
    const char* source,
    int64_t count,
    const char* scale=NULL,
    const char* offset=NULL,
    int64_t factor_stride=0,
) noexcept nogil:
    """The passes take a tail one element at a time, so a long one is made a whole batch."""
    cdef int64_t last, tail = count % BATCH
    if tail < BATCH // 8 or (count < BATCH and factor_stride):
        convert_chunks(conversion, target, source, count, scale, offset, factor_stride)
    elif count < BATCH:
        convert_padded(conversion, target, source, count, scale, offset)
    else:
        last = count - BATCH
        convert_chunks(conversion, target, source, count - tail, scale, offset, factor_stride)
        if factor_stride:
            scale += last * factor_stride
            offset += last * factor_stride
        convert_chunks(
            conversion, target + last * conversion.target_size,
            source + last * conversion.source_size, BATCH, scale, offset, factor_stride,
        )


cdef void convert_padded(
    const Conversion* conversion, char* target, const char* source, int64_t count,
    const char* scale, const char* offset,
) noexcept nogil:
    cdef char padded[BATCH * WIDEST]
    cdef char converted[BATCH * WIDEST]
    memset(padded, 0, BATCH * conversion.source_size)
    copy_bytes(padded, source, count * conversion.source_size)
    convert_chunks(conversion, converted, padded, BATCH, scale, offset, 0)
    copy_bytes(target, converted, count * conversion.target_size)


cdef inline void convert_chunks(
    const Conversion* conversion,
    char* target,
    const char* source,
    int64_t count,
    const char* scale,
    const char* offset,
    int64_t factor_stride,
) noexcept nogil:
    cdef char memory[2 * CHUNK * WIDEST + LINE]
    cdef char* buffers = line_aligned(memory)
    cdef const char* read
    cdef char* written
    cdef int64_t length
    cdef int k, last = conversion.count - 1
    while count:
        length = min(count, CHUNK) if last else count
        read = source
        for k in range(last + 1):
            written = target if k == last else buffers + k % 2 * CHUNK * WIDEST
            conversion.passes[k](written, read, length, scale, offset)
            read = written
        source += length * conversion.source_size
        target += length * conversion.target_size
        if factor_stride:
            scale += length * factor_stride
            offset += length * factor_stride
        count -= length


cdef void convert_strided(
    const Conversion* conversion,
    char* target,
    int64_t target_stride,
    const char* source,
    int64_t source_stride,
    int64_t count,
) noexcept nogil:
    """Any strides, and no factors."""
    cdef char gathered[CHUNK * WIDEST]
    cdef char converted[CHUNK * WIDEST]
    cdef const Kernels* kernels = conversion.kernels
    cdef int64_t source_size = conversion.source_size, target_size = conversion.target_size
    cdef bint gathers = count > 1 and source_stride != source_size
    cdef bint scatters = count > 1 and target_stride != target_size
    cdef int64_t length
    if conversion.count == 0:
        if gathers or scatters:
            kernels.move_strided(target, target_stride, source, source_stride, count, source_size)
        else:
            kernels.move_strided(target, 0, source, 0, 1, count * source_size)
        return
    while count:
        length = min(count, CHUNK)
        if gathers:
            kernels.move_strided(gathered, source_size, source, source_stride, length, source_size)
        convert_run(
            conversion,
            &converted[0] if scatters else target,
            <const char*>gathered if gathers else source,
            length,
        )
        if scatters:
            kernels.move_strided(target, target_stride, converted, target_size, length, target_size)
        source += length * source_stride
        target += length * target_stride
        count -= length
