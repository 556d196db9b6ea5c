/* The censored normal: a normal variable that is recorded as the bound whenever it passes one.
 * With z = (value - mu) / sigma,
 *
 *     p(value) = Phi(z) at the lower bound, Phi(-z) at the upper, and phi(z) / sigma between.
 *
 * As in PyMC's Censored, the bounds only choose the case. So their partials are 0, the value
 * has the slope of its case, and where the bounds are equal the lower one counts.
 */
#include "bounded_normal.h"
#include "simd/erf.h"

enum {
    SUPPORTED_VALUE = FIRST_TERM,
    SIDE, /* -1 at the lower bound, 1 at the upper, else 0; NaN if the bounds are invalid. */
    INVERSE_SIGMA, LOG_NORMALISER,
    LOWER_LOG_MASS, LOWER_HAZARD, /* Terms of the parameters alone, so a group shares them. */
    UPPER_LOG_MASS, UPPER_HAZARD,
};

TERMS(classify, COLUMNS(VALUE, LOWER, UPPER), COLUMNS(SUPPORTED_VALUE, SIDE)) {
    vec side = where(x[VALUE] == x[LOWER], -1.0, where(x[VALUE] == x[UPPER], 1.0, 0.0));
    x[SIDE] = where(x[LOWER] <= x[UPPER], where(is_finite(x[VALUE]), side, 0.0), NOT_A_NUMBER);
    x[SUPPORTED_VALUE] = value_or_infinity(x);
}

TERMS(scale, COLUMNS(SIGMA), COLUMNS(INVERSE_SIGMA, LOG_NORMALISER)) {
    if (LINKED(SIGMA)) {
        x[INVERSE_SIGMA] = vexp(-x[SIGMA]);
        x[LOG_NORMALISER] = x[SIGMA] + HALF_LOG_2PI;
    } else {
        x[INVERSE_SIGMA] = 1 / x[SIGMA];
        x[LOG_NORMALISER] = vlog(x[SIGMA]) + HALF_LOG_2PI;
    }
}

TERMS(lower_mass, COLUMNS(MU, INVERSE_SIGMA, LOWER), COLUMNS(LOWER_LOG_MASS, LOWER_HAZARD)) {
    if (!any(is_finite(x[LOWER]))) return;
    vec z = (x[LOWER] - x[MU]) * x[INVERSE_SIGMA];
    x[LOWER_LOG_MASS] = vnormal_logcdf_and_slope(z, &x[LOWER_HAZARD]);
}

TERMS(upper_mass, COLUMNS(MU, INVERSE_SIGMA, UPPER), COLUMNS(UPPER_LOG_MASS, UPPER_HAZARD)) {
    if (!any(is_finite(x[UPPER]))) return;
    vec z = (x[UPPER] - x[MU]) * x[INVERSE_SIGMA];
    x[UPPER_LOG_MASS] = vnormal_logcdf_and_slope(-z, &x[UPPER_HAZARD]);
}

DENSITY(density, COLUMNS(MU) | SPAN(SUPPORTED_VALUE, UPPER_HAZARD), INPUTS) {
    mask at_lower = x[SIDE] < 0, at_upper = x[SIDE] > 0;
    vec z = (x[SUPPORTED_VALUE] - x[MU]) * x[INVERSE_SIGMA];
    vec between = -0.5 * z * z - x[LOG_NORMALISER];
    x[LOGP] = where(at_lower, x[LOWER_LOG_MASS], where(at_upper, x[UPPER_LOG_MASS], between));

    vec pull = where(at_lower, -x[LOWER_HAZARD], where(at_upper, x[UPPER_HAZARD], z));
    x[D(MU)] = pull * x[INVERSE_SIGMA];
    x[D(VALUE)] = -x[D(MU)];
    x[D(SIGMA)] = pull * z + (vabs(x[SIDE]) - 1);
    if (!LINKED(SIGMA)) x[D(SIGMA)] *= x[INVERSE_SIGMA];
    return is_finite(x[MU] + x[SIDE]) & is_positive(x[INVERSE_SIGMA]);
}

DRAW(draw, PARAMETERS) {
    if (!(isfinite(x[MU]) && x[SIGMA] > 0 && x[SIGMA] < INF && x[LOWER] <= x[UPPER])) return NAN;
    double latent = x[MU] + x[SIGMA] * random->normal(random->state);
    return clamp(splat(latent), splat(x[LOWER]), splat(x[UPPER]))[0];
}

KERNEL = {
    .signature = CENSORED_SIGNATURE,
    .requirement = CENSORED_REQUIREMENT,
    .log_links = COLUMNS(SIGMA),
    .stages = {&classify, &scale, &lower_mass, &upper_mass, &density},
    .draw = &draw,
};
