/* Scratch matrices that vectors can sweep with no remainder, and copying to and from them. */
#pragma once

#include <stdlib.h>
#include <string.h>
#ifdef __linux__
#include <sys/mman.h>
#endif

#include "gp.h"
#include "simd/vec.h"

/* Column-major. In scratch, columns are aligned and padded with zeros to whole vectors. */
typedef struct {
    double *data;
    ptrdiff_t stride;
} matrix;

#define AT(a, i, j) ((a).data[(i) + (j) * (a).stride])
/* Rows i to i + LANES - 1 of column j, where i is a multiple of LANES. */
#define VECTOR_AT(a, i, j) (*(vec *)&AT(a, i, j))
/* An argument for BLAS. */
#define INT(x) (&(int){(int)(x)})
#define REAL(x) (&(double){x})

enum { CACHE_LINE = 64, LINE_DOUBLES = CACHE_LINE / sizeof(double) };

INLINE ptrdiff_t round_down(ptrdiff_t i) { return i & -LANES; }
INLINE ptrdiff_t round_up(ptrdiff_t i) { return round_down(i + LANES - 1); }
INLINE ptrdiff_t smaller(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }

INLINE matrix corner(matrix a, ptrdiff_t i, ptrdiff_t j) {
    return (matrix){&AT(a, i, j), a.stride};
}

INLINE vec lane_numbers(void) {
    vec numbers = {0};
    UNROLL for (int i = 0; i < LANES; i++) numbers[i] = i;
    return numbers;
}

/* As NumPy does for its large arrays. Small pages cost a fault each when they are first written,
 * and a row of a large matrix crosses more of them than the processor can keep track of. */
static void ask_for_huge_pages(__attribute__((unused)) void *memory,
                               __attribute__((unused)) size_t bytes) {
#ifdef MADV_HUGEPAGE
    const uintptr_t huge = 1 << 21, start = ((uintptr_t)memory + huge - 1) & -huge;
    if (bytes >= 2 * huge) madvise((void *)start, (uintptr_t)memory + bytes - start, MADV_HUGEPAGE);
#endif
}

/* Uninitialised, with columns of n rows. Returns what to free, or null. */
static void *allocate(matrix *a, ptrdiff_t n, ptrdiff_t columns) {
    /* An odd number of cache lines, so that a row spreads over all of the cache's sets. */
    a->stride = ((n + LINE_DOUBLES - 1) / LINE_DOUBLES | 1) * LINE_DOUBLES;
    size_t bytes = a->stride * columns * sizeof(double) + CACHE_LINE;
    char *memory = malloc(bytes);
    if (memory) ask_for_huge_pages(memory, bytes);
    a->data = (double *)(((uintptr_t)memory + CACHE_LINE - 1) & -(uintptr_t)CACHE_LINE);
    return memory;
}

/* An element of an input. NumPy does not promise alignment. */
INLINE double element(const fo_array *x, ptrdiff_t offset) {
    double value;
    memcpy(&value, (const char *)x->data + offset, sizeof value);
    return value;
}

/* Copies each row of x to a padded column, or with `axis` 0 each column. */
static void load_columns(matrix to, const fo_array *x, int axis) {
    ptrdiff_t n = x->shape[axis], down = x->strides[axis], across = x->strides[1 - axis];
    for (ptrdiff_t j = 0; j < x->shape[1 - axis]; j++) {
        for (ptrdiff_t i = 0; i < n; i++) AT(to, i, j) = element(x, i * down + j * across);
        for (ptrdiff_t i = n; i < round_up(n); i++) AT(to, i, j) = 0;
    }
}

/* Zeros the vectors that hold the lower triangle. */
static void clear_lower(matrix a, ptrdiff_t n) {
    for (ptrdiff_t j = 0; j < round_up(n); j++)
        memset(&AT(a, round_down(j), j), 0, (round_up(n) - round_down(j)) * sizeof(double));
}
