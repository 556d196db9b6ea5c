/* Exact binomial draws with little set-up, since a beta-binomial has a new p for each. */
#pragma once

#include "abi.h"
#include "densities/poisson.h"

/* Below this mean, counting up from 0 is quicker. The rejection method needs at least 10. */
#define LARGEST_SEARCHED_MEAN 20.0

/* Inversion. The k-th probability and the uniform are both kept times k!, to save divisions. */
INLINE double search_binomial(const fo_random *random, double n, double p) {
    double at_zero = exp(n * log1p(-p)), odds = p / (1 - p);
    for (;;) {
        double u = random->uniform(random->state), term = at_zero;
        /* Only rounding can carry the search past n, or as far as 100. */
        for (double k = 0; k <= n && k < 100; k++) {
            if (u < term) return k;
            u = (u - term) * (k + 1);
            term *= odds * (n - k);
        }
    }
}

/* Whether `height` is at most P(k) / P(mode). */
OUTLINE bool is_under_binomial(double height, double k, double mode, double n, double p) {
    if (fabs(k - mode) <= 15) {
        double odds = p / (1 - p), rise = 1, fall = 1;
        for (double i = k < mode ? k : mode, end = k < mode ? mode : k; i < end; i++)
            rise *= odds * (n - i), fall *= i + 1;
        return k < mode ? height * rise <= fall : height * fall <= rise;
    }
    /* A binomial probability is proportional to that of two Poisson counts. */
    double log_ratio = 0;
    for (int failures = 0; failures < 2; failures++) {
        vec count = splat(mode), mean = splat(failures ? n - n * p : n * p);
        count[0] = k;
        if (failures) count = n - count;
        vec logp = log_poisson(count, vlog_factorial(count), mean, vlog(mean), count - mean);
        log_ratio += logp[0] - logp[1];
    }
    return log(height) <= log_ratio;
}

/* Transformed rejection with a squeeze: algorithm BTRS of Hormann (1993, J. Stat. Comput. Simul.
 * 46), whose names and constants these are. */
INLINE double reject_binomial(const fo_random *random, double n, double p) {
    double sd = sqrt(n * p * (1 - p)), b = 1.15 + 2.53 * sd, a = -0.0873 + 0.0248 * b + 0.01 * p;
    for (;;) {
        double u = random->uniform(random->state) - 0.5, v = random->uniform(random->state);
        double us = 0.5 - fabs(u), k = floor((2 * a / us + b) * u + (n * p + 0.5));
        if (us >= 0.07 && v <= 0.92 - 4.2 / b) return k;
        if (k < 0 || k > n) continue;
        double height = v * (2.83 + 5.1 / b) * sd / (a / (us * us) + b);
        if (is_under_binomial(height, k, floor((n + 1) * p), n, p)) return k;
    }
}

/* For a whole n >= 0 and 0 <= p <= 1/2. */
INLINE double draw_binomial(const fo_random *random, double n, double p) {
    /* Doubles no longer hold every count there. NumPy's sampler also refuses what overflows. */
    if (n > 0x1p53) return random->binomial(random->state, n, p);
    return n * p < LARGEST_SEARCHED_MEAN ? search_binomial(random, n, p)
                                         : reject_binomial(random, n, p);
}
