/* The odds that a truncated normal exceeds a value, from which its CDF, survival function and
 * quantiles follow. The masses on the two sides are measured apart, so neither is ever 1 minus
 * the other.
 */
#pragma once

#include "bounded_normal.h"
#include "simd/normal_interval.h"

typedef struct {
    vec log_odds;       /* log(P(X > value) / P(X < value)) */
    vec by[FIRST_TERM]; /* Its partials, times sigma. */
} odds;

INLINE normal_interval measure_between(const vec *x, int low, int high) {
    return measure_normal_interval((x[low] - x[MU]) / x[SIGMA], (x[high] - x[MU]) / x[SIGMA],
                                   (x[high] - x[low]) / x[SIGMA]);
}

/* For a value strictly between the bounds. */
INLINE odds odds_of_exceeding(const vec *x) {
    normal_interval below = measure_between(x, LOWER, VALUE);
    normal_interval above = measure_between(x, VALUE, UPPER);
    /* Each side is measured from its own point nearest to mu. These are between those two. */
    vec gap = (clamp(x[MU], x[VALUE], x[UPPER]) - clamp(x[MU], x[LOWER], x[VALUE])) / x[SIGMA];
    vec rise = gap * (above.nearest + below.nearest);
    return (odds){
        .log_odds = vlog(above.mass) - vlog(below.mass) - 0.5 * rise,
        .by[VALUE] = -(above.at_a / above.mass + below.at_b / below.mass),
        .by[MU] = gap + (above.mean - below.mean),
        .by[SIGMA] = rise + (above.square - below.square),
        .by[LOWER] = below.at_a / below.mass,
        .by[UPPER] = above.at_b / above.mass,
    };
}

/* Writes log P(X > value) if `side` is 1 and log P(X < value) if it is -1, with the partials. */
INLINE mask truncated_log_tail(vec *x, double side) {
    odds o = odds_of_exceeding(x);
    vec log_odds = side * where(x[VALUE] <= x[LOWER], INF,
                                where(x[VALUE] >= x[UPPER], -INF, o.log_odds));
    vec other_tail = vlogistic(-log_odds);
    x[LOGP] = -vsoftplus(-log_odds);
    FO_EACH(input, INPUTS)
        x[D(input)] = where(other_tail == 0, 0.0, side * other_tail * o.by[input] / x[SIGMA]);
    return valid_truncation(x);
}
