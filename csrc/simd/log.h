/* log and its relatives.
 *
 * x = 2^k (1 + f) with f in [-1/4, 1/2). With s = f / (2 + f),
 * log(1 + f) = 2 atanh(s) = f - s (f - s^2 P(s^2)), since 2 s = f - s f (DLMF 4.6.4).
 * Worst measured error: 2 ulp for log and log1p, 8 ulp for log1pmx, 4 ulp for the others.
 */
#pragma once

#include "exp.h"

#define LOG_2 0.6931471805599453
#define HALF_LOG_2PI 0.9189385332046728

/* Absolute error 3e-17. */
static const double ATANH_TAIL[] = {
    0.6666666666666666, 0.400000000000078, 0.2857142856733919, 0.22222223037807243,
    0.18181738454723026, 0.15388834677801916, 0.1321036048513262, 0.13604015707124079};

/* log(1 + f) - f, for f in [-1/3, 1/2]. */
INLINE vec reduced_log1pmx(vec f) {
    vec s = f / (2 + f), square = s * s;
    return s * (square * polynomial(square, ATANH_TAIL) - f);
}

INLINE vec vlog(vec x) {
    vec k, f = split_exponent(x, &k) - 1;
    return (k * LOG_2 + f) + reduced_log1pmx(f);
}

INLINE vec vlog1p(vec x) {
    vec k, f = split_exponent(1 + x, &k) - 1;
    /* Where nothing is scaled, x itself has the digits that 1 + x has lost. */
    f = where(k == 0, x, f);
    return (k * LOG_2 + f) + reduced_log1pmx(f);
}

/* log(1 + x) - x, with full relative accuracy near 0. */
INLINE vec vlog1pmx(vec x) {
    vec k, f = split_exponent(1 + x, &k) - 1;
    f = where(k == 0, x, f);
    return (k * LOG_2 + (f - x)) + reduced_log1pmx(f);
}

/* log(1 + exp(x)). */
INLINE vec vsoftplus(vec x) { return vmax(0.0, x) + vlog1p(vexp(-vabs(x))); }

/* log(1 - exp(x)), for x <= 0. */
INLINE vec vlog1mexp(vec x) { return where(x > -LOG_2, vlog(-vexpm1(x)), vlog1p(-vexp(x))); }
