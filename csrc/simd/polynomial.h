/* Polynomials with constant coefficients, lowest power first. */
#pragma once

#include "vec.h"

#define polynomial(x, coefficients) evaluate_polynomial(x, coefficients, LENGTH(coefficients))

/* Horner's rule in x^2 on the even and the odd terms, which halves the chain of latencies. */
INLINE vec evaluate_polynomial(vec x, const double *c, int count) {
    if (count == 1) return splat(c[0]);
    vec square = x * x, sum[2];
    UNROLL for (int i = count - 1; i >= 0; i--)
        sum[i % 2] = i >= count - 2 ? splat(c[i]) : sum[i % 2] * square + c[i];
    return sum[1] * x + sum[0];
}
