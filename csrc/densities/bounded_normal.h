/* What the kernels of the truncated and the censored normal share. */
#pragma once

#include "kernel.h"

enum { VALUE, MU, SIGMA, LOWER, UPPER, FIRST_TERM };
#define INPUTS SPAN(VALUE, UPPER)
#define PARAMETERS SPAN(MU, UPPER)

#define TRUNCATED_SIGNATURE "value, mu=0, sigma=1, lower=-inf, upper=inf"
#define TRUNCATED_REQUIREMENT "a finite mu, sigma > 0 and lower < upper"
#define CENSORED_SIGNATURE "value, mu, sigma, lower=-inf, upper=inf"
#define CENSORED_REQUIREMENT "a finite mu, sigma > 0 and lower <= upper"

INLINE mask valid_normal(const vec *x) { return is_finite(x[MU]) & is_positive(x[SIGMA]); }
INLINE mask valid_truncation(const vec *x) { return valid_normal(x) & (x[LOWER] < x[UPPER]); }
INLINE mask valid_censoring(const vec *x) { return valid_normal(x) & (x[LOWER] <= x[UPPER]); }

INLINE vec clamp(vec value, vec lower, vec upper) { return vmin(upper, vmax(lower, value)); }

/* The value; or, off the support, an infinity, where the normal density vanishes by itself. */
INLINE vec value_or_infinity(const vec *x) {
    return where((x[VALUE] < x[LOWER]) | (x[VALUE] > x[UPPER]), INF, x[VALUE]);
}
