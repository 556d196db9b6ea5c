/* Either tail of the zero-inflated Poisson distribution. With F and S the lower and the upper
 * tail of the Poisson, they are 1 - psi + psi F and psi S.
 */
#pragma once

#include "densities/poisson.h"
#include "kernel.h"
#include "series.h"

#define TAIL_SIGNATURE "value, psi, mu"

enum { VALUE, PSI, MU };

/* Term i is the Poisson probability of k + direction i. Its partial is for log mu. */
struct series {
    vec k, direction, mu, log_mu;
};

static log_mass series_term(const series *terms, vec i) {
    vec k = terms->k + terms->direction * i;
    vec excess = (terms->k - terms->mu) + terms->direction * i;
    vec logp = log_poisson(k, vlog_factorial(k), terms->mu, terms->log_mu, excess);
    return (log_mass){.log = logp, .d_first = excess};
}

INLINE series_step step_from(const series *terms, vec i) {
    mask up = terms->direction > 0;
    vec ratio = where(up, terms->mu, terms->k - i) / where(up, terms->k + i + 1, terms->mu);
    return (series_step){.ratio = ratio, .d_first = terms->direction};
}

INLINE vec series_roughness(const series *terms, vec i) {
    return 1 / vsqrt(terms->k + terms->direction * i);
}

/* `row` is the kernel's inputs, with a whole value >= 0 and mu > 0. */
static log_mass sum_tail(const void *row, mask upper, mask active) {
    const vec *x = row;
    series terms = {where(upper, x[VALUE] + 1, x[VALUE]), where(upper, 1.0, -1.0), x[MU],
                    vlog(x[MU])};
    return sum_series(&terms, where(upper, INF, x[VALUE] + 1), active);
}

INLINE mask are_valid_parameters(const vec *x) {
    return (x[PSI] >= 0) & (x[PSI] <= 1) & (x[MU] >= 0) & (x[MU] < INF);
}

/* F or S, with its partial for mu, for a value >= 0. */
INLINE log_mass poisson_tail(const vec *x, bool upper) {
    vec k = vfloor(x[VALUE]), row[] = {k, x[PSI], x[MU]};
    mask certain = (x[MU] == 0) | (k == INF);
    mask active = are_valid_parameters(x) & (k >= 0) & ~certain;
    log_mass tail = either_tail(sum_tail, row, k + 1 > x[MU], upper, active);
    tail = choose_mass(certain, fixed_mass(upper ? -INF : 0), tail);
    tail.d_first = where(certain, where(k == 0, -1.0, 0.0), tail.d_first / x[MU]);
    return tail;
}
