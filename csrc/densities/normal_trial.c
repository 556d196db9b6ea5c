#include "kernel.h"
#include "simd/log.h"
enum { VALUE, MU, SIGMA, INVERSE_SIGMA, LOG_NORMALISER };

TERMS(scale, COLUMNS(SIGMA), COLUMNS(INVERSE_SIGMA, LOG_NORMALISER)) {
    x[INVERSE_SIGMA] = 1 / x[SIGMA];
    x[LOG_NORMALISER] = vlog(x[SIGMA]) + HALF_LOG_2PI;
}

DENSITY(density, SPAN(VALUE, LOG_NORMALISER), SPAN(VALUE, SIGMA)) {
    vec z = (x[VALUE] - x[MU]) * x[INVERSE_SIGMA];
    x[LOGP] = -0.5 * z * z - x[LOG_NORMALISER];
    x[D(MU)] = z * x[INVERSE_SIGMA];
    x[D(VALUE)] = -x[D(MU)];
    x[D(SIGMA)] = (z * z - 1) * x[INVERSE_SIGMA];
    return is_finite(x[MU]) & is_positive(x[SIGMA]);
}

DRAW(draw, COLUMNS(MU, SIGMA)) {
    if (!(isfinite(x[MU]) && x[SIGMA] > 0 && x[SIGMA] < INF)) return NAN;
    return x[MU] + x[SIGMA] * random->normal(random->state);
}

KERNEL = {
    .signature = "value, mu=0, sigma=1",
    .requirement = "a finite mu and sigma > 0",
    .statistics = "normal",
    .stages = {&scale, &density},
    .draw = &draw,
};
