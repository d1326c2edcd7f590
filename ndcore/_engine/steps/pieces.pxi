# Steps that cut their own work into numbered pieces, which threads claim in batches.

cdef struct Sharing:
    PyObject* step
    const Call* call
    int64_t next_piece, batch, failures


@cython.internal
cdef class PiecewiseStep(JobStep):
    cdef int64_t pieces, most_threads
    cdef int64_t piece_scratch  # for each thread

    cdef void cut(self, int64_t pieces, int64_t scratch_bytes) noexcept nogil:
        """Once ``bytes`` is known."""
        self.pieces, self.piece_scratch = pieces, rounded_up(scratch_bytes, LINE)
        self.most_threads = min(pieces, self.bytes // max(1, thresholds.thread_bytes))

    cdef int threads_within(self, int64_t thread_limit) noexcept nogil:
        return <int>max(1, min(thread_limit, self.most_threads))

    cdef int64_t scratch_bytes(self, int64_t thread_limit) noexcept nogil:
        """A step that has cut no pieces is an ordinary job."""
        if not self.pieces:
            return JobStep.scratch_bytes(self, thread_limit)
        return self.piece_scratch * self.threads_within(thread_limit)

    cdef bint run_pieces(
        self, const Call* call, char* scratch, int64_t first, int64_t stop
    ) noexcept nogil:
        return True

    cdef bint share_pieces(self, const Call* call) noexcept nogil:
        cdef int threads = self.threads_within(call.thread_limit)
        cdef Sharing sharing
        if threads == 1:
            return self.run_pieces(call, call.scratch, 0, self.pieces)
        sharing = Sharing(<PyObject*>self, call, 0, max(1, self.pieces // (threads * CLAIMS)), 0)
        share_work(claim_pieces, &sharing, threads)
        return sharing.failures == 0

    cdef str describe_threads(self, const Call* call):
        return f"threads={self.threads_within(call.thread_limit)}"


cdef void claim_pieces(void* argument, int seat) noexcept nogil:
    cdef Sharing* sharing = <Sharing*>argument
    cdef char* scratch = sharing.call.scratch + seat * (<PiecewiseStep>sharing.step).piece_scratch
    cdef int64_t pieces = (<PiecewiseStep>sharing.step).pieces
    cdef int64_t first = shared_add(&sharing.next_piece, sharing.batch)
    while first < pieces:
        if not (<PiecewiseStep>sharing.step).run_pieces(
            sharing.call, scratch, first, min(first + sharing.batch, pieces)
        ):
            shared_add(&sharing.failures, 1)
        first = shared_add(&sharing.next_piece, sharing.batch)


cdef inline bint has_same_bits(Element source, Element target) noexcept nogil:
    return source.number == target.number and source.is_swapped == target.is_swapped
