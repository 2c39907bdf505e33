/* Symbolizes a batch of a profile's locations: gives each its frames. */
#pragma once

#include "elf/binary.h"
#include "profile/profile.h"
#include "runtime/jit/jit.h"

struct line_cache;   /* dwarf/line_cache.h */
struct unwind_table; /* unwind/unwind_table.h */

enum symbolize_depth {
    SYMBOLIZE_FUNCTIONS, /* by symbols: quick enough to do every second */
    SYMBOLIZE_LINES,     /* inlined frames and source lines too */
};

/* Locations of one module, in any order. */
struct location_batch {
    module_id module;
    const location_id *ids;
    size_t count;
    struct line_cache *cache; /* of its lines, if they will be asked for again; or NULL */
};

/*
 * Symbolizes user code, and sets the module's MODULE_HAS_ flags and its `problem`. `table` may be
 * NULL; it tells where the functions of stripped code start. A damaged binary is no failure.
 *
 * Symbols and debug information describe a function differently, so SYMBOLIZE_LINES must get all of
 * the module's locations, those already named by symbols too.
 */
bool symbolize_user_code(struct profile *profile, struct location_batch batch,
                         struct binary *binary, struct unwind_table *table,
                         enum symbolize_depth depth, struct error *err);

/* A profile without samples, in which location 1 + N is the Nth of these addresses. */
struct profile *profile_of_addresses(struct binary *binary, const uint64_t *elf_addrs, size_t count,
                                     enum symbolize_depth depth, struct error *err);

/* Symbolizes kernel code from kallsyms. What `symbols` lacks, or all if it is NULL, is "[kernel]".
 */
bool symbolize_kernel_code(struct profile *profile, struct location_batch batch,
                           const struct symbols *symbols, struct error *err);

/* The frame for what jit_find() gave. Code that was compiled again is the same function. */
frame_id symbolize_jit_code(struct profile *profile, module_id module, const struct jit_code *code);

/* The frame of a function of which only a linkage name is known, which is demangled. */
frame_id symbolize_linkage_name(struct profile *profile, module_id module,
                                const char *linkage_name);
