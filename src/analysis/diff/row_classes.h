/* Which modules, lines and roots of several runs are the same. All follows from their functions. */
#pragma once

#include "analysis/diff/match_functions.h"
#include "base/map.h"

/* Set the first three; the rest starts as zeros. Functions that give an array give NULL when memory
 * runs out, and the caller frees it. */
struct row_classes {
    const struct diff_runs *runs;
    const struct function_match *match;
    struct string_pool *names; /* gains the names of modules */
    struct map renamed;        /* by an old module's name: the new one's */
    struct map roots;          /* rows of the match */
    struct map lines;          /* by file and place: the class */
    bool failed;
};

void row_classes_fini(struct row_classes *classes);

/* A module that only the old runs have was renamed, if its functions are now in one that only the
 * new runs have. False when memory runs out. */
bool row_classes_pair_modules(struct row_classes *classes);
/* After that, by function: its module's name in `names`. A pseudo-frame is a module by itself. */
uint32_t *row_classes_of_modules(struct row_classes *classes, uint32_t run);

/* Tells a line from the others of its function. It counts from the function's start, so that an
 * edit further up the file does not move it. */
uint32_t row_classes_of_line(struct row_classes *classes, uint32_t run, const struct frame *frame);

/* Roots are inferred, and one run may miss what another finds. So what is a root in any is one in
 * all. False when memory runs out. */
bool row_classes_join_roots(struct row_classes *classes);
/* After that, by stack: its outermost root, as a row of the match; or 0. */
uint32_t *row_classes_of_stacks(const struct row_classes *classes, uint32_t run);
