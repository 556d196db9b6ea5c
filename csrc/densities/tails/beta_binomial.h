/* Either tail of the beta-binomial distribution.
 *
 * The lower is p(k) + p(k - 1) + ... + p(0). The upper is a lower tail of the failures, whose
 * distribution has the shapes exchanged.
 */
#pragma once

#include "densities/beta_binomial.h"
#include "kernel.h"
#include "series.h"

#define TAIL_SIGNATURE "value, alpha, beta, n"
#define TAIL_REQUIREMENT TAIL_SHAPES_REQUIREMENT ", and a whole n from 0 to 2**53"

enum { VALUE, ALPHA, BETA, N };

/* Term i has k - i successes and m + i failures. */
struct series {
    vec k, m, a, b;
    shape_factor factor;
};

static log_mass series_term(const series *terms, vec i) {
    vec k = terms->k - i, m = terms->m + i, a = terms->a, b = terms->b;
    posterior_terms posterior = terms_of_posterior(k, m, a, b, count_factor(k, m), terms->factor);
    return join_terms(powers_of_ratios(k, m, a, b, posterior), posterior.factors);
}

INLINE series_step step_from(const series *terms, vec i) {
    vec k = terms->k - i, m = terms->m + i;
    vec inverse_a = 1 / (terms->a + (k - 1)), b = terms->b + m;
    return (series_step){(b * inverse_a) * (k / (m + 1)), -inverse_a, 1 / b};
}

INLINE vec series_roughness(const series *terms, vec i) {
    vec k = terms->k - i, m = terms->m + i;
    vec a = terms->a, b = terms->b;
    vec curvature = vabs(a - 1) / (a + k) / k + vabs(b - 1) / (b + m) / m;
    return vsqrt(curvature) + 3 / vmin(k, m);
}

/* `row` is the kernel's inputs, with a whole value in [0, n). */
static log_mass sum_tail(const void *row, mask upper, mask active) {
    const vec *x = row;
    vec k = where(upper, x[N] - x[VALUE] - 1, x[VALUE]);
    vec a = where(upper, x[BETA], x[ALPHA]), b = where(upper, x[ALPHA], x[BETA]);
    series terms = {k, x[N] - k, a, b, factor_of_shapes(a, b)};
    return swap_partials(upper, sum_series(&terms, k + 1, active));
}

INLINE mask beta_binomial_tail(vec *x, bool upper) {
    mask valid = are_valid_shapes(x[ALPHA], x[BETA]) & is_count(x[N]) & (x[N] <= 0x1p53);
    valid &= vmin(x[ALPHA], x[BETA]) >= SMALLEST_TAIL_SHAPE;
    vec k = vfloor(x[VALUE]), row[] = {k, x[ALPHA], x[BETA], x[N]};
    mask above_mean = k + 0.5 > x[N] * (x[ALPHA] / (x[ALPHA] + x[BETA]));
    log_mass tail = either_tail(sum_tail, row, above_mean, upper, valid & (k >= 0) & (k < x[N]));
    tail = choose_mass(k < 0, fixed_mass(upper ? 0 : -INF), tail);
    tail = choose_mass(k >= x[N], fixed_mass(upper ? -INF : 0), tail);
    x[LOGP] = where(k == k, tail.log, k);
    x[D(ALPHA)] = tail.d_first;
    x[D(BETA)] = tail.d_second;
    return valid;
}
