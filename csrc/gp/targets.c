/* Picks the instruction set that the routines run on. */
#include <string.h>

#include "gp.h"
#include "manifest.h"

#define DECLARE(target) extern gp_routines fo_gp_##target;
EACH_TARGET(DECLARE)

static gp_routines *routines;
static gp_blas scipy;

bool fo_gp_start(const char *target, const gp_blas *blas) {
#define CHOOSE(name) \
    if (!strcmp(target, #name)) routines = fo_gp_##name;
    EACH_TARGET(CHOOSE)
    scipy = *blas;
    return routines != NULL;
}

int fo_gp_run(const gp_request *request, const fo_array *arrays) {
    return routines(request, arrays, &scipy);
}
