/* The one loop for all kernels: scalars first, then groups, then rows, a block at a time. */
#include "kernel.h"
#include "plan.h"

enum { BLOCKS_BETWEEN_POLLS = 256 };

extern const fo_function FO_SYMBOL(functions, FO_TARGET)[];

/* Chains the steps of one level, and returns the first. */
static step *steps_of(plan *p, int level) {
    step *first = NULL;
    for (int64_t n = p->program->instructions - 1; n >= 0; n--) {
        if (p->steps[n].level != level) continue;
        p->steps[n].next = first;
        first = p->steps + n;
    }
    return first;
}

/* Points the readers of float64 rows at the array itself, unless the last vector needs padding. */
static void lend(const step *s, size_t start, size_t rows) {
    void *column = (double *)s->operand->array.data + start;
    if (rows % LANES) load(s->operand, start, rows, column = s->columns[0]);
    for (const reader *r = s->readers; r; r = r->next) *r->column = column;
}

static void run_block(step *first, size_t start, size_t rows, fo_context *context) {
    context->rows = rows;
    for (step *s = first; s; s = s->next) {
        switch (s->action) {
        case CALL: s->loop(s->columns, vectors_for(rows), context); break;
        case LOAD: load(s->operand, start, rows, s->columns[0]); break;
        case LEND: lend(s, start, rows); break;
        case GATHER: gather(s->operand, s->groups, rows, s->columns[0]); break;
        case STORE: store(s->columns[0], rows, (double *)s->operand->array.data + start); break;
        case SUM: s->total += sum(s->columns[0], NULL, rows); break;
        case DOT: s->total += sum(s->columns[0], s->columns[1], rows); break;
        case SCATTER: scatter(s->columns[0], s->groups, rows, s->operand->array.data); break;
        case SET:
        case REPORT: break;
        }
    }
}

static void reset(plan *p, bool valid) {
    for (step *s = p->steps; s < p->steps + p->program->instructions; s++) {
        if (s->action == SET) {
            double value = s->instruction->opcode == FO_VALID ? valid : 1;
            if (s->instruction->opcode == FO_CONSTANT) memcpy(&value, &s->instruction->argument, 8);
            fill(s->columns[0], 1, value);
        }
        s->total = (vec){0};
        if (s->action == SCATTER && s->operand->size)
            memset(s->operand->array.data, 0, s->operand->size * sizeof(double));
    }
}

static void run_scalars(plan *p, fo_context *context) {
    run_block(steps_of(p, ONCE), 0, 1, context);
    for (reg *r = p->registers; r < p->registers + p->program->registers; r++)
        if (r->level == ONCE) fill(r->column, vectors_for(p->block), r->column[0][0]);
}

static void run_groups(plan *p, fo_context *context) {
    for (int k = 0; k < p->grouping_count; k++) {
        grouping *groups = p->groupings[k];
        step *first = steps_of(p, k);
        memset(groups->filled_with, -1, sizeof groups->filled_with);
        for (size_t start = 0; groups->columns && start < groups->size; start += BLOCK) {
            size_t count = groups->size - start < BLOCK ? groups->size - start : BLOCK;
            run_block(first, start, count, context);
            write_table(groups, start, count);
        }
    }
}

static bool locate_rows(const plan *p, grouping *groups, size_t start, size_t rows) {
    if (!groups->count)
        find_positions(groups->axes, p->shape, (int)p->program->ndim, start, rows, groups->index);
    for (int d = 0; d < groups->count; d++) {
        const operand *index = p->operands + groups->index_operands[d];
        if (!append_index(index, start, rows, groups->shape[d], d == 0, groups->index))
            return false;
    }
    find_runs(groups, rows);
    read_table(groups, rows);
    return true;
}

static int run_rows(plan *p, fo_context *context, fo_host host) {
    step *first = steps_of(p, EACH_ROW);
    for (size_t start = 0; start < p->rows; start += BLOCK) {
        size_t rows = p->rows - start < BLOCK ? p->rows - start : BLOCK;
        for (int k = 0; k < p->grouping_count; k++)
            if (!locate_rows(p, p->groupings[k], start, rows)) return FO_BAD_INDEX;
        run_block(first, start, rows, context);
        bool due = start / BLOCK % BLOCKS_BETWEEN_POLLS == BLOCKS_BETWEEN_POLLS - 1;
        if (due && host.interrupted && host.interrupted()) return FO_INTERRUPTED;
    }
    return FO_OK;
}

static int run(plan *p, bool valid, fo_context *context, fo_host host) {
    reset(p, valid);
    if (p->rows) {
        run_scalars(p, context);
        run_groups(p, context);
    }
    int status = run_rows(p, context, host);
    for (step *s = p->steps; s < p->steps + p->program->instructions; s++) {
        if (s->action == SUM || s->action == DOT)
            *(double *)s->operand->array.data = lane_sum(s->total);
        if (s->action == REPORT) *(double *)s->operand->array.data = !context->invalid;
    }
    return status;
}

int FO_SYMBOL(driver, FO_TARGET)(const fo_program *program, const fo_array *arrays,
                                 const fo_kernel *kernel, fo_host host) {
    plan p;
    fo_context context = {
        .wanted = (fo_columns)program->wanted,
        .linked = (fo_columns)program->linked,
        .random = host.random,
    };
    int status = make_plan(&p, program, arrays, kernel, FO_SYMBOL(functions, FO_TARGET));
    /* Validity is known only after the last row. Assume it, and run again if that was wrong. */
    if (status == FO_OK) status = run(&p, true, &context, host);
    if (status == FO_OK && context.invalid && p.reads_validity)
        status = run(&p, false, &context, host);
    release(&p.memory);
    return status;
}
