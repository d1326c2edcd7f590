# The array core calls these through _kernels.pxd. The engine itself has no use for them.

cdef dict numbers_by_type = {}


cdef inline Element element_by_type(cnp.dtype dtype) except *:
    """Do as ``element_of`` does, with no call into Python once a dtype's class has been seen."""
    if has_references(dtype) or has_fields(dtype):
        return Element(RAW, False, dtype.itemsize)
    number = numbers_by_type.get(type(dtype))
    if number is None:
        number = element_of(dtype).number if dtypes.is_castable(dtype) else RAW
        numbers_by_type[type(dtype)] = number
    return Element(
        number, dtype.itemsize > 1 and not cnp.PyArray_ISNBO(dtype.byteorder), dtype.itemsize
    )


cdef bint convert_number(
    char* target, cnp.dtype target_dtype, const char* source, cnp.dtype source_dtype
) except -1:
    """Cast an int64 or a float64. Return False if the target's dtype cannot be cast to."""
    cdef Element element = element_by_type(target_dtype)
    cdef Conversion conversion
    if element.number == RAW:
        return False
    conversion = plan_conversion(element_by_type(source_dtype), element)
    if conversion.count:
        convert_run(&conversion, target, source, 1)
    else:
        copy_bytes(target, source, element.size)
    return True


cdef bint copy_buffer(char* target, const char* source, int64_t size) noexcept nogil:
    """Copy bytes that do not overlap, with threads and streaming. Return False without memory."""
    cdef Stage stage = plain_stage(native_element(RAW, 1), native_element(RAW, 1))
    cdef Nest nest
    clear_nest(&nest)
    add_axis(&nest, new_axis(size, 1, 1))
    return copy_nest(&nest, &stage, operands_at(source, target)) == 0


cdef list describe_outputs(planner, arrays, tuple args, Describe describe):
    """Find a call's program as for running it, and describe each of its outputs.

    Return None where only the plain plan can tell: for an error, or arrays too large to address.
    """
    cdef Invocation invocation = Invocation.__new__(Invocation)
    cdef list described = []
    cdef const View* view
    invocation.takes_layouts = True
    try:
        if not invocation.encode(planner, arrays, args, None, True):
            return None
        if not invocation.find_program(planner, args, False):
            invocation = checked_invocation(planner, arrays, freeze(args), None, True)
    except (ExtentError, MemoryError):
        return None
    cdef Recipe recipe = invocation.program.recipe
    if recipe.has_parts:
        return describe_parts(invocation, describe)
    for k in range(recipe.output_count):
        view, (letter, shapeless) = &invocation.program.views[k], <tuple>recipe.traits[k]
        info = describe(
            view.rank, view.shape, view.strides, <cnp.dtype>recipe.new_dtypes[k], letter == "f",
            shapeless,
        )
        if info is None:
            return None
        described.append(info)
    return described


cdef list describe_parts(Invocation invocation, Describe describe):
    cdef Recipe recipe = invocation.program.recipe
    cdef Parts parts = invocation.program.parts
    cdef Py_ssize_t bounds = parts.bounds.buffer if parts.bounds else ABSENT
    cdef Py_ssize_t inputs = len(invocation.arrays)
    cdef char* buffers[MAX_TRACED_ARRAYS + 1]
    cdef list described = []
    cdef Part part
    cdef Call call
    if inputs > MAX_TRACED_ARRAYS or bounds > inputs:
        return None
    for k in range(inputs):
        buffers[k] = <char*><uintptr_t>span_at(&invocation.spans, k).address
    buffers[inputs], call.buffers = invocation.program.constants, buffers
    if bounds >= 0 and buffers[bounds] == NULL:
        return None
    for k in range(parts.number):
        parts.lay_out(&part, invocation.layout_words, k, &call)
        described.append(
            describe(
                part.rank, part.shape, part.strides, <cnp.dtype>recipe.parts_dtype,
                parts.is_fortran, False,
            )
        )
    return described
