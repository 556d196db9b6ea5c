/* Sufficient statistics of data that may change between calls.
 *
 * The sum of any quadratic over some values equals a weighted sum at three points: the smallest
 * value, the mean and the largest. The weights are those of Lagrange interpolation, and they
 * are positive by the Bhatia-Davis inequality, so nothing cancels that would not row by row.
 */
#pragma once

#include "arrays.h"

/* A chunk is read twice, so it must fit the L1 cache. */
enum { CHUNK = 2048, POINTS = 3, FEWEST_TO_SUMMARISE = 64 };

/* False if no such weights exist: for equal values, infinities or NaN. */
static inline bool summarise_chunk(const double *y, size_t count, double *points, double *weights) {
    const unaligned_vec *v = (const unaligned_vec *)y;
    size_t vectors = count / (CHAINS * LANES) * CHAINS;
    vec lows[CHAINS], highs[CHAINS], sums[CHAINS] = {{0}};
    UNROLL for (int j = 0; j < CHAINS; j++) lows[j] = highs[j] = splat(y[0]);
    for (size_t i = 0; i < vectors; i += CHAINS) {
        UNROLL for (int j = 0; j < CHAINS; j++) {
            vec x = v[i + j];
            lows[j] = vmin(lows[j], x), highs[j] = vmax(highs[j], x), sums[j] += x;
        }
    }
    for (size_t i = vectors * LANES; i < count; i++)
        lows[0] = vmin(lows[0], y[i]), highs[0] = vmax(highs[0], y[i]), sums[0] += (vec){y[i]};
    UNROLL for (int j = 1; j < CHAINS; j++)
        lows[0] = vmin(lows[0], lows[j]), highs[0] = vmax(highs[0], highs[j]), sums[0] += sums[j];
    double low = y[0], high = y[0], mean = lane_sum(sums[0]) / (double)count;
    UNROLL for (int j = 0; j < LANES; j++) {
        low = lows[0][j] < low ? lows[0][j] : low;
        high = highs[0][j] > high ? highs[0][j] : high;
    }

    /* Moments about the rounded mean, in units of the range so that no square underflows. */
    double scale = 1 / (high - low);
    vec firsts[CHAINS] = {{0}}, seconds[CHAINS] = {{0}};
    for (size_t i = 0; i < vectors; i += CHAINS) {
        UNROLL for (int j = 0; j < CHAINS; j++) {
            vec u = (v[i + j] - mean) * scale;
            firsts[j] += u, seconds[j] += u * u;
        }
    }
    UNROLL for (int j = 1; j < CHAINS; j++) firsts[0] += firsts[j], seconds[0] += seconds[j];
    double first = lane_sum(firsts[0]), second = lane_sum(seconds[0]);
    for (size_t i = vectors * LANES; i < count; i++) {
        double u = (y[i] - mean) * scale;
        first += u, second += u * u;
    }

    double below = (low - mean) * scale, above = (high - mean) * scale;
    points[0] = low, points[1] = mean, points[2] = high;
    weights[0] = (second - first * above) / (below * (below - above));
    weights[2] = (second - first * below) / (above * (above - below));
    weights[1] = (double)count - weights[0] - weights[2];
    return below < 0 && above > 0 && weights[0] > 0 && weights[1] > 0 && weights[2] > 0;
}

/* Points a contiguous float64 operand at its summary, and returns the weights of that.
 * Returns null, and changes nothing, if the operand has no summary. */
static inline double *summarise(operand *values, arena *memory) {
    if (values->size < FEWEST_TO_SUMMARISE) return NULL;
    size_t chunks = (values->size + CHUNK - 1) / CHUNK, length = values->size / chunks;
    size_t longer = values->size % chunks;
    double *points = allocate(memory, chunks * POINTS * sizeof(double));
    double *weights = allocate(memory, chunks * POINTS * sizeof(double));
    if (!points || !weights) return NULL;
    const double *y = values->array.data;
    for (size_t c = 0; c < chunks; c++) {
        size_t count = length + (c < longer);
        if (!summarise_chunk(y, count, points + c * POINTS, weights + c * POINTS)) return NULL;
        y += count;
    }
    values->array.data = points;
    values->size = chunks * POINTS;
    return weights;
}
