/* The gamma function and its relatives.
 *
 * With z = x + 4 and t = x / z, which runs from 0 to 1 as x runs over the positive numbers,
 *
 *     Gamma(x) = z^(x - 1/2) exp(-z) / (t P(t)),    digamma(x) = log z + Q(t) / (x P(t)).
 *
 * This is Stirling's formula shifted as in Lanczos (1964, SIAM J. Numer. Anal. B 1). Since
 * 1 / Gamma has no poles, P and Q are close to short polynomials, so one formula serves every
 * x without a recurrence or a branch. Densities take the parts from `split_gamma` and cancel
 * the large powers on paper.
 *
 * Worst measured error, relative above 1 and absolute below: 3e-15 for lgamma and the
 * Stirling remainder, 7e-15 for digamma. Relative error for trigamma: 7e-16.
 */
#pragma once

#include "log.h"

#define GAMMA_SHIFT 4.0
/* Below this, 1 / (t P(t)) overflows. */
#define SMALLEST_SHAPE 1e-305

/* Absolute error 2e-17. */
static const double GAMMA_SCALE[] = {
    0.03663127777746834, 0.15949405250700588, 0.1620348008348524, 0.03997055584141104,
    0.0008067699568724357, 6.608877965197955e-06, -1.7356721672754948e-06,
    -7.964326626432666e-08, 2.37630252799327e-08, 7.865825970608465e-09,
    -1.6146408659434952e-09, -9.291947187097777e-11};
/* Absolute error 2e-16. */
static const double GAMMA_SLOPE[] = {
    -0.036631277777468135, -0.44719757723520553, -0.884839533769692, -0.4029344246587062,
    -0.02401912734273329, 0.0003637298055432274, 2.2069389153378296e-05,
    -3.7160754264101883e-06, -4.7191857919622147e-07, 8.080807669680493e-09,
    7.353789311989742e-08, -1.3842033533798444e-08};
/* Absolute error 6e-15. */
static const double TRIGAMMA_TAIL[] = {
    0.1666666666666603, -0.03333333330396469, 0.02380950174113664, -0.033327227198005537,
    0.07498454186764437, -0.20667659543769643};

/* Gamma(x) = shifted^(x - 1/2) exp(-shifted) factor, and digamma(x) = log(shifted) + slope.
 * `factor` falls from about 100 / x near 0 to sqrt(2 pi) at infinity. */
typedef struct {
    vec shifted, inverse_shifted, factor, inverse_factor, slope;
} gamma_parts;

/* For finite x >= SMALLEST_SHAPE. Parts that the caller does not read cost nothing. */
INLINE gamma_parts split_gamma(vec x) {
    gamma_parts parts = {.shifted = x + GAMMA_SHIFT};
    parts.inverse_shifted = 1 / parts.shifted;
    vec t = x * parts.inverse_shifted;
    parts.inverse_factor = t * polynomial(t, GAMMA_SCALE);
    parts.factor = 1 / parts.inverse_factor;
    parts.slope = (parts.inverse_shifted * polynomial(t, GAMMA_SLOPE)) * parts.factor;
    return parts;
}

/* The P of x! = z^(x + 1/2) exp(-z) / P, for finite x >= 0, given 1 / z. */
INLINE vec factorial_divisor(vec x, vec inverse_shifted) {
    return polynomial(x * inverse_shifted, GAMMA_SCALE);
}

/* log x!, for finite x >= 0. Exactly 0 at 0 and 1. */
INLINE vec vlog_factorial(vec x) {
    vec z = x + GAMMA_SHIFT;
    vec result = ((x + 0.5) * vlog(z) - z) - vlog(factorial_divisor(x, 1 / z));
    return where((x == 0) | (x == 1), 0.0, result);
}

/* log x! - (x log x - x), for finite x >= 0: 0 at 0, and close to log(2 pi x) / 2 above 1. */
INLINE vec vstirling_remainder(vec x) {
    vec z = x + GAMMA_SHIFT;
    vec rest = vlog(vsqrt(z) / factorial_divisor(x, 1 / z));
    return where(x < SMALLEST_SHAPE, 0.0, (x * vlog1p(GAMMA_SHIFT / x) - GAMMA_SHIFT) + rest);
}

typedef struct {
    vec lgamma, digamma;
} gamma_pair;

INLINE gamma_pair positive_lgamma_digamma(vec x) {
    gamma_parts parts = split_gamma(x);
    vec log_z = vlog(parts.shifted);
    vec lgamma = ((x - 0.5) * log_z - parts.shifted) - vlog(parts.inverse_factor);
    return (gamma_pair){where((x == 1) | (x == 2), 0.0, lgamma), log_z + parts.slope};
}

/* For the reflection formulas (DLMF 5.5.3, 5.5.4, 5.15.6), with f = x - round(x). */
typedef struct {
    vec fraction, sinc, cosine; /* f, sin(pi f) / (pi f) and cos(pi f). */
} reflection;

OUTLINE reflection reflect(vec x) {
    reflection result = {.fraction = x - vround(x)};
    for (int i = 0; i < LANES; i++) {
        double angle = M_PI * result.fraction[i];
        result.sinc[i] = angle == 0 ? 1 : sin(angle) / angle;
        result.cosine[i] = sin(M_PI * (0.5 - fabs(result.fraction[i])));
    }
    return result;
}

OUTLINE gamma_pair reflected_lgamma_digamma(vec x) {
    gamma_pair mirror = positive_lgamma_digamma(1 - x);
    reflection r = reflect(x);
    vec lgamma = -vlog(vabs(r.fraction)) - vlog(r.sinc) - mirror.lgamma;
    vec digamma = mirror.digamma - r.cosine / (r.sinc * r.fraction);
    digamma = where((x < 0) & (r.fraction == 0), NOT_A_NUMBER, digamma);
    return (gamma_pair){where(vabs(x) == INF, INF, lgamma), where(x == INF, INF, digamma)};
}

/* log |Gamma(x)| and its derivative, for any x. */
INLINE gamma_pair vlgamma_digamma(vec x) {
    gamma_pair result = positive_lgamma_digamma(x);
    mask outside = (x < SMALLEST_SHAPE) | (x == INF);
    if (RARELY(any(outside))) {
        gamma_pair reflected = reflected_lgamma_digamma(x);
        result.lgamma = where(outside, reflected.lgamma, result.lgamma);
        result.digamma = where(outside, reflected.digamma, result.digamma);
    }
    return result;
}

INLINE vec vlgamma(vec x) { return vlgamma_digamma(x).lgamma; }
INLINE vec vdigamma(vec x) { return vlgamma_digamma(x).digamma; }

/* Eight steps of the recurrence, then the asymptotic series (DLMF 5.15.5, 5.15.8). */
INLINE vec positive_trigamma(vec x) {
    vec r = 1 / (x + 8), square = r * r;
    vec sum = r + square * (0.5 + r * polynomial(square, TRIGAMMA_TAIL));
    /* Steps in pairs: 1 / p^2 + 1 / q^2 = (2 + (q - p)^2 / (p q)) / (p q). */
    UNROLL for (int j = 3; j >= 0; j--) {
        vec inverse = 1 / ((x + (double)j) * (x + (7.0 - j)));
        sum += (2 + (7.0 - 2 * j) * (7.0 - 2 * j) * inverse) * inverse;
    }
    return sum;
}

OUTLINE vec reflected_trigamma(vec x) {
    reflection r = reflect(x);
    vec cosecant = 1 / (r.sinc * r.fraction);
    return cosecant * cosecant - positive_trigamma(1 - x);
}

/* The derivative of digamma, for any x. */
INLINE vec vtrigamma(vec x) {
    vec result = positive_trigamma(x);
    if (RARELY(any(x < 0))) result = where(x < 0, reflected_trigamma(x), result);
    return result;
}
