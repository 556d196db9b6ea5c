/* The quantile of a truncated normal at the probability q = `value`; NaN unless q is in [0, 1].
 *
 * The textbook Phi^-1(Phi(a) + q (Phi(b) - Phi(a))) loses the distance to a bound that is close.
 * So it is only a first guess, which Newton's method on the log-odds finishes, in coordinates
 * whose origin is that bound. The partials follow from the log-odds being constant.
 */
#include "simd/normal_quantile.h"
#include "truncated_normal_odds.h"

/* The density is as good as exponential within this many SDs of a bound, ... */
#define CLOSE_TO_BOUND 1e-3
/* ... and throughout a tail that starts this far out. Each guess is then right to 6 digits. */
#define EXPONENTIAL_TAIL 1e4
enum { NEWTON_STEPS = 2 };
/* Within this many SDs of a bound the density is constant, and the odds could overflow. */
#define AT_BOUND 1e-200

/* Phi^-1(Phi(a) + q mass), from whichever side keeps the digits. */
INLINE vec textbook_quantile(vec q, vec a, vec b, vec log_mass) {
    vec log_p[2], log_cut[2] = {vnormal_logcdf(a), vnormal_logcdf(-b)};
    vec log_kept[2] = {vlog(q) + log_mass, vlog1p(-q) + log_mass};
    for (int side = 0; side < 2; side++)
        log_p[side] = vmax(log_cut[side], log_kept[side]) +
                      vsoftplus(-vabs(log_cut[side] - log_kept[side]));
    vec z = vlower_normal_quantile(vmin(log_p[0], log_p[1]));
    return where(log_p[0] < log_p[1], z, -z);
}

/* For q <= 1/2. */
INLINE void lower_quantile(vec *x) {
    vec q = x[VALUE], sigma = x[SIGMA];
    vec a = (x[LOWER] - x[MU]) / sigma, b = (x[UPPER] - x[MU]) / sigma;
    normal_interval whole = measure_between(x, LOWER, UPPER);
    vec centre = clamp(x[MU], x[LOWER], x[UPPER]), c = whole.nearest, log_mass = vlog(whole.mass);

    /* The distance from each bound if the density were exponential, at its rate there. */
    vec log_spread = log_mass + 0.5 * (x[LOWER] - centre) / sigma * (a + c);
    vec flat = vexp(vlog(q) + log_spread);
    vec from_lower = where(vabs(a * flat) < 1e-17, flat, -vlog1p(-a * flat) / a);
    vec from_upper = vlog(whole.at_a + q * (1 - whole.at_a)) / b;
    mask by_lower = from_lower < CLOSE_TO_BOUND;
    vec z = textbook_quantile(q, a, b, log_mass - 0.5 * c * c - HALF_LOG_2PI);
    vec guess = where(by_lower, from_lower, where(b < -EXPONENTIAL_TAIL, -from_upper, z - c));

    vec origin = where(by_lower, x[LOWER], centre), target = vlog1p(-q) - vlog(q);
    vec moved[FIRST_TERM] = {sigma * guess, x[MU] - origin, sigma, x[LOWER] - origin,
                             x[UPPER] - origin};
    odds o;
    for (int step = 0; o = odds_of_exceeding(moved), step < NEWTON_STEPS; step++) {
        vec change = (target - o.log_odds) / o.by[VALUE];
        moved[VALUE] += where(is_finite(change), sigma * change, 0.0);
    }

    mask at_bound = (q == 0) | (from_lower < AT_BOUND);
    vec offset = where(q == 0, 0.0, where(at_bound, sigma * flat, moved[VALUE]));
    x[LOGP] = clamp(where(at_bound, x[LOWER], origin) + offset, x[LOWER], x[UPPER]);
    FO_EACH(input, PARAMETERS)
        x[D(input)] = where(at_bound, (double)(input == LOWER), -o.by[input] / o.by[VALUE]);
    x[D(VALUE)] = sigma * where(at_bound, vexp(log_spread), -1 / (q * (1 - q) * o.by[VALUE]));
}

DENSITY(quantile, INPUTS, INPUTS) {
    mask reflected = x[VALUE] > 0.5, is_probability = (x[VALUE] >= 0) & (x[VALUE] <= 1);
    vec sign = where(reflected, -1.0, 1.0), y[FO_COLUMNS];
    y[VALUE] = where(reflected, 1 - x[VALUE], x[VALUE]);
    y[MU] = sign * x[MU];
    y[SIGMA] = x[SIGMA];
    y[LOWER] = where(reflected, -x[UPPER], x[LOWER]);
    y[UPPER] = where(reflected, -x[LOWER], x[UPPER]);
    lower_quantile(y);

    x[LOGP] = where(is_probability, sign * y[LOGP], NOT_A_NUMBER);
    x[D(VALUE)] = y[D(VALUE)];
    x[D(MU)] = y[D(MU)];
    x[D(SIGMA)] = sign * y[D(SIGMA)];
    x[D(LOWER)] = where(reflected, y[D(UPPER)], y[D(LOWER)]);
    x[D(UPPER)] = where(reflected, y[D(LOWER)], y[D(UPPER)]);
    FO_EACH(input, INPUTS) x[D(input)] = where(is_finite(x[LOGP]), x[D(input)], 0.0);
    return valid_truncation(x);
}

KERNEL = {
    .signature = TRUNCATED_SIGNATURE,
    .requirement = TRUNCATED_REQUIREMENT,
    .stages = {&quantile},
};
