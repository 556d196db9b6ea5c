/* The quantile function of the standard normal.
 *
 * With r = sqrt(-2 log p), it is one rational function of r for every p that a double can hold.
 * Worst measured error: 6 ulp.
 */
#pragma once

#include "erf.h"

#define MEDIAN_RADIUS 1.1774100225154747
#define LARGEST_RADIUS 39.0

/* Relative error 4e-17. */
static const double QUANTILE_NUMERATOR[] = {
    1.475664626635606, 4.270672103621504, 5.116500465747349, 3.3374231095115428,
    1.3148680054416726, 0.32698390324678234, 0.051447931197670355, 0.004934276209096761,
    0.0002685171011742175, 7.455039983633291e-06, 8.92368106951136e-08, 3.2241441307478055e-10};
static const double QUANTILE_DENOMINATOR[] = {
    1.0, 3.0581109787042795, 3.8749365731478416, 2.668332355178637, 1.1047171028517502,
    0.2871049418027925, 0.04699940289932484, 0.004663048075906339, 0.00026037692064081227,
    7.352803528834888e-06, 8.885782382582928e-08, 3.224139227503881e-10};

/* Solves r^2 = z^2 + 2 log(sqrt(2 pi) hazard(z)) for z > 0. Each step gains three digits. */
OUTLINE vec far_normal_quantile(vec radius) {
    vec z = radius;
    for (int step = 0; step < 5; step++)
        z = vsqrt(radius * radius - 2 * vlog(SQRT_2PI / vmills(z)));
    return where(radius == INF, INF, z);
}

/* The z with log Phi(z) = log_p, for log_p <= log(1/2). Near 0 its error is absolute. */
INLINE vec vlower_normal_quantile(vec log_p) {
    vec radius = vsqrt(-2 * log_p), s = radius - MEDIAN_RADIUS;
    vec z = s * polynomial(s, QUANTILE_NUMERATOR) / polynomial(s, QUANTILE_DENOMINATOR);
    mask far = radius > LARGEST_RADIUS;
    if (RARELY(any(far))) z = where(far, far_normal_quantile(radius), z);
    return -z;
}

/* The z with Phi(z) = p. NaN unless p is in [0, 1]. */
INLINE vec vnormal_quantile(vec p) {
    vec centred = p - 0.5;
    vec z = vcopysign(vlower_normal_quantile(vlog(vmin(1 - p, p))), centred);
    /* Near the median a Newton step on erf restores the relative accuracy. */
    vec polished = z - (0.5 * verf(z * (0.5 * SQRT_2)) - centred) / vnormal_pdf(z);
    return where(centred == 0, 0.0, where(vabs(centred) <= 0.25, polished, z));
}
