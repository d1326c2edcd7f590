/* Each output's inputs and weights. The order of every floating-point operation here decides
 * bytes of the result, and _backends/python/resize_taps.py has the same. */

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

static void find_nearest(const Resampling *axis, int library) {
    const double inputs = (double)axis->inputs, outputs = (double)axis->outputs;
    const double step = library == LIKE_OPENCV ? 1 / (outputs / inputs) : inputs / outputs;
    const float short_step = (float)inputs / (float)outputs;
    double sum = step * 0.5;
    for (int64_t j = 0; j < axis->outputs; j++, sum += step) {
        const double position = library == LIKE_PILLOW     ? sum
                                : library == LIKE_PILLOW16 ? ((double)j + 0.5) * step
                                : library == LIKE_TORCH    ? (double)((float)j * short_step)
                                                           : (double)j * step;
        axis->reaches[j] = (Reach){(int32_t)smaller((int64_t)position, axis->inputs - 1), 1};
    }
}

/* OpenCV's weights are in 2048ths. Beyond an edge, it gives all the weight to one column, but
 * weighs one row twice. */
static void weigh_neighbours(const Resampling *axis, int is_width) {
    const double step = 1 / ((double)axis->outputs / (double)axis->inputs);
    const int32_t last = (int32_t)axis->inputs - 1;
    for (int64_t j = 0; j < axis->outputs; j++) {
        const float position = (float)(((double)j + 0.5) * step - 0.5);
        const int32_t start = position < 0 ? -1 : (int32_t)position;
        const int is_inside = start >= 0 && start < last;
        const float fraction = is_inside || !is_width ? position - (float)start : 0;
        axis->reaches[j] = (Reach){(int32_t)smaller(larger(start, 0), last), 1 + is_inside};
        axis->weights[2 * j] = (int32_t)lrintf((1 - fraction) * 2048);
        axis->weights[2 * j + 1] = (int32_t)lrintf(fraction * 2048);
    }
}

/* Leaves each weight with one bit more than any library keeps, and truncated. */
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
        for (int32_t k = 0; k < count; k++)
            weights[k] = (int32_t)(values[k] / sum * (2 << WEIGHT_BITS));
        axis->reaches[j].start = start, axis->reaches[j].count = count;
    }
}

/* Rounds such a weight to so many bits, with halves away from zero. */
INLINE int32_t round_weight(int32_t weight, int bits) {
    const int dropped = WEIGHT_BITS + 1 - bits;
    return (weight + (1 << (dropped - 1)) - (weight < 0)) >> dropped;
}

/* PyTorch keeps as many bits as leave the largest weight within an int16. */
static int torch_bits(const int32_t *weights, int64_t count) {
    int32_t largest = 0;
    for (int64_t k = 0; k < count; k++) largest = weights[k] > largest ? weights[k] : largest;
    int bits = 0;
    while (bits < WEIGHT_BITS && round_weight(largest, bits + 1) <= INT16_MAX) bits++;
    return bits;
}

static void weigh_antialiased(Resampling *axis, int library, double *scratch) {
    const int64_t count = axis->outputs * axis->taps;
    int32_t *weights = axis->weights;
    memset(weights, 0, (size_t)count * sizeof(int32_t));
    switch (axis->filter) {
    case FILTER_BOX: weigh_with(FILTER_BOX, axis, scratch); break;
    case FILTER_BILINEAR: weigh_with(FILTER_BILINEAR, axis, scratch); break;
    case FILTER_BICUBIC: weigh_with(FILTER_BICUBIC, axis, scratch); break;
    default: weigh_with(FILTER_LANCZOS, axis, scratch);
    }
    const int bits = library == LIKE_TORCH ? torch_bits(weights, count) : WEIGHT_BITS;
    axis->bits = axis->kernels->takes_short_weights ? bits : WEIGHT_BITS;
    const int widening = axis->bits - bits;
    for (int64_t k = 0; k < count; k++)
        weights[k] = (int32_t)((uint32_t)round_weight(weights[k], bits) << widening);
    if (axis->kernels->pack) axis->kernels->pack(weights, count);
}

void weigh_resize_axis(Resampling *axis, int library, int is_width, double *scratch) {
    if (axis->filter == FILTER_NEAREST)
        find_nearest(axis, library);
    else if (library == LIKE_OPENCV)
        weigh_neighbours(axis, is_width);
    else
        weigh_antialiased(axis, library, scratch);
}
