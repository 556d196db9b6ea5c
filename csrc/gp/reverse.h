/* The reverse pass of the Cholesky factorisation, in 2 n^3 / 3 operations: two factorisations.
 *
 * With K = L L', let G be symmetric and such that a result changes by tr(G dK) / 2. Since
 * dK = dL L' + L dL', the lower triangle of G L is the gradient B with respect to L. That gives
 * G from its last column to its first:
 *
 *     G[i, j] = (B[i, j] - sum over k > j of G[i, k] L[k, j]) / L[j, j]    for i >= j.
 *
 * This is the blocked algorithm of Murray (2016), "Differentiation of the Cholesky
 * decomposition", ordered so that nearly all the work is one product with the finished part of G.
 * Each routine takes B in the lower triangle of `g`, and leaves G there.
 */
#pragma once

#include "tile.h"

/* How many columns BLAS takes at a time. */
enum { REVERSE_BLOCK = LANES == 2 ? 64 : 128 };

/* The tile at row i of the columns from j, less the sum over the later columns. */
INLINE void load_unexplained(int height, tile t, matrix g, matrix l, ptrdiff_t i, ptrdiff_t j,
                             ptrdiff_t n) {
    ptrdiff_t later = j + LANES;
    load_tile(height, t, corner(g, i, j));
    if (later < n)
        subtract_product(height, t, corner(g, i, later), &AT(l, later, j), 1, l.stride, n - later);
}

/* Stores G on both sides of the diagonal, so that later products read whole rows. */
INLINE void reverse_tile(int height, ptrdiff_t i, ptrdiff_t j, matrix g, matrix l, ptrdiff_t n,
                         const double *reciprocals) {
    tile t;
    load_unexplained(height, t, g, l, i, j, n);
    UNROLL for (int c = LANES - 1; c >= 0; c--) EACH_ROW(r) {
        UNROLL for (int p = LANES - 1; p > c; p--) t[r][c] -= t[r][p] * AT(l, j + p, j + c);
        t[r][c] *= reciprocals[c];
    }
    store_tile(height, t, corner(g, i, j));
    EACH_ROW(r) {
        transpose(t[r]);
        store_tile(1, t + r, corner(g, j, i + r * LANES));
    }
}

/* The recurrence as it stands, on a block of at most LANES columns. */
INLINE void reverse_diagonal(int width, matrix g, matrix l, const double *reciprocals) {
    UNROLL for (int j = LANES - 1; j >= 0; j--) UNROLL for (int i = LANES - 1; i >= j; i--) {
        if (i >= width) continue;
        double rest = AT(g, i, j);
        UNROLL for (int k = LANES - 1; k > j; k--)
            if (k < width) rest -= AT(g, i, k) * AT(l, k, j);
        AT(g, i, j) = AT(g, j, i) = rest * reciprocals[j];
    }
}

OUTLINE void reverse_by_tiles(matrix g, matrix l, ptrdiff_t n) {
    for (ptrdiff_t j = round_up(n) - LANES; j >= 0; j -= LANES) {
        int width = smaller(LANES, n - j);
        double reciprocals[LANES] = {0};
        for (int c = 0; c < width; c++) reciprocals[c] = 1 / AT(l, j + c, j + c);
        EACH_TILE(j + LANES, round_up(n), reverse_tile, j, g, l, n, reciprocals);
        tile t;
        load_unexplained(1, t, g, l, j, j, n);
        store_tile(1, t, corner(g, j, j));
        reverse_diagonal(width, corner(g, j, j), corner(l, j, j), reciprocals);
    }
}

static void reverse(matrix g, matrix l, ptrdiff_t n, const gp_blas *blas) {
    /* The last corner does not depend on the rest, so it goes by tiles whatever n is. */
    ptrdiff_t done = n > LARGEST_TILED ? round_up(n - LARGEST_TILED) : 0;
    reverse_by_tiles(corner(g, done, done), corner(l, done, done), n - done);
    while (done > 0) {
        ptrdiff_t width = smaller(REVERSE_BLOCK, done), j = done - width;
        int rows = n - done, columns = width, g_stride = g.stride, l_stride = l.stride;
        double *g_below = &AT(g, done, j), *l_below = &AT(l, done, j);
        blas->dsymm("L", "L", &rows, &columns, REAL(-1), &AT(g, done, done), &g_stride, l_below,
                    &l_stride, REAL(1), g_below, &g_stride);
        blas->dtrsm("R", "L", "N", "N", &rows, &columns, REAL(1), &AT(l, j, j), &l_stride, g_below,
                    &g_stride);
        /* The product fills the whole block, so its upper triangle must hold numbers too. */
        for (ptrdiff_t c = 0; c < width; c++) memset(&AT(g, j, j + c), 0, c * sizeof(double));
        blas->dgemm("T", "N", &columns, &columns, &rows, REAL(-1), g_below, &g_stride, l_below,
                    &l_stride, REAL(1), &AT(g, j, j), &g_stride);
        reverse_by_tiles(corner(g, j, j), corner(l, j, j), width);
        done = j;
    }
}
