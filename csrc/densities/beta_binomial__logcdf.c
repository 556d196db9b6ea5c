/* log P(X <= value) for a beta-binomial X. */
#include "tails/beta_binomial.h"

DENSITY(logcdf, SPAN(VALUE, N), COLUMNS(ALPHA, BETA)) { return beta_binomial_tail(x, false); }

KERNEL = {
    .signature = TAIL_SIGNATURE,
    .requirement = TAIL_REQUIREMENT,
    .counts = COLUMNS(VALUE, N),
    .stages = {&logcdf},
};
