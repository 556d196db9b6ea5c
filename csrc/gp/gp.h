/* The routines behind chol(K) @ v, as Python and the language bridges see them.
 *
 * K is a sum of terms, each a scalar times a matrix that one array defines. The factor L is
 * column-major with zeros above its diagonal, and vectors are the rows of an (m, n) array.
 * A digest of this file is part of every cache key.
 */
#pragma once

#include "abi.h"

/* The array of a term. A stationary term's is (n, d): the points over their length scales. */
enum {
    GP_MATRIX,   /* (n, n). Only its lower triangle is read. */
    GP_DIAGONAL, /* (n,) */
    GP_EXPQUAD,
    GP_MATERN12,
    GP_MATERN32,
    GP_MATERN52,
};

/* With their inputs and outputs. `terms` is a scalar and an array for each term. */
enum {
    GP_FACTOR,             /* terms -> L, all NaN unless K is positive definite */
    GP_PRODUCT,            /* terms, L, v -> L v */
    GP_TRANSPOSED_PRODUCT, /* terms, L, v -> L' v */
    GP_PULLBACK,           /* terms, L, v, g -> the gradient of g' L v for each of `terms` */
};

typedef struct {
    int64_t routine, terms;
    int64_t kinds[];
} gp_request;

/* SciPy's BLAS and LAPACK. Every argument is a pointer, as in Fortran. */
typedef const char *gp_flag;
typedef const int *gp_int;
typedef const double *gp_real;
typedef struct {
    void (*dgemm)(gp_flag, gp_flag, gp_int, gp_int, gp_int, gp_real, gp_real, gp_int, gp_real,
                  gp_int, gp_real, double *, gp_int);
    void (*dtrmm)(gp_flag, gp_flag, gp_flag, gp_flag, gp_int, gp_int, gp_real, gp_real, gp_int,
                  double *, gp_int);
    void (*dpotrf)(gp_flag, gp_int, double *, gp_int, int *);
    int (*threads)(void); /* How many it may use now. Null if it does not say. */
} gp_blas;

typedef int gp_routines(const gp_request *, const fo_array *, const gp_blas *);

/* Called once, before any run. False if this build lacks the target. */
bool fo_gp_start(const char *target, const gp_blas *blas);

/* Takes float64 inputs and then outputs, and returns FO_OK, FO_BAD_SHAPE or FO_NO_MEMORY.
 * Re-entrant, and needs no Python. */
int fo_gp_run(const gp_request *request, const fo_array *arrays);
