/* NumPy's samplers behind the interface that kernels draw from. */
#pragma once

#include <numpy/random/distributions.h>

#include "dispatch.h"

static double numpy_uniform(void *state) { return random_standard_uniform(state); }
static double numpy_normal(void *state) { return random_standard_normal(state); }
static double numpy_exponential(void *state) { return random_standard_exponential(state); }
static double numpy_gamma(void *state, double shape) { return random_standard_gamma(state, shape); }

/* Past this, NumPy's counts would overflow an int64. */
#define LARGEST_COUNT 9.2e18

static double numpy_binomial(void *state, double n, double p) {
    if (!(n >= 0 && n <= LARGEST_COUNT && p >= 0 && p <= 1)) return NAN;
    binomial_t setup;
    setup.has_binomial = 0;
    return (double)random_binomial(state, p, (int64_t)n, &setup);
}

static double numpy_poisson(void *state, double mean) {
    return mean >= 0 && mean <= LARGEST_COUNT ? (double)random_poisson(state, mean) : NAN;
}

static inline fo_random fo_numpy_random(bitgen_t *generator) {
    return (fo_random){generator,   numpy_uniform,  numpy_normal, numpy_exponential,
                       numpy_gamma, numpy_binomial, numpy_poisson};
}
