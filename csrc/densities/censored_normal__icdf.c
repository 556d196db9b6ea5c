/* The quantile of a censored normal at the probability `value`: the normal's own, moved to a
 * bound that it passes. NaN unless the probability is in [0, 1].
 */
#include "bounded_normal.h"
#include "simd/normal_quantile.h"

enum { Z = FIRST_TERM, DENSITY_AT_Z };

TERMS(standard_quantile, COLUMNS(VALUE), COLUMNS(Z, DENSITY_AT_Z)) {
    x[Z] = vnormal_quantile(x[VALUE]);
    x[DENSITY_AT_Z] = vnormal_pdf(x[Z]);
}

DENSITY(quantile, PARAMETERS | COLUMNS(Z, DENSITY_AT_Z), INPUTS) {
    vec latent = x[MU] + x[SIGMA] * x[Z];
    mask below = latent < x[LOWER], above = latent > x[UPPER];
    mask between = ~(below | above) & is_finite(latent);
    x[LOGP] = clamp(latent, x[LOWER], x[UPPER]);
    x[D(VALUE)] = where(between, x[SIGMA] / x[DENSITY_AT_Z], 0.0);
    x[D(MU)] = where(between, 1.0, 0.0);
    x[D(SIGMA)] = where(between, x[Z], 0.0);
    x[D(LOWER)] = where(below, 1.0, 0.0);
    x[D(UPPER)] = where(above, 1.0, 0.0);
    return valid_censoring(x);
}

KERNEL = {
    .signature = CENSORED_SIGNATURE,
    .requirement = CENSORED_REQUIREMENT,
    .stages = {&standard_quantile, &quantile},
};
