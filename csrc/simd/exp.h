/* exp and its relatives.
 *
 * x = k log 2 + r with |r| <= log(2) / 2, and exp(r) = 1 + r + r^2 P(r).
 * Worst measured error: 1 ulp for exp, 3 ulp for the others.
 */
#pragma once

#include "polynomial.h"

/* log 2 in two parts. The first has 21 trailing zeros, so its product with k is exact. */
#define LOG_2_HIGH 0x1.62e42feep-1
#define LOG_2_LOW 0x1.a39ef35793c76p-33
#define INVERSE_LOG_2 1.4426950408889634

/* Absolute error 1e-16. */
static const double EXP_TAIL[] = {
    0.5000000000000001, 0.16666666666666669, 0.041666666666624164, 0.008333333333330065,
    0.0013888888917196719, 0.00019841269863040545, 2.4801521322368692e-05,
    2.7557268480310024e-06, 2.7620075879983367e-07, 2.5100375832561234e-08};

/* exp(r) - 1 and k. Beyond +-750 every result has overflowed or underflowed. */
INLINE vec reduced_expm1(vec x, vec *k) {
    x = vmin(750.0, vmax(-750.0, x));
    *k = (x * INVERSE_LOG_2 + 0x1.8p52) - 0x1.8p52;
    vec r = (x - *k * LOG_2_HIGH) - *k * LOG_2_LOW;
    return r + r * r * polynomial(r, EXP_TAIL);
}

INLINE vec vexp(vec x) {
    vec k, rest = reduced_expm1(x, &k);
    return times_power_of_two(1 + rest, k);
}

INLINE vec vexpm1(vec x) {
    /* 2^k (1 + rest) - 1 = 2^k (rest + (1 - 2^-k)). Below -40 the result is -1. */
    vec k, rest = reduced_expm1(vmax(-40.0, x), &k);
    return times_power_of_two(rest + (1 - times_power_of_two(splat(1.0), -k)), k);
}

/* The logistic function, 1 / (1 + exp(-x)). */
INLINE vec vlogistic(vec x) {
    vec odds = vexp(-vabs(x));
    return where(x < 0, odds, 1.0) / (1 + odds);
}
