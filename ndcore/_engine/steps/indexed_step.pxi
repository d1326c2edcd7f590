# What gather and repeat share: outer axes, the axes that the numbers go along, and inner axes.


@cython.internal
cdef class IndexedStep(PiecewiseStep):
    cdef const IndexKernels* kernels
    cdef IntegerReader numbers
    cdef const View* number_view
    cdef int axis, source_end
    cdef Nest outer
    cdef int64_t outer_size, inner_bytes
    # If a block is one element, or adjacent bytes that stay as they are: how to move one.
    cdef bint has_plain_blocks
    cdef Conversion block_conversion

    cdef int bind_axes(
        self, const View* fields, int64_t source_axes, int64_t target_axes
    ) except -1:
        """The views must agree before ``axis``, and after each side's own axes."""
        cdef const View* source = self.source
        cdef const View* target = self.target
        cdef int64_t axis = fields[3].number, inner = source.rank - axis - source_axes
        if axis < 0 or source_axes < 0 or inner < 0 or axis + target_axes > target.rank:
            raise ExtentError("a step indexes axes that its views lack")
        require_extents(source.shape, target.shape, axis, True)
        require_extents(
            source.shape + axis + source_axes, target.shape + axis + target_axes, inner,
            inner == target.rank - axis - target_axes,
        )
        self.kernels, self.number_view = ndcore_index_kernels(level), &fields[2]
        self.axis, self.source_end = <int>axis, <int>(axis + source_axes)
        return require_convertible(source.element, target.element)

    cdef void find_blocks(self, Nest* inner) noexcept nogil:
        """Neither view may be void."""
        cdef const View* source = self.source
        cdef const View* target = self.target
        cdef Element read = source.element, written = target.element
        cdef int rank = source.rank - self.source_end
        clear_nest(&self.outer)
        add_paired_axes(&self.outer, self.axis, source.shape, source.strides, target.strides)
        merge_axes(&self.outer)
        self.outer_size = size_of(self.outer.axes, self.outer.rank)
        clear_nest(inner)
        add_paired_axes(
            inner, rank, source.shape + self.source_end, source.strides + self.source_end,
            target.strides + target.rank - rank,
        )
        self.inner_bytes = size_of(inner.axes, inner.rank) * written.size
        self.has_plain_blocks = inner.rank == 0 or (
            has_same_bits(read, written)
            and is_dense(inner.axes, inner.rank, SOURCE, read.size)
            and is_dense(inner.axes, inner.rank, TARGET, read.size)
        )
        if inner.rank:
            read = written = native_element(RAW, self.inner_bytes)
        self.block_conversion = plan_conversion(read, written)

    cdef int plan_listed(self, Nest* inner, Axis listed, bint has_outer_axes) except -1:
        for k in range(self.outer.rank if has_outer_axes else 0):
            add_axis(inner, self.outer.axes[k])
        add_axis(inner, listed)
        return self.plan(inner)

    cdef inline Operands operands_within(
        self, const Call* call, const Cursor* outer
    ) noexcept nogil:
        return operands_at(
            start_of(self.source, call) + offset_at(outer, SOURCE, NULL),
            start_of(self.target, call) + offset_at(outer, TARGET, NULL),
        )
