/* The driver's entry points. Its sources are compiled once for each instruction set. */
#pragma once

#include "abi.h"

/* What a run may need besides its arrays. Either member may be null. */
typedef struct {
    const fo_random *random;
    bool (*interrupted)(void); /* Asked every few hundred blocks. */
} fo_host;

typedef int fo_driver(const fo_program *, const fo_array *, const fo_kernel *, fo_host);

typedef struct {
    const char *name;
    const fo_stage *stage;
} fo_function;

static inline const fo_operand *fo_first_operand(const fo_program *program) {
    return (const fo_operand *)(program + 1);
}

static inline const fo_operand *fo_next_operand(const fo_operand *operand) {
    return (const fo_operand *)(operand->axes + operand->ndim);
}

static inline const fo_instruction *fo_next_instruction(const fo_instruction *last) {
    return (const fo_instruction *)(last->words + last->reads + last->writes + last->indexes);
}

/* Finds the shape of the rows from the inputs. False if two of them disagree. */
static inline bool fo_row_shape(const fo_program *program, const fo_array *inputs,
                                intptr_t *shape) {
    uint64_t known = 0;
    for (int axis = 0; axis < program->ndim; axis++) shape[axis] = 1;
    const fo_operand *operand = fo_first_operand(program);
    for (int i = 0; i < program->inputs; i++, operand = fo_next_operand(operand)) {
        for (int d = 0; d < operand->ndim; d++) {
            int64_t axis = operand->axes[d];
            if (axis < 0) continue;
            if (known >> axis & 1 && shape[axis] != inputs[i].shape[d]) return false;
            known |= UINT64_C(1) << axis;
            shape[axis] = inputs[i].shape[d];
        }
    }
    return true;
}
