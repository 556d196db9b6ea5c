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

/* log(share (1 + rest)), where `excess` is that product less 1. */
INLINE vec log_of_share(vec log_share, vec rest, vec excess) {
    mask near = vabs(excess) < 0.5;
    return where(near, 0.0, log_share) + vlog1p(where(near, excess, rest));
}

INLINE shape_result log_beta_density(probability y, vec alpha, vec beta) {
    gamma_parts a = split_gamma(alpha), b = split_gamma(beta), s = split_gamma(alpha + beta);
    vec gap = gap_from_mean(y, alpha, beta);
    vec log_a = log_of_share(y.log, beta * a.inverse_shifted,
                             (gap - GAMMA_SHIFT * y.complement) * a.inverse_shifted);
    vec log_b = log_of_share(y.log_complement, alpha * b.inverse_shifted,
                             (-gap - GAMMA_SHIFT * y.value) * b.inverse_shifted);
    vec powers = vsqrt(s.shifted * a.inverse_shifted * b.inverse_shifted) * s.shifted;
    vec factors = vmin(DBL_MAX, s.factor) * a.inverse_factor * b.inverse_factor;
    vec logp = ((alpha - 1) * log_a + (beta - 1) * log_b) + (GAMMA_SHIFT + vlog(factors * powers));
    return (shape_result){logp, log_a + (s.slope - a.slope), log_b + (s.slope - b.slope)};
}
