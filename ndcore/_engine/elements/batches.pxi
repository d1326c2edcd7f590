# Reading and writing many elements by linear index, in logical C order.

cdef extern from "simd/platform.h" nogil:
    void prefetch_line(uintptr_t address)

cdef enum:
    CHUNK = 1024  # Indices into an array of several strides are resolved this many at a time.
    PREFETCH_DISTANCE = 24  # in indices
    CACHED_BYTES = 512 << 10  # A smaller array needs no prefetching.

# Below this, a product with the reciprocal gives the exact quotient, at a fraction of the cost.
cdef int64_t EXACT_QUOTIENTS = 2 ** 48

# An array's axes, the fastest first, with neighbours merged where one stride walks both.
cdef struct Walk:
    int rank
    int64_t origin, size, item  # The origin is the first element's place in the buffer.
    int64_t extents[MAX_RANK]
    int64_t strides[MAX_RANK]
    double reciprocals[MAX_RANK]  # of the extents

# Elements that lie one stride apart, and the values that they are paired with.
cdef struct Batch:
    char* first
    int64_t stride, extent
    const int64_t* indices
    int64_t count
    char* values
    int64_t values_stride


cdef void start_walk(Walk* walk, cnp.ndarray array, DataBuffer buffer) noexcept:
    cdef int64_t extent, stride
    cdef int last = 0
    walk.origin = cnp.PyArray_BYTES(array) - cnp.PyArray_BYTES(buffer._bytes)
    walk.size, walk.item = size_of(array), cnp.PyArray_ITEMSIZE(array)
    walk.extents[0], walk.strides[0] = 1, 0
    for axis in reversed(range(cnp.PyArray_NDIM(array))):
        extent, stride = shape_of(array)[axis], strides_of(array)[axis]
        if extent == 1:
            continue
        if walk.extents[last] > 1 and stride == walk.extents[last] * walk.strides[last]:
            walk.extents[last] *= extent
        else:
            last += walk.extents[last] > 1
            walk.extents[last], walk.strides[last] = extent, stride
    walk.rank = last + 1
    for axis in range(last):
        walk.reciprocals[axis] = 1.0 / walk.extents[axis]


cdef inline int64_t offset_in(const Walk* walk, int64_t position) noexcept nogil:
    cdef int64_t rest, offset = walk.origin
    for axis in range(walk.rank - 1):
        if walk.size < EXACT_QUOTIENTS:
            rest = <int64_t>((position + 0.5) * walk.reciprocals[axis])
        else:
            rest = position // walk.extents[axis]
        offset += (position - rest * walk.extents[axis]) * walk.strides[axis]
        position = rest
    return offset + position * walk.strides[walk.rank - 1]


cdef bint are_in_range(const int64_t* indices, int64_t count, uint64_t size) noexcept nogil:
    """One of the two sums has its top bit set for an index out of range. The loop vectorises."""
    cdef uint64_t signs = 0
    for k in range(count):
        signs |= (<uint64_t>indices[k] + size) | (size - 1 - <uint64_t>indices[k])
    return not signs >> 63


cdef inline bint move_items(Batch batch, int64_t item, bint is_put, bint prefetches) noexcept nogil:
    """Each index is checked as it is used, since another thread may change it at any time."""
    cdef int64_t k, position, prefetched = batch.count - PREFETCH_DISTANCE if prefetches else 0
    for k in range(batch.count):
        if k < prefetched:
            prefetch_line(
                <uintptr_t>batch.first
                + <uintptr_t>batch.indices[k + PREFETCH_DISTANCE] * <uintptr_t>batch.stride
            )
        position = batch.indices[k]
        if <uint64_t>position >= <uint64_t>batch.extent:
            if not -batch.extent <= position < 0:
                return False
            position += batch.extent
        if is_put:
            copy_bytes(batch.first + position * batch.stride, batch.values, item)
        else:
            copy_bytes(batch.values, batch.first + position * batch.stride, item)
        batch.values += batch.values_stride
    return True


cdef inline bint move_sized(Batch batch, int64_t item, bint is_put, bint prefetches) noexcept nogil:
    """The compiler makes a loop of single moves for each constant size."""
    if item == 4:
        return move_items(batch, 4, is_put, prefetches)
    if item == 8:
        return move_items(batch, 8, is_put, prefetches)
    if item == 2:
        return move_items(batch, 2, is_put, prefetches)
    if item == 1:
        return move_items(batch, 1, is_put, prefetches)
    return move_items(batch, item, is_put, prefetches)


cdef bint move_batch(Batch batch, int64_t item, bint is_put, bint prefetches) noexcept nogil:
    if is_put:
        return move_sized(batch, item, True, prefetches)
    return move_sized(batch, item, False, False)


cdef bint move_elements(
    const uint8_t[::1] memory, const Walk* walk, const int64_t* indices, int64_t count,
    char* values, int64_t values_stride, bint is_put,
) noexcept nogil:
    """False if an index is out of range. The array has at least one byte."""
    cdef int64_t offsets[CHUNK]
    cdef int64_t k, position, done = 0
    # The CPU runs ahead of a load that misses the cache by itself, but not of a store.
    cdef bint prefetches = is_put and memory.shape[0] > CACHED_BYTES
    cdef Batch batch = Batch(
        <char*>&memory[walk.origin], walk.strides[0], walk.size, indices, count, values,
        values_stride,
    )
    if is_put and not are_in_range(indices, count, walk.size):
        return False
    if walk.rank == 1:
        return move_batch(batch, walk.item, is_put, prefetches)
    batch.first, batch.stride, batch.extent = <char*>&memory[0], 1, memory.shape[0]
    while done < count:
        batch.indices, batch.count = offsets, min(count - done, CHUNK)
        batch.values = values + done * values_stride
        for k in range(batch.count):
            position = indices[done + k]
            if not -walk.size <= position < walk.size:
                return False
            offsets[k] = offset_in(walk, position + walk.size if position < 0 else position)
        move_batch(batch, walk.item, is_put, prefetches)
        done += batch.count
    return True


cdef cnp.ndarray contiguous_indices(index):
    """An array or a flat list of integers as contiguous int64; None for anything else."""
    cdef cnp.ndarray indices
    cdef tuple entries
    cdef int64_t count
    if type(index) is list:
        entries = tuple(index)
        count = len(entries)
        indices = new_array(INT64, 1, &count)
        for k in range(count):
            if not read_integer(<int64_t*>cnp.PyArray_BYTES(indices) + k, entries[k]):
                return None
        return indices
    if not cnp.PyArray_CheckExact(index) or not cnp.PyArray_ISINTEGER(index):
        return None
    indices = <cnp.ndarray>index
    if cnp.PyArray_ITEMSIZE(indices) == 8 and cnp.PyArray_ISUNSIGNED(indices):
        return None
    if cnp.PyArray_ITEMSIZE(indices) == 8 and cnp.PyArray_ISCARRAY_RO(indices):
        return indices
    return indices.astype(INT64, "C")


cdef inline bint can_batch(cnp.ndarray array) noexcept:
    cdef cnp.dtype dtype = dtype_of(array)
    return dtype.itemsize and size_of(array) and not has_references(dtype)


cdef cnp.ndarray take_elements(cnp.ndarray array, DataBuffer buffer, index):
    """The elements, in the array's dtype and the shape of the indices; None if the twin must."""
    cdef cnp.ndarray values, indices = contiguous_indices(index)
    cdef Walk walk
    cdef bint is_done
    if indices is None or not can_batch(array):
        return None
    values = new_array(dtype_of(array), cnp.PyArray_NDIM(indices), shape_of(indices))
    cdef const int64_t* positions = <const int64_t*>cnp.PyArray_BYTES(indices)
    cdef int64_t count = size_of(values)
    cdef char* target = cnp.PyArray_BYTES(values)
    start_walk(&walk, array, buffer)
    with nogil:
        is_done = move_elements(buffer.memory, &walk, positions, count, target, walk.item, False)
    return values if is_done else None


cdef cnp.ndarray values_to_put(cnp.ndarray array, cnp.ndarray indices, value):
    """A value for each index, contiguous and clear of the array; None if the twin must cast."""
    cdef cnp.dtype dtype = dtype_of(array)
    cdef cnp.ndarray values
    cdef tuple entries
    if type(value) is list:
        entries = tuple(value)
        if cnp.PyArray_NDIM(indices) != 1 or len(entries) != size_of(indices):
            return None
        values = new_array(dtype, 1, shape_of(indices))
        for k in range(len(entries)):
            # The twin casts a list as one array, in which an integer may become a float.
            if type(entries[k]) is not type(entries[0]):
                return None
            if not store(cnp.PyArray_BYTES(values) + k * dtype.itemsize, dtype, entries[k]):
                return None
        return values
    if not cnp.PyArray_CheckExact(value):
        return None
    values = <cnp.ndarray>value
    if not (cnp.PyArray_EquivArrTypes(values, array) and cnp.PyArray_SAMESHAPE(values, indices)):
        return None
    if cnp.PyArray_IS_C_CONTIGUOUS(values) and not may_share_memory(values, array):
        return values
    return cnp.PyArray_NewCopy(values, cnp.NPY_CORDER)


cdef bint put_elements(cnp.ndarray array, DataBuffer buffer, index, value) except -1:
    """False for a call that the twin must look at. The array is plainly writable."""
    cdef cnp.ndarray values, indices = contiguous_indices(index)
    cdef Element element
    cdef char* source = <char*>&element
    cdef int64_t source_stride = 0
    cdef Walk walk
    cdef bint is_done
    if indices is None or not can_batch(array) or has_fields(dtype_of(array)):
        return False
    if may_share_memory(indices, array):
        indices = cnp.PyArray_NewCopy(indices, cnp.NPY_CORDER)
    cdef const int64_t* positions = <const int64_t*>cnp.PyArray_BYTES(indices)
    cdef int64_t count = size_of(indices)
    start_walk(&walk, array, buffer)
    if not encode(&element, dtype_of(array), value):
        values = values_to_put(array, indices, value)
        if values is None:
            return False
        source, source_stride = cnp.PyArray_BYTES(values), walk.item
    with nogil:
        is_done = move_elements(buffer.memory, &walk, positions, count, source, source_stride, True)
    if is_done:
        note_write(array)
    return is_done
