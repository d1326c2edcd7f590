# These are the backend's functions, as _backends/seam.py describes them.


def replay(planner, arrays, tuple args, out, /):
    return replay_call(planner, arrays, args, out)


cdef replay_call(planner, arrays, tuple args, out):
    cdef Invocation invocation = Invocation.__new__(Invocation)
    if not (
        invocation.encode(planner, arrays, args, None if out is None else (out,), False)
        and invocation.find_program(planner, args, False)
    ):
        return None
    if invocation.program.recipe.is_view and invocation.has_read_tensor:
        return None
    if out is None:
        return invocation.results()
    if invocation.overlapping_inputs() is not None:
        return None
    invocation.run_program(None)
    if is_plain_tensor(out):
        increment_versions((out,))
    else:
        note_write(ndarray_of(out))
    return out


cdef private_view(value):
    """Make a view whose shape and dtype no other thread can set, so a trace sees what was read.

    The value is an ndarray, an operand, or the call's list, of which a trace sees the first.
    """
    if cnp.PyArray_Check(value):
        return value.view()
    if type(value) is tuple:
        return (private_view(value[0]), *value[1:]) if value else value
    if readers.get(type(value)) is True and cnp.PyArray_Check(value[0]):
        return type(value)(value[0].view(), *value[1:])
    return value


cdef Invocation checked_invocation(planner, arrays, tuple args, outs, bint takes_layouts=False):
    cdef Invocation invocation = Invocation.__new__(Invocation)
    invocation.takes_layouts = takes_layouts
    arrays = [private_view(each) for each in arrays]
    if outs is not None:
        outs = tuple([private_view(each) for each in outs])
    if not invocation.encode(planner, arrays, args, outs, True):
        raise ExtentError("the seam takes only arrays that have been imported")
    invocation.find_program(planner, args, True)
    return invocation


def run(planner, arrays, tuple args, outs, protect, /):
    cdef Invocation invocation = checked_invocation(planner, arrays, args, outs)
    if outs and (inputs := invocation.overlapping_inputs()) is not None and protect(inputs):
        return None
    return invocation.results()


def describe(planner, arrays, tuple args, outs, protect, /):
    cdef Invocation invocation = checked_invocation(planner, arrays, args, outs)
    cdef Recipe recipe = invocation.program.recipe
    cdef list descriptions = []
    if outs and (inputs := invocation.overlapping_inputs()) is not None:
        protect(inputs)
    if not recipe.is_view:
        invocation.run_program(descriptions)
    for k in range(0 if outs else recipe.output_count, recipe.new_count):
        descriptions.append(f"temporary: {dense_bytes(&invocation.program.views[k])} bytes")
    return descriptions
