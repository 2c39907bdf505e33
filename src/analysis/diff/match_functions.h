/* Which functions of two profiles are the same, though the program was built again. */
#pragma once

#include "profile/profile.h"

enum side { BEFORE, AFTER, SIDE_COUNT };

struct matched_function {
    string_id name;                   /* shown; in the match's `names` */
    function_id function[SIDE_COUNT]; /* one of those that it stands for, or 0 */
};

/* Each function of either profile belongs to one row. Row 0 is for those not in use. */
struct function_match {
    VECTOR(struct matched_function) rows;
    uint32_t *row_of[SIDE_COUNT]; /* by function_id */
    struct string_pool names;
};

/*
 * Functions match by their whole names, less a compiler's suffixes. Module and source file count
 * only where a profile has several functions of the name. Code that is known only by its address
 * is one row a module, unless both profiles have the same build. `match` starts as all zeros.
 */
bool function_match_init(struct function_match *match, const struct profile *before,
                         const struct profile *after, struct error *err);
void function_match_fini(struct function_match *match);
