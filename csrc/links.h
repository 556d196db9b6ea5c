/* Inputs that a kernel may get through a link: a rate as its log, a probability as its logit.
 *
 * Pass `LINKED(input)` as `linked`. Parts that the caller does not read cost nothing.
 */
#pragma once

#include "simd/log.h"

/* A finite number >= 0. When linked, `value` may overflow or underflow while `log` is exact. */
typedef struct {
    vec value, log;
    mask valid;
} positive;

INLINE positive read_positive(vec input, bool linked) {
    if (linked) return (positive){vexp(input), input, input < INF};
    return (positive){input, vlog(input), (input >= 0) & (input < INF)};
}

/* A p in [0, 1] and 1 - p, each with its log. The slopes are those of the two logs with
 * respect to the input as it came. */
typedef struct {
    vec value, complement, log, log_complement, log_slope, log_complement_slope;
    mask valid;
} probability;

INLINE probability read_probability(vec input, bool linked) {
    if (!linked) {
        /* A finite slope, so that a coefficient of 0 cancels it. */
        vec p = input, q = 1 - p, slope = vmin(DBL_MAX, 1 / p);
        return (probability){p, q, vlog(p), vlog1p(-p), slope, -1 / q, (p >= 0) & (p <= 1)};
    }
    vec odds = vexp(-vabs(input)), larger = 1 / (1 + odds), log_larger = -vlog1p(odds);
    vec p = where(input < 0, odds * larger, larger), q = where(input < 0, larger, odds * larger);
    vec log_p = log_larger + vmin(0.0, input), log_q = log_larger - vmax(0.0, input);
    return (probability){p, q, log_p, log_q, q, -p, input == input};
}
