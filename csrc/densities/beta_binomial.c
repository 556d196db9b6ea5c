/* The beta-binomial distribution. beta_binomial.h derives the formula. */
#include "beta_binomial.h"

#include "kernel.h"
#include "random/beta.h"
#include "random/binomial.h"

enum {
    VALUE, ALPHA, BETA, N,
    INVERSE_K, INVERSE_M, COUNT_FACTOR,
    INVERSE_A, INVERSE_B, SHAPE_FACTOR, SLOPE_A, SLOPE_B,
};

/* The factor is 0 off the support, and NaN for an invalid n. */
TERMS(counts, COLUMNS(VALUE, N), SPAN(INVERSE_K, COUNT_FACTOR)) {
    count_terms terms = terms_of_counts(x[VALUE], x[N] - x[VALUE]);
    x[INVERSE_K] = terms.inverse_k;
    x[INVERSE_M] = terms.inverse_m;
    vec factor = where(is_count(x[VALUE]) & (x[VALUE] <= x[N]), terms.factor, 0.0);
    x[COUNT_FACTOR] = where(is_count(x[N]), factor, NOT_A_NUMBER);
}

TERMS(shapes, COLUMNS(ALPHA, BETA), SPAN(INVERSE_A, SLOPE_B)) {
    shape_terms terms = terms_of_shapes(x[ALPHA], x[BETA]);
    x[INVERSE_A] = terms.inverse_a;
    x[INVERSE_B] = terms.inverse_b;
    x[SHAPE_FACTOR] = terms.factor;
    x[SLOPE_A] = terms.slope_a;
    x[SLOPE_B] = terms.slope_b;
}

DENSITY(density, SPAN(VALUE, SLOPE_B), COLUMNS(ALPHA, BETA)) {
    log_mass result = log_beta_binomial(
        x[VALUE], x[N] - x[VALUE], x[ALPHA], x[BETA],
        (count_terms){x[INVERSE_K], x[INVERSE_M], x[COUNT_FACTOR]},
        (shape_terms){x[INVERSE_A], x[INVERSE_B], x[SHAPE_FACTOR], x[SLOPE_A], x[SLOPE_B]});
    x[LOGP] = result.log;
    x[D(ALPHA)] = result.d_first;
    x[D(BETA)] = result.d_second;
    return x[COUNT_FACTOR] + x[SHAPE_FACTOR] >= 0;
}

DRAW(draw, SPAN(ALPHA, N)) {
    if (!(are_shapes(x[ALPHA], x[BETA]) && x[N] >= 0 && x[N] == floor(x[N]))) return NAN;
    beta_pair pair = draw_beta_pair(random, x[ALPHA], x[BETA]);
    /* Count the rarer outcome, whose probability has all its digits. */
    double p = (pair.x < pair.y ? pair.x : pair.y) / (pair.x + pair.y);
    double rarer = draw_binomial(random, x[N], p);
    return pair.x < pair.y ? rarer : x[N] - rarer;
}

KERNEL = {
    .signature = "value, alpha, beta, n",
    .requirement = SHAPES_REQUIREMENT ", and a whole n >= 0",
    .counts = COLUMNS(VALUE, N),
    .stages = {&counts, &shapes, &density},
    .draw = &draw,
};
