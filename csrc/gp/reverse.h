/* The reverse pass of the Cholesky factorisation, in 2 n^3 / 3 operations: two factorisations.
 *
 * With K = L L', let G be symmetric and such that a result changes by tr(G dK) / 2. Since
 * dK = dL L' + L dL', the lower triangle of G L is the gradient B with respect to L. That gives
 * G from its last column to its first:
 *
 *     G[i, j] = (B[i, j] - sum over k > j of G[i, k] L[k, j]) / L[j, j]    for i >= j.
 *
 * It is the arithmetic of the blocked algorithm in Murray (2016), "Differentiation of the Cholesky
 * decomposition", ordered so that nearly all of it is one product with the finished part of G.
 * Each routine takes B in the lower triangle of `g`, and leaves G there.
 */
#pragma once

#include "panel.h"

/* The tile at row i of the columns from j, less the sum over the later columns before `end`. */
INLINE void load_unexplained(int height, tile t, matrix g, matrix l, ptrdiff_t i, ptrdiff_t j,
                             ptrdiff_t end) {
    ptrdiff_t later = j + LANES, depth = end - later;
    load_tile(height, t, corner(g, i, j));
    if (depth > 0)
        subtract_product(height, t, corner(g, i, later), &AT(l, later, j), 1, l.stride, depth);
}

/* Stores G on both sides of the diagonal, so that later products read whole rows. */
INLINE void reverse_tile(int height, ptrdiff_t i, ptrdiff_t j, matrix g, matrix l, ptrdiff_t end,
                         const double *reciprocals) {
    tile t;
    load_unexplained(height, t, g, l, i, j, end);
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

/* The first columns of a matrix. Below them, the sum over the other columns is already taken. */
OUTLINE void reverse_by_tiles(matrix g, matrix l, ptrdiff_t n, ptrdiff_t columns) {
    for (ptrdiff_t j = columns - LANES; j >= 0; j -= LANES) {
        int width = smaller(LANES, n - j);
        double reciprocals[LANES] = {0};
        for (int c = 0; c < width; c++) reciprocals[c] = 1 / AT(l, j + c, j + c);
        EACH_TILE(columns, round_up(n), reverse_tile, j, g, l, columns, reciprocals);
        EACH_TILE(j + LANES, columns, reverse_tile, j, g, l, n, reciprocals);
        tile t;
        load_unexplained(1, t, g, l, j, j, n);
        store_tile(1, t, corner(g, j, j));
        reverse_diagonal(width, corner(g, j, j), corner(l, j, j), reciprocals);
    }
}

static void reverse(matrix g, matrix l, ptrdiff_t n, double *packed, const gp_blas *blas) {
    /* The last corner does not depend on the rest, so it goes by tiles whatever n is. */
    ptrdiff_t done = n > LARGEST_TILED ? round_up(n - LARGEST_TILED) : 0;
    reverse_by_tiles(corner(g, done, done), corner(l, done, done), n - done, round_up(n) - done);
    while (done > 0) {
        ptrdiff_t columns = smaller(PANEL_WIDTH, done), j = done - columns, rows = n - done;
        matrix panel = corner(g, done, j), finished = corner(g, done, done);
        if (blas_is_faster(blas))
            blas->dgemm("N", "N", INT(rows), INT(columns), INT(rows), REAL(-1), finished.data,
                        INT(g.stride), &AT(l, done, j), INT(l.stride), REAL(1), panel.data,
                        INT(g.stride));
        else
            update_panel(panel, round_up(rows), columns, false, finished, &AT(l, done, j), 1,
                         l.stride, rows, packed);
        reverse_by_tiles(corner(g, j, j), corner(l, j, j), n - j, columns);
        done = j;
    }
}
