/* The stages of the diffusion density without ranges, which all the diffusion kernels share.
 *
 * In units of the threshold a, let u = (|value| - non_decision) / a^2 be the decision time, w the
 * distance from the start to the boundary reached, mu the drift towards it and eta its SD. Then
 *
 *     f = g(u, w) / (a^2 sqrt(s)) exp(w^2 / 2u - (w - mu u)^2 / 2us),   s = 1 + eta^2 u,
 *
 * with g from series.h. See Blurton, Kesselmeier and Gondan (2017), J. Math. Psychol. 76.
 */
#pragma once

#include "kernel.h"
#include "series.h"

enum {
    VALUE, DRIFT, THRESHOLD, NON_DECISION, BIAS, DRIFT_SD,
    BIAS_RANGE, NON_DECISION_RANGE, LAPSE, LAPSE_WINDOW, DEADLINE, /* The full model only. */
    INVERSE_THRESHOLD, ETA_SQUARED, SINE, COSINE,
    TIME, INVERSE_TIME, DISTANCE, GAP, FIRST_EXPONENTIAL, SECOND_EXPONENTIAL,
    SERIES, SERIES_BY_START, SERIES_BY_LOG_TIME,
    FIRST_FREE_COLUMN,
};

/* x for an upper response, and -x for a lower one. */
INLINE vec towards(vec value, vec x) { return (vec)((bits)x ^ ((bits)value & (bits)splat(-0.0))); }

TERMS(scale, COLUMNS(THRESHOLD), COLUMNS(INVERSE_THRESHOLD)) {
    x[INVERSE_THRESHOLD] = 1 / x[THRESHOLD];
}

TERMS(start, COLUMNS(BIAS), COLUMNS(SINE, COSINE)) {
    x[SINE] = start_sine(x[BIAS], 1 - x[BIAS]);
    x[COSINE] = start_cosine(x[BIAS]);
}

/* NaN marks invalid parameters, so that rows need not check them again. */
TERMS(variability, SPAN(THRESHOLD, DRIFT_SD), COLUMNS(ETA_SQUARED)) {
    mask valid = is_positive(x[THRESHOLD]) & (x[BIAS] > 0) & (x[BIAS] < 1) &
                 (x[NON_DECISION] >= 0) & (x[NON_DECISION] < INF) &
                 (x[DRIFT_SD] >= 0) & (x[DRIFT_SD] < INF);
    vec eta = x[DRIFT_SD] * x[THRESHOLD];
    x[ETA_SQUARED] = where(valid, eta * eta, NOT_A_NUMBER);
}

INLINE mask five_are_valid(const vec *x) { return is_finite(x[DRIFT]) & (x[ETA_SQUARED] >= 0); }

/* The rest is one formula, cut into short stages so that the processor can overlap rows. */
TERMS(passage, COLUMNS(VALUE, NON_DECISION, BIAS, INVERSE_THRESHOLD), SPAN(TIME, GAP)) {
    mask upper = x[VALUE] > 0;
    vec seconds = vmax(0.0, vabs(x[VALUE]) - x[NON_DECISION]), above = 1 - x[BIAS];
    x[TIME] = seconds * x[INVERSE_THRESHOLD] * x[INVERSE_THRESHOLD];
    x[INVERSE_TIME] = 1 / x[TIME];
    x[DISTANCE] = where(upper, above, x[BIAS]);
    x[GAP] = gap_to_boundary(x[DISTANCE], where(upper, x[BIAS], above));
}

TERMS(decays, COLUMNS(TIME, INVERSE_TIME, GAP), SPAN(FIRST_EXPONENTIAL, SECOND_EXPONENTIAL)) {
    exponentials e = exponentials_at(x[TIME], x[INVERSE_TIME], x[GAP]);
    x[FIRST_EXPONENTIAL] = e.first;
    x[SECOND_EXPONENTIAL] = e.second;
}

TERMS(sums, COLUMNS(VALUE) | SPAN(SINE, SECOND_EXPONENTIAL), SPAN(SERIES, SERIES_BY_LOG_TIME)) {
    exponentials e = {x[FIRST_EXPONENTIAL], x[SECOND_EXPONENTIAL]};
    series g = series_at(x[TIME], x[INVERSE_TIME], x[DISTANCE], x[GAP], x[SINE],
                         towards(x[VALUE], -x[COSINE]), e);
    x[SERIES] = g.value;
    if (context.wanted) {
        x[SERIES_BY_START] = g.by_start;
        x[SERIES_BY_LOG_TIME] = g.by_log_time;
    }
}

#define FIVE_PARAMETER_STAGES &scale, &start, &variability, &passage, &decays, &sums
#define FIVE_PARAMETER_READS                                                           \
    (COLUMNS(VALUE, DRIFT, THRESHOLD, DRIFT_SD, INVERSE_THRESHOLD, ETA_SQUARED) |      \
     SPAN(TIME, DISTANCE) | SPAN(SERIES, SERIES_BY_LOG_TIME))

/* For factors whose product leaves the range of a double. */
OUTLINE vec log_of_factors(vec sum, vec u, vec inverse_spread, vec threshold) {
    vec leading = where(u >= LARGE_TIME, log(PI), -1.5 * vlog(u) - HALF_LOG_2PI);
    return vlog(sum) + leading + 0.5 * vlog(inverse_spread) - 2 * vlog(threshold);
}

/* Returns the log-density, and writes its partials from by[VALUE] to by[DRIFT_SD]. */
INLINE vec five_parameter_density(const vec *x, fo_context context, vec *by) {
    vec u = x[TIME], inverse_u = x[INVERSE_TIME], w = x[DISTANCE], a = x[THRESHOLD];
    vec mu = towards(x[VALUE], x[DRIFT] * a), inverse_spread = 1 / (1 + x[ETA_SQUARED] * u);
    vec shortfall = w - mu * u, pull = shortfall * inverse_spread;
    vec exponent = leading_excess(u, inverse_u, w) - 0.5 * shortfall * pull * inverse_u;

    vec inverse_a2 = x[INVERSE_THRESHOLD] * x[INVERSE_THRESHOLD], sum = x[SERIES] * inverse_a2;
    vec leading = where(u >= LARGE_TIME, PI * PI, inverse_u * inverse_u * (0.5 / PI * inverse_u));
    vec damped = sum * sum * inverse_spread, squared_factor = damped * leading;
    vec logp = exponent + 0.5 * vlog(squared_factor);
    mask extreme = ~(is_finite(logp) & (damped > 1e-300));
    if (RARELY(any(extreme))) {
        vec careful = splat(-INF);
        if (any(extreme & (u > 0)))
            careful = exponent + log_of_factors(x[SERIES], u, inverse_spread, a);
        careful = where(x[VALUE] == x[VALUE], where(careful < INF, careful, -INF), NOT_A_NUMBER);
        logp = where(extreme, careful, logp);
    }
    if (!context.wanted) return logp;

    /* The mean and the variance of this trial's drift, given its response. */
    vec drift = mu + x[ETA_SQUARED] * pull, variance = x[ETA_SQUARED] * inverse_spread;
    vec inverse_sum = 1 / x[SERIES], by_log_time = x[SERIES_BY_LOG_TIME] * inverse_sum;
    by[NON_DECISION] = (0.5 * (drift * drift + variance) - by_log_time * inverse_u) * inverse_a2;
    by[VALUE] = towards(x[VALUE], -by[NON_DECISION]);
    by[DRIFT] = towards(x[VALUE], a * pull);
    by[THRESHOLD] = (w * drift - 2 - 2 * by_log_time) * x[INVERSE_THRESHOLD];
    by[BIAS] = towards(x[VALUE], -drift - x[SERIES_BY_START] * inverse_sum);
    by[DRIFT_SD] = x[DRIFT_SD] * a * a * (pull * pull - u * inverse_spread);
    return logp;
}
