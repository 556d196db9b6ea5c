/* log P(X > value) for a zero-inflated Poisson X: log psi + log S. */
#include "tails/zero_inflated_poisson.h"

DENSITY(logccdf, SPAN(VALUE, MU), COLUMNS(PSI, MU)) {
    log_mass above = poisson_tail(x, true);
    mask counted = x[VALUE] >= 0;
    x[LOGP] = where(counted, vlog(x[PSI]) + above.log, vmax(0.0, x[VALUE]));
    x[D(PSI)] = where(counted, 1 / x[PSI], 0.0);
    x[D(MU)] = where(counted, above.d_first, 0.0);
    return are_valid_parameters(x);
}

KERNEL = {
    .signature = TAIL_SIGNATURE,
    .requirement = ZERO_INFLATED_REQUIREMENT,
    .counts = COLUMNS(VALUE),
    .stages = {&logccdf},
};
