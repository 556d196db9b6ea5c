/* The normal density and tail within a few SDs of the mean, for the hot loops.
 *
 * This takes half the operations of erf.h. The tail is the density times a rational function
 * that has every digit up to 4 SDs, and beyond that keeps its error small beside Phi(-4).
 * Worst measured error: 11 ulp within 4 SDs, mostly from rounding z^2.
 */
#pragma once

#include "erf.h"

/* Phi(-4), rounded up. A tail below this has only absolute accuracy. */
#define SMALLEST_QUICK_TAIL 3.2e-5
/* From here on both are 0. Their true values are below 1e-297. */
#define NEGLIGIBLE_Z 37.0

/* Relative error 5e-16. */
static const double MILLS_NUMERATOR[] = {
    1.2533141373155008, 1.252837888781863, 0.6334325931783914, 0.19132456156605285,
    0.03593890643275472, 0.003951265376219415, 0.00019950333886654622};
static const double MILLS_DENOMINATOR[] = {
    1.0, 1.7975045694508602, 1.4396072303410632, 0.6685045320605546, 0.1953279761300854,
    0.03613392532626417, 0.003951545634042709, 0.00019949200267108035, 2.2258090086389588e-10};
/* Absolute error 9e-17. */
static const double REDUCED_PDF[] = {
    0.3989422804014327, -0.19947114020071768, 0.04986778505017914, -0.008311297508307199,
    0.0010389121885430656, -0.00010389121950699053, 8.657601598389408e-06,
    -6.183970088689431e-07, 3.864987774053634e-08, -2.1536790542085635e-09,
    1.0763009723718347e-10};

/* Phi(-|z|), and phi(z) as `density`. Both are 0 at NaN. */
INLINE vec quick_normal_tail(vec z, vec *density) {
    mask matters = vabs(z) < NEGLIGIBLE_Z;
    *density = (vec){0};
    if (!any(matters)) return (vec){0};
    z = vmin(vabs(z), NEGLIGIBLE_Z);
    /* z^2 = r - 2 k log 2. No result is subnormal, so 2^k is an addition to the exponent. */
    vec square = z * z, rounded = square * (-0.5 * INVERSE_LOG_2) + 0x1.8p52;
    vec r = square + (rounded - 0x1.8p52) * (2 * LOG_2);
    vec scaled = (vec)((bits)polynomial(r, REDUCED_PDF) + ((bits)rounded << 52));
    *density = where(matters, scaled, 0.0);
    return *density * (polynomial(z, MILLS_NUMERATOR) / polynomial(z, MILLS_DENOMINATOR));
}
