/* Shared by the beta and the beta-binomial, whose terms nearly cancel at large shapes. */
#pragma once

#include "log_mass.h"
#include "simd/gamma.h"

/* Partials grow as 1 / shape, and overflow a little below the limit. */
#define SHAPES_REQUIREMENT "finite alpha > 0 and beta > 0 (no less than 1e-300)"

INLINE mask are_valid_shapes(vec alpha, vec beta) {
    return (alpha >= 1e-300) & (beta >= 1e-300) & (alpha + beta < INF);
}

/* Up to this sum of shapes and counts, logs of plain ratios lose less than 5e-13 of logp. */
#define LARGEST_PLAIN_TOTAL 1000.0

/* With s = a + b and x' = x + 4 (simd/gamma.h),
 *
 *     1 / B(a, b) = (s' / a')^(a - 1/2) (s' / b')^(b - 1/2) sqrt(s') exp(4) value,
 *
 * and the partials of its log are log(s' / a') + slope_a and log(s' / b') + slope_b. */
typedef struct {
    vec value, slope_a, slope_b;
} shape_factor;

INLINE shape_factor factor_of_shapes(vec alpha, vec beta) {
    gamma_parts a = split_gamma(alpha), b = split_gamma(beta), s = split_gamma(alpha + beta);
    return (shape_factor){vmin(DBL_MAX, s.factor) * a.inverse_factor * b.inverse_factor,
                          s.slope - a.slope, s.slope - b.slope};
}

/* log(total' / part'). */
INLINE vec log_of_shifted_ratio(vec total, vec part) {
    return vlog((total + GAMMA_SHIFT) * (1 / (part + GAMMA_SHIFT)));
}

/* a b - c d, to 2 ulp however much cancels (Kahan's algorithm). */
INLINE vec product_difference(vec a, vec b, vec c, vec d) {
    vec cd = c * d;
    return product_error(a, b, cd) - product_error(c, d, cd);
}
