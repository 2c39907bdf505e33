/* Event loops ("pumps") and the handlers that they call ("roots"): docs/roots.md. */
#pragma once

#include "base/monitor.h"
#include "query/tally.h"

enum { MOST_HOT_FUNCTIONS = 5, MOST_ROOT_LEVELS = 8 };

/* All zeros is the default. */
struct roots_options {
    bool exact;       /* LLVM's rule, to which the other members do not apply */
    unsigned levels;  /* of dispatch, up to MOST_ROOT_LEVELS; 0 means 1 */
    double min_share; /* a branch with less of its caller's cost is tiny; 0 means 0.01 */
    const struct monitor *monitor;
    /* If set, tells whether the call at a site is known to go through a pointer. That takes
     * the instruction, and so is a callback: analysis depends on the profile alone. */
    bool (*is_pointer_call)(const struct profile *profile, location_id site, const void *context,
                            const struct monitor *monitor);
    const void *context;
};

enum roots_method { ROOTS_BY_TIMES, ROOTS_BY_SHARES, ROOTS_EXACT };

/* The high key of a hot function whose cost is time blocked in it. */
enum { HOT_WAIT = 1 };

struct root {
    function_id function; /* 0, from the exact rule, for all code without a name */
    function_id via;      /* what the pump calls, if that only forwards to `function`; or 0 */
    bool inlined;
    struct cost cost;
    size_t hot_count;
    struct tally_row hot[MOST_HOT_FUNCTIONS]; /* functions by self cost, largest first */
    size_t inner; /* the index of the pump at the next level of dispatch, or 0 */
};

struct pump {
    function_id function; /* 0, from the exact rule, if the stacks differ from their first frame */
    struct cost cost;
    VECTOR(thread_id) threads; /* empty below the first level */
    VECTOR(struct root) roots; /* largest first */
};

struct roots {
    enum roots_method method;
    /* The threads' own loops come first, largest first; then those of deeper levels. */
    VECTOR(struct pump) pumps;
    size_t loop_count;
    struct tally
        merged;        /* the loops' roots, each once, largest first; a row's id is its function */
    struct cost whole; /* of the shown samples */
    struct cost left_out; /* of those with truncated or broken stacks */
};

/* `roots` starts as all zeros. A profile with no loop is no failure. */
bool roots_init(struct roots *roots, const struct profile *profile,
                const struct roots_options *options, struct error *err);
void roots_fini(struct roots *roots);

/* Fills an empty tally with `merged`, and a row of function 0 for the samples in no root. */
bool roots_tally(struct tally *tally, const struct roots *roots, struct error *err);

/* Why no loop was found: a clause with the cause, and a hint where there is one. */
const char *roots_why_none(const struct profile *profile, const struct roots *roots);
