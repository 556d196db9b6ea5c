/* Runs the compiled code for plugin.py, on a platform that has no Python here.
 *
 * Requests arrive on standard input as 64-bit words and sized blocks. See plugin.py.
 */
#include <stdio.h>
#include <stdlib.h>

#include "dispatch.h"
#include "gp/gp.h"

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#endif

enum { GAUSSIAN_PROCESS = -1, NEEDS_BLAS = -1, MAX_ARRAYS = 256 };

static int64_t read_word(void) {
    int64_t word;
    if (fread(&word, sizeof word, 1, stdin) != 1) exit(0);
    return word;
}

static void *read_block(size_t *bytes) {
    *bytes = (size_t)read_word();
    void *block = malloc(*bytes + 1);
    if (!block || fread(block, 1, *bytes, stdin) != *bytes) exit(1);
    return block;
}

static bool needed_blas;
static void missing_blas(void) { needed_blas = true; }

static void serve(const fo_target *target) {
    int64_t kernel = read_word(), inputs = read_word(), count = read_word();
    size_t ignored, bytes[MAX_ARRAYS];
    fo_array arrays[MAX_ARRAYS];
    if (count > MAX_ARRAYS) exit(1);
    void *words = read_block(&ignored);
    for (int i = 0; i < count; i++) {
        arrays[i].shape = read_block(&ignored);
        arrays[i].strides = read_block(&ignored);
        arrays[i].data = read_block(bytes + i);
    }

    needed_blas = false;
    int64_t status = kernel == GAUSSIAN_PROCESS
                         ? fo_gp_run(words, arrays)
                         : target->driver(words, arrays, target->kernels[kernel].kernel, (fo_host){0});
    if (needed_blas) status = NEEDS_BLAS;
    fwrite(&status, sizeof status, 1, stdout);
    for (int i = 0; i < count; i++) {
        if (i >= inputs && status == FO_OK) fwrite(arrays[i].data, 1, bytes[i], stdout);
        free(arrays[i].data), free((void *)arrays[i].shape), free((void *)arrays[i].strides);
    }
    free(words);
    fflush(stdout);
}

int main(void) {
#ifdef _WIN32
    _setmode(_fileno(stdin), _O_BINARY), _setmode(_fileno(stdout), _O_BINARY);
#endif
    const fo_target *target = fo_targets;
    while (!target->supported()) target++;
    void *stub = (void *)missing_blas;
    fo_gp_start(target->name, &(gp_blas){stub, stub, stub, NULL});
    printf("%s\n", target->name);
    fflush(stdout);
    for (;;) serve(target);
}
