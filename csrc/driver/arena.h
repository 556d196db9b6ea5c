/* Scratch memory for one run: from the stack while it lasts, then from the heap. */
#pragma once

#include <stdint.h>
#include <stdlib.h>

enum { CACHE_LINE = 64, STACK_BYTES = 48 * 1024 };

typedef struct {
    _Alignas(CACHE_LINE) char stack[STACK_BYTES];
    size_t used;
    void *heap; /* A chain: each allocation starts with the address of the one before. */
} arena;

/* Aligned to a cache line, and null if memory has run out. */
static inline void *allocate(arena *memory, size_t bytes) {
    bytes = (bytes + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
#ifndef __SANITIZE_ADDRESS__ /* It sees an overrun only between separate allocations. */
    if (bytes <= STACK_BYTES - memory->used) {
        memory->used += bytes;
        return memory->stack + (memory->used - bytes);
    }
#endif
    void **link = malloc(bytes + CACHE_LINE);
    if (!link) return NULL;
    *link = memory->heap;
    memory->heap = link;
    return (char *)link + (CACHE_LINE - (uintptr_t)link % CACHE_LINE);
}

static inline void release(arena *memory) {
    while (memory->heap) {
        void *earlier = *(void **)memory->heap;
        free(memory->heap);
        memory->heap = earlier;
    }
}
