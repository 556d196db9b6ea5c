/* The density at one boundary, averaged over a uniform start, for a vector of times.
 *
 * The notation is that of five_parameters.h. In the start w, the density is a normal curve with
 * mean mu u and variance u s, times a series. So the part of the range that matters is known,
 * and so is how steep the integrand is there, which sets the order of a Gauss-Legendre rule.
 */
#pragma once

#include "legendre.h"
#include "series.h"

/* The log of the factor below its peak at which an integrand is cut off. */
#define NEGLIGIBLE 26.0
enum { MOST_START_PIECES = 16 };

/* One boundary, in units of the threshold. The start is `nearest` to `nearest + width` away
 * from it, and at least `clearance` away from the other one. */
typedef struct {
    double side, nearest, width, clearance, mu, eta_squared;
    /* Usually NEGLIGIBLE and 1. A start close to a boundary has partials that cancel, so its
     * integrands are cut off deeper and are taken to be `caution` times as steep. */
    double negligible, caution;
} boundary;

/* An integral and its partials. Those by the bias and by mu count upwards at either boundary. */
enum {
    MASS, BY_BIAS, BY_WIDTH, BY_MU, BY_ETA_SQUARED, BY_LOG_THRESHOLD, BY_TIME,
    START_PARTS,
};

/* The start at which the normal curve is highest, and the curve's log there. */
typedef struct {
    vec u, inverse_u, inverse_spread, offset, shortfall, log_height;
} crest;

INLINE crest crest_at(const boundary *b, vec u) {
    crest c = {.u = u, .inverse_u = 1 / u, .inverse_spread = 1 / (1 + b->eta_squared * u)};
    vec overshoot = b->mu * u - b->nearest;
    c.offset = vmin(b->width, vmax(0.0, overshoot));
    c.shortfall = c.offset - overshoot;
    c.log_height = -0.5 * c.shortfall * c.shortfall * c.inverse_u * c.inverse_spread -
                   where(u >= LARGE_TIME, HALF_PI_SQUARED * u, 0.0);
    return c;
}

INLINE double lane_max(vec x) {
    double most = x[0];
    UNROLL for (int i = 1; i < LANES; i++) most = x[i] > most ? x[i] : most;
    return most;
}

/* A term that is exp(-depth) of the whole needs a rule as if it were this much less steep. */
INLINE vec leniency(const boundary *b, vec depth) {
    return where(depth > b->negligible, 0.0, 16 / (16 + depth));
}

/* The large-time series is about as hard to integrate as a sine of this frequency. */
#define mode_frequency(inverse_u) (PI + 0.6 * (inverse_u))

/* The first rule of several nodes that reaches so far, or else the last. */
INLINE const legendre_rule *rule_for(double steepness) {
    const legendre_rule *rule = RULES + 1;
    while (steepness > rule->reach && rule < RULES + LENGTH(RULES) - 1) rule++;
    return rule;
}

/* The b for which exp(b x) on [-1, 1] is about as hard to integrate as the density is within
 * `half` of `middle`, an offset from the crest. */
INLINE vec steepness(const boundary *b, const crest *c, vec middle, vec half) {
    vec pull = (c->shortfall + middle) * c->inverse_spread;
    vec precision = c->inverse_u * c->inverse_spread;
    vec clearance = b->clearance + (b->width - c->offset - middle - half);
    vec image = 2 * c->inverse_u * leniency(b, 2 * clearance * c->inverse_u);
    vec curve = (7 + 0.8 * half * half * precision) * precision;
    vec small = vabs(pull) * c->inverse_u + vsqrt(curve + image * image);
    vec drift = b->mu + b->eta_squared * pull, frequency = mode_frequency(c->inverse_u);
    vec large = vsqrt(drift * drift + frequency * frequency +
                      8 * b->eta_squared * c->inverse_spread);
    return half * where(c->u >= LARGE_TIME, large, small);
}

/* Means over the start of the density f, and of what its partials need. `d` is the offset
 * from the crest, and g_w and g_u are f with the series' derivatives in its place. */
typedef struct {
    vec f, f_d, f_dd, g_w, g_w_d, g_u;
} start_sums;

/* `has_small` and `has_large` are constants that say which series any lane needs. */
INLINE start_sums sum_over_start(const boundary *b, const crest *c, vec low, vec half, int pieces,
                                 const legendre_rule *rule, bool has_small, bool has_large) {
    vec u = c->u, inverse_u = c->inverse_u, curvature = -0.5 * inverse_u * c->inverse_spread;
    vec crest_w = b->nearest + c->offset, crest_rest = b->clearance + (b->width - c->offset);
    mask large = has_small && has_large ? u >= LARGE_TIME : splat((double)has_large) > 0;
    vec q3 = {0}, q8 = {0};
    if (has_large) q3 = decay_of(log_second_mode(u)).value, q8 = decay_of(log_third_mode(u)).value;

    start_sums sums = {0};
    for (int piece = 0; piece < pieces; piece++) {
        for (int node = rule->first; node < rule->first + rule->order; node++) {
            vec d = low + half * (2 * piece + 1 + NODES[node]);
            vec w = crest_w + d, rest = crest_rest - d;
            vec exponent = curvature * d * (2 * c->shortfall + d);
            series g = {0};
            if (has_small) {
                vec m = gap_to_boundary(w, rest);
                g = small_time_series(inverse_u, w, m, decay_of(log_step(inverse_u, w, m)).value,
                                      decay_of(log_outer(inverse_u, w, m)).less_one);
            }
            if (has_large) {
                g = choose_series(large, large_time_series(u, modes_at(w, rest), q3, q8), g);
                exponent += where(large, 0.5 * w * w * inverse_u, 0.0);
            }
            vec weight = WEIGHTS[node] * decay_of(exponent).value;
            vec f = weight * g.value, f_d = f * d, g_w = weight * g.by_start;
            sums = (start_sums){sums.f + f,     sums.f_d + f_d,       sums.f_dd + f_d * d,
                                sums.g_w + g_w, sums.g_w_d + g_w * d,
                                sums.g_u + weight * g.by_log_time};
        }
    }
    return sums;
}

/* Writes the mean density and its partials, over exp(log_scale), which is the highest crest
 * among the times that will be summed with these. */
OUTLINE void mean_over_start(const boundary *b, const crest *c, double log_scale, vec *parts) {
    vec u = c->u, inverse_u = c->inverse_u, depth = log_scale - c->log_height;
    vec low = {0}, half = {0}, share = splat(1.0);
    const legendre_rule *rule = RULES;
    int pieces = 1;
    double inverse_width = 0;
    if (b->width > 0) {
        vec room = 2 * b->negligible * u * (1 + b->eta_squared * u);
        vec radius = room / (vsqrt(c->shortfall * c->shortfall + room) + vabs(c->shortfall));
        low = -vmin(radius, c->offset);
        half = 0.5 * (vmin(radius, b->width - c->offset) - low);
        double steepest =
            b->caution * lane_max(steepness(b, c, low + half, half) * leniency(b, depth));
        rule = rule_for(steepest);
        while (steepest > pieces * rule->reach && pieces < MOST_START_PIECES) pieces *= 2;
        inverse_width = 1 / b->width;
        half *= 1.0 / pieces;
        share = 2 * half * inverse_width;
    }

    mask large = u >= LARGE_TIME;
    start_sums sums = !any(large)  ? sum_over_start(b, c, low, half, pieces, rule, true, false)
                      : all(large) ? sum_over_start(b, c, low, half, pieces, rule, false, true)
                                   : sum_over_start(b, c, low, half, pieces, rule, true, true);

    /* As in five_parameter_density, where `pull` and `drift` are now linear in d. */
    vec slope = c->inverse_spread, variance = b->eta_squared * slope;
    vec pull = c->shortfall * slope, drift = b->mu + b->eta_squared * pull;
    vec f_pull = pull * sums.f + slope * sums.f_d, f_pull_d = pull * sums.f_d + slope * sums.f_dd;
    vec f_drift = drift * sums.f + variance * sums.f_d;
    vec f_drift_d = drift * sums.f_d + variance * sums.f_dd;
    vec by_start = sums.g_w + f_drift, by_start_d = sums.g_w_d + f_drift_d;
    parts[MASS] = sums.f;
    parts[BY_BIAS] = -b->side * by_start;
    parts[BY_WIDTH] = ((c->offset - 0.5 * b->width) * by_start + by_start_d) * inverse_width;
    parts[BY_MU] = b->side * f_pull;
    parts[BY_ETA_SQUARED] = 0.5 * (pull * f_pull + slope * (f_pull_d - u * sums.f));
    parts[BY_LOG_THRESHOLD] =
        (b->nearest + c->offset) * f_drift + f_drift_d - 2 * (sums.f + sums.g_u);
    parts[BY_TIME] =
        sums.g_u * inverse_u - 0.5 * (drift * f_drift + variance * (f_drift_d + sums.f));

    vec leading = vsqrt(slope * where(large, PI * PI, 0.5 / PI * inverse_u));
    vec factor = leading * (share * where(large, 1.0, inverse_u)) * vexp(-depth);
    UNROLL for (int i = 0; i < START_PARTS; i++) parts[i] *= factor;
}
