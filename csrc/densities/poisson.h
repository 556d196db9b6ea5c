/* The Poisson log-probability of a count k >= 1: k log mu - mu - log k!. */
#pragma once

#include "simd/gamma.h"

/* Up to this count, the plain sum loses less than 5e-13. */
#define LARGEST_PLAIN_COUNT 500.0

/* Loader's (2000) saddle-point form, for where the three terms nearly cancel. */
OUTLINE vec log_poisson_near_mean(vec k, vec mu) {
    return k * vlog1pmx((mu - k) / k) - vstirling_remainder(k);
}

/* A `log_factorial` of infinity gives -inf. */
INLINE vec log_poisson(vec k, vec log_factorial, vec mu, vec log_mu) {
    vec logp = (k * log_mu - mu) - log_factorial;
    if (RARELY(any(k > LARGEST_PLAIN_COUNT))) {
        mask near = (k > LARGEST_PLAIN_COUNT) & (vabs(mu - k) < 0.5 * k);
        logp = where(log_factorial < INF, where(near, log_poisson_near_mean(k, mu), logp), -INF);
    }
    return logp;
}
