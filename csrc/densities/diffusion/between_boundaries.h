/* The probability that the process is still between the boundaries at time u.
 *
 * From w, and with d = y - w, its place y has this density, averaged over the drift as in
 * five_parameters.h and with mu upwards:
 *
 *     2 sum over k of sin(k pi w) sin(k pi y) exp(-k^2 pi^2 u / 2)
 *       times exp((eta^2 d^2 + 2 mu d - mu^2 u) / 2s) / sqrt(s).
 *
 * Gauss-Legendre rules sum it over y, in the lanes, and over the start. That is many times
 * quicker than integrating both boundaries' densities over all later times, which remains
 * for very early times and very steep drifts.
 */
#pragma once

#include "time_range.h"

#define EARLIEST_FOR_MODES 0.008
/* Modes are dropped at exp(-36) of the first. */
#define MODE_DEPTH 36.0
enum { MOST_MODES = 31, MOST_PLACES = 32 };

/* sin(k pi x) and cos(k pi x) for k = 1, 2, ..., by rotation. */
INLINE void multiple_angles(vec x, vec rest, int terms, vec *sines, vec *cosines) {
    vec sine = sines[0] = start_sine(x, rest), cosine = cosines[0] = start_cosine(x);
    for (int k = 1; k < terms; k++) {
        sines[k] = sines[k - 1] * cosine + cosines[k - 1] * sine;
        cosines[k] = cosines[k - 1] * cosine - sines[k - 1] * sine;
    }
}

/* `b` is the upper boundary. False where this method would lose digits. */
static inline bool still_between(const boundary *b, double u, integral *result) {
    if (!(u >= EARLIEST_FOR_MODES)) return false;
    double inverse_spread = 1 / (1 + b->eta_squared * u);
    double slope = b->mu * inverse_spread, variance = b->eta_squared * inverse_spread;
    double down = -(b->clearance + b->width), up = b->nearest + b->width;
    double drift = fabs(slope + 0.5 * variance * (up + down)) + 0.5 * variance * b->width;
    double frequency = mode_frequency(1 / u);
    double steep = 0.5 * sqrt(drift * drift + frequency * frequency + 8 * variance);
    if (!(steep * b->caution <= RULES[LENGTH(RULES) - 1].reach)) return false;
    const legendre_rule *starts = b->width > 0 ? rule_for(steep * b->width * b->caution) : RULES;
    const legendre_rule *places = rule_for(steep * b->caution);
    while (places->order % LANES) places++;

    /* Each mode's decay over the first's: q^(k^2 - 1), whose ratios are q^3, q^5, ... */
    double decays[MOST_MODES], q = decay_of(splat(-HALF_PI_SQUARED * u)).value[0], ratio = q;
    int terms = 1;
    for (decays[0] = 1; terms * (terms + 2) * HALF_PI_SQUARED * u < MODE_DEPTH; terms++)
        decays[terms] = decays[terms - 1] * (ratio *= q * q);

    vec start_sines[MOST_PLACES / LANES][MOST_MODES], start_slopes[MOST_PLACES / LANES][MOST_MODES];
    for (int i = 0; i * LANES < starts->order; i++) {
        vec shift = 0.5 * b->width * load_nodes(NODES + starts->first + i * LANES);
        multiple_angles(b->clearance + 0.5 * b->width + shift, b->nearest + 0.5 * b->width - shift,
                        terms, start_sines[i], start_slopes[i]);
        for (int k = 0; k < terms; k++) start_slopes[i][k] *= (k + 1) * PI;
    }

    double at_down = down * (slope + 0.5 * variance * down);
    double at_up = up * (slope + 0.5 * variance * up), highest = at_down > at_up ? at_down : at_up;
    vec f = {0}, f_d = {0}, f_dd = {0}, g_u = {0}, by_bias = {0}, by_width = {0}, gross = {0};
    for (int node = places->first; node < places->first + places->order; node += LANES) {
        vec y = 0.5 + 0.5 * load_nodes(NODES + node), shapes[MOST_MODES], rates[MOST_MODES];
        multiple_angles(y, 1 - y, terms, shapes, rates);
        for (int k = 0; k < terms; k++) {
            shapes[k] *= decays[k];
            rates[k] = -HALF_PI_SQUARED * (k + 1) * (k + 1) * shapes[k];
        }
        for (int j = 0; j < starts->order; j++) {
            const vec *sines = start_sines[j / LANES], *slopes = start_slopes[j / LANES];
            vec value = {0}, by_start = {0}, by_time = {0};
            for (int k = 0, lane = j % LANES; k < terms; k++) {
                value += sines[k][lane] * shapes[k];
                by_start += slopes[k][lane] * shapes[k];
                by_time += sines[k][lane] * rates[k];
            }
            double place = 0.5 * NODES[starts->first + j];
            vec d = y - (b->clearance + b->width * (0.5 + place));
            vec weight = WEIGHTS[starts->first + j] * load_nodes(WEIGHTS + node) *
                         decay_of(d * (slope + 0.5 * variance * d) - highest).value;
            value *= weight;
            by_start = weight * by_start - value * (slope + variance * d);
            f += value, f_d += value * d, f_dd += value * d * d, g_u += weight * by_time;
            by_bias += by_start, by_width += by_start * place;
            gross += weight * sines[0][j % LANES];
        }
    }
    if (!(lane_sum(f) > 1e-4 * b->caution * b->caution * lane_sum(gross))) return false;

    vec f_drift_d = slope * f_d + variance * f_dd, f_drift = slope * f + variance * f_d;
    double lag = b->mu * u;
    vec f_pull = inverse_spread * (f_d - lag * f), f_pull_d = inverse_spread * (f_dd - lag * f_d);
    vec by_time = g_u - 0.5 * (slope * f_drift + variance * (f_drift_d + f));
    *result = (integral){highest - 0.5 * slope * lag - HALF_PI_SQUARED * u, {
        [MASS] = f,
        [BY_BIAS] = by_bias,
        [BY_WIDTH] = by_width,
        [BY_MU] = f_pull,
        [BY_ETA_SQUARED] = 0.5 * inverse_spread * (f_pull_d - lag * f_pull - u * f),
        [BY_LOG_THRESHOLD] = f_drift_d - 2 * u * g_u,
        [BY_TIME] = by_time,
        [BY_RANGE] = -0.5 * by_time,
    }};
    for (int i = 0; i < PARTS; i++) result->parts[i] *= 2 * sqrt(inverse_spread);
    return true;
}
