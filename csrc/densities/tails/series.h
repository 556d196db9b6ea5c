/* The sum of a run of probabilities p(0), p(1), ..., in a time that does not grow with its length.
 *
 * Where p changes quickly, each term follows from the last. Where it is smooth over hundreds of
 * terms, a Gauss rule for sums takes eight of them, at fractional positions. The file that
 * includes this one defines `struct series` and the three functions declared here.
 */
#pragma once

#include "quadrature.h"

typedef struct series series;

/* p(i), for any real i within the run. */
static log_mass series_term(const series *terms, vec i);

/* p(i + 1) / p(i), and the partials of its log. */
typedef struct {
    vec ratio, d_first, d_second;
} series_step;
INLINE series_step step_from(const series *terms, vec i);

/* One over the number of terms in which the curvature of log p, or an end, makes itself felt. */
INLINE vec series_roughness(const series *terms, vec i);

/* No run of up to 2^53 terms needs a third as many panels. */
enum { STEPS_IN_PANEL = 128, FEWEST_SMOOTH_TERMS = 256, MOST_PANELS = 1000 };

/* Whether what follows a falling term, taken as geometric, is too small to matter. */
INLINE mask is_spent(vec term, vec ratio, vec total) {
    return term < NEGLIGIBLE * (1 - ratio) * total;
}

/* Adds the terms from `start` up to `end`. Returns the lanes that need no more. */
INLINE mask add_by_steps(running_sum *sum, const series *terms, vec start, vec end, mask active) {
    vec term = splat(1.0), d_first = {0}, d_second = {0};
    mask spent = (mask)(bits){0};
    for (int count = 0; count < STEPS_IN_PANEL && any(active); count++) {
        add_term(sum, active, term, d_first, d_second);
        vec i = start + (double)count;
        series_step step = step_from(terms, i);
        term *= step.ratio, d_first += step.d_first, d_second += step.d_second;
        spent |= active & is_spent(term, step.ratio, sum->total);
        active &= ~spent & (i + 1 < end);
    }
    return spent;
}

INLINE void add_by_rule(running_sum *sum, const series *terms, log_mass unit, vec start, vec width,
                        mask active) {
    gauss_rule rule = gauss_rule_for(width);
    for (int j = 0; j < NODES; j++) {
        log_mass p = series_term(terms, start + (width * rule.node[j] - 0.5));
        add_term(sum, active, width * rule.weight[j] * vexp(p.log - unit.log),
                 p.d_first - unit.d_first, p.d_second - unit.d_second);
    }
}

/* The sum of the first `length` terms. That is at least 1, and may be infinite. */
INLINE log_mass sum_series(const series *terms, vec length, mask active) {
    log_mass total = fixed_mass(-INF);
    vec start = {0};
    for (int panel = 0; panel < MOST_PANELS && any(active); panel++) {
        log_mass unit = series_term(terms, start);
        vec ratio = step_from(terms, start).ratio;
        active &= (unit.log > -INF) & ~is_spent(vexp(unit.log - total.log), ratio, splat(1.0));
        vec width = vround(1 / (vabs(ratio - 1) / 3 + series_roughness(terms, start)));
        mask smooth = active & (width >= (double)FEWEST_SMOOTH_TERMS);

        running_sum sum = {0};
        mask spent = add_by_steps(&sum, terms, start, length, active & ~smooth);
        if (any(smooth)) add_by_rule(&sum, terms, unit, start, width, smooth);
        total = choose_mass(active, add_masses(total, mass_of(sum, unit)), total);
        start += where(smooth, width, (double)STEPS_IN_PANEL);
        active &= ~spent & (start < length);
    }
    return total;
}
