/* log P(X <= value) for a censored normal X. */
#include "censored_normal_tail.h"

DENSITY(logcdf, INPUTS, INPUTS) { return censored_log_tail(x, -1); }

KERNEL = {
    .signature = CENSORED_SIGNATURE,
    .requirement = CENSORED_REQUIREMENT,
    .stages = {&logcdf},
};
