/* One trial of the diffusion model with ranges: its density, survival and distribution function.
 *
 * Each is an integral of the five-parameter density f over the decision time t. With T the time
 * less non_decision, and the non-decision range r:
 *
 *     density    f over (T - r, T), divided by r
 *     survival   f (t - T + r) / r over (T - r, T), and f after T, at both boundaries
 *     CDF        f before T - r, and f (T - t) / r over (T - r, T)
 *
 * Worst measured error: 5e-9 in the log and 4e-7 in a partial, for drifts within +-30,
 * thresholds up to 8, starts down to 1e-6 from a boundary and every valid range.
 */
#pragma once

#include "between_boundaries.h"
#include "five_parameters.h"

#define FULL_SIGNATURE                                                                      \
    "value, drift, threshold, non_decision, *, bias=0.5, drift_sd=0, bias_range=0, "        \
    "non_decision_range=0, lapse=0, lapse_window=inf, deadline=inf"
#define FULL_REQUIREMENT                                                                    \
    "a finite drift, threshold > 0, non_decision >= 0, 0 < bias < 1, drift_sd >= 0, "       \
    "bias_range >= 0 with bias +- bias_range / 2 within [0, 1], non_decision_range >= 0, "  \
    "0 <= lapse <= 1, lapse_window > 0 (finite if lapse > 0) and deadline > 0"

enum { EXTRAS_VALID = FIRST_FREE_COLUMN, FIRST_KERNEL_COLUMN };

TERMS(extras, COLUMNS(BIAS) | SPAN(BIAS_RANGE, DEADLINE), COLUMNS(EXTRAS_VALID)) {
    vec half = 0.5 * x[BIAS_RANGE];
    mask valid = (half >= 0) & (half <= x[BIAS]) & (x[BIAS] + half <= 1) &
                 (x[NON_DECISION_RANGE] >= 0) & (x[NON_DECISION_RANGE] < INF) &
                 (x[LAPSE] >= 0) & (x[LAPSE] <= 1) & (x[LAPSE_WINDOW] > 0) &
                 ((x[LAPSE_WINDOW] < INF) | (x[LAPSE] == 0)) & (x[DEADLINE] > 0);
    x[EXTRAS_VALID] = where(valid, 1.0, 0.0);
}

INLINE mask all_are_valid(const vec *x) { return five_are_valid(x) & (x[EXTRAS_VALID] > 0); }

/* The inputs from VALUE to NON_DECISION_RANGE, then a result: the log and the partials. */
enum { PROCESS_INPUTS = NON_DECISION_RANGE + 1 };
typedef struct {
    double log, by[PROCESS_INPUTS];
} trial_result;

#define CLOSE_START 0.02

/* `side` is 1 for the upper boundary and -1 for the lower. */
static inline boundary boundary_of(const double *x, double side) {
    double width = x[BIAS_RANGE] > 1e-100 ? x[BIAS_RANGE] : 0, eta = x[DRIFT_SD] * x[THRESHOLD];
    /* A range that touches a boundary is kept a rounding error away, so that log time ends. */
    double least = 1e-17 * width;
    double below = clamp(x[BIAS] - 0.5 * width, least, 1);
    double above = clamp((1 - x[BIAS]) - 0.5 * width, least, 1);
    double closest = (above < below ? above : below) + 0.5 * width;
    double lost = closest < CLOSE_START ? fmin(16, log(CLOSE_START / closest)) : 0;
    return (boundary){side, side > 0 ? above : below, width, side > 0 ? below : above,
                      side * x[DRIFT] * x[THRESHOLD], eta * eta, NEGLIGIBLE + lost, 1 + lost / 4};
}

/* The longest decision time that `seconds` allows, and the range, in units of threshold^2. */
typedef struct {
    double longest, range;
} decision_times;

static inline decision_times decision_times_at(const double *x, double seconds) {
    double inverse = 1 / x[THRESHOLD];
    return (decision_times){(seconds - x[NON_DECISION]) * inverse * inverse,
                            x[NON_DECISION_RANGE] * inverse * inverse};
}

/* The log of `factor` times the integral. by[VALUE] is the partial by the unsigned time. */
static inline trial_result result_of(const double *x, const integral *total, double factor) {
    double sums[PARTS], a = x[THRESHOLD];
    for (int i = 0; i < GROSS_BY_TIME; i++) sums[i] = lane_sum(total->parts[i]);
    double log_mass = total->log_scale + log(sums[MASS] * factor), inverse = 1 / sums[MASS];
    if (!isfinite(log_mass)) return (trial_result){.log = -INF};
    double per_second = inverse / (a * a);
    return (trial_result){log_mass, {
        [VALUE] = sums[BY_TIME] * per_second,
        [DRIFT] = sums[BY_MU] * inverse * a,
        [THRESHOLD] = sums[BY_LOG_THRESHOLD] * inverse / a,
        [NON_DECISION] = -sums[BY_TIME] * per_second,
        [BIAS] = sums[BY_BIAS] * inverse,
        [DRIFT_SD] = sums[BY_ETA_SQUARED] * inverse * 2 * x[DRIFT_SD] * a * a,
        [BIAS_RANGE] = sums[BY_WIDTH] * inverse,
        [NON_DECISION_RANGE] = sums[BY_RANGE] * per_second,
    }};
}

/* Where the density rises and falls within the range, the mean of its slope cancels. It is also
 * the difference between the range's ends, which cancels only in a narrow range. */
static inline void mend_time_partials(const boundary *b, decision_times t, integral *total) {
    double mean = lane_sum(total->parts[MASS]), gross = lane_sum(total->parts[GROSS_BY_TIME]);
    if (!(gross * t.range > 4 * mean && gross > 4 * fabs(lane_sum(total->parts[BY_TIME])))) return;
    double ends[2] = {t.longest - t.range, t.longest}, density[2] = {0, 0};
    for (int i = 0; i < 2; i++) {
        if (ends[i] <= 0) continue;
        integral end = NO_INTEGRAL;
        add_range(b, MEAN_DENSITY, ends[i], 0, &end);
        density[i] = lane_sum(end.parts[MASS]) * exp(end.log_scale - total->log_scale);
    }
    total->parts[BY_TIME] = (vec){(density[1] - density[0]) / t.range};
    total->parts[BY_RANGE] = (vec){(density[0] - mean) / t.range};
}

OUTLINE trial_result response_density(const double *x) {
    decision_times t = decision_times_at(x, fabs(x[VALUE]));
    if (!(t.longest > 0 && t.longest < INF)) return (trial_result){.log = -INF};
    boundary b = boundary_of(x, copysign(1, x[VALUE]));
    integral total = NO_INTEGRAL;
    add_range(&b, MEAN_DENSITY, t.longest, t.range, &total);
    mend_time_partials(&b, t, &total);
    trial_result result = result_of(x, &total, 1 / (x[THRESHOLD] * x[THRESHOLD]));
    result.by[VALUE] *= b.side;
    return result;
}

/* The probability of no response within `seconds`. */
OUTLINE trial_result survival(const double *x, double seconds) {
    decision_times t = decision_times_at(x, seconds);
    if (t.longest <= 0) return (trial_result){.log = 0};
    if (!(t.longest < INF)) return (trial_result){.log = -INF};
    integral total = NO_INTEGRAL;
    boundary upper = boundary_of(x, 1);
    bool has_tail = still_between(&upper, t.longest, &total);
    if (!has_tail || t.range > 0) {
        total.parts[BY_TIME] = total.parts[BY_RANGE] = (vec){0};
        for (int side = -1; side <= 1; side += 2) {
            boundary b = boundary_of(x, side);
            add_range(&b, STILL_TO_END, t.longest, t.range, &total);
            if (!has_tail) add_probability(&b, t.longest, INF, &total);
        }
    }
    trial_result result = result_of(x, &total, 1);
    if (result.log > 0) result.log = 0;
    return result;
}

/* The log of the probability of a response at one boundary within `seconds`. */
OUTLINE double log_response_probability(const double *x, double side, double seconds) {
    decision_times t = decision_times_at(x, seconds);
    if (!(t.longest > 0)) return -INF;
    boundary b = boundary_of(x, side);
    integral total = NO_INTEGRAL;
    if (t.longest > t.range) add_probability(&b, 0, t.longest - t.range, &total);
    if (t.longest < INF && t.range > 0) add_range(&b, ENDED, t.longest, t.range, &total);
    return fmin(0, result_of(x, &total, 1).log);
}
