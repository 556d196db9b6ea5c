/* The density g(u, w) of reaching 0 before 1 at time u, from w, without drift.
 *
 * Navarro and Fuss (2009), J. Math. Psychol. 53, give it for small and for large times:
 *
 *     g = (2 pi u^3)^(-1/2) sum over all k of (w + 2k) exp(-(w + 2k)^2 / 2u)
 *     g = pi sum over k >= 1 of k sin(k pi w) exp(-k^2 pi^2 u / 2)
 *
 * The leading exponential is left to the caller, who keeps it as a log. The other terms follow
 * from two exponentials by products. Worst measured error: 2e-15 in the log-density and 8e-14 in
 * its partials.
 */
#pragma once

#include "simd/log.h"
#include "simd/sine.h"

#define PI 3.141592653589793
#define HALF_PI_SQUARED 4.934802200544679
#define LARGE_TIME 0.3
/* A start beyond this is paired about the other boundary. */
#define FAR_START 0.75

/* g, dg/dw and u dg/du, each over the series' leading factor. */
typedef struct {
    vec value, by_start, by_log_time;
} series;

/* exp(x) and exp(x) - 1, for x <= 0. It is cheaper than exp.h, for an error of |x| ulp and no
 * subnormal results: the lowest x gives a power of two whose bits are all 0. */
typedef struct {
    vec value, less_one;
} decay;

INLINE decay decay_of(vec x) {
    const double shifter = 0x1.8p52 + 1023;
    x = vmax(-1023 * LOG_2, x);
    vec biased = x * INVERSE_LOG_2 + shifter, power = (vec)((bits)biased << 52);
    vec r = x - (biased - shifter) * LOG_2, rest = r + r * r * polynomial(r, EXP_TAIL);
    return (decay){power + power * rest, (power - 1) + power * rest};
}

/* x, negated where `sign` has its sign bit set. */
INLINE vec flip_by(vec sign, vec x) { return (vec)((bits)x ^ ((bits)sign & ~(UINT64_MAX >> 1))); }

/* sin(pi w) and cos(pi w). `rest` is 1 - w, which the caller may know better. */
INLINE vec start_sine(vec w, vec rest) { return reduced_sinpi(vmin(w, rest)); }
INLINE vec start_cosine(vec w) { return reduced_sinpi(0.5 - w); }

/* Small times. With m the distance from the start to a boundary, the terms lie in pairs at
 * m - c and m + c, and cancel as m goes to 0. So each pair's difference is taken by expm1. The
 * pairs are at c = 1 and 3 for a far start; else at c = 2 and 4, beside a lone term at m = w. */
INLINE vec gap_to_boundary(vec w, vec rest) { return where(w > FAR_START, rest, w); }
INLINE vec first_centre(vec w) { return where(w > FAR_START, 1.0, 2.0); }

/* The logs of `step`, and of the first pair's outer exponential over its inner one. */
INLINE vec log_step(vec inverse_u, vec w, vec m) { return first_centre(w) * inverse_u * (m - 1); }
INLINE vec log_outer(vec inverse_u, vec w, vec m) { return first_centre(w) * inverse_u * -(m + m); }

/* Over (2 pi u^3)^(-1/2) exp(-w^2 / 2u). `drop` is exp(log_outer) - 1. */
INLINE series small_time_series(vec inverse_u, vec w, vec m, vec step, vec drop) {
    mask far = w > FAR_START;
    vec twice = drop * (2 + drop), second_drop = twice + where(far, drop, 0.0) * (1 + twice);
    vec inner1 = where(far, 1.0, step), inner2 = (step * step) * (step * step) * (1 + drop);
    vec difference1 = inner1 * drop, sum1 = (inner1 + inner1) + difference1;
    vec difference2 = inner2 * second_drop, sum2 = (inner2 + inner2) + difference2;

    /* The sums of c^j times the exponentials, and from them those of (m + c)^j. */
    vec c1 = first_centre(w), c2 = c1 + 2, square1 = c1 * c1, square2 = c2 * c2;
    vec odd1 = c1 * difference1, odd2 = c2 * difference2;
    vec power[4] = {where(far, 0.0, 1.0) + sum1 + sum2, odd1 + odd2,
                    square1 * sum1 + square2 * sum2, square1 * odd1 + square2 * odd2};
    UNROLL for (int pass = 1; pass < 4; pass++)
        UNROLL for (int j = 3; j >= pass; j--) power[j] += m * power[j - 1];

    /* A far start's positions are the negatives of these. */
    vec flip = where(far, -0.0, 0.0), value = flip_by(flip, power[1]);
    return (series){value, power[0] - power[2] * inverse_u,
                    0.5 * inverse_u * flip_by(flip, power[3]) - 1.5 * value};
}

/* Large times. For k from 1: k sin(k pi w), and its derivative by w. */
enum { MODES = 4 };
typedef struct {
    vec shape[MODES], slope[MODES];
} modes;

INLINE modes modes_at(vec w, vec rest) {
    vec sine[MODES + 1] = {{0}, start_sine(w, rest)};
    vec cosine[MODES + 1] = {splat(1.0), start_cosine(w)};
    modes result;
    UNROLL for (int k = 1; k <= MODES; k++) {
        if (k > 1) {
            sine[k] = 2 * cosine[1] * sine[k - 1] - sine[k - 2];
            cosine[k] = 2 * cosine[1] * cosine[k - 1] - cosine[k - 2];
        }
        result.shape[k - 1] = (double)k * sine[k];
        result.slope[k - 1] = k * k * PI * cosine[k];
    }
    return result;
}

/* With q = exp(-pi^2 u / 2): the logs of q^3, and of q^8. */
INLINE vec log_second_mode(vec u) { return -3 * HALF_PI_SQUARED * u; }
INLINE vec log_third_mode(vec u) { return -8 * HALF_PI_SQUARED * u; }

/* Over pi q. */
INLINE series large_time_series(vec u, modes at, vec q3, vec q8) {
    vec q6 = q3 * q3, q15 = q6 * q6 * q3;
    vec second = q3 * at.shape[1], third = q8 * at.shape[2], fourth = q15 * at.shape[3];
    return (series){
        at.shape[0] + second + third + fourth,
        at.slope[0] + q3 * at.slope[1] + q8 * at.slope[2] + q15 * at.slope[3],
        -HALF_PI_SQUARED * u * (at.shape[0] + 4 * second + 9 * third + 16 * fourth),
    };
}

INLINE series choose_series(mask large, series a, series b) {
    return (series){where(large, a.value, b.value), where(large, a.by_start, b.by_start),
                    where(large, a.by_log_time, b.by_log_time)};
}

/* The two exponentials of whichever series serves u. */
typedef struct {
    vec first, second;
} exponentials;

INLINE exponentials exponentials_at(vec u, vec inverse_u, vec w, vec m) {
    mask large = u >= LARGE_TIME;
    return (exponentials){
        decay_of(where(large, log_second_mode(u), log_step(inverse_u, w, m))).value,
        decay_of(where(large, log_third_mode(u), log_outer(inverse_u, w, m))).less_one,
    };
}

/* `at` has the modes of w; or those of 1 - w, where `mirror` has its sign bit set. */
INLINE series series_at(vec u, vec inverse_u, vec w, vec m, modes at, vec mirror, exponentials e) {
    series large = large_time_series(u, at, flip_by(mirror, e.first), 1 + e.second);
    large.by_start = flip_by(mirror, large.by_start);
    return choose_series(u >= LARGE_TIME, large,
                         small_time_series(inverse_u, w, m, e.first, e.second));
}
