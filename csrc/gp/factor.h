/* The Cholesky factorisation: left-looking on tiles and panels, or LAPACK's if that is faster. */
#pragma once

#include "panel.h"

/* The tile at row i of the columns from j, less what the earlier columns account for. */
INLINE void load_remainder(int height, tile t, matrix a, ptrdiff_t i, ptrdiff_t j) {
    load_tile(height, t, corner(a, i, j));
    subtract_product(height, t, corner(a, i, 0), &AT(a, j, 0), a.stride, 1, j);
}

/* Also gives the reciprocals of the factor's diagonal. */
INLINE bool factor_diagonal_tile(matrix a, ptrdiff_t j, double *reciprocals) {
    tile t;
    load_remainder(1, t, a, j, j);
    EACH_COLUMN(c) {
        double pivot = t[0][c][c];
        if (!(pivot > 0)) return false;
        double root = sqrt(pivot);
        reciprocals[c] = 1 / root;
        t[0][c] = where(lane_numbers() > (double)c, t[0][c] * reciprocals[c], root);
        UNROLL for (int p = c + 1; p < LANES; p++) t[0][p] -= t[0][c] * t[0][c][p];
    }
    store_tile(1, t, corner(a, j, j));
    return true;
}

INLINE void factor_tile(int height, ptrdiff_t i, ptrdiff_t j, matrix a, const double *reciprocals) {
    tile t;
    load_remainder(height, t, a, i, j);
    EACH_COLUMN(c) EACH_ROW(r) {
        UNROLL for (int p = 0; p < c; p++) t[r][c] -= t[r][p] * AT(a, j + c, j + p);
        t[r][c] *= reciprocals[c];
    }
    store_tile(height, t, corner(a, i, j));
}

/* The first columns of a matrix, and all their rows. */
OUTLINE bool factor_by_tiles(matrix a, ptrdiff_t rows, ptrdiff_t columns) {
    for (ptrdiff_t j = 0; j < columns; j += LANES) {
        double reciprocals[LANES];
        if (!factor_diagonal_tile(a, j, reciprocals)) return false;
        EACH_TILE(j + LANES, rows, factor_tile, j, a, reciprocals);
    }
    return true;
}

OUTLINE bool factor_by_panels(matrix a, ptrdiff_t padded, double *packed) {
    for (ptrdiff_t j = 0; j < padded; j += PANEL_WIDTH) {
        ptrdiff_t rows = padded - j, columns = smaller(PANEL_WIDTH, rows);
        matrix panel = corner(a, j, j), earlier = corner(a, j, 0);
        update_panel(panel, rows, columns, true, earlier, earlier.data, a.stride, 1, j, packed);
        if (!factor_by_tiles(panel, rows, columns)) return false;
    }
    return true;
}

/* In place, on the lower triangle. False unless the matrix is finite and positive definite. */
static bool factor(matrix a, ptrdiff_t n, double *packed, const gp_blas *blas) {
    int failed;
    if (n <= LARGEST_TILED)
        failed = !factor_by_tiles(a, round_up(n), round_up(n));
    else if (blas_is_faster(blas))
        blas->dpotrf("L", INT(n), a.data, INT(a.stride), &failed);
    else
        failed = !factor_by_panels(a, round_up(n), packed);
    /* Whatever is not finite in a row ends up on its diagonal, which OpenBLAS lets pass. */
    for (ptrdiff_t i = 0; i < n; i++) failed |= !isfinite(AT(a, i, i));
    return !failed;
}
