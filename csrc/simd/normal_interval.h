/* The mass and the moments of a standard normal Z between two points, a <= b.
 *
 * Everything is measured from c, the point of [a, b] nearest to 0, so that a far tail neither
 * underflows nor cancels. A wide interval is a difference of tails, by Mills' ratio; a narrow
 * one is a Taylor series about its midpoint.
 * Worst measured error: 8 ulp for the log-mass.
 */
#pragma once

#include "erf.h"

typedef struct {
    vec nearest;    /* c */
    vec mass;       /* (Phi(b) - Phi(a)) / phi(c) */
    vec at_a, at_b; /* phi(a) / phi(c) and phi(b) / phi(c) */
    vec mean;       /* E[Z - c | a < Z < b] */
    vec square;     /* E[Z^2 - c^2 | a < Z < b] */
} normal_interval;

/* An interval is narrow if its width times (1 + its farther end) is below this. Then the
 * series has converged by the given term; otherwise the tails cancel by a factor under 5. */
#define NARROW_INTERVAL 0.5
enum { NARROW_TERMS = 16 };

/* With t = (z - middle) / half in [-1, 1], phi(z) / phi(middle) is the sum of p_n t^n, where
 * the p_n follow the recurrence of the Hermite polynomials (DLMF 18.12.16). */
INLINE void expand_narrow_interval(normal_interval *in, mask narrow, vec near, vec width) {
    vec half = where(narrow, 0.5 * width, 0.0), middle = near + half, c = in->nearest;
    vec previous = {0}, p = splat(1.0), moment[3] = {p, {0}, p / 3};
    UNROLL for (int n = 1; n <= NARROW_TERMS; n++) {
        vec next = (middle * half * p + half * half * previous) * (-1.0 / n);
        previous = p, p = next;
        UNROLL for (int k = n % 2; k < 3; k += 2) moment[k] += p * (1.0 / (n + k + 1));
    }
    vec offset = vmin(near, 0.0) + half, rise = offset * (middle + c);
    vec first = half * moment[1] / moment[0], second = half * half * moment[2] / moment[0];
    in->mass = where(narrow, width * moment[0] * vexp(-0.5 * rise), in->mass);
    in->mean = where(narrow, offset + first, in->mean);
    in->square = where(narrow, rise + 2 * middle * first + second, in->square);
}

/* `width` is b - a. It is passed apart because a and b may have lost its digits. */
OUTLINE normal_interval measure_normal_interval(vec a, vec b, vec width) {
    /* Reflect, so that far >= |near|. */
    mask reflected = -a > b;
    vec near = where(reflected, -b, a), far = where(reflected, -a, b);
    mask in_tail = near > 0;
    vec c = vmax(0.0, near), reach = where(in_tail, width, far);

    vec near_excess = vmean_excess(vabs(near)), far_excess = vmean_excess(far);
    vec far_rise = reach * (far + c);
    vec at_near = where(in_tail, 1.0, vexp(-0.5 * near * near)), at_far = vexp(-0.5 * far_rise);
    vec near_tail = at_near / (vabs(near) + near_excess), far_tail = at_far / (far + far_excess);
    normal_interval in = {.nearest = c};
    in.mass = where(in_tail, near_tail, SQRT_2PI - near_tail) - far_tail;

    /* Each end's part of the moments. An end with no density has none, even if infinite. */
    vec near_part = where(in_tail, near_excess, near_excess - near) * (near_tail / in.mass);
    vec far_share = far_tail / in.mass;
    in.mean = where(at_near == 0, 0.0, near_part) -
              where(at_far == 0, 0.0, far_share * (far_excess + reach));
    in.square = 1 + where(at_near == 0, 0.0, near * near_part) -
                where(at_far == 0, 0.0, far_share * (far * far_excess + far_rise));

    mask narrow = width * (1 + far) < NARROW_INTERVAL;
    if (any(narrow)) expand_narrow_interval(&in, narrow, near, width);

    in.nearest = where(reflected, -c, c);
    in.mean = where(reflected, -in.mean, in.mean);
    in.at_a = where(reflected, at_far, at_near);
    in.at_b = where(reflected, at_near, at_far);
    return in;
}

/* log(Phi(b) - Phi(a)), for a <= b. */
INLINE vec vnormal_log_mass(vec a, vec b) {
    normal_interval in = measure_normal_interval(a, b, b - a);
    vec direct = vlog(INVERSE_SQRT_2PI * in.mass) - 0.5 * in.nearest * in.nearest;
    vec outside = vnormal_cdf(a) + vnormal_cdf(-b);
    return where(a == b, -INF, where(outside < 0.5, vlog1p(-outside), direct));
}
