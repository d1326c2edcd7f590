/* Nests of loops over up to four strided operands at once: putting their axes in order, merging
 * them, and walking them by elements or by tiles. Strides and offsets are in bytes. */
#ifndef NDCORE_AXES_H
#define NDCORE_AXES_H

#include <stddef.h>
#include <string.h>

#include "simd/platform.h"

enum { SOURCE, TARGET, SCALE, OFFSET, OPERANDS };

/* Axes of length 1 are dropped, so 63 bits of elements leave room for a few that a step adds. */
enum { MAX_AXES = 66 };

/* This stands in for a stride where each call supplies a list of the offsets along the axis. */
#define LISTED ((int64_t)1 << 62)

typedef struct {
    int64_t extent, stride[OPERANDS];
    int64_t tile;  /* A tile has this many positions. */
    int64_t block; /* This many positions share one stride of SCALE and of OFFSET. */
    int64_t label; /* A step can find an axis again by its label, and no such axis is merged. */
} Axis;

/* The fastest axis comes first. */
typedef struct {
    int rank;
    int joins_remainder;     /* What is left of an axis joins its last tile, so none is short. */
    int64_t shift[OPERANDS]; /* Flipping axes has moved each operand's first element this far. */
    Axis axes[MAX_AXES];
} Nest;

/* These are the addresses that one call runs a nest on. */
typedef struct {
    char *base[OPERANDS];
    const int64_t *listed[OPERANDS];
} Operands;

INLINE Axis new_axis(int64_t extent, int64_t source, int64_t target) {
    return (Axis){extent, {source, target, 0, 0}, 1, 1, 0};
}

INLINE int is_listed(const Axis *axis) {
    return axis->stride[SOURCE] == LISTED || axis->stride[TARGET] == LISTED;
}

INLINE void clear_nest(Nest *nest) { memset(nest, 0, offsetof(Nest, axes)); }
INLINE void append_axis(Nest *nest, Axis axis) { nest->axes[nest->rank++] = axis; }

INLINE void add_axis(Nest *nest, Axis axis) {
    if (axis.extent != 1) append_axis(nest, axis);
}

/* Adds axes that are given as NumPy has them, with the slowest first. */
INLINE void add_paired_axes(Nest *nest, int rank, const int64_t *shape, const int64_t *source,
                            const int64_t *target) {
    while (rank--) add_axis(nest, new_axis(shape[rank], source[rank], target[rank]));
}

INLINE int64_t size_of(const Axis *axes, int rank) {
    int64_t size = 1;
    for (int k = 0; k < rank; k++) size *= axes[k].extent;
    return size;
}

INLINE int is_dense(const Axis *axes, int rank, int operand, int64_t item) {
    for (int k = 0; k < rank; item *= axes[k++].extent)
        if (axes[k].extent != 1 && axes[k].stride[operand] != item) return 0;
    return 1;
}

/* Makes one of the nest's axes run the other way in every operand. */
void flip_axis(Nest *nest, Axis *axis);
/* Sorts by the size of one operand's strides, and keeps the order of equals. */
void sort_axes(Axis *axes, int rank, int operand);
/* Joins the neighbours that single strides can walk. At least one axis remains. */
void merge_axes(Nest *nest);
/* Flips, sorts and merges, so that the loops write in ascending order of address. */
void order_by_target(Nest *nest);

/* A cursor moves through elements in runs along the fastest axis. Its slowest axis has no end. */
typedef struct {
    const Axis *axes;
    int rank;
    int64_t index[MAX_AXES];
} Cursor;

INLINE void seek(Cursor *cursor, const Axis *axes, int rank, int64_t position) {
    cursor->axes = axes, cursor->rank = rank;
    for (int k = 0; k < rank - 1; k++) {
        cursor->index[k] = position ? position % axes[k].extent : 0;
        if (position) position /= axes[k].extent;
    }
    cursor->index[rank - 1] = position;
}

INLINE int64_t run_length(const Cursor *cursor, int64_t most) {
    return cursor->rank == 1 ? most : smaller(most, cursor->axes[0].extent - cursor->index[0]);
}

INLINE void advance(Cursor *cursor, int64_t count) {
    cursor->index[0] += count;
    for (int k = 0; k + 1 < cursor->rank && cursor->index[k] == cursor->axes[k].extent; k++)
        cursor->index[k] = 0, cursor->index[k + 1]++;
}

INLINE int64_t offset_at(const Cursor *cursor, int operand, const int64_t *listed) {
    int64_t offset = 0;
    for (int k = 0; k < cursor->rank; k++) {
        const int64_t stride = cursor->axes[k].stride[operand];
        offset += stride == LISTED ? listed[cursor->index[k]] : cursor->index[k] * stride;
    }
    return offset;
}

/* Writes the offsets of `count` elements, from the one at position `start` on. */
void list_offsets(int64_t *offsets, const Axis *axes, int rank, int operand, const int64_t *listed,
                  int64_t start, int64_t count);

/* A tile is a box of a nest, and `base` points to its first element in each operand. */
typedef struct {
    const Nest *nest;
    const Operands *operands;
    int64_t number, first, stop;
    int whole; /* Every tile has the whole of this many fast axes. */
    char *base[OPERANDS];
    int64_t start[MAX_AXES], count[MAX_AXES];
} Tile;

/* Makes tiles of at most so many elements, out of whole fast axes and a part of the next one. */
void cut_tiles(Nest *nest, int64_t elements);
int64_t count_tiles(const Nest *nest);

/* After this, `while (next_tile(tile))` visits the tiles from `first` up to `stop`. */
INLINE void start_tiles(Tile *tile, const Nest *nest, const Operands *operands, int64_t first,
                        int64_t stop) {
    tile->nest = nest, tile->operands = operands;
    tile->number = tile->first = first, tile->stop = stop;
}

int next_tile(Tile *tile);

#endif
