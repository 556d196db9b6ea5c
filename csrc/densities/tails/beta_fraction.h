/* The continued fraction of the incomplete beta function, with its partials for the shapes:
 *
 *     y^a q^b / (B(a, b) I_y(a, b)) = d_0 + n_1 / (d_1 + n_2 / (d_2 + ...)),  q = 1 - y.
 *
 * It is the even part of DLMF 8.17.22. Written in a q - b y, as DiDonato and Morris (1992,
 * ACM TOMS 18) do, it does not cancel at large shapes. Steed's algorithm adds it up.
 */
#pragma once

#include "quadrature.h"

/* Where a lower tail starts: q = 1 - y, and gap = y b - q a. */
typedef struct {
    vec y, q, a, b, gap;
} tail_start;

/* A number with its partials for a and b. */
typedef struct {
    vec value, a, b;
} dual;

INLINE dual dual_sum(dual u, dual v) { return (dual){u.value + v.value, u.a + v.a, u.b + v.b}; }

INLINE dual dual_product(dual u, dual v) {
    return (dual){u.value * v.value, u.a * v.value + u.value * v.a, u.b * v.value + u.value * v.b};
}

INLINE dual dual_inverse(dual u) {
    vec inverse = 1 / u.value;
    return (dual){inverse, -inverse * inverse * u.a, -inverse * inverse * u.b};
}

/* Past this many, quadrature is quicker. */
enum { MOST_FRACTION_TERMS = 120 };

/* The tail over y^a q^b / B(a, b). Returns the lanes of `active` in which it has converged. */
INLINE mask sum_fraction(tail_start from, mask active, log_mass *tail) {
    vec y = from.y, a = from.a, b = from.b, one = splat(1.0);
    /* It is stable up to a little past the mean. The limits keep every square finite. */
    active &= (from.gap < 0.5) & (vmin(a, b) > 1e-50) & (a + b < 1e50);
    mask tried = active;
    /* At term m: r = 1 / (a + 2 m + 1), and share = (a + m) r. */
    vec r = 1 / (a + 1);
    dual share = {.value = a * r, .a = r * r}, lead = {1 - from.gap, from.q, -y};
    dual sum = dual_product(share, lead), inverse = {0}, carried = {.value = one};
    for (double m = 1; m <= MOST_FRACTION_TERMS && any(active); m++) {
        dual w = {m * y * r * (b - m), -m * y * r * (b - m) * r, m * y * r};
        dual rising = {y * (a + b + (m - 1)), y, y};
        dual numerator = dual_product(dual_product(share, rising), w);
        r = 1 / (a + (2 * m + 1));
        share = (dual){.value = (a + m) * r, .a = (m + 1) * r * r};
        lead.value = (1 - from.gap) + m * (1 + from.q);
        dual denominator = dual_sum(dual_product(share, lead), w);
        denominator.value += m;

        inverse = dual_inverse(dual_sum(denominator, dual_product(numerator, inverse)));
        dual change = dual_product(dual_product(numerator, carried), inverse);
        carried = dual_product((dual){-change.value, -change.a, -change.b}, inverse);
        sum = dual_sum(sum, (dual){where(active, change.value, 0.0), where(active, change.a, 0.0),
                                   where(active, change.b, 0.0)});
        /* At a whole b the value ends early, and its partial does not. */
        vec size = vabs(change.value) + 0.01 * (vabs(change.a) * a + vabs(change.b) * b);
        active &= ~(size < 1e-16 * sum.value);
    }
    *tail = (log_mass){-vlog(sum.value), -sum.a / sum.value, -sum.b / sum.value};
    return tried & ~active;
}
