/* The modified Bessel functions I0 and I1, times exp(-|x|).
 *
 * The power series (DLMF 10.25.2) up to 20, and the asymptotic series (DLMF 10.40.1) beyond.
 * Worst measured error: 2e-15, relative.
 */
#pragma once

#include "exp.h"

#define BESSEL_IS_ASYMPTOTIC 20.0
enum { BESSEL_POWER_TERMS = 36, BESSEL_ASYMPTOTIC_TERMS = 26 };

typedef struct {
    vec i0, i1;
} bessel_pair;

OUTLINE bessel_pair vscaled_bessel(vec x) {
    vec size = vabs(x), i0 = {0}, i1 = {0};
    mask far = size > BESSEL_IS_ASYMPTOTIC;
    if (!all(far)) {
        vec quarter = 0.25 * x * x;
        UNROLL for (int k = BESSEL_POWER_TERMS; k > 0; k--) {
            i0 = 1 + quarter * (1.0 / (k * k)) * i0;
            i1 = 1 + quarter * (1.0 / (k * (k + 1))) * i1;
        }
        vec scale = vexp(-size);
        i0 *= scale, i1 *= 0.5 * size * scale;
    }
    if (any(far)) {
        vec inverse = 1 / size, a0 = {0}, a1 = {0};
        UNROLL for (int k = BESSEL_ASYMPTOTIC_TERMS; k > 0; k--) {
            double odd = 2 * k - 1;
            a0 = 1 + inverse * (odd * odd / (8 * k)) * a0;
            a1 = 1 + inverse * ((odd * odd - 4) / (8 * k)) * a1;
        }
        vec scale = vsqrt(inverse * (0.5 * M_1_PI));
        i0 = where(far, a0 * scale, i0), i1 = where(far, a1 * scale, i1);
    }
    return (bessel_pair){i0, vcopysign(i1, x)};
}
