# Single loops that load, shuffle, convert, scale and store in registers.


cdef bint plan_fused(Job* job, Request* request) noexcept nogil:
    return False


cdef Mover FUSED = Mover("fused", plan_fused, NULL, NULL)
