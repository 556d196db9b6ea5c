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
#include "simd/normal_tail.h"

enum {
    SUPPORTED_VALUE = FIRST_TERM,
    MASS, /* (Phi(b) - Phi(a)) exp(c^2 / 2); NaN if the parameters are invalid. */
    CENTRE, CENTRE_Z,       /* c in the data's units and in SDs. */
    MEAN, SQUARE,           /* E[Z - c] and E[Z^2 - c^2]. */
    LOWER_PULL, UPPER_PULL, /* The truncated Z's density at a and at b. */
    INVERSE_SIGMA,
    LOG_NORMALISER,
};

/* The plain difference of tails serves while it is above this share of them. It is less only
 * if the bounds are within about 0.1 SDs of each other. */
#define SMALLEST_PLAIN_SHARE 0.05

INLINE vec standardise(const vec *x, int column) {
    return (x[column] - x[MU]) * x[INVERSE_SIGMA];
}

TERMS(support, COLUMNS(VALUE, LOWER, UPPER), COLUMNS(SUPPORTED_VALUE)) {
    x[SUPPORTED_VALUE] = value_or_infinity(x);
}

TERMS(scale, COLUMNS(SIGMA), COLUMNS(INVERSE_SIGMA)) {
    vec inverse = 1 / x[SIGMA];
    x[INVERSE_SIGMA] = where(is_positive(inverse), inverse, NOT_A_NUMBER);
}

/* For far tails, narrow intervals and invalid parameters. */
INLINE void measure_carefully(vec *x, mask hard) {
    normal_interval in = measure_normal_interval(standardise(x, LOWER), standardise(x, UPPER),
                                                 (x[UPPER] - x[LOWER]) * x[INVERSE_SIGMA]);
    mask valid = is_finite(x[MU]) & (x[LOWER] < x[UPPER]);
    x[MASS] = where(hard, where(valid, INVERSE_SQRT_2PI * in.mass, NOT_A_NUMBER), x[MASS]);
    x[CENTRE] = where(hard, clamp(x[MU], x[LOWER], x[UPPER]), x[CENTRE]);
    x[CENTRE_Z] = where(hard, in.nearest, x[CENTRE_Z]);
    x[MEAN] = where(hard, in.mean, x[MEAN]);
    x[SQUARE] = where(hard, in.square, x[SQUARE]);
    x[LOWER_PULL] = where(hard, in.at_a / in.mass, x[LOWER_PULL]);
    x[UPPER_PULL] = where(hard, in.at_b / in.mass, x[UPPER_PULL]);
}

TERMS(moments, COLUMNS(MU, LOWER, UPPER, INVERSE_SIGMA), SPAN(MASS, UPPER_PULL)) {
    vec a = vmax(-NEGLIGIBLE_Z, standardise(x, LOWER));
    vec b = vmin(NEGLIGIBLE_Z, standardise(x, UPPER));
    vec phi_a, tail_a = quick_normal_tail(a, &phi_a);
    vec phi_b, tail_b = quick_normal_tail(b, &phi_b);
    /* Phi(z) = 1/2 + sign(z) (1/2 - Phi(-|z|)), with the halves summed apart. */
    x[MASS] = (vcopysign(splat(0.5), b) - vcopysign(splat(0.5), a)) +
              (vcopysign(tail_a, a) - vcopysign(tail_b, b));
    vec inverse_mass = 1 / x[MASS];
    x[CENTRE] = x[MU];
    x[MEAN] = (phi_a - phi_b) * inverse_mass;
    x[SQUARE] = 1 + (a * phi_a - b * phi_b) * inverse_mass;
    x[LOWER_PULL] = phi_a * inverse_mass;
    x[UPPER_PULL] = phi_b * inverse_mass;

    vec smallest = SMALLEST_QUICK_TAIL + SMALLEST_PLAIN_SHARE * (tail_a + tail_b);
    mask plain = (x[MASS] > smallest) & (a < b);
    if (RARELY(!all(plain))) measure_carefully(x, ~plain);
}

TERMS(normalise, COLUMNS(SIGMA, MASS), COLUMNS(LOG_NORMALISER)) {
    vec product = x[SIGMA] * x[MASS], logarithm = vlog(product);
    if (RARELY(any(product < DBL_MIN)))
        logarithm = where(product < DBL_MIN, vlog(x[SIGMA]) + vlog(x[MASS]), logarithm);
    x[LOG_NORMALISER] = logarithm + HALF_LOG_2PI;
}

DENSITY(density, COLUMNS(SUPPORTED_VALUE) | SPAN(CENTRE, LOG_NORMALISER), INPUTS) {
    vec offset = (x[SUPPORTED_VALUE] - x[CENTRE]) * x[INVERSE_SIGMA], z = x[CENTRE_Z] + offset;
    vec rise = offset * (z + x[CENTRE_Z]); /* z^2 - c^2 */
    x[LOGP] = -0.5 * rise - x[LOG_NORMALISER];
    x[D(VALUE)] = -z * x[INVERSE_SIGMA];
    x[D(MU)] = (offset - x[MEAN]) * x[INVERSE_SIGMA];
    x[D(SIGMA)] = (rise - x[SQUARE]) * x[INVERSE_SIGMA];
    x[D(LOWER)] = x[LOWER_PULL] * x[INVERSE_SIGMA];
    x[D(UPPER)] = -x[UPPER_PULL] * x[INVERSE_SIGMA];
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
    .stages = {&support, &scale, &moments, &normalise, &density},
    .draw = &draw,
};
