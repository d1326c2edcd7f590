# A Job is one strided copy, planned without its data. It points into itself, so it cannot be moved;
# it owns nothing, and running it changes nothing in it.

cdef enum:
    MAX_SCRATCH = 768 << 10  # for each thread

# A way of doing jobs. Each has a file in movers/.
cdef struct Mover:
    const char* name
    # Decline, leaving the request as it was, or fill in all that ``run`` will read.
    bint (*plan)(Job* job, Request* request) noexcept nogil
    # The tiles from ``first`` up to ``stop``. Other threads may be running other tiles.
    void (*run)(
        const Job* job, const Operands* operands, char* scratch, int64_t first, int64_t stop
    ) noexcept nogil
    list (*describe)(const Job* job)  # may be NULL

cdef struct Grouping:
    int columns  # the first so many axes
    int rows
    int row_axes[MAX_AXES]
    int64_t column_count, row_count

# What the movers are asked to do.
cdef struct Request:
    Nest* nest  # in the target's order
    Element source, target
    const Element* factors  # NULL, or the scale's and the offset's
    bint nearest
    int64_t elements
    Axis run  # through an item, once the nest is one of items
    bint is_grouped, can_transpose
    Grouping grouping

# Where one call's operands are.
cdef struct Operands:
    char* base[OPERANDS]
    const int64_t* listed[OPERANDS]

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
    # plan_job fills in these before it asks any mover: for one tile, and no scratch.
    const Mover* mover
    const Kernels* kernels  # for the mover
    Conversion conversion
    int64_t shift[OPERANDS]
    int64_t bytes  # read and written
    int64_t run, item, target_item  # adjacent elements move as one item
    int64_t tiles, most_threads
    int64_t scratch_bytes  # for each thread
    int factor_kind
    bint streams
    bint may_overwrite  # it visits each element once, so the target may be the source

    # The rest is for the movers that want it.
    Factor factors[2]
    Fusion fusion

    Dimension columns, rows, sheets  # see staging.pxi
    void (*move_sheet)(Worker*, const Tile*, int64_t) noexcept nogil
    void (*move_rows)(Worker*, const Grid*, const Grid*, int64_t, int64_t) noexcept nogil
    bint crosses  # rows, not columns, are neighbours in the source
    bint scatters  # the target's columns are not adjacent
    bint is_staged
    bint joins_rows  # the rows are adjacent in the target, so a strip is finished as one
    bint carries_by_row  # a row goes on in the next tile, not in the next row
    Lookahead lookahead
    int64_t strip_rows, strip_pitch
    int64_t buffer_rows, buffer_bytes, converted_bytes

    const Shuffle* pattern
    int64_t repeat_columns  # in one repeat of the pattern
    int far_axes  # a bit for each axis of the columns that the pattern leaves open

    int rank
    Axis axes[MAX_AXES + 3]


cdef inline int threads_for(const Job* job, int64_t limit) noexcept nogil:
    return <int>max(1, min(limit, job.most_threads))


cdef inline void share_tiles(Job* job, int64_t tiles, bint rearranges) noexcept nogil:
    """Rearranging takes about twice as long as copying, so it is worth sharing sooner."""
    cdef int64_t least_share = max(1, thresholds.thread_bytes >> rearranges)
    job.tiles = tiles
    job.most_threads = min(tiles, job.bytes // least_share) if job.bytes > least_share else 1


cdef str describe_job(const Job* job):
    if job.mover == NULL:
        return f"plain of {job.item}-byte items"
    words = [f"{job.mover.name.decode()} of {job.item}-byte items"]
    if job.mover.describe != NULL:
        words += job.mover.describe(job)
    if job.conversion.count:
        words.append(f"{job.conversion.count} passes")
    if job.streams:
        words.append("streamed")
    words += [LEVEL_NAMES[k] for k in range(LEVELS) if kernels_by_level[k] == job.kernels]
    words.append(f"threads={threads_for(job, shared_load(&thread_limit))}")
    return ", ".join(words)
