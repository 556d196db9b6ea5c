/* Exact beta draws, as X / (X + Y) for independent gamma variables X and Y. */
#pragma once

#include "abi.h"
#include "simd/vec.h"

typedef struct {
    double x, y;
} gamma_draws;

/* X and Y up to a common factor. The shapes must be positive, with a finite sum. */
INLINE gamma_draws draw_gamma_pair(const fo_random *random, double alpha, double beta) {
    void *state = random->state;
    gamma_draws draws;
    draws.x = random->gamma(state, alpha < 1 ? alpha + 1 : alpha);
    draws.y = random->gamma(state, beta < 1 ? beta + 1 : beta);
    if (alpha >= 1 && beta >= 1) return draws;

    /* Gamma(a) = Gamma(a + 1) exp(-E / a) for an exponential E (Stuart 1962, Biometrika 49).
     * At tiny shapes both would underflow, so only the ratio of the two factors is formed. */
    double least = alpha < beta ? alpha : beta, log_ratio = 0;
    if (alpha < 1) log_ratio -= random->exponential(state) * (least / alpha);
    if (beta < 1) log_ratio += random->exponential(state) * (least / beta);
    double shrink = exp(-fabs(log_ratio) / least);
    if (log_ratio < 0) draws.x *= shrink;
    else draws.y *= shrink;
    return draws;
}

INLINE bool are_shapes(double alpha, double beta) {
    return alpha > 0 && beta > 0 && alpha + beta < INF;
}
