/* log P(X <= value) for a zero-inflated Poisson X: log(1 - psi + psi F), or log(1 - psi S). */
#include "tails/zero_inflated_poisson.h"

DENSITY(logcdf, SPAN(VALUE, MU), COLUMNS(PSI, MU)) {
    log_mass below = poisson_tail(x, false);
    vec above = -vexpm1(below.log), psi = x[PSI];
    log_mass sampled = {.log = vlog(psi) + below.log, .d_first = below.d_first};
    log_mass total = add_masses((log_mass){.log = vlog1p(-psi)}, sampled);
    vec logcdf = where(psi * above < 0.5, vlog1p(-psi * above), vmax(total.log, -INF));
    x[LOGP] = where(x[VALUE] >= 0, logcdf, where(x[VALUE] < 0, -INF, x[VALUE]));
    /* At psi = 1 this is -S / F. Where that overflows, keep it finite. */
    x[D(PSI)] = -above * vmin(DBL_MAX, vexp(-logcdf));
    x[D(MU)] = total.d_first;
    return are_valid_parameters(x);
}

KERNEL = {
    .signature = TAIL_SIGNATURE,
    .requirement = ZERO_INFLATED_REQUIREMENT,
    .counts = COLUMNS(VALUE),
    .stages = {&logcdf},
};
