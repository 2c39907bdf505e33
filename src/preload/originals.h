/*
 * The allocator's own functions, which the library interposes on.
 *
 * The library is preloaded into the command of `cairn record --heap`. It links to nothing, uses no
 * heap, and installs no signal handler. hooks.c has its exports.
 */
#pragma once

#include "preload/loaded_symbols.h"
#include "preload/machine_code.h"
#include "preload/operators.h"

/* Those besides free() that take the block first. */
#define OTHER_FREES(X)    \
    X(free_sized)         \
    X(free_aligned_sized) \
    X(dallocx)            \
    X(sdallocx)           \
    OPERATORS_DELETE(X)

/* From strdup() on, only the allocator's own versions do not go through malloc() and free(). */
#define HOOKED_FUNCTIONS(X) \
    X(malloc)               \
    X(calloc)               \
    X(realloc)              \
    X(posix_memalign)       \
    X(aligned_alloc)        \
    X(memalign)             \
    X(valloc)               \
    X(pvalloc)              \
    X(free)                 \
    X(mmap)                 \
    X(mremap)               \
    X(munmap)               \
    X(strdup)               \
    X(strndup)              \
    X(reallocarray)         \
    OPERATORS_NEW(X)        \
    OTHER_FREES(X)

enum hooked {
#define AS_ENUMERATOR(name) HOOK_##name,
    HOOKED_FUNCTIONS(AS_ENUMERATOR) HOOK_COUNT
};

/* All their arguments are words, and a function ignores those that it does not take. */
typedef void *original_function(uintptr_t first, uintptr_t second, uintptr_t third);

struct originals {
    void *functions[HOOK_COUNT];       /* NULL until they have been found */
    bool calls_other_hook[HOOK_COUNT]; /* which does the counting */
    struct loaded_module allocator;
};

extern __attribute__((visibility("hidden"))) struct originals originals;

/* Starts the library. Any hook may be called before the loader runs constructors. */
void originals_find(void);

ALWAYS_INLINE void *original(enum hooked function)
{
    if (__builtin_expect(!originals.functions[function], false))
        originals_find();
    return originals.functions[function];
}
