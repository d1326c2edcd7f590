# Converting each element onto itself. A job may visit an element twice, so the source of each is a
# private copy of a piece that fits the first cache.

cdef enum:
    PIECE_BYTES = 16 << 10
    PIECES_CLAIMED = 16

cdef struct Overwrite:
    Nest* nest
    const Stage* stage
    Operands operands
    int axis  # the faster ones lie whole in each piece
    int64_t length, cuts, pieces  # along that axis, and in all
    int64_t next_piece, failures


cdef bint overwrite_piece(const Overwrite* task, int64_t number, char* spare) noexcept nogil:
    cdef const Axis* axes = task.nest.axes
    cdef Operands operands = task.operands
    cdef Nest saving, converting
    cdef Stage plain
    cdef Axis axis
    cdef int64_t index = number % task.cuts * task.length, dense = task.stage.source.size
    cdef int64_t length = min(task.length, axes[task.axis].extent - index)
    cdef int k, operand
    number //= task.cuts
    for k in range(task.axis, task.nest.rank):
        if k > task.axis:
            index, number = number % axes[k].extent, number // axes[k].extent
        for operand in range(OPERANDS):
            operands.base[operand] += index * axes[k].stride[operand]
    clear_nest(&saving)
    clear_nest(&converting)
    for k in range(task.axis + 1):
        axis = axes[k]
        axis.extent = length if k == task.axis else axis.extent
        add_axis(&saving, new_axis(axis.extent, axis.stride[SOURCE], dense))
        axis.stride[SOURCE] = dense
        add_axis(&converting, axis)
        dense *= axis.extent
    start_stage(&plain, task.stage.source, task.stage.source)
    if not copy_now(&saving, &plain, operands_at(operands.base[SOURCE], spare), 1):
        return False
    operands.base[SOURCE] = spare
    return copy_now(&converting, task.stage, operands, 1)


cdef void overwrite_pieces(void* argument, int seat) noexcept nogil:
    cdef Overwrite* task = <Overwrite*>argument
    cdef char* memory = <char*>PyMem_RawMalloc(PIECE_BYTES + LINE)
    cdef int64_t number, first = shared_add(&task.next_piece, PIECES_CLAIMED)
    while first < task.pieces:
        for number in range(first, min(first + PIECES_CLAIMED, task.pieces)):
            if memory == NULL or not overwrite_piece(task, number, line_aligned(memory)):
                shared_add(&task.failures, 1)
        first = shared_add(&task.next_piece, PIECES_CLAIMED)
    PyMem_RawFree(memory)


cdef bint overwrite(
    Nest* nest, const Stage* stage, Operands operands, int64_t limit
) noexcept nogil:
    cdef Overwrite task
    cdef int64_t room = PIECE_BYTES // stage.source.size, size = size_of(nest.axes, nest.rank)
    if keeps_bits(stage):
        return True
    order_by_target(nest)
    for k in range(OPERANDS):
        operands.base[k] += nest.shift[k]
    task = Overwrite(nest, stage, operands, 0, 0, 0, 0, 0, 0)
    while task.axis + 1 < nest.rank and nest.axes[task.axis].extent <= room:
        room //= nest.axes[task.axis].extent
        task.axis += 1
    task.length, task.cuts = room, ceiling(nest.axes[task.axis].extent, room)
    task.pieces = task.cuts * size_of(nest.axes + task.axis + 1, nest.rank - task.axis - 1)
    limit = min(limit, size * stage.source.size // max(1, thresholds.thread_bytes))
    share_work(overwrite_pieces, &task, <int>limit)
    return task.failures == 0
