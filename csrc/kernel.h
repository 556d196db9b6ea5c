/* What a density file is written with.
 *
 * A kernel is a list of stages. Each is a function on `vec *x`, the columns of a few rows,
 * and declares which columns it reads and writes. From that the driver runs it no more often
 * than its inputs change: once for constant data, once for scalars, once per group.
 * docs/architecture.md has the rules, and any file in densities/ is an example.
 */
#pragma once

#include "abi.h"
#include "simd/vec.h"

#define LOGP FO_RESULT
/* The column of the partial derivative with respect to an input. */
#define D(input) (FO_FIRST_PARTIAL + (input))

/* Sets of columns: COLUMNS(MU, SIGMA), or SPAN(MU, UPPER) for a run with both its ends. */
#define COLUMN(column) ((fo_columns)1 << (column))
#define SPAN(first, last) ((COLUMN(last) << 1) - COLUMN(first))
#define COLUMNS(...) FO_UNION(__VA_ARGS__, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1)
#define FO_MEMBER(column) ((fo_columns)((column) >= 0) << ((column) & 63))
#define FO_UNION(a, b, c, d, e, f, g, h, i, j, k, l, ...)                                      \
    (FO_MEMBER(a) | FO_MEMBER(b) | FO_MEMBER(c) | FO_MEMBER(d) | FO_MEMBER(e) | FO_MEMBER(f) | \
     FO_MEMBER(g) | FO_MEMBER(h) | FO_MEMBER(i) | FO_MEMBER(j) | FO_MEMBER(k) | FO_MEMBER(l))

/* Within a stage. Results that nobody wants are dropped anyway; test only to skip real work. */
#define WANTED(input) ((context.wanted & COLUMN(input)) != 0)
#define LINKED(input) ((context.linked & COLUMN(input)) != 0)

#define FO_PASTE(a, b, c) a##b##_##c
#define FO_SYMBOL(name, target) FO_PASTE(fo_, name, target)
/* The build sets FO_NAME to the file's name and FO_TARGET to the instruction set. */
#define KERNEL const fo_kernel FO_SYMBOL(FO_NAME, FO_TARGET)

#define FO_EACH(column, set) \
    UNROLL for (int column = 0; column < FO_COLUMNS; column++) if ((set) >> column & 1)
#define FO_RANK(column, set) __builtin_popcountll((set) & (COLUMN(column) - 1))

#define FO_LOOP(name, reads, writes, body)                                                   \
    static void name##_loop(void *const *restrict columns, size_t vectors,                   \
                            fo_context *shared) {                                            \
        const fo_context context = *shared;                                                  \
        void *const *results = columns + __builtin_popcountll(reads);                        \
        for (size_t i = 0; i < vectors; i++) {                                               \
            vec x[FO_COLUMNS];                                                               \
            FO_EACH(c, writes) x[c] = (vec){0};                                              \
            FO_EACH(c, reads) x[c] = ((const unaligned_vec *)columns[FO_RANK(c, reads)])[i]; \
            body;                                                                            \
            FO_EACH(c, writes) {                                                             \
                vec *result = results[FO_RANK(c, writes)];                                   \
                if (result) result[i] = x[c];                                                \
            }                                                                                \
        }                                                                                    \
    }                                                                                        \
    static const fo_stage name = {name##_loop, reads, writes}

#define FO_BODY(type, name) \
    INLINE type name##_body(vec *x, __attribute__((unused)) const fo_context context)

/* A stage that writes terms for later stages. It sees invalid inputs too, and must end. */
#define TERMS(name, reads, writes)                         \
    FO_BODY(void, name);                                   \
    FO_LOOP(name, reads, writes, name##_body(x, context)); \
    FO_BODY(void, name)

/* The last stage. It writes x[LOGP] and x[D(input)] for the inputs in `partials`, and returns
 * the lanes whose parameters are valid. The other lanes get a logp of -inf, and every lane
 * at -inf gets partials of 0. */
#define DENSITY(name, reads, partials)                                       \
    FO_BODY(mask, name);                                                     \
    FO_LOOP(name, reads, COLUMN(LOGP) | (partials) << FO_FIRST_PARTIAL,      \
            clear_impossible(x, name##_body(x, context), partials, shared)); \
    FO_BODY(mask, name)

INLINE void clear_impossible(vec *x, mask valid, fo_columns partials, fo_context *context) {
    mask impossible = ~valid | (x[LOGP] == -INF);
    if (RARELY(any(impossible))) {
        context->invalid |= !all(valid);
        x[LOGP] = where(impossible, -INF, x[LOGP]);
        FO_EACH(c, partials << FO_FIRST_PARTIAL) x[c] = where(impossible, 0.0, x[c]);
    }
}

/* A sampler: a scalar function of one row's `const double *x` and of `random`. It may read
 * parameters and terms of them. It returns NaN if they are invalid, and must always end. */
#define DRAW(name, reads)                                                                    \
    INLINE double name##_body(const double *x, const fo_random *random);                     \
    static void name##_loop(void *const *columns, size_t vectors, fo_context *context) {     \
        (void)vectors;                                                                       \
        double *result = columns[__builtin_popcountll(reads)];                               \
        for (size_t i = 0; i < context->rows; i++) {                                         \
            double x[FO_COLUMNS];                                                            \
            FO_EACH(c, reads) x[c] = ((const double *)columns[FO_RANK(c, reads)])[i];        \
            result[i] = name##_body(x, context->random);                                     \
            context->invalid |= isnan(result[i]);                                            \
        }                                                                                    \
    }                                                                                        \
    static const fo_stage name = {name##_loop, reads, COLUMN(FO_RESULT)};                    \
    INLINE double name##_body(const double *x, const fo_random *random)

/* A sampler in two steps, for one whose arithmetic pays to be on vectors. `start` is a DRAW on
 * `reads`; `finish` is a TERMS that reads those and FO_RESULT, and rewrites FO_RESULT. */
#define FINISHED_DRAW(name, reads, start, finish)                                            \
    static void name##_loop(void *const *columns, size_t vectors, fo_context *context) {     \
        enum { READS = __builtin_popcountll(reads), CHUNK = 128 / LANES };                   \
        for (size_t first = 0; first < vectors; first += CHUNK) {                            \
            vec started[CHUNK] = {0}; /* The result may share its memory with an input. */   \
            void *part[READS + 2] = {[READS] = started, (vec *)columns[READS] + first};      \
            for (int c = 0; c < READS; c++) part[c] = (vec *)columns[c] + first;             \
            fo_context local = *context;                                                     \
            local.rows -= first * LANES;                                                     \
            if (local.rows > CHUNK * LANES) local.rows = CHUNK * LANES;                      \
            start.loop(part, 0, &local);                                                     \
            finish.loop(part, (local.rows + LANES - 1) / LANES, &local);                     \
            context->invalid = local.invalid;                                                \
        }                                                                                    \
    }                                                                                        \
    static const fo_stage name = {name##_loop, reads, COLUMN(FO_RESULT)}
