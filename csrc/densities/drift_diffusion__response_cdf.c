/* The log of the probability of a response at the boundary that the value's sign names, within
 * the value's time and the deadline. It has no partials. */
#include "diffusion/full_model.h"

DENSITY(probability, SPAN(VALUE, DEADLINE) | COLUMNS(ETA_SQUARED, EXTRAS_VALID), (fo_columns)0) {
    mask valid = all_are_valid(x);
    vec seconds = vmin(x[DEADLINE], vabs(x[VALUE])), log_process = splat(-INF);
    for (int lane = 0; lane < LANES; lane++) {
        if (!valid[lane]) continue;
        double row[PROCESS_INPUTS];
        for (int i = 0; i < PROCESS_INPUTS; i++) row[i] = x[i][lane];
        log_process[lane] = log_response_probability(row, copysign(1, row[VALUE]), seconds[lane]);
    }
    vec stray = 0.5 * x[LAPSE] * vmin(1.0, seconds / x[LAPSE_WINDOW]);
    x[LOGP] = where(stray > 0, vlog(stray + (1 - x[LAPSE]) * vexp(log_process)), log_process);
    x[LOGP] = where(seconds == seconds, x[LOGP], NOT_A_NUMBER);
    return valid;
}

KERNEL = {
    .signature = FULL_SIGNATURE,
    .requirement = FULL_REQUIREMENT,
    .fixed = SPAN(VALUE, DEADLINE),
    .stages = {&variability, &extras, &probability},
};
