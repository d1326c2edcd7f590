# A Job is one strided copy, planned without its data.
#
# Its axes fall into three dimensions: columns (the target's fastest axes), rows (the source's) and
# sheets (the rest). A tile is a range of each. A mover puts a strip of a tile's rows into the
# target's order; if the job is staged, it puts them in a buffer, from which each row is converted,
# streamed or scattered to the target.

cdef enum Mover:
    PLAIN  # no tiles at all
    RUNS  # the columns are adjacent on both sides already
    STRIDED
    TABLE
    TRANSPOSE
    SHUFFLE
    WEAVE  # rows are planes, which shrink by conversion first and are then shuffled together

cdef tuple MOVER_NAMES = ("plain", "runs", "strided", "table", "transpose", "shuffle", "weave")

cdef enum Lookahead:
    NO_LOOKAHEAD
    DOWN_COLUMNS  # each column of the next tile is a run of the source
    ALONG_ROWS

cdef struct Dimension:
    Axis* axes
    int rank
    int64_t size
    int64_t period  # positions in one step of the slowest axis
    int64_t tile, tiles
    int64_t least  # the mover takes no shorter range, so the last tile may overlap another
    int64_t grain, slack  # the cuts may move back by whole grains, less than slack in all
    int64_t room  # the longest range
    bint is_tabled[OPERANDS]

cdef struct Factor:
    Conversion conversion  # to the working float
    int64_t period  # elements after which its values repeat along a row
    bint is_ready  # a row of them lies in memory just as the passes want it

cdef struct Job:
    const Kernels* kernels  # for the mover
    Mover mover
    Conversion conversion
    int64_t shift[OPERANDS]
    int64_t bytes  # read and written

    # Adjacent elements move as one item. The first axis runs through it; the dimensions follow.
    Axis* axes
    int rank
    int64_t run, item, target_item
    Dimension columns, rows, sheets

    int factor_kind
    Factor factors[2]
    Shuffle pattern
    int64_t repeat_columns  # in one repeat of the pattern

    bint crosses  # rows, not columns, are neighbours in the source
    bint scatters  # the target's columns are not adjacent
    bint streams
    bint is_padded  # a side of the transpose is shorter than a square
    bint is_staged
    bint joins_rows  # the rows are adjacent in the target, so a strip is finished as one
    bint carries_by_row  # a row goes on in the next tile, not in the next row
    Lookahead lookahead
    int64_t strip_rows, strip_pitch
    int64_t tiles
    int64_t scratch_bytes  # for each thread
    int64_t most_threads

# Where one call's operands are.
cdef struct Operands:
    char* base[OPERANDS]
    const int64_t* listed[OPERANDS]


cdef void release_job(Job* job) noexcept:
    PyMem_Free(job.axes)
    PyMem_Free(job.pattern.rows)


cdef inline int threads_for(const Job* job, int64_t limit) noexcept nogil:
    return <int>max(1, min(limit, job.most_threads))


cdef str describe_job(const Job* job):
    words = [f"{MOVER_NAMES[job.mover]} of {job.item}-byte items"]
    if job.mover != PLAIN:
        words.append(f"tiles of {job.sheets.tile}x{job.rows.tile}x{job.columns.tile}")
    if job.mover in (SHUFFLE, WEAVE):
        words.append(f"{job.pattern.terms} terms")
    if job.conversion.count:
        words.append(f"{job.conversion.count} passes")
    if job.is_staged or job.streams:
        words.append("streamed" if job.streams else "staged")
    words += [LEVEL_NAMES[k] for k in range(LEVELS) if kernels_by_level[k] == job.kernels]
    words.append(f"threads={threads_for(job, shared_load(&thread_limit))}")
    return ", ".join(words)
