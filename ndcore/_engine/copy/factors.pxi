# Scales and offsets, as the row of working floats that a conversion pass reads.

cdef struct FactorRow:
    char* values
    # What the values were gathered for; most rows want the same ones again.
    const char* base
    int64_t phase, count


cdef void plan_factor_conversions(Job* job, const Request* request) noexcept nogil:
    cdef Element working = working_float(request.source, request.target)
    for k in range(2):
        job.factors[k].conversion = plan_conversion(request.factors[k], working)


cdef void plan_factors(Job* job, const Request* request) noexcept nogil:
    cdef int k, axis, rank = 1 + job.columns.rank
    cdef Factor* factor
    if not request.factors:
        return
    plan_factor_conversions(job, request)
    for k in range(2):
        factor = &job.factors[k]
        factor.period = 1
        for axis in range(rank):
            if job.axes[axis].stride[SCALE + k]:
                factor.period = size_of(job.axes, axis + 1)
                job.factor_kind = FACTOR_EACH
        factor.is_ready = (
            not factor.conversion.count
            and not job.joins_rows
            and is_dense(job.axes, rank, SCALE + k, factor.conversion.target_size)
        )
    if job.factor_kind == FACTOR_EACH:
        job.conversion = plan_conversion(
            request.source, request.target, FACTOR_EACH, request.nearest
        )


cdef inline const char* factor_row(
    const Job* job, int operand, FactorRow* row, const char* base, int64_t start, int64_t count
) noexcept nogil:
    """The factors for ``count`` elements of a row, from element ``start`` on."""
    cdef const Factor* factor = &job.factors[operand - SCALE]
    if factor.is_ready:
        return base + start * factor.conversion.target_size
    if job.factor_kind == ONE_FACTOR:
        if not factor.conversion.count:
            return base
        start, count = 0, 1
    else:
        start %= factor.period
    if base != row.base or start != row.phase or count > row.count:
        row.base, row.phase, row.count = base, start, count
        gather_factors(job, operand, row)
    return row.values


cdef void gather_factors(const Job* job, int operand, FactorRow* row) noexcept nogil:
    cdef const Factor* factor = &job.factors[operand - SCALE]
    cdef int64_t size = factor.conversion.target_size
    cdef int64_t length, done = 0, distinct = min(row.count, factor.period)
    cdef int skipped = job.run == 1
    cdef Cursor cursor
    seek(&cursor, job.axes + skipped, 1 + job.columns.rank - skipped, row.phase)
    while done < distinct:
        length = spread_factors(job, operand, row, &cursor, done, distinct - done)
        if length:
            done += length
            continue
        length = run_length(&cursor, distinct - done)
        convert_strided(
            &factor.conversion,
            row.values + done * size,
            size,
            row.base + offset_at(&cursor, operand, NULL),
            cursor.axes[0].stride[operand],
            length,
        )
        advance(&cursor, length)
        done += length
    while done < row.count:
        length = min(done, row.count - done)
        copy_bytes(row.values + done * size, row.values, length * size)
        done += length


cdef inline int64_t spread_factors(
    const Job* job, int operand, FactorRow* row, Cursor* cursor, int64_t done, int64_t most
) noexcept nogil:
    """Whole runs that each share one factor, such as pixels. Returns their elements, or 0."""
    cdef char converted[CHUNK * WIDEST]
    cdef const Conversion* conversion = &job.factors[operand - SCALE].conversion
    cdef const Axis* axes = cursor.axes
    cdef const char* factors
    cdef int64_t runs, stride, size = conversion.target_size, copies = axes[0].extent
    if cursor.rank < 2 or axes[0].stride[operand] or cursor.index[0] or most < copies:
        return 0
    runs = min(most // copies, axes[1].extent - cursor.index[1], CHUNK)
    factors, stride = row.base + offset_at(cursor, operand, NULL), axes[1].stride[operand]
    if conversion.count:
        convert_strided(conversion, converted, size, factors, stride, runs)
        factors, stride = converted, size
    conversion.kernels.spread(
        row.values + done * size, copies * size, factors, stride, runs, copies, size
    )
    cursor.index[1] += runs - 1
    advance(cursor, copies)
    return runs * copies
