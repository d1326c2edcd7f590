/* OpenCV's bilinear filter. It reads only the rows that it needs, and holds the latest two, one
 * even and one odd, as 16-bit samples at the new width. */

#include "internal.h"

INLINE int16_t *held_row(const Band *band, int64_t y) {
    return (int16_t *)(band->scratch + band->job->ring_at + (y & 1) * band->job->ring_pitch);
}

/* `held` has the numbers of the even and the odd row. */
static void interpolate_row(const Band *band, uint8_t *target, int64_t row, int64_t *held) {
    const Resampling *rows = &band->rows, *columns = &band->columns;
    const int64_t upper = rows->reaches[row].start, lower = upper + rows->reaches[row].count - 1;
    int16_t *targets[2];
    const uint8_t *sources[2];
    int count = 0;
    for (int64_t y = upper; y <= lower; y++) {
        if (held[y & 1] == y) continue;
        held[y & 1] = y;
        targets[count] = held_row(band, y), sources[count] = band->source + source_offset(band, y);
        count++;
    }
    if (count) columns->kernels->interpolate_across(columns, targets, sources, count);
    rows->kernels->interpolate_down(target, held_row(band, upper), held_row(band, lower),
                                    rows->weights + 2 * row, columns->outputs * columns->channels,
                                    band->job->method.rounds_to_even);
}

void interpolate(const Band *band) {
    const ResizeJob *job = band->job;
    const Resampling *rows = &band->rows, *columns = &band->columns;
    const int halves = columns->picks.terms && !job->method.rounds_to_even &&
                       rows->inputs == 2 * rows->outputs && columns->inputs == 2 * columns->outputs;
    int64_t held[2] = {-1, -1};
    for (int64_t row = band->first; row < band->stop; row++) {
        uint8_t *line =
            job->scatters ? band->scratch + job->lines_at : band->target + row * job->target_row;
        if (halves)
            columns->kernels->halve_rows(columns, line, band->source + source_offset(band, 2 * row),
                                         band->source + source_offset(band, 2 * row + 1));
        else
            interpolate_row(band, line, row, held);
        deliver_row(band, line, row);
    }
}
