/* What a density file from a formula is written with: see fastops/symbolic/operations.py. */
#pragma once

#include "kernel.h"
#include "simd/bessel.h"
#include "simd/gamma.h"
#include "simd/normal_interval.h"
#include "simd/trigonometric.h"

/* -inf off the support and where the formula is not real; NaN only if `outside` is. */
INLINE vec on_support(vec logp, vec outside) {
    return where((outside == 0) & (logp == logp), logp, outside - INF);
}

#define if_linked(input, a, b) (LINKED(input) ? (vec)(a) : (vec)(b))

INLINE mask everywhere(bool truth) { return splat((double)truth) != 0; }
INLINE vec vsquare(vec x) { return x * x; }
INLINE vec vsign(vec x) { return where(x > 0, 1.0, where(x < 0, -1.0, x)); }
INLINE vec vfloor(vec x) { return vround(x) - where(vround(x) > x, 1.0, 0.0); }

/* 0, or NaN if x is not finite. */
INLINE vec unless_finite(vec x) { return 0 * x; }
/* a b, but 0 where a is, even if b is infinite. */
INLINE vec vanishing_product(vec a, vec b) { return where(a == 0, 0.0, a * b); }
/* a - b, but 0 between equal infinities. */
INLINE vec gap(vec a, vec b) { return where(a == b, 0.0, a - b); }

/* log |x| to within 0.41. */
INLINE vec rough_log(vec x) {
    vec exponent;
    split_exponent(vabs(x), &exponent);
    return exponent * LOG_2;
}

/* A square past this has swallowed any 1 beside it, and may overflow. */
#define SQUARE_DOMINATES 1e100

OUTLINE vec log_of_square(vec x) { return 2 * vlog(vabs(x)); }

/* log(1 + x^2). */
INLINE value_and_slope log1p_square(vec x) {
    vec square = x * x;
    value_and_slope result = {vlog1p(square), (x + x) / (1 + square)};
    mask far = square > SQUARE_DOMINATES;
    if (RARELY(any(far))) {
        result.value = where(far, log_of_square(x), result.value);
        result.slope = where(far, 2 / x, result.slope);
    }
    return result;
}

INLINE value_and_slope log_erfc(vec x) {
    vec slope, logcdf = vnormal_logcdf_and_slope(-SQRT_2 * x, &slope);
    return (value_and_slope){LOG_2 + logcdf, -SQRT_2 * slope};
}

typedef struct {
    vec value, by_upper, by_lower, by_width;
} erf_gap;

/* log |erf(upper) - erf(lower)|, given also upper - lower. Over a narrow interval the partials
 * for the ends would cancel, so there they count only as the midpoint, and the width apart. */
INLINE erf_gap log_erf_gap(vec upper, vec lower, vec width) {
    mask reversed = width < 0;
    vec a = SQRT_2 * where(reversed, upper, lower), b = SQRT_2 * where(reversed, lower, upper);
    normal_interval in = measure_normal_interval(a, b, SQRT_2 * vabs(width));
    vec by_a = -SQRT_2 * in.at_a / in.mass, by_b = SQRT_2 * in.at_b / in.mass;
    mask narrow = vabs(width) * (1 + vabs(in.nearest)) < 1;
    vec half_shift = -0.5 * SQRT_2 * (in.nearest + in.mean);
    return (erf_gap){
        vlog(SQRT_2_OVER_PI * in.mass) - 0.5 * in.nearest * in.nearest,
        where(narrow, half_shift, where(reversed, by_a, by_b)),
        where(narrow, half_shift, where(reversed, by_b, by_a)),
        where(narrow, vcopysign(0.5 * (by_b - by_a), width), 0.0),
    };
}

/* From here on, a difference of lgammas or digammas is taken term by term from Stirling's
 * series (DLMF 5.11.1, 5.11.2). Below it, `naive` has lost at most 3 digits. */
#define LARGE_SHAPE 200.0

INLINE vec stirling_series(vec x) {
    vec inverse = 1 / x, square = inverse * inverse;
    return inverse * (1.0 / 12 - square * (1.0 / 360 - square * (1.0 / 1260)));
}

OUTLINE vec large_lgamma_rise(vec start, vec steps) {
    vec end = start + steps;
    vec main = (start - 0.5) * vlog1p(steps / start) + steps * (vlog(end) - 1);
    return main + (stirling_series(end) - stirling_series(start));
}

OUTLINE vec large_digamma_rise(vec start, vec steps) {
    vec p = 1 / start, q = 1 / (start + steps);
    vec series = 0.5 + (p + q) * (1.0 / 12 - (p * p + q * q) * (1.0 / 120));
    return vlog1p(steps * p) + steps * p * q * series;
}

/* lgamma(start + steps) - lgamma(start), and the same for digamma. */
INLINE vec lgamma_rise(vec start, vec steps, vec naive) {
    mask large = vmin(start, start + steps) > LARGE_SHAPE;
    return RARELY(any(large)) ? where(large, large_lgamma_rise(start, steps), naive) : naive;
}

INLINE vec digamma_rise(vec start, vec steps, vec naive) {
    mask large = vmin(start, start + steps) > LARGE_SHAPE;
    return RARELY(any(large)) ? where(large, large_digamma_rise(start, steps), naive) : naive;
}
