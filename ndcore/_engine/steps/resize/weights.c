/* Each output's inputs and weights. The order of every floating-point operation here decides
 * bytes of the result, and _backends/python/resizing.py has the same. */

#include "internal.h"

static const double RADII[] = {0, 0.5, 1, 2, 3};

INLINE double sinc(double x) {
    if (x == 0) return 1;
    x *= 3.14159265358979323846;
    return sin(x) / x;
}

INLINE double filter_at(int filter, double x) {
    const double d = fabs(x);
    switch (filter) {
    case FILTER_BOX: return x > -0.5 && x <= 0.5;
    case FILTER_BILINEAR: return d < 1 ? 1 - d : 0;
    case FILTER_BICUBIC:
        return d < 1 ? (1.5 * d - 2.5) * d * d + 1 : d < 2 ? (((d - 5) * d + 8) * d - 4) * -0.5 : 0;
    default: return x >= -3 && x < 3 ? sinc(x) * sinc(x / 3) : 0;
    }
}

int64_t most_resize_taps(int filter, int64_t inputs, int64_t outputs) {
    if (filter == FILTER_NEAREST) return 0;
    const double stretch = inputs > outputs ? (double)inputs / (double)outputs : 1;
    /* Two more than the filter's width: one for its fraction, one for rounding errors. */
    return smaller(inputs, (int64_t)(2 * RADII[filter] * stretch) + 2);
}

static void find_nearest(const Resampling *axis) {
    const double step = (double)axis->inputs / (double)axis->outputs;
    double position = step * 0.5;
    for (int64_t j = 0; j < axis->outputs; j++, position += step) {
        axis->reaches[j].start = (int32_t)smaller((int64_t)position, axis->inputs - 1);
        axis->reaches[j].count = 1;
    }
}

INLINE void weigh_with(int filter, const Resampling *axis, double *restrict values) {
    const double step = (double)axis->inputs / (double)axis->outputs;
    const double stretch = step > 1 ? step : 1, shrink = 1 / stretch;
    const double radius = RADII[filter] * stretch;
    for (int64_t j = 0; j < axis->outputs; j++) {
        const double centre = ((double)j + 0.5) * step;
        const int32_t start = (int32_t)larger((int64_t)(centre - radius + 0.5), 0);
        const int32_t count =
            (int32_t)smaller((int64_t)(centre + radius + 0.5), axis->inputs) - start;
        int32_t *restrict weights = axis->weights + j * axis->taps;
        double sum = 0;
        for (int32_t k = 0; k < count; k++) {
            values[k] = filter_at(filter, ((double)(start + k) - centre + 0.5) * shrink);
            sum += values[k];
        }
        if (sum == 0) sum = 1;
        for (int32_t k = 0; k < count; k++) {
            const double weight = values[k] / sum * (1 << WEIGHT_BITS);
            weights[k] = (int32_t)(weight + copysign(0.5, weight));
        }
        axis->reaches[j].start = start, axis->reaches[j].count = count;
    }
}

void weigh_resize_axis(const Resampling *axis, double *scratch) {
    const int64_t count = axis->outputs * axis->taps;
    memset(axis->weights, 0, (size_t)count * sizeof(int32_t));
    switch (axis->filter) {
    case FILTER_NEAREST: find_nearest(axis); return;
    case FILTER_BOX: weigh_with(FILTER_BOX, axis, scratch); break;
    case FILTER_BILINEAR: weigh_with(FILTER_BILINEAR, axis, scratch); break;
    case FILTER_BICUBIC: weigh_with(FILTER_BICUBIC, axis, scratch); break;
    default: weigh_with(FILTER_LANCZOS, axis, scratch);
    }
    if (axis->kernels->pack) axis->kernels->pack(axis->weights, count);
}
