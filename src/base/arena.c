#include "base/arena.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"

enum { SMALLEST_BLOCK = 1024, LARGEST_BLOCK = 256 * 1024, ALIGNMENT = 8 };

struct arena_block {
    struct arena_block *previous;
    _Alignas(ALIGNMENT) char bytes[];
};

void arena_fini(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->previous;
        free(block);
    }
    *arena = (struct arena){0};
}

static bool add_block(struct arena *arena, size_t needed)
{
    if (needed > SIZE_MAX / 2)
        return false;
    size_t size = MAX(needed, MIN(MAX(arena->size, SMALLEST_BLOCK), LARGEST_BLOCK));
    struct arena_block *block = malloc(sizeof *block + size);
    if (!block)
        return false;
    block->previous = arena->blocks;
    *arena = (struct arena){block, block->bytes, size, arena->size + size};
    return true;
}

static char *take(struct arena *arena, size_t size, size_t alignment)
{
    size_t padding = -(uintptr_t)arena->next & (alignment - 1);
    if (!arena->next || padding > arena->left || size > arena->left - padding) {
        if (!add_block(arena, size))
            return NULL;
        padding = 0;
    }
    char *bytes = arena->next + padding;
    arena->next = bytes + size;
    arena->left -= padding + size;
    return bytes;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    char *bytes = take(arena, size, ALIGNMENT);
    return bytes ? memset(bytes, 0, size) : NULL;
}

char *arena_copy_text(struct arena *arena, const char *text, size_t length)
{
    char *copy = take(arena, length + 1, 1);
    if (!copy)
        return NULL;
    if (length)
        memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}
