/* The beta-binomial probability of k successes and m = n - k failures, with shapes a and b:
 *
 *           n!    Gamma(A) Gamma(B)      Gamma(s)
 *     p = ----- * ----------------- * -----------------,  A = a + k, B = b + m,
 *         k! m!       Gamma(T)        Gamma(a) Gamma(b)   s = a + b, T = s + n.
 *
 * Write x' = x + 4. Each gamma function is a power of x' times a tame factor (simd/gamma.h),
 * and the nine powers collect into four, one for each cell of the table (a, b; k, m):
 *
 *     log p = (a - 1/2) log(A' s' / (a' T')) + k log(A' n' / (k' T'))
 *           + (b - 1/2) log(B' s' / (b' T')) + m log(B' n' / (m' T')) + log(factors).
 *
 * Near the mode each ratio is near 1, and its distance from 1 follows from k b - m a without
 * cancellation. So, like Loader's (2000) saddle-point form of the binomial, this keeps its
 * digits at any shapes and any n, and it needs no second path.
 */
#pragma once

#include "shapes.h"

#define EXP_GAMMA_SHIFT 54.598150033144236

/* What depends on the counts alone. They need not be whole. */
typedef struct {
    vec inverse_k, inverse_m, factor; /* 1 / k', 1 / m'. */
} count_terms;

INLINE count_terms terms_of_counts(vec k, vec m) {
    vec n = k + m, shifted_n = n + GAMMA_SHIFT;
    vec inverse_k = 1 / (k + GAMMA_SHIFT), inverse_m = 1 / (m + GAMMA_SHIFT);
    vec factor = EXP_GAMMA_SHIFT * vsqrt(shifted_n * inverse_k * inverse_m) *
                 factorial_divisor(k, inverse_k) * factorial_divisor(m, inverse_m) /
                 factorial_divisor(n, 1 / shifted_n);
    return (count_terms){inverse_k, inverse_m, factor};
}

/* What depends on the shapes alone. `factor` is NaN if they are invalid. */
typedef struct {
    vec inverse_a, inverse_b, factor, slope_a, slope_b; /* 1 / a', 1 / b'. */
} shape_terms;

INLINE shape_terms terms_of_shapes(vec alpha, vec beta) {
    gamma_parts a = split_gamma(alpha), b = split_gamma(beta), s = split_gamma(alpha + beta);
    vec factor = vmin(DBL_MAX, s.factor) * a.inverse_factor * b.inverse_factor;
    factor = where(are_valid_shapes(alpha, beta), factor, NOT_A_NUMBER);
    return (shape_terms){a.inverse_shifted, b.inverse_shifted, factor, s.slope - a.slope,
                         s.slope - b.slope};
}

/* log(ratio), where `excess` is ratio - 1 with the digits that the ratio loses near 1. */
INLINE vec log_of_ratio(vec ratio, vec excess) {
    vec k, f = split_exponent(ratio, &k) - 1;
    f = where(k == 0, excess, f);
    return (k * LOG_2 + f) + reduced_log1pmx(f);
}

INLINE log_mass log_beta_binomial(vec k, vec m, vec a, vec b, count_terms counts,
                                  shape_terms shapes) {
    vec n = k + m, s = a + b;
    gamma_parts A = split_gamma(a + k), B = split_gamma(b + m), T = split_gamma(s + n);
    vec s_share = (s + GAMMA_SHIFT) * T.inverse_shifted;
    vec n_share = (n + GAMMA_SHIFT) * T.inverse_shifted;

    /* (k b - m a) / T'. The powers of two keep the products finite at the largest shapes. */
    vec gap = product_difference(k * 0x1p-64, b, m * 0x1p-64, a) * (0x1p64 * T.inverse_shifted);
    vec shift = GAMMA_SHIFT * T.inverse_shifted;
    vec log_a = log_of_ratio(A.shifted * shapes.inverse_a * s_share,
                             (gap - shift * m) * shapes.inverse_a);
    vec log_b = log_of_ratio(B.shifted * shapes.inverse_b * s_share,
                             (-gap - shift * k) * shapes.inverse_b);
    vec log_k = log_of_ratio(A.shifted * counts.inverse_k * n_share,
                             (-gap - shift * b) * counts.inverse_k);
    vec log_m = log_of_ratio(B.shifted * counts.inverse_m * n_share,
                             (gap - shift * a) * counts.inverse_m);

    vec factors = (T.inverse_factor * A.factor * B.factor * shapes.factor) *
                  (counts.factor * vsqrt(s_share));
    vec logp = ((a - 0.5) * log_a + k * log_k) + ((b - 0.5) * log_b + m * log_m) + vlog(factors);
    /* Rounding must not lift it above 0. It is NaN off the support and below SMALLEST_SHAPE. */
    return (log_mass){where(logp < 1, vmin(0.0, logp), -INF),
                      log_a + ((A.slope - T.slope) + shapes.slope_a),
                      log_b + ((B.slope - T.slope) + shapes.slope_b)};
}
