# The value stage. A conversion is composed of passes, which run through buffers in the first cache.

cdef enum:
    RAW = -1  # This is the number type of bytes that can only be moved.
    MAX_PASSES = 7
    PASS_LENGTH = 512  # This many elements go through all the passes together.
    BATCH = 64  # A pass takes as many elements at once as a vector has bytes, so at most this many.
    ALIGNED_BYTES = 2048  # This many pay for one more batch, which brings the rest to a line.
    WIDEST = 8  # The widest number has this many bytes.

cdef struct Element:
    int number
    bint is_swapped
    int64_t size

# This is what happens to each value on its way. A table is given as the SCALE operand.
cdef struct Stage:
    Element source, target
    Element factors[2]  # These are the scale's and the offset's.
    bint scales, looks_up, nearest

# These are a run's scales and offsets, as working floats. With a stride of 0, one pair serves all.
cdef struct Factors:
    const char* scale
    const char* offset
    int64_t stride

cdef struct Conversion:
    const Kernels* kernels
    int64_t source_size, target_size
    int count  # There are no passes in a copy of the bits.
    Pass passes[MAX_PASSES]

cdef double NEUTRAL_FACTORS[2]
NEUTRAL_FACTORS[:] = [1.0, -0.0]  # They change no value, not even the sign of a zero.
cdef Factors UNSCALED = Factors(<char*>&NEUTRAL_FACTORS[0], <char*>&NEUTRAL_FACTORS[1], 0)

cdef dict ENGINE_NUMBERS = {
    name: number
    for number, name in enumerate(
        "int8 int16 int32 int64 uint8 uint16 uint32 uint64 "
        "float32 float64 float16 bfloat16 bool "
        "float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e5m2fnuz float8_e8m0fnu".split()
    )
}


cdef Element element_of(cnp.dtype dtype) except *:
    if dtype.hasobject:
        raise ExtentError("a step would move references")
    cdef int number = ENGINE_NUMBERS.get(name_of(dtype), RAW)
    cdef int64_t size = dtype.itemsize
    return Element(number, number != RAW and size > 1 and not dtype.isnative, size)


cdef inline Element native_element(int number, int64_t size) noexcept nogil:
    return Element(number, False, size)


cdef inline Stage plain_stage(Element source, Element target) noexcept nogil:
    cdef Stage stage
    memset(&stage, 0, sizeof(Stage))
    stage.source, stage.target = source, target
    return stage


cdef inline bint has_same_bits(Element source, Element target) noexcept nogil:
    return source.number == target.number and source.is_swapped == target.is_swapped


cdef inline bint keeps_bits(const Stage* stage) noexcept nogil:
    return has_same_bits(stage.source, stage.target) and not (stage.scales or stage.looks_up)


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
    cdef bint keeps_values = source.number == target.number and factors == NO_FACTORS
    memset(&conversion, 0, sizeof(Conversion))
    conversion.kernels = kernels
    conversion.source_size = source.size
    conversion.target_size = target.size
    if keeps_values and source.is_swapped == target.is_swapped:
        return conversion
    if source.is_swapped:
        add_pass(&conversion, kernels.swap_bytes[source.size])
    if not keeps_values:
        add_value_passes(&conversion, source, target, factors, nearest)
    if target.is_swapped:
        add_pass(&conversion, kernels.swap_bytes[target.size])
    return conversion


cdef inline bint only_swaps(const Conversion* conversion) noexcept nogil:
    cdef const Kernels* kernels = conversion.kernels
    return conversion.count == 1 and (
        conversion.passes[0] == kernels.swap_bytes[conversion.source_size]
    )


cdef void add_value_passes(
    Conversion* conversion, Element source, Element target, int factors, bint nearest
) noexcept nogil:
    cdef const Kernels* kernels = conversion.kernels
    cdef int number = source.number, working = working_float(source, target).number
    if factors == NO_FACTORS and kernels.casts[number][target.number] != NULL:
        add_pass(conversion, kernels.casts[number][target.number])
        return
    if number == BOOLEAN:
        add_pass(conversion, kernels.to_boolean[UINT8])
        number = UINT8
    elif is_float8(number):
        add_pass(conversion, kernels.casts[number][FLOAT32])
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
        add_pass(conversion, kernels.casts[FLOAT32][target.number])
    elif not is_integer(target.number):
        add_pass(conversion, kernels.to_float[target.number == FLOAT64][NO_FACTORS][number])
    elif not is_integer(number):
        add_pass(conversion, kernels.from_float[number == FLOAT64][nearest][target.number])
    elif source.size != target.size:
        add_pass(conversion, kernels.to_integer[number][target.size])


cdef void add_passes_to_float32(Conversion* conversion, int number, int goal) noexcept nogil:
    """These lead to a narrower float, and leave the rounding to nearest to the pass after them."""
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
    const Conversion* conversion, char* target, const char* source, int64_t count,
    const Factors* factors=&UNSCALED,
) noexcept nogil:
    """The passes take a tail one element at a time, so a long one is made a whole batch."""
    cdef int64_t batch = conversion.kernels.vector_bytes or BATCH
    cdef int64_t start = elements_to_line(conversion, target, count)
    cdef int64_t tail = (count - start) & (batch - 1)
    if start:
        convert_range(conversion, target, source, factors, 0, batch if start <= batch else BATCH)
    if tail < batch >> 3 or (count < batch and factors.stride):
        convert_range(conversion, target, source, factors, start, count)
    elif count < batch:
        convert_padded(conversion, target, source, factors, count)
    else:
        convert_range(conversion, target, source, factors, start, count - tail)
        convert_range(conversion, target, source, factors, count - batch, count)


cdef inline int64_t elements_to_line(
    const Conversion* conversion, const char* target, int64_t count
) noexcept nogil:
    """A store that crosses a line takes twice as long, which a long run does well to avoid."""
    if count * conversion.target_size < ALIGNED_BYTES:
        return 0
    return -<uintptr_t>target % LINE >> min(conversion.target_size >> 1, 3)


cdef void convert_padded(
    const Conversion* conversion, char* target, const char* source, const Factors* factors,
    int64_t count,
) noexcept nogil:
    cdef char padded[BATCH * WIDEST]
    cdef char converted[BATCH * WIDEST]
    memset(padded, 0, BATCH * conversion.source_size)
    copy_bytes(padded, source, count * conversion.source_size)
    convert_range(conversion, converted, padded, factors, 0, BATCH)
    copy_bytes(target, converted, count * conversion.target_size)


cdef inline void convert_range(
    const Conversion* conversion, char* target, const char* source, const Factors* factors,
    int64_t start, int64_t stop,
) noexcept nogil:
    if conversion.count != 1:
        convert_in_passes(conversion, target, source, factors, start, stop)
        return
    conversion.passes[0](
        target + start * conversion.target_size, source + start * conversion.source_size,
        stop - start, factors.scale + start * factors.stride,
        factors.offset + start * factors.stride,
    )


cdef void convert_in_passes(
    const Conversion* conversion, char* target, const char* source, const Factors* factors,
    int64_t start, int64_t stop,
) noexcept nogil:
    cdef char memory[2 * PASS_LENGTH * WIDEST + LINE]
    cdef char* buffers = line_aligned(memory)
    cdef const char* read
    cdef char* written
    cdef int64_t length, shift
    cdef int k, last = conversion.count - 1
    while start < stop:
        length = min(stop - start, PASS_LENGTH)
        read, shift = source + start * conversion.source_size, start * factors.stride
        for k in range(last + 1):
            written = buffers + k % 2 * PASS_LENGTH * WIDEST
            if k == last:
                written = target + start * conversion.target_size
            conversion.passes[k](
                written, read, length, factors.scale + shift, factors.offset + shift
            )
            read = written
        start += length


cdef void convert_in_place(
    Conversion conversion, char* values, int64_t count, const Factors* factors
) noexcept nogil:
    """A pass's two sides must not overlap, so a lone one is replaced, or followed by a copy."""
    cdef const Kernels* kernels = conversion.kernels
    cdef int64_t size = conversion.source_size, start = elements_to_line(&conversion, values, count)
    cdef bint is_wide = size == 8
    if conversion.count == 1:
        if conversion.passes[0] == kernels.to_float[is_wide][ONE_FACTOR][FLOAT32 + is_wide]:
            conversion.passes[0] = kernels.scale_in_place[is_wide]
        else:
            add_pass(&conversion, kernels.to_integer[UINT8 + min(size // 2, 3)][size])
    convert_range(&conversion, values, values, factors, 0, start)
    convert_range(&conversion, values, values, factors, start, count)


cdef void convert_strided(
    const Conversion* conversion, char* target, int64_t target_stride, const char* source,
    int64_t source_stride, int64_t count, const Factors* factors=&UNSCALED,
) noexcept nogil:
    """Convert a run that has any strides. With factors, it has at most PASS_LENGTH elements."""
    cdef char gathered[PASS_LENGTH * WIDEST]
    cdef char converted[PASS_LENGTH * WIDEST]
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
        length = min(count, PASS_LENGTH)
        if gathers:
            kernels.move_strided(gathered, source_size, source, source_stride, length, source_size)
        convert_run(
            conversion, &converted[0] if scatters else target,
            <const char*>gathered if gathers else source, length, factors,
        )
        if scatters:
            kernels.move_strided(target, target_stride, converted, target_size, length, target_size)
        source += length * source_stride
        target += length * target_stride
        count -= length
