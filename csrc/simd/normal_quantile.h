/* The quantile function of the standard normal.
 *
 * Halley's method on log Phi, from a start within 0.3 of the root.
 * Worst measured error: see tests/test_special_functions.py.
 */
#pragma once

#include "erf.h"

enum { HALLEY_STEPS = 3 };

/* The z with log Phi(z) = log_p, for log_p <= log(1/2). Near 0 its error is absolute. */
OUTLINE vec vlower_normal_quantile(vec log_p) {
    vec radius = vsqrt(-2 * log_p), z = 2 * LOG_2 / radius - radius;
    for (int step = 0; step < HALLEY_STEPS; step++) {
        /* The last steps may pass 0 by a rounding error, which the mean excess bears. */
        vec excess = vmean_excess(-z), slope = excess - z;
        vec miss = (-0.5 * z * z - log_p) - vlog(SQRT_2PI * slope);
        z -= miss / (slope + 0.5 * miss * excess);
    }
    return where(log_p == -INF, -INF, z);
}

/* The z with Phi(z) = p. NaN unless p is in [0, 1]. */
INLINE vec vnormal_quantile(vec p) {
    vec centred = p - 0.5;
    vec z = vcopysign(vlower_normal_quantile(vlog(vmin(1 - p, p))), centred);
    /* Near the median a Newton step on erf restores the relative accuracy. */
    vec polished = z - (0.5 * verf(z * (0.5 * SQRT_2)) - centred) / vnormal_pdf(z);
    return where(centred == 0, 0.0, where(vabs(centred) <= 0.25, polished, z));
}
