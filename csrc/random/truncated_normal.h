/* Exact draws of a truncated normal, by rejection (Robert 1995, Statistics and Computing 5).
 *
 * The proposal is uniform, normal or exponential, and is accepted more than half of the time.
 * A tail's draw is an offset from its bound, so it keeps its digits however far mu is.
 */
#pragma once

#include "abi.h"
#include "simd/vec.h"

/* A uniform proposal serves while the log-density falls by less than this over the interval. */
#define FLAT_ENOUGH 1.0
/* With the nearer bound below this z, a normal proposal costs less than an exponential one. */
#define NORMAL_PROPOSAL_BELOW -0.1

/* For valid parameters with upper - mu >= mu - lower. */
INLINE double draw_above(const fo_random *random, double mu, double sigma, double lower,
                         double upper) {
    void *state = random->state;
    double a = (lower - mu) / sigma, b = (upper - mu) / sigma, width = (upper - lower) / sigma;
    double fall = 0.5 * (a > 0 ? width * (a + b) : b * b);
    if (fall < FLAT_ENOUGH) {
        for (;;) {
            double share = random->uniform(state), offset = share * (a > 0 ? width : b - a);
            double rise = a > 0 ? offset * (2 * a + offset) : (a + offset) * (a + offset);
            if (rise <= 2 * random->exponential(state))
                return (1 - share) * lower + share * upper;
        }
    }
    if (a < NORMAL_PROPOSAL_BELOW) {
        for (;;) {
            double z = random->normal(state);
            if (a <= z && z <= b) return mu + sigma * z;
        }
    }
    /* At the best rate, the density's ratio to the proposal peaks at the proposal's mean. */
    double mean = a < 1e100 ? 2 / (a + sqrt(a * a + 4)) : 1 / a;
    for (;;) {
        double offset = mean * random->exponential(state), miss = offset - mean;
        if (offset <= width && miss * miss <= 2 * random->exponential(state))
            return lower + sigma * offset;
    }
}

INLINE double draw_truncated_normal(const fo_random *random, double mu, double sigma,
                                    double lower, double upper) {
    bool reflected = mu - lower > upper - mu;
    double sign = reflected ? -1 : 1;
    double draw = sign * draw_above(random, sign * mu, sigma, reflected ? -upper : lower,
                                    reflected ? -lower : upper);
    /* Rounding may have crossed a bound. */
    draw = draw < lower ? lower : draw;
    return draw > upper ? upper : draw;
}
