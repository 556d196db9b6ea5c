/* Products of the factor with m vectors, and of such vectors with each other. */
#pragma once

#include "matrix.h"

/* Up to this many vectors go one at a time; BLAS would spend longer packing the factor. */
enum { FEW_VECTORS = 4 };

/* The factor and the result belong to the caller, so they are neither aligned nor padded. */
typedef double loose_vec __attribute__((vector_size(8 * LANES), may_alias, aligned(8)));
#define LOOSE_AT(a, i, j) (*(loose_vec *)&AT(a, i, j))

/* Both sweep LANES columns at a time, and rely on the zeros above the factor's diagonal. */
INLINE void multiply_columns(int width, ptrdiff_t j, matrix l, ptrdiff_t n, matrix v, matrix f) {
    ptrdiff_t i = round_down(j);
    for (; i < round_down(n); i += LANES) {
        vec sum = LOOSE_AT(f, i, 0);
        UNROLL for (int c = 0; c < width; c++) sum += LOOSE_AT(l, i, j + c) * AT(v, j + c, 0);
        LOOSE_AT(f, i, 0) = sum;
    }
    for (; i < n; i++)
        UNROLL for (int c = 0; c < width; c++) AT(f, i, 0) += AT(l, i, j + c) * AT(v, j + c, 0);
}

INLINE void dot_columns(int width, ptrdiff_t j, matrix l, ptrdiff_t n, matrix v, matrix f) {
    vec sums[LANES] = {{0}};
    for (ptrdiff_t i = round_down(j); i < round_down(n); i += LANES)
        UNROLL for (int c = 0; c < width; c++)
            sums[c] += LOOSE_AT(l, i, j + c) * VECTOR_AT(v, i, 0);
    UNROLL for (int c = 0; c < width; c++) {
        double sum = lane_sum(sums[c]);
        for (ptrdiff_t i = round_down(n); i < n; i++) sum += AT(l, i, j + c) * AT(v, i, 0);
        AT(f, j + c, 0) = sum;
    }
}

static void multiply_one(bool transposed, matrix l, ptrdiff_t n, matrix v, matrix f) {
    ptrdiff_t j = 0;
    if (transposed) {
        for (; j < round_down(n); j += LANES) dot_columns(LANES, j, l, n, v, f);
        for (; j < n; j++) dot_columns(1, j, l, n, v, f);
    } else {
        memset(f.data, 0, n * sizeof(double));
        for (; j < round_down(n); j += LANES) multiply_columns(LANES, j, l, n, v, f);
        for (; j < n; j++) multiply_columns(1, j, l, n, v, f);
    }
}

/* f = L v, or L' v. */
static void multiply(bool transposed, matrix l, ptrdiff_t n, matrix v, ptrdiff_t m, matrix f,
                     const gp_blas *blas) {
    if (m <= FEW_VECTORS) {
        for (ptrdiff_t c = 0; c < m; c++)
            multiply_one(transposed, l, n, corner(v, 0, c), corner(f, 0, c));
        return;
    }
    for (ptrdiff_t c = 0; c < m; c++) memcpy(&AT(f, 0, c), &AT(v, 0, c), n * sizeof(double));
    blas->dtrmm("L", "L", transposed ? "T" : "N", "N", INT(n), INT(m), REAL(1), l.data,
                INT(l.stride), f.data, INT(f.stride));
}

/* At least the lower triangle of b = g v', with its padding. */
static void outer_product(matrix g, matrix v, ptrdiff_t n, ptrdiff_t m, matrix b,
                          const gp_blas *blas) {
    ptrdiff_t padded = round_up(n);
    if (m > FEW_VECTORS) {
        blas->dgemm("N", "T", INT(padded), INT(padded), INT(m), REAL(1), g.data, INT(g.stride),
                    v.data, INT(v.stride), REAL(0), b.data, INT(b.stride));
        return;
    }
    for (ptrdiff_t j = 0; j < padded; j++)
        for (ptrdiff_t i = round_down(j); i < n; i += LANES) {
            vec sum = {0};
            for (ptrdiff_t c = 0; c < m; c++) sum += VECTOR_AT(g, i, c) * AT(v, j, c);
            VECTOR_AT(b, i, j) = sum;
        }
}
