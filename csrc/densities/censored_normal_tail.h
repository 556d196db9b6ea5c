/* The two tails of a censored normal: the normal's own, from the lower bound up to but not
 * including the upper.
 */
#pragma once

#include "bounded_normal.h"
#include "simd/erf.h"

/* Writes log P(X > value) if `side` is 1 and log P(X <= value) if it is -1, with the partials. */
INLINE mask censored_log_tail(vec *x, double side) {
    vec inverse_sigma = 1 / x[SIGMA], slope;
    vec z = where(x[VALUE] >= x[UPPER], INF,
                  where(x[VALUE] < x[LOWER], -INF, (x[VALUE] - x[MU]) * inverse_sigma));
    x[LOGP] = vnormal_logcdf_and_slope(-side * z, &slope);
    x[D(MU)] = where(slope == 0, 0.0, side * slope * inverse_sigma);
    x[D(VALUE)] = -x[D(MU)];
    x[D(SIGMA)] = where(slope == 0, 0.0, z * x[D(MU)]);
    return valid_censoring(x);
}
