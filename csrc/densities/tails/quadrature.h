/* What the tail probabilities of the beta, the beta-binomial and the Poisson share.
 *
 * Each adds up its density outwards from the value, a panel at a time, until the rest is
 * negligible. All terms are positive and relative to the first, so nothing cancels or
 * underflows, and a partial of the tail is the weighted mean of the partials of its terms.
 */
#pragma once

#include "densities/log_mass.h"

/* A tail can be 1 / shape times its first term, times a count, and that must not overflow. */
#define SMALLEST_TAIL_SHAPE 1e-280
#define TAIL_SHAPES_REQUIREMENT "finite alpha > 0 and beta > 0 (no less than 1e-280)"

/* The share of a sum that may be left out. */
#define NEGLIGIBLE 1e-17
/* log 0.9. The complement of a larger probability is not taken, but summed in its own right. */
#define LOG_MOST -0.105

INLINE vec vfloor(vec x) { return where(vround(x) > x, vround(x) - 1, vround(x)); }

enum { NODES = 8 };

/* Nodes in (0, 1), and weights that sum to 1. */
typedef struct {
    vec node[NODES], weight[NODES];
} gauss_rule;

/* The Gauss rule for the mean over the midpoints of `cells` equal cells of (0, 1). Its nodes
 * are the zeros of a discrete Chebyshev polynomial, found by Newton's method from its
 * recurrence. It needs 256 cells or more; infinitely many give the Gauss-Legendre rule. */
OUTLINE gauss_rule gauss_rule_for(vec cells) {
    static const double near_zeros[] = {0.18343, 0.52553, 0.79667, 0.96029};
    vec recurrence[NODES], norm = splat(1.0);
    UNROLL for (int k = 1; k < NODES; k++) {
        double square = k * k;
        recurrence[k] = (1 - square / (cells * cells)) * (square / (4 * square - 1));
        norm *= recurrence[k];
    }
    gauss_rule rule;
    for (int i = 0; i < NODES / 2; i++) {
        vec t = splat(near_zeros[i]), weight = {0};
        for (int newton_step = 0; newton_step < 4; newton_step++) {
            vec p = t, slope = splat(1.0), last_p = splat(1.0), last_slope = {0};
            UNROLL for (int k = 1; k < NODES; k++) {
                vec next_p = t * p - recurrence[k] * last_p;
                vec next_slope = p + t * slope - recurrence[k] * last_slope;
                last_p = p, last_slope = slope, p = next_p, slope = next_slope;
            }
            t -= p / slope;
            weight = norm / (last_p * slope);
        }
        rule.node[2 * i] = 0.5 - 0.5 * t, rule.node[2 * i + 1] = 0.5 + 0.5 * t;
        rule.weight[2 * i] = rule.weight[2 * i + 1] = weight;
    }
    return rule;
}

/* Terms relative to some first one: their sum, and the sums of each times its log's partials. */
typedef struct {
    vec total, first, second;
} running_sum;

INLINE void add_term(running_sum *sum, mask active, vec term, vec d_first, vec d_second) {
    sum->total += where(active, term, 0.0);
    sum->first += where(active, term * d_first, 0.0);
    sum->second += where(active, term * d_second, 0.0);
}

/* The sum, where its terms and their partials were relative to `unit`. */
INLINE log_mass mass_of(running_sum sum, log_mass unit) {
    log_mass relative = {vlog(sum.total), sum.first / sum.total, sum.second / sum.total};
    return multiply_masses(unit, relative);
}

/* Sums the upper tail in the lanes of `upper` and the lower in the others. */
typedef log_mass tail_function(const void *distribution, mask upper, mask active);

/* The tail that is `wanted_upper` or not. The smaller tail is summed, so that a log near 0 keeps
 * its relative accuracy. That is usually the one away from the mean. */
INLINE log_mass either_tail(tail_function *sum_tail, const void *distribution, mask above_mean,
                            bool wanted_upper, mask active) {
    mask upper = above_mean;
    log_mass tail = sum_tail(distribution, upper, active);
    mask most = active & (tail.log > LOG_MOST);
    if (any(most)) {
        upper ^= most;
        tail = choose_mass(most, sum_tail(distribution, upper, most), tail);
    }
    return choose_mass(wanted_upper ? upper : ~upper, tail, complement_of(tail));
}
