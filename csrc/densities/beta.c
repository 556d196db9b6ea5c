/* The beta distribution: log p = (a - 1) log y + (b - 1) log(1 - y) - log B(a, b).
 *
 * That sum is the main path. Its terms grow with the shapes while the result does not, so large
 * shapes take the form in beta.h. The value may come as a logit, as that of a free variable does.
 */
#include "beta.h"

#include "kernel.h"
#include "random/beta.h"

enum { VALUE, ALPHA, BETA, LOG_Y, LOG_COMPLEMENT, LOG_NORMALISER, SLOPE_A, SLOPE_B };

TERMS(logs, COLUMNS(VALUE), COLUMNS(LOG_Y, LOG_COMPLEMENT)) {
    probability y = read_probability(x[VALUE], LINKED(VALUE));
    x[LOG_Y] = y.log;
    x[LOG_COMPLEMENT] = y.log_complement;
}

/* -log B(a, b) and its partials. It is NaN wherever the main path must not be used. */
TERMS(shapes, COLUMNS(ALPHA, BETA), SPAN(LOG_NORMALISER, SLOPE_B)) {
    vec a = x[ALPHA], b = x[BETA], total = a + b;
    shape_factor factor = factor_of_shapes(a, b);
    vec log_a = log_of_shifted_ratio(total, a), log_b = log_of_shifted_ratio(total, b);
    vec rest = GAMMA_SHIFT + vlog(factor.value * vsqrt(total + GAMMA_SHIFT));
    mask plain = are_valid_shapes(a, b) & (total <= LARGEST_PLAIN_TOTAL);
    x[LOG_NORMALISER] = where(plain, (a - 0.5) * log_a + (b - 0.5) * log_b + rest, NOT_A_NUMBER);
    x[SLOPE_A] = log_a + factor.slope_a;
    x[SLOPE_B] = log_b + factor.slope_b;
}

typedef struct {
    log_mass density;
    vec d_value;
} careful_result;

/* For large shapes, and for values of 0 and 1 or beyond. */
OUTLINE careful_result careful(vec value, vec a, vec b, vec log_y, vec log_complement,
                               bool linked) {
    probability y = read_probability(value, linked);
    /* At an end the power of y or 1 - y is 1 if its shape is 1, and otherwise 0 or infinite. */
    mask at_0 = log_y == -INF, at_1 = log_complement == -INF;
    y.log = where(at_0, 0.0, log_y);
    y.log_complement = where(at_1, 0.0, log_complement);
    log_mass density = log_beta_density(y, a, b);
    vec end_shape = where(at_0, a, where(at_1, b, 1.0));
    density.log = where(end_shape == 1, density.log, (1 - end_shape) * INF);
    density.log = where(y.valid & (density.log == density.log), density.log, -INF);

    vec d_logit = -gap_from_mean(y, a - 1, b - 1);
    vec d_value = where(at_0, 1 - b, where(at_1, a - 1, d_logit / (y.value * y.complement)));
    return (careful_result){density, linked ? d_logit : d_value};
}

DENSITY(density, SPAN(VALUE, SLOPE_B), SPAN(VALUE, BETA)) {
    vec a = x[ALPHA], b = x[BETA];
    x[LOGP] = (a - 1) * x[LOG_Y] + ((b - 1) * x[LOG_COMPLEMENT] + x[LOG_NORMALISER]);
    x[D(ALPHA)] = x[LOG_Y] + x[SLOPE_A];
    x[D(BETA)] = x[LOG_COMPLEMENT] + x[SLOPE_B];
    if (WANTED(VALUE)) {
        probability y = read_probability(x[VALUE], LINKED(VALUE));
        x[D(VALUE)] = (a - 1) * y.log_slope + (b - 1) * y.log_complement_slope;
    }

    mask plain = is_finite(x[LOGP]);
    if (!RARELY(!all(plain))) return plain;
    careful_result result = careful(x[VALUE], a, b, x[LOG_Y], x[LOG_COMPLEMENT], LINKED(VALUE));
    x[LOGP] = where(plain, x[LOGP], result.density.log);
    x[D(VALUE)] = where(plain, x[D(VALUE)], result.d_value);
    x[D(ALPHA)] = where(plain, x[D(ALPHA)], result.density.d_first);
    x[D(BETA)] = where(plain, x[D(BETA)], result.density.d_second);
    return are_valid_shapes(a, b);
}

DRAW(draw, COLUMNS(ALPHA, BETA)) {
    if (!are_shapes(x[ALPHA], x[BETA])) return NAN;
    beta_pair pair = draw_beta_pair(random, x[ALPHA], x[BETA]);
    return pair.x / (pair.x + pair.y);
}

KERNEL = {
    .signature = "value, alpha, beta",
    .requirement = SHAPES_REQUIREMENT,
    .statistics = "beta",
    .logit_links = COLUMNS(VALUE),
    .stages = {&logs, &shapes, &density},
    .draw = &draw,
};
