/* The stationary covariances as PyMC defines them, on one triangle, and their reverse pass.
 *
 * The squared distance q comes from differences, not from |x|^2 + |y|^2 - 2 x.y, so it keeps its
 * digits when the points are far from the origin.
 */
#pragma once

#include "matrix.h"
#include "simd/exp.h"

/* PyMC adds this under the square root. It moves the diagonal of Matern 1/2 by 1e-6. */
#define DISTANCE_JITTER 1e-12
/* A correlation that has decayed by more than exp(-170) = 1.5e-74 is taken as zero. */
#define LONGEST_DECAY 170.0

/* The correlation at squared distance q, and its slope in q. */
INLINE vec correlation(int kind, vec q, vec *slope) {
    double rate = kind == GP_MATERN52 ? sqrt(5) : kind == GP_MATERN32 ? sqrt(3) : 1;
    vec s = kind == GP_EXPQUAD ? q / 2 : rate * vsqrt(q + DISTANCE_JITTER);
    s = vmin(LONGEST_DECAY, s);
    vec decay = where(s == LONGEST_DECAY, 0.0, vexp(-s));
    switch (kind) {
    case GP_EXPQUAD:
        *slope = -decay / 2;
        return decay;
    case GP_MATERN12:
        *slope = -decay / (2 * s);
        return decay;
    case GP_MATERN32:
        *slope = -1.5 * decay;
        return (1 + s) * decay;
    default:
        *slope = -5.0 / 6 * (1 + s) * decay;
        return (1 + s + s * s * (1.0 / 3)) * decay;
    }
}

typedef struct {
    ptrdiff_t n, dimensions;
    double amplitude;
    matrix points; /* A column for each dimension. */
} stationary;

/* Between points i to i + LANES - 1 and point j. */
INLINE vec squared_distance(stationary term, ptrdiff_t i, ptrdiff_t j) {
    vec q = {0};
    for (ptrdiff_t d = 0; d < term.dimensions; d++) {
        vec difference = VECTOR_AT(term.points, i, d) - AT(term.points, j, d);
        q += difference * difference;
    }
    return q;
}

INLINE void add_kind(int kind, stationary term, matrix k) {
    vec unused;
    for (ptrdiff_t j = 0; j < term.n; j++)
        for (ptrdiff_t i = round_down(j); i < term.n; i += LANES)
            VECTOR_AT(k, i, j) +=
                term.amplitude * correlation(kind, squared_distance(term, i, j), &unused);
}

/* Adds the points' gradient to `points_bar`, and returns the amplitude's. */
INLINE double contract_kind(int kind, stationary term, matrix k_bar, matrix points_bar,
                            matrix weights) {
    vec amplitude_bar = {0};
    for (ptrdiff_t j = 0; j < term.n; j++) {
        for (ptrdiff_t i = round_down(j); i < term.n; i += LANES) {
            vec slope, value = correlation(kind, squared_distance(term, i, j), &slope);
            amplitude_bar += VECTOR_AT(k_bar, i, j) * value;
            VECTOR_AT(weights, i, 0) = 2 * term.amplitude * VECTOR_AT(k_bar, i, j) * slope;
        }
        for (ptrdiff_t d = 0; d < term.dimensions; d++) {
            double point = AT(term.points, j, d);
            vec total = {0};
            for (ptrdiff_t i = round_down(j); i < term.n; i += LANES) {
                vec pull = VECTOR_AT(weights, i, 0) * (VECTOR_AT(term.points, i, d) - point);
                VECTOR_AT(points_bar, i, d) += pull;
                total += pull;
            }
            VECTOR_AT(points_bar, round_down(j), d) -=
                where(lane_numbers() == (double)(j % LANES), lane_sum(total), 0.0);
        }
    }
    return lane_sum(amplitude_bar);
}

/* Calls f with a constant kind, so that each kind gets a loop of its own. */
#define FOR_KIND(kind, f, ...)                             \
    ((kind) == GP_EXPQUAD    ? f(GP_EXPQUAD, __VA_ARGS__)  \
     : (kind) == GP_MATERN12 ? f(GP_MATERN12, __VA_ARGS__) \
     : (kind) == GP_MATERN32 ? f(GP_MATERN32, __VA_ARGS__) \
                             : f(GP_MATERN52, __VA_ARGS__))

static ptrdiff_t stationary_scratch_columns(const fo_array *points) {
    return 2 * points->shape[1] + 1;
}

static stationary load_stationary(double amplitude, const fo_array *points, matrix scratch) {
    load_columns(scratch, points, 0);
    return (stationary){points->shape[0], points->shape[1], amplitude, scratch};
}

static void add_stationary(int kind, double amplitude, const fo_array *points, matrix k,
                           matrix scratch) {
    stationary term = load_stationary(amplitude, points, scratch);
    FOR_KIND(kind, add_kind, term, k);
}

static double contract_stationary(int kind, double amplitude, const fo_array *points, matrix k_bar,
                                  double *gradient, matrix scratch) {
    stationary term = load_stationary(amplitude, points, scratch);
    matrix points_bar = corner(scratch, 0, term.dimensions);
    matrix weights = corner(points_bar, 0, term.dimensions);
    memset(points_bar.data, 0, term.dimensions * scratch.stride * sizeof(double));
    double amplitude_bar = FOR_KIND(kind, contract_kind, term, k_bar, points_bar, weights);
    for (ptrdiff_t i = 0; i < term.n; i++)
        for (ptrdiff_t d = 0; d < term.dimensions; d++) *gradient++ = AT(points_bar, i, d);
    return amplitude_bar;
}
