/* Decides, from the shapes of one call, how often each instruction has to run.
 *
 * An instruction's level is ONCE if all that it reads is scalar, a grouping's number if all
 * the rest comes from that grouping, and otherwise EACH_ROW.
 */
#pragma once

#include "groups.h"
#include "summary.h"

enum { ONCE = -1, EACH_ROW = -2 };

typedef enum { SET, LOAD, LEND, GATHER, CALL, STORE, SUM, DOT, SCATTER, REPORT } action;

/* A place where a step looks for one of its columns. */
typedef struct reader {
    void **column;
    const struct reader *next;
} reader;

typedef struct step {
    vec total;
    struct step *next; /* Of the same level. */
    const fo_instruction *instruction;
    action action;
    int level;
    operand *operand;
    grouping *groups;
    fo_loop *loop;
    void **columns;
    const reader *readers; /* Of what it lends. */
} step;

typedef struct {
    int level, last_reader;
    bool read_by_rows;
    vec *column;
    step *writer;
} reg;

typedef struct {
    const fo_program *program;
    intptr_t shape[FO_MAX_DIMS];
    size_t rows, block;
    operand *operands, weights; /* The weights have no data unless the rows are summarised. */
    step *steps;
    reg *registers;
    grouping **groupings;
    int grouping_count;
    bool reads_validity;
    arena memory;
} plan;

static inline uint64_t spanned_axes(const plan *p, const operand *x) {
    uint64_t axes = 0;
    for (int d = 0; d < x->layout->ndim; d++) {
        int64_t axis = x->layout->axes[d];
        if (axis >= 0 && p->shape[axis] != 1) axes |= UINT64_C(1) << axis;
    }
    return axes;
}

/* The number of the grouping by which a step reads or writes its operand; -1 without memory. */
static inline int find_grouping(plan *p, const step *s) {
    const fo_instruction *instruction = s->instruction;
    const int64_t *index_operands = instruction->words + instruction->reads + instruction->writes;
    const intptr_t *shape = s->operand->array.shape;
    int count = (int)instruction->indexes;
    uint64_t axes = count ? 0 : spanned_axes(p, s->operand);
    for (int k = 0; k < p->grouping_count; k++) {
        const grouping *known = p->groupings[k];
        bool same = known->count == count && known->axes == axes;
        for (int d = 0; same && d < count; d++)
            same = known->index_operands[d] == index_operands[d] && known->shape[d] == shape[d];
        if (same) return k;
    }
    grouping *groups = allocate(&p->memory, sizeof *groups);
    if (!groups) return -1;
    groups->index_operands = index_operands;
    groups->shape = shape;
    groups->count = count;
    groups->axes = axes;
    groups->size = s->operand->size;
    groups->tabled = groups->size <= p->rows / 2;
    groups->columns = 0;
    p->groupings[p->grouping_count] = groups;
    return p->grouping_count++;
}

static inline int plan_transfer(plan *p, step *s) {
    const fo_instruction *instruction = s->instruction;
    bool reading = instruction->writes, indexed = instruction->indexes;
    s->operand = p->operands + instruction->argument;
    s->level = EACH_ROW;
    if (reading && !make_contiguous(s->operand, &p->memory)) return FO_NO_MEMORY;
    for (int d = 0; d < instruction->indexes; d++) {
        operand *index = p->operands + instruction->words[1 + d];
        if (index->size != p->rows) return FO_BAD_SHAPE;
        if (!make_contiguous(index, &p->memory)) return FO_NO_MEMORY;
    }
    if (!indexed && s->operand->size == 1) {
        s->action = reading ? LOAD : instruction->reads == 2 ? DOT : SUM;
        if (reading) s->level = ONCE;
    } else if (!indexed && s->operand->size == p->rows) {
        s->action = !reading ? STORE : s->operand->layout->type == FO_FLOAT64 ? LEND : LOAD;
    } else {
        int number = find_grouping(p, s);
        if (number < 0) return FO_NO_MEMORY;
        s->groups = p->groupings[number];
        s->action = !reading ? SCATTER : s->groups->tabled ? LOAD : GATHER;
        if (s->action == LOAD) s->level = number;
    }
    return FO_OK;
}

static inline void plan_call(const plan *p, step *s, const fo_stage *stage) {
    s->action = CALL;
    s->loop = stage->loop;
    /* A draw differs by row, and a group that no row uses must not count as invalid. */
    if (stage->writes >> FO_RESULT & 1) s->level = EACH_ROW;
    for (int i = 0; i < s->instruction->reads; i++) {
        int level = p->registers[s->instruction->words[i]].level;
        if (level != ONCE && level != s->level) s->level = s->level == ONCE ? level : EACH_ROW;
    }
}

static inline int assign_levels(plan *p, const fo_instruction *instruction,
                                const fo_kernel *kernel, const fo_function *functions) {
    for (int n = 0; n < p->program->instructions; n++) {
        step *s = p->steps + n;
        *s = (step){.instruction = instruction, .action = SET, .level = ONCE};
        int status = FO_OK;
        switch (instruction->opcode) {
        case FO_CONSTANT: break;
        case FO_WEIGHT:
            if (p->weights.array.data) s->action = LOAD, s->level = EACH_ROW, s->operand = &p->weights;
            break;
        case FO_VALID: p->reads_validity = true; break;
        case FO_REPORT: s->action = REPORT, s->operand = p->operands + instruction->argument; break;
        case FO_APPLY: plan_call(p, s, functions[instruction->argument].stage); break;
        case FO_STAGE: plan_call(p, s, kernel->stages[instruction->argument]); break;
        case FO_DRAW: plan_call(p, s, kernel->draw); break;
        default: status = plan_transfer(p, s);
        }
        if (status != FO_OK) return status;

        const int64_t *word = instruction->words;
        for (int i = 0; i < instruction->reads; i++) {
            reg *read = p->registers + *word++;
            read->last_reader = n;
            if (s->level != EACH_ROW || read->read_by_rows) continue;
            read->read_by_rows = true;
            if (read->level >= 0) p->groupings[read->level]->columns++;
        }
        for (int i = 0; i < instruction->writes; i++, word++)
            if (*word >= 0) p->registers[*word] = (reg){.level = s->level, .last_reader = -1, .writer = s};
        instruction = fo_next_instruction(instruction);
    }
    return FO_OK;
}

static inline bool allocate_tables(plan *p) {
    for (int k = 0; k < p->grouping_count; k++) {
        grouping *groups = p->groupings[k];
        groups->width = vectors_for(groups->columns) * LANES;
        groups->column = allocate(&p->memory, groups->columns * sizeof(vec *));
        groups->table = allocate(&p->memory, vectors_for(groups->size) * groups->width * sizeof(vec));
        groups->columns = 0; /* Counted again as they get their memory. */
        if (!groups->column || !groups->table) return false;
    }
    return true;
}

/* Gives each register a block of memory. Rows reuse theirs, to stay within the L1 cache. */
static inline bool allocate_columns(plan *p) {
    size_t words = 0, spares = 0;
    for (int n = 0; n < p->program->instructions; n++)
        words += (size_t)(p->steps[n].instruction->reads + p->steps[n].instruction->writes);
    void **columns = allocate(&p->memory, words * sizeof(void *));
    vec **spare = allocate(&p->memory, (size_t)p->program->registers * sizeof(vec *));
    reader *readers = allocate(&p->memory, words * sizeof(reader));
    if (!columns || !spare || !readers) return false;
    /* The extra line keeps the same row of different columns in different cache sets. */
    size_t bytes = vectors_for(p->block) * sizeof(vec) + CACHE_LINE;

    for (int n = 0; n < p->program->instructions; n++) {
        step *s = p->steps + n;
        const int64_t *word = s->instruction->words;
        s->columns = columns;
        for (int i = 0; i < s->instruction->reads; i++) {
            reg *read = p->registers + *word++;
            if (read->writer->action == LEND) {
                *readers = (reader){columns, read->writer->readers};
                read->writer->readers = readers++;
            }
            *columns++ = read->column;
            if (read->level == EACH_ROW && read->last_reader == n) {
                spare[spares++] = read->column;
                read->last_reader = -1;
            }
        }
        for (int i = 0; i < s->instruction->writes; i++, word++, columns++) {
            *columns = NULL;
            if (*word < 0) continue;
            reg *written = p->registers + *word;
            if (s->level == EACH_ROW && spares) *columns = spare[--spares];
            else if (!(*columns = allocate(&p->memory, bytes))) return false;
            written->column = *columns;
            if (s->level >= 0 && written->read_by_rows) {
                grouping *groups = p->groupings[s->level];
                groups->column[groups->columns++] = written->column;
            }
        }
    }
    return true;
}

static inline int summarise_rows(plan *p, const fo_instruction *instruction) {
    p->weights.array.data = NULL;
    for (int n = 0; n < p->program->instructions; n++) {
        if (instruction->opcode == FO_WEIGHT) {
            operand *values = p->operands + instruction->argument;
            if (!make_contiguous(values, &p->memory)) return FO_NO_MEMORY;
            double *weights = summarise(values, &p->memory);
            p->weights = (operand){values->layout, {.data = weights}, values->size};
            p->rows = values->size;
        }
        instruction = fo_next_instruction(instruction);
    }
    return FO_OK;
}

static inline int make_plan(plan *p, const fo_program *program, const fo_array *arrays,
                            const fo_kernel *kernel, const fo_function *functions) {
    p->program = program;
    p->grouping_count = 0;
    p->reads_validity = false;
    p->memory.used = 0;
    p->memory.heap = NULL;
    if (!fo_row_shape(program, arrays, p->shape)) return FO_BAD_SHAPE;
    p->rows = 1;
    for (int axis = 0; axis < program->ndim; axis++) p->rows *= (size_t)p->shape[axis];

    size_t operands = (size_t)(program->inputs + program->outputs);
    p->operands = allocate(&p->memory, operands * sizeof(operand));
    p->groupings = allocate(&p->memory, (size_t)program->instructions * sizeof(grouping *));
    p->steps = allocate(&p->memory, (size_t)program->instructions * sizeof(step));
    p->registers = allocate(&p->memory, (size_t)program->registers * sizeof(reg));
    if (!p->operands || !p->groupings || !p->steps || !p->registers) return FO_NO_MEMORY;

    const fo_operand *layout = fo_first_operand(program);
    for (size_t i = 0; i < operands; i++, layout = fo_next_operand(layout)) {
        p->operands[i] = (operand){layout, arrays[i], 1};
        for (int d = 0; d < layout->ndim; d++) p->operands[i].size *= (size_t)arrays[i].shape[d];
    }
    const fo_instruction *first = (const fo_instruction *)layout;
    int status = summarise_rows(p, first);
    if (status == FO_OK) status = assign_levels(p, first, kernel, functions);
    if (status != FO_OK) return status;
    p->block = p->rows < BLOCK ? p->rows : BLOCK;
    return allocate_tables(p) && allocate_columns(p) ? FO_OK : FO_NO_MEMORY;
}
