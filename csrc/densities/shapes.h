/* Shared by the beta and the beta-binomial, whose terms nearly cancel at large shapes. */
#pragma once

#include "log_mass.h"
#include "simd/gamma.h"

#define SHAPES_REQUIREMENT "finite alpha > 0 and beta > 0"

INLINE mask are_valid_shapes(vec alpha, vec beta) {
    return (alpha > 0) & (beta > 0) & (alpha + beta < INF);
}

/* a b - c d, to 2 ulp however much cancels (Kahan's algorithm). */
INLINE vec product_difference(vec a, vec b, vec c, vec d) {
    vec cd = c * d;
    return product_error(a, b, cd) - product_error(c, d, cd);
}
