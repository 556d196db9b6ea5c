/* Exact draws of a truncated normal in a tail or a narrow interval, by rejection (Robert 1995,
 * Statistics and Computing 5). A draw is an offset from a bound, so it keeps its digits however
 * far mu is. The proposal is uniform or exponential, and most are accepted.
 */
#pragma once

#include "abi.h"
#include "simd/vec.h"

/* A uniform proposal serves while the log-density falls by less than this over the interval. */
#define FLAT_ENOUGH 0.5

/* True with probability exp(-fall). The tangent at 0 settles most cases without an exp. */
INLINE bool survives(const fo_random *random, double fall) {
    double u = random->uniform(random->state);
    return u < 1 - fall || u < exp(-fall);
}

/* The distance in SDs from a bound at z = near, into an interval that lies mostly above mu. */
INLINE double draw_offset(const fo_random *random, double near, double width) {
    double peak = near < 0 ? -near : 0; /* The offset at which the density is highest. */
    if ((width - peak) * (0.5 * (width + peak) + near) < FLAT_ENOUGH) {
        for (;;) {
            double offset = width * random->uniform(random->state);
            if (survives(random, (offset - peak) * (0.5 * (offset + peak) + near))) return offset;
        }
    }
    /* At the best rate, the density's ratio to the proposal peaks at the proposal's mean. */
    double mean = near < 1e100 ? 2 / (near + sqrt(near * near + 4)) : 1 / near;
    for (;;) {
        double offset = mean * random->exponential(random->state), miss = offset - mean;
        if (offset <= width && survives(random, 0.5 * miss * miss)) return offset;
    }
}

/* NaN if the parameters are invalid, or if mu is over an SD inside both bounds. */
OUTLINE double draw_truncated_normal(const fo_random *random, double mu, double sigma,
                                     double lower, double upper) {
    bool reflected = mu - lower > upper - mu;
    double near = (reflected ? mu - upper : lower - mu) / sigma;
    if (!(isfinite(mu) && sigma > 0 && sigma < INF && lower < upper && near > -1)) return NAN;
    double offset = sigma * draw_offset(random, near, (upper - lower) / sigma);
    double draw = reflected ? upper - offset : lower + offset;
    /* Rounding may have crossed the other bound. */
    return draw < lower ? lower : draw > upper ? upper : draw;
}
