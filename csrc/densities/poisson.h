/* The Poisson log-probability of a count k >= 1: k log mu - mu - log k!. */
#pragma once

#include "simd/gamma.h"

#define ZERO_INFLATED_REQUIREMENT "0 <= psi <= 1 and a finite mu >= 0"

/* Up to this count, the plain sum loses less than 5e-13. */
#define LARGEST_PLAIN_COUNT 500.0

/* Loader's (2000) saddle-point form, for where the three terms nearly cancel. */
OUTLINE vec log_poisson_near_mean(vec k, vec excess) {
    return k * vlog1pmx(-excess / k) - vstirling_remainder(k);
}

/* `excess` is k - mu. A `log_factorial` of infinity gives -inf. */
INLINE vec log_poisson(vec k, vec log_factorial, vec mu, vec log_mu, vec excess) {
    vec logp = (k * log_mu - mu) - log_factorial;
    if (RARELY(any(k > LARGEST_PLAIN_COUNT))) {
        mask near = (k > LARGEST_PLAIN_COUNT) & (vabs(excess) < 0.5 * k);
        logp = where(near, log_poisson_near_mean(k, excess), logp);
        logp = where(log_factorial < INF, logp, -INF);
    }
    return logp;
}
