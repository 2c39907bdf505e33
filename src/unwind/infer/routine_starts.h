/* Where routines start in code that has neither symbols nor rules. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "unwind/infer/code_graph.h"

/* The starts in those blocks of a file that have been swept. All zeros is none. */
struct routine_starts {
    struct map by_block;
    struct arena arena;
};

void routine_starts_fini(struct routine_starts *starts);

/* The routine around an address in `gap`, which is all the code between two functions with rules.
 * The answer does not depend on what was asked before. */
struct unwind_range routine_around(struct routine_starts *starts, struct code_graph *graph,
                                   const struct unwind_source *source, struct unwind_range gap,
                                   uint64_t elf_addr);
