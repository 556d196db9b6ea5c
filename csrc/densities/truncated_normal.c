/* The truncated normal. With z, a and b the value and the bounds in SDs from mu,
 *
 *     p(value) = phi(z) / (sigma (Phi(b) - Phi(a))).
 *
 * The partials for mu and sigma are (z - E[Z]) / sigma and (z^2 - E[Z^2]) / sigma, with the
 * moments of the truncated Z. In a far tail all these differences cancel, so z is measured
 * from a centre c: mu itself as a rule, and there the nearer bound.
 */
#include "bounded_normal.h"
#include "random/truncated_normal.h"
#include "simd/normal_interval.h"

enum {
    SUPPORTED_VALUE = FIRST_TERM,
    LOWER_HEIGHT, LOWER_TAIL, /* exp(-a^2 / 2), and its integral away from mu. */
    UPPER_HEIGHT, UPPER_TAIL,
    INVERSE_SIGMA,
    CENTRE, CENTRE_Z, /* c in the data's units and in SDs. */
    LOG_NORMALISER,   /* log(sigma (Phi(b) - Phi(a)) / phi(c)); NaN if invalid. */
    MEAN, SQUARE,     /* E[Z - c] and E[Z^2 - c^2]. */
    LOWER_DENSITY, UPPER_DENSITY,
};

/* The plain difference of tails serves while the mass is above this, which is 4 SDs out, ... */
#define SMALLEST_PLAIN_MASS 1e-4
/* ... and above this share of the tails, which is a width of about 0.1 SDs. */
#define SMALLEST_PLAIN_SHARE 0.05
/* A bound that is farther than this from mu cuts off nothing. */
#define NEGLIGIBLE_Z 37.0

INLINE vec standardise(const vec *x, int column) {
    return (x[column] - x[MU]) * x[INVERSE_SIGMA];
}

INLINE void measure_tail(vec z, vec *height, vec *tail) {
    mask matters = vabs(z) < NEGLIGIBLE_Z;
    if (!any(matters)) return;
    z = vmin(vabs(z), NEGLIGIBLE_Z);
    *height = where(matters, vexp(-0.5 * z * z), 0.0);
    *tail = *height * vmills(z);
}

TERMS(support, COLUMNS(VALUE, LOWER, UPPER), COLUMNS(SUPPORTED_VALUE)) {
    x[SUPPORTED_VALUE] = value_or_infinity(x);
}

TERMS(scale, COLUMNS(SIGMA), COLUMNS(INVERSE_SIGMA)) { x[INVERSE_SIGMA] = 1 / x[SIGMA]; }

TERMS(lower_tail, COLUMNS(MU, INVERSE_SIGMA, LOWER), COLUMNS(LOWER_HEIGHT, LOWER_TAIL)) {
    measure_tail(standardise(x, LOWER), &x[LOWER_HEIGHT], &x[LOWER_TAIL]);
}

TERMS(upper_tail, COLUMNS(MU, INVERSE_SIGMA, UPPER), COLUMNS(UPPER_HEIGHT, UPPER_TAIL)) {
    measure_tail(standardise(x, UPPER), &x[UPPER_HEIGHT], &x[UPPER_TAIL]);
}

/* For far tails, narrow intervals and invalid parameters. */
INLINE void normalise_carefully(vec *x, mask hard) {
    normal_interval in = measure_normal_interval(standardise(x, LOWER), standardise(x, UPPER),
                                                 (x[UPPER] - x[LOWER]) * x[INVERSE_SIGMA]);
    mask valid = valid_truncation(x) & is_finite(x[INVERSE_SIGMA]);
    vec log_normaliser = where(valid, vlog(x[SIGMA]) + vlog(in.mass), NOT_A_NUMBER);
    x[CENTRE] = where(hard, clamp(x[MU], x[LOWER], x[UPPER]), x[CENTRE]);
    x[CENTRE_Z] = where(hard, in.nearest, x[CENTRE_Z]);
    x[LOG_NORMALISER] = where(hard, log_normaliser, x[LOG_NORMALISER]);
    x[MEAN] = where(hard, in.mean, x[MEAN]);
    x[SQUARE] = where(hard, in.square, x[SQUARE]);
    x[LOWER_DENSITY] = where(hard, in.at_a / in.mass * x[INVERSE_SIGMA], x[LOWER_DENSITY]);
    x[UPPER_DENSITY] = where(hard, in.at_b / in.mass * x[INVERSE_SIGMA], x[UPPER_DENSITY]);
}

TERMS(normalise, PARAMETERS | SPAN(LOWER_HEIGHT, INVERSE_SIGMA), SPAN(CENTRE, UPPER_DENSITY)) {
    vec a = vmax(-NEGLIGIBLE_Z, standardise(x, LOWER));
    vec b = vmin(NEGLIGIBLE_Z, standardise(x, UPPER));
    vec mass = where((a < 0) & (b > 0), SQRT_2PI, 0.0) +
               where(a < 0, -x[LOWER_TAIL], x[LOWER_TAIL]) +
               where(b > 0, -x[UPPER_TAIL], x[UPPER_TAIL]);
    vec inverse_mass = 1 / mass;
    vec at_a = x[LOWER_HEIGHT] * inverse_mass, at_b = x[UPPER_HEIGHT] * inverse_mass;
    x[CENTRE] = x[MU];
    x[LOG_NORMALISER] = vlog(x[SIGMA] * mass);
    x[MEAN] = at_a - at_b;
    x[SQUARE] = 1 + a * at_a - b * at_b;
    x[LOWER_DENSITY] = at_a * x[INVERSE_SIGMA];
    x[UPPER_DENSITY] = at_b * x[INVERSE_SIGMA];

    vec smallest = SMALLEST_PLAIN_MASS + SMALLEST_PLAIN_SHARE * (x[LOWER_TAIL] + x[UPPER_TAIL]);
    mask plain = (mass > smallest) & (a < b) & (vabs(x[LOG_NORMALISER]) < 690);
    if (RARELY(!all(plain))) normalise_carefully(x, ~plain);
}

DENSITY(density, COLUMNS(SUPPORTED_VALUE) | SPAN(INVERSE_SIGMA, UPPER_DENSITY), INPUTS) {
    vec offset = (x[SUPPORTED_VALUE] - x[CENTRE]) * x[INVERSE_SIGMA], z = x[CENTRE_Z] + offset;
    vec rise = offset * (z + x[CENTRE_Z]); /* z^2 - c^2 */
    x[LOGP] = -0.5 * rise - x[LOG_NORMALISER];
    x[D(VALUE)] = -z * x[INVERSE_SIGMA];
    x[D(MU)] = (offset - x[MEAN]) * x[INVERSE_SIGMA];
    x[D(SIGMA)] = (rise - x[SQUARE]) * x[INVERSE_SIGMA];
    x[D(LOWER)] = x[LOWER_DENSITY];
    x[D(UPPER)] = -x[UPPER_DENSITY];
    return is_finite(x[LOG_NORMALISER]);
}

DRAW(draw, PARAMETERS) {
    if (!(isfinite(x[MU]) && x[SIGMA] > 0 && x[SIGMA] < INF && x[LOWER] < x[UPPER])) return NAN;
    return draw_truncated_normal(random, x[MU], x[SIGMA], x[LOWER], x[UPPER]);
}

KERNEL = {
    .signature = TRUNCATED_SIGNATURE,
    .requirement = TRUNCATED_REQUIREMENT,
    .statistics = "normal",
    .stages = {&support, &scale, &lower_tail, &upper_tail, &normalise, &density},
    .draw = &draw,
};
