/* Exact binomial draws with little set-up, since a beta-binomial has a new p for each. */
#pragma once

#include "abi.h"
#include "densities/poisson.h"

/* Below this mean, counting up from 0 on vectors is quicker than rejection. */
#define LARGEST_SEARCHED_MEAN 64.0

/* The inverse of the CDF at u, in the lanes of `active`; 0 in the others. */
INLINE vec search_binomial(vec n, vec p, vec u, mask active) {
    vec term = vexp(n * vlog1p(-p)), odds = p / (1 - p), count = {0};
    /* Less than 1e-20 lies beyond this, so only rounding could carry the search there. */
    vec last = vmin(n, n * p + 10 * vsqrt(n * p) + 20);
    for (double k = 0; any(active &= (u >= term) & (k < last)); k++) {
        count += where(active, 1.0, 0.0);
        u -= term;
        term *= odds * (n - k) * (1 / (k + 1));
    }
    return count;
}

/* Whether `log_height` is at most log(P(k) / P(mode)). */
OUTLINE bool is_under_binomial(double log_height, double k, double mode, double n, double p) {
    /* The normal approximation with a bound on its error (Kachitvichyanukul and Schmeiser 1988,
     * Commun. ACM 31) decides most cases. */
    double distance = fabs(k - mode), variance = n * p * (1 - p), scaled = distance / variance;
    double bound = scaled * ((distance * (distance / 3 + 0.625) + 1.0 / 6) / variance + 0.5);
    double margin = -0.5 * distance * scaled - log_height;
    if (distance < variance / 2 - 1 && fabs(margin) > bound) return margin > 0;

    /* A binomial probability is proportional to that of two Poisson counts. */
    double log_ratio = 0;
    for (int failures = 0; failures < 2; failures++) {
        vec count = splat(mode), mean = splat(failures ? n - n * p : n * p);
        count[0] = k;
        if (failures) count = n - count;
        vec logp = log_poisson(count, vlog_factorial(count), mean, vlog(mean), count - mean);
        log_ratio += logp[0] - logp[1];
    }
    return log_height <= log_ratio;
}

/* Transformed rejection with a squeeze: algorithm BTRS of Hormann (1993, J. Stat. Comput. Simul.
 * 46), whose names and constants these are. For a mean of 10 or more. */
INLINE double reject_binomial(const fo_random *random, double n, double p) {
    double sd = sqrt(n * p * (1 - p)), b = 1.15 + 2.53 * sd, a = -0.0873 + 0.0248 * b + 0.01 * p;
    for (;;) {
        double u = random->uniform(random->state) - 0.5, v = random->uniform(random->state);
        double us = 0.5 - fabs(u), k = floor((2 * a / us + b) * u + (n * p + 0.5));
        if (us >= 0.07 && v <= 0.92 - 4.2 / b) return k;
        if (k < 0 || k > n) continue;
        double height = v * (2.83 + 5.1 / b) * sd / (a / (us * us) + b);
        if (is_under_binomial(log(height), k, floor((n + 1) * p), n, p)) return k;
    }
}

/* For whole n >= 0 and 0 <= p <= 1/2, in the first `rows` lanes; NaN where p is. Random numbers
 * are taken row by row, so that a seed gives the same draws at every vector width. */
INLINE void draw_binomials(const fo_random *random, const unaligned_vec *n, const vec *p,
                           size_t rows, vec *counts) {
    for (size_t i = 0; i < rows; i++) {
        double trials = ((const double *)n)[i], chance = ((const double *)p)[i], draw;
        if (isnan(chance)) draw = NAN;
        else if (trials * chance < LARGEST_SEARCHED_MEAN) draw = random->uniform(random->state);
        else if (trials <= 0x1p53) draw = reject_binomial(random, trials, chance);
        /* Doubles no longer hold every count. NumPy's sampler also refuses what overflows. */
        else draw = random->binomial(random->state, trials, chance);
        ((double *)counts)[i] = draw;
    }
    for (size_t i = 0; i * LANES < rows; i++) {
        mask searched = n[i] * p[i] < LARGEST_SEARCHED_MEAN;
        if (!any(searched)) continue;
        counts[i] = where(searched, search_binomial(n[i], p[i], counts[i], searched), counts[i]);
    }
}
