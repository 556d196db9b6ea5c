#include "dispatch.h"

#include <stdatomic.h>
#include <stdlib.h>

/* Written by the build: EACH_TARGET, EACH_KERNEL and ABI_DIGEST. */
#include "manifest.h"

#if defined(__x86_64__)
#include <cpuid.h>

/* Whether the CPU has these features of leaf 7, and the system saves these registers. */
static bool x86_supports(unsigned features, unsigned registers) {
    unsigned a, b, c, d, basics = bit_OSXSAVE | bit_AVX | bit_FMA;
    if (!__get_cpuid(1, &a, &b, &c, &d) || (c & basics) != basics) return false;
    __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    if ((a & registers) != registers) return false;
    return __get_cpuid_count(7, 0, &a, &b, &c, &d) && (b & features) == features;
}

static bool supports_avx2(void) { return x86_supports(bit_AVX2, 0x06); }

static bool supports_avx512(void) {
    return x86_supports(bit_AVX2 | bit_AVX512F | bit_AVX512DQ | bit_AVX512VL | bit_AVX512BW, 0xe6);
}
#elif defined(__aarch64__)
static bool supports_neon(void) { return true; }
#endif
static bool supports_baseline(void) { return true; }

#define DECLARE_KERNEL(name, target) extern const fo_kernel fo_##name##_##target;
#define LIST_KERNEL(name, target) {#name, &fo_##name##_##target},
#define DECLARE_TARGET(target)                       \
    extern fo_driver fo_driver_##target;             \
    extern const fo_function fo_functions_##target[]; \
    EACH_KERNEL(DECLARE_KERNEL, target)              \
    static const fo_entry kernels_##target[] = {EACH_KERNEL(LIST_KERNEL, target){0}};
#define LIST_TARGET(target) \
    {#target, supports_##target, fo_driver_##target, fo_functions_##target, kernels_##target},

EACH_TARGET(DECLARE_TARGET)
const fo_target fo_targets[] = {EACH_TARGET(LIST_TARGET){0}};
const char fo_abi_digest[] = ABI_DIGEST;

/* Only ever grows at its head, so running threads read it without a lock. */
typedef struct registration {
    int64_t id;
    const fo_kernel *kernel;
    const struct registration *next;
} registration;

static const registration *_Atomic registry;
static fo_driver *driver;

void fo_use_target(const fo_target *target) { driver = target->driver; }

bool fo_register(int64_t id, const fo_kernel *kernel) {
    registration *entry = malloc(sizeof *entry);
    if (!entry) return false;
    *entry = (registration){id, kernel, atomic_load(&registry)};
    atomic_store(&registry, entry);
    return true;
}

int fo_run_hosted(const fo_program *program, const fo_array *arrays, fo_host host) {
    for (const registration *entry = atomic_load(&registry); entry; entry = entry->next)
        if (entry->id == program->kernel) return driver(program, arrays, entry->kernel, host);
    return FO_NO_KERNEL;
}

int fo_run(const fo_program *program, const fo_array *arrays) {
    return fo_run_hosted(program, arrays, (fo_host){0});
}
