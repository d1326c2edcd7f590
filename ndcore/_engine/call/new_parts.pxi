# These functions lay out and allocate the results of a split.

cdef struct Part:
    int rank
    int64_t start, size  # The start is along the axis that is cut, and the size is in bytes.
    int64_t shape[MAX_RANK]
    int64_t strides[MAX_RANK]


@cython.final
@cython.internal
cdef class Parts(Fields):
    cdef const View* whole
    cdef const View* bounds
    cdef int64_t axis, number, length
    cdef bint drops_axis, is_fortran

    cdef int prepare(self) except -1:
        self.whole, self.bounds = self.take("whole"), self.take_optional("bounds")
        self.axis = self.take_integer("axis", self.whole.rank - 1)
        self.number, self.length = self.take_integer("number"), self.take_integer("length")
        self.drops_axis = self.take_flag("drops_axis")
        self.is_fortran = self.take_flag("is_fortran")
        require(self.whole.rank <= MAX_RANK, "parts have too many axes")
        if self.bounds:
            require(self.bounds.element.size == 8, "the bounds of parts are not int64")
            require(
                self.bounds.rank == 1 and self.bounds.shape[0] > self.number, "a part has no bound"
            )
        return 0

    cdef inline int64_t bound_at(self, int64_t k, const Call* call) noexcept:
        cdef int64_t bound, extent = self.whole.shape[self.axis]
        copy_bytes(&bound, start_of(self.bounds, call) + k * self.bounds.strides[0], 8)
        return min(bound, extent) if bound >= 0 else max(bound + extent, 0)

    cdef void lay_out(self, Part* part, int64_t* shape, int64_t k, const Call* call) noexcept:
        """Describe part k. ``shape`` gets its shape and strides with all the whole's axes."""
        cdef const View* whole = self.whole
        cdef int64_t length = self.length, stride = whole.element.size
        cdef int64_t* strides = shape + whole.rank
        cdef int j, walked
        part.rank, part.start, part.size = 0, k * length, stride
        if self.bounds:
            part.start = self.bound_at(k, call)
            length = max(0, self.bound_at(k + 1, call) - part.start)
        for j in range(whole.rank):
            walked = j if self.is_fortran else whole.rank - 1 - j
            shape[walked] = length if walked == self.axis else whole.shape[walked]
            strides[walked] = stride
            stride *= max(shape[walked], 1)
            part.size *= shape[walked]
        for j in range(whole.rank):
            if j != self.axis or not self.drops_axis:
                part.shape[part.rank], part.strides[part.rank] = shape[j], strides[j]
                part.rank += 1

    cdef cnp.ndarray make(self, Item* item, int64_t k, const Call* call, Recipe recipe):
        """Allocate part k, which ``item`` then describes with all the axes of the whole."""
        cdef Part part
        self.lay_out(&part, <int64_t*>(item + 1), k, call)
        cdef cnp.ndarray array = allocate(
            <cnp.dtype>recipe.parts_dtype, part.rank, part.shape, part.strides, part.size,
            recipe.starts_zeroed, self.is_fortran,
        )
        item[0] = Item(<int64_t><uintptr_t>cnp.PyArray_BYTES(array), 0, self.whole.rank, part.start)
        return array
