#include "axes.h"

#include <stdlib.h>

void flip_axis(Nest *nest, Axis *axis) {
    for (int k = 0; k < OPERANDS; k++) {
        nest->shift[k] += (axis->extent - 1) * axis->stride[k];
        axis->stride[k] = -axis->stride[k];
    }
}

void sort_axes(Axis *axes, int rank, int operand) {
    for (int k = 1; k < rank; k++) {
        const Axis axis = axes[k];
        int place = k;
        const int64_t distance = llabs(axis.stride[operand]);
        for (; place && llabs(axes[place - 1].stride[operand]) > distance; place--)
            axes[place] = axes[place - 1];
        if (place < k) axes[place] = axis;
    }
}

/* Says whether the outer axis goes on from so many steps of the inner one, in two operands. */
INLINE int continues(const Axis *inner, const Axis *outer, int first, int second, int64_t steps) {
    return outer->stride[first] == inner->stride[first] * steps &&
           outer->stride[second] == inner->stride[second] * steps;
}

/* Makes the outer axis part of the inner one, if it can. */
INLINE int join_axes(Axis *inner, const Axis *outer) {
    const int64_t extent = inner->extent, block = inner->block;
    if (is_listed(inner) || is_listed(outer) || inner->label || outer->label) return 0;
    if (!continues(inner, outer, SOURCE, TARGET, extent)) return 0;
    if (block == extent) {
        inner->block *= outer->block;
        inner->stride[SCALE] = outer->stride[SCALE], inner->stride[OFFSET] = outer->stride[OFFSET];
    } else {
        const int64_t blocks = block > 1 ? extent / block : extent;
        if (outer->block > 1 || blocks * block != extent) return 0;
        if (!continues(inner, outer, SCALE, OFFSET, blocks)) return 0;
    }
    inner->extent *= outer->extent;
    return 1;
}

void merge_axes(Nest *nest) {
    int last = 0;
    if (!nest->rank) nest->axes[0] = new_axis(1, 0, 0);
    for (int k = 1; k < nest->rank; k++)
        if (!join_axes(nest->axes + last, nest->axes + k) && ++last < k)
            nest->axes[last] = nest->axes[k];
    nest->rank = last + 1;
}

void order_by_target(Nest *nest) {
    for (Axis *axis = nest->axes; axis < nest->axes + nest->rank; axis++)
        if (axis->stride[TARGET] < 0 && !is_listed(axis)) flip_axis(nest, axis);
    sort_axes(nest->axes, nest->rank, TARGET);
    merge_axes(nest);
}

void list_offsets(int64_t *offsets, const Axis *axes, int rank, int operand, const int64_t *listed,
                  int64_t start, int64_t count) {
    const int64_t stride = axes[0].stride[operand];
    const int64_t next_stride = rank > 1 ? axes[1].stride[operand] : LISTED;
    Cursor cursor;
    seek(&cursor, axes, rank, start);
    while (count) {
        const int64_t length = stride == LISTED ? 1 : run_length(&cursor, count);
        /* Whole runs follow each other by the second stride, with no need to add up the rest. */
        for (int64_t first = offset_at(&cursor, operand, listed);; first += next_stride) {
            for (int64_t k = 0; k < length; k++) offsets[k] = first + k * stride;
            offsets += length, count -= length;
            if (length != axes[0].extent || count < length || next_stride == LISTED) break;
            if (cursor.index[1] + 1 == axes[1].extent) break;
            cursor.index[1]++;
        }
        advance(&cursor, length);
    }
}

void cut_tiles(Nest *nest, int64_t elements) {
    for (Axis *axis = nest->axes; axis < nest->axes + nest->rank; axis++) {
        axis->tile = larger(1, smaller(axis->extent, elements));
        elements /= axis->extent;
    }
}

/* The two commonest cases are spared a division, which small calls would notice. */
INLINE int64_t tiles_along(const Nest *nest, const Axis *axis) {
    if (axis->tile >= axis->extent) return 1;
    if (axis->tile == 1) return axis->extent;
    return nest->joins_remainder ? axis->extent / axis->tile : (axis->extent - 1) / axis->tile + 1;
}

int64_t count_tiles(const Nest *nest) {
    int64_t tiles = 1;
    for (int k = 0; k < nest->rank; k++) tiles *= tiles_along(nest, nest->axes + k);
    return tiles;
}

static void seek_tile(Tile *tile, int64_t number) {
    const Nest *nest = tile->nest;
    tile->whole = 0;
    for (int k = 0; k < nest->rank; k++) {
        const Axis *axis = nest->axes + k;
        const int64_t tiles = number ? tiles_along(nest, axis) : 1;
        tile->start[k] = tiles > 1 ? number % tiles * axis->tile : 0;
        if (tiles > 1) number /= tiles;
        if (tile->whole == k && axis->tile >= axis->extent && !is_listed(axis))
            tile->count[tile->whole++] = axis->extent;
    }
}

static void step_tile(Tile *tile) {
    for (int k = tile->whole; (tile->start[k] += tile->count[k]) == tile->nest->axes[k].extent; k++)
        tile->start[k] = 0;
}

int next_tile(Tile *tile) {
    const Nest *nest = tile->nest;
    const int64_t *const *listed = tile->operands->listed;
    int64_t offsets[OPERANDS] = {0};
    if (tile->number == tile->stop) return 0;
    if (tile->number++ == tile->first) seek_tile(tile, tile->first);
    else step_tile(tile);
    for (int k = tile->whole; k < nest->rank; k++) {
        const Axis *axis = nest->axes + k;
        const int64_t start = tile->start[k], left = axis->extent - start;
        const int64_t blocks = axis->block > 1 ? start / axis->block : start;
        tile->count[k] = left >> nest->joins_remainder < axis->tile ? left : axis->tile;
        for (int j = SOURCE; j <= TARGET; j++)
            offsets[j] += axis->stride[j] == LISTED ? listed[j][start] : start * axis->stride[j];
        for (int j = SCALE; j <= OFFSET; j++) offsets[j] += blocks * axis->stride[j];
    }
    for (int j = 0; j < OPERANDS; j++)
        tile->base[j] = (char *)((uintptr_t)tile->operands->base[j] + offsets[j]);
    return 1;
}
