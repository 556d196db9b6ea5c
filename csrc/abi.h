/* What kernels, the driver and the language bridges agree on.
 *
 * A digest of this file is part of every cache key, so changing it retires compiled callers.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A kernel works on numbered columns: its inputs from 0, then its own terms, then the
 * log-density and a partial derivative for each input. */
enum { FO_MAX_INPUTS = 16, FO_RESULT = 47, FO_FIRST_PARTIAL = 48, FO_COLUMNS = 64 };
typedef uint64_t fo_columns; /* A set of columns, a bit each. */

/* NumPy's samplers, on the caller's bit generator. Each takes `state` first. */
typedef struct {
    void *state;
    double (*uniform)(void *); /* On [0, 1). */
    double (*normal)(void *);
    double (*exponential)(void *);
    double (*gamma)(void *, double shape);
    double (*binomial)(void *, double n, double p);
    double (*poisson)(void *, double mean);
} fo_random;

typedef struct {
    fo_columns wanted; /* The inputs whose partials someone reads. */
    fo_columns linked; /* The inputs that arrive as a log or a logit. */
    const fo_random *random;
    size_t rows;  /* In this block. The lanes past them repeat the last row. */
    bool invalid; /* Set by a stage that has met an invalid parameter. */
} fo_context;

/* Runs over one block. `columns` holds pointers to what it reads and then aligned ones to what
 * it writes, in the order of their numbers. A result that nobody wants has a null pointer. */
typedef void fo_loop(void *const *columns, size_t vectors, fo_context *context);

typedef struct {
    fo_loop *loop;
    fo_columns reads, writes;
} fo_stage;

enum { FO_MAX_STAGES = 24 };

typedef struct {
    /* The inputs as a Python signature: "value, mu=0, sigma=1". */
    const char *signature;
    /* What makes the parameters valid, in words for an error message. */
    const char *requirement;
    /* Optional. "normal" if the result is linear in value and value^2 on the support, "censored"
     * if so except at its ends, and "beta" if linear in log(value) and log(1 - value). */
    const char *statistics;
    fo_columns fixed;       /* Inputs that have no partial. */
    fo_columns counts;      /* Inputs that are whole numbers. They have no partial either. */
    fo_columns log_links;   /* Inputs that it can take as their log. */
    fo_columns logit_links; /* Inputs that it can take as their logit. */
    /* In order. The last writes the result and the partials. */
    const fo_stage *stages[FO_MAX_STAGES];
    const fo_stage *draw; /* Optional. Writes a random value as its result. */
} fo_kernel;

/* A program is a sequence of 64-bit words, which fastops/core/program.py writes: this header,
 * a record for each input and each output, and the instructions. */
typedef struct {
    int64_t kernel, wanted, linked, ndim, inputs, outputs, registers, instructions;
} fo_program;

enum { FO_MAX_DIMS = 32 };
enum { FO_FLOAT64, FO_FLOAT32, FO_INT64, FO_INT32, FO_INT16, FO_INT8, FO_UINT8 };

typedef struct {
    int64_t type, ndim;
    int64_t like;   /* For the output of a scatter, the input that has its shape; else -1. */
    int64_t axes[]; /* For each of its axes, the axis of the rows that it spans, or -1. */
} fo_operand;

enum {
    FO_CONSTANT, /* `argument` is the bits of a double. */
    FO_LOAD,     /* Reads operand `argument`, broadcast over the rows. */
    FO_GATHER,   /* Reads operand `argument` at the index operands. */
    FO_WEIGHT,   /* Lets weighted points stand for the rows of operand `argument`, which must be
                  * the only one that has rows, and reads their weights. */
    FO_VALID,    /* 1 if the parameters of every row are valid, else 0. */
    FO_APPLY,    /* Elementwise function number `argument`. */
    FO_STAGE,    /* The kernel's stage number `argument`. */
    FO_DRAW,     /* The kernel's sampler. */
    FO_SUM,      /* Writes operand `argument`, summed over the axes that it does not span.
                  * Into a scalar, it may sum the product of two registers. */
    FO_SCATTER,  /* Writes operand `argument`, summed at the index operands. */
    FO_REPORT,   /* Writes the value of FO_VALID to the scalar operand `argument`. */
};

typedef struct {
    int64_t opcode, argument, reads, writes, indexes;
    int64_t words[]; /* Registers read, registers written (-1 if unwanted), index operands. */
} fo_instruction;

/* Strides are in bytes, and null for a C-contiguous array. Outputs are C-contiguous float64. */
typedef struct {
    void *data;
    const intptr_t *shape, *strides;
} fo_array;

enum { FO_OK, FO_BAD_SHAPE, FO_BAD_INDEX, FO_NO_MEMORY, FO_NO_KERNEL, FO_INTERRUPTED };

/* Runs a program on its inputs and outputs, in that order. Re-entrant, and needs no Python. */
int fo_run(const fo_program *program, const fo_array *arrays);
