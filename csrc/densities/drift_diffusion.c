/* The drift diffusion model with a normal drift across trials. The value is a signed time.
 *
 * The formula is in diffusion/five_parameters.h. drift_diffusion__full.c adds ranges, lapses
 * and a deadline.
 */
#include "diffusion/five_parameters.h"
#include "random/first_passage.h"

DENSITY(density, FIVE_PARAMETER_READS, SPAN(VALUE, DRIFT_SD)) {
    x[LOGP] = five_parameter_density(x, context, x + D(VALUE));
    return five_are_valid(x);
}

DRAW(draw, SPAN(DRIFT, DRIFT_SD) | COLUMNS(ETA_SQUARED)) {
    if (!(isfinite(x[DRIFT]) && x[ETA_SQUARED] >= 0)) return NAN;
    return diffusion_trial(x[DRIFT], x[THRESHOLD], x[NON_DECISION], x[BIAS], x[DRIFT_SD], random);
}

KERNEL = {
    .signature = "value, drift, threshold, non_decision, *, bias=0.5, drift_sd=0",
    .requirement = "a finite drift, threshold > 0, non_decision >= 0, 0 < bias < 1 and "
                   "drift_sd >= 0",
    .stages = {FIVE_PARAMETER_STAGES, &density},
    .draw = &draw,
};
