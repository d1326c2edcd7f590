# Flat buffers, and copying bytes between them.

cdef enum:
    ENGINE_BYTES = 2048  # The engine copies no fewer any faster than memmove does.
    THREADED_BYTES = 256 << 10


cdef class DataBuffer:
    # These are set once, so no thread finds the memory gone.
    cdef const uint8_t[::1] memory
    cdef readonly cnp.ndarray _bytes
    cdef readonly cnp.dtype _dtype

    def _hold(self, cnp.ndarray flat_bytes not None, cnp.dtype dtype not None):
        cdef const uint8_t[::1] memory = flat_bytes
        with cython.critical_section(self):
            if self._bytes is not None:
                raise TypeError("a DataBuffer cannot be given other memory")
            self.memory, self._dtype, self._bytes = memory, dtype, flat_bytes

    cdef inline int64_t byte_at(self, offset) except? -2:
        """Where an element, or the end, lies; -1 if the offset names neither."""
        cdef int64_t position, item = self._dtype.itemsize
        if not read_integer(&position, offset) or position < 0:
            return -1
        if position and (item == 0 or position > self.memory.shape[0] // item):
            return -1
        return position * item

    @staticmethod
    def memcpy(dst, src, dst_offset=0, src_offset=0):
        """memcpy(dst, src, dst_offset=0, src_offset=0)\n--\n\nCopy bytes between two buffers.

        Those of ``src`` from ``src_offset`` on go to ``dst`` at ``dst_offset``. Each offset counts
        its own buffer's elements. Nothing is converted, and the two may overlap.
        """
        if not (
            is_usable(dst) and is_usable(src) and is_active()
            and copy_between(<DataBuffer>dst, <DataBuffer>src, dst_offset, src_offset)
        ):
            twins["DataBuffer.memcpy"](dst, src, dst_offset, src_offset)


cdef inline bint is_usable(buffer) noexcept:
    return isinstance(buffer, DataBuffer) and (<DataBuffer>buffer)._bytes is not None


cdef DataBuffer buffer_under(cnp.ndarray array):
    cdef Bounds bounds = bounds_of(array)
    cdef int64_t length = bounds.high - bounds.low
    cdef DataBuffer buffer = <DataBuffer>new_instance(DataBuffer, buffer_class, ())
    buffer._bytes = view_of(array, BYTE, 1, &length, NULL, <char*>bounds.low)
    buffer.memory, buffer._dtype = buffer._bytes, dtype_of(array)
    return buffer


cdef bint copy_between(DataBuffer dst, DataBuffer src, dst_offset, src_offset) except -1:
    """False, with nothing written, for a copy that the twin must look at."""
    cdef int64_t start = dst.byte_at(dst_offset), skipped = src.byte_at(src_offset)
    cdef int64_t length = src.memory.shape[0] - skipped
    cdef char* target
    cdef const char* source
    if start < 0 or skipped < 0 or length > dst.memory.shape[0] - start:
        return False
    if not cnp.PyArray_ISWRITEABLE(dst._bytes) or are_mapped_apart(src._bytes, dst._bytes):
        return False
    if length == 0:
        return True
    if length >= THREADED_BYTES:
        settle_threads()
    with nogil:
        target, source = <char*>&dst.memory[start], <const char*>&src.memory[skipped]
        if not (
            length > ENGINE_BYTES
            and llabs(<int64_t>(<uintptr_t>target - <uintptr_t>source)) >= length
            and copy_buffer(target, source, length)
        ):
            memmove(target, source, length)
    note_write(dst._bytes)
    return True
