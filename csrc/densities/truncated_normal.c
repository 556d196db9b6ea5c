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
#include "simd/normal_quantile.h"
#include "simd/normal_tail.h"

enum {
    SUPPORTED_VALUE = FIRST_TERM,
    MASS, /* (Phi(b) - Phi(a)) exp(c^2 / 2); NaN if the parameters are invalid. */
    CENTRE, CENTRE_Z,       /* c in the data's units and in SDs. */
    MEAN, SQUARE,           /* E[Z - c] and E[Z^2 - c^2]. */
    LOWER_PULL, UPPER_PULL, /* The truncated Z's density at a and at b. */
    INVERSE_SIGMA,
    LOG_NORMALISER,
    BELOW, WITHIN, ABOVE, /* For draws: the normal's three masses; WITHIN is 0 if too coarse. */
};

/* The plain difference of tails serves while it is above this share of them, which takes bounds
 * about 0.1 SDs apart. Draws, which form no moments, need less. */
#define SHARE_FOR_MOMENTS 0.05
#define SHARE_FOR_DRAWS 1e-3

INLINE vec standardise(const vec *x, int column) {
    return (x[column] - x[MU]) * x[INVERSE_SIGMA];
}

typedef struct {
    vec a, b, phi_a, phi_b, tail_a, tail_b, mass;
} plain_interval;

INLINE plain_interval measure_plainly(const vec *x) {
    plain_interval in = {.a = vmax(-NEGLIGIBLE_Z, standardise(x, LOWER)),
                         .b = vmin(NEGLIGIBLE_Z, standardise(x, UPPER))};
    in.tail_a = quick_normal_tail(in.a, &in.phi_a);
    in.tail_b = quick_normal_tail(in.b, &in.phi_b);
    /* Phi(z) = 1/2 + sign(z) (1/2 - Phi(-|z|)), with the halves summed apart. */
    in.mass = (vcopysign(splat(0.5), in.b) - vcopysign(splat(0.5), in.a)) +
              (vcopysign(in.tail_a, in.a) - vcopysign(in.tail_b, in.b));
    return in;
}

/* Valid, not in a far tail, and with a mass above some share of the tails that cancelled in it. */
INLINE mask is_plain(plain_interval in, double share) {
    return (in.mass > SMALLEST_QUICK_TAIL + share * (in.tail_a + in.tail_b)) & (in.a < in.b);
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
    plain_interval in = measure_plainly(x);
    vec inverse_mass = 1 / in.mass;
    x[MASS] = in.mass;
    x[CENTRE] = x[MU];
    x[MEAN] = (in.phi_a - in.phi_b) * inverse_mass;
    x[SQUARE] = 1 + (in.a * in.phi_a - in.b * in.phi_b) * inverse_mass;
    x[LOWER_PULL] = in.phi_a * inverse_mass;
    x[UPPER_PULL] = in.phi_b * inverse_mass;
    mask plain = is_plain(in, SHARE_FOR_MOMENTS);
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

TERMS(partition, COLUMNS(MU, LOWER, UPPER, INVERSE_SIGMA), SPAN(BELOW, ABOVE)) {
    plain_interval in = measure_plainly(x);
    x[BELOW] = where(in.a < 0, in.tail_a, 1 - in.tail_a);
    x[WITHIN] = where(is_plain(in, SHARE_FOR_DRAWS), in.mass, 0.0);
    x[ABOVE] = where(in.b > 0, in.tail_b, 1 - in.tail_b);
}

/* Draws are by inversion; in far tails and narrow intervals, by rejection. */
#define DRAW_READS (PARAMETERS | SPAN(BELOW, ABOVE))

DRAW(uniform_or_rejection, DRAW_READS) {
    if (x[WITHIN] > 0) return random->uniform(random->state);
    return draw_truncated_normal(random, x[MU], x[SIGMA], x[LOWER], x[UPPER]);
}

TERMS(invert, DRAW_READS | COLUMN(FO_RESULT), COLUMN(FO_RESULT)) {
    mask inverted = x[WITHIN] > 0;
    if (!any(inverted)) return;
    /* Half a step of the uniform's grid keeps both ends open. */
    vec u = x[FO_RESULT], left = x[BELOW] + (u + 0x1p-54) * x[WITHIN];
    vec right = x[ABOVE] + ((1 - u) - 0x1p-54) * x[WITHIN];
    vec log_p = vlog(where(inverted, vmin(left, right), 0.5));
    vec z = vcopysign(vlower_normal_quantile(log_p), left - right);
    x[FO_RESULT] = where(inverted, clamp(x[MU] + x[SIGMA] * z, x[LOWER], x[UPPER]), u);
}

FINISHED_DRAW(draw, DRAW_READS, uniform_or_rejection, invert);

KERNEL = {
    .signature = TRUNCATED_SIGNATURE,
    .requirement = TRUNCATED_REQUIREMENT,
    .statistics = "normal",
    .stages = {&support, &scale, &moments, &normalise, &partition, &density},
    .draw = &draw,
};
