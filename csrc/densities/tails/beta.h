/* Either tail of the beta distribution. The upper is a lower tail of 1 - y.
 *
 * The continued fraction is the main path. It is slow near the mean at large shapes, and in the
 * thin tail of a tiny shape; those are integrated. On the logit scale the density is
 * f = y^a (1 - y)^b / B(a, b), which is smooth and log-concave at any shapes. The lower tail is
 * the integral of f over the distance d by which the logit falls, and log f starts at slope `gap`.
 */
#pragma once

#include "beta_fraction.h"
#include "densities/beta.h"
#include "kernel.h"

#define TAIL_SIGNATURE "value, alpha, beta"

enum { VALUE, ALPHA, BETA };
/* About ten is usual. They widen geometrically, so that no input needs a third of this. */
enum { MOST_PANELS = 500 };

/* At distance d: y and q, f relative to the start, and the logs of the factors by which y and q
 * have moved. */
typedef struct {
    vec y, q, density, log_y, log_q;
} tail_point;

INLINE tail_point point_at(tail_start from, vec d) {
    /* The odds are y exp(-d) to q. A subnormal q is lifted, together with the other side. */
    mask tiny = from.q < 1e-290;
    vec lift = where(tiny, 0x1p64, 1.0), log_lift = where(tiny, 64 * LOG_2, 0.0);
    vec y = from.y * vexp(log_lift - d), q = from.q * lift, scale = 1 / (y + q);
    vec fall = vexpm1(-d) * scale, y_excess = q * fall, q_excess = -from.y * fall * lift;
    vec log_q = where(q_excess < INF, vlog1p(q_excess), log_lift + vlog(scale));
    vec log_y = where(y_excess > -0.5, vlog1p(y_excess), log_q - d);
    /* Large shapes keep d small. There the two linear terms are cancelled on paper. */
    vec near = from.a * vlog1pmx(y_excess) + from.b * vlog1pmx(q_excess) - from.gap * fall * lift;
    vec density = vexp(where(d < 0.25, near, from.a * log_y + from.b * log_q));
    return (tail_point){y * scale, q * scale, density, log_y, log_q};
}

/* One over the width of a panel on which eight nodes are exact to rounding. */
INLINE vec roughness(vec y, vec q, vec total_shape, vec slope) {
    /* log f is straight but for terms in y q. Panels narrow as those approach 1. */
    vec bend = vmax(1.0, total_shape) * y * q;
    vec room = 1.2 + vmax(0.0, -vlog(bend)) / 3;
    room = where((y < q) & (bend < NEGLIGIBLE), INF, room);
    return vabs(slope) / 3 + 0.6 * vsqrt(total_shape * y * q) + 1 / room;
}

/* The tail over f at its start. */
OUTLINE log_mass integrate_from(tail_start from, mask active) {
    gauss_rule rule = gauss_rule_for(splat(INF));
    running_sum sum = {0};
    vec d = {0}, total_shape = from.a + from.b;
    for (int panel = 0; panel < MOST_PANELS; panel++) {
        tail_point edge = point_at(from, d);
        vec y = edge.y, q = edge.q;
        vec slope = from.gap + total_shape * from.y * q * vexpm1(-d);
        slope = where(d < 0.25, slope, y * from.b - q * from.a);
        /* By concavity, what is left is less than f / |slope|. */
        vec left = edge.density / (-slope * sum.total);
        left = where((slope < 0) & (left < 1), left, 1.0);
        active &= left > NEGLIGIBLE;
        if (!any(active)) break;

        /* A panel's error goes as its width to the 16th power, and a light panel may err more. */
        vec width = vexp(vlog(left) * (-1.0 / 20)) / roughness(y, q, total_shape, slope);
        for (int j = 0; j < NODES; j++) {
            /* log y can be as large as 1 / a, and so can the integral. Scaling keeps it finite. */
            tail_point point = point_at(from, d + width * rule.node[j]);
            add_term(&sum, active, width * rule.weight[j] * point.density, point.log_y * from.a,
                     point.log_q);
        }
        d += width;
    }
    sum.first /= from.a;
    return mass_of(sum, fixed_mass(0));
}

/* The kernel's inputs, f at the value, and where to put the log of f over the tail summed. */
typedef struct {
    tail_start start;
    log_mass density;
    vec *log_hazard;
} beta_row;

static log_mass sum_tail(const void *distribution, mask upper, mask active) {
    const beta_row *row = distribution;
    tail_start s = row->start;
    tail_start from = {where(upper, s.q, s.y), where(upper, s.y, s.q), where(upper, s.b, s.a),
                       where(upper, s.a, s.b), where(upper, -s.gap, s.gap)};
    log_mass relative;
    mask slow = active & ~sum_fraction(from, active, &relative);
    if (any(slow)) relative = choose_mass(slow, integrate_from(from, slow), relative);
    *row->log_hazard = where(active, -relative.log, *row->log_hazard);
    return multiply_masses(row->density, swap_partials(upper, relative));
}

INLINE mask beta_tail(vec *x, bool upper) {
    mask valid = are_valid_shapes(x[ALPHA], x[BETA]);
    valid &= vmin(x[ALPHA], x[BETA]) >= SMALLEST_TAIL_SHAPE;
    probability y = read_probability(x[VALUE], false);
    vec gap = gap_from_mean(y, x[ALPHA], x[BETA]), log_hazard = {0};
    beta_row row = {{y.value, y.complement, x[ALPHA], x[BETA], gap},
                    log_beta_density(y, x[ALPHA], x[BETA]), &log_hazard};
    row.density.log += y.log + y.log_complement;
    mask inside = (y.value > 0) & (y.value < 1);
    log_mass tail = either_tail(sum_tail, &row, gap > 0, upper, valid & inside);
    /* In a far tail, the difference of the two logs would have lost its digits. */
    log_hazard = where(tail.log < -3, log_hazard, row.density.log - tail.log);
    vec d_value = vexp(log_hazard - y.log - y.log_complement);

    tail = choose_mass(y.value <= 0, fixed_mass(upper ? 0 : -INF), tail);
    tail = choose_mass(y.value >= 1, fixed_mass(upper ? -INF : 0), tail);
    x[LOGP] = tail.log;
    x[D(VALUE)] = where(inside, d_value * (upper ? -1.0 : 1.0), 0.0);
    x[D(ALPHA)] = tail.d_first;
    x[D(BETA)] = tail.d_second;
    return valid;
}
