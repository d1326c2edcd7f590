# Scales and offsets, as the row of working floats that a conversion pass reads.

cdef struct FactorRow:
    char* values
    # The values were gathered for these, and most rows want the same ones again.
    const char* base
    int64_t phase, count


cdef inline int factor_rank(const Tiling* tiling) noexcept nogil:
    return 1 + tiling.columns.rank + tiling.factors_span_rows * tiling.rows.rank


cdef void plan_factors(Tiling* tiling, Job* job, const Stage* stage) noexcept nogil:
    tiling.factors_span_rows = tiling.joins_rows
    cdef int k, axis, rank = factor_rank(tiling)
    for k in range(2 if stage.scales else 0):
        tiling.factor_periods[k] = 1
        for axis in range(rank):
            if job.nest.axes[axis].stride[SCALE + k]:
                tiling.factor_periods[k] = size_of(job.nest.axes, axis + 1)
                job.factor_kind = FACTOR_EACH
        tiling.has_ready_factors[k] = not job.factors[k].count and is_dense(
            job.nest.axes, rank, SCALE + k, job.factors[k].target_size
        )
    if job.factor_kind == FACTOR_EACH:
        scale_each_element(job, stage)


cdef inline void find_factors(
    Factors* factors, Worker* worker, const Ranges* tile, int64_t layer, int64_t row, int64_t count
) noexcept nogil:
    """Find those of the ``count`` elements from the start of a row of the tile."""
    factors[0] = UNSCALED
    if worker.job.factor_kind:
        factors.scale = factor_row(worker, SCALE, tile, layer, row, count)
        factors.offset = factor_row(worker, OFFSET, tile, layer, row, count)
    if worker.job.factor_kind == FACTOR_EACH:
        factors.stride = worker.job.factors[0].target_size


cdef inline const char* factor_row(
    Worker* worker, int operand, const Ranges* tile, int64_t layer, int64_t row, int64_t count
) noexcept nogil:
    cdef const Job* job = worker.job
    cdef FactorRow* kept = &worker.factors[operand - SCALE]
    cdef char* base = layer_base(worker, tile, layer, operand)
    cdef int64_t start = tile.columns.start * job.run
    if worker.tiling.factors_span_rows:
        base -= tile.rows.shift[operand]
        start += (tile.rows.start + row) * worker.tiling.columns.size * job.run
    else:
        base += tile.rows.offsets[operand][row]
    if worker.tiling.has_ready_factors[operand - SCALE]:
        return base + start * job.factors[0].target_size
    if job.factor_kind == ONE_FACTOR:
        if not job.factors[operand - SCALE].count:
            return base
        start, count = 0, 1
    else:
        start %= worker.tiling.factor_periods[operand - SCALE]
    if base != kept.base or start != kept.phase or count > kept.count:
        kept.base, kept.phase, kept.count = base, start, count
        gather_factors(worker, operand, kept)
    return kept.values


cdef void gather_factors(const Worker* worker, int operand, FactorRow* row) noexcept nogil:
    """One period comes from the operand, and the rest doubles what is there."""
    cdef const Job* job = worker.job
    cdef const Conversion* conversion = &job.factors[operand - SCALE]
    cdef int64_t distinct = min(row.count, worker.tiling.factor_periods[operand - SCALE])
    cdef int64_t length, done = 0, size = conversion.target_size
    cdef const Axis* axis = &job.nest.axes[0]
    cdef Cursor cursor
    cdef Nest nest
    # Axes that the source keeps apart may be one run of the factors.
    clear_nest(&nest)
    for k in range(factor_rank(worker.tiling)):
        add_axis(&nest, new_axis(axis[k].extent, axis[k].stride[operand], 0))
    merge_axes(&nest)
    seek(&cursor, nest.axes, nest.rank, row.phase)
    while done < distinct:
        done += read_factors(
            conversion, row.values + done * size, row.base, &cursor, distinct - done
        )
    while done < row.count:
        length = min(done, row.count - done)
        copy_bytes(row.values + done * size, row.values, length * size)
        done += length


cdef inline int64_t read_factors(
    const Conversion* conversion, char* values, const char* base, Cursor* cursor, int64_t most
) noexcept nogil:
    """Read one run, or several that are short or each share one factor. Return the elements."""
    cdef char held[PASS_LENGTH * WIDEST]
    cdef const Kernels* kernels = conversion.kernels
    cdef const Axis* axes = cursor.axes
    cdef const char* factors = base + offset_at(cursor, SOURCE, NULL)
    cdef int64_t runs = 1, size = conversion.target_size, length = run_length(cursor, most)
    cdef int64_t stride = axes[0].stride[SOURCE], run_bytes = length * conversion.source_size
    if cursor.rank > 1 and length == axes[0].extent and stride in (0, conversion.source_size):
        runs = min(most // length, axes[1].extent - cursor.index[1])
        runs = min(runs, max(1, PASS_LENGTH // length) if stride else PASS_LENGTH)
    if runs == 1:
        convert_strided(conversion, values, size, factors, stride, length)
    elif stride:
        kernels.move_strided(held, run_bytes, factors, axes[1].stride[SOURCE], runs, run_bytes)
        convert_strided(conversion, values, size, held, stride, runs * length)
    else:
        stride = axes[1].stride[SOURCE]
        if conversion.count:
            convert_strided(conversion, held, size, factors, stride, runs)
            factors, stride = held, size
        kernels.spread(values, length * size, factors, stride, runs, length, size)
    if runs > 1:
        cursor.index[1] += runs - 1
    advance(cursor, length)
    return runs * length
