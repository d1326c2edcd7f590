# These functions read where an array lies, whatever its kind, and return a result as that kind.

cdef struct Array:
    char* data
    int rank
    const int64_t* shape
    const int64_t* strides
    int64_t stride_unit, item
    PyObject* dtype  # The array, or `tensor_dtypes`, keeps it alive.
    bint is_writable
    int traits

cdef enum:
    FORTRAN_TRAIT = 1  # An NDArray's order letter is f.
    SHAPELESS_TRAIT = 2
    DLPACK_CPU = 1
    DLPACK_UINT = 1  # The type codes up to this one are those of integers.
    DLPACK_CODES = 15
    TORCH_INT8 = 1  # PyTorch's numbers up to this one are those of uint8 and int8.

# These mirror DLPack's tensor and its table of C functions.
cdef struct Tensor:
    char* data
    int device_type, device_id, rank
    uint8_t code, bits
    unsigned short lanes
    const int64_t* shape
    const int64_t* strides
    uint64_t byte_offset

cdef struct Exchange:
    unsigned int major, minor
    void* earlier_functions[4]
    int (*describe)(void* tensor, Tensor* description) noexcept

# These functions of PyTorch's stable C interface return 0 on success.
ctypedef int (*AskSize)(const uintptr_t* handle, int64_t* answer) noexcept
ctypedef int (*AskNumber)(const uintptr_t* handle, int* answer) noexcept
# These are C++ functions that return a bool. They are no stable interface, so each may be missing.
ctypedef uint8_t (*AskFlag)(const void* subject) noexcept

# Each kind of array has a function that gives (array, letter, shapeless, export), or is that tuple.
cdef dict readers = {}
cdef object freeze
cdef object tensor_type, parameter_type
cdef object tensor_from_numpy, export_any_tensor, increment_versions
cdef object forward_mode, is_grad_enabled
cdef object jit_is_tracing, dispatch_mode_count, has_function_mode, is_tracing
# This holds the dtype for each type code and size, or False for one that only Python reads.
cdef list tensor_dtypes = [None] * (9 * DLPACK_CODES)
cdef const Exchange* exchange = NULL
cdef AskSize get_storage_size, get_storage_offset
cdef AskNumber get_dtype
cdef AskFlag is_negated, requires_grad


def connect(dict kinds, freeze_argument, /):
    """Learn what only the layers below know: other kinds of array, and of argument."""
    global readers, freeze
    readers, freeze = kinds, freeze_argument


def connect_tensors(torch, export, says_if_tracing, address_of, /):
    """Read ordinary tensors through DLPack's C functions, where PyTorch has them."""
    global exchange, tensor_type, parameter_type, get_storage_size, get_storage_offset, get_dtype
    global tensor_from_numpy, export_any_tensor, increment_versions, forward_mode, is_grad_enabled
    global jit_is_tracing, dispatch_mode_count, has_function_mode, is_tracing
    global is_negated, requires_grad
    capsule = getattr(torch.Tensor, "__dlpack_c_exchange_api__", None)
    if not PyCapsule_IsValid(capsule, b"dlpack_exchange_api"):
        return
    exchange = <Exchange*>PyCapsule_GetPointer(capsule, b"dlpack_exchange_api")
    if exchange.major != 1 or exchange.describe == NULL:
        return
    get_storage_size = <AskSize><uintptr_t>address_of("aoti_torch_get_storage_size")
    get_storage_offset = <AskSize><uintptr_t>address_of("aoti_torch_get_storage_offset")
    get_dtype = <AskNumber><uintptr_t>address_of("aoti_torch_get_dtype")
    if not (get_storage_size and get_storage_offset and get_dtype):
        return
    # Their Python spellings would take half the time of a long list of small tensors.
    is_negated = <AskFlag><uintptr_t>address_of("_ZN2at6native6is_negERKNS_6TensorE")
    requires_grad = <AskFlag><uintptr_t>address_of("_ZNK3c1010TensorImpl13requires_gradEv")
    sample = torch.empty(0, device="cpu")
    if handle_of(sample)[0] != sample._cdata:
        return
    tensor_from_numpy, export_any_tensor = torch.from_numpy, export
    increment_versions = torch._C._increment_version
    forward_mode, is_grad_enabled = torch.autograd.forward_ad, torch.is_grad_enabled
    jit_is_tracing, is_tracing = torch._C._is_tracing, says_if_tracing
    dispatch_mode_count = torch._C._len_torch_dispatch_stack
    has_function_mode = torch._C._is_torch_function_mode_enabled
    # These go last, because another thread starts to read tensors as soon as it sees them.
    tensor_type, parameter_type = torch.Tensor, torch.nn.Parameter


cdef inline const uintptr_t* handle_of(tensor) noexcept:
    """The at::Tensor that follows the object's header. It is one pointer, ``_cdata``."""
    return <const uintptr_t*>(<char*><PyObject*>tensor + sizeof(PyObject))


cdef inline bint is_plain_tensor(value) noexcept:
    return type(value) is tensor_type or type(value) is parameter_type


def export_tensor(cnp.ndarray result, letter, shapeless, /):
    """Hand the commonest results to PyTorch with no Python frame between."""
    cdef int number = cnp.PyArray_TYPE(result)
    if number <= cnp.NPY_LONG or cnp.NPY_FLOAT <= number <= cnp.NPY_DOUBLE:
        if cnp.PyArray_ISNOTSWAPPED(result) and cnp.PyArray_SIZE(result):
            return tensor_from_numpy(result)
    return export_any_tensor(result)


cdef inline bint torch_is_recording() except -1:
    """Say whether any tensor may carry a tangent, or belong to a trace."""
    if forward_mode._current_level >= 0 or jit_is_tracing():
        return True
    # Every other tracer is a mode, and asking for those is quicker than asking for the tracer.
    return (dispatch_mode_count() or has_function_mode()) and is_tracing()


cdef inline cnp.ndarray ndarray_of(value):
    """Return the ndarray of a value that has been read, and is no tensor."""
    if cnp.PyArray_CheckExact(value):
        return <cnp.ndarray>value
    reader = readers[type(value)]
    return (<tuple>value if reader is True else <tuple?>reader(value))[0]


cdef inline void read_ndarray(Array* array, cnp.ndarray value) noexcept:
    array.data, array.rank = cnp.PyArray_BYTES(value), cnp.PyArray_NDIM(value)
    array.shape = <const int64_t*>cnp.PyArray_DIMS(value)
    array.strides = <const int64_t*>cnp.PyArray_STRIDES(value)
    array.stride_unit, array.item = 1, cnp.PyArray_ITEMSIZE(value)
    array.dtype = <PyObject*>cnp.PyArray_DESCR(value)
    array.is_writable, array.traits = cnp.PyArray_ISWRITEABLE(value), 0


cdef bint read_layout(Array* array, int64_t* words, layout) except -1:
    """Read an array that has no data, into ``words``, unless it is too large to address."""
    if not isinstance(layout, Layout):
        return False
    cdef tuple shape = (<tuple>layout)[0], strides = (<tuple>layout)[1]
    cdef cnp.dtype dtype = (<tuple>layout)[2]
    cdef int k, too_long, too_far, rank = len(shape)
    cdef double reach = 0, size = dtype.itemsize
    if rank > MAX_RANK:
        return False
    for k in range(rank):
        words[k] = PyLong_AsLongLongAndOverflow(shape[k], &too_long)
        words[rank + k] = PyLong_AsLongLongAndOverflow(strides[k], &too_far)
        reach += abs(<double>words[rank + k]) * max(words[k], 1)
        size *= max(words[k], 1)
        if too_long or too_far or max(reach, size) > MAX_REACH:
            return False
    array[0] = Array(NULL, rank, words, words + rank, 1, dtype.itemsize, <PyObject*>dtype, False, 0)
    return True


cdef inline void prefetch_layout(value) noexcept:
    """An array's shape and data lie apart from it, and those of a long list are seldom in cache."""
    if cnp.PyArray_CheckExact(value):
        prefetch_line(<uintptr_t>cnp.PyArray_DIMS(<cnp.ndarray>value))
        prefetch_line(<uintptr_t>cnp.PyArray_BYTES(<cnp.ndarray>value))


cdef bint read_tensor(Array* array, value) except -1:
    """Return False for any tensor that Python must check or refuse."""
    cdef Tensor tensor
    cdef const uintptr_t* handle = handle_of(value)
    cdef int number
    if exchange.describe(<void*>value, &tensor):
        PyErr_Clear()
        return False
    if tensor.device_type != DLPACK_CPU or tensor.data == NULL or tensor.lanes != 1:
        return False
    if tensor.code >= DLPACK_CODES or tensor.bits > 64 or (tensor.rank and tensor.strides == NULL):
        return False
    dtype = tensor_dtypes[9 * tensor.code + tensor.bits // 8]
    if dtype is None:
        dtype = tensor_dtypes[9 * tensor.code + tensor.bits // 8] = dtype_for_dlpack(&tensor)
    if dtype is False or (is_negated(handle) if is_negated else <bint>value.is_neg()):
        return False
    if tensor.code > DLPACK_UINT and (
        requires_grad(<void*>handle[0]) if requires_grad else <bint>value.requires_grad
    ):
        if is_grad_enabled():
            return False
    # DLPack describes torch.uint4 and its kin as bytes.
    if tensor.code <= DLPACK_UINT and tensor.bits == 8:
        if get_dtype(handle, &number) or number > TORCH_INT8:
            return False
    if not lies_in_its_storage(&tensor, handle):
        return False
    array.data, array.rank = tensor.data + tensor.byte_offset, tensor.rank
    array.shape, array.strides = tensor.shape, tensor.strides
    array.stride_unit = array.item = tensor.bits // 8
    array.dtype, array.is_writable, array.traits = <PyObject*>dtype, True, 0
    return True


cdef inline bint lies_in_its_storage(const Tensor* tensor, const uintptr_t* handle) noexcept:
    cdef int64_t offset, size, item = tensor.bits // 8
    if get_storage_offset(handle, &offset):
        return False
    # A tensor without memory lies at its storage offset from address 0.
    if <uintptr_t>tensor.data + tensor.byte_offset == <uint64_t>(offset * item):
        return False
    if get_storage_size(handle, &size):
        return False
    return (offset + reach_of(tensor.rank, tensor.shape, tensor.strides, 1).high) * item <= size


def array_over(tensor, /):
    """Return an ndarray over an ordinary tensor's memory, or None if it needs a closer look."""
    cdef Array array
    cdef int64_t words[2 * MAX_RANK]
    if not is_plain_tensor(tensor) or torch_is_recording():
        return None
    if not read_tensor(&array, tensor) or array.rank > MAX_RANK:
        return None
    copy_layout(words, &array)
    Py_INCREF(<object>array.dtype)
    result = PyArray_NewFromDescr(
        &PyArray_Type, <cnp.dtype>array.dtype, array.rank, <cnp.npy_intp*>words,
        <cnp.npy_intp*>words + array.rank, array.data, cnp.NPY_ARRAY_WRITEABLE, NULL,
    )
    cnp.set_array_base(result, tensor.untyped_storage())
    return result


cdef dtype_for_dlpack(const Tensor* tensor):
    for row in dtypes.TABLE.values():
        if (row.dlpack, row.bits) == (tensor.code, tensor.bits) and row.is_castable:
            return dtypes.as_dtype(row.name)
    return False


cdef inline Reach copy_layout(int64_t* words, const Array* array) noexcept:
    """Write the shape and then the byte strides, where no other thread can change them."""
    cdef int k
    for k in range(array.rank):
        words[k] = array.shape[k]
        words[array.rank + k] = array.strides[k] * array.stride_unit
    return reach_of(array.rank, words, words + array.rank, array.item)


cdef bint is_plainly_nested(
    int rank, const int64_t* shape, const int64_t* strides, int64_t item
) noexcept:
    """Prove quickly that no two elements overlap: each axis steps over all the finer ones."""
    cdef int k, j
    cdef int64_t stride, other, reach
    for k in range(rank):
        stride, reach = llabs(strides[k]), item
        for j in range(rank):
            other = llabs(strides[j])
            if shape[j] > 1 and (other < stride or (other == stride and j < k)):
                reach += other * (shape[j] - 1)
        if shape[k] > 1 and stride < reach:
            return False
    return True
