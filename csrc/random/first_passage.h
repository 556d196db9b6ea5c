/* Exact draws of the time and the side at which a Wiener process leaves an interval.
 *
 * Propose a passage through one boundary as if the other were not there: its chance and its
 * inverse Gaussian time are known. Accept it with the chance that such a path did not touch the
 * other boundary first, which does not depend on the drift. The two proposals have a total mass
 * of at most 2, so at least every other one is accepted, whatever the parameters.
 */
#pragma once

#include "abi.h"
#include "densities/diffusion/series.h"

/* The time to cover `distance` at a mean `speed` >= 0 with unit noise: Michael, Schucany and
 * Haas (1976), The American Statistician 30, with the root in a form that does not cancel. */
static inline double inverse_gaussian(double distance, double speed, const fo_random *random) {
    double z = random->normal(random->state), square = z * z, work = speed * distance;
    double divisor = 0.5 * (square + sqrt(square * (square + 4 * work))) + work;
    if (random->uniform(random->state) * (divisor + work) < divisor)
        return distance * distance / divisor;
    return divisor / speed / speed;
}

/* g(u, w) over its first small-time term. */
OUTLINE double chance_of_clear_path(double time, double distance, double rest) {
    vec u = splat(time), inverse_u = 1 / u, w = splat(distance);
    vec m = gap_to_boundary(w, splat(rest));
    series g = series_at(u, inverse_u, w, m, modes_at(w, splat(rest)), (vec){0},
                         exponentials_at(u, inverse_u, w, m));
    double chance = g.value[0] / distance;
    if (time < LARGE_TIME) return chance;
    double exponent = distance * distance / (2 * time) - HALF_PI_SQUARED * time;
    return chance * PI * sqrt(2 * PI * time) * time * exp(exponent);
}

static inline bool path_is_clear(double u, double w, double rest, const fo_random *random) {
    /* The chance of touching is at most (2 - w) / w exp(-y), and exp(y) > the polynomial. */
    double level = random->uniform(random->state), y = 2 * rest / u;
    double growth = 1 + y * (1 + y * (0.5 + y * (1.0 / 6 + y * (1.0 / 24 + y * (1.0 / 120)))));
    if (y == INF || (1 - level) * w * growth > 1 + rest) return true;
    return level < chance_of_clear_path(u, w, rest);
}

/* The time to leave (0, threshold) from bias * threshold. Its sign bit is set for leaving at 0. */
static inline double first_passage(double drift, double threshold, double bias,
                                   const fo_random *random) {
    double speed = fabs(drift) * threshold, side = copysign(1, drift);
    double ahead = side > 0 ? 1 - bias : bias, behind = side > 0 ? bias : 1 - bias;
    if (speed > 1e150) return side * ahead * (threshold / fabs(drift)); /* Noise is nothing. */
    double against = exp(-2 * speed * behind);
    for (;;) {
        bool with_drift = random->uniform(random->state) * (1 + against) < 1;
        double w = with_drift ? ahead : behind, u = inverse_gaussian(w, speed, random);
        if (path_is_clear(u, w, with_drift ? behind : ahead, random))
            return (with_drift ? side : -side) * u * threshold * threshold;
    }
}

/* A signed response time, which rounding never brings down to the non-decision time. */
static inline double diffusion_trial(double drift, double threshold, double non_decision,
                                     double bias, double drift_sd, const fo_random *random) {
    if (drift_sd > 0) drift += drift_sd * random->normal(random->state);
    double passage = first_passage(drift, threshold, bias, random);
    double time = non_decision + fabs(passage);
    return copysign(time > non_decision ? time : nextafter(time, INF), passage);
}
