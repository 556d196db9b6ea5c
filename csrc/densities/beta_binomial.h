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
 * digits at any shapes and any n. The counts need not be whole.
 */
#pragma once

#include "shapes.h"

#define EXP_GAMMA_SHIFT 54.598150033144236

/* The factors of n! / (k! m!). */
INLINE vec count_factor(vec k, vec m) {
    vec n = k + m, inverse_k = 1 / (k + GAMMA_SHIFT), inverse_m = 1 / (m + GAMMA_SHIFT);
    return EXP_GAMMA_SHIFT * vsqrt((n + GAMMA_SHIFT) * inverse_k * inverse_m) *
           factorial_divisor(k, inverse_k) * factorial_divisor(m, inverse_m) /
           factorial_divisor(n, 1 / (n + GAMMA_SHIFT));
}

/* A' / T', B' / T', 1 / T', and log(factors) with the partials that the powers leave over. */
typedef struct {
    vec a_share, b_share, inverse_total;
    log_mass factors;
} posterior_terms;

INLINE posterior_terms terms_of_posterior(vec k, vec m, vec a, vec b, vec of_counts,
                                          shape_factor of_shapes) {
    gamma_parts A = split_gamma(a + k), B = split_gamma(b + m), T = split_gamma((a + b) + (k + m));
    vec factors = (T.inverse_factor * A.factor * B.factor * of_shapes.value) *
                  (of_counts * vsqrt((a + b + GAMMA_SHIFT) * T.inverse_shifted));
    return (posterior_terms){
        A.shifted * T.inverse_shifted,
        B.shifted * T.inverse_shifted,
        T.inverse_shifted,
        {vlog(factors), (A.slope - T.slope) + of_shapes.slope_a,
         (B.slope - T.slope) + of_shapes.slope_b},
    };
}

/* log(numerator / x'), where `excess` is numerator - x' with the digits that it would lose. */
INLINE vec log_of_ratio(vec numerator, vec x, vec excess) {
    vec inverse = 1 / (x + GAMMA_SHIFT), k, f = split_exponent(numerator * inverse, &k) - 1;
    f = where(k == 0, excess * inverse, f);
    return (k * LOG_2 + f) + reduced_log1pmx(f);
}

/* The four powers. */
INLINE log_mass powers_of_ratios(vec k, vec m, vec a, vec b, posterior_terms terms) {
    vec s = a + b + GAMMA_SHIFT, n = k + m + GAMMA_SHIFT, shift = GAMMA_SHIFT * terms.inverse_total;
    /* (k b - m a) / T'. The powers of two keep the products finite at the largest shapes. */
    vec gap = product_difference(k * 0x1p-64, b, m * 0x1p-64, a) * (0x1p64 * terms.inverse_total);
    vec log_a = log_of_ratio(terms.a_share * s, a, gap - shift * m);
    vec log_b = log_of_ratio(terms.b_share * s, b, -gap - shift * k);
    vec log_k = log_of_ratio(terms.a_share * n, k, -gap - shift * b);
    vec log_m = log_of_ratio(terms.b_share * n, m, gap - shift * a);
    vec logp = ((a - 0.5) * log_a + k * log_k) + ((b - 0.5) * log_b + m * log_m);
    return (log_mass){logp, log_a, log_b};
}

INLINE log_mass join_terms(log_mass powers, log_mass factors) {
    log_mass p = multiply_masses(powers, factors);
    /* Rounding must not lift it above 0. Off the support it may be NaN. */
    p.log = where(p.log < 1, vmin(0.0, p.log), -INF);
    return p;
}
