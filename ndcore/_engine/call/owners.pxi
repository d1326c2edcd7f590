# An array's owner matters in two cases: it may map a file, or is a tensor that watches for writes.

from ndcore._core import memory as python_memory
from ndcore._core.address_space import are_surely_private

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
    return may_write_to_a_file(lender_of(target)) and is_any_mapped_apart((source,), target)


cdef bint is_any_mapped_apart(tuple sources, target) except -1:
    """Nearly all borrowed memory is private, and finding that out is far quicker than the rest."""
    cdef list suspects = []
    borrowed = lender_of(target)
    for source in sources:
        lender = lender_of(source)
        if lender is not None and lender is not borrowed:
            suspects.append(plain_array(source))
    if not suspects:
        return False
    target = plain_array(target)
    if cnp.PyArray_SIZE(target) == 0:
        return False
    address = <uintptr_t>cnp.PyArray_BYTES(target)
    if are_surely_private([(address, address + 1)]):
        python_memory.remember_mapping(borrowed, None)
        return False
    if are_surely_private([address_range(source) for source in suspects]):
        return False
    for source in suspects:
        if python_memory.may_share_a_file(source, target):
            return True
    return False


cdef inline cnp.ndarray plain_array(value):
    array = array_over(value) if is_plain_tensor(value) else ndarray_of(value)
    require(array is not None, "an array changed during the call")
    return array


cdef tuple address_range(cnp.ndarray value):
    cdef Array array
    read_ndarray(&array, value)
    cdef Reach reach = reach_of(array.rank, array.shape, array.strides, array.item)
    return <int64_t><uintptr_t>array.data + reach.low, <int64_t><uintptr_t>array.data + reach.high


cdef int note_write(cnp.ndarray array) except -1:
    owner = owner_of(array)
    if type(owner) is Owner:
        owner.on_write()
    return 0
