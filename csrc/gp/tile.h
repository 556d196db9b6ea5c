/* A few rows of LANES columns, held in registers: the unit of work on small matrices.
 *
 * BLAS packs its operands and spreads a small factorisation over many calls. While a matrix
 * fits the cache it is faster to update and solve each tile where it lies.
 */
#pragma once

#include "matrix.h"

/* Larger matrices go by panels. The limit is low with two lanes, since BLAS often has more. */
enum { LARGEST_TILED = LANES == 8 ? 768 : LANES == 4 ? 512 : 64 };

/* In vectors. With what feeds it, a tile fills the 32 registers of AVX-512 or the 16 of AVX2. */
enum { TILE_HEIGHT = LANES == 2 ? 4 : 3, TILE_ROWS = TILE_HEIGHT * LANES };
typedef vec tile[TILE_HEIGHT][LANES];

#define EACH_ROW(r) UNROLL for (int r = 0; r < height; r++)
#define EACH_COLUMN(c) UNROLL for (int c = 0; c < LANES; c++)

/* Calls f(height, row, ...) on tiles that cover rows first to end - 1, with a constant height. */
#define EACH_TILE(first, end, f, ...)                                                      \
    do {                                                                                   \
        ptrdiff_t row = first;                                                             \
        for (; row + TILE_HEIGHT * LANES <= end; row += TILE_HEIGHT * LANES)               \
            f(TILE_HEIGHT, row, __VA_ARGS__);                                              \
        if (row + 2 * LANES <= end) f(2, row, __VA_ARGS__), row += 2 * LANES;              \
        if (row < end) f(1, row, __VA_ARGS__);                                             \
    } while (0)

INLINE void load_tile(int height, tile t, matrix a) {
    EACH_ROW(r) EACH_COLUMN(c) t[r][c] = VECTOR_AT(a, r * LANES, c);
}

INLINE void store_tile(int height, tile t, matrix a) {
    EACH_ROW(r) EACH_COLUMN(c) VECTOR_AT(a, r * LANES, c) = t[r][c];
}

/* t -= a b, where a has `depth` columns and element (k, c) of b is at b[k * down + c * across]. */
INLINE void subtract_product(int height, tile t, matrix a, const double *b, ptrdiff_t down,
                             ptrdiff_t across, ptrdiff_t depth) {
    for (ptrdiff_t k = 0; k < depth; k++) {
        vec column[TILE_HEIGHT];
        EACH_ROW(r) column[r] = VECTOR_AT(a, r * LANES, k);
        EACH_COLUMN(c) EACH_ROW(r) t[r][c] -= column[r] * b[k * down + c * across];
    }
}
