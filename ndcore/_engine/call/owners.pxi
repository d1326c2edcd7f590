# An array's owner matters in two cases: it may map a file, or is a tensor that watches for writes.

from ndcore._core import memory as python_memory

cdef object Owner = python_memory.Owner
cdef dict written_mappings = python_memory.written_mappings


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


cdef inline lender_of(value):
    """Return the owner of memory that may map a file, or None. The value has been read."""
    if is_plain_tensor(value):
        owner = value.untyped_storage()
        return None if owner.resizable() else owner
    owner = owner_of(ndarray_of(value))
    return owner_behind(owner.base) if type(owner) is Owner else owner


cdef inline bint may_write_to_a_file(lender) except -1:
    if lender is None:
        return False
    known = written_mappings.get(<uintptr_t><PyObject*>lender)
    return known is None or (<tuple>known)[0] is not None


cdef bint are_mapped_apart(source, target) except -1:
    """Say whether they may lie in two memory maps that show one file at different addresses."""
    borrowed = lender_of(target)
    if not may_write_to_a_file(borrowed):
        return False
    lender = lender_of(source)
    if lender is None or lender is borrowed:
        return False
    source, target = plain_array(source), plain_array(target)
    return source is None or target is None or python_memory.may_share_a_file(source, target)


cdef bint is_any_mapped_apart(tuple sources, target) except -1:
    for source in sources:
        if are_mapped_apart(source, target):
            return True
        if not may_write_to_a_file(lender_of(target)):  # The first question has found that out.
            break
    return False


cdef inline plain_array(value):
    return array_over(value) if is_plain_tensor(value) else ndarray_of(value)


cdef int note_write(cnp.ndarray array) except -1:
    owner = owner_of(array)
    if type(owner) is Owner:
        owner.on_write()
    return 0
