/* Circular and hyperbolic functions.
 *
 * Sine and cosine take x = k pi + r with |r| <= pi / 2, where pi is in three parts (Cody and
 * Waite), and atan is reduced to |x| <= tan(pi / 8) by DLMF 4.24.15.
 * Worst measured error: under 1e-15, relative.
 */
#pragma once

#include "log.h"
#include "sine.h"

/* The first two parts have 20 trailing zeros, so their products with k are exact. */
#define PI_HIGH 0x1.921fb544p+1
#define PI_MIDDLE 0x1.0b4611a6p-33
#define PI_LOW 0x1.3198a2e037073p-68
#define LARGEST_REDUCED_ANGLE 1e6
#define TAN_PI_8 0.41421356237309503

/* Absolute error 3e-17. */
static const double ATAN_TAIL[] = {
    -0.3333333333333333, 0.1999999999999552, -0.14285714284666542, 0.11111111015256361,
    -0.09090904578123903, 0.07692183190826087, -0.06664511447381948, 0.0585814891280221,
    -0.0508544973794026, 0.03923165829558719, -0.01917688711906226};

typedef struct {
    vec sine, cosine;
} sine_cosine;

/* sin(x + pi shift), where the shift is 0 or 1/2. */
INLINE vec shifted_sine(vec x, double shift) {
    vec turns = vround(x * M_1_PI + shift), k = turns - shift;
    vec r = ((x - k * PI_HIGH) - k * PI_MIDDLE) - k * PI_LOW;
    vec sine = reduced_sinpi(r * M_1_PI);
    return where(2 * vround(0.5 * turns) == turns, sine, -sine);
}

OUTLINE sine_cosine sincos_by_lane(vec x) {
    sine_cosine result;
    for (int i = 0; i < LANES; i++) result.sine[i] = sin(x[i]), result.cosine[i] = cos(x[i]);
    return result;
}

INLINE sine_cosine vsincos(vec x) {
    sine_cosine result = {shifted_sine(x, 0), shifted_sine(x, 0.5)};
    mask far = vabs(x) > LARGEST_REDUCED_ANGLE;
    if (RARELY(any(far))) {
        sine_cosine careful = sincos_by_lane(x);
        result.sine = where(far, careful.sine, result.sine);
        result.cosine = where(far, careful.cosine, result.cosine);
    }
    return result;
}

INLINE vec vatan(vec x) {
    vec size = vabs(x);
    mask small = size < TAN_PI_8, large = size > 1 / TAN_PI_8;
    vec r = where(small, size, where(large, -1.0, size - 1)) /
            where(small, 1.0, where(large, size, size + 1));
    vec base = where(small, 0.0, where(large, M_PI_2, M_PI_4)), square = r * r;
    return vcopysign(base + (r + r * square * polynomial(square, ATAN_TAIL)), x);
}

typedef struct {
    vec value, slope;
} value_and_slope;

INLINE value_and_slope vtanh(vec x) {
    vec rest = vexpm1(-2 * vabs(x)), inverse = 1 / (2 + rest);
    return (value_and_slope){vcopysign(rest * inverse, x),
                             4 * vexp(-2 * vabs(x)) * inverse * inverse};
}

INLINE vec vasinh(vec x) {
    vec size = vabs(x), square = x * x;
    /* Past this it is log(2 x), and the square would overflow in the end. */
    mask far = size > 1e20;
    vec result = vlog1p(size + where(far, 0.0, square / (1 + vsqrt(1 + square))));
    return vcopysign(result + where(far, LOG_2, 0.0), x);
}
