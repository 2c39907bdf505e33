/* The search for event loops, with the binaries at hand to tell which calls go through pointers. */
#pragma once

#include "analysis/event_loop/roots.h"
#include "elf/search/code_search.h"

/* `roots` starts as all zeros, and `search` may be NULL. */
bool engine_find_roots(struct roots *roots, const struct profile *profile,
                       struct roots_options options, const struct code_search *search,
                       struct error *err);

/* A flat profile by root, as roots_tally() gives it. Finding no loop is a warning. */
bool engine_tally_roots(struct tally *tally, const struct profile *profile,
                        const struct code_search *search, const struct monitor *monitor,
                        struct error *err);
