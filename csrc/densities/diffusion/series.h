/* The density g(u, w) of reaching 0 before 1 at time u, from w, without drift.
 *
 * Navarro and Fuss (2009), J. Math. Psychol. 53, give it for small and for large times:
 *
 *     g = (2 pi u^3)^(-1/2) sum over all k of (w + 2k) exp(-(w + 2k)^2 / 2u)
 *     g = pi sum over k >= 1 of k sin(k pi w) exp(-k^2 pi^2 u / 2)
 *
 * The leading exponential is left to the caller, who keeps it as a log. The other terms follow
 * from two exponentials by products. What is left out is below 2e-14 of the sum.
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

/* exp(x) and exp(x) - 1, for x <= 0. Below -170 the first is 0, which keeps its fourth power
 * from being subnormal and slow. */
typedef struct {
    vec value, less_one;
} decay;

INLINE decay decay_of(vec x) {
    const double shifter = 0x1.8p52 + 1023;
    x = vmax(-171.0, x);
    vec biased = x * INVERSE_LOG_2 + shifter, power = (vec)((bits)biased << 52);
    vec r = x - (biased - shifter) * LOG_2, rest = r + r * r * polynomial(r, EXP_TAIL);
    return (decay){where(x < -170, 0.0, power + power * rest), (power - 1) + power * rest};
}

/* sin(pi w) and cos(pi w). `rest` is 1 - w, which the caller may know better. */
INLINE vec start_sine(vec w, vec rest) { return reduced_sinpi(vmin(w, rest)); }
INLINE vec start_cosine(vec w) { return reduced_sinpi(0.5 - w); }

/* Small times. With m the distance from the start to a boundary, the terms lie in pairs at
 * c - m and c + m with opposite signs, and cancel as m goes to 0. So they are summed in pairs:
 * about c = 1 and 3 for a far start, else about c = 2 and 4, beside the lone term at w. */
INLINE vec gap_to_boundary(vec w, vec rest) { return where(w > FAR_START, rest, w); }

/* The logs of what `small_time_series` takes as `step` and `gap`. */
INLINE vec log_small_step(vec m, vec inverse_u) { return (2 * m - 2) * inverse_u; }
INLINE vec log_small_gap(vec m, vec inverse_u) { return -2 * m * inverse_u; }

/* Sums of position^0 to position^3 times the exponential. */
typedef struct {
    vec zeroth, first, second, third;
} moments;

/* Over the inner term's exponential. `gap` is exp(-2 c m / u) - 1. */
INLINE moments pair_moments(vec c, vec m, vec gap) {
    vec outer = c + m, outer_gap = outer * gap, square_gap = outer * outer_gap;
    vec squares = c * c + m * m, minus_2m = -2 * m;
    return (moments){2 + gap, minus_2m - outer_gap, 2 * squares + square_gap,
                     minus_2m * (squares + 2 * c * c) - outer * square_gap};
}

/* Over (2 pi u^3)^(-1/2) exp(-w^2 / 2u). */
INLINE series small_time_series(vec inverse_u, vec w, vec m, vec step, vec gap) {
    mask far = w > FAR_START;
    vec double_gap = gap * (2 + gap), two_widths = step + step * gap; /* exp(-2 / u) */
    vec c = where(far, 1.0, 2.0), first_gap = where(far, gap, double_gap);
    moments first = pair_moments(c, m, first_gap);
    moments second = pair_moments(c + 2, m, first_gap + double_gap + first_gap * double_gap);
    vec ratio = step * two_widths * where(far, 1.0, two_widths);

    vec even = where(far, 1.0, step), odd = where(far, 1.0, -step);
    vec lone = where(far, 0.0, 1.0), lone_first = lone * w, lone_second = lone_first * w;
    moments sum = {
        lone + even * (first.zeroth + ratio * second.zeroth),
        lone_first + odd * (first.first + ratio * second.first),
        lone_second + even * (first.second + ratio * second.second),
        lone_second * w + odd * (first.third + ratio * second.third),
    };
    return (series){sum.first, sum.zeroth - sum.second * inverse_u,
                    0.5 * inverse_u * sum.third - 1.5 * sum.first};
}

/* Large times, with q = exp(-pi^2 u / 2): the logs of q^3, and of q^8. */
INLINE vec log_second_mode(vec u) { return -3 * HALF_PI_SQUARED * u; }
INLINE vec log_third_mode(vec u) { return -8 * HALF_PI_SQUARED * u; }

/* Over pi q. Sines of multiples come from Chebyshev's recurrence, over sin(pi w). */
INLINE series large_time_series(vec u, vec sine, vec cosine, vec q3, vec q8) {
    vec q6 = q3 * q3, q15 = q6 * q6 * q3;
    vec sine2 = 2 * cosine, sine3 = sine2 * sine2 - 1, sine4 = sine2 * sine3 - sine2;
    vec cosine2 = sine2 * cosine - 1, cosine3 = sine2 * cosine2 - cosine;
    vec cosine4 = sine2 * cosine3 - cosine2;
    vec second = q3 * sine2, third = q8 * sine3, fourth = q15 * sine4;
    return (series){
        sine * (1 + 2 * second + 3 * third + 4 * fourth),
        PI * cosine + 4 * PI * q3 * cosine2 + 9 * PI * q8 * cosine3 + 16 * PI * q15 * cosine4,
        -HALF_PI_SQUARED * u * sine * (1 + 8 * second + 27 * third + 64 * fourth),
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

INLINE exponentials exponentials_at(vec u, vec inverse_u, vec m) {
    mask large = u >= LARGE_TIME;
    return (exponentials){
        decay_of(where(large, log_second_mode(u), log_small_step(m, inverse_u))).value,
        decay_of(where(large, log_third_mode(u), log_small_gap(m, inverse_u))).less_one,
    };
}

INLINE series series_at(vec u, vec inverse_u, vec w, vec m, vec sine, vec cosine, exponentials e) {
    return choose_series(u >= LARGE_TIME, large_time_series(u, sine, cosine, e.first, 1 + e.second),
                         small_time_series(inverse_u, w, m, e.first, e.second));
}

/* The log of the series' leading exponential, over exp(-w^2 / 2u). */
INLINE vec leading_excess(vec u, vec inverse_u, vec w) {
    return where(u >= LARGE_TIME, 0.5 * w * w * inverse_u - HALF_PI_SQUARED * u, 0.0);
}
