/* Many small allocations that are freed together. All zeros is an empty arena. */
#pragma once

#include <stddef.h>

struct arena {
    struct arena_block *blocks;
    char *next;
    size_t left;
    size_t size; /* of all blocks */
};

void arena_fini(struct arena *arena);

/* Zeroed, and aligned for any 8-byte type. NULL when memory runs out. */
void *arena_alloc(struct arena *arena, size_t size);

/* A copy of `length` bytes with a NUL after it. NULL when memory runs out. */
char *arena_copy_text(struct arena *arena, const char *text, size_t length);
