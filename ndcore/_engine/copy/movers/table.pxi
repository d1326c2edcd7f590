# Items one by one, through a table of the columns' offsets. This takes any job.


cdef bint plan_table(Job* job, Request* request) noexcept nogil:
    cdef Grouping grouping
    group_axes(&grouping, request.nest, job, False)
    arrange(job, request, &grouping)
    job.move_rows = move_tabled_rows
    job.columns.is_tabled[SOURCE] = True
    job.columns.is_tabled[TARGET] = job.scatters
    cut_item_tiles(job, request)
    finish_tiling(job, True)
    return True


cdef void move_tabled_rows(
    Worker* worker, const Grid* target, const Grid* source, int64_t rows, int64_t columns
) noexcept nogil:
    cdef const Job* job = worker.job
    cdef Prefetch* ahead = movers_prefetch(worker)
    cdef Grid read, written
    cdef int64_t row
    if not ahead:
        job.kernels.move_grid(target, source, rows, columns, job.item)
        return
    for row in range(rows):
        prefetch_lines(ahead, lines_to_fetch(job, columns))
        set_grid(&written, target.base, target.rows + row, target.columns)
        set_grid(&read, source.base, source.rows + row, source.columns)
        job.kernels.move_grid(&written, &read, 1, columns, job.item)


cdef Mover TABLE = Mover("table", plan_table, run_tiles, describe_tiles)
