/* The routines that gp.h lists, for one instruction set. */
#include "factor.h"
#include "kernel.h"
#include "products.h"
#include "reverse.h"
#include "terms.h"

/* Where each array is, counted from the end of the terms. */
enum { FACTOR, VECTORS, PRODUCT, COTANGENTS = PRODUCT, FIRST_GRADIENT };

static bool shapes_match(const gp_request *request, const fo_array *terms, ptrdiff_t n) {
    for (int64_t t = 0; t < request->terms; t++) {
        const intptr_t *shape = terms[2 * t + 1].shape;
        if (shape[0] != n || (request->kinds[t] == GP_MATRIX && shape[1] != n)) return false;
    }
    const fo_array *rest = terms + 2 * request->terms;
    if (rest[FACTOR].shape[0] != n || rest[FACTOR].shape[1] != n) return false;
    if (request->routine == GP_FACTOR) return true;
    return rest[VECTORS].shape[1] == n && rest[COTANGENTS].shape[1] == n &&
           rest[COTANGENTS].shape[0] == rest[VECTORS].shape[0];
}

static ptrdiff_t term_scratch_columns(const gp_request *request, const fo_array *terms) {
    ptrdiff_t most = 0;
    for (int64_t t = 0; t < request->terms; t++)
        if (is_stationary(request->kinds[t])) {
            ptrdiff_t columns = stationary_scratch_columns(terms + 2 * t + 1);
            if (columns > most) most = columns;
        }
    return most;
}

static void run_factor(const gp_request *request, const fo_array *terms, ptrdiff_t n, matrix l,
                       matrix k, const gp_blas *blas) {
    matrix scratch = corner(k, 0, round_up(n));
    sum_terms(request, terms, n, k, scratch);
    if (!factor(k, n, scratch.data, blas)) {
        for (ptrdiff_t i = 0; i < n * n; i++) l.data[i] = NOT_A_NUMBER;
        return;
    }
    for (ptrdiff_t j = 0; j < n; j++) {
        memset(&AT(l, 0, j), 0, j * sizeof(double));
        memcpy(&AT(l, j, j), &AT(k, j, j), (n - j) * sizeof(double));
    }
}

static void run_pullback(const gp_request *request, const fo_array *terms, ptrdiff_t n, matrix l,
                         matrix k_bar, const gp_blas *blas) {
    const fo_array *rest = terms + 2 * request->terms, *gradients = rest + FIRST_GRADIENT;
    ptrdiff_t m = rest[VECTORS].shape[0];
    matrix scratch = corner(k_bar, 0, round_up(n)), v = scratch, g = corner(scratch, 0, m);
    load_columns(v, rest + VECTORS, 1);
    load_columns(g, rest + COTANGENTS, 1);
    outer_product(g, v, n, m, k_bar, blas);
    reverse(k_bar, l, n, scratch.data, blas);

    /* From the symmetric G to the gradient with respect to K's lower triangle. */
    for (ptrdiff_t j = 0; j < n; j++) {
        vec *top = &VECTOR_AT(k_bar, round_down(j), j);
        vec below = lane_numbers() - (double)(j % LANES);
        *top = where(below > 0, *top, where(below == 0, *top / 2, 0.0));
    }
    for (int64_t t = 0; t < request->terms; t++)
        *(double *)gradients[2 * t].data = contract_term(request->kinds[t], terms + 2 * t, k_bar,
                                                         gradients[2 * t + 1].data, scratch);
}

int FO_SYMBOL(gp, FO_TARGET)(const gp_request *request, const fo_array *terms,
                             const gp_blas *blas) {
    const fo_array *rest = terms + 2 * request->terms;
    int routine = request->routine;
    ptrdiff_t n = terms[1].shape[0];
    if (!shapes_match(request, terms, n)) return FO_BAD_SHAPE;

    ptrdiff_t m = routine == GP_FACTOR ? 0 : rest[VECTORS].shape[0], columns = m;
    if (routine == GP_FACTOR || routine == GP_PULLBACK)
        columns = round_up(n) + 2 * m + term_scratch_columns(request, terms) + packing_columns(n);
    /* A factor that was folded into a constant may have been copied to another layout. */
    bool strided = routine != GP_FACTOR && n > 1 &&
                   (rest[FACTOR].strides[1] != sizeof(double) ||
                    rest[FACTOR].strides[0] != n * (ptrdiff_t)sizeof(double));
    matrix scratch, l = {rest[FACTOR].data, n};
    void *memory = allocate(&scratch, n, columns + (strided ? n : 0));
    if (!memory) return FO_NO_MEMORY;
    if (strided) load_columns(l = corner(scratch, 0, columns), rest + FACTOR, 1);

    if (routine == GP_FACTOR) {
        ask_for_huge_pages(l.data, n * n * sizeof(double));
        run_factor(request, terms, n, l, scratch, blas);
    } else if (routine == GP_PULLBACK) {
        run_pullback(request, terms, n, l, scratch, blas);
    } else if (n > 0) {
        load_columns(scratch, rest + VECTORS, 1);
        matrix product = {rest[PRODUCT].data, n};
        multiply(routine == GP_TRANSPOSED_PRODUCT, l, n, scratch, m, product, blas);
    }
    free(memory);
    return FO_OK;
}
