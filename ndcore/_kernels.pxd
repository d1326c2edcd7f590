# What the engine offers to the compiled array core, _elements.pyx.

cimport numpy as cnp
from libc.stdint cimport int64_t

# Is given the rank, shape, byte strides, dtype, order letter and shapelessness of one output.
ctypedef object (*Describe)(int, const int64_t*, const int64_t*, cnp.dtype, bint, bint)

cdef bint are_mapped_apart(source, target) except -1
cdef bint convert_number(
    char* target, cnp.dtype target_dtype, const char* source, cnp.dtype source_dtype
) except -1
cdef bint copy_buffer(char* target, const char* source, int64_t size) noexcept nogil
cdef list describe_outputs(planner, arrays, tuple args, Describe describe)
cdef bint is_plainly_nested(
    int rank, const int64_t* shape, const int64_t* strides, int64_t item
) noexcept
cdef int note_write(cnp.ndarray array) except -1
cdef replay_call(planner, arrays, tuple args, out)
