/* The beta density at y, with shapes a and b, in a form that is right at any shapes.
 *
 * Write s = a + b and x' = x + 4. Each gamma function is a power of x' times a tame factor
 * (simd/gamma.h), and the powers collect into
 *
 *     log p = (a - 1) log(y s' / a') + (b - 1) log((1 - y) s' / b') + log(factors).
 *
 * Near the mode both ratios are near 1, and their distances from 1 follow from
 * y b - (1 - y) a without cancellation.
 */
#pragma once

#include "links.h"
#include "shapes.h"

/* y b - (1 - y) a, which is s times the distance of y above the mean. */
INLINE vec gap_from_mean(probability y, vec a, vec b) {
    /* What 1 - y lost to rounding. It is small beside the complement only if y is. */
    vec lost = where(y.value < 0.5, (1 - y.complement) - y.value, 0.0);
    return product_difference(y.value, b, y.complement, a) - lost * a;
}

/* For y and a, or for 1 - y and b: the log of the ratio, and its term of log p less a' times
 * the ratio's excess over 1. The two amounts left out add up to -4. */
typedef struct {
    vec log_ratio, term;
} beta_side;

INLINE beta_side side_of(vec log_y, vec a, vec b, vec inverse_shifted, vec scaled_excess) {
    vec excess = scaled_excess * inverse_shifted;
    mask near = vabs(excess) < 0.5;
    vec argument = where(near, excess, b * inverse_shifted);
    vec log_ratio = where(near, 0.0, log_y) + vlog1p(argument);
    vec near_term = (a - 1) * vlog1pmx(argument) - (GAMMA_SHIFT + 1) * excess;
    return (beta_side){log_ratio, where(near, near_term, (a - 1) * log_ratio - scaled_excess)};
}

INLINE log_mass log_beta_density(probability y, vec a, vec b) {
    shape_factor factor = factor_of_shapes(a, b);
    vec gap = gap_from_mean(y, a, b), shifted_total = a + b + GAMMA_SHIFT;
    vec inverse_a = 1 / (a + GAMMA_SHIFT), inverse_b = 1 / (b + GAMMA_SHIFT);
    beta_side left = side_of(y.log, a, b, inverse_a, gap - GAMMA_SHIFT * y.complement);
    beta_side right = side_of(y.log_complement, b, a, inverse_b, -gap - GAMMA_SHIFT * y.value);
    vec powers = vsqrt(shifted_total * inverse_a * inverse_b) * shifted_total;
    return (log_mass){left.term + right.term + vlog(factor.value * powers),
                      left.log_ratio + factor.slope_a, right.log_ratio + factor.slope_b};
}
