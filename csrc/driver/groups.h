/* Rows that share values: by an index, or by broadcasting along some axes.
 *
 * Where groups are fewer than rows, whatever depends on the group alone is computed once, into
 * a table with a line for each group. A block then reads whole lines and transposes them,
 * which is several times cheaper than a gather for each column.
 */
#pragma once

#include "arrays.h"

typedef int64_t indexes __attribute__((vector_size(8 * LANES), aligned(8), may_alias));

typedef struct {
    /* Either `count` index operands into an array of `shape`, or the row `axes` that differ. */
    const int64_t *index_operands;
    const intptr_t *shape;
    int count;
    uint64_t axes;

    size_t size;
    bool tabled;
    size_t columns, width; /* `width` is `columns` rounded up to whole vectors. */
    vec **column;
    double *table;

    /* The current block: the group of each row, and which vectors lie within one group. */
    int64_t index[BLOCK];
    bool alike[BLOCK / LANES];
    bool all_alike;
    int64_t filled_with[BLOCK / LANES]; /* The one group that a vector holds already, or -1. */
} grouping;

/* Appends one axis to the flat index. False if an index is out of range. */
static inline bool append_index(const operand *source, size_t start, size_t rows,
                                int64_t length, bool first, int64_t *restrict index) {
    uint64_t outside = 0;
    switch (source->layout->type) {
#define CASE(code, item)                                                           \
    case code:                                                                     \
        for (size_t i = 0; i < rows; i++) {                                        \
            int64_t given = ((const item *)source->array.data)[start + i];         \
            uint64_t at = (uint64_t)(given < 0 ? given + length : given);          \
            outside |= at | ((uint64_t)length - 1 - at);                           \
            index[i] = (int64_t)(first ? at : (uint64_t)index[i] * length + at);   \
        }                                                                          \
        break;
        CASE(FO_INT64, int64_t) CASE(FO_INT32, int32_t) CASE(FO_INT16, int16_t)
        CASE(FO_INT8, int8_t) CASE(FO_UINT8, uint8_t)
#undef CASE
    default: return false;
    }
    return outside >> 63 == 0;
}

/* The flat position of each row within an array that spans only some axes. */
static inline void find_positions(uint64_t axes, const intptr_t *shape, int ndim, size_t start,
                                  size_t rows, int64_t *index) {
    intptr_t place[FO_MAX_DIMS], step[FO_MAX_DIMS], size = 1, position = 0;
    for (int d = ndim - 1; d >= 0; d--) {
        place[d] = (intptr_t)(start % (size_t)shape[d]);
        start /= (size_t)shape[d];
        step[d] = axes >> d & 1 ? size : 0;
        if (step[d]) size *= shape[d];
        position += place[d] * step[d];
    }
    for (size_t i = 0; i < rows;) {
        int d = ndim - 1;
        intptr_t run = shape[d] - place[d], inner = step[d];
        if ((size_t)run > rows - i) run = (intptr_t)(rows - i);
        for (intptr_t j = 0; j < run; j++) index[i++] = position + j * inner;
        position -= place[d] * inner;
        place[d] = 0;
        while (--d >= 0) {
            position += step[d];
            if (++place[d] < shape[d]) break;
            position -= step[d] * shape[d];
            place[d] = 0;
        }
    }
}

static inline void find_runs(grouping *groups, size_t rows) {
    int64_t *index = groups->index;
    for (size_t i = rows; i % LANES; i++) index[i] = index[rows - 1];
    bool all_alike = true;
    for (size_t v = 0; v < vectors_for(rows); v++) {
        int64_t first = index[v * LANES];
        groups->alike[v] = !any((mask)(*(const indexes *)(index + v * LANES) != first));
        all_alike &= groups->alike[v] & (first == index[0]);
    }
    groups->all_alike = all_alike;
}

/* Copies a block of groups from the columns into the table. */
static inline void write_table(const grouping *groups, size_t start, size_t count) {
    for (size_t c = 0; c < groups->columns; c += LANES) {
        for (size_t v = 0; v < vectors_for(count); v++) {
            vec square[LANES];
            UNROLL for (size_t j = 0; j < LANES; j++)
                square[j] = c + j < groups->columns ? groups->column[c + j][v] : (vec){0};
            transpose(square);
            UNROLL for (size_t j = 0; j < LANES; j++)
                *(vec *)(groups->table + (start + v * LANES + j) * groups->width + c) = square[j];
        }
    }
}

/* Fills the columns with each row's line of the table, where they do not hold it already. */
static inline void read_table(grouping *groups, size_t rows) {
    size_t width = groups->width, columns = groups->columns;
    for (size_t v = 0; columns && v < vectors_for(rows); v++) {
        const int64_t *at = groups->index + v * LANES;
        if (groups->alike[v]) {
            if (groups->filled_with[v] == at[0]) continue;
            groups->filled_with[v] = at[0];
            const double *line = groups->table + at[0] * width;
            for (size_t c = 0; c < columns; c++) groups->column[c][v] = splat(line[c]);
            continue;
        }
        groups->filled_with[v] = -1;
        const double *lines[LANES];
        UNROLL for (size_t j = 0; j < LANES; j++) lines[j] = groups->table + at[j] * width;
        for (size_t c = 0; c < columns; c += LANES) {
            vec square[LANES];
            UNROLL for (size_t j = 0; j < LANES; j++) square[j] = *(const vec *)(lines[j] + c);
            transpose(square);
            UNROLL for (size_t j = 0; j < LANES; j++)
                if (c + j < columns) groups->column[c + j][v] = square[j];
        }
    }
}

static inline void gather(const operand *source, const grouping *groups, size_t rows,
                          double *column) {
    switch (source->layout->type) {
#define CASE(code, item)                                                              \
    case code:                                                                        \
        for (size_t i = 0; i < rows; i++)                                             \
            column[i] = (double)((const item *)source->array.data)[groups->index[i]]; \
        break;
        EACH_TYPE(CASE)
#undef CASE
    }
    pad(column, rows);
}

static inline void scatter(const double *column, const grouping *groups, size_t rows,
                           double *totals) {
    const int64_t *index = groups->index;
    if (groups->all_alike) {
        totals[index[0]] += lane_sum(sum(column, NULL, rows));
        return;
    }
    size_t i = 0;
    while (i + LANES <= rows) {
        if (groups->alike[i / LANES]) {
            int64_t group = index[i];
            vec run = {0};
            do {
                run += *(const unaligned_vec *)(column + i);
                i += LANES;
            } while (i + LANES <= rows && groups->alike[i / LANES] && index[i] == group);
            totals[group] += lane_sum(run);
        } else {
            UNROLL for (size_t j = 0; j < LANES; j++) totals[index[i + j]] += column[i + j];
            i += LANES;
        }
    }
    for (; i < rows; i++) totals[index[i]] += column[i];
}
