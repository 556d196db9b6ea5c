/* The censored normal: a normal variable that is recorded as the bound whenever it passes one.
 * With z = (value - mu) / sigma,
 *
 *     p(value) = Phi(z) at the lower bound, Phi(-z) at the upper, and phi(z) / sigma between.
 *
 * As in PyMC's Censored, the bounds only choose the case. So their partials are 0, the value
 * has the slope of its case, and where the bounds are equal the lower one counts.
 */
#include "bounded_normal.h"
#include "simd/normal_tail.h"

enum {
    SUPPORTED_VALUE = FIRST_TERM,
    SIDE, /* -1 at the lower bound, 1 at the upper, else 0; NaN if the bounds are invalid. */
    INVERSE_SIGMA, LOG_NORMALISER,
    LOWER_LOG_MASS, LOWER_HAZARD, /* Terms of the parameters alone, so a group shares them. */
    UPPER_LOG_MASS, UPPER_HAZARD,
    LOWER_HEIGHT, LOWER_TAIL, UPPER_HEIGHT, UPPER_TAIL,
};

/* log(SMALLEST_QUICK_TAIL). A censored row below this is computed afresh, and carefully. */
#define SMALLEST_QUICK_LOG_MASS -10.3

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

/* With mu `inside` SDs inside a bound: the normal density at the bound, and the smaller of the
 * two tails there, made negative if that is the uncensored one. */
INLINE void measure_tail(vec inside, vec *height, vec *tail) {
    *tail = vcopysign(quick_normal_tail(inside, height), inside);
}

/* The censored log-mass and its hazard: a stage apart, since two short chains beat a long one. */
INLINE void measure_mass(vec height, vec tail, vec *log_mass, vec *hazard) {
    mask complement = vcopysign(splat(1.0), tail) < 0;
    *log_mass = where(complement, 0.0, -INF);
    if (all(tail == 0)) return;
    vec mass = vmax(DBL_MIN, where(complement, 1 + tail, tail));
    *log_mass = log_of_side(mass, complement, -tail);
    *hazard = height / mass;
}

TERMS(lower_tail, COLUMNS(MU, INVERSE_SIGMA, LOWER), COLUMNS(LOWER_HEIGHT, LOWER_TAIL)) {
    measure_tail((x[MU] - x[LOWER]) * x[INVERSE_SIGMA], &x[LOWER_HEIGHT], &x[LOWER_TAIL]);
}

TERMS(lower_mass, COLUMNS(LOWER_HEIGHT, LOWER_TAIL), COLUMNS(LOWER_LOG_MASS, LOWER_HAZARD)) {
    measure_mass(x[LOWER_HEIGHT], x[LOWER_TAIL], &x[LOWER_LOG_MASS], &x[LOWER_HAZARD]);
}

TERMS(upper_tail, COLUMNS(MU, INVERSE_SIGMA, UPPER), COLUMNS(UPPER_HEIGHT, UPPER_TAIL)) {
    measure_tail((x[UPPER] - x[MU]) * x[INVERSE_SIGMA], &x[UPPER_HEIGHT], &x[UPPER_TAIL]);
}

TERMS(upper_mass, COLUMNS(UPPER_HEIGHT, UPPER_TAIL), COLUMNS(UPPER_LOG_MASS, UPPER_HAZARD)) {
    measure_mass(x[UPPER_HEIGHT], x[UPPER_TAIL], &x[UPPER_LOG_MASS], &x[UPPER_HAZARD]);
}

DENSITY(density, COLUMNS(MU) | SPAN(SUPPORTED_VALUE, UPPER_HAZARD), INPUTS) {
    mask at_lower = x[SIDE] < 0, censored = x[SIDE] != 0;
    vec z = (x[SUPPORTED_VALUE] - x[MU]) * x[INVERSE_SIGMA];
    vec log_mass = where(at_lower, x[LOWER_LOG_MASS], x[UPPER_LOG_MASS]);
    vec hazard = where(at_lower, x[LOWER_HAZARD], x[UPPER_HAZARD]);
    mask far = censored & (log_mass < SMALLEST_QUICK_LOG_MASS);
    if (RARELY(any(far))) {
        vec slope, careful = vnormal_logcdf_and_slope(-x[SIDE] * z, &slope);
        log_mass = where(far, careful, log_mass);
        hazard = where(far, slope, hazard);
    }
    x[LOGP] = where(censored, log_mass, -0.5 * z * z - x[LOG_NORMALISER]);

    vec pull = where(censored, x[SIDE] * hazard, z);
    x[D(MU)] = pull * x[INVERSE_SIGMA];
    x[D(VALUE)] = -x[D(MU)];
    x[D(SIGMA)] = where(pull == 0, 0.0, pull * z) + (vabs(x[SIDE]) - 1);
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
    .statistics = "censored",
    .log_links = COLUMNS(SIGMA),
    .stages = {&classify, &scale, &lower_tail, &lower_mass, &upper_tail, &upper_mass, &density},
    .draw = &draw,
};
