/* The beta-binomial distribution. beta_binomial.h derives the formula.
 *
 * While shapes and counts are moderate, the main path splits each of its four logs in two, so
 * that only log(A' / T') and log(B' / T') depend on both the data and the parameters.
 */
#include "beta_binomial.h"

#include "kernel.h"
#include "random/beta.h"
#include "random/binomial.h"

enum {
    VALUE, ALPHA, BETA, N,
    COUNT_FACTOR, COUNT_POWERS,
    SHAPE_FACTOR, SLOPE_A, SLOPE_B, LOG_A, LOG_B,
};

/* The factor is 0 off the support, and NaN for an invalid n. */
TERMS(counts, COLUMNS(VALUE, N), COLUMNS(COUNT_FACTOR, COUNT_POWERS)) {
    vec k = x[VALUE], n = x[N], m = n - k;
    vec factor = where(is_count(k) & (k <= n), count_factor(k, m), 0.0);
    x[COUNT_FACTOR] = where(is_count(n), factor, NOT_A_NUMBER);
    x[COUNT_POWERS] = k * log_of_shifted_ratio(n, k) + m * log_of_shifted_ratio(n, m);
}

/* The factor is NaN for invalid shapes. */
TERMS(shapes, COLUMNS(ALPHA, BETA), SPAN(SHAPE_FACTOR, LOG_B)) {
    shape_factor factor = factor_of_shapes(x[ALPHA], x[BETA]);
    x[SHAPE_FACTOR] = where(are_valid_shapes(x[ALPHA], x[BETA]), factor.value, NOT_A_NUMBER);
    x[SLOPE_A] = factor.slope_a;
    x[SLOPE_B] = factor.slope_b;
    x[LOG_A] = log_of_shifted_ratio(x[ALPHA] + x[BETA], x[ALPHA]);
    x[LOG_B] = log_of_shifted_ratio(x[ALPHA] + x[BETA], x[BETA]);
}

DENSITY(density, SPAN(VALUE, LOG_B), COLUMNS(ALPHA, BETA)) {
    vec k = x[VALUE], m = x[N] - k, a = x[ALPHA], b = x[BETA];
    shape_factor of_shapes = {x[SHAPE_FACTOR], x[SLOPE_A], x[SLOPE_B]};
    mask large = (a + b) + (k + m) > LARGEST_PLAIN_TOTAL;
    posterior_terms posterior = terms_of_posterior(k, m, a, b, x[COUNT_FACTOR], of_shapes);

    log_mass powers = {0};
    if (!all(large)) {
        vec log_successes = vlog(posterior.a_share), log_failures = vlog(posterior.b_share);
        vec log_a = log_successes + x[LOG_A], log_b = log_failures + x[LOG_B];
        vec of_counts = (k * log_successes + x[COUNT_POWERS]) + m * log_failures;
        powers = (log_mass){(a - 0.5) * log_a + (b - 0.5) * log_b + of_counts, log_a, log_b};
    }
    if (any(large)) powers = choose_mass(large, powers_of_ratios(k, m, a, b, posterior), powers);

    log_mass result = join_terms(powers, posterior.factors);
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
        if (whole && are_shapes(alpha[i], beta[i]))
            pair = draw_beta_pair(random, alpha[i], beta[i]);
        /* Count the rarer outcome, whose probability has all its digits. */
        counts_failures[i] = pair.y < pair.x;
        ((double *)p)[i] = (pair.x < pair.y ? pair.x : pair.y) / (pair.x + pair.y);
    }
    draw_binomials(random, (const unaligned_vec *)n, p, rows, counts);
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
