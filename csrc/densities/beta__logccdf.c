/* log P(X > value) for a beta X. */
#include "tails/beta.h"

DENSITY(logccdf, SPAN(VALUE, BETA), SPAN(VALUE, BETA)) { return beta_tail(x, true); }

KERNEL = {
    .signature = TAIL_SIGNATURE,
    .requirement = TAIL_SHAPES_REQUIREMENT,
    .stages = {&logccdf},
};
