/* The whole diffusion model: ranges of the start and of the non-decision time, lapses, and a
 * deadline. A value of 0 is a trial with no response by the deadline.
 *
 *     response   p = (1 - lapse) density + lapse / (2 lapse_window), the last within the window
 *     miss       p = (1 - lapse) survival + lapse max(0, 1 - deadline / lapse_window)
 *
 * Responses without ranges take the five-parameter path, a vector of rows at a time. The others
 * are integrated row by row; see diffusion/full_model.h.
 */
#include "diffusion/full_model.h"
#include "random/first_passage.h"

enum {
    LOG_STRAY_RESPONSE = FIRST_KERNEL_COLUMN, LOG_STRAY_MISS,
    LOG_LAPSE, LOG_NO_LAPSE,
    LOG_PROCESS, BY_PROCESS_INPUT, LAST_PROCESS_COLUMN = BY_PROCESS_INPUT + NON_DECISION_RANGE,
};
_Static_assert((int)LAST_PROCESS_COLUMN < (int)FO_RESULT, "too many columns");

TERMS(window, COLUMNS(LAPSE_WINDOW, DEADLINE), SPAN(LOG_STRAY_RESPONSE, LOG_STRAY_MISS)) {
    vec window = x[LAPSE_WINDOW], late = window - x[DEADLINE];
    x[LOG_STRAY_RESPONSE] = -vlog(window) - LOG_2;
    x[LOG_STRAY_MISS] = vlog(where((late > 0) & (window < INF), late / window, 0.0));
}

TERMS(mixture, COLUMNS(LAPSE), SPAN(LOG_LAPSE, LOG_NO_LAPSE)) {
    x[LOG_LAPSE] = vlog(x[LAPSE]);
    x[LOG_NO_LAPSE] = vlog1p(-x[LAPSE]);
}

/* Overwrites the chosen lanes of `results`, which has the log and then the partials. */
OUTLINE void integrate_lanes(const mask *chosen, const vec *inputs, const vec *deadline,
                             vec *results) {
    for (int lane = 0; lane < LANES; lane++) {
        if (!(*chosen)[lane]) continue;
        double row[PROCESS_INPUTS];
        for (int i = 0; i < PROCESS_INPUTS; i++) row[i] = inputs[i][lane];
        trial_result trial =
            row[VALUE] == 0 ? survival(row, (*deadline)[lane]) : response_density(row);
        results[0][lane] = trial.log;
        for (int i = 0; i < PROCESS_INPUTS; i++) results[1 + i][lane] = trial.by[i];
    }
}

/* The density or the survival without lapses. For a miss, by VALUE stands for by DEADLINE. */
TERMS(process,
      FIVE_PARAMETER_READS | SPAN(VALUE, NON_DECISION_RANGE) | COLUMNS(DEADLINE, EXTRAS_VALID),
      SPAN(LOG_PROCESS, LAST_PROCESS_COLUMN)) {
    mask missed = x[VALUE] == 0;
    x[LOG_PROCESS] = five_parameter_density(x, context, x + BY_PROCESS_INPUT);
    x[BY_PROCESS_INPUT + NON_DECISION_RANGE] = 0.5 * x[BY_PROCESS_INPUT + NON_DECISION];

    mask chosen = missed | (x[BIAS_RANGE] > 0) | (x[NON_DECISION_RANGE] > 0);
    if (any(chosen)) {
        chosen &= all_are_valid(x) & (vabs(x[VALUE]) <= x[DEADLINE]);
        /* Copies, so that the columns themselves can stay in registers. */
        vec inputs[PROCESS_INPUTS], deadline = x[DEADLINE], results[1 + PROCESS_INPUTS];
        UNROLL for (int i = 0; i < PROCESS_INPUTS; i++) inputs[i] = x[i];
        UNROLL for (int i = 0; i <= PROCESS_INPUTS; i++) results[i] = x[LOG_PROCESS + i];
        integrate_lanes(&chosen, inputs, &deadline, results);
        UNROLL for (int i = 0; i <= PROCESS_INPUTS; i++) x[LOG_PROCESS + i] = results[i];
    }
}

DENSITY(density,
        COLUMNS(VALUE, DRIFT, ETA_SQUARED) | SPAN(LAPSE, DEADLINE) |
            SPAN(EXTRAS_VALID, LAST_PROCESS_COLUMN),
        SPAN(VALUE, DEADLINE)) {
    vec seconds = vabs(x[VALUE]), lapse = x[LAPSE], window = x[LAPSE_WINDOW];
    mask missed = seconds == 0;
    vec log_stray = where(seconds <= window, x[LOG_STRAY_RESPONSE], -INF);
    log_stray = where(missed, x[LOG_STRAY_MISS], log_stray);

    /* The shares of the two sources in this trial's probability. */
    vec by_process = splat(1.0), by_lapse = {0}, logp = x[LOG_PROCESS];
    if (any(lapse != 0)) {
        vec process = x[LOG_NO_LAPSE] + logp, stray = x[LOG_LAPSE] + log_stray;
        mask mostly_stray = stray > process;
        vec odds =
            decay_of(vmin(process, stray) - vmax(-DBL_MAX, vmax(process, stray))).value;
        vec larger = 1 / (1 + odds), smaller = odds * larger;
        logp = vmax(stray, process) + vlog(1 + odds);
        by_process = where(mostly_stray, smaller, larger);
        by_lapse = where(mostly_stray, larger, smaller);
    }
    x[LOGP] = where(seconds > x[DEADLINE], -INF, logp);
    if (!context.wanted) return all_are_valid(x);

    /* A process that cannot have given this trial may have NaN partials. */
    UNROLL for (int i = 0; i < PROCESS_INPUTS; i++)
        x[D(i)] = where(by_process > 0, by_process * x[BY_PROCESS_INPUT + i], 0.0);
    x[D(DEADLINE)] = where(missed, x[D(VALUE)], 0.0);
    x[D(VALUE)] = where(missed, 0.0, x[D(VALUE)]);
    if (WANTED(LAPSE)) {
        x[D(LAPSE)] = (by_lapse - lapse) / (lapse * (1 - lapse));
        mask edge = (lapse < 1e-250) | (lapse == 1);
        if (RARELY(any(edge))) {
            /* Capped, because a lapse that is 0 by underflow must not meet an infinite partial. */
            vec limit = vexp(vmin(700.0, log_stray - logp)) -
                        vexp(vmin(700.0, x[LOG_PROCESS] - logp));
            x[D(LAPSE)] = where(edge, limit, x[D(LAPSE)]);
        }
    }
    if (WANTED(LAPSE_WINDOW) || WANTED(DEADLINE)) {
        mask strays = by_lapse > 0;
        vec per_second = by_lapse / where(missed, window - x[DEADLINE], window);
        x[D(LAPSE_WINDOW)] =
            where(strays, per_second * where(missed, x[DEADLINE] / window, -1.0), 0.0);
        x[D(DEADLINE)] -= where(strays & missed, per_second, 0.0);
    }
    return all_are_valid(x);
}

DRAW(draw, SPAN(DRIFT, DEADLINE) | COLUMNS(ETA_SQUARED, EXTRAS_VALID)) {
    if (!(isfinite(x[DRIFT]) && x[ETA_SQUARED] >= 0 && x[EXTRAS_VALID] > 0)) return NAN;
    double value;
    if (x[LAPSE] > 0 && random->uniform(random->state) < x[LAPSE]) {
        value = x[LAPSE_WINDOW] * (1 - random->uniform(random->state));
        if (random->uniform(random->state) < 0.5) value = -value;
    } else {
        double bias = x[BIAS], non_decision = x[NON_DECISION];
        if (x[BIAS_RANGE] > 0) bias += x[BIAS_RANGE] * (random->uniform(random->state) - 0.5);
        if (x[NON_DECISION_RANGE] > 0)
            non_decision += x[NON_DECISION_RANGE] * random->uniform(random->state);
        value = diffusion_trial(x[DRIFT], x[THRESHOLD], non_decision, bias, x[DRIFT_SD], random);
    }
    return fabs(value) > x[DEADLINE] ? 0 : value;
}

KERNEL = {
    .signature = FULL_SIGNATURE,
    .requirement = FULL_REQUIREMENT,
    .stages = {FIVE_PARAMETER_STAGES, &extras, &window, &mixture, &process, &density},
    .draw = &draw,
};
