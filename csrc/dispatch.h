/* Picks the instruction set, and finds the kernel that a program names. */
#pragma once

#include "driver/driver.h"

typedef struct {
    const char *name;
    const fo_kernel *kernel;
} fo_entry;

/* Each list ends with a null name. */
typedef struct {
    const char *name;
    bool (*supported)(void);
    fo_driver *driver;
    const fo_function *functions;
    const fo_entry *kernels;
} fo_target;

extern const fo_target fo_targets[]; /* Fastest first. */
extern const char fo_abi_digest[];

/* These two are called with Python's lock held, before the first run that needs them. */
void fo_use_target(const fo_target *target);
bool fo_register(int64_t id, const fo_kernel *kernel);

int fo_run_hosted(const fo_program *program, const fo_array *arrays, fo_host host);
