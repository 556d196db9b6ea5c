/* The zero-inflated Poisson distribution (Lambert 1992, Technometrics 34):
 *
 *     p(0) = 1 - psi + psi exp(-mu),    p(k) = psi mu^k exp(-mu) / k!  for k >= 1.
 */
#include "kernel.h"
#include "links.h"
#include "poisson.h"

/* Below this, p(0) is summed in logs, because both of its terms may have underflowed. */
#define SMALLEST_PLAIN_MASS 1e-290

enum {
    VALUE, PSI, MU,
    LOG_FACTORIAL,
    WEIGHT, COMPLEMENT, LOG_WEIGHT, LOG_COMPLEMENT, WEIGHT_SLOPE,
    POISSON_ZERO, RATE, LOG_RATE,
    ZERO_LOGP, ZERO_D_PSI, ZERO_D_MU,
};

/* Off the support it is infinite, so that logp is -inf. */
TERMS(counts, COLUMNS(VALUE), COLUMNS(LOG_FACTORIAL)) {
    x[LOG_FACTORIAL] = where(is_count(x[VALUE]), vlog_factorial(x[VALUE]), INF);
}

/* An invalid psi or mu becomes NaN here, and from there ZERO_LOGP does. */
TERMS(weight, COLUMNS(PSI), SPAN(WEIGHT, WEIGHT_SLOPE)) {
    probability psi = read_probability(x[PSI], LINKED(PSI));
    x[WEIGHT] = where(psi.valid, psi.value, NOT_A_NUMBER);
    x[COMPLEMENT] = psi.complement;
    x[LOG_WEIGHT] = psi.log;
    x[LOG_COMPLEMENT] = psi.log_complement;
    x[WEIGHT_SLOPE] = psi.log_slope;
}

TERMS(rate, COLUMNS(MU), COLUMNS(RATE, LOG_RATE)) {
    positive mu = read_positive(x[MU], LINKED(MU));
    x[RATE] = where(mu.valid, mu.value, NOT_A_NUMBER);
    x[LOG_RATE] = mu.log;
}

/* Apart from its neighbours, so that no stage is one long chain of latencies. */
TERMS(decay, COLUMNS(RATE), COLUMNS(POISSON_ZERO)) { x[POISSON_ZERO] = vexp(-x[RATE]); }

TERMS(zero, SPAN(WEIGHT, LOG_COMPLEMENT) | COLUMNS(POISSON_ZERO, RATE),
      SPAN(ZERO_LOGP, ZERO_D_MU)) {
    vec poisson_zero = x[POISSON_ZERO], mass = x[COMPLEMENT] + x[WEIGHT] * poisson_zero;
    vec inverse_mass = 1 / mass, logp = vlog(mass);
    /* The chances that a zero came from the Poisson, and that it did not. */
    vec sampled = x[WEIGHT] * poisson_zero * inverse_mass, inflated = x[COMPLEMENT] * inverse_mass;
    mask tiny = mass < SMALLEST_PLAIN_MASS;
    if (RARELY(any(tiny))) {
        vec log_sampled = x[LOG_WEIGHT] - x[RATE];
        vec log_odds = where(x[LOG_COMPLEMENT] == -INF, INF, log_sampled - x[LOG_COMPLEMENT]);
        probability source = read_probability(log_odds, true);
        vec from_larger = where(log_odds > 0, log_sampled - source.log,
                                x[LOG_COMPLEMENT] - source.log_complement);
        logp = where(tiny, from_larger, logp);
        sampled = where(tiny, source.value, sampled);
        inflated = where(tiny, source.complement, inflated);
        /* At psi = 1 the partial is 1 - exp(mu). Where that overflows, keep it finite. */
        inverse_mass = vmin(DBL_MAX, inverse_mass);
    }
    x[ZERO_LOGP] = logp;
    x[ZERO_D_PSI] = (poisson_zero - 1) * inverse_mass;
    x[ZERO_D_MU] = -sampled;
    if (LINKED(PSI)) x[ZERO_D_PSI] = (poisson_zero - 1) * x[WEIGHT] * inflated;
    if (LINKED(MU)) x[ZERO_D_MU] *= vmin(DBL_MAX, x[RATE]);
}

DENSITY(density, COLUMNS(VALUE, LOG_FACTORIAL, LOG_WEIGHT, WEIGHT_SLOPE) | SPAN(RATE, ZERO_D_MU),
        COLUMNS(PSI, MU)) {
    vec k = x[VALUE], d_mu = k - x[RATE];
    vec logp = x[LOG_WEIGHT] + log_poisson(k, x[LOG_FACTORIAL], x[RATE], x[LOG_RATE], d_mu);
    if (!LINKED(MU)) d_mu /= x[RATE];
    /* The maximum turns the NaN of a value off the support into -inf. */
    x[LOGP] = where(k == 0, x[ZERO_LOGP], vmax(logp, -INF));
    x[D(PSI)] = where(k == 0, x[ZERO_D_PSI], x[WEIGHT_SLOPE]);
    x[D(MU)] = where(k == 0, x[ZERO_D_MU], d_mu);
    return x[ZERO_LOGP] == x[ZERO_LOGP];
}

DRAW(draw, COLUMNS(PSI, MU)) {
    if (!(x[PSI] >= 0 && x[PSI] <= 1 && x[MU] >= 0 && x[MU] < INF)) return NAN;
    return random->uniform(random->state) < x[PSI] ? random->poisson(random->state, x[MU]) : 0;
}

KERNEL = {
    .signature = "value, psi, mu",
    .requirement = ZERO_INFLATED_REQUIREMENT,
    .counts = COLUMNS(VALUE),
    .log_links = COLUMNS(MU),
    .logit_links = COLUMNS(PSI),
    .stages = {&counts, &weight, &rate, &decay, &zero, &density},
    .draw = &draw,
};
