#include "record/linux/heap/allocator_functions.h"

#include <stdio.h>

#include "base/numbers.h"
#include "preload/operators.h"

struct named_call {
    const char *name;
    enum probed_call call;
};

/* Redis and Rust's crate give jemalloc's functions these. */
static const char *const PREFIXES[] = {"", "je_", "_rjem_"};

static const struct named_call FUNCTIONS[] = {
    {"free", CALL_FREE},
    {"free_sized", CALL_FREE},
    {"free_with_usize", CALL_FREE},
    {"dallocx", CALL_FREE},
    {"sdallocx", CALL_FREE},
    {"munmap", CALL_MUNMAP},
    {"realloc", CALL_REALLOC},
    {"realloc_with_usize", CALL_REALLOC},
    {"rallocx", CALL_REALLOC},
    {"reallocarray", CALL_REALLOCARRAY},
    {"mremap", CALL_MREMAP},
    {"mmap", CALL_MMAP},
    {"malloc", CALL_MALLOC},
    {"malloc_with_usize", CALL_MALLOC},
    {"mallocx", CALL_MALLOC},
    {"valloc", CALL_MALLOC},
    {"calloc", CALL_CALLOC},
    {"calloc_with_usize", CALL_CALLOC},
    {"memalign", CALL_MEMALIGN},
    {"aligned_alloc", CALL_MEMALIGN},
    {"posix_memalign", CALL_POSIX_MEMALIGN},
    {0},
};

/* Only the allocators with these have operators that do not go through malloc() and free(). */
static const char *const SIGNS_OF_OPERATORS[] = {"mallocx", "tc_malloc", "mi_malloc"};

static const struct named_call OPERATORS[] = {
#define AS_FREE(name) {#name, CALL_FREE},
#define AS_MALLOC(name) {#name, CALL_MALLOC},
    OPERATORS_DELETE(AS_FREE) OPERATORS_NEW(AS_MALLOC){0}};

static bool find_function(struct binary *binary, const char *prefix, const char *name,
                          uint64_t *file_offset)
{
    char whole[64];
    snprintf(whole, sizeof whole, "%s%s", prefix, name);
    struct binary_range symbol;
    const struct segment *segment = binary_symbol_value(binary, whole, &symbol) && symbol.size
                                        ? binary_segment_at(binary, symbol.address)
                                        : NULL;
    if (!segment || !segment->executable)
        return false;
    *file_offset = symbol.address - segment->address + segment->file_offset;
    return true;
}

static bool has_function(struct binary *binary, const char *prefix, const char *name)
{
    return find_function(binary, prefix, name, &(uint64_t){0});
}

static bool add_functions(struct allocator_functions *functions, struct binary *binary,
                          const char *prefix, const struct named_call *table)
{
    for (; table->name; table++) {
        struct allocator_function function = {.call = table->call};
        bool is_new = find_function(binary, prefix, table->name, &function.file_offset);
        for (size_t i = 0; i < functions->list.count; i++)
            is_new &= functions->list.items[i].file_offset != function.file_offset;
        if (is_new && !vector_push(&functions->list, function))
            return false;
    }
    return true;
}

bool allocator_functions_init(struct allocator_functions *functions, struct binary *binary)
{
    for (size_t i = 0; i < COUNT_OF(PREFIXES); i++)
        if (has_function(binary, PREFIXES[i], "malloc") &&
            !add_functions(functions, binary, PREFIXES[i], FUNCTIONS))
            return false;
    for (size_t i = 0; functions->list.count && i < COUNT_OF(SIGNS_OF_OPERATORS); i++)
        if (has_function(binary, "", SIGNS_OF_OPERATORS[i]) &&
            !add_functions(functions, binary, "", OPERATORS))
            return false;
    return true;
}

void allocator_functions_fini(struct allocator_functions *functions)
{
    vector_fini(&functions->list);
}

bool binary_has_private_allocator(struct binary *binary)
{
    for (size_t i = 1; i < COUNT_OF(PREFIXES); i++)
        if (has_function(binary, PREFIXES[i], "malloc"))
            return true;
    return false;
}
