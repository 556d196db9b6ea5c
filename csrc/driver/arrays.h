/* Moving rows between the caller's arrays and the driver's blocks. */
#pragma once

#include <string.h>

#include "arena.h"
#include "driver.h"
#include "simd/vec.h"

/* Rows in a block: enough to hide the cost of a call, few enough to stay in the L1 cache. */
enum { BLOCK = 128 };
/* Accumulators in a sum, to hide the latency of adding. */
enum { CHAINS = 4 };

#define EACH_TYPE(CASE)                                                          \
    CASE(FO_FLOAT64, double) CASE(FO_FLOAT32, float) CASE(FO_INT64, int64_t)     \
    CASE(FO_INT32, int32_t) CASE(FO_INT16, int16_t) CASE(FO_INT8, int8_t)        \
    CASE(FO_UINT8, uint8_t)

/* An operand together with its array, which is aligned and C-contiguous once it is read. */
typedef struct {
    const fo_operand *layout;
    fo_array array;
    size_t size;
} operand;

static inline size_t vectors_for(size_t rows) { return (rows + LANES - 1) / LANES; }

static inline size_t item_size(int64_t type) {
#define CASE(code, item) if (type == code) return sizeof(item);
    EACH_TYPE(CASE)
#undef CASE
    return 0;
}

/* Copies an array that is strided or unaligned. False if memory has run out. */
static inline bool make_contiguous(operand *source, arena *memory) {
    const intptr_t *shape = source->array.shape, *strides = source->array.strides;
    int ndim = (int)source->layout->ndim;
    size_t item = item_size(source->layout->type);
    if (!strides && ndim) return true; /* A scalar has none, and may still be unaligned. */
    bool usable = ((uintptr_t)source->array.data & (item - 1)) == 0;
    intptr_t expected = (intptr_t)item;
    for (int d = ndim - 1; d >= 0; expected *= shape[d--])
        usable &= shape[d] == 1 || strides[d] == expected;
    source->array.strides = NULL;
    if (usable) return true;

    char *copy = allocate(memory, source->size * item);
    if (!copy) return false;
    intptr_t place[FO_MAX_DIMS] = {0}, offset = 0;
    for (size_t i = 0; i < source->size; i++) {
        const char *from = (const char *)source->array.data + offset;
        if (item == 8) memcpy(copy + 8 * i, from, 8);
        else memcpy(copy + item * i, from, item);
        for (int d = ndim - 1; d >= 0; d--) {
            offset += strides[d];
            if (++place[d] < shape[d]) break;
            offset -= strides[d] * shape[d];
            place[d] = 0;
        }
    }
    source->array.data = copy;
    return true;
}

/* Spare lanes repeat the last row, so that they never send a vector down a careful path. */
static inline void pad(double *column, size_t rows) {
    for (size_t i = rows; i % LANES; i++) column[i] = column[rows - 1];
}

static inline void load(const operand *source, size_t start, size_t rows, double *column) {
    size_t i = 0;
    if (source->layout->type == FO_FLOAT64) {
        const double *from = (const double *)source->array.data + start;
        for (; i + LANES <= rows; i += LANES)
            *(vec *)(column + i) = *(const unaligned_vec *)(from + i);
    }
    switch (source->layout->type) {
#define CASE(code, item)                                                                 \
    case code:                                                                           \
        for (; i < rows; i++) column[i] = (double)((const item *)source->array.data)[start + i]; \
        break;
        EACH_TYPE(CASE)
#undef CASE
    }
    pad(column, rows);
}

static inline void store(const double *column, size_t rows, double *to) {
    size_t i = 0;
    for (; i + LANES <= rows; i += LANES) *(unaligned_vec *)(to + i) = *(const unaligned_vec *)(column + i);
    for (; i < rows; i++) to[i] = column[i];
}

INLINE vec weight(const unaligned_vec *weights, size_t v) {
    if (weights) return weights[v];
    return splat(1.0);
}

/* The sum of a column, spread over the lanes. `weights` may be null. */
INLINE vec sum(const double *column, const double *weights, size_t rows) {
    const unaligned_vec *x = (const unaligned_vec *)column, *w = (const unaligned_vec *)weights;
    vec totals[CHAINS] = {{0}};
    size_t v = 0;
    for (; v + CHAINS <= rows / LANES; v += CHAINS)
        UNROLL for (size_t j = 0; j < CHAINS; j++) totals[j] += x[v + j] * weight(w, v + j);
    for (; v < rows / LANES; v++) totals[0] += x[v] * weight(w, v);
    double rest = 0;
    for (size_t i = v * LANES; i < rows; i++) rest += w ? column[i] * weights[i] : column[i];
    return (totals[0] + totals[1]) + (totals[2] + totals[3]) + (vec){rest};
}

static inline void fill(vec *column, size_t vectors, double value) {
    for (size_t i = 0; i < vectors; i++) column[i] = splat(value);
}
