#include "record/linux/heap/allocator_functions.h"

#include <stdio.h>

#include "base/numbers.h"
#include "preload/operators.h"
#include "record/linux/probes/span_sites.h"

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
    {"mallctl", CALL_CONTROL},
    {0},
};

/* Redis is optimized at link time, which inlines its jemalloc's fast paths into these. */
static const struct named_call REDIS_WRAPPERS[] = {
    {"zfree", CALL_FREE},
    {"zfree.part.0", CALL_FREE}, /* callers that have tested for NULL enter here */
    {"zfree_usable", CALL_FREE},
    {"zmalloc", CALL_MALLOC},
    {"zmalloc_usable", CALL_MALLOC},
    {"ztrymalloc", CALL_MALLOC},
    {"ztrymalloc_usable", CALL_MALLOC},
    {0},
};

/* Only the allocators with these have operators that do not go through malloc() and free(). */
static const char *const SIGNS_OF_OPERATORS[] = {"mallocx", "tc_malloc", "mi_malloc"};

static const struct named_call OPERATORS[] = {
#define AS_FREE(name) {#name, CALL_FREE},
#define AS_MALLOC(name) {#name, CALL_MALLOC},
#define AS_NEW(name) {#name, CALL_NEW},
    OPERATORS_DELETE(AS_FREE) NOTHROW_NEW(AS_MALLOC) THROWING_NEW(AS_NEW){0}};

static const struct named_call CXX_RUNTIME[] = {{"__cxa_throw", CALL_NEW_ESCAPES}, {0}};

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

static bool add_place(struct allocator_functions *functions, struct allocator_function place)
{
    for (size_t i = 0; i < functions->list.count; i++)
        if (functions->list.items[i].file_offset == place.file_offset)
            return true;
    return vector_push(&functions->list, place);
}

static bool add_ways_out(struct allocator_functions *functions, struct binary *binary,
                         const char *name)
{
    struct binary_range entry = {0};
    binary_symbol_value(binary, name, &entry);
    const struct symbol *symbol = symbols_at(binary_symbols(binary), entry.address);
    const struct probed_function function = {binary, {.items = &symbol, .count = symbol != NULL}};
    const struct code_files files = {{.items = &binary, .count = 1}};
    SCOPED(probe_sites) sites = {0};
    if (!span_sites_add(&sites, &function, 0, &files, NULL) || sites.failed)
        return false;
    for (size_t i = 0; i < sites.list.count; i++) {
        const struct probe_site *site = &sites.list.items[i];
        uint8_t roles = site->cookie.is.roles;
        const struct allocator_function place = {
            site->file_offset, roles & PROBE_RETURN ? CALL_NEW_RETURNS : CALL_NEW_ESCAPES};
        if (roles & (PROBE_RETURN | PROBE_JUMP) && !add_place(functions, place))
            return false;
    }
    return true;
}

static bool add_functions(struct allocator_functions *functions, struct binary *binary,
                          const char *prefix, const struct named_call *table)
{
    for (; table->name; table++) {
        struct allocator_function function = {.call = table->call};
        if (!find_function(binary, prefix, table->name, &function.file_offset))
            continue;
        if (!add_place(functions, function) ||
            (table->call == CALL_NEW && !add_ways_out(functions, binary, table->name)))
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
    if (has_function(binary, "je_", "malloc") && has_function(binary, "", "zmalloc_used_memory") &&
        !add_functions(functions, binary, "", REDIS_WRAPPERS))
        return false;
    return add_functions(functions, binary, "", CXX_RUNTIME);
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
