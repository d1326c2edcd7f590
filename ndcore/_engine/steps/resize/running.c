/* Running a resize: making its tables, and sharing bands of the result's rows among threads. */

#include "internal.h"

enum { BANDS_FOR_THREAD = 4 };

typedef struct {
    Band whole; /* Each band starts as a copy of this. */
    int64_t bands; /* Each plane has so many. */
} Task;

static int run_bands(void *context, Chunk chunk) {
    const Task *task = context;
    const ResizeJob *job = task->whole.job;
    for (int64_t number = chunk.first; number < chunk.stop; number++) {
        const int64_t part = number % task->bands;
        Cursor plane;
        seek(&plane, job->planes.axes, job->planes.rank, number / task->bands);
        Band band = task->whole;
        band.scratch = (uint8_t *)chunk.scratch;
        band.source += offset_at(&plane, SOURCE, NULL);
        band.target += offset_at(&plane, TARGET, NULL);
        band.first = job->rows.outputs * part / task->bands;
        band.stop = job->rows.outputs * (part + 1) / task->bands;
        if (job->method.filter == FILTER_NEAREST)
            pick_nearest(&band);
        else if (interpolates(&job->method))
            interpolate(&band);
        else
            antialias(&band);
    }
    return 0;
}

/* Each band repeats some of its neighbour's first pass and ends in a short strip, so there are
 * more bands than threads only where they stay long. */
static int64_t bands_for(const ResizeJob *job, int64_t planes, int threads) {
    if (threads == 1) return 1;
    const int64_t height = job->is_rows_first ? job->rows.outputs : job->rows.inputs;
    const int64_t long_ones = height / (4 * larger(MOST_STRIP_ROWS, job->rows.taps));
    const int64_t each = larger(smaller(long_ones * planes / threads, BANDS_FOR_THREAD), 1);
    return smaller((each * threads - 1) / planes + 1, job->rows.outputs);
}

static uint8_t *place_tables(Resampling *axis, uint8_t *memory) {
    if (!axis->kernels) return memory;
    axis->reaches = (Reach *)memory;
    memory += round_up(axis->outputs * (int64_t)sizeof(Reach), LINE);
    axis->weights = (int32_t *)memory;
    return memory + round_up(axis->outputs * axis->taps * (int64_t)sizeof(int32_t), LINE);
}

static void make_tables(const ResizeMethod *method, Resampling *rows, Resampling *columns,
                        uint8_t *memory) {
    uint8_t *rest = place_tables(columns, place_tables(rows, memory + -(uintptr_t)memory % LINE));
    if (rows->kernels) weigh_resize_axis(rows, method->library, 0, (double *)rest);
    if (columns->kernels == rows->kernels && columns->inputs == rows->inputs &&
        columns->outputs == rows->outputs && !interpolates(method)) {
        columns->reaches = rows->reaches, columns->weights = rows->weights;
        columns->bits = rows->bits;
    } else if (columns->kernels) {
        weigh_resize_axis(columns, method->library, 1, (double *)rest);
    }
    if (columns->picks.terms) list_picks(columns, rest);
}

int run_resize(const ResizeJob *job, char *target, const char *source, const int64_t *source_rows,
               char *tables) {
    const int64_t planes = size_of(job->planes.axes, job->planes.rank);
    Task task = {.bands = bands_for(job, planes, threads_for(&job->work))};
    task.whole = (Band){
        .job = job,
        .rows = job->rows,
        .columns = job->columns,
        .target = (uint8_t *)target + job->planes.shift[TARGET],
        .source = (const uint8_t *)source + job->planes.shift[SOURCE],
        .source_rows = source_rows,
    };
    make_tables(&job->method, &task.whole.rows, &task.whole.columns, (uint8_t *)tables);
    Work work = job->work;
    work.tiles = planes * task.bands;
    work.most_threads = smaller(work.most_threads, work.tiles);
    return parallel_for(&work, run_bands, &task);
}
