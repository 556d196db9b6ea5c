/* log P(X > value) for a beta-binomial X. */
#include "tails/beta_binomial.h"

DENSITY(logccdf, SPAN(VALUE, N), COLUMNS(ALPHA, BETA)) { return beta_binomial_tail(x, true); }

KERNEL = {
    .signature = TAIL_SIGNATURE,
    .requirement = TAIL_REQUIREMENT,
    .counts = COLUMNS(VALUE, N),
    .stages = {&logccdf},
};
