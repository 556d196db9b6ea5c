/* Sums the terms of a covariance, and takes the sum's gradient back to each of them.
 *
 * `term` points to a scalar and its array. Only the lower triangle of the sum exists, so its
 * gradient `k_bar` is zero above the diagonal, as PyTensor's is.
 */
#pragma once

#include "stationary.h"

/* Added to every element, relative to the smallest variance. Tiny covariances and their products
 * would otherwise be subnormal, which slows many processors a hundredfold. Unlike flushing to
 * zero, this holds in BLAS's threads too. It is 1e-59 of a rounding error. */
#define COVARIANCE_FLOOR 1e-75

INLINE bool is_stationary(int kind) { return kind >= GP_EXPQUAD; }

/* Visits the lower triangle in strips of rows, since inputs are mostly row-major and we are not. */
#define EACH_LOWER(i, j, n)                                                       \
    for (ptrdiff_t top = 0; top < n; top += LINE_DOUBLES)                         \
        for (ptrdiff_t end = smaller(top + LINE_DOUBLES, n), j = 0; j < end; j++) \
            for (ptrdiff_t i = j > top ? j : top; i < end; i++)

static void add_term(int kind, const fo_array *term, matrix k, matrix scratch) {
    double scale = element(term, 0);
    const fo_array x = term[1];
    ptrdiff_t n = x.shape[0], down = x.strides[0];
    if (kind == GP_MATRIX) {
        ptrdiff_t across = x.strides[1];
        EACH_LOWER(i, j, n) AT(k, i, j) += scale * element(&x, i * down + j * across);
    } else if (kind == GP_DIAGONAL) {
        for (ptrdiff_t i = 0; i < n; i++) AT(k, i, i) += scale * element(&x, i * down);
    } else {
        add_stationary(kind, scale, &x, k, scratch);
    }
}

/* The lower triangle of K, continued as the identity in its padding. */
static void sum_terms(const gp_request *request, const fo_array *terms, ptrdiff_t n, matrix k,
                      matrix scratch) {
    clear_lower(k, n);
    for (int64_t t = 0; t < request->terms; t++)
        add_term(request->kinds[t], terms + 2 * t, k, scratch);

    double least = INF;
    for (ptrdiff_t i = 0; i < n; i++) least = AT(k, i, i) < least ? AT(k, i, i) : least;
    ptrdiff_t last = round_up(n) - LANES;
    mask inside = lane_numbers() < (double)(n - last);
    for (ptrdiff_t j = 0; j < n; j++) {
        for (ptrdiff_t i = round_down(j); i < n; i += LANES)
            VECTOR_AT(k, i, j) += COVARIANCE_FLOOR * least;
        VECTOR_AT(k, last, j) = where(inside, VECTOR_AT(k, last, j), 0.0);
    }
    for (ptrdiff_t j = n; j < round_up(n); j++) AT(k, j, j) = 1;
}

/* Writes the gradient of the term's array, and returns that of its scalar. */
static double contract_term(int kind, const fo_array *term, matrix k_bar, double *gradient,
                            matrix scratch) {
    double scale = element(term, 0), scale_bar = 0;
    const fo_array x = term[1];
    ptrdiff_t n = x.shape[0], down = x.strides[0];
    if (kind == GP_MATRIX) {
        ptrdiff_t across = x.strides[1];
        double sums[LINE_DOUBLES] = {0};
        for (ptrdiff_t i = 0; i < n; i++)
            memset(gradient + i * n + i, 0, (n - i) * sizeof(double));
        EACH_LOWER(i, j, n) {
            gradient[i * n + j] = scale * AT(k_bar, i, j);
            sums[i - top] += AT(k_bar, i, j) * element(&x, i * down + j * across);
        }
        for (int i = 0; i < LINE_DOUBLES; i++) scale_bar += sums[i];
    } else if (kind == GP_DIAGONAL) {
        for (ptrdiff_t i = 0; i < n; i++) {
            gradient[i] = scale * AT(k_bar, i, i);
            scale_bar += AT(k_bar, i, i) * element(&x, i * down);
        }
    } else {
        scale_bar = contract_stationary(kind, scale, &x, k_bar, gradient, scratch);
    }
    return scale_bar;
}
