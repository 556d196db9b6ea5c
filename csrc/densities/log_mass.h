/* The log of a probability or a density, with its partials for up to two parameters. */
#pragma once

#include "simd/log.h"

typedef struct {
    vec log, d_first, d_second;
} log_mass;

INLINE log_mass choose_mass(mask condition, log_mass a, log_mass b) {
    return (log_mass){where(condition, a.log, b.log), where(condition, a.d_first, b.d_first),
                      where(condition, a.d_second, b.d_second)};
}

/* A constant, such as 0 or -inf. */
INLINE log_mass fixed_mass(double log) { return (log_mass){.log = splat(log)}; }

/* With its two parameters exchanged, where `swap` is set. */
INLINE log_mass swap_partials(mask swap, log_mass p) {
    return choose_mass(swap, (log_mass){p.log, p.d_second, p.d_first}, p);
}

/* 1 - p. */
INLINE log_mass complement_of(log_mass p) {
    vec odds = 1 / vexpm1(-p.log);
    return (log_mass){vlog1mexp(p.log), where(odds == 0, 0.0, -odds * p.d_first),
                      where(odds == 0, 0.0, -odds * p.d_second)};
}

INLINE log_mass multiply_masses(log_mass p, log_mass q) {
    return (log_mass){p.log + q.log, p.d_first + q.d_first, p.d_second + q.d_second};
}

/* p + q, where q is not 0. */
INLINE log_mass add_masses(log_mass p, log_mass q) {
    vec lead = q.log - p.log, p_share = vlogistic(-lead), q_share = vlogistic(lead);
    return (log_mass){vmax(p.log, q.log) + vlog1p(vexp(-vabs(lead))),
                      p_share * p.d_first + q_share * q.d_first,
                      p_share * p.d_second + q_share * q.d_second};
}
