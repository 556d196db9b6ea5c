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

/* Draws come in batches, not through DRAW, so that the binomial's search runs on vectors. */
enum { BATCH = 64, BATCH_VECTORS = BATCH / LANES };
/* A count must fit an int64. */
#define LARGEST_DRAWN_N 9.2e18

static void draw_batch(const fo_random *random, const double *alpha, const double *beta,
                       const double *n, size_t rows, double *result) {
    vec p[BATCH_VECTORS] = {0}, counts[BATCH_VECTORS] = {0};
    double counts_failures[BATCH];
    for (size_t i = 0; i < rows; i++) {
        beta_pair pair = {NAN, NAN};
        bool whole = n[i] >= 0 && n[i] <= LARGEST_DRAWN_N && n[i] == floor(n[i]);
        if (whole && are_shapes(alpha[i], beta[i])) pair = draw_beta_pair(random, alpha[i], beta[i]);
        /* Count the rarer outcome, whose probability has all its digits. */
        counts_failures[i] = pair.y < pair.x;
        ((double *)p)[i] = (pair.x < pair.y ? pair.x : pair.y) / (pair.x + pair.y);
    }
    draw_binomials(random, (const vec *)n, p, rows, counts);
    for (size_t i = 0; i < rows; i++)
        result[i] = fabs(counts_failures[i] * n[i] - ((double *)counts)[i]);
}

static void draw_loop(void *const *columns, size_t vectors, fo_context *context) {
    (void)vectors;
    const double *alpha = columns[0], *beta = columns[1], *n = columns[2];
    double *result = columns[3];
    for (size_t i = 0; i < context->rows; i += BATCH) {
        size_t rows = context->rows - i < BATCH ? context->rows - i : BATCH;
        draw_batch(context->random, alpha + i, beta + i, n + i, rows, result + i);
    }
    for (size_t i = 0; i < context->rows; i++) context->invalid |= isnan(result[i]);
}

static const fo_stage draw = {draw_loop, SPAN(ALPHA, N), COLUMN(FO_RESULT)};

KERNEL = {
    .signature = "value, alpha, beta, n",
    .requirement = SHAPES_REQUIREMENT ", and a whole n >= 0",
    .counts = COLUMNS(VALUE, N),
    .stages = {&counts, &shapes, &density},
    .draw = &draw,
};
