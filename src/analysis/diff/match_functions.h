/* Which functions of several runs are the same, though the program was built again. */
#pragma once

#include "analysis/diff/runs.h"

struct matched_function {
    string_id name;       /* shown; in the match's `names` */
    uint32_t run;         /* the first new run that has it, or else the first old one */
    function_id function; /* of that run: one of those that it stands for */
};

/* Each function of any run belongs to one row. Row 0 is for those not in use. */
struct function_match {
    VECTOR(struct matched_function) rows;
    VECTOR(uint32_t *) row_of; /* by run, and then by function_id */
    struct string_pool names;
};

/*
 * Functions match by their whole names, less a compiler's suffixes. Module and source file count
 * only where a run has several functions of the name. Code that is known only by its address
 * is one row a module, unless both sides have the same build. `match` starts as all zeros.
 */
bool function_match_init(struct function_match *match, const struct diff_runs *runs,
                         struct error *err);
void function_match_fini(struct function_match *match);

/* Of a module's name without its version: libfoo.so.1.2 and libfoo.so.1.3 are one library. */
size_t unversioned_length(const char *module);
