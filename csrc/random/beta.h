/* Exact beta draws, as X / (X + Y) for a pair of positive variables. */
#pragma once

#include "abi.h"
#include "simd/vec.h"

typedef struct {
    double x, y;
} beta_pair;

/* Marsaglia and Tsang (2000, ACM TOMS 26): with d = shape - 1/3 and t = Z / (3 sqrt d), a gamma
 * variable is d (1 + t)^3, kept with probability exp(-3 d R), where R is the integral of
 * s^3 / (1 + s) from 0 to t. One uniform decides on both gammas. For shapes of 1 or more. */
INLINE beta_pair draw_gammas(const fo_random *random, double alpha, double beta) {
    double d[2] = {alpha - 1.0 / 3, beta - 1.0 / 3};
    double step[2] = {1 / (3 * sqrt(d[0])), 1 / (3 * sqrt(d[1]))};
    for (;;) {
        double t[2], draw[2], bound = 0, cost = 0;
        UNROLL for (int i = 0; i < 2; i++) {
            do t[i] = step[i] * random->normal(random->state);
            while (t[i] <= -1);
            draw[i] = d[i] * ((1 + t[i]) * (1 + t[i]) * (1 + t[i]));
            /* R <= t^4 / (4 min(1, 1 + t)), which nearly always saves the logs. */
            bound += 0.75 * d[i] * (t[i] * t[i]) * (t[i] * t[i]) / (1 + 0.5 * (t[i] - fabs(t[i])));
        }
        double u = random->uniform(random->state);
        if (u >= bound) return (beta_pair){draw[0], draw[1]};
        for (int i = 0; i < 2; i++)
            cost += 3 * (d[i] * (t[i] * (1 + t[i] * (t[i] / 3 - 0.5)) - log1p(t[i])));
        if (u >= -expm1(-cost)) return (beta_pair){draw[0], draw[1]};
    }
}

/* Johnk (1964, Metrika 8): U^(1/alpha) and V^(1/beta), kept if their sum is at most 1. For
 * shapes below 1, where at least half are kept. */
INLINE beta_pair draw_powers(const fo_random *random, double alpha, double beta) {
    for (;;) {
        double e = random->exponential(random->state), f = random->exponential(random->state);
        beta_pair pair = {exp(-e / alpha), exp(-f / beta)};
        if (pair.x + pair.y > 1) continue;
        if (pair.x >= DBL_MIN && pair.y >= DBL_MIN) return pair;
        /* At tiny shapes both underflow, and even their logs may overflow. Their ratio serves. */
        double least = alpha < beta ? alpha : beta;
        double log_ratio = (f * (least / beta) - e * (least / alpha)) / least;
        return log_ratio < 0 ? (beta_pair){exp(log_ratio), 1} : (beta_pair){1, exp(-log_ratio)};
    }
}

INLINE bool are_shapes(double alpha, double beta) {
    return alpha > 0 && beta > 0 && alpha + beta < INF;
}

/* The shapes must pass `are_shapes`. */
INLINE beta_pair draw_beta_pair(const fo_random *random, double alpha, double beta) {
    if (alpha < 1 && beta < 1) return draw_powers(random, alpha, beta);
    beta_pair pair = draw_gammas(random, alpha < 1 ? alpha + 1 : alpha, beta < 1 ? beta + 1 : beta);
    /* Gamma(a) = Gamma(a + 1) exp(-E / a) for an exponential E (Stuart 1962, Biometrika 49). */
    if (alpha < 1) pair.x *= exp(-random->exponential(random->state) / alpha);
    if (beta < 1) pair.y *= exp(-random->exponential(random->state) / beta);
    return pair;
}
