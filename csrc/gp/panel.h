/* The products that carry most of the work on a matrix too large for the cache.
 *
 * Such a matrix is swept in panels of columns. One product brings a whole panel up to date, and
 * tiles then finish it.
 */
#pragma once

#include "tile.h"

enum { PANEL_WIDTH = LANES == 2 ? 64 : 192 };
/* What is copied together of the left operand: 384 KB with AVX-512, to stay in the L2 cache. */
enum { PACKED_ROWS = 8 * TILE_ROWS, PACKED_DEPTH = 256 };

/* Samplers usually leave BLAS one thread. Our product then measured a little faster than OpenBLAS
 * on AVX2, and nearly twice as fast on a processor whose AVX-512 it does not use. */
INLINE bool blas_is_faster(const gp_blas *blas) {
    return LANES == 2 || !blas->threads || blas->threads() > 1;
}

static ptrdiff_t packing_columns(ptrdiff_t n) {
    return n > LARGEST_TILED ? PACKED_ROWS * PACKED_DEPTH / n + 1 : 0;
}

/* The rows of a tile, from row i, stored so that a product reads them in order. */
INLINE matrix strip(double *packed, ptrdiff_t i) {
    return (matrix){packed + i / TILE_ROWS * TILE_ROWS * PACKED_DEPTH + i % TILE_ROWS, TILE_ROWS};
}

INLINE void update_tile(int height, ptrdiff_t i, matrix c, double *packed, const double *b,
                        ptrdiff_t down, ptrdiff_t across, ptrdiff_t depth) {
    tile t;
    EACH_ROW(r) EACH_COLUMN(j) __builtin_prefetch(&AT(c, i + (height + r) * LANES, j));
    load_tile(height, t, corner(c, i, 0));
    subtract_product(height, t, strip(packed, i), b, down, across, depth);
    store_tile(height, t, corner(c, i, 0));
}

/* c -= a b, with b as in subtract_product. With `lower`, tiles above the diagonal are skipped. */
INLINE void update_panel(matrix c, ptrdiff_t rows, ptrdiff_t columns, bool lower, matrix a,
                         const double *b, ptrdiff_t down, ptrdiff_t across, ptrdiff_t depth,
                         double *packed) {
    for (ptrdiff_t k = 0; k < depth; k += PACKED_DEPTH)
        for (ptrdiff_t top = 0; top < rows; top += PACKED_ROWS) {
            ptrdiff_t deep = smaller(PACKED_DEPTH, depth - k);
            ptrdiff_t tall = smaller(PACKED_ROWS, rows - top);
            for (ptrdiff_t p = 0; p < deep; p++)
                for (ptrdiff_t i = 0; i < tall; i += LANES) {
                    __builtin_prefetch(&AT(a, top + i, k + p + 2));
                    VECTOR_AT(strip(packed, i), 0, p) = VECTOR_AT(a, top + i, k + p);
                }
            for (ptrdiff_t j = 0; j < columns; j += LANES) {
                matrix target = corner(c, top, j);
                const double *right = b + k * down + j * across;
                ptrdiff_t first = lower && j > top ? j - top : 0;
                /* A tile must lie within one strip. */
                for (; first % TILE_ROWS && first < tall; first += LANES)
                    update_tile(1, first, target, packed, right, down, across, deep);
                EACH_TILE(first, tall, update_tile, target, packed, right, down, across, deep);
            }
        }
}
