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
    INVERSE_THRESHOLD, ETA_SQUARED,
    SHAPES, SLOPES = SHAPES + MODES, LAST_SLOPE = SLOPES + MODES - 1,
    INVERSE_SPREAD, TIME, INVERSE_TIME, DISTANCE, GAP, FIRST_EXPONENTIAL, SECOND_EXPONENTIAL,
    SERIES, SERIES_BY_START, SERIES_BY_LOG_TIME, SQUARED_FACTOR, LOG_SQUARED_FACTOR,
    FIRST_FREE_COLUMN,
};

TERMS(scale, COLUMNS(THRESHOLD), COLUMNS(INVERSE_THRESHOLD)) {
    x[INVERSE_THRESHOLD] = 1 / x[THRESHOLD];
}

/* The modes for an upper response. */
TERMS(start, COLUMNS(BIAS), SPAN(SHAPES, LAST_SLOPE)) {
    modes at = modes_at(1 - x[BIAS], x[BIAS]);
    UNROLL for (int k = 0; k < MODES; k++) x[SHAPES + k] = at.shape[k], x[SLOPES + k] = at.slope[k];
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
TERMS(passage, COLUMNS(VALUE, NON_DECISION, BIAS, INVERSE_THRESHOLD, ETA_SQUARED),
      SPAN(INVERSE_SPREAD, GAP)) {
    mask upper = x[VALUE] > 0;
    vec seconds = vmax(0.0, vabs(x[VALUE]) - x[NON_DECISION]), above = 1 - x[BIAS];
    x[TIME] = seconds * x[INVERSE_THRESHOLD] * x[INVERSE_THRESHOLD];
    x[INVERSE_TIME] = 1 / x[TIME];
    x[INVERSE_SPREAD] = 1 / (1 + x[ETA_SQUARED] * x[TIME]);
    x[DISTANCE] = where(upper, above, x[BIAS]);
    x[GAP] = gap_to_boundary(x[DISTANCE], where(upper, x[BIAS], above));
}

TERMS(decays, SPAN(TIME, GAP), SPAN(FIRST_EXPONENTIAL, SECOND_EXPONENTIAL)) {
    exponentials e = exponentials_at(x[TIME], x[INVERSE_TIME], x[DISTANCE], x[GAP]);
    x[FIRST_EXPONENTIAL] = e.first;
    x[SECOND_EXPONENTIAL] = e.second;
}

TERMS(sums, COLUMNS(VALUE) | SPAN(SHAPES, LAST_SLOPE) | SPAN(TIME, SECOND_EXPONENTIAL),
      SPAN(SERIES, SERIES_BY_LOG_TIME)) {
    exponentials e = {x[FIRST_EXPONENTIAL], x[SECOND_EXPONENTIAL]};
    modes at;
    UNROLL for (int k = 0; k < MODES; k++) at.shape[k] = x[SHAPES + k], at.slope[k] = x[SLOPES + k];
    series g = series_at(x[TIME], x[INVERSE_TIME], x[DISTANCE], x[GAP], at, x[VALUE], e);
    x[SERIES] = g.value;
    if (context.wanted) {
        x[SERIES_BY_START] = g.by_start;
        x[SERIES_BY_LOG_TIME] = g.by_log_time;
    }
}

/* All of f but its exponential, squared to spare a root. It is 0 if digits have underflowed. */
TERMS(factor, COLUMNS(INVERSE_THRESHOLD, INVERSE_SPREAD, TIME, INVERSE_TIME, SERIES),
      COLUMNS(SQUARED_FACTOR)) {
    vec inverse_u = x[INVERSE_TIME], sum = x[INVERSE_THRESHOLD] * x[INVERSE_THRESHOLD] * x[SERIES];
    vec leading = inverse_u * inverse_u * (0.5 / PI * inverse_u);
    vec damped = sum * sum * x[INVERSE_SPREAD];
    x[SQUARED_FACTOR] =
        where(damped > 1e-300, damped * where(x[TIME] >= LARGE_TIME, PI * PI, leading), 0.0);
}

TERMS(logarithm, COLUMNS(SQUARED_FACTOR), COLUMNS(LOG_SQUARED_FACTOR)) {
    x[LOG_SQUARED_FACTOR] = vlog(x[SQUARED_FACTOR]);
}

#define FIVE_PARAMETER_STAGES \
    &scale, &start, &variability, &passage, &decays, &sums, &factor, &logarithm
#define FIVE_PARAMETER_READS                                                           \
    (COLUMNS(VALUE, DRIFT, THRESHOLD, DRIFT_SD, INVERSE_THRESHOLD, ETA_SQUARED) |      \
     SPAN(INVERSE_SPREAD, DISTANCE) | SPAN(SERIES, SERIES_BY_LOG_TIME) |               \
     COLUMNS(LOG_SQUARED_FACTOR))

/* For factors whose product leaves the range of a double. */
OUTLINE vec log_of_factors(vec sum, vec u, vec inverse_spread, vec threshold) {
    vec leading = where(u >= LARGE_TIME, log(PI), -1.5 * vlog(u) - HALF_LOG_2PI);
    return vlog(sum) + leading + 0.5 * vlog(inverse_spread) - 2 * vlog(threshold);
}

/* Returns the log-density, and writes its partials from by[VALUE] to by[DRIFT_SD]. */
INLINE vec five_parameter_density(const vec *x, fo_context context, vec *by) {
    vec u = x[TIME], inverse_u = x[INVERSE_TIME], w = x[DISTANCE], a = x[THRESHOLD];
    vec mu = flip_by(x[VALUE], x[DRIFT] * a), inverse_spread = x[INVERSE_SPREAD];
    vec shortfall = w - mu * u, pull = shortfall * inverse_spread;
    mask large = u >= LARGE_TIME;
    vec twice_exponent =
        (where(large, w, 0.0) * w - shortfall * pull) * inverse_u - PI * PI * where(large, u, 0.0);

    vec logp = 0.5 * (twice_exponent + x[LOG_SQUARED_FACTOR]);
    mask extreme = ~is_finite(logp);
    if (RARELY(any(extreme))) {
        vec careful = splat(-INF);
        if (any(extreme & (u > 0)))
            careful = 0.5 * twice_exponent + log_of_factors(x[SERIES], u, inverse_spread, a);
        careful = where(x[VALUE] == x[VALUE], where(careful < INF, careful, -INF), NOT_A_NUMBER);
        logp = where(extreme, careful, logp);
    }
    if (!context.wanted) return logp;

    /* The mean and the variance of this trial's drift, given its response. */
    vec drift = mu + x[ETA_SQUARED] * pull, variance = x[ETA_SQUARED] * inverse_spread;
    vec inverse_a2 = x[INVERSE_THRESHOLD] * x[INVERSE_THRESHOLD];
    vec inverse_sum = 1 / x[SERIES], by_log_time = x[SERIES_BY_LOG_TIME] * inverse_sum;
    by[NON_DECISION] = (0.5 * (drift * drift + variance) - by_log_time * inverse_u) * inverse_a2;
    by[VALUE] = flip_by(x[VALUE], -by[NON_DECISION]);
    by[DRIFT] = flip_by(x[VALUE], a * pull);
    by[THRESHOLD] = (w * drift - 2 - 2 * by_log_time) * x[INVERSE_THRESHOLD];
    by[BIAS] = flip_by(x[VALUE], -drift - x[SERIES_BY_START] * inverse_sum);
    if (WANTED(DRIFT_SD)) by[DRIFT_SD] = x[DRIFT_SD] * a * a * (pull * pull - u * inverse_spread);
    return logp;
}
