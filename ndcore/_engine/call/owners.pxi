# An array's owner matters in two cases: it is a memory map, or a tensor that watches for writes.

import mmap

from ndcore._core import memory as python_memory

cdef object MemoryMap = mmap.mmap
cdef object Owner = python_memory.Owner


cdef inline owner_of(cnp.ndarray array):
    """Return the end of the array's chain of bases, or None if NumPy owns the memory."""
    cdef PyObject* base = cnp.PyArray_BASE(array)
    while base != NULL and cnp.PyArray_Check(<object>base):
        base = cnp.PyArray_BASE(<cnp.ndarray>base)
    if base == NULL:
        return None
    owner = (<memoryview>base).obj if type(<object>base) is memoryview else <object>base
    if type(owner) is Owner and owner.on_write is None:
        owner = owner.base
    return owner_behind(<cnp.ndarray>owner) if cnp.PyArray_Check(owner) else owner


cdef owner_behind(cnp.ndarray array):
    return owner_of(array)


cdef inline bint lies_in_a_map(cnp.ndarray array) except -1:
    owner = owner_of(array)
    return owner is not None and isinstance(owner, MemoryMap)


cdef bint are_mapped_apart(cnp.ndarray first, cnp.ndarray second) except -1:
    """Say whether they lie in two memory maps, which may show one file at different addresses."""
    return (
        lies_in_a_map(first) and lies_in_a_map(second) and owner_of(first) is not owner_of(second)
    )


cdef int note_write(cnp.ndarray array) except -1:
    owner = owner_of(array)
    if type(owner) is Owner:
        owner.on_write()
    return 0
