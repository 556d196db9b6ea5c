/* log P(X <= value) for a truncated normal X. */
#include "truncated_normal_odds.h"

DENSITY(logcdf, INPUTS, INPUTS) { return truncated_log_tail(x, -1); }

KERNEL = {
    .signature = TRUNCATED_SIGNATURE,
    .requirement = TRUNCATED_REQUIREMENT,
    .stages = {&logcdf},
};
